// vm: --add-opens=java.base/java.lang=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow
// proven-safe: InitializerInputs$ReadsStatic InitializerInputs$ReadsRecord InitializerInputs$Transitive
// proven-safe: InitializerInputs$Subclass InitializerInputs$ReadsEnumValues InitializerInputs$ReadsString InitializerInputs$Early
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Changes what initializers read, by each route, before and after they run. Training changes nothing. */
@SuppressWarnings("removal")
public class InitializerInputs {
    record Range(int limit) {}

    enum Color { RED, GREEN, BLUE }

    static final class Settings {
        static final Settings INSTANCE = new Settings(1);
        static final Range RANGE = new Range(2);
        static final int LEVEL = INSTANCE.size + 2;
        static final String NAME = new String(new char[] {'a', 'b'});
        final int size;
        Settings(int size) { this.size = size; }
    }

    static class Early { static final int SIZE = Settings.INSTANCE.size; }
    static class ReadsInstance { static final int SIZE = Settings.INSTANCE.size; }
    static class ReadsStatic { static final int LEVEL = Settings.LEVEL; }
    static class ReadsRecord { static final int LIMIT = Settings.RANGE.limit(); }
    static class ReadsString { static final String TEXT = "<" + Settings.NAME + ">"; }
    static class ReadsEnumValues { static final int COUNT = Color.values().length; static final int CACHED_COUNT = Color.class.getEnumConstants().length; }
    static class Transitive { static final int[] TABLE = new int[ReadsInstance.SIZE]; }
    static class Superclass { static final int SIZE = Settings.INSTANCE.size; }
    static class Subclass extends Superclass { static void initialize() {} }

    static Field open(Class<?> type, String name) throws Exception {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    static void setSize(int size) throws Throwable {
        MethodHandles.lookup().unreflectSetter(open(Settings.class, "size")).invoke(Settings.INSTANCE, size);
    }

    static void changeInputs() throws Throwable {
        Unsafe unsafe = (Unsafe) open(Unsafe.class, "theUnsafe").get(null);
        setSize(10);
        unsafe.putInt(Settings.class, unsafe.staticFieldOffset(open(Settings.class, "LEVEL")), 30);
        unsafe.putObject(Settings.class, unsafe.staticFieldOffset(open(Settings.class, "RANGE")), new Range(20));
        ((byte[]) open(String.class, "value").get(Settings.NAME))[0] = 'x';
        Color[] colors = {Color.RED, Color.GREEN};
        unsafe.putObject(Color.class, unsafe.staticFieldOffset(open(Color.class, "$VALUES")), colors);
    }

    public static void main(String[] args) throws Throwable {
        int early = Early.SIZE;
        if (!"build".equals(System.getProperty("phase"))) changeInputs();
        System.out.println("initialized before the write: " + early + " " + Early.SIZE);
        System.out.println("static: " + ReadsStatic.LEVEL + ", record: " + ReadsRecord.LIMIT + ", string: " + ReadsString.TEXT);
        System.out.println("enum values: " + ReadsEnumValues.COUNT + " " + ReadsEnumValues.CACHED_COUNT);
        System.out.println("transitive: " + Transitive.TABLE.length);
        Subclass.initialize();
        setSize(11);
        System.out.println("superclass: " + Superclass.SIZE);
    }
}
