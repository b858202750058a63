// Writes a final field in each way that there is, from a writer that is already hot, and prints what came of it.
// vm: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
// vm: --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow
// javac: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
// native: writers.c

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.function.BiConsumer;
import jdk.internal.misc.Unsafe;

public class Writers {
    static final class Target {
        final int number = Integer.parseInt("0");
        final byte small = Byte.parseByte("0");
    }

    static final int STATIC = Integer.parseInt("0");
    static final Target CONSTANT = new Target();
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final Field NUMBER = open(Target.class, "number");
    static final long OFFSET = UNSAFE.objectFieldOffset(NUMBER);
    static final sun.misc.Unsafe SUPPORTED;
    static final MethodHandle SETTER, STATIC_SETTER;
    static final VarHandle NUMBER_HANDLE, SMALL_HANDLE;

    static {
        System.loadLibrary("writers");
        try {
            var trusted = (MethodHandles.Lookup) open(MethodHandles.Lookup.class, "IMPL_LOOKUP").get(null);
            SUPPORTED = (sun.misc.Unsafe) open(sun.misc.Unsafe.class, "theUnsafe").get(null);
            SETTER = MethodHandles.lookup().unreflectSetter(NUMBER);
            STATIC_SETTER = trusted.findStaticSetter(Writers.class, "STATIC", int.class);
            NUMBER_HANDLE = trusted.findVarHandle(Target.class, "number", int.class);
            SMALL_HANDLE = trusted.findVarHandle(Target.class, "small", byte.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    interface Write {
        void to(Target target, int value) throws Throwable;
    }

    /** What a library might call with a method reference. */
    interface Setter {
        void set(Object target, int value) throws Throwable;
    }

    static native void setField(Target target, int value);

    static native void setStatic(int value);

    static native void setFromAttachedThread(Target target, int value);

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Throwable {
        Setter reference = NUMBER::setInt;
        BiConsumer<Target, Integer> proxy = MethodHandleProxies.asInterfaceInstance(BiConsumer.class, SETTER);
        hot("Field.set", (o, v) -> NUMBER.set(o, v));
        hot("Field.setInt", (o, v) -> NUMBER.setInt(o, v));
        hot("method reference", reference::set);
        hot("setter", (o, v) -> { SETTER.invokeExact(o, v); });
        hot("proxy", (o, v) -> Map.of(o, v).forEach(proxy));
        hot("VarHandle.set", (o, v) -> NUMBER_HANDLE.set(o, v));
        hot("VarHandle.getAndAdd", (o, v) -> NUMBER_HANDLE.getAndAdd(o, v));
        hot("VarHandle of a byte", (o, v) -> SMALL_HANDLE.getAndAdd(o, (byte) v));
        once("static setter", (o, v) -> { STATIC_SETTER.invokeExact(v); });
        hot("sun.misc.Unsafe", (o, v) -> SUPPORTED.putInt(o, OFFSET, v));
        hot("internal Unsafe", (o, v) -> UNSAFE.compareAndSetInt(o, OFFSET, o.number, v));
        hot("narrow Unsafe", (o, v) -> UNSAFE.putByte(o, OFFSET + 1, (byte) v));
        hot("SetIntField", Writers::setField);
        once("SetStaticIntField", (o, v) -> setStatic(v));
        once("attached thread", Writers::setFromAttachedThread);
        oldClassFile();
    }

    static long read() {
        return (long) CONSTANT.number + CONSTANT.small + STATIC;
    }

    /** Writes to a larva are no violation, so they get the writer compiled under any flag. */
    static void hot(String way, Write write) throws Throwable {
        Target larva = (Target) UNSAFE.allocateInstance(Target.class);
        for (int i = 0; i < 300; i++) {
            write.to(larva, i);
        }
        once(way, write);
    }

    /** Starts where no value is the sum of two earlier ones, so that every write shows. */
    static int next = 20;

    static void once(String way, Write write) throws Throwable {
        long before = 0;
        for (int i = 0; i < 300; i++) {
            before = read();
        }
        String outcome = "returned";
        try {
            write.to(CONSTANT, ++next);
        } catch (IllegalAccessException | IllegalAccessError denied) {
            outcome = denied.toString();
        }
        System.out.println(way + ": " + (read() == before ? "unchanged, " : "written, ") + outcome);
    }

    public interface Old {
        void set(int value);

        int get();
    }

    static void oldClassFile() throws ReflectiveOperationException {
        ClassDesc self = ClassDesc.of("Version52");
        byte[] bytes = ClassFile.of().build(self, type -> type
                .withVersion(52, 0)
                .withInterfaceSymbols(ClassDesc.of(Old.class.getName()))
                .withField("number", CD_int, ClassFile.ACC_FINAL)
                .withMethodBody("<init>", MTD_void, ClassFile.ACC_PUBLIC,
                        code -> code.aload(0).invokespecial(CD_Object, "<init>", MTD_void).return_())
                .withMethodBody("set", MethodTypeDesc.of(CD_void, CD_int), ClassFile.ACC_PUBLIC,
                        code -> code.aload(0).iload(1).putfield(self, "number", CD_int).return_())
                .withMethodBody("get", MethodTypeDesc.of(CD_int), ClassFile.ACC_PUBLIC,
                        code -> code.aload(0).getfield(self, "number", CD_int).ireturn()));
        Class<?> type = MethodHandles.lookup().defineClass(bytes);
        Old larva = (Old) UNSAFE.allocateInstance(type), adult = (Old) type.getConstructor().newInstance();
        String outcome = "returned";
        for (int i = 1; i <= 3000; i++) {
            try {
                (i < 3000 ? larva : adult).set(i);
            } catch (IllegalAccessError denied) {
                outcome = denied.toString();
            }
        }
        System.out.println("old class file: " + (adult.get() == 0 ? "unchanged, " : "written, ") + outcome);
    }

    static Field open(Class<?> holder, String name) {
        try {
            Field field = holder.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }
}
