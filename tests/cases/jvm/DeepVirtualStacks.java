// Virtual threads that yield far down their stacks, and then return, throw or are looked at.
// vm: -Xmx32m
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

public class DeepVirtualStacks {
    static final ScopedValue<String> NAME = ScopedValue.newInstance();

    static class Step { int size() { return 1; } }
    static Step step = new Step();

    static double doubles(int depth, Runnable bottom) {
        if (depth == 0) {
            bottom.run();
            return 0.5;
        }
        long[] kept = {depth};
        double result = text(depth - 1, bottom).length() + kept[0];
        if (depth % 14 == 0) Thread.yield();
        return result + step.size();
    }

    static String text(int depth, Runnable bottom) {
        Object lock = new Object();
        synchronized (lock) {
            String result = depth + ":" + doubles(depth - 1, bottom);
            return Thread.holdsLock(lock) ? result : "unlocked";
        }
    }

    static int catches(int depth, int catcher) {
        if (depth == 0) {
            Thread.yield();
            throw new IllegalStateException();
        }
        try {
            return catches(depth - 1, catcher) + 1;
        } catch (IllegalStateException e) {
            if (depth != catcher) throw e;
            return 1000 * frames(e.getStackTrace(), "catches");
        }
    }

    static int frames(StackTraceElement[] trace, String name) {
        return (int) Arrays.stream(trace).filter(frame -> frame.getMethodName().equals(name)).count();
    }

    static int endless(int depth) {
        if (depth % 500 == 0) Thread.yield();
        return endless(depth + 1) + 1;
    }

    static int overflow() { return overflow() + 1; }

    static void inVirtualThread(Runnable body) throws InterruptedException { Thread.startVirtualThread(body).join(); }

    static volatile boolean spins, released;

    public static void main(String[] args) throws Exception {
        inVirtualThread(() -> {
            double sum = 0;
            for (int i = 0; i < 600; i++) sum += doubles(2 * (i % 50), Thread::yield);
            System.out.println(sum);
            System.out.println(doubles(100, () -> {
                Thread.yield();
                System.gc();
                step = new Step() { @Override int size() { return 100; } };
                Thread.yield();
                System.out.println(StackWalker.getInstance().walk(all -> all.filter(it -> it.getMethodName().equals("text")).count()) + " frames");
            }));
            int caught = 0;
            for (int i = 0; i < 300; i++) caught += catches(30, 1 + i % 30);
            System.out.println(caught);
        });

        inVirtualThread(() -> ScopedValue.where(NAME, new String("bound")).run(() -> doubles(40, () -> {
            Thread.yield();
            try {
                overflow();
            } catch (StackOverflowError e) {
                System.gc();
                System.out.println(NAME.get());
            }
        })));

        Thread watched = Thread.startVirtualThread(() -> doubles(60, () -> {
            Thread.yield();
            spins = true;
            while (spins) Thread.onSpinWait();
            while (!released) LockSupport.park();
        }));
        while (!spins) Thread.yield();
        System.out.println("running in " + frames(watched.getStackTrace(), "doubles"));
        spins = false;
        while (watched.getState() != Thread.State.WAITING) Thread.yield();
        System.out.println("parked in " + frames(watched.getStackTrace(), "doubles"));
        released = true;
        LockSupport.unpark(watched);
        watched.join();

        inVirtualThread(() -> {
            try {
                endless(0);
            } catch (VirtualMachineError e) {
                System.out.println("a recursion that yields ends");
            }
        });
    }
}
