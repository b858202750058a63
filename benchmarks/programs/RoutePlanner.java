import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.LongSupplier;

/** Finds the cheapest routes over hilly ground with A*. Stresses records as keys, boxing and a priority queue. */
public final class RoutePlanner implements LongSupplier {
    private static final int SIZE = 80;

    record Cell(int x, int y) {
        List<Cell> neighbors() {
            List<Cell> cells = new ArrayList<>(List.of(new Cell(x + 1, y), new Cell(x - 1, y), new Cell(x, y + 1), new Cell(x, y - 1)));
            cells.removeIf(cell -> cell.x < 0 || cell.y < 0 || cell.x >= SIZE || cell.y >= SIZE);
            return cells;
        }

        int distanceTo(Cell other) {
            return Math.abs(x - other.x) + Math.abs(y - other.y);
        }
    }

    record Step(Cell cell, int cost, int estimate) {}

    private final int[][] effort = new int[SIZE][];
    private final List<Cell> stops = new ArrayList<>();

    public RoutePlanner() {
        Random random = new Random(71);
        for (int y = 0; y < SIZE; y++) {
            effort[y] = random.ints(SIZE, 1, 6).toArray();
        }
        for (int i = 0; i <= 5 * Integer.getInteger("scale", 1); i++) {
            stops.add(new Cell(random.nextInt(SIZE), random.nextInt(SIZE)));
        }
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int i = 1; i < stops.size(); i++) {
            checksum = checksum * 31 + cheapest(stops.get(i - 1), stops.get(i));
        }
        return checksum;
    }

    private int cheapest(Cell start, Cell goal) {
        Map<Cell, Integer> best = new HashMap<>(Map.of(start, 0));
        Queue<Step> open = new PriorityQueue<>(Comparator.comparingInt(Step::estimate).thenComparingInt(step -> -step.cost()));
        for (Step step = new Step(start, 0, 0); ; step = open.remove()) {
            if (step.cell().equals(goal)) {
                return step.cost();
            }
            if (step.cost() > best.get(step.cell())) {
                continue;
            }
            for (Cell next : step.cell().neighbors()) {
                int cost = step.cost() + effort[next.y()][next.x()];
                if (cost < best.getOrDefault(next, Integer.MAX_VALUE)) {
                    best.put(next, cost);
                    open.add(new Step(next, cost, cost + next.distanceTo(goal)));
                }
            }
        }
    }
}
