import java.util.EnumMap;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.LongSupplier;

/** Prices orders with settings that are looked up by constant keys. Root: static finals. */
public final class TaxTables implements LongSupplier {
    enum Band { ZERO, REDUCED, STANDARD }

    private static final Map<String, Integer> SETTINGS =
            Map.of("shipping.free", 5_000, "shipping.fee", 499, "rounding", 5, "discount.percent", 3);
    private static final Set<String> OPTIONS = Set.of("round", "discount", "audit");
    private static final Map<Band, Integer> RATES = new EnumMap<>(Map.of(Band.REDUCED, 7, Band.STANDARD, 19));

    private final int[] orders = orders();

    private static int price(int cents) {
        if (OPTIONS.contains("discount")) {
            cents -= cents * SETTINGS.get("discount.percent") / 100;
        }
        cents += cents * RATES.get(Band.STANDARD) / 100;
        if (cents < SETTINGS.get("shipping.free")) {
            cents += SETTINGS.get("shipping.fee");
        }
        return OPTIONS.contains("exact") ? cents : cents - cents % SETTINGS.getOrDefault("rounding", 1);
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int cents : orders) {
            checksum = checksum * 31 + price(cents);
        }
        return checksum;
    }

    static int[] orders() {
        Random random = new Random(33);
        int[] orders = new int[100_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < orders.length; i++) {
            orders[i] = random.nextInt(50_000);
        }
        return orders;
    }
}
