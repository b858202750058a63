import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.LongSupplier;

/** Stores through var handles, into an array and into a field that lies beside a final one. */
public class VarHandles implements LongSupplier {
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    private static final VarHandle STATE;
    private final int[] cells = new int[1024];
    private int state;

    static {
        try {
            STATE = MethodHandles.lookup().findVarHandle(VarHandles.class, "state", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public long getAsLong() {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            STATE.setRelease(this, i);
            ELEMENT.setOpaque(cells, i & 1023, i);
            sum += STATE.compareAndSet(this, i, i + 1) ? cells[i & 1023] : 0;
        }
        return sum;
    }
}
