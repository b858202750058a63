import java.util.function.LongSupplier;

/** {@link PixelConverter} for its one pair of formats. */
public final class PixelConverterIdeal implements LongSupplier {
    private final byte[] image = PixelConverter.image();

    @Override
    public long getAsLong() {
        long checksum = 0;
        int[] result = new int[PixelConverter.WIDTH];
        for (int row = 0; row < image.length / (2 * PixelConverter.WIDTH); row++) {
            convertRow(image, row, result);
            checksum = checksum * 31 + result[row % PixelConverter.WIDTH];
        }
        return checksum;
    }

    private static void convertRow(byte[] image, int row, int[] result) {
        for (int x = 0; x < result.length; x++) {
            int at = (row * result.length + x) * 2;
            int pixel = (image[at] & 0xff) << 8 | image[at + 1] & 0xff;
            int red = ((pixel >>> 11) * 255 + 15) / 31;
            int green = ((pixel >>> 5 & 63) * 255 + 31) / 63;
            int blue = ((pixel & 31) * 255 + 15) / 31;
            result[x] = 0xff000000 | red << 16 | green << 8 | blue;
        }
    }
}
