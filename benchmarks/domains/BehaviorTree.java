import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** Game characters that follow one behavior tree, whose nodes keep their children in ArrayLists. Root: an argument. */
public final class BehaviorTree implements LongSupplier {
    static final int TICKS = 40;

    enum Status { SUCCESS, FAILURE, RUNNING }

    static final class Guard {
        int health;
        int arrows;
        int enemyDistance;
        int waypoint;

        Guard(int seed) {
            health = 10 + seed % 90;
            arrows = seed % 7;
            enemyDistance = seed % 61;
        }

        int digest() {
            return health + 3 * arrows + 5 * enemyDistance + 7 * waypoint;
        }
    }

    interface Node {
        Status tick(Guard guard);
    }

    /** Runs its children for as long as they end in one status. */
    static final class Composite implements Node {
        private final Status goOn;
        private final List<Node> children = new ArrayList<>();

        Composite(Status goOn, Node... nodes) {
            this.goOn = goOn;
            Collections.addAll(children, nodes);
        }

        @Override
        public Status tick(Guard guard) {
            for (Node child : children) {
                Status status = child.tick(guard);
                if (status != goOn) {
                    return status;
                }
            }
            return goOn;
        }
    }

    static final class Inverter implements Node {
        private final Node child;

        Inverter(Node child) {
            this.child = child;
        }

        @Override
        public Status tick(Guard guard) {
            return switch (child.tick(guard)) {
                case SUCCESS -> Status.FAILURE;
                case FAILURE -> Status.SUCCESS;
                case RUNNING -> Status.RUNNING;
            };
        }
    }

    private static Node sequence(Node... steps) {
        return new Composite(Status.SUCCESS, steps);
    }

    private static Node firstOf(Node... options) {
        return new Composite(Status.FAILURE, options);
    }

    private static Node when(Predicate<Guard> condition) {
        return guard -> condition.test(guard) ? Status.SUCCESS : Status.FAILURE;
    }

    private static Node enemyWithin(int range) {
        return when(guard -> guard.enemyDistance < range);
    }

    private static Node act(Status result, Consumer<Guard> action) {
        return guard -> {
            action.accept(guard);
            return result;
        };
    }

    private static Node move(int steps) {
        return act(Status.RUNNING, guard -> guard.enemyDistance += steps);
    }

    private static Node heal(int points) {
        return act(Status.SUCCESS, guard -> guard.health += points);
    }

    private final List<Node> library = new ArrayList<>();
    private final int[] seeds = seeds();

    public BehaviorTree() {
        Node recover = sequence(when(guard -> guard.health < 25), firstOf(sequence(new Inverter(enemyWithin(20)), heal(15)), move(6)));
        Node shoot = sequence(when(guard -> guard.arrows > 0), act(Status.SUCCESS, guard -> guard.arrows--));
        Node fight = sequence(enemyWithin(30), firstOf(sequence(enemyWithin(3), heal(-9)), shoot, move(-4)));
        Node patrol = sequence(act(Status.SUCCESS, guard -> guard.waypoint = (guard.waypoint + 1) % 6), move(-2));
        library.add(firstOf(recover, fight, patrol));
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int seed : seeds) {
            checksum = checksum * 31 + simulate(library.getFirst(), new Guard(seed));
        }
        return checksum;
    }

    private static int simulate(Node behavior, Guard guard) {
        int busy = 0;
        for (int tick = 0; tick < TICKS; tick++) {
            if (behavior.tick(guard) == Status.RUNNING) {
                busy++;
            }
        }
        return busy + guard.digest();
    }

    static int[] seeds() {
        return new Random(62).ints(2_000L * Integer.getInteger("scale", 1), 0, 1_000_000).toArray();
    }
}
