// JDK methods that the compiler replaces. Each runs hot on ordinary input, and then on input that includes its edge
// cases and makes it throw. A line is a digest of all results and exception classes.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Objects;
import java.util.zip.CRC32;

public class Intrinsics {
    interface Probe {
        long run(int n, boolean edgy) throws Exception;
    }

    static final int ROUNDS = 12_000;
    static final long[] LONGS = {0, 1, -1, 64, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] DOUBLES = {0.0, -0.0, 0.5, -1.5, 2.5, 1e300, Double.NaN, Double.NEGATIVE_INFINITY};
    static final String[] TEXTS = {
        "", "a", "abc", "abd", "caf\u00e9", "a fairly long text, with a comma and more than thirty-two characters",
        "a fairly long text, with a comma and more than thirty-two character\u00e9", "\u4e16\u754c abc",
    };
    static final Object[] OBJECTS = {"text", 7, new int[2], new String[1], new Cell(), null, int.class, 2.0};
    static final Class<?>[] CLASSES = {
        Object.class, String.class, Number.class, Comparable.class, Object[].class, int[].class, int.class, void.class,
    };

    static final class Cell implements Cloneable {
        final int fixed = TEXTS.length;
        volatile int count;
        long total;
        Object link;

        Cell copy() throws CloneNotSupportedException {
            return (Cell) clone();
        }
    }

    static final VarHandle COUNT = handle("count", int.class);
    static final VarHandle TOTAL = handle("total", long.class);
    static final VarHandle LINK = handle("link", Object.class);
    static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

    static VarHandle handle(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(Cell.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long number(int n, boolean edgy) {
        return edgy ? LONGS[n & 7] : n * 40_503L + 1;
    }

    static double real(int n, boolean edgy) {
        return edgy ? DOUBLES[n & 7] : n / 7.0 - 300;
    }

    /** An index that fits an array of eight or, if it is edgy, may not. */
    static int index(int n, boolean edgy) {
        return edgy ? (n & 15) - 3 : n & 3;
    }

    static long bits(double x) {
        return Double.doubleToLongBits(x);
    }

    static long integers(int n, boolean edgy) {
        long a = number(n, edgy), b = number(n >> 3, edgy);
        int x = (int) a, y = (int) b;
        return Long.numberOfLeadingZeros(a) + 3 * Long.numberOfTrailingZeros(a) + 5 * Long.bitCount(a)
                + 7 * Integer.numberOfLeadingZeros(x) + 11 * Integer.numberOfTrailingZeros(x) + Integer.bitCount(x)
                + Long.reverseBytes(a) + Integer.reverseBytes(x) + Long.rotateLeft(a, y) + Integer.rotateLeft(x, y)
                + Math.abs(a) + Math.abs(x) + Math.min(a, b) + Math.max(x, y) + Math.multiplyHigh(a, b)
                + 3 * Math.unsignedMultiplyHigh(a, b);
    }

    static long divisions(int n, boolean edgy) {
        long a = number(n, edgy), b = number(n >> 3, edgy);
        return Long.divideUnsigned(a, b) + Long.remainderUnsigned(a, b) + Integer.divideUnsigned((int) a, (int) b)
                + Integer.remainderUnsigned((int) a, (int) b);
    }

    static long reals(int n, boolean edgy) {
        double a = real(n, edgy), b = real(n >> 3, edgy);
        return bits(Math.abs(a)) + 3 * bits(Math.sqrt(a)) + 5 * bits(Math.floor(a)) + 7 * bits(Math.ceil(a))
                + 11 * bits(Math.rint(a)) + 13 * bits(Math.min(a, b)) + 17 * bits(Math.max(a, b)) + bits(a % b)
                + Float.floatToIntBits(Math.min((float) a, (float) b)) + Float.floatToIntBits(Math.abs((float) b));
    }

    static long copies(int n, boolean edgy) {
        int[] ints = {1, 2, 3, 4, 5, 6, 7, 8};
        System.arraycopy(ints, index(n, edgy), ints, index(n >> 4, edgy), index(n >> 8, edgy));
        return Arrays.hashCode(ints.clone());
    }

    static long checkedCopies(int n, boolean edgy) {
        Object[] source = {"a", "b", null, edgy ? OBJECTS[n & 7] : "c"};
        Object[] target = (n & 8) == 0 ? new String[4] : new Object[4];
        try {
            System.arraycopy(source, 0, edgy && (n & 48) == 0 ? OBJECTS[n >> 6 & 7] : target, 0, 4);
        } catch (ArrayStoreException e) {
            return target[1] == null ? -1 : -2;
        }
        Object[] longer = Arrays.copyOf(target, index(n >> 4, edgy));
        return longer.getClass().getName().length() + Arrays.copyOf(source, 3, String[].class)[1].length() + longer.length;
    }

    static long classes(int n, boolean edgy) {
        Object object = OBJECTS[edgy ? n & 7 : 0];
        Class<?> a = CLASSES[edgy ? n >> 3 & 7 : n & 1], b = CLASSES[n >> 6 & 7];
        long facts = (a.isInstance(object) ? 1 : 0) + (a.isAssignableFrom(b) ? 2 : 0) + (b.isAssignableFrom(a) ? 4 : 0);
        return (n & 512) == 0 ? facts : Array.getLength(Array.newInstance(a, index(n, edgy))) + (a.cast(object) == null ? 1 : 0);
    }

    static long hierarchy(int n, boolean edgy) {
        Runnable lambda = () -> {};
        Class<?> type = (n & 8) == 0 ? CLASSES[edgy ? n & 7 : 1] : lambda.getClass();
        return String.valueOf(type.getSuperclass()).hashCode() + (type.isHidden() ? 1 : 0)
                + Integer.class.getSuperclass().getName().length() + (Comparable.class.getSuperclass() == null ? 2 : 0);
    }

    record Pair(int first, String second) {}

    static final ScopedValue<Integer> SCOPED = ScopedValue.newInstance();
    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(80);

    static long miscellany(int n, boolean edgy) {
        long[][] matrix = new long[3][index(n, edgy) + 1];
        matrix[1][0] = n;
        byte[] bytes = new byte[40];
        DIRECT.clear().put(TEXTS[5].getBytes(StandardCharsets.ISO_8859_1), n & 7, 50).flip().get(bytes);
        return Arrays.deepHashCode(matrix) + Arrays.hashCode(bytes) + ScopedValue.where(SCOPED, n).call(() -> SCOPED.get())
                + (new Pair(n & 3, "a").equals(new Pair(edgy ? n >> 2 & 3 : 9, TEXTS[n >> 4 & 1])) ? 1 : 0);
    }

    static long objects(int n, boolean edgy) throws Exception {
        Object object = edgy ? OBJECTS[n & 7] : new Cell();
        Cell cell = new Cell();
        cell.link = object;
        cell.total = n;
        Cell copy = cell.copy();
        boolean hashed = System.identityHashCode(object) == object.hashCode();
        return copy.total + copy.fixed + (hashed ? 1 : 0) + (new WeakReference<>(object).refersTo(copy.link) ? 2 : 0);
    }

    static long strings(int n, boolean edgy) {
        String a = TEXTS[n & 7], b = new String(TEXTS[n >> 3 & 7].toCharArray());
        char[] chars = new char[80];
        a.getChars(0, a.length(), chars, edgy ? n >> 6 & 31 : 0);
        return (a.equals(b) ? 1 : 0) + (a.equals("abc") ? 2 : 0) + 5L * a.compareTo(b) + 7 * a.indexOf('c', index(n >> 6, edgy))
                + 11 * a.indexOf(b) + 13 * a.indexOf("th", index(n >> 6, edgy)) + (a.startsWith(b) ? 4 : 0)
                + b.hashCode() + Arrays.hashCode(chars) + Arrays.hashCode(a.getBytes(StandardCharsets.UTF_8));
    }

    static long accessors(int n, boolean edgy) {
        Cell cell = edgy && (n & 7) == 0 ? null : new Cell();
        long result = (int) COUNT.getAndAdd(cell, n) + (COUNT.compareAndSet(cell, n & ~1, 5) ? 1 : 0);
        TOTAL.setRelease(cell, (long) n << 33);
        result += (long) TOTAL.compareAndExchange(cell, 0L, 9L) + (long) TOTAL.getAndSet(cell, 3L) + cell.total;
        LINK.setVolatile(cell, TEXTS[n & 7]);
        byte[] bytes = new byte[8];
        bytes[2] = 1;
        INTS.set(bytes, index(n >> 3, edgy), -n);
        return result + cell.count + LINK.getAcquire(cell).hashCode() + bytes[2] + ByteBuffer.wrap(bytes).getLong();
    }

    static final MessageDigest SHA = sha();

    static MessageDigest sha() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (java.security.NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    static long digests(int n, boolean edgy) {
        byte[] bytes = TEXTS[5 + (n & 1)].getBytes(StandardCharsets.ISO_8859_1);
        CRC32 crc = new CRC32();
        crc.update(bytes, index(n, edgy), n >> 4 & 63);
        crc.update(bytes);
        return crc.getValue() + ((n & 3) == 0 ? Arrays.hashCode(SHA.digest(bytes)) : 0);
    }

    static long bigIntegers(int n, boolean edgy) {
        BigInteger a = BigInteger.valueOf(number(n, edgy)).shiftLeft(n & 127).subtract(BigInteger.ONE);
        BigInteger modulus = BigInteger.ONE.shiftLeft(65 + (n >> 3 & 63)).subtract(BigInteger.ONE);
        return a.multiply(modulus).hashCode() + ((n & 3) == 0 ? a.modPow(BigInteger.valueOf(37), modulus).hashCode() : 0);
    }

    static void report(String name, Probe probe) {
        StringBuilder line = new StringBuilder(name);
        for (boolean edgy : new boolean[] {false, true}) {
            long digest = 0;
            int thrown = 0;
            for (int n = 0; n < ROUNDS; n++) {
                try {
                    digest = digest * 31 + probe.run(n, edgy);
                } catch (Exception e) {
                    digest = digest * 31 + e.getClass().getName().hashCode();
                    thrown++;
                }
            }
            line.append(' ').append(Long.toHexString(digest)).append(" (").append(thrown).append(" thrown)");
        }
        System.out.println(line);
    }

    public static void main(String[] args) {
        report("integers", Intrinsics::integers);
        report("divisions", Intrinsics::divisions);
        report("products", (n, edgy) -> Math.multiplyExact(number(n, edgy), number(n >> 3, edgy)));
        report("indices", (n, edgy) -> Objects.checkIndex(index(n, edgy), 4 + index(n >> 4, edgy) * 2));
        report("reals", Intrinsics::reals);
        report("copies", Intrinsics::copies);
        report("checked copies", Intrinsics::checkedCopies);
        report("classes", Intrinsics::classes);
        report("hierarchy", Intrinsics::hierarchy);
        report("miscellany", Intrinsics::miscellany);
        report("objects", Intrinsics::objects);
        report("strings", Intrinsics::strings);
        report("accessors", Intrinsics::accessors);
        report("digests", Intrinsics::digests);
        report("big integers", Intrinsics::bigIntegers);
    }
}
