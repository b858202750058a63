import java.util.Arrays;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** Groups samples by k-means, and scores quantized samples against each other. Stresses float and byte loops over rows. */
public final class Clustering implements LongSupplier {
    private static final int DIMENSIONS = 48;
    private static final int CLUSTERS = 10;
    private static final int ROUNDS = 4;

    private final float[][] samples = new float[1_500 * Integer.getInteger("scale", 1)][DIMENSIONS];

    public Clustering() {
        Random random = new Random(76);
        for (float[] sample : samples) {
            int group = random.nextInt(CLUSTERS);
            for (int i = 0; i < DIMENSIONS; i++) {
                sample[i] = (i * (group + 1) % 11) / 11f + random.nextFloat() - 1;
            }
        }
    }

    @Override
    public long getAsLong() {
        float[][] centers = Arrays.copyOf(samples, CLUSTERS);
        int[] groups = new int[samples.length];
        for (int round = 0; round < ROUNDS; round++) {
            float[][] current = centers;
            Arrays.setAll(groups, i -> nearest(current, samples[i]));
            centers = means(groups);
        }
        byte[][] codes = Arrays.stream(centers).map(Clustering::quantize).toArray(byte[][]::new);
        return IntStream.range(0, samples.length).mapToLong(i -> {
            byte[] code = quantize(samples[i]);
            return Arrays.stream(codes).mapToInt(center -> dot(center, code)).max().orElseThrow() * (groups[i] + 1L);
        }).sum();
    }

    private static int nearest(float[][] centers, float[] sample) {
        int nearest = 0;
        float least = Float.MAX_VALUE;
        for (int center = 0; center < centers.length; center++) {
            float distance = 0;
            for (int i = 0; i < sample.length; i++) {
                float difference = sample[i] - centers[center][i];
                distance += difference * difference;
            }
            if (distance < least) {
                least = distance;
                nearest = center;
            }
        }
        return nearest;
    }

    private float[][] means(int[] groups) {
        float[][] sums = new float[CLUSTERS][DIMENSIONS];
        int[] sizes = new int[CLUSTERS];
        for (int sample = 0; sample < samples.length; sample++) {
            sizes[groups[sample]]++;
            for (int i = 0; i < DIMENSIONS; i++) {
                sums[groups[sample]][i] += samples[sample][i];
            }
        }
        for (int center = 0; center < CLUSTERS; center++) {
            for (int i = 0; i < DIMENSIONS; i++) {
                sums[center][i] /= Math.max(1, sizes[center]);
            }
        }
        return sums;
    }

    private static byte[] quantize(float[] sample) {
        byte[] code = new byte[sample.length];
        for (int i = 0; i < code.length; i++) {
            code[i] = (byte) Math.round(sample[i] * 127);
        }
        return code;
    }

    private static int dot(byte[] left, byte[] right) {
        int sum = 0;
        for (int i = 0; i < left.length; i++) {
            sum += left[i] * right[i];
        }
        return sum;
    }
}
