import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.IntUnaryOperator;

/** Runs constant graphs of the shape that its argument names, and fails if a result ever changes. */
public final class Graphs {
    interface Node {
        int apply(int x);
    }

    record Scale(int factor) implements Node {
        public int apply(int x) {
            return x * factor + (x >>> 7);
        }
    }

    record Both(Node first, Node second) implements Node {
        public int apply(int x) {
            return second.apply(first.apply(x));
        }
    }

    record Either(int bit, Node set, Node clear) implements Node {
        public int apply(int x) {
            return ((x >>> bit & 1) != 0 ? set : clear).apply(x + bit);
        }
    }

    /** Every path through the children ends in the same constant, so parsing them builds no code. */
    record Shared(Node child) implements Node {
        public int apply(int x) {
            return x == 0 ? child.apply(0) + child.apply(0) : x < 0 ? apply(0) : x;
        }
    }

    static final class Ring implements Node {
        final int step;
        final Ring next;

        Ring(int step, Ring first) {
            this.step = step;
            next = step == 1 ? first : new Ring(step - 1, first == null ? this : first);
        }

        public int apply(int x) {
            return (x & 0x3f) < step ? x : next.apply(x - step);
        }
    }

    /** A root that only a variable holds. */
    record Holder(Node root) {
        int run(int x) {
            return root.apply(x) + root.apply(x ^ 0x55) % 3;
        }
    }

    static final String SHAPE = System.getProperty("sun.java.command").replaceFirst(".* ", "");
    static final Random RANDOM = new Random(1);
    static final Node ROOT = switch (SHAPE) {
        case "large" -> tree(12, 12);
        case "million" -> tree(19, 4);
        case "cycle" -> new Ring(5, null);
        case "shared" -> shared(20);
        default -> new Scale(3);
    };

    static final Map<String, Node> HASHED = filled(new HashMap<>());
    static final Map<String, Node> LINKED = Collections.unmodifiableMap(filled(new LinkedHashMap<>()));
    static final Map<String, Node> FIXED = Map.copyOf(HASHED);
    static final Map<TimeUnit, Node> BY_UNIT = new EnumMap<>(Map.of(TimeUnit.DAYS, new Scale(24)));

    static Map<String, Node> filled(Map<String, Node> map) {
        List.of("first", "second", "a key that is long").forEach(key -> map.put(new String(key), tree(1, 1)));
        return map;
    }

    /** A full tree in which the lowest `whole` levels run both children, and the others one. */
    static Node tree(int depth, int whole) {
        if (depth == 0) {
            return new Scale(RANDOM.nextInt(100) | 1);
        }
        Node left = tree(depth - 1, whole);
        Node right = tree(depth - 1, whole);
        return depth <= whole ? new Both(left, right) : new Either(depth, left, right);
    }

    static Node shared(int depth) {
        return depth == 0 ? new Scale(1) : new Shared(shared(depth - 1));
    }

    static int read(int x) {
        return ROOT.apply(x);
    }

    static int twice(Node node, int x) {
        return node.apply(node.apply(x));
    }

    static int lookUp(int x) {
        int sum = HASHED.get("a key that is long").apply(x) + FIXED.get("second").apply(x);
        for (Map.Entry<String, Node> entry : LINKED.entrySet()) {
            sum += entry.getValue().apply(x) + entry.getKey().length();
        }
        for (Node node : HASHED.values()) {
            sum = node.apply(sum);
        }
        return sum + (HASHED.containsKey("none") ? 1 : BY_UNIT.get(TimeUnit.DAYS).apply(x));
    }

    /** The first round is interpreted, and the last is compiled. */
    static void repeat(int rounds, int inputs, IntUnaryOperator function) {
        int[] results = new int[inputs];
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < inputs; i++) {
                int result = function.applyAsInt(i * 0x9e3779b1 >>> 1 | 1);
                if (round > 0 && result != results[i]) {
                    throw new AssertionError("input " + i + " in round " + round);
                }
                results[i] = result;
            }
        }
    }

    static WeakReference<Node> runAndDrop() {
        Holder holder = new Holder(tree(11, 11));
        repeat(30, 100, holder::run);
        return new WeakReference<>(holder.root());
    }

    public static void main(String[] args) {
        switch (args[0]) {
            case "many" -> {
                List<Node> graphs = new ArrayList<>();
                while (graphs.size() < 10_000) {
                    graphs.add(tree(3, 2));
                }
                graphs.forEach(graph -> repeat(2, 100, x -> twice(graph, x)));
            }
            case "arguments" -> {
                for (int i = 0; i < 6; i++) {
                    Node graph = tree(2, 2);
                    repeat(50, 100, x -> twice(graph, x));
                }
            }
            case "garbage" -> {
                WeakReference<Node> root = runAndDrop();
                System.gc();
                System.out.println(root.refersTo(null) ? "collected" : "alive");
            }
            case "collections" -> repeat(50, 100, Graphs::lookUp);
            case "shared" -> repeat(30, 100, x -> read(x) + (x == 1 ? read(-1) : 0));
            default -> repeat(30, 100, Graphs::read);
        }
    }
}
