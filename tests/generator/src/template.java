import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

public class NAME {
    interface Subject {
        long run(int a, long c, double d, int[] xs, Node n, int from, int to, int offset, int odd, boolean rare);
    }

    interface Sweep {
        long run(int from, int to, int offset, int a, long c, double d, boolean flag, Node n);
    }

    static class Node {
        final int id;
        int i, j;
        volatile int shared;
        long l;
        float f;
        double d;
        byte b;
        char c;
        short s;
        Node next;

        Node(int id, Node next) {
            this.id = id;
            this.i = id * 3;
            this.next = next;
        }

        int weigh(int x) { return i + x; }

        synchronized int bump() { return ++j; }

        final long digest() { return id + i * 3 + j * 5 + l + b + c + s + Double.doubleToLongBits(d + f); }
    }

    static class Leaf extends Node {
        Leaf(int id, Node next) { super(id, next); }

        @Override int weigh(int x) { return j -= x; }
    }

    static final class Twig extends Leaf {
        Twig(int id, Node next) { super(id + 1, next); }

        @Override int weigh(int x) { return next.i ^ x; }
    }

    static final class Signal extends RuntimeException {
        final transient Node node;

        Signal(Node node) {
            super(null, null, false, false);
            this.node = node;
        }
    }

    /** Enough calls for -XX:CompileThreshold=100. */
    static final int ROUNDS = 200;
    static final int MAX = Integer.MAX_VALUE, MIN = Integer.MIN_VALUE;
    static final int[] EXTREME_INTS = {0, 1, -1, 7, 12, 39, 40, 41, MAX, MAX - 1, MAX - 4, MIN, MIN + 4, 1 << 30};
    static final long[] EXTREME_LONGS = {0, 1, -1, MAX, MIN, Long.MAX_VALUE, Long.MIN_VALUE, 1L << 32};
    static final double[] EXTREME_DOUBLES = {0.0, -0.0, 0.0 / 0, 1.0 / 0, -1.0 / 0, 1e300, 4.9e-324, 3e9, -1e19};

    static final long[] longs = new long[16];
    static double[] doubles = new double[16];
    static final byte[] bytes = new byte[16];
    static char[] chars = new char[16];
    static short[] shorts = new short[16];
    static final int[][] intRows = new int[2][128];
    static final long[][] longRows = new long[2][128];
    static final double[][] doubleRows = new double[2][128];
    static final float[][] floatRows = new float[2][128];
    static final byte[][] byteRows = new byte[2][128];
    static final char[][] charRows = new char[2][128];
    static final short[][] shortRows = new short[2][128];
    static final ByteBuffer buffer = ByteBuffer.allocate(1024);
    static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    static MemorySegment segment = Arena.global().allocate(1024, 8);
    static long total;
    static Node[] nodes = new Node[4];
    static Node escaped;
    static int counter;
    static long state = 1;

    static int next(int bound) {
        state = state * 6364136223846793005L + 1442695040888963407L;
        return (int) (state >>> 33) % bound;
    }

    static int extreme(int ordinary) { return next(3) == 0 ? EXTREME_INTS[next(EXTREME_INTS.length)] : ordinary; }

    static long inspect(Node node, int[] array) {
        long sum = node.digest() + node.shared + (Thread.holdsLock(node) ? 1 : 0) + (node.next == node ? 2 : 0);
        for (int element : array) sum = sum * 31 + element;
        return sum + node.next.digest();
    }

    /** Makes the subject hot on ordinary arguments, surprises it with extreme ones, and does both again. */
    static void drive(String name, Subject subject) {
        int[] xs = new int[40];
        long sum = 0;
        for (int phase = 0; phase < 3; phase++) {
            for (int round = 0; round < ROUNDS + 40; round++) {
                Node n = next(8) == 0 ? new Leaf(round, null) : new Node(round, null);
                n.next = next(2) == 0 ? n : new Node(-round, n);
                escaped = nodes[0] = nodes[1] = nodes[2] = nodes[3] = n.next;
                doubles[round & 15] = round;
                int a = next(MAX) - (1 << 30) >> next(28), from = next(4), to = from + next(9), offset = next(4);
                try {
                    sum += round < ROUNDS
                            ? subject.run(a, state >> next(60), a / 8.0, xs, n, from, to, offset, 1, false)
                            : subject.run(extreme(a), EXTREME_LONGS[next(EXTREME_LONGS.length)],
                                    EXTREME_DOUBLES[next(EXTREME_DOUBLES.length)],
                                    next(6) > 0 ? xs : next(2) == 0 ? null : new int[next(6)], next(9) == 0 ? null : n,
                                    extreme(from), extreme(to), extreme(offset), next(2), next(2) == 0);
                } catch (RuntimeException e) {
                    sum += e.getClass().getName().length();
                }
                sum = sum * 31 + n.digest() + counter + xs[round % 40] + (escaped == null ? 0 : escaped.digest());
                int k = round & 15;
                sum += longs[k] + bytes[k] + chars[k] + shorts[k] + Double.doubleToLongBits(doubles[k ^ 5]);
            }
            report(name, sum);
        }
    }

    static void report(String name, long sum) {
        System.out.println(name.concat(" ").concat(Long.toString(sum)));
    }

    static void refill(int row, boolean withExtremes) {
        for (int k = 0; k < 128; k++) {
            int x = next(MAX) - (1 << 30) >> (k * 7 + row & 31);
            boolean isExtreme = withExtremes && (x & 15) == 3;
            intRows[row][k] = isExtreme ? EXTREME_INTS[k % EXTREME_INTS.length] : x;
            longRows[row][k] = isExtreme ? EXTREME_LONGS[k % EXTREME_LONGS.length] : state >> k;
            doubleRows[row][k] = isExtreme ? EXTREME_DOUBLES[k % EXTREME_DOUBLES.length] : x / 8.0;
            floatRows[row][k] = (float) doubleRows[row][k];
            byteRows[row][k] = (byte) (charRows[row][k] = (char) (shortRows[row][k] = (short) x));
        }
    }

    /** Like drive. The surprises start close to the bounds of the arrays, where a check made before the loop may just pass. */
    static void sweep(String name, Sweep subject, Object[] written) {
        long sum = 0;
        buffer.clear().put(byteRows[0]).put(byteRows[1]).put(byteRows[0]).put(byteRows[1]);
        MemorySegment.copy(MemorySegment.ofArray(longRows[0]), 0, segment, 0, 1024);
        for (int phase = 0; phase < 3; phase++) {
            for (int round = -ROUNDS / 4; round < 24; round++) {
                if ((round & 7) == 0 || round == -ROUNDS / 4) refill(next(2), next(3) == 0);
                Node n = next(8) == 0 ? new Leaf(round, null) : new Node(round, null);
                n.next = next(2) == 0 ? n : null;
                int from = next(4), to = 70 + next(36), offset = next(10), a = next(MAX) - (1 << 30) >> next(28);
                long c = state >> 2 + next(60);
                double d = a / 8.0;
                if (round >= 0) {
                    to = round < 4 ? next(40) : 110 + round + next(2);
                    from -= next(12) == 0 ? 3 : 0;
                    d = EXTREME_DOUBLES[next(EXTREME_DOUBLES.length)];
                }
                if (round >= 20 || round >= 0 && next(16) == 0) {
                    from = extreme(from);
                    to = extreme(to);
                    offset = extreme(-offset);
                    c = EXTREME_LONGS[next(EXTREME_LONGS.length)] - next(130);
                }
                buffer.position(round < 0 ? 0 : 900 + round);
                try {
                    sum += subject.run(from, to, offset, a, c, d, next(2) == 0, round > 21 ? n.next : n);
                } catch (RuntimeException e) {
                    sum += e.getClass().getName().length();
                }
                sum = sum * 31 + n.digest() + counter + total + buffer.position();
                if ((round & 3) == 3 || round >= 0) sum += Arrays.deepHashCode(written);
            }
            report(name, sum + Arrays.hashCode(buffer.array()) + segment.asByteBuffer().hashCode());
        }
    }

METHODS
    public static void main(String[] args) {
CALLS    }
}
