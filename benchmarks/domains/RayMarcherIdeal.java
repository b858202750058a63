import java.util.function.LongSupplier;

/** {@link RayMarcher} with the scene as one formula. */
public final class RayMarcherIdeal implements LongSupplier {
    private final int height = RayMarcher.height();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int row = 0; row < height; row++) {
            for (int column = 0; column < RayMarcher.WIDTH; column++) {
                checksum = checksum * 31 + march((double) column / RayMarcher.WIDTH - 0.5, 0.5 - (double) row / height);
            }
        }
        return checksum;
    }

    private static int march(double x, double y) {
        double travelled = 0;
        for (int step = 0; step < RayMarcher.MAX_STEPS; step++) {
            double distance = scene(x * travelled, y * travelled, 0.7 * travelled);
            if (distance < 0.01 || travelled > 20) {
                return step;
            }
            travelled += distance;
        }
        return RayMarcher.MAX_STEPS;
    }

    private static double scene(double x, double y, double z) {
        double boxX = x + 1.2;
        double boxZ = z - 4;
        double box = Math.max(Math.abs(boxX) - 0.8, Math.max(Math.abs(y) - 0.8, Math.abs(boxZ) - 0.8));
        double cage = Math.max(box, -(length(boxX, y, boxZ) - 1));
        double manX = (x - 1.2) * 2;
        double manY = (y + 0.5) * 2;
        double manZ = (z - 3) * 2;
        double snowman = Math.min(length(manX, manY, manZ) - 1, length(manX, manY - 1.3, manZ) - 0.6) * 0.5;
        return Math.min(Math.min(y + 1, cage), snowman);
    }

    private static double length(double x, double y, double z) {
        return Math.sqrt(x * x + y * y + z * z);
    }
}
