import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;
import java.util.function.LongSupplier;

/** Packs text with hash-chained matches and gamma codes, and unpacks it. Stresses byte loops with early exits, and shifts. */
public final class Archiver implements LongSupplier {
    private static final int WINDOW_BITS = 12;
    private static final int WINDOW = 1 << WINDOW_BITS;
    private static final int MIN_MATCH = 3;
    private static final int MAX_PROBES = 8;

    private static final class BitWriter {
        private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private long pending;
        private int count;

        void write(int value, int width) {
            pending = pending << width | value;
            for (count += width; count >= 8; count -= 8) {
                bytes.write((int) (pending >>> count - 8));
            }
        }

        void writeGamma(int value) {
            write(value, 2 * (31 - Integer.numberOfLeadingZeros(value)) + 1);
        }

        byte[] finish() {
            write(0, 7);
            return bytes.toByteArray();
        }
    }

    private static final class BitReader {
        private final byte[] bytes;
        private int position;

        BitReader(byte[] bytes) {
            this.bytes = bytes;
        }

        int read(int width) {
            int value = 0;
            for (int i = 0; i < width; i++, position++) {
                value = value << 1 | bytes[position >> 3] >> (7 - (position & 7)) & 1;
            }
            return value;
        }

        int readGamma() {
            int zeros = 0;
            while (read(1) == 0) {
                zeros++;
            }
            return 1 << zeros | read(zeros);
        }
    }

    private final byte[] text;

    public Archiver() {
        Random random = new Random(73);
        String[] words = {"<row id=\"", "\"/>\n", "status=", "shipped ", "pending ", "total=", "customer ", "warehouse "};
        StringBuilder builder = new StringBuilder();
        while (builder.length() < 150_000 * Integer.getInteger("scale", 1)) {
            builder.append(words[random.nextInt(words.length)]).append(random.nextInt(3) == 0 ? random.nextInt(5000) : "");
        }
        text = builder.toString().getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public long getAsLong() {
        byte[] packed = pack(text);
        return Arrays.equals(unpack(packed, text.length), text) ? Arrays.hashCode(packed) : -1;
    }

    private static byte[] pack(byte[] input) {
        int[] latest = new int[WINDOW];
        int[] earlier = new int[WINDOW];
        Arrays.fill(latest, -WINDOW);
        BitWriter out = new BitWriter();
        for (int at = 0, covered = 0; at < input.length; at++) {
            int hash = at + MIN_MATCH > input.length ? 0 : (input[at] * 1089 + input[at + 1] * 33 + input[at + 2]) & WINDOW - 1;
            if (at == covered) {
                int bestLength = 0;
                int bestDistance = 0;
                for (int from = latest[hash], probe = 0; at - from < WINDOW && probe < MAX_PROBES; from = earlier[from % WINDOW], probe++) {
                    int length = 0;
                    while (length < 255 && at + length < input.length && input[from + length] == input[at + length]) {
                        length++;
                    }
                    if (length > bestLength) {
                        bestLength = length;
                        bestDistance = at - from;
                    }
                }
                if (bestLength < MIN_MATCH) {
                    out.write(input[at] & 0xff, 9);
                    covered++;
                } else {
                    out.write(WINDOW | bestDistance, WINDOW_BITS + 1);
                    out.writeGamma(bestLength - MIN_MATCH + 1);
                    covered += bestLength;
                }
            }
            earlier[at % WINDOW] = latest[hash];
            latest[hash] = at;
        }
        return out.finish();
    }

    private static byte[] unpack(byte[] packed, int length) {
        BitReader in = new BitReader(packed);
        byte[] output = new byte[length];
        for (int at = 0; at < length; ) {
            if (in.read(1) == 0) {
                output[at++] = (byte) in.read(8);
                continue;
            }
            int distance = in.read(WINDOW_BITS);
            for (int end = at + in.readGamma() + MIN_MATCH - 1; at < end; at++) {
                output[at] = output[at - distance];
            }
        }
        return output;
    }
}
