/** Fills constructed objects by reflection. Each write is a violation, so verification must find its writer. */
public class FillAdults extends Filler {
    @Override
    Order make(int quantity, String item) throws ReflectiveOperationException {
        return fillByReflection(new Order(0, null), quantity, item);
    }
}
