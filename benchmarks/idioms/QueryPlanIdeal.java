import java.util.function.LongSupplier;

/** {@link QueryPlan}, folded by hand. */
public final class QueryPlanIdeal implements LongSupplier {
    private final int[][] rows = QueryPlan.rows();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int[] row : rows) {
            checksum = checksum * 31 + (row[0] < 900 ? row[1] + row[2] + 7 : row[1] < row[2] ? row[0] : -1);
        }
        return checksum;
    }
}
