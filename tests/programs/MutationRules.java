import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;
import java.util.concurrent.atomic.AtomicIntegerArray;
import sun.misc.Unsafe;

/** Tries each kind of write on which JDK 26 has a rule, and prints its outcome. */
public class MutationRules {
    public static final class Target {
        final int value;
        Target(int value) { this.value = value; }
    }

    public static final class Nested implements Runnable {
        private final int value = Integer.parseInt("1");

        @Override public void run() {
            try {
                Field field = Nested.class.getDeclaredField("value");
                field.setAccessible(true);
                field.setInt(this, value + 1);
            } catch (ReflectiveOperationException exception) {
                throw new AssertionError(exception);
            }
        }
    }

    interface Write { void run() throws Throwable; }

    /** Has the layout of AccessibleObject, whose fields reflection hides. */
    static class AccessibleLayout {
        boolean override;
        Object accessCheckCache;
    }

    static Field openField(Class<?> holder, String name) throws ReflectiveOperationException {
        Field field = holder.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    /** Repeats the write until it is compiled. Every outcome must be the same. */
    static void printOutcome(String name, int count, Write write) throws Throwable {
        int deniedCount = 0;
        for (int index = 0; index < count; index++) {
            try {
                write.run();
            } catch (IllegalAccessException exception) {
                deniedCount++;
            }
        }
        System.out.println(name + ": " + (deniedCount == 0 ? "allowed" : deniedCount == count ? "denied" : deniedCount));
    }

    @SuppressWarnings("deprecation")
    static void runFromNestedJar() throws Exception {
        var location = new URL("jar", null, -1, "nested:/app.jar/!BOOT-INF/lib/library.jar!/");
        var domain = new ProtectionDomain(new CodeSource(location, (Certificate[]) null), null);
        try (InputStream input = MutationRules.class.getResourceAsStream("MutationRules$Nested.class")) {
            byte[] bytes = input.readAllBytes();
            Class<?> type = new ClassLoader() {
                Class<?> define() { return defineClass(null, bytes, 0, bytes.length, domain); }
            }.define();
            ((Runnable) type.getConstructor().newInstance()).run();
        }
    }

    @SuppressWarnings("removal")
    public static void main(String[] args) throws Throwable {
        if (args.length > 0) {
            runFromNestedJar();
            return;
        }
        var unsafe = (Unsafe) openField(Unsafe.class, "theUnsafe").get(null);
        Field value = openField(Target.class, "value");
        printOutcome("larval", 1000, () -> value.setInt(unsafe.allocateInstance(Target.class), 1));
        printOutcome("unreflectSetter", 1, () -> MethodHandles.lookup().unreflectSetter(value));
        printOutcome("unreflectGetter", 1, () -> MethodHandles.lookup().unreflectGetter(value));

        // Setting AccessibleObject.override directly skips the check that the package is open.
        Field array = AtomicIntegerArray.class.getDeclaredField("array");
        unsafe.putBoolean(array, unsafe.objectFieldOffset(AccessibleLayout.class.getDeclaredField("override")), true);
        var atomics = new AtomicIntegerArray(1);
        printOutcome("JDK field", 1000, () -> array.set(atomics, new int[2]));
        printOutcome("JDK setter", 1, () -> MethodHandles.lookup().unreflectSetter(array));
    }
}
