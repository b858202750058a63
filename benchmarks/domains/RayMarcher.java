import java.util.List;
import java.util.function.LongSupplier;

/** Renders a scene of distance functions, with a vector object between each two nodes. Root: an instance field. */
public final class RayMarcher implements LongSupplier {
    static final int WIDTH = 96;
    static final int MAX_STEPS = 40;

    static final class Vector {
        final double x;
        final double y;
        final double z;

        Vector(double x, double y, double z) {
            this.x = x;
            this.y = y;
            this.z = z;
        }

        Vector minus(Vector other) {
            return new Vector(x - other.x, y - other.y, z - other.z);
        }

        Vector times(double factor) {
            return new Vector(x * factor, y * factor, z * factor);
        }

        double length() {
            return Math.sqrt(x * x + y * y + z * z);
        }
    }

    interface Shape {
        double distance(Vector point);

        default Shape movedTo(double x, double y, double z) {
            Vector offset = new Vector(x, y, z);
            return point -> distance(point.minus(offset));
        }

        default Shape scaled(double factor) {
            return point -> distance(point.times(1 / factor)) * factor;
        }

        default Shape without(Shape hole) {
            return point -> Math.max(distance(point), -hole.distance(point));
        }
    }

    static final class Sphere implements Shape {
        private final double radius;

        Sphere(double radius) {
            this.radius = radius;
        }

        @Override
        public double distance(Vector point) {
            return point.length() - radius;
        }
    }

    static final class Box implements Shape {
        private final Vector half;

        Box(Vector half) {
            this.half = half;
        }

        @Override
        public double distance(Vector point) {
            Vector outside = new Vector(Math.abs(point.x), Math.abs(point.y), Math.abs(point.z)).minus(half);
            return Math.max(outside.x, Math.max(outside.y, outside.z));
        }
    }

    static final class Group implements Shape {
        private final List<Shape> members;

        Group(Shape... members) {
            this.members = List.of(members);
        }

        @Override
        public double distance(Vector point) {
            double nearest = Double.POSITIVE_INFINITY;
            for (Shape member : members) {
                nearest = Math.min(nearest, member.distance(point));
            }
            return nearest;
        }
    }

    private final Shape scene = new Group(
            point -> point.y + 1,
            new Box(new Vector(0.8, 0.8, 0.8)).without(new Sphere(1)).movedTo(-1.2, 0, 4),
            new Group(new Sphere(1), new Sphere(0.6).movedTo(0, 1.3, 0)).scaled(0.5).movedTo(1.2, -0.5, 3));
    private final int height = height();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int row = 0; row < height; row++) {
            for (int column = 0; column < WIDTH; column++) {
                checksum = checksum * 31 + march(new Vector((double) column / WIDTH - 0.5, 0.5 - (double) row / height, 0.7));
            }
        }
        return checksum;
    }

    private int march(Vector direction) {
        double travelled = 0;
        for (int step = 0; step < MAX_STEPS; step++) {
            double distance = scene.distance(direction.times(travelled));
            if (distance < 0.01 || travelled > 20) {
                return step;
            }
            travelled += distance;
        }
        return MAX_STEPS;
    }

    static int height() {
        return 64 * Integer.getInteger("scale", 1);
    }
}
