// Threads that share a changing graph, with locks, exceptions and references, under constant verified collections.
// vm: -Xmx48m -XX:+IgnoreUnrecognizedVMOptions -XX:+StressGC -XX:+VerifyHeap
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

public class CollectorStress {
    record Node(int value, Node left, Node right, long[] payload) {
        static Node of(int depth, int value) {
            return depth == 0 ? null : new Node(value, of(depth - 1, value + 1), of(depth - 1, value + 2), new long[] {value});
        }

        static long sum(Node node) {
            return node == null ? 0 : node.value + node.payload[0] + sum(node.left) + sum(node.right);
        }
    }

    static final Node[] SHARED = new Node[400_000];
    static final Map<String, WeakReference<Node>> INDEX = new TreeMap<>();

    static long work(int seed) {
        Random random = new Random(seed);
        long total = 0;
        for (int step = 0; step < 2000; step++) {
            int slot = random.nextInt(200) * 2000 + seed;
            Node old = SHARED[slot], made = Node.of(5, step);
            synchronized (INDEX) {
                WeakReference<Node> replaced = INDEX.put("slot " + slot, new WeakReference<>(made));
                if (replaced != null && replaced.get() != old) throw new AssertionError(slot);
            }
            SHARED[slot] = made;
            try {
                total += old.value() + Node.sum(old);
            } catch (NullPointerException e) {
                total += Node.sum(made);
            }
        }
        return total;
    }

    public static void main(String[] args) {
        System.out.println(IntStream.range(0, 4).parallel().mapToLong(CollectorStress::work).boxed().toList());
    }
}
