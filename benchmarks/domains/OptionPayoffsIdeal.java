import java.util.function.LongSupplier;

/** {@link OptionPayoffs} with the note as one formula. */
public final class OptionPayoffsIdeal implements LongSupplier {
    private final double[][] paths = OptionPayoffs.paths();

    @Override
    public long getAsLong() {
        double total = 0;
        for (double[] path : paths) {
            double upside = OptionPayoffs.touches(path, 5, 130) ? 8 : 1.5 * Math.max(path[5] - 100, 0);
            total += 95 + upside - (Math.max(80 - path[5], 0) + 0.5 * Math.max(70 - path[2], 0));
        }
        return Double.doubleToLongBits(total);
    }
}
