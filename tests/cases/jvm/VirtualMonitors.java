// Virtual threads that block on monitors, wait, are pinned, overflow their stacks, and are looked at while parked.
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class VirtualMonitors {
    interface Task { void run() throws Exception; }

    static final ScopedValue<String> NAME = ScopedValue.newInstance();
    static final Object LOCK = new Object();
    static long total;
    static int turn;

    static Thread start(boolean virtual, Task task) {
        return (virtual ? Thread.ofVirtual() : Thread.ofPlatform()).start(() -> {
            try {
                task.run();
            } catch (Exception e) {
                System.out.println(e);
            }
        });
    }

    static void joinAll(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static List<String> ownMethods(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(frame -> frame.getClassName().equals("VirtualMonitors"))
            .map(StackTraceElement::getMethodName).filter(name -> !name.startsWith("lambda")).toList();
    }

    /** Its arguments are live in the frame while the thread is unmounted. */
    static synchronized double add(long amount, double carried, int[] array) {
        long seen = total;
        if (amount % 16 == 0) Thread.yield();
        total = seen + amount;
        return carried + array[0];
    }

    static void contention() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        AtomicInteger right = new AtomicInteger();
        for (int i = 0; i < 40; i++) {
            int id = i;
            threads.add(start(id >= 2, () -> {
                double sum = 0.5;
                for (int step = 0; step < 1000; step++) {
                    int[] array = {id};
                    synchronized (LOCK) {
                        if (step % 64 == 0) Thread.yield();
                        sum += array[0];
                    }
                    sum = add(step, sum, array);
                }
                if (sum == 0.5 + 2000 * id) right.incrementAndGet();
            }));
        }
        joinAll(threads);
        System.out.println("contention " + total + " " + right);
    }

    static void ring() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            int id = i;
            threads.add(start(id != 0, () -> {
                for (int round = 0; round < 100; round++) {
                    synchronized (LOCK) {
                        synchronized (LOCK) {
                            while (turn % 12 != id) LOCK.wait(id % 2);
                        }
                        turn++;
                        LOCK.notifyAll();
                    }
                }
            }));
        }
        joinAll(threads);
        System.out.println("ring " + turn);
    }

    static void waitForEver() throws InterruptedException {
        LOCK.wait();
    }

    static void interruptedWait() throws InterruptedException {
        Thread thread = start(true, () -> {
            synchronized (LOCK) {
                try {
                    waitForEver();
                } catch (InterruptedException e) {
                    System.out.println("interrupted in " + ownMethods(e.getStackTrace()) + ", holds " + Thread.holdsLock(LOCK)
                        + ", flag " + Thread.interrupted());
                }
            }
        });
        await(thread, Thread.State.WAITING);
        System.out.println("waits in " + ownMethods(thread.getStackTrace()));
        synchronized (LOCK) {
            thread.interrupt();
            await(thread, Thread.State.BLOCKED);
            System.gc();
        }
        thread.join();
    }

    static int nest(Object[] locks, int depth) {
        synchronized (locks[depth % locks.length]) {
            if (depth > 0) return nest(locks, depth - 1) + (Thread.holdsLock(locks[depth % locks.length]) ? 1 : 0);
            LockSupport.parkNanos(1_000_000);
            System.gc();
            Thread.yield();
            return 0;
        }
    }

    /** Its initializer blocks on a monitor, and must keep its carrier to do so. */
    static class Pinning {
        static int value;
        static {
            synchronized (LOCK) {
                value = 42;
            }
        }
    }

    static void pinned() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        synchronized (LOCK) {
            threads.add(start(true, () -> { synchronized (LOCK) { turn++; } }));
            await(threads.get(0), Thread.State.BLOCKED);
            threads.add(start(true, () -> System.out.println("pinned " + Pinning.value)));
            await(threads.get(1), Thread.State.BLOCKED);
        }
        joinAll(threads);
    }

    static int overflow(int depth) {
        if (depth % 1000 == 0) Thread.yield();
        return ScopedValue.where(NAME, "inner").call(() -> overflow(depth + 1)) + 1;
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static void spinUntil(CountDownLatch started, CountDownLatch done) {
        started.countDown();
        while (done.getCount() > 0) Thread.onSpinWait();
    }

    public static void main(String[] args) throws Exception {
        contention();
        ring();
        interruptedWait();
        Object[] locks = {new Object(), new Object(), new Object()};
        start(true, () -> System.out.println("nested " + nest(locks, 100) + " " + Thread.holdsLock(locks[0]))).join();
        pinned();
        start(true, () -> ScopedValue.where(NAME, "outer").run(() -> {
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                Thread.yield();
                System.out.println("after overflow " + NAME.get());
            }
        })).join();
        start(false, () -> ScopedValue.where(NAME, "outer").run(() -> {
            try {
                overflow(0);
            } catch (StackOverflowError e) {
                System.out.println("after overflow in bindings " + NAME.get());
            }
        })).join();

        CountDownLatch started = new CountDownLatch(1), done = new CountDownLatch(1);
        Thread running = start(true, () -> spinUntil(started, done));
        started.await();
        StackTraceElement[] trace = running.getStackTrace();
        System.out.println("runs in " + ownMethods(trace) + ", from " + trace[trace.length - 1].getClassName());
        System.out.println("main in " + ownMethods(Thread.getAllStackTraces().get(Thread.currentThread())));
        done.countDown();
    }
}
