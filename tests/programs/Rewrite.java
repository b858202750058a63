import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;

/** Makes a reader of a final field hot, then twice writes the field by the route that its argument names. */
public class Rewrite {
    private static final Rewrite CONSTANT = new Rewrite(1234567);

    private final int limit;

    Rewrite(int limit) {
        this.limit = limit;
    }

    static int read() {
        return CONSTANT.limit;
    }

    static void write(String route, Field field, int value) throws Throwable {
        switch (route) {
            case "reflection" -> field.setInt(CONSTANT, value);
            case "handle" -> MethodHandles.lookup().unreflectSetter(field).invoke(CONSTANT, value);
            default -> unsafe().putInt(CONSTANT, unsafe().objectFieldOffset(field), value);
        }
    }

    static sun.misc.Unsafe unsafe() throws ReflectiveOperationException {
        Field instance = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        return (sun.misc.Unsafe) instance.get(null);
    }

    public static void main(String[] args) throws Throwable {
        for (int i = 0; i < 10_000; i++) {
            read();
        }
        Field field = Rewrite.class.getDeclaredField("limit");
        field.setAccessible(true);
        for (int value = 1; value <= 2; value++) {
            try {
                write(args[0], field, value);
            } catch (IllegalAccessException | IllegalAccessError denied) {
                System.out.println(denied.getClass().getSimpleName());
            }
            System.out.println(read());
        }
    }
}
