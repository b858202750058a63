import java.util.function.Supplier;

/**
 * Hot methods meet their first null, or a collection, while their values are spread over registers and stack slots.
 * Whatever ran before must have happened once, and whatever follows not at all.
 */
public final class CompiledFrames {
    private static final int ROUNDS = 30_000;

    static final class Cell {
        int count;
        double weight;
        Cell next;
    }

    private static int steps;
    private static long time;

    public static void main(String[] args) {
        Cell cell = new Cell();
        cell.next = cell;
        int[] numbers = {1, 2, 3};
        for (int round = 0; round < ROUNDS; round++) {
            load(cell, round, 0.5);
            store(cell, cell, round);
            compare(cell, round);
            length(numbers, round);
            chain(cell, 3);
        }
        steps = 0;
        Cell last = new Cell();
        show("load", () -> load(null, 7, 0.5));
        show("store", () -> store(last, null, 11));
        show("compare", () -> compare(null, 13));
        show("length", () -> length(null, 17));
        show("chain", () -> chain(last, 3));
        System.out.println("count " + last.count + ", steps " + steps);

        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            sum += crowded(round, new int[] {round}, 2.5, "a", 3L, cell, 1.5f, new long[] {round}, "bc", numbers);
        }
        System.out.println("crowded " + sum);
    }

    private static void show(String name, Supplier<Object> action) {
        try {
            System.out.println(name + " " + action.get());
        } catch (NullPointerException e) {
            System.out.println(name + " throws in " + e.getStackTrace()[0].getMethodName());
        }
    }

    private static String load(Cell cell, int a, double b) {
        step();
        long scaled = a * 1_000_000_007L;
        double sum = a + b;
        try {
            sum += cell.weight;
            scaled++;
            return sum < 0 ? "negative" : "";
        } catch (NullPointerException e) {
            return scaled + " " + sum;
        }
    }

    private static int store(Cell first, Cell second, int value) {
        step();
        first.count += value;
        second.count = value * 3;
        return ++steps;
    }

    private static boolean compare(Cell cell, int value) {
        step();
        return cell.count > value;
    }

    private static int length(int[] numbers, int index) {
        step();
        return numbers[index % 3];
    }

    private static int chain(Cell cell, int links) {
        for (int i = 0; i < links; i++) {
            step();
            cell = cell.next;
        }
        return links;
    }

    /** The clock is a real call, so each caller has a frame and must keep its values across one. */
    private static void step() {
        time = System.nanoTime();
        steps++;
    }

    /** Has more arguments than registers carry, and keeps them all and two array addresses across allocations. */
    private static long crowded(
            int a, int[] b, double c, String d, long e, Cell f, float g, long[] h, String i, int[] j) {
        long sum = 0;
        for (int k = 0; k < 20; k++) {
            f.next = new Cell();
            f.next.count = a + j[k % j.length];
            sum += b[k % b.length] + h[k % h.length] * e + f.next.count + (long) (c * k + g);
        }
        return sum + d.length() + i.length();
    }
}
