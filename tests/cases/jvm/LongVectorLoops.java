import java.util.Arrays;
import java.util.Random;

/** Loops that are long enough to align their stores, from every start and with every distance within one array. */
public class LongVectorLoops {
    static void xor(byte[] target, int to, byte[] source, int from, int length) {
        for (int i = 0; i < length; i++) {
            target[to + i] ^= source[from + i];
        }
    }

    static void fill(short[] target, int from, int to, short value) {
        for (int i = from; i < to; i++) {
            target[i] = value;
        }
    }

    static void both(int[] first, int[] second, int from, int to) {
        for (int i = from; i < to; i++) {
            first[i] += 3;
            second[i + 1] = first[i] >> 1;
        }
    }

    static void accumulate(double[] array, int distance, int from, int to) {
        for (int i = from; i < to; i++) {
            array[i] = array[i - distance] * 0.5 + 1;
        }
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        long[] sums = new long[4];
        byte[] bytes = new byte[2000], other = new byte[2000];
        short[] shorts = new short[1000];
        int[] ints = new int[520], more = new int[520];
        double[] doubles = random.doubles(300).toArray();
        random.nextBytes(other);
        for (int n = 0; n < 1000; n++) {
            int start = random.nextInt(70), extra = random.nextInt(300), distance = random.nextInt(-40, 41);
            xor(bytes, 40 + start, n % 3 == 0 ? bytes : other, 40 + start + distance, 1500 + extra);
            fill(shorts, start, 830 + extra / 2, (short) n);
            both(ints, n % 3 == 0 ? ints : more, start / 2, 410 + extra / 3);
            accumulate(doubles, distance / 4, 10 + start / 4, 210 + extra / 4);
            doubles[start] = n;
            int[] hashes = {
                Arrays.hashCode(bytes), Arrays.hashCode(shorts), Arrays.hashCode(ints) + Arrays.hashCode(more),
                Arrays.hashCode(doubles)
            };
            Arrays.setAll(sums, i -> sums[i] * 31 + hashes[i]);
        }
        System.out.println(Arrays.toString(sums));
    }
}
