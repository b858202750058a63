// folds: GraphsTooLarge$Node.weight
// Constant graphs that cannot be expanded into code: a wide one, a deep one, a cycle, and many small ones.
// Compilation has to stop somewhere in each, and the rest has to run as ordinary code.
import java.util.List;
import java.util.stream.IntStream;

public class GraphsTooLarge {
    static final class Node {
        final int weight;
        final Node left;
        final Node right;

        Node(int weight, Node left, Node right) {
            this.weight = weight;
            this.left = left;
            this.right = right;
        }

        /** A ring of this many nodes, which leads back to the first. */
        Node(int length, Node first) {
            Node start = first == null ? this : first;
            weight = length;
            left = length == 1 ? start : new Node(length - 1, start);
            right = null;
        }

        int total(int depth) {
            if (depth == 0) return weight;
            return weight + (left == null ? 0 : left.total(depth - 1)) + (right == null ? 0 : 3 * right.total(depth - 1));
        }

        int walk(int steps) {
            int sum = 0;
            for (Node node = this; node != null && steps-- > 0; node = node.left) sum = sum * 3 + node.weight;
            return sum;
        }
    }

    static Node tree(int depth, int seed) {
        return depth == 0 ? null : new Node(seed % 97, tree(depth - 1, 2 * seed), tree(depth - 1, 2 * seed + 1));
    }

    static Node chain(int length) {
        Node node = null;
        for (int i = 0; i < length; i++) node = new Node(i % 13, node, null);
        return node;
    }

    static final Node WIDE = tree(16, 1);
    static final Node DEEP = chain(400);
    static final Node RING = new Node(5, null);
    static final List<Node> MANY = IntStream.range(0, 10_000).mapToObj(seed -> tree(2, seed)).toList();

    static int wide(int n) { return WIDE.total(n % 1000 == 0 ? 16 : 4); }

    static int deep(int n) { return DEEP.total(n % 400) + DEEP.walk(n % 500); }

    static int ring(int n) { return RING.total(n % 50) + RING.walk(n % 70) + RING.total(20); }

    static int many(int n) {
        int sum = MANY.get(n).total(2);
        if (n % 500 == 0) {
            for (Node node : MANY) sum += node.total(2);
        }
        return sum;
    }

    public static void main(String[] args) {
        long[] sums = new long[4];
        for (int n = 0; n < 10_000; n++) {
            sums[0] += wide(n);
            sums[1] += deep(n);
            sums[2] += ring(n);
            sums[3] += many(n);
        }
        System.out.println(java.util.Arrays.toString(sums));
    }
}
