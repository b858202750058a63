import java.lang.reflect.*;
import java.util.*;

/** The specifications of the intrinsics of arrays and strings. */
final class ArraySpecifications {
    static Specification find(Method method, String key) throws Exception {
        boolean takesChars = List.of(method.getParameterTypes()).contains(char[].class);
        boolean isUtf16 = key.startsWith("StringUTF16");
        return switch (key) {
            case "StringLatin1.equals", "StringLatin1.compareTo", "StringUTF16.compareTo" -> specifyComparison(method, isUtf16, isUtf16);
            case "StringLatin1.compareToUTF16" -> specifyComparison(method, false, true);
            case "StringLatin1.indexOf", "StringUTF16.indexOf" -> specifySearch(method, isUtf16, isUtf16);
            case "StringUTF16.indexOfLatin1" -> specifySearch(method, true, false);
            case "StringLatin1.indexOfChar" -> specifyChecked(method, "Lcoe");
            case "StringLatin1.inflate" -> specifyChecked(method, "LoCon");
            case "StringUTF16.inflate" -> specifyChecked(method, "LoUon");
            case "StringUTF16.compress" -> specifyChecked(method, takesChars ? "CoLon" : "UoLon");
            case "StringUTF16.getChars" -> specifyChecked(method, "UoeCo");
            case "StringUTF16.toBytes" -> new Specification(method, sample -> limitLength(sample.nextArguments("Con"), 2));
            case "StringCoding.countPositives" -> specifyChecked(method, "Lon");
            case "StringCoding.implEncodeAsciiArray", "Encoder.implEncodeISOArray" -> specifyChecked(method, "CoLon");
            // These use getChar, whose intrinsic has no bounds check.
            case "StringCoding.implEncodeISOArray" -> new Specification(method, sample -> {
                Object[] arguments = sample.requireValid().nextArguments("UoLon");
                arguments[3] = sample.isOneIn(6) ? sample.nextInt() : arguments[3];
                return arguments;
            }).withoutMixing();
            case "StringUTF16.indexOfChar" -> specifyUnchecked(method, "Ucoe");
            case "StringUTF16.getChar" -> specifyUnchecked(method, "Un");
            case "StringUTF16.putChar" -> specifyUnchecked(method, "Uni");
            case "System.arraycopy" -> new Specification(method, sample -> {
                sample.size %= 100;
                Object source = sample.isOneIn(12) ? sample.nextObject() : sample.nextArray();
                Class<?> element = source.getClass().componentType();
                Object target = element == null || sample.isOneIn(10) ? sample.nextObject()
                    : sample.newArray(element.isPrimitive() ? element : sample.pick(Object.class, String.class), Array.getLength(source));
                return new Object[] {sample.perturbArray(source), sample.nextOffset(), sample.perturbArray(target), sample.nextOffset(), sample.nextLength()};
            });
            case "Arrays.copyOf" -> new Specification(method, sample -> limitLength(new Object[] {
                sample.perturbArray(sample.newArray(sample.pick(Object.class, String.class), sample.random.nextInt(70))), sample.nextLength(),
                sample.isOneIn(3) ? sample.nextValue(Class.class) : sample.pick(Object[].class, String[].class)}, 1));
            case "Array.newArray" -> new Specification(method, sample -> limitLength(new Object[] {sample.nextValue(Class.class), sample.nextLength()}, 1));
            case "DualPivotQuicksort.sort" -> new Specification(method, sample -> new Object[] {
                null, sample.requireValid().perturbArray(newSortInput(sample, method.getParameterTypes()[1].componentType())), 0, sample.nextOffset(), sample.nextEnd()
            }).withoutMixing();
            case "ArraysSupport.vectorizedHashCode" -> new Specification(method, sample -> {
                // The codes are those of the newarray instruction. Booleans stand for unsigned bytes.
                int code = sample.pick(4, 5, 8, 9, 10);
                Class<?> element = code == 5 ? char.class : code == 9 ? short.class : code == 10 ? int.class : byte.class;
                int length = sample.size + Sample.MAX_OFFSET;
                if (code == 5 && sample.isOneIn(2)) {
                    return new Object[] {sample.requireValid().newBytes(2 * length), sample.nextOffset(), sample.size, sample.nextInt(), code};
                }
                Object array = sample.perturbArray(sample.newArray(element, length));
                return new Object[] {array, sample.nextOffset(), sample.nextLength(), sample.nextInt(), sample.isOneIn(20) ? sample.pick(0, 11, 0x108, -248) : code};
            }).withoutMixing();
            case "ArraysSupport.vectorizedMismatch" -> specifyMismatch(method);
            case "Unsafe.setMemory0" -> new Specification(method, sample -> new Object[] {
                Specifications.UNSAFE, sample.newBytes(sample.size + Sample.MAX_OFFSET), nextByteOffset(sample), (long) sample.size, sample.nextValue(byte.class)
            }).withoutMixing();
            case "Unsafe.copyMemory0" -> new Specification(method, sample -> {
                Object[] arrays = sample.requireValid().nextArguments("BB");
                return new Object[] {Specifications.UNSAFE, arrays[0], nextByteOffset(sample), arrays[1], nextByteOffset(sample), (long) sample.size};
            }).withoutMixing();
            default -> CodecSpecifications.find(method, key);
        };
    }

    /** See {@link Sample#nextArguments} for {@code pattern}. */
    static Specification specifyChecked(Method method, String pattern) {
        return new Specification(method, sample -> sample.nextArguments(pattern));
    }

    /** For a method that accesses memory without bounds checks. */
    static Specification specifyUnchecked(Method method, String pattern) {
        return new Specification(method, sample -> sample.requireValid().nextArguments(pattern)).withoutMixing();
    }

    /** Replaces a length that would allocate gigabytes with one that exceeds the VM's limit. */
    private static Object[] limitLength(Object[] arguments, int index) {
        if ((int) arguments[index] > 1 << 20) arguments[index] = Integer.MAX_VALUE;
        return arguments;
    }

    private static long nextByteOffset(Sample sample) {
        return Specifications.UNSAFE.arrayBaseOffset(byte[].class) + sample.requireValid().nextOffset();
    }

    private static Specification specifyComparison(Method method, boolean isFirstUtf16, boolean isSecondUtf16) {
        return new Specification(method, sample -> {
            char[] text = sample.newText(sample.size), other = sample.newVariant(text, 0, sample.isOneIn(3) ? sample.random.nextInt(text.length + 3) : text.length);
            return new Object[] {sample.perturbArray(Sample.encode(text, isFirstUtf16)), sample.perturbArray(Sample.encode(other, isSecondUtf16))};
        });
    }

    private static Specification specifySearch(Method method, boolean isTextUtf16, boolean isPatternUtf16) {
        return new Specification(method, sample -> {
            char[] text = sample.newText(sample.size + Sample.MAX_OFFSET);
            char[] pattern = sample.newVariant(text, sample.random.nextInt(text.length), sample.random.nextInt(sample.pick(3, 10, 50)));
            Object textBytes = sample.perturbArray(Sample.encode(text, isTextUtf16)), patternBytes = sample.perturbArray(Sample.encode(pattern, isPatternUtf16));
            if (method.getParameterCount() == 2) return new Object[] {textBytes, patternBytes};
            int start = sample.nextOffset();
            return new Object[] {textBytes, sample.nextEnd(), patternBytes, sample.perturbIndex(pattern.length), start};
        });
    }

    /** The callers of the method have removed NaN and -0.0. */
    private static Object newSortInput(Sample sample, Class<?> element) {
        Object array = sample.newArray(element, sample.size + Sample.MAX_OFFSET);
        boolean isNearlySorted = sample.isOneIn(4);
        for (int index = 0; index < Array.getLength(array); index++) {
            double value = Array.getDouble(array, index);
            if (isNearlySorted && !sample.isOneIn(100)) Array.setInt(array, index, -index);
            else if (value == 0 || Double.isNaN(value)) Array.setInt(array, index, 0);
        }
        return array;
    }

    /** The method may leave a tail for its caller to compare, so the observer does that. */
    private static Specification specifyMismatch(Method method) {
        return new Specification(method, sample -> {
            int log2Size = sample.random.nextInt(4), length = sample.size >> log2Size;
            byte[] first = sample.newBytes(sample.size + 8), second = first.clone();
            for (int count = sample.random.nextInt(3); count > 0; count--) second[sample.random.nextInt(second.length)] ^= 1 << sample.random.nextInt(8);
            long offset = Specifications.UNSAFE.arrayBaseOffset(byte[].class);
            return new Object[] {first, offset, second, offset, length, log2Size};
        }).withoutMixing().withObserver((arguments, result) -> {
            if ((int) result >= 0) return result;
            int log2Size = (int) arguments[5], end = (int) arguments[4] << log2Size, start = end - (~(int) result << log2Size);
            for (int index = start; index < end; index++) {
                if (((byte[]) arguments[0])[index] != ((byte[]) arguments[2])[index]) return index >> log2Size;
            }
            return -1;
        });
    }
}
