// Threads that exhaust the heap together recover, and a handler can run and load classes while the heap is nearly full.
// vm: -Xmx24m

public class FullHeap {
    record Link(Link next, int[] payload) {}

    static class LoadedLate {
        static String describe(Throwable error) { return error.getClass().getName(); }
    }

    static Link kept;

    static void fillPrivately() {
        // Waits until all threads have been started, which takes memory.
        synchronized (FullHeap.class) {}
        for (int round = 0; round < 3; round++) {
            try {
                for (Link head = null; ; ) head = new Link(head, new int[50]);
            } catch (OutOfMemoryError expected) {
                // The list is garbage from here on.
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        // An array, because an iterator could not be allocated while the threads run.
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) threads[i] = new Thread(FullHeap::fillPrivately);
        synchronized (FullHeap.class) {
            for (Thread thread : threads) thread.start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println("recovered");
        try {
            while (true) kept = new Link(kept, new int[50]);
        } catch (OutOfMemoryError e) {
            for (int i = 0; i < 1000; i++) kept = kept.next();
            System.out.println(LoadedLate.describe(e));
        }
    }
}
