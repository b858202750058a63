import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongSupplier;

/** Turns the raw counts of a weather station's channels into units, through composed functions. Root: a static final. */
public final class SensorCalibration implements LongSupplier {
    static final int CHANNELS = 4;

    static final class Polynomial implements DoubleUnaryOperator {
        private final double[] coefficients;

        /** The constant term comes first. */
        Polynomial(double... coefficients) {
            this.coefficients = coefficients.clone();
        }

        @Override
        public double applyAsDouble(double x) {
            double sum = coefficients[coefficients.length - 1];
            for (int i = coefficients.length - 2; i >= 0; i--) {
                sum = sum * x + coefficients[i];
            }
            return sum;
        }
    }

    static final class Channel {
        private final int slot;
        private final int bits;
        private final boolean signed;
        private final DoubleUnaryOperator conversion;

        Channel(int slot, int bits, boolean signed, DoubleUnaryOperator conversion) {
            this.slot = slot;
            this.bits = bits;
            this.signed = signed;
            this.conversion = conversion;
        }

        double read(int[] frames, int frame) {
            int raw = frames[frame + slot] << (32 - bits);
            return conversion.applyAsDouble(signed ? raw >> (32 - bits) : raw >>> (32 - bits));
        }
    }

    private static DoubleUnaryOperator divideBy(double divisor) {
        return x -> x / divisor;
    }

    private static DoubleUnaryOperator plus(double offset) {
        return x -> x + offset;
    }

    private static DoubleUnaryOperator limitedTo(double low, double high) {
        return x -> x < low ? low : x > high ? high : x;
    }

    private static final List<Channel> STATION = List.of(
            new Channel(0, 12, true, divideBy(16).andThen(new Polynomial(-0.4, 1.02, -0.0003)).andThen(plus(273.15))),
            new Channel(1, 14, false, divideBy(16384).andThen(new Polynomial(-6, 125)).andThen(limitedTo(-5, 118))),
            new Channel(2, 20, false, divideBy(1024).andThen(plus(300))),
            new Channel(3, 10, false, new Polynomial(0.2, 0.05, 1e-5, -2e-9).compose(plus(-3)).andThen(Math::abs)));

    private final int[] frames = frames();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int frame = 0; frame < frames.length; frame += CHANNELS) {
            double sum = 0;
            for (Channel channel : STATION) {
                sum += channel.read(frames, frame);
            }
            checksum = checksum * 31 + Double.doubleToRawLongBits(sum);
        }
        return checksum;
    }

    static int[] frames() {
        return new Random(64).ints(CHANNELS * 60_000L * Integer.getInteger("scale", 1)).toArray();
    }
}
