import java.util.function.LongSupplier;

/** {@link WiredServices}, folded by hand. */
public final class WiredServicesIdeal implements LongSupplier {
    private final int[] trips = WiredServices.trips();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int metres : trips) {
            checksum = checksum * 31 + ((Math.min(6_000, 390 + metres * 220 / 1_000) - 20) * 110 / 100 + 50) * 119 / 100;
        }
        return checksum;
    }
}
