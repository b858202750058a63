import java.util.Comparator;
import java.util.Random;
import java.util.function.LongSupplier;

/** Ranks players by a chain of the JDK's comparators. Root: an instance field of the benchmark. */
public final class Leaderboard implements LongSupplier {
    record Player(int wins, Integer level, long seconds, int id) {}

    private final Comparator<Player> order = Comparator.comparingInt(Player::wins).reversed()
            .thenComparing(Player::level, Comparator.nullsLast(Comparator.naturalOrder()))
            .thenComparingLong(Player::seconds)
            .thenComparingInt(Player::id);
    private final Player[] players = players();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int i = 1; i < players.length; i++) {
            checksum = checksum * 3 + Integer.signum(order.compare(players[i - 1], players[i]));
        }
        return checksum;
    }

    static Player[] players() {
        Random random = new Random(32);
        Player[] players = new Player[60_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < players.length; i++) {
            players[i] = new Player(random.nextInt(2), i % 9 == 0 ? null : random.nextInt(2), random.nextInt(3), i);
        }
        return players;
    }
}
