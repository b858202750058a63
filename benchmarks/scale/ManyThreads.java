import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;

/**
 * Starts the given number of threads, {@code platform} or {@code virtual}. All are alive at once, and meet three times, with
 * some allocation in between.
 */
public class ManyThreads {
    static long work(CountDownLatch[] meetings, int seed) throws InterruptedException {
        List<String> kept = new ArrayList<>();
        for (int round = 0; round < meetings.length; round++) {
            for (int i = 0; i < 20; i++) {
                kept.add("item " + seed * i);
            }
            kept.subList(round, kept.size() - 1).clear();
            meetings[round].countDown();
            meetings[round].await();
        }
        return kept.hashCode();
    }

    public static void main(String[] args) throws InterruptedException {
        Thread.Builder builder = args[0].equals("virtual") ? Thread.ofVirtual() : Thread.ofPlatform();
        Thread[] threads = new Thread[Integer.parseInt(args[1])];
        CountDownLatch[] meetings = new CountDownLatch[3];
        Arrays.setAll(meetings, _ -> new CountDownLatch(threads.length));
        LongAdder sum = new LongAdder();
        for (int i = 0; i < threads.length; i++) {
            int seed = i;
            threads[i] = builder.start(() -> {
                try {
                    sum.add(work(meetings, seed));
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(sum);
    }
}
