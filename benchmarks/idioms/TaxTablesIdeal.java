import java.util.function.LongSupplier;

/** {@link TaxTables}, folded by hand. */
public final class TaxTablesIdeal implements LongSupplier {
    private final int[] orders = TaxTables.orders();

    private static int price(int cents) {
        cents -= cents * 3 / 100;
        cents += cents * 19 / 100;
        if (cents < 5_000) {
            cents += 499;
        }
        return cents - cents % 5;
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int cents : orders) {
            checksum = checksum * 31 + price(cents);
        }
        return checksum;
    }
}
