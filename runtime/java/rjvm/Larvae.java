package rjvm;

import java.lang.invoke.MethodHandles.Lookup;
import java.util.Objects;

/**
 * Objects whose final fields are still being filled in.
 *
 * <p>An object that was made without its constructor is <em>larval</em>: its final fields are not folded, and writing
 * them is not reported. Once it is promoted it is <em>adult</em>, like an object from {@code new}.
 */
public final class Larvae {
    private Larvae() {}

    /**
     * Makes a larval instance with every field zero. It initializes the class, and runs no constructor.
     *
     * @param <T> the type of the instance
     * @param lookup a lookup with private access to {@code type}
     * @param type a class that is not abstract
     * @return the new instance
     * @throws IllegalAccessException if the lookup has no private access to the class
     * @throws InstantiationException if the class cannot have instances of its own
     */
    public static <T> T allocate(Lookup lookup, Class<T> type) throws IllegalAccessException, InstantiationException {
        Vm.requirePrivateAccess(lookup, type);
        return type.cast(Vm.allocate(type));
    }

    /**
     * Tells whether an object is larval. On another JVM none is.
     *
     * @param object the object
     * @return whether it was made without its constructor, and has not been promoted
     */
    public static boolean isLarval(Object object) {
        return Vm.isLarval(Objects.requireNonNull(object));
    }

    /**
     * Makes an object adult, if it is not already.
     *
     * @param object an object whose final fields have their values
     */
    public static void promote(Object object) {
        Vm.promote(Objects.requireNonNull(object));
    }

    /**
     * Promotes an object and all that it reaches through instance fields and array elements. The search does not enter
     * classes, class loaders, modules, threads or the referents of weak references.
     *
     * @param root the root of a finished graph, which may have cycles
     */
    public static void promoteAll(Object root) {
        Vm.promoteAll(Objects.requireNonNull(root));
    }
}
