/** Fills objects that were made without their constructor, by {@code Unsafe}. */
@SuppressWarnings("removal")
public class FillByUnsafe extends Filler {
    private final long quantityOffset = UNSAFE.objectFieldOffset(quantity);
    private final long itemOffset = UNSAFE.objectFieldOffset(item);

    @Override
    Order make(int quantity, String item) throws InstantiationException {
        Order order = larva();
        UNSAFE.putInt(order, quantityOffset, quantity);
        UNSAFE.putObject(order, itemOffset, item);
        return order;
    }
}
