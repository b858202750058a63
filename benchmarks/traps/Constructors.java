import java.util.function.LongSupplier;

/** Builds objects with final fields, and keeps them once their constructors have returned. */
public class Constructors implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private final Segment[] recent = new Segment[1024];

    record Point(int x, int y) {}

    record Segment(Point from, Point to, long length) {
        Segment(Point from, Point to) {
            this(from, to, Math.abs(from.x - to.x) + Math.abs(from.y - to.y));
        }
    }

    @Override
    public long getAsLong() {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            Segment segment = recent[i & 1023] = new Segment(new Point(i, i >> 3), new Point(i >> 1, 7));
            sum += segment.length;
        }
        return sum;
    }
}
