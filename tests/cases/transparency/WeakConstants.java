import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;

/**
 * A compiled frame that is blocked, frozen or spinning keeps alive exactly what the interpreter would: not an object or a
 * class that it speculated on, but the constants in its live locals.
 */
public class WeakConstants {
    static final int REQUEST_COUNT = 60_000;

    public static final class Scale implements IntUnaryOperator {
        private final int[] factors = {3};
        @Override public int applyAsInt(int value) { return value * factors[0]; }
    }

    /** Defines its own copy of Scale. */
    static final class PluginLoader extends ClassLoader {
        IntUnaryOperator createOperator() throws Exception {
            try (InputStream input = WeakConstants.class.getResourceAsStream("WeakConstants$Scale.class")) {
                byte[] bytes = input.readAllBytes();
                return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static final Semaphore REQUESTS = new Semaphore(0);
    static final AtomicInteger IDLE_COUNT = new AtomicInteger();
    static IntUnaryOperator operator;
    static long total;

    static void waitForRequest() {
        IDLE_COUNT.incrementAndGet();
        REQUESTS.acquireUninterruptibly();
    }

    // Each scenario has a method of its own, so that no failed guard of an earlier one prevents its speculation.
    static void serveBlocked() {
        for (int request = 0; request <= REQUEST_COUNT; request++) {
            waitForRequest();
            total += operator.applyAsInt(request);
        }
    }

    static void serveFrozen() {
        for (int request = 0; request <= REQUEST_COUNT; request++) {
            waitForRequest();
            total += operator.applyAsInt(request);
        }
    }

    static void serveSpinning() {
        for (int request = 0; request <= REQUEST_COUNT; request++) {
            IDLE_COUNT.incrementAndGet();
            while (!REQUESTS.tryAcquire()) Thread.onSpinWait();
            total += operator.applyAsInt(request);
        }
    }

    static void serveWithLocal() {
        IntUnaryOperator local = operator;
        for (int request = 0; request <= REQUEST_COUNT; request++) {
            waitForRequest();
            total += local.applyAsInt(request);
        }
    }

    static void serveFrozenWithLocal() {
        IntUnaryOperator local = operator;
        for (int request = 0; request <= REQUEST_COUNT; request++) {
            waitForRequest();
            total += local.applyAsInt(request);
        }
    }

    static void waitUntilIdle(int count) throws InterruptedException {
        while (IDLE_COUNT.get() <= count) Thread.sleep(1);
    }

    static void runScenario(String name, ThreadFactory threads, Runnable server) throws Exception {
        IDLE_COUNT.set(0);
        total = 0;
        operator = new PluginLoader().createOperator();
        var object = new WeakReference<Object>(operator);
        var loader = new WeakReference<Object>(operator.getClass().getClassLoader());
        Thread thread = threads.newThread(server);
        thread.start();
        // Small batches put the wait into the profile, so the last wait is in compiled code.
        for (int count = 1000; count <= REQUEST_COUNT; count += 1000) {
            REQUESTS.release(1000);
            waitUntilIdle(count);
        }
        Thread.sleep(50);
        operator = null;
        System.gc();
        System.gc();
        System.out.print(name + ": object collected " + object.refersTo(null) + ", loader collected " + loader.refersTo(null));
        operator = value -> -1;
        REQUESTS.release();
        thread.join();
        System.out.println(", total " + total);
    }

    public static void main(String[] args) throws Exception {
        ThreadFactory platform = Thread.ofPlatform().factory();
        ThreadFactory virtual = Thread.ofVirtual().factory();
        runScenario("blocked", platform, WeakConstants::serveBlocked);
        runScenario("frozen", virtual, WeakConstants::serveFrozen);
        runScenario("spinning", platform, WeakConstants::serveSpinning);
        runScenario("blocked with a local", platform, WeakConstants::serveWithLocal);
        runScenario("frozen with a local", virtual, WeakConstants::serveFrozenWithLocal);
    }
}
