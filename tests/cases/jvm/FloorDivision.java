// Math.floorDiv and floorMod round down in compiled code too, for constant and varying divisors of either sign.
public class FloorDivision {
    static final long[] EDGES = {Long.MIN_VALUE, Integer.MIN_VALUE, -17, -16, -7, -1, 0, 1, 7, 16, Integer.MAX_VALUE, Long.MAX_VALUE};

    static long both(long a, long b) {
        return (Math.floorDiv(a, b) * 31 + Math.floorMod(a, b)) * 31 + Math.floorMod(a, (int) b | 1);
    }

    static long both(int a, int b) {
        return Math.floorDiv(a, b) * 31L + Math.floorMod(a, b);
    }

    static long byConstants(long a) {
        int[] table = {3, 1, 4, 1, 5, 9, 2};
        long ofInts = both((int) a, 1) + both((int) a, 7) * 3 + both((int) a, 16) * 5 + both((int) a, Integer.MAX_VALUE) * 7;
        long ofLongs = both(a, 1) + both(a, 7) * 3 + both(a, 1L << 40) * 5 + both(a, -4) * 7;
        return ofInts * 11 + ofLongs + table[Math.floorMod(a, table.length)];
    }

    static long byVariable(long a, long b) {
        try {
            return both(a, b) + both((int) a, (int) b);
        } catch (ArithmeticException e) {
            return 1;
        }
    }

    public static void main(String[] args) {
        // The divisors are positive at first.
        for (int first : new int[] {7, 0}) {
            long hash = 0;
            for (int i = 0; i < 12_000; i++) {
                long a = EDGES[i % EDGES.length];
                long b = EDGES[first + i / EDGES.length % (EDGES.length - first - first / 7)];
                hash = hash * 31 + byConstants(a) + byVariable(a, b);
            }
            System.out.println(hash);
        }
    }
}
