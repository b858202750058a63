import java.util.function.LongSupplier;

/** Builds objects with final fields. One constructor lets its object escape first, so its stores keep their test. */
public class EscapingConstructors implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private final Object[] recent = new Object[1024];

    record Point(int x, int y) {}

    static class Registered {
        Registered(Object[] registry, int slot) {
            registry[slot] = this;
        }
    }

    static final class Segment extends Registered {
        final Point from;
        final Point to;
        final long length;

        Segment(Object[] registry, int slot, Point from, Point to) {
            super(registry, slot);
            this.from = from;
            this.to = to;
            length = Math.abs(from.x - to.x) + Math.abs(from.y - to.y);
        }
    }

    @Override
    public long getAsLong() {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += new Segment(recent, i & 1023, new Point(i, i >> 3), new Point(i >> 1, 7)).length;
        }
        return sum;
    }
}
