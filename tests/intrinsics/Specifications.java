import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.stream.Stream;
import jdk.internal.misc.Unsafe;

/** The specifications of the intrinsics of numbers, objects, threads and Unsafe. A method that has none fails the test. */
final class Specifications {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();

    private static final List<Class<?>> NUMERIC_CLASSES =
        List.of(Math.class, StrictMath.class, Character.class, Short.class, Integer.class, Long.class, Float.class, Double.class);
    private static final Object REFERENT = new Object();
    private static final Thread MAIN_THREAD = Thread.currentThread(), OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});
    private static final MethodHandle STATIC_HANDLE, SPECIAL_HANDLE, VIRTUAL_HANDLE, INTERFACE_HANDLE, CONSTRUCTOR_HANDLE;

    static {
        try {
            var lookup = MethodHandles.lookup();
            var type = MethodType.methodType(int.class, int.class);
            STATIC_HANDLE = lookup.findStatic(Math.class, "negateExact", type);
            SPECIAL_HANDLE = lookup.findVirtual(String.class, "codePointAt", type);
            VIRTUAL_HANDLE = lookup.findVirtual(BitSet.class, "nextSetBit", type);
            INTERFACE_HANDLE = lookup.findVirtual(CharSequence.class, "charAt", type.changeReturnType(char.class));
            CONSTRUCTOR_HANDLE = lookup.findConstructor(BitSet.class, MethodType.methodType(void.class));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    /** The table does not list these: the compiler recognizes them by their names. */
    static final List<Method> UNSAFE_ACCESSORS = listUnsafeAccessors();

    private static List<Method> listUnsafeAccessors() {
        String names = "(get|put)(Boolean|Byte|Char|Short|Int|Long|Float|Double|Reference)(Opaque|Acquire|Release|Volatile|Unaligned)?"
            + "|(compareAndSet|compareAndExchange|getAndSet|getAndAdd)(Int|Long|Reference)(Acquire|Release)?";
        return Stream.of(Unsafe.class.getDeclaredMethods())
            .filter(method -> method.getName().matches(names) && method.getParameterTypes()[0] == Object.class)
            // Java code implements the overloads that take a byte order.
            .filter(method -> !method.getName().endsWith("Unaligned") || !List.of(method.getParameterTypes()).contains(boolean.class))
            .sorted(Comparator.comparing(Method::toString))
            .toList();
    }

    static Specification find(Method method) throws Exception {
        Class<?> holder = method.getDeclaringClass();
        String key = holder.getSimpleName() + "." + method.getName();
        var byTypes = new Specification(method, sample -> generateByTypes(sample, method));
        return switch (key) {
            case "Integer.valueOf", "Long.valueOf" -> byTypes.withObserver((arguments, box) -> {
                long value = ((Number) box).longValue();
                return new Object[] {box, value == (byte) value && box == method.invoke(null, arguments)};
            });
            // These specify the bits of a NaN too.
            case "Math.abs", "StrictMath.abs", "Float.intBitsToFloat", "Double.longBitsToDouble" -> byTypes.withObserver((_, result) -> switch (result) {
                case Float number -> Float.floatToRawIntBits(number);
                case Double number -> Double.doubleToRawLongBits(number);
                default -> result;
            });
            case "Object.getClass", "Class.isInstance", "Class.isAssignableFrom", "Class.getSuperclass", "Class.isHidden", "Class.cast",
                 "Array.getLength", "Reference.reachabilityFence", "Thread.currentThread", "Thread.currentCarrierThread",
                 "Thread.onSpinWait", "Unsafe.fullFence", "Unsafe.loadFence", "Unsafe.storeFence", "Unsafe.storeStoreFence",
                 "VirtualThread.notifyJvmtiStart", "VirtualThread.notifyJvmtiEnd", "VirtualThread.notifyJvmtiMount",
                 "VirtualThread.notifyJvmtiUnmount", "VirtualThread.notifyJvmtiDisableSuspend", "CRC32.update" -> byTypes;
            case "MethodHandleImpl.isCompileConstant" -> byTypes.withoutConstants();
            case "Object.clone" -> byTypes.withObserver((arguments, copy) -> new Object[] {copy, copy.getClass(), copy == arguments[0]});
            case "Object.hashCode", "System.identityHashCode" -> new Specification(method, sample -> {
                Object object = key.startsWith("System") && sample.isOneIn(8) ? null : new Object();
                if (sample.isOneIn(2)) System.identityHashCode(object);
                return new Object[] {object};
            }).withObserver((arguments, hash) -> (int) hash - System.identityHashCode(arguments[0]));
            case "System.nanoTime" -> byTypes.withObserver((_, time) -> isRecent((long) time, System.nanoTime(), 60_000_000_000L));
            case "System.currentTimeMillis" -> byTypes.withObserver((_, time) -> isRecent((long) time, System.currentTimeMillis(), 60_000));
            case "Thread.setCurrentThread" -> new Specification(method, _ -> new Object[] {MAIN_THREAD, OTHER_THREAD}).withObserver((_, _) -> {
                Thread current = Thread.currentThread();
                invoke(MAIN_THREAD, "setCurrentThread", MAIN_THREAD);
                return current;
            });
            case "Thread.scopedValueCache" -> new Specification(method, sample -> {
                invoke(Thread.class, "setScopedValueCache", (Object) (sample.isOneIn(3) ? null : new Object[] {sample.nextInt()}));
                return new Object[0];
            });
            case "Thread.setScopedValueCache" -> new Specification(method, sample -> new Object[] {sample.isOneIn(3) ? null : new Object[1]})
                .withObserver((arguments, _) -> invoke(Thread.class, "scopedValueCache") == arguments[0]);
            case "Reference.refersTo0" -> new Specification(method, sample ->
                new Object[] {new WeakReference<>(sample.pick(REFERENT, null)), sample.pick(REFERENT, "other", null)});
            case "AccessibleObject.isAccessChecked" -> new Specification(method, sample -> {
                Field field = Integer.class.getField("MAX_VALUE");
                field.get(null);
                return new Object[] {field, sample.isOneIn(10) ? String.class : Specifications.class};
            });
            case "Reflection.getCallerClass" -> new Specification(MethodHandles.class.getMethod("lookup"), _ -> new Object[0])
                .withObserver((_, lookup) -> ((MethodHandles.Lookup) lookup).lookupClass().isHidden());
            case "MethodHandle.invokeBasic", "MethodHandle.linkToStatic", "MethodHandle.linkToSpecial", "MethodHandle.linkToVirtual",
                 "MethodHandle.linkToInterface" -> new Specification(findEntry(method.getName().replace("invokeBasic", "linkToStatic")), sample ->
                new Object[] {sample.isOneIn(2) ? sample.nextInt() : sample.random.nextInt(3)});
            case "DirectMethodHandle.allocateInstance" -> new Specification(method, _ -> new Object[] {CONSTRUCTOR_HANDLE})
                .withObserver((_, object) -> object.getClass());
            case "Unsafe.allocateInstance" -> new Specification(method, sample ->
                new Object[] {UNSAFE, sample.isOneIn(2) ? BitSet.class : sample.nextValue(Class.class)}).withObserver((_, object) -> object.getClass());
            // Compiled code does not update the counters.
            case "MethodHandleImpl.profileBoolean" -> new Specification(method, sample ->
                new Object[] {sample.isOneIn(2), new int[] {sample.pick(0, 9), sample.pick(0, 9)}}).withObserver((_, result) -> result);
            case "Preconditions.checkIndex" -> new Specification(method, sample -> {
                Class<?> type = method.getReturnType();
                return new Object[] {sample.nextValue(type), sample.nextValue(type), null};
            });
            default -> {
                if (NUMERIC_CLASSES.contains(holder)) yield byTypes;
                yield UNSAFE_ACCESSORS.contains(method) ? specifyAccessor(method) : ArraySpecifications.find(method, key);
            }
        };
    }

    private static Object[] generateByTypes(Sample sample, Method method) {
        var types = Probes.getArgumentTypes(method);
        var arguments = new Object[types.size()];
        for (int index = 0; index < arguments.length; index++) {
            Class<?> type = types.get(index);
            boolean isReceiver = index == 0 && !Modifier.isStatic(method.getModifiers());
            arguments[index] = !isReceiver ? sample.nextValue(type)
                : type == Class.class ? sample.nextClass()
                : type == Object.class ? sample.nextObject()
                : type == Unsafe.class ? UNSAFE : OTHER_THREAD;
        }
        return arguments;
    }

    private static boolean isRecent(long time, long now, long maxAge) {
        return time <= now && now - time < maxAge;
    }

    /** Has a field of each type, named after that type. */
    public static final class Fields {
        boolean booleanValue; byte byteValue; char charValue; short shortValue; int intValue; long longValue;
        float floatValue; double doubleValue; Object objectValue;
    }

    /** Accesses an element of an array, or a field. The observation includes the neighbors. */
    private static Specification specifyAccessor(Method method) {
        Class<?> type = method.getParameterCount() == 2 ? method.getReturnType() : method.getParameterTypes()[2];
        Class<?> valueType = type == Object.class ? String.class : type;
        return new Specification(method, sample -> {
            Object current = sample.nextValue(valueType), base;
            long offset;
            if (sample.isOneIn(2)) {
                Field field = Fields.class.getDeclaredField(type.getSimpleName().toLowerCase(Locale.ROOT) + "Value");
                field.set(base = new Fields(), current);
                offset = UNSAFE.objectFieldOffset(field);
            } else {
                int index = sample.random.nextInt(3);
                Array.set(base = sample.newArray(type, 3), index, current);
                offset = UNSAFE.arrayBaseOffset(base.getClass()) + (long) index * UNSAFE.arrayIndexScale(base.getClass());
            }
            Object[] arguments = {UNSAFE, base, offset, sample.isOneIn(2) ? current : sample.nextValue(valueType), sample.nextValue(valueType)};
            return Arrays.copyOf(arguments, 1 + method.getParameterCount());
        }).withoutMixing().withObserver((arguments, result) -> new Object[] {result, !(arguments[1] instanceof Fields it) ? arguments[1]
            : new Object[] {it.booleanValue, it.byteValue, it.charValue, it.shortValue, it.intValue, it.longValue, it.floatValue, it.doubleValue, it.objectValue}});
    }

    /** Calls the method {@code name} of an object, or of a class if {@code target} is one, whatever its access. */
    static Object invoke(Object target, String name, Object... arguments) throws Exception {
        for (Method method : (target instanceof Class<?> type ? type : target.getClass()).getDeclaredMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                method.setAccessible(true);
                return method.invoke(target, arguments);
            }
        }
        throw new NoSuchMethodException(target + "." + name);
    }

    private static Method findEntry(String name) {
        return Stream.of(Specifications.class.getDeclaredMethods()).filter(method -> method.getName().equals(name)).findFirst().orElseThrow();
    }

    // The entries of the intrinsics that a probe cannot call directly.

    static int linkToStatic(int value) throws Throwable {
        return (int) STATIC_HANDLE.invokeExact(value);
    }

    static int linkToSpecial(int index) throws Throwable {
        return (int) SPECIAL_HANDLE.invokeExact("a\uD83D\uDE00", index);
    }

    static int linkToVirtual(int index) throws Throwable {
        return (int) VIRTUAL_HANDLE.invokeExact(BitSet.valueOf(new long[] {0x106}), index);
    }

    static char linkToInterface(int index) throws Throwable {
        CharSequence text = index == 1 ? "abc" : new StringBuilder("xyz");
        return (char) INTERFACE_HANDLE.invokeExact(text, index);
    }
}
