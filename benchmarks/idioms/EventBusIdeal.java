import java.util.function.LongSupplier;

/** {@link EventBus}, folded by hand. */
public final class EventBusIdeal implements LongSupplier {
    private final int[] readings = EventBus.readings();
    private long total;
    private int alarms;
    private int peak;

    @Override
    public long getAsLong() {
        total = alarms = peak = 0;
        for (int reading : readings) {
            total += reading;
            if (reading > 990) {
                alarms++;
            }
            if (reading > 10 && reading <= 995) {
                peak = Math.max(peak, reading);
            }
        }
        return (total * 31 + alarms) * 31 + peak;
    }
}
