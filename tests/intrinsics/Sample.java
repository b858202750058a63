import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.*;

/** Seeded arguments for one call. Arrays, offsets and lengths usually fit each other, and sometimes do not. */
final class Sample {
    /** An array has this many elements more than {@link #size}, at least. */
    static final int MAX_OFFSET = 40;

    private static final long[] BOUNDARIES = {
        0, 1, 2, 31, 32, 63, 64, 127, 128, 255, 256, 0xd800, 0xdfff, 0xffff, 0x10000, 0x10ffff, 1 << 30, Integer.MAX_VALUE,
        1L << 31, 0xffff_ffffL, 1L << 32, 3_037_000_500L, 1L << 53, 1L << 62, Long.MAX_VALUE, Long.MIN_VALUE};
    private static final double[] SPECIAL_NUMBERS = {
        0, 0.5, 0.49999999999999994, 0.49999997f, 1, 1.5, 2, 2.5, 0x1p23 + 1, 0x1p31, 0x1p52 + 1, 0x1p63, Math.PI / 2,
        Double.MIN_VALUE, Double.MIN_NORMAL, Double.MAX_VALUE, Float.MIN_VALUE, Float.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NaN};
    private static final char[] CHARACTERS = {0, 'a', 0x7f, 0x80, 0xff, 0x100, 0x161, 0x6100, 0xd800, 0xdc00, 0xff61, 0xffff};
    private static final Class<?>[] CLASSES = {
        Object.class, String.class, CharSequence.class, Comparable.class, Serializable.class, Cloneable.class, Number.class,
        Integer.class, List.class, Collection.class, ArrayList.class, int.class, byte.class, double.class, void.class,
        int[].class, int[][].class, Object[].class, String[].class, CharSequence[].class, Number[].class, List[].class,
        Specification.Observer.class, ((Runnable) () -> {}).getClass()};

    final SplittableRandom random;
    /** The usual length of a range. It lies around the block sizes of vectorized loops. */
    int size;
    private boolean allowsInvalid = true;
    private int lastOffset;
    private Object lastArray;

    Sample(long seed) {
        random = new SplittableRandom(seed);
        size = random.nextInt(pick(4, 20, 70, 70, 300, 1200));
    }

    /** For a method that relies on its caller's checks: from now on no range is out of bounds, and no array is null. */
    Sample requireValid() {
        allowsInvalid = false;
        return this;
    }

    boolean isOneIn(int count) {
        return random.nextInt(count) == 0;
    }

    @SafeVarargs
    final <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    long nextLong() {
        return switch (random.nextInt(4)) {
            case 0 -> random.nextLong();
            case 1 -> random.nextLong() >> random.nextInt(64);
            case 2 -> random.nextInt(-9, 10);
            default -> BOUNDARIES[random.nextInt(BOUNDARIES.length)] * (isOneIn(3) ? -1 : 1) + (isOneIn(3) ? random.nextInt(-1, 2) : 0);
        };
    }

    int nextInt() {
        return (int) nextLong();
    }

    double nextDouble() {
        double magnitude = switch (random.nextInt(6)) {
            case 0 -> Double.longBitsToDouble(random.nextLong());
            case 1 -> random.nextDouble(100);
            case 2 -> nextLong() / 2.0;
            case 3 -> Double.longBitsToDouble(isOneIn(4) ? 0x7ff0_0000_0000_0001L : 0);
            default -> SPECIAL_NUMBERS[random.nextInt(SPECIAL_NUMBERS.length)];
        };
        return isOneIn(2) ? -magnitude : magnitude;
    }

    float nextFloat() {
        return isOneIn(4) ? Float.intBitsToFloat(isOneIn(2) ? 0xff80_0001 : random.nextInt()) : (float) nextDouble();
    }

    /** An {@code int} whose low bits are a character that texts contain, and which may lie outside the range of {@code char}. */
    int nextCodePoint() {
        return (isOneIn(2) ? 'a' : CHARACTERS[random.nextInt(CHARACTERS.length)]) | pick(0, 0, 0, 0x100, 0x10000, 0xffff_0000, Integer.MIN_VALUE);
    }

    Object nextValue(Class<?> type) {
        if (type == boolean.class) return isOneIn(2);
        if (type == byte.class) return (byte) nextLong();
        if (type == short.class) return (short) nextLong();
        if (type == char.class) return (char) nextLong();
        if (type == int.class) return nextInt();
        if (type == long.class) return nextLong();
        if (type == float.class) return nextFloat();
        if (type == double.class) return nextDouble();
        if (type == Class.class) return isOneIn(12) ? null : nextClass();
        if (type == Object.class) return isOneIn(8) ? null : nextObject();
        if (type == String.class) return pick("a", "b", "c", null);
        throw new AssertionError("no generator for a value of " + type);
    }

    Class<?> nextClass() {
        return pick(CLASSES);
    }

    Object nextObject() {
        return isOneIn(2) ? pick("text", 7, 2.5, new ArrayList<>(List.of(1)), List.of(), new BitSet(), new Date(5), String.class) : nextArray();
    }

    Object nextArray() {
        return newArray(pick(boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class, String.class, Object.class), size % 100 + MAX_OFFSET);
    }

    Object newArray(Class<?> element, int length) {
        if (element == byte.class) return newBytes(length);
        Object array = Array.newInstance(element, length);
        for (int index = 0; index < length; index++) {
            Array.set(array, index, element != Object.class ? nextValue(element) : isOneIn(60) ? 7 : nextValue(String.class));
        }
        return array;
    }

    byte[] newBytes(int length) {
        var bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Returns {@code array}, or sometimes null or the previous array of its class, so that ranges overlap. */
    Object perturbArray(Object array) {
        if (allowsInvalid && isOneIn(30)) return null;
        if (lastArray == null || lastArray.getClass() != array.getClass() || !isOneIn(5)) lastArray = array;
        return lastArray;
    }

    /** Returns {@code value}, or sometimes one that is just out of bounds or that overflows in a sum. */
    int perturbIndex(int value) {
        if (!allowsInvalid || !isOneIn(12)) return value;
        return pick(-1, -value, Integer.MIN_VALUE, Integer.MIN_VALUE + value, Integer.MAX_VALUE, Integer.MAX_VALUE - value, (1 << 30) + value,
            MAX_OFFSET + 1, size + MAX_OFFSET, size + MAX_OFFSET + 1, 0);
    }

    int nextOffset() {
        return lastOffset = perturbIndex(pick(0, MAX_OFFSET, random.nextInt(MAX_OFFSET), random.nextInt(MAX_OFFSET)));
    }

    int nextLength() {
        return perturbIndex(size);
    }

    /** The end of the range that starts at the last offset. */
    int nextEnd() {
        return perturbIndex(lastOffset + size);
    }

    /** Mostly two letters, so that searches and comparisons find long partial matches. */
    char[] newText(int length) {
        var text = new char[length];
        int rarity = pick(3, 30, 3000);
        for (int index = 0; index < length; index++) {
            text[index] = isOneIn(rarity) ? CHARACTERS[random.nextInt(CHARACTERS.length)] : isOneIn(8) ? 'c' : 'b';
        }
        return text;
    }

    /** A copy of a part of {@code text}, in which one character may differ. */
    char[] newVariant(char[] text, int start, int length) {
        char[] variant = Arrays.copyOfRange(text, start, start + length);
        if (length > 0 && isOneIn(2)) variant[random.nextInt(length)] ^= pick(1, 0x80, 0x100, 0x8000);
        return variant;
    }

    /** The value array of a string. */
    static byte[] encode(char[] text, boolean isUtf16) {
        int width = isUtf16 ? 2 : 1;
        var bytes = new byte[text.length * width];
        for (int index = 0; index < bytes.length; index++) bytes[index] = (byte) (text[index / width] >> 8 * (index % width));
        return bytes;
    }

    /**
     * An argument for each letter of {@code pattern}: a Latin-1 text ({@code L}), a UTF-16 text in bytes ({@code U}) or in
     * chars ({@code C}), random bytes ({@code B}), an offset ({@code o}), a length ({@code n}), an end ({@code e}), a code
     * point ({@code c}) or any {@code int} ({@code i}).
     */
    Object[] nextArguments(String pattern) {
        var arguments = new Object[pattern.length()];
        for (int index = 0; index < arguments.length; index++) {
            char letter = pattern.charAt(index);
            arguments[index] = switch (letter) {
                case 'L', 'U' -> perturbArray(encode(newText(size + MAX_OFFSET), letter == 'U'));
                case 'C' -> perturbArray(newText(size + MAX_OFFSET));
                case 'B' -> perturbArray(newBytes(size + MAX_OFFSET));
                case 'o' -> nextOffset();
                case 'n' -> nextLength();
                case 'e' -> nextEnd();
                case 'c' -> nextCodePoint();
                case 'i' -> nextInt();
                default -> throw new AssertionError("unknown letter " + letter + " in " + pattern);
            };
        }
        return arguments;
    }
}
