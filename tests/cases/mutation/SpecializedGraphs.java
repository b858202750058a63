// folds: SpecializedGraphs$Scale.factor
// invalidates: yes
// Code is specialized for a graph behind lists, arrays and an instance field. Each part then changes: a final field by
// reflection, and the rest by plain stores that no trap sees.
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

public class SpecializedGraphs {
    interface Step {
        int apply(int x);
    }

    static final class Scale implements Step {
        private final int factor;

        Scale(int factor) { this.factor = factor; }

        public int apply(int x) { return x * factor; }
    }

    record Shift(int amount) implements Step {
        public int apply(int x) { return x + amount; }
    }

    static final class Chain implements Step {
        private final List<Step> steps;

        Chain(List<Step> steps) { this.steps = steps; }

        public int apply(int x) {
            for (Step step : steps) x = step.apply(x);
            return x;
        }
    }

    static final class FirstAbove implements Step {
        private final Step[] options;

        FirstAbove(Step[] options) { this.options = options; }

        public int apply(int x) {
            for (Step option : options) {
                if (option.apply(x) > 40) return option.apply(x + 1);
            }
            return -1;
        }
    }

    static final Scale DEEP = new Scale(3);
    static final Step[] OPTIONS = {new Shift(1), DEEP, new Scale(50)};
    static final List<Step> GROWING = new ArrayList<>(List.of(new Shift(2), new Scale(2)));
    enum Mode { FAST, EXACT }

    static final Map<Mode, Step> BY_MODE = new EnumMap<>(Map.of(Mode.EXACT, new Shift(3)));
    static final Set<String> FLAGS = Set.of("on", "verbose");
    static final Step GRAPH = new Chain(List.of(new FirstAbove(OPTIONS), new Chain(GROWING),
            x -> FLAGS.contains("off") ? 0 : BY_MODE.get(Mode.EXACT).apply(x ^ 5)));

    Step root = new Chain(List.of(GRAPH, new Shift(7)));

    long sum() {
        long sum = 0;
        for (int x = 0; x < 64; x++) sum += root.apply(x);
        return sum;
    }

    void report(String change) {
        long first = sum();
        for (int i = 0; i < 3000; i++) {
            if (sum() != first) throw new AssertionError(change + ": the result changed at round " + i);
        }
        System.out.println(change + ": " + first);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        SpecializedGraphs holder = new SpecializedGraphs();
        holder.report("start");
        Field factor = Scale.class.getDeclaredField("factor");
        factor.setAccessible(true);
        factor.setInt(DEEP, 4);
        holder.report("final field");
        OPTIONS[2] = new Shift(38);
        holder.report("array element");
        GROWING.set(0, new Shift(9));
        holder.report("list element");
        GROWING.add(new Scale(-1));
        holder.report("list size");
        BY_MODE.put(Mode.EXACT, DEEP);
        holder.report("map value");
        holder.root = GRAPH;
        holder.report("second root");
        holder.root = new Scale(11);
        holder.report("third root");
    }
}
