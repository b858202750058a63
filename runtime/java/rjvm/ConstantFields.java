package rjvm;

import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Field;

/** Notices about final fields that are not constant after all. */
public final class ConstantFields {
    private ConstantFields() {}

    /**
     * Says that a field will be written in adult objects. Code that folded it is discarded, it is not folded again, and
     * writes to it are no longer reported or denied. It grants no access to the field.
     *
     * @param lookup a lookup with private access to the field's class
     * @param field the field
     * @throws IllegalAccessException if the lookup has no private access to the field's class
     */
    public static void declareMutable(Lookup lookup, Field field) throws IllegalAccessException {
        Vm.requirePrivateAccess(lookup, field.getDeclaringClass());
        Vm.declareMutable(field);
    }
}
