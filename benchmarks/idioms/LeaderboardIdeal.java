import java.util.function.LongSupplier;

/** {@link Leaderboard}, folded by hand. */
public final class LeaderboardIdeal implements LongSupplier {
    private final Leaderboard.Player[] players = Leaderboard.players();

    private static int compare(Leaderboard.Player a, Leaderboard.Player b) {
        int order = Integer.compare(b.wins(), a.wins());
        if (order == 0) {
            order = a.level() == null ? (b.level() == null ? 0 : 1) : b.level() == null ? -1 : a.level().compareTo(b.level());
        }
        if (order == 0) {
            order = Long.compare(a.seconds(), b.seconds());
        }
        return order != 0 ? order : Integer.compare(a.id(), b.id());
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int i = 1; i < players.length; i++) {
            checksum = checksum * 3 + Integer.signum(compare(players[i - 1], players[i]));
        }
        return checksum;
    }
}
