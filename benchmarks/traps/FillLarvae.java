/** Fills objects that were made without their constructor, by reflection. */
public class FillLarvae extends Filler {
    @Override
    Order make(int quantity, String item) throws ReflectiveOperationException {
        return fillByReflection(larva(), quantity, item);
    }
}
