import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.Function;

/**
 * Generates probes: nestmates of a method's class that call it directly. A probe takes an array of the arguments, with two
 * more elements in which it stores whether it runs as compiled code before the call, and after it.
 */
final class Probes {
    /** What the compiler knows of an argument. */
    enum Binding {
        UNKNOWN, CLASS, CONSTANT;

        /** Whether a probe that was generated for the argument {@code first} can take {@code value}. */
        boolean accepts(Object first, Object value) {
            return this == UNKNOWN || this == CLASS && (first == null || value == null || first.getClass() == value.getClass());
        }
    }

    private static final ClassDesc TIER = ClassDesc.of("java.lang.invoke.ExecutionTier");
    private static final MethodTypeDesc IS_COMPILED = MethodTypeDesc.of(CD_boolean);
    private static final MethodHandles.Lookup TRUSTED_LOOKUP;

    static {
        try {
            Field field = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
            field.setAccessible(true);
            TRUSTED_LOOKUP = (MethodHandles.Lookup) field.get(null);
            var lookup = TRUSTED_LOOKUP.in(MethodHandle.class);
            lookup.ensureInitialized(lookup.defineClass(ClassFile.of().build(TIER, type -> type
                .withMethodBody("isCompiled", IS_COMPILED, ACC_PUBLIC | ACC_STATIC, code -> code
                    .aconst_null()
                    .invokestatic(ClassDesc.of("java.lang.invoke.MethodHandleImpl"), "isCompileConstant", MethodTypeDesc.of(CD_boolean, CD_Object))
                    .ireturn()))));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static String getDescriptor(Method method) {
        return MethodType.methodType(method.getReturnType(), method.getParameterTypes()).descriptorString();
    }

    /** The parameter types, with the receiver's first. */
    static List<Class<?>> getArgumentTypes(Method method) {
        var types = new ArrayList<Class<?>>(List.of(method.getParameterTypes()));
        if (!Modifier.isStatic(method.getModifiers())) types.addFirst(method.getDeclaringClass());
        return types;
    }

    static Function<Object[], Object> defineGeneric(String name, Method method) throws Exception {
        var bindings = new Binding[getArgumentTypes(method).size()];
        Arrays.fill(bindings, Binding.UNKNOWN);
        return define(name, method, bindings, new Object[bindings.length]);
    }

    /** {@code arguments} holds the values, or instances of the classes, that {@code bindings} refers to. */
    @SuppressWarnings("unchecked")
    static Function<Object[], Object> define(String name, Method method, Binding[] bindings, Object[] arguments) throws Exception {
        Class<?> holder = method.getDeclaringClass();
        var types = getArgumentTypes(method);
        byte[] bytes = ClassFile.of(StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of(holder.getPackageName(), name), type -> type
            .withInterfaceSymbols(describe(Function.class))
            .withMethodBody("apply", MethodTypeDesc.of(CD_Object, CD_Object), ACC_PUBLIC, code -> {
                code.aload(1).checkcast(CD_Object.arrayType()).astore(2);
                emitTierStore(code, bindings.length);
                for (int index = 0; index < bindings.length; index++) {
                    emitArgument(code, index, types.get(index), bindings[index], arguments[index]);
                }
                // The verifier skips boot classes, so invokespecial can call a protected method on any receiver.
                Opcode opcode = Modifier.isStatic(method.getModifiers()) ? Opcode.INVOKESTATIC
                    : holder == Object.class && method.getName().equals("clone") ? Opcode.INVOKESPECIAL : Opcode.INVOKEVIRTUAL;
                code.invoke(opcode, describe(holder), method.getName(), MethodTypeDesc.ofDescriptor(getDescriptor(method)), false);
                emitTierStore(code, bindings.length + 1);
                emitBoxing(code, method.getReturnType()).areturn();
            }));
        var lookup = TRUSTED_LOOKUP.in(holder)
            .defineHiddenClassWithClassData(bytes, Arrays.asList(arguments), true, MethodHandles.Lookup.ClassOption.NESTMATE);
        return (Function<Object[], Object>) Specifications.UNSAFE.allocateInstance(lookup.lookupClass());
    }

    private static void emitTierStore(CodeBuilder code, int index) {
        emitBoxing(code.aload(2).loadConstant(index).invokestatic(TIER, "isCompiled", IS_COMPILED), boolean.class).aastore();
    }

    private static void emitArgument(CodeBuilder code, int index, Class<?> type, Binding binding, Object value) {
        if (binding == Binding.CONSTANT) {
            code.ldc(DynamicConstantDesc.ofNamed(BSM_CLASS_DATA_AT, DEFAULT_NAME, describe(type), index));
            return;
        }
        code.aload(2).loadConstant(index).aaload();
        if (type.isPrimitive()) {
            code.checkcast(describeWrapper(type)).invokevirtual(describeWrapper(type), type + "Value", MethodTypeDesc.of(describe(type)));
        } else {
            boolean hasKnownClass = binding == Binding.CLASS && value != null && isAccessible(value.getClass());
            code.checkcast(describe(hasKnownClass ? value.getClass() : type));
        }
    }

    private static boolean isAccessible(Class<?> type) {
        return type.getClassLoader() == null && Modifier.isPublic(type.getModifiers());
    }

    private static CodeBuilder emitBoxing(CodeBuilder code, Class<?> type) {
        if (type == void.class) return code.aconst_null();
        if (!type.isPrimitive()) return code;
        return code.invokestatic(describeWrapper(type), "valueOf", MethodTypeDesc.of(describeWrapper(type), describe(type)));
    }

    private static ClassDesc describeWrapper(Class<?> primitive) {
        return describe(MethodType.methodType(primitive).wrap().returnType());
    }

    private static ClassDesc describe(Class<?> type) {
        return ClassDesc.ofDescriptor(type.descriptorString());
    }
}
