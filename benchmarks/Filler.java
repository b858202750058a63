import java.lang.reflect.Field;
import java.util.function.LongSupplier;
import sun.misc.Unsafe;

/** Fills the final fields of a million fresh objects, as a deserializer does. Another object of their class is folded. */
@SuppressWarnings("removal")
abstract class Filler implements LongSupplier {
    static final class Order {
        final int quantity;
        final String item;

        Order(int quantity, String item) {
            this.quantity = quantity;
            this.item = item;
        }
    }

    static final Unsafe UNSAFE;
    private static final Order SMALLEST = new Order(1, "");

    static {
        try {
            UNSAFE = (Unsafe) open(Unsafe.class, "theUnsafe").get(null);
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    final Field quantity = open(Order.class, "quantity");
    final Field item = open(Order.class, "item");
    private final int count = 1_000_000 * Integer.getInteger("scale", 1);
    private final Order[] recent = new Order[1024];

    abstract Order make(int quantity, String item) throws ReflectiveOperationException;

    private static Field open(Class<?> holder, String name) {
        try {
            Field field = holder.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }

    static Order larva() throws InstantiationException {
        return (Order) UNSAFE.allocateInstance(Order.class);
    }

    final Order fillByReflection(Order order, int quantity, String item) throws IllegalAccessException {
        this.quantity.setInt(order, quantity);
        this.item.set(order, item);
        return order;
    }

    @Override
    public final long getAsLong() {
        long sum = 0;
        try {
            for (int i = 0; i < count; i++) {
                Order order = recent[i & 1023] = make(i, "bolt");
                sum += Math.max(order.quantity, SMALLEST.quantity) + order.item.length();
            }
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
        return sum;
    }
}
