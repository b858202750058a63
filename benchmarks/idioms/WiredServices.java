import java.util.Optional;
import java.util.Random;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Quotes fares through services that a container has wired. Root: an instance field of the benchmark. */
public final class WiredServices implements LongSupplier {
    record Tariff(int base, int perKilometre, Optional<Integer> cap) {}

    static final class Meter {
        private final Supplier<Tariff> tariff;

        Meter(Supplier<Tariff> tariff) { this.tariff = tariff; }

        int fare(int metres) {
            Tariff current = tariff.get();
            int fare = current.base() + metres * current.perKilometre() / 1_000;
            return current.cap().map(cap -> Math.min(cap, fare)).orElse(fare);
        }
    }

    static final class Desk {
        private final Meter meter;
        private final Function<Integer, Integer> adjustments;

        Desk(Meter meter, Function<Integer, Integer> adjustments) {
            this.meter = meter;
            this.adjustments = adjustments;
        }

        int quote(int metres) { return adjustments.apply(meter.fare(metres)); }
    }

    private final Desk desk;
    private final int[] trips = trips();

    public WiredServices() {
        Tariff tariff = new Tariff(390, 220, Optional.of(6_000));
        desk = new Desk(new Meter(() -> tariff), percent(110).andThen(plus(50)).andThen(percent(119)).compose(plus(-20)));
    }

    private static Function<Integer, Integer> percent(int rate) { return cents -> cents * rate / 100; }

    private static Function<Integer, Integer> plus(int amount) { return cents -> cents + amount; }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int metres : trips) {
            checksum = checksum * 31 + desk.quote(metres);
        }
        return checksum;
    }

    static int[] trips() {
        Random random = new Random(35);
        int[] trips = new int[80_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < trips.length; i++) {
            trips[i] = random.nextInt(30_000);
        }
        return trips;
    }
}
