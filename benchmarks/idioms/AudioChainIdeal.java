import java.util.function.LongSupplier;

/** {@link AudioChain}, folded by hand. */
public final class AudioChainIdeal implements LongSupplier {
    private final int[] samples = AudioChain.samples();

    @Override
    public long getAsLong() {
        int[] s = samples;
        long checksum = 0;
        for (int at = 0; at < s.length - 4; at++) {
            int sample = (s[at] + 4 * s[at + 1] + 6 * s[at + 2] + 4 * s[at + 3] + s[at + 4]) >> 4;
            checksum = checksum * 31 + Math.clamp(sample * 3 / 2, -20_000, 20_000) / 5;
        }
        return checksum;
    }
}
