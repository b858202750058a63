// vm: --add-opens java.base/java.lang=ALL-UNNAMED --add-opens java.base/java.util=ALL-UNNAMED --add-exports java.base/jdk.internal.access=ALL-UNNAMED --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow
// javac: --add-exports java.base/jdk.internal.access=ALL-UNNAMED
// native: stablefields.c
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import jdk.internal.access.SharedSecrets;
import sun.misc.Unsafe;

/**
 * Changes what the JDK declares @Stable after compiled code has read it. An exposure lasts for the whole process, so each
 * route to a String's bytes runs in a process of its own.
 */
public class StableFields {
    static final List<String> ROUTES =
        List.of("reflection", "getter", "var handle", "offset", "computed offset", "JNI", "private method", "internal interface");

    static final String TEXT = new String("secret".toCharArray());
    static final List<Integer> NUMBERS = List.of(1, 2, 3);
    static final Unsafe UNSAFE = getUnsafe();
    static int smallNumber = 4;
    static Object probe = new int[][] {{1}};

    static native byte[] getBytesByJni(String text);

    static Unsafe getUnsafe() {
        try {
            return (Unsafe) openField(Unsafe.class, "theUnsafe").get(null);
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }

    static Field openField(Class<?> holder, String name) throws ReflectiveOperationException {
        Field field = holder.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    static int readChar() { return TEXT.charAt(0); }
    static int readHash() { return TEXT.hashCode(); }
    static int readElement() { return NUMBERS.get(1); }
    static int readBox() { return Integer.valueOf(4).intValue() + Integer.valueOf(smallNumber).intValue(); }
    static Object readReference(Object base, long offset) { return UNSAFE.getObject(base, offset); }

    static void warmUp() throws InterruptedException {
        for (int round = 0; round < 5; round++) {
            for (int index = 0; index < 3000; index++) {
                readChar();
                readHash();
                readElement();
                readBox();
                readReference(probe, Unsafe.ARRAY_OBJECT_BASE_OFFSET);
            }
            Thread.sleep(5);
        }
    }

    /** Finds the offset of String.value: the word that a string shares with its copy, and not with another string. */
    static long computeValueOffset() {
        String other = new String("other".toCharArray());
        String copy = new String(other);
        for (long offset = 8; ; offset += 4) {
            int word = UNSAFE.getInt(other, offset);
            if (word != 0 && word == UNSAFE.getInt(copy, offset) && word != UNSAFE.getInt(TEXT, offset)) return offset;
        }
    }

    static byte[] getBytes(String route) throws Throwable {
        var lookup = MethodHandles.privateLookupIn(String.class, MethodHandles.lookup());
        return (byte[]) switch (route) {
            case "reflection" -> openField(String.class, "value").get(TEXT);
            case "getter" -> lookup.findGetter(String.class, "value", byte[].class).invoke(TEXT);
            case "var handle" -> lookup.findVarHandle(String.class, "value", byte[].class).get(TEXT);
            case "offset" -> UNSAFE.getObject(TEXT, UNSAFE.objectFieldOffset(String.class.getDeclaredField("value")));
            case "computed offset" -> readReference(TEXT, computeValueOffset());
            case "JNI" -> {
                System.loadLibrary("stablefields");
                yield getBytesByJni(TEXT);
            }
            case "private method" -> {
                Method method = String.class.getDeclaredMethod("value");
                method.setAccessible(true);
                yield method.invoke(TEXT);
            }
            default -> SharedSecrets.getJavaLangAccess().uncheckedGetBytesNoRepl(TEXT, StandardCharsets.ISO_8859_1);
        };
    }

    static void changeBytes(String route) throws Throwable {
        warmUp();
        byte[] bytes = getBytes(route);
        bytes[0] = 'x';
        int first = readChar();
        // Code that is compiled after the exposure must not trust the array either.
        warmUp();
        bytes[0] = 'y';
        System.out.println(route + ": " + (char) first + (char) readChar());
    }

    static void changeOtherFields() throws Exception {
        warmUp();
        openField(String.class, "hash").setInt(TEXT, 7);
        System.out.println("hash by reflection: " + readHash());
        warmUp();
        UNSAFE.putInt(TEXT, UNSAFE.objectFieldOffset(String.class.getDeclaredField("hash")), 8);
        System.out.println("hash by Unsafe: " + readHash());
        ((Object[]) openField(NUMBERS.getClass(), "elements").get(NUMBERS))[1] = 9;
        System.out.println("list element: " + readElement());
        Integer[] cache = (Integer[]) openField(Class.forName("java.lang.Integer$IntegerCache"), "cache").get(null);
        Integer four = cache[128 + 4];
        cache[128 + 4] = 5;
        int first = readBox();
        warmUp();
        int second = readBox();
        cache[128 + 4] = four;
        System.out.println("box cache: " + first + " " + second + " " + readBox());
    }

    public static void main(String[] args) throws Throwable {
        if (args.length > 0) {
            changeBytes(args[0]);
            return;
        }
        for (String route : ROUTES) {
            List<String> command = new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
            command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
            command.addAll(List.of("-cp", System.getProperty("java.class.path"), "StableFields", route));
            new ProcessBuilder(command).inheritIO().start().waitFor();
        }
        changeOtherFields();
    }
}
