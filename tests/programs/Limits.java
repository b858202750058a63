// Goes to the limit that its argument names, or past it, and prints what came of that.
// javac: --add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.lang.reflect.Array;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import jdk.internal.vm.annotation.ReservedStackAccess;

public class Limits {
    static final MethodTypeDesc INT_TO_INT = MethodTypeDesc.of(CD_int, CD_int);

    static class Loader extends ClassLoader {
        Loader() { super(null); }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        Class<?> define(String name, Consumer<ClassBuilder> body) { return define(bytes(name, body)); }
    }

    static byte[] bytes(String name, Consumer<ClassBuilder> body) {
        return ClassFile.of().build(ClassDesc.of(name), type -> body.accept(type.withFlags(ACC_PUBLIC)));
    }

    static void attempt(Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Throwable thrown) {
            System.out.println(thrown);
        }
    }

    static Object fillHeap() {
        for (List<long[]> all = new ArrayList<>(); ; ) all.add(new long[1000]);
    }

    static Object startThreads() throws InterruptedException {
        var end = new Semaphore(0);
        try {
            for (int i = 0; i < 1000; i++) new Thread(null, end::acquireUninterruptibly, "waiter", 256 << 20).start();
            return "all started";
        } finally {
            end.release(1000);
        }
    }

    static Object fillMetadata() {
        byte[] large = bytes("Large", type -> {
            for (int i = 0; i < 100; i++) type.constantPool().utf8Entry(i + "x".repeat(60_000));
        });
        for (List<Class<?>> all = new ArrayList<>(); ; ) all.add(new Loader().define(large));
    }

    /** Each class is defined before its subclass, so linking the last one goes through them all. */
    static Object chain(int depth) throws Exception {
        var loader = new Loader();
        Class<?> last = Object.class;
        for (int i = 0; i < depth; i++) {
            ClassDesc superclass = ClassDesc.of(last.getName());
            last = loader.define("C" + i, type -> type.withSuperclass(superclass));
        }
        return Class.forName(last.getName(), true, loader).arrayType().getSimpleName();
    }

    /** A method that steps a generator this many times, in five bytes each. */
    static MethodHandle stepper(int steps) throws ReflectiveOperationException {
        Class<?> type = new Loader().define("Stepper", it -> it.withMethodBody("step", INT_TO_INT, ACC_PUBLIC | ACC_STATIC, code -> {
            code.iload(0);
            for (int i = 0; i < steps; i++) code.bipush(31).imul().iload(0).ixor();
            code.ireturn();
        }));
        return MethodHandles.publicLookup().findStatic(type, "step", MethodType.methodType(int.class, int.class));
    }

    static int runSteppers(int count, int steps, int rounds) throws Throwable {
        var steppers = new ArrayList<MethodHandle>();
        while (steppers.size() < count) steppers.add(stepper(steps));
        int sum = 0;
        for (int round = 0; round < rounds; round++) {
            for (MethodHandle stepper : steppers) {
                for (int i = 0; i < 300; i++) sum = 7 * sum + (int) stepper.invokeExact(i);
            }
        }
        return sum;
    }

    static long resident() throws java.io.IOException {
        System.gc();
        return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]);
    }

    /** Each round names 30 MB of text that no other round does, in classes of loaders and in hidden classes. */
    static Object generate() throws Throwable {
        long first = 0;
        String kept = null;
        for (int round = 0; round < 6; round++) {
            for (int i = 0; i < 500; i++) {
                String name = "G" + round + "_" + i + "x".repeat(10_000), method = "m" + name;
                byte[] bytes = bytes(name, type -> type.withMethodBody(method, MethodTypeDesc.of(CD_String), ACC_PUBLIC | ACC_STATIC,
                        code -> code.ldc("s" + name).areturn()));
                for (Class<?> type : List.of(new Loader().define(bytes), MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass())) {
                    String literal = (String) type.getMethod(method).invoke(null);
                    if (literal != ("s" + name).intern() || !type.arrayType().getName().contains(name)) return "a name was lost";
                    kept = kept == null ? literal : kept;
                }
            }
            first = round <= 1 ? resident() : first;
            System.gc();
        }
        long growth = resident() - first;
        return kept != new String(kept).intern() ? "a literal was lost" : growth < 30 << 20 ? "flat" : "grew by " + growth;
    }

    static class Table {
        static final byte[] BYTES = new byte[20_000_000];
    }

    static int entered, left;

    static int nest(int depth) { return depth == 0 ? Thread.currentThread().getPriority() : nest(depth - 1) + 1; }

    @ReservedStackAccess
    static void critical() {
        entered++;
        nest(20);
        left++;
    }

    static void overflow() {
        try {
            overflow();
        } catch (StackOverflowError expected) {
        }
        critical();
    }

    public static void main(String[] args) throws Throwable {
        switch (args[0]) {
            case "heap" -> {
                attempt(Limits::fillHeap);
                attempt(() -> new byte[Integer.MAX_VALUE]);
                attempt(() -> new byte[8 << 20].length);
            }
            case "threads" -> attempt(Limits::startThreads);
            case "classes" -> {
                attempt(Limits::fillMetadata);
                attempt(() -> chain(10));
            }
            case "chain" -> attempt(() -> chain(Integer.parseInt(args[1])));
            case "dimensions" -> {
                attempt(() -> Array.newInstance(String.class, new int[255]).getClass().getName().length());
                attempt(() -> Array.newInstance(Array.newInstance(int.class, new int[255]).getClass(), 1));
            }
            case "method" -> System.out.println(runSteppers(1, 13_106, 2));
            case "code" -> System.out.println(runSteppers(250, 200, 2));
            case "generate" -> System.out.println(generate());
            case "critical" -> {
                for (int i = 0; i < 3; i++) overflow();
                System.out.println(entered - left + " left half done");
            }
            case "table" -> System.out.println(Table.BYTES.length);
            case "order" -> System.out.println(Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
