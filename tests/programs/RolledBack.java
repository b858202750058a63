/** A loop whose first iteration is parsed with a constant item, before the builder finds the loop too long to unroll. */
public class RolledBack {
    record Item(int weight) {}

    record Scale(int factor) {}

    static final Item FIRST = new Item(2);
    static final Scale SCALE = new Scale(3);

    static int sumWeights(Item other) {
        Item item = FIRST;
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += item.weight * SCALE.factor;
            item = other;
        }
        return sum;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 5000; i++) {
            sumWeights(new Item(i));
        }
    }
}
