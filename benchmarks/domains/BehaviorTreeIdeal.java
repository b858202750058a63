import java.util.function.LongSupplier;

/** {@link BehaviorTree} as nested conditions. */
public final class BehaviorTreeIdeal implements LongSupplier {
    private final int[] seeds = BehaviorTree.seeds();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int seed : seeds) {
            checksum = checksum * 31 + simulate(new BehaviorTree.Guard(seed));
        }
        return checksum;
    }

    private static int simulate(BehaviorTree.Guard guard) {
        int busy = 0;
        for (int tick = 0; tick < BehaviorTree.TICKS; tick++) {
            if (isBusyAfterTick(guard)) {
                busy++;
            }
        }
        return busy + guard.digest();
    }

    private static boolean isBusyAfterTick(BehaviorTree.Guard guard) {
        if (guard.health < 25) {
            if (guard.enemyDistance >= 20) {
                guard.health += 15;
                return false;
            }
            guard.enemyDistance += 6;
        } else if (guard.enemyDistance >= 30) {
            guard.waypoint = (guard.waypoint + 1) % 6;
            guard.enemyDistance -= 2;
        } else if (guard.enemyDistance < 3) {
            guard.health -= 9;
            return false;
        } else if (guard.arrows > 0) {
            guard.arrows--;
            return false;
        } else {
            guard.enemyDistance -= 4;
        }
        return true;
    }
}
