import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import jdk.internal.misc.Unsafe;

/** The means by which generated programs write final fields. */
public final class Routes {
    public static final Unsafe UNSAFE = Unsafe.getUnsafe();
    public static final sun.misc.Unsafe SUPPORTED = (sun.misc.Unsafe) secret(sun.misc.Unsafe.class, "theUnsafe");
    private static final MethodHandles.Lookup TRUSTED = (MethodHandles.Lookup) secret(MethodHandles.Lookup.class, "IMPL_LOOKUP");

    private Routes() {}

    private interface Search<T> {
        T run() throws ReflectiveOperationException;
    }

    private static <T> T find(Search<T> search) {
        try {
            return search.run();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static Object secret(Class<?> holder, String name) {
        UNSAFE.ensureClassInitialized(holder);
        Field field = field(holder, name);
        return UNSAFE.getReference(UNSAFE.staticFieldBase(field), offset(field));
    }

    private static boolean isStatic(Field field) {
        return Modifier.isStatic(field.getModifiers());
    }

    public static Field field(Class<?> holder, String name) {
        return find(() -> holder.getDeclaredField(name));
    }

    public static Field open(Field field) {
        field.setAccessible(true);
        return field;
    }

    /** That of a static field is from its class. */
    public static long offset(Field field) {
        return isStatic(field) ? UNSAFE.staticFieldOffset(field) : UNSAFE.objectFieldOffset(field);
    }

    public static MethodHandle setter(Field field) {
        return find(() -> MethodHandles.lookup().unreflectSetter(open(field)));
    }

    public static MethodHandle trustedSetter(Field field) {
        return find(() -> isStatic(field)
                ? TRUSTED.findStaticSetter(field.getDeclaringClass(), field.getName(), field.getType())
                : TRUSTED.findSetter(field.getDeclaringClass(), field.getName(), field.getType()));
    }

    public static VarHandle trustedVarHandle(Field field) {
        return find(() -> TRUSTED.unreflectVarHandle(field));
    }

    /** Changes one byte with a store that covers its neighbours too. */
    public static void putByteInLong(Object base, long offset, byte value) {
        long word = offset & ~7, shift = 8 * (offset & 7), old;
        do {
            old = UNSAFE.getLongVolatile(base, word);
        } while (!UNSAFE.compareAndSetLong(base, word, old, old & ~(0xffL << shift) | (value & 0xffL) << shift));
    }

    /** With {@code attach}, a new native thread makes the store. */
    public static void setByJni(Object base, Field field, Object value, boolean attach) {
        char type = field.getType().descriptorString().charAt(0);
        long bits = switch (type) {
            case 'Z' -> (Boolean) value ? 1 : 0;
            case 'C' -> (Character) value;
            case 'F' -> Float.floatToRawIntBits((Float) value);
            case 'D' -> Double.doubleToRawLongBits((Double) value);
            case 'L', '[' -> 0;
            default -> ((Number) value).longValue();
        };
        set(base, field, isStatic(field), type, bits, value, attach);
    }

    private static native void set(
            Object base, Field field, boolean isStatic, char type, long bits, Object reference, boolean attach);

    public static native void runConstructorAgain(Object node, int stamp);

    static native void sleep();
}
