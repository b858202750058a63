// Writes finals of an object that is never folded, in the modes of a var handle that end in Unsafe's own Java code.
// vm: --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;

public class HandleModes {
    final byte small = Byte.parseByte("0");
    final float real = small;
    final int bits = small, weak = small, released = small;

    static final VarHandle SMALL = handle("small", byte.class), REAL = handle("real", float.class),
            BITS = handle("bits", int.class), WEAK = handle("weak", int.class), RELEASED = handle("released", int.class);

    static VarHandle handle(String name, Class<?> type) {
        try {
            Field trusted = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
            trusted.setAccessible(true);
            return ((MethodHandles.Lookup) trusted.get(null)).findVarHandle(HandleModes.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void write(HandleModes target, int value) {
        SMALL.getAndAdd(target, (byte) 1);
        REAL.getAndAdd(target, 1f);
        BITS.getAndBitwiseXor(target, 1);
        WEAK.weakCompareAndSet(target, target.weak, value);
        RELEASED.setRelease(target, value);
    }

    public static void main(String[] args) throws Exception {
        Field unsafe = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        var larva = (HandleModes) ((sun.misc.Unsafe) unsafe.get(null)).allocateInstance(HandleModes.class);
        for (int i = 1; i <= 2000; i++) write(i < 2000 ? larva : new HandleModes(), i);
    }
}
