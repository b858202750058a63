// ThreadMXBean counts what each thread allocates, across buffers and collections.
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;

public class AllocatedBytes {
    static final ThreadMXBean BEAN = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static Object sink;

    static void allocateSmallArrays() {
        for (int i = 0; i < 20_000; i++) sink = new byte[984];
    }

    /**
     * Allocates 30 MB: two thirds of it in small arrays, and the rest in one. It has no loop, so it stays interpreted:
     * compiled code that deoptimizes during an allocation repeats it.
     */
    static void allocate() {
        allocateSmallArrays();
        System.gc();
        sink = new byte[10_000_000];
    }

    public static void main(String[] args) throws InterruptedException {
        long total = BEAN.getTotalThreadAllocatedBytes(), before = BEAN.getCurrentThreadAllocatedBytes();
        allocate();
        System.out.println("own: " + (BEAN.getCurrentThreadAllocatedBytes() - before) / 1_000_000);

        Semaphore done = new Semaphore(0), end = new Semaphore(0);
        Thread other = Thread.ofPlatform().start(() -> {
            allocate();
            done.release();
            end.acquireUninterruptibly();
        });
        done.acquire();
        long[] counts = BEAN.getThreadAllocatedBytes(new long[] {other.threadId(), Long.MAX_VALUE});
        System.out.println("other: " + counts[0] / 1_000_000 + ", unknown: " + counts[1]);
        end.release();
        other.join();
        System.out.println("all: " + (BEAN.getTotalThreadAllocatedBytes() - total) / 10_000_000 * 10);
        BEAN.setThreadAllocatedMemoryEnabled(false);
        System.out.println("off: " + BEAN.getCurrentThreadAllocatedBytes());
    }
}
