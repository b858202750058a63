import java.util.EnumMap;
import java.util.Map;
import java.util.Random;
import java.util.function.LongSupplier;

/** Converts an image between two described pixel formats, channel by channel. Root: an instance field. */
public final class PixelConverter implements LongSupplier {
    static final int WIDTH = 320;

    enum Channel { RED, GREEN, BLUE, ALPHA }

    static final class Bits {
        private final int shift;
        private final int maximum;

        Bits(int shift, int width) {
            this.shift = shift;
            maximum = (1 << width) - 1;
        }

        int rescale(int pixel, Bits target) {
            return ((pixel >>> shift & maximum) * target.maximum + maximum / 2) / maximum << target.shift;
        }

        int full() {
            return maximum << shift;
        }
    }

    static final class Format {
        private final int bytes;
        private final boolean bigEndian;
        private final Map<Channel, Bits> channels;

        Format(int bytes, boolean bigEndian, Map<Channel, Bits> channels) {
            this.bytes = bytes;
            this.bigEndian = bigEndian;
            this.channels = new EnumMap<>(channels);
        }

        int read(byte[] image, int index) {
            int pixel = 0;
            for (int i = 0; i < bytes; i++) {
                pixel |= (image[index * bytes + i] & 0xff) << 8 * (bigEndian ? bytes - 1 - i : i);
            }
            return pixel;
        }
    }

    static final class Conversion {
        private final Format source;
        private final Format target;

        Conversion(Format source, Format target) {
            this.source = source;
            this.target = target;
        }

        void convertRow(byte[] image, int row, int[] result) {
            for (int x = 0; x < result.length; x++) {
                int pixel = source.read(image, row * result.length + x);
                int converted = 0;
                for (Map.Entry<Channel, Bits> wanted : target.channels.entrySet()) {
                    Bits present = source.channels.get(wanted.getKey());
                    converted |= present == null ? wanted.getValue().full() : present.rescale(pixel, wanted.getValue());
                }
                result[x] = converted;
            }
        }
    }

    private final Conversion conversion = new Conversion(
            new Format(2, true, Map.of(Channel.RED, new Bits(11, 5), Channel.GREEN, new Bits(5, 6), Channel.BLUE, new Bits(0, 5))),
            new Format(4, false, Map.of(Channel.ALPHA, new Bits(24, 8), Channel.RED, new Bits(16, 8),
                    Channel.GREEN, new Bits(8, 8), Channel.BLUE, new Bits(0, 8))));
    private final byte[] image = image();

    @Override
    public long getAsLong() {
        long checksum = 0;
        int[] result = new int[WIDTH];
        for (int row = 0; row < image.length / (2 * WIDTH); row++) {
            conversion.convertRow(image, row, result);
            checksum = checksum * 31 + result[row % WIDTH];
        }
        return checksum;
    }

    static byte[] image() {
        byte[] image = new byte[2 * WIDTH * 240 * Integer.getInteger("scale", 1)];
        new Random(66).nextBytes(image);
        return image;
    }
}
