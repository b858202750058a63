package rjvm;

import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;

/** What the API asks of the VM. rjvm replaces each method after the first: their bodies are for other JVMs. */
final class Vm {
    private Vm() {}

    static void requirePrivateAccess(Lookup lookup, Class<?> type) throws IllegalAccessException {
        if ((lookup.lookupModes() & Lookup.PRIVATE) == 0 || !lookup.lookupClass().isNestmateOf(type)) {
            throw new IllegalAccessException(lookup + " has no private access to " + type.getName());
        }
    }

    static Object allocate(Class<?> type) throws InstantiationException {
        try {
            return Allocator.ALLOCATE.invoke(Allocator.UNSAFE, type);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof InstantiationException refusal) {
                throw refusal;
            }
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw new IllegalStateException(e.getCause());
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    static boolean isLarval(Object object) {
        return false;
    }

    static void promote(Object object) {}

    static void promoteAll(Object root) {}

    static void declareMutable(Field field) {}

    /** {@code sun.misc.Unsafe}, by reflection so that the jar compiles without warnings. */
    private static final class Allocator {
        static final Object UNSAFE;
        static final java.lang.reflect.Method ALLOCATE;

        static {
            try {
                Class<?> type = Class.forName("sun.misc.Unsafe");
                Field instance = type.getDeclaredField("theUnsafe");
                instance.setAccessible(true);
                UNSAFE = instance.get(null);
                ALLOCATE = type.getMethod("allocateInstance", Class.class);
            } catch (ReflectiveOperationException e) {
                throw new UnsupportedOperationException("this JVM cannot allocate without a constructor", e);
            }
        }

        private Allocator() {}
    }
}
