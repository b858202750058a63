import java.util.Arrays;

/** Holds thousands of monitors, across collections, yields and waits, and has another thread take each afterwards. */
public class DeepLocks {
    static int lockFrom(Object[] locks, int index, Runnable innermost) {
        if (index == locks.length) {
            innermost.run();
            return 0;
        }
        synchronized (locks[index]) {
            int heldCount = lockFrom(locks, index + 1, innermost);
            return heldCount + (Thread.holdsLock(locks[index]) ? 1 : 0);
        }
    }

    static void run(int distinctCount, Thread.Builder builder) throws InterruptedException {
        Object[] locks = new Object[1500];
        Arrays.setAll(locks, index -> index < distinctCount ? new Object() : locks[index * 7 % distinctCount]);
        builder.start(() -> {
            for (int round = 0; round < 20; round++) lockFrom(locks, 0, Thread::yield);
            int heldCount = lockFrom(locks, 0, () -> {
                System.gc();
                try {
                    locks[0].wait(1);
                } catch (InterruptedException exception) {
                    throw new AssertionError(exception);
                }
            });
            System.out.println(heldCount + " held, then " + Arrays.stream(locks).filter(Thread::holdsLock).count());
        }).join();
        System.out.println(lockFrom(locks, 0, () -> {}) + " taken by another thread");
    }

    public static void main(String[] args) throws InterruptedException {
        for (int distinctCount : new int[] {1, 31, 32, 1500}) {
            run(distinctCount, Thread.ofPlatform());
            run(distinctCount, Thread.ofVirtual());
        }
    }
}
