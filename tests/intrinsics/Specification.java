import java.lang.reflect.Method;

/**
 * How to test one method.
 *
 * @param entry what a probe calls: the method, or one that calls it
 * @param allowsMixing whether any combination of arguments from different samples is safe to pass
 * @param allowsConstants whether the outcome is the same for constant arguments
 */
record Specification(Method entry, Generator generator, Observer observer, boolean allowsMixing, boolean allowsConstants) {
    interface Generator {
        /** The arguments of {@code entry}, with the receiver first. Equal samples yield equal but distinct arguments. */
        Object[] generate(Sample sample) throws Exception;
    }

    interface Observer {
        /** What must be deeply equal after a compiled and an interpreted call that return normally. */
        Object observe(Object[] arguments, Object result) throws Exception;
    }

    /** Compares the result, its class, and the contents of the arrays among the arguments. */
    Specification(Method entry, Generator generator) {
        this(entry, generator, (arguments, result) -> new Object[] {result, result == null ? null : result.getClass(), selectArrays(arguments)}, true, true);
    }

    Specification withObserver(Observer observer) {
        return new Specification(entry, generator, observer, allowsMixing, allowsConstants);
    }

    /** For a method that relies on its caller's checks. */
    Specification withoutMixing() {
        return new Specification(entry, generator, observer, false, allowsConstants);
    }

    Specification withoutConstants() {
        return new Specification(entry, generator, observer, allowsMixing, false);
    }

    static Object[] selectArrays(Object[] arguments) {
        var arrays = new Object[arguments.length];
        for (int index = 0; index < arguments.length; index++) {
            if (arguments[index] != null && arguments[index].getClass().isArray()) arrays[index] = arguments[index];
        }
        return arrays;
    }
}
