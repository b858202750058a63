import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;

/** Publishes readings to listeners in an ArrayList, with forEach. Root: an instance field of the benchmark. */
public final class EventBus implements LongSupplier {
    static final class Bus {
        private final List<IntConsumer> listeners = new ArrayList<>();

        void subscribe(IntPredicate topic, IntConsumer listener) {
            listeners.add(reading -> {
                if (topic.test(reading)) {
                    listener.accept(reading);
                }
            });
        }

        void publish(int reading) { listeners.forEach(listener -> listener.accept(reading)); }
    }

    private final Bus bus = new Bus();
    private final int[] readings = readings();
    private long total;
    private int alarms;
    private int peak;

    public EventBus() {
        bus.subscribe(reading -> true, reading -> total += reading);
        bus.subscribe(above(990), reading -> alarms++);
        bus.subscribe(above(10).and(above(995).negate()), reading -> peak = Math.max(peak, reading));
    }

    private static IntPredicate above(int limit) { return reading -> reading > limit; }

    @Override
    public long getAsLong() {
        total = alarms = peak = 0;
        for (int reading : readings) {
            bus.publish(reading);
        }
        return (total * 31 + alarms) * 31 + peak;
    }

    static int[] readings() {
        Random random = new Random(38);
        int[] readings = new int[100_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < readings.length; i++) {
            readings[i] = random.nextInt(1_000);
        }
        return readings;
    }
}
