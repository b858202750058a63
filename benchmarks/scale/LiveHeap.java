import java.util.SplittableRandom;

/** Keeps the given number of megabytes alive in small trees, replaces as much again at random, and collects. */
public class LiveHeap {
    /** It takes 32 bytes. */
    record Node(Node left, Node right, long weight, int depth) {}

    static Node tree(int depth, long weight) {
        return depth == 0 ? null : new Node(tree(depth - 1, weight + 1), tree(depth - 1, weight + 2), weight, depth);
    }

    public static void main(String[] args) {
        Node[] trees = new Node[Integer.parseInt(args[0]) * 32];
        for (int i = 0; i < trees.length; i++) {
            trees[i] = tree(10, i);
        }
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < trees.length; i++) {
            trees[random.nextInt(trees.length)] = tree(10, i);
        }
        System.gc();
        long sum = 0;
        for (Node tree : trees) {
            sum += tree.left().right().weight();
        }
        System.out.println(sum);
    }
}
