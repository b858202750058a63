import java.nio.ByteBuffer;
import java.util.function.LongSupplier;

/** Writes records into a heap buffer and into a direct one. */
public class ByteBuffers implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private final ByteBuffer heap = ByteBuffer.allocate(14 * 1000);
    private final ByteBuffer direct = ByteBuffer.allocateDirect(14 * 1000);

    private static long fill(ByteBuffer buffer, int seed) {
        buffer.clear();
        for (int i = seed; buffer.hasRemaining(); i++) {
            buffer.putInt(i).putLong(31L * i).putShort((short) i);
        }
        return buffer.getLong(4);
    }

    @Override
    public long getAsLong() {
        long sum = 0;
        for (int i = 0; i < count / 2000; i++) {
            sum += fill(heap, i) + fill(direct, i);
        }
        return sum;
    }
}
