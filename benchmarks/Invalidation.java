import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/**
 * Measures writes to a folded field. Run it with {@code -XX:+FoldConstantFields -Xbatch}.
 *
 * <p>{@code Invalidation THREADS} times one write that discards code, while one other thread runs and the rest are
 * parked 20 calls deep. {@code Invalidation rewrite} writes one field a million times, and reads it after each write.
 */
public final class Invalidation {
    private static final int SAMPLES = 51;
    private static final int HOT = 5000;
    private static volatile long progress;

    private Invalidation() {}

    /** Reads the field of its constant. */
    public static final class Setting implements IntSupplier {
        public static final Setting CONSTANT = new Setting();
        private final int limit = Integer.parseInt("0");

        @Override
        public int getAsInt() {
            return CONSTANT.limit;
        }
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("rewrite")) {
            long start = System.nanoTime();
            Field limit = hotField(Setting.CONSTANT);
            for (int value = 1; value <= 1_000_000; value++) {
                limit.setInt(Setting.CONSTANT, value);
                expect(Setting.CONSTANT, value);
            }
            System.out.printf("A million writes to one field: %d ms%n", (System.nanoTime() - start) / 1_000_000);
            return;
        }
        Thread.ofPlatform().daemon().start(() -> {
            while (true) {
                progress++;
            }
        });
        for (int i = Integer.parseInt(args[0]); i > 2; i--) {
            Thread.ofPlatform().daemon().start(() -> park(20));
        }
        long[] nanos = new long[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) {
            nanos[i] = timeOneWrite();
        }
        Arrays.sort(nanos);
        System.out.printf("One invalidating write, %s threads: %d microseconds%n", args[0], nanos[SAMPLES / 2] / 1000);
    }

    /** Each sample has its own copy of the class, because a field that keeps changing is no longer folded. */
    private static long timeOneWrite() throws Exception {
        URL[] path = {Invalidation.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            var setting = (IntSupplier) loader.loadClass(Setting.class.getName()).getField("CONSTANT").get(null);
            Field limit = hotField(setting);
            long start = System.nanoTime();
            limit.setInt(setting, 1);
            long elapsed = System.nanoTime() - start;
            expect(setting, 1);
            return elapsed;
        }
    }

    /** Gets the reader compiled, and the field ready to be written. */
    private static Field hotField(IntSupplier setting) throws ReflectiveOperationException {
        Field limit = setting.getClass().getDeclaredField("limit");
        limit.setAccessible(true);
        limit.setInt(setting, 0);
        for (int i = 0; i < HOT; i++) {
            expect(setting, 0);
        }
        return limit;
    }

    private static void expect(IntSupplier setting, int value) {
        if (setting.getAsInt() != value) {
            throw new AssertionError("a stale read");
        }
    }

    private static void park(int depth) {
        if (depth > 0) {
            park(depth - 1);
        }
        while (true) {
            LockSupport.park();
        }
    }
}
