import java.util.Arrays;
import java.util.Random;
import java.util.function.LongSupplier;

/** Searches a board game with alpha-beta pruning and a table of positions. Stresses recursion, branches and bit operations. */
public final class ConnectFour implements LongSupplier {
    private static final int ROWS = 6;
    private static final int[] COLUMN_ORDER = {3, 2, 4, 1, 5, 0, 6};
    private static final int[] DIRECTIONS = {1, ROWS, ROWS + 1, ROWS + 2};
    private static final int WIN = 1000;

    private static final class Board {
        private final int[] heights = new int[COLUMN_ORDER.length];
        private final long[] stones = new long[2];
        private int moves;

        boolean isOpen(int column) {
            return heights[column] < ROWS;
        }

        void play(int column) {
            stones[moves++ & 1] ^= 1L << column * (ROWS + 1) + heights[column]++;
        }

        void takeBack(int column) {
            stones[--moves & 1] ^= 1L << column * (ROWS + 1) + --heights[column];
        }

        /** How good the position is for the player to move. */
        int score() {
            int score = 0;
            for (int direction : DIRECTIONS) {
                long own = stones[moves & 1] & stones[moves & 1] >>> direction;
                long other = stones[~moves & 1] & stones[~moves & 1] >>> direction;
                if ((other & other >>> 2 * direction) != 0) {
                    return -WIN;
                }
                score += Long.bitCount(own) - Long.bitCount(other);
                score += 4 * (Long.bitCount(own & own >>> direction) - Long.bitCount(other & other >>> direction));
            }
            return score;
        }

        long key() {
            return stones[0] + (stones[0] | stones[1]) * 0x9e3779b97f4a7c15L;
        }
    }

    private final long[] keys = new long[8191];
    private final short[] upperBounds = new short[keys.length];
    private final int games = 4 * Integer.getInteger("scale", 1);
    private long visited;

    @Override
    public long getAsLong() {
        Random random = new Random(74);
        long checksum = visited = 0;
        for (int game = 0; game < games; game++) {
            Board board = new Board();
            random.ints(6, 0, COLUMN_ORDER.length).forEach(board::play);
            Arrays.fill(keys, 0);
            checksum = checksum * 31 + search(board, 8, -WIN, WIN);
        }
        return checksum + visited;
    }

    private int search(Board board, int depth, int alpha, int beta) {
        visited++;
        int score = board.score();
        if (depth == 0 || score == -WIN) {
            return score;
        }
        int slot = (int) Long.remainderUnsigned(board.key(), keys.length);
        if (keys[slot] == board.key()) {
            beta = Math.min(beta, upperBounds[slot]);
            if (alpha >= beta) {
                return beta;
            }
        }
        for (int column : COLUMN_ORDER) {
            if (board.isOpen(column)) {
                board.play(column);
                alpha = Math.max(alpha, -search(board, depth - 1, -beta, -alpha));
                board.takeBack(column);
                if (alpha >= beta) {
                    return alpha;
                }
            }
        }
        keys[slot] = board.key();
        upperBounds[slot] = (short) alpha;
        return alpha;
    }
}
