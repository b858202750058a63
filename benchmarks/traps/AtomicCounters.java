import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.function.LongSupplier;

/** Updates an {@code AtomicLong}, and a field through an updater. */
public class AtomicCounters implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private static final AtomicLong COUNTER = new AtomicLong();
    private static final AtomicLongFieldUpdater<AtomicCounters> TOTAL =
            AtomicLongFieldUpdater.newUpdater(AtomicCounters.class, "total");
    private volatile long total;

    @Override
    public long getAsLong() {
        COUNTER.set(0);
        total = 0;
        for (int i = 0; i < count; i++) {
            long seen = COUNTER.incrementAndGet();
            COUNTER.compareAndSet(seen, seen + 2);
            TOTAL.addAndGet(this, seen);
        }
        return total;
    }
}
