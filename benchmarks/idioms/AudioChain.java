import java.util.Random;
import java.util.function.LongSupplier;

/** Runs samples through stages in an array, one of them a filter with a table of taps. Root: a static final. */
public final class AudioChain implements LongSupplier {
    interface Stage {
        int process(int[] window, int at, int sample);
    }

    static final class Taps implements Stage {
        private final int[] weights;
        private final int shift;

        Taps(int shift, int... weights) {
            this.weights = weights;
            this.shift = shift;
        }

        @Override
        public int process(int[] window, int at, int sample) {
            int sum = 0;
            for (int i = 0; i < weights.length; i++) {
                sum += weights[i] * window[at + i];
            }
            return sum >> shift;
        }
    }

    private static final Stage[] STAGES = {new Taps(4, 1, 4, 6, 4, 1), gain(3, 2), clip(20_000), gain(1, 5)};

    private final int[] samples = samples();

    private static Stage gain(int times, int over) { return (window, at, sample) -> sample * times / over; }

    private static Stage clip(int limit) { return (window, at, sample) -> Math.clamp(sample, -limit, limit); }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int at = 0; at < samples.length - 4; at++) {
            int sample = samples[at];
            for (Stage stage : STAGES) {
                sample = stage.process(samples, at, sample);
            }
            checksum = checksum * 31 + sample;
        }
        return checksum;
    }

    static int[] samples() {
        Random random = new Random(36);
        int[] samples = new int[100_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < samples.length; i++) {
            samples[i] = (short) random.nextInt();
        }
        return samples;
    }
}
