import java.util.function.LongSupplier;

/** {@link SensorCalibration} with each channel's formula written out. */
public final class SensorCalibrationIdeal implements LongSupplier {
    private final int[] frames = SensorCalibration.frames();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int frame = 0; frame < frames.length; frame += SensorCalibration.CHANNELS) {
            double celsius = (frames[frame] << 20 >> 20) / 16.0;
            double humidity = 125 * ((frames[frame + 1] & 0x3fff) / 16384.0) - 6;
            double turns = (frames[frame + 3] & 0x3ff) - 3.0;
            double sum = (-0.0003 * celsius + 1.02) * celsius - 0.4 + 273.15;
            sum += humidity < -5 ? -5 : humidity > 118 ? 118 : humidity;
            sum += (frames[frame + 2] & 0xfffff) / 1024.0 + 300;
            sum += Math.abs(((-2e-9 * turns + 1e-5) * turns + 0.05) * turns + 0.2);
            checksum = checksum * 31 + Double.doubleToRawLongBits(sum);
        }
        return checksum;
    }
}
