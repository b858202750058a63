import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntToLongFunction;

/** Hot loops that take every register, whose memory overlaps, or whose checks were made early and then fail. */
public class LoopLimits {
    static final Random random = new Random(3);
    static final int[] ints = random.ints(200).toArray();
    static final double[] doubles = random.doubles(200).toArray();
    static final MemorySegment segment = Arena.global().allocate(1024, 8);

    static long manyStreams(int n) {
        int[] a = ints, b = new int[200];
        for (int i = 0; i < 90 + n % 9; i++) {
            b[i] = a[i] + a[i + 1] - a[i + 2] + a[i + 10] ^ a[i + 11] + a[i + 12] - a[i + 20] + a[i + 21] + a[i + 22];
        }
        return Arrays.hashCode(b);
    }

    static long manyConstants(int n) {
        double[] a = doubles;
        double most = n * 0.001, kept = n * 0.5, other = n * 0.25;
        for (int i = 0; i < 90 + n % 9; i++) {
            double x = a[i];
            most = Math.max(most, ((((x * 1.5 + 2.5) * x + 3.5) * x + 4.5) * kept + 5.5) * x / 6.5 - other);
        }
        return Double.doubleToLongBits(most + kept + other);
    }

    static long overlappingSlices(int n) {
        MemorySegment from = segment.asSlice(64), to = segment.asSlice(n % 129);
        for (long i = 0; i < 100; i++) {
            to.set(ValueLayout.JAVA_INT_UNALIGNED, 4 * i, from.get(ValueLayout.JAVA_INT_UNALIGNED, 4 * i) * 3 + n);
        }
        return Arrays.hashCode(segment.toArray(ValueLayout.JAVA_LONG));
    }

    static long bufferOverItsSource(int n) {
        byte[] bytes = new byte[400], source = n % 3 == 0 ? bytes : new byte[400];
        Arrays.fill(source, (byte) n);
        ByteBuffer buffer = ByteBuffer.wrap(bytes).order(n % 2 == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
        for (int i = 0; i < 90; i++) {
            buffer.putInt(4 * i, source[i] + i);
        }
        return Arrays.hashCode(bytes);
    }

    static long searchThatMovesElements(int n) {
        int[] a = ints.clone();
        int i = 150, distance = n % 21 - 10, wanted = ints[n % 100];
        for (; i >= 20 && a[i] != wanted; i--) {
            a[i + distance] = a[i];
        }
        return i + Arrays.hashCode(a);
    }

    static long shortRecord(int n) {
        int[] a = Arrays.copyOf(ints, 8 - n / 2500 * (n % 9));
        long sum = 0;
        try {
            sum += a[0];
            sum += a[1] = n;
            sum += a[5];
        } catch (ArrayIndexOutOfBoundsException e) {
            sum += e.getMessage().hashCode();
        }
        return sum + Arrays.hashCode(a);
    }

    static long counterLeavesTheInts(int n) {
        long first = n / 2500 * (Integer.MAX_VALUE - 2550L) + n, sum = 0;
        for (long i = first; i < first + 60; i++) {
            sum += i * ints[(int) (i - first)];
        }
        return sum;
    }

    static void run(String name, IntToLongFunction subject) {
        long checksum = 0;
        for (int n = 0; n < 3000; n++) {
            checksum = checksum * 31 + subject.applyAsLong(n);
        }
        System.out.println(name + " " + checksum);
    }

    public static void main(String[] args) {
        run("many streams", LoopLimits::manyStreams);
        run("many constants", LoopLimits::manyConstants);
        run("overlapping slices", LoopLimits::overlappingSlices);
        run("buffer over its source", LoopLimits::bufferOverItsSource);
        run("search that moves elements", LoopLimits::searchThatMovesElements);
        run("short record", LoopLimits::shortRecord);
        run("counter leaves the ints", LoopLimits::counterLeavesTheInts);
    }
}
