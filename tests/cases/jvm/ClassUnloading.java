// What keeps a class loaded, and that it goes once nothing does, even after its code has run hot.
import java.io.InputStream;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.stream.IntStream;

public class ClassUnloading {
    public static class Plugin implements IntUnaryOperator, Supplier<Throwable> {
        static final int[] TABLE = {1, 2, 3};
        static final String NAME = "plugin" + TABLE.length;

        public int applyAsInt(int x) { return TABLE[x % 3] + NAME.length(); }
        public Throwable get() { return new IllegalStateException(); }

        public static int spin(int count) {
            int sum = 0;
            for (int i = 0; i < count; i++) sum += TABLE[i % 3] + NAME.length();
            return sum;
        }

        public static int pause(Runnable meanwhile) {
            meanwhile.run();
            return spin(3);
        }
    }

    static class Loader extends ClassLoader {
        static { registerAsParallelCapable(); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.endsWith("$Plugin")) return super.loadClass(name, resolve);
            synchronized (getClassLoadingLock(name)) {
                Class<?> loaded = findLoadedClass(name);
                return loaded != null ? loaded : defineClass(name, BYTES, 0, BYTES.length);
            }
        }
    }

    static final byte[] BYTES;
    static {
        try (InputStream in = ClassUnloading.class.getResourceAsStream("ClassUnloading$Plugin.class")) {
            BYTES = in.readAllBytes();
        } catch (java.io.IOException e) {
            throw new java.io.UncheckedIOException(e);
        }
    }

    interface Use { Object keep(Class<?> plugin) throws Throwable; }

    static Object kept;

    static Class<?> load(ClassLoader loader) {
        try {
            return Class.forName("ClassUnloading$Plugin", true, loader);
        } catch (ClassNotFoundException e) {
            throw new AssertionError(e);
        }
    }

    static WeakReference<Class<?>> use(Use use) throws Throwable {
        Class<?> plugin = load(new Loader());
        kept = use.keep(plugin);
        return new WeakReference<>(plugin);
    }

    static boolean goes(WeakReference<?> reference) throws InterruptedException {
        for (int i = 0; i < 200 && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(i);
        }
        return reference.refersTo(null);
    }

    static void check(String keeper, Use use, Function<Object, Object> afterwards) throws Throwable {
        WeakReference<Class<?>> reference = use(use);
        System.gc();
        System.out.print(keeper + ": stays " + !reference.refersTo(null) + ", " + afterwards.apply(kept));
        kept = null;
        System.out.println(", goes " + goes(reference));
    }

    static Object instance(Class<?> plugin) throws Exception { return plugin.getConstructor().newInstance(); }

    static MethodHandle handle(Class<?> plugin, String name, Class<?> parameter) throws Exception {
        return MethodHandles.lookup().findStatic(plugin, name, MethodType.methodType(int.class, parameter));
    }

    static Object call(Object handle, Object argument) {
        try {
            return ((MethodHandle) handle).invoke(argument);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** Parks a virtual thread in the plug-in, and gives what lets it finish. */
    static Object parked(Class<?> plugin) throws Exception {
        var entered = new Semaphore(0);
        var leave = new Semaphore(0);
        var source = new MethodHandle[] {handle(plugin, "pause", Runnable.class)};
        var task = new FutureTask<>(() -> call(source[0], (Runnable) () -> {
            source[0] = null;
            entered.release();
            leave.acquireUninterruptibly();
        }));
        Thread.startVirtualThread(task);
        entered.acquire();
        return (Supplier<Object>) () -> {
            leave.release();
            while (!task.isDone()) Thread.yield();
            return task.resultNow();
        };
    }

    public static void main(String[] arguments) throws Throwable {
        check("instance", ClassUnloading::instance, it -> ((IntUnaryOperator) it).applyAsInt(1));
        check("array", plugin -> java.lang.reflect.Array.newInstance(plugin, 1, 1), it -> it.getClass().getName());
        check("loader", Class::getClassLoader, it -> load((ClassLoader) it).getName());
        check("trace", plugin -> ((Supplier<?>) instance(plugin)).get(), it -> ((Throwable) it).getStackTrace()[0].getMethodName());
        check("hot", plugin -> {
            plugin.getMethod("spin", int.class).invoke(null, 3_000_000);
            return plugin;
        }, it -> ((Class<?>) it).getName());
        check("frame", ClassUnloading::parked, it -> ((Supplier<?>) it).get());
        check("compiled frame", plugin -> {
            MethodHandle pause = handle(plugin, "pause", Runnable.class);
            Runnable[] idlers = {() -> {}, () -> {}, () -> {}};
            for (int i = 0; i < 6000; i++) call(pause, idlers[i % 3]);
            return parked(plugin);
        }, it -> ((Supplier<?>) it).get());

        // One call site sees many classes come and go, while several threads race to load each.
        long sum = 0;
        for (int round = 0; round < 40; round++) {
            Loader loader = new Loader();
            var classes = IntStream.range(0, 4).parallel().mapToObj(i -> load(loader)).distinct().toList();
            IntUnaryOperator plugin = (IntUnaryOperator) instance(classes.getFirst());
            for (int i = 0; i < 5000; i++) sum += plugin.applyAsInt(i) * classes.size();
            if (round % 4 == 0) System.gc();
        }
        System.out.println("churn " + sum);
        System.out.println("counted " + (java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() >= 6));
    }
}
