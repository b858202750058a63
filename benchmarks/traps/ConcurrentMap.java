import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/** Adds, merges and removes entries of a constant {@code ConcurrentHashMap}. */
public class ConcurrentMap implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private static final ConcurrentHashMap<Integer, Integer> MAP = new ConcurrentHashMap<>();

    @Override
    public long getAsLong() {
        MAP.clear();
        long sum = 0;
        for (int i = 0; i < count / 4; i++) {
            sum += MAP.merge(i * 31 & 4095, 1, Integer::sum);
            MAP.remove(i * 17 & 4095);
        }
        return sum;
    }
}
