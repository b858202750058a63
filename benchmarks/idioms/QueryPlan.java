import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;

/** Evaluates a query that is a tree of records, by a switch over patterns. Root: a static final. */
public final class QueryPlan implements LongSupplier {
    sealed interface Term {}

    record Column(int index) implements Term {}

    record Literal(int value) implements Term {}

    record Less(Term left, Term right) implements Term {}

    record Sum(List<Term> terms) implements Term {}

    record Case(Term condition, Term then, Term otherwise) implements Term {}

    private static final Term PLAN = new Case(
            new Less(new Column(0), new Literal(900)),
            new Sum(List.of(new Column(1), new Column(2), new Literal(7))),
            new Case(new Less(new Column(1), new Column(2)), new Column(0), new Literal(-1)));

    private final int[][] rows = rows();

    private static int evaluate(Term term, int[] row) {
        return switch (term) {
            case Column(int index) -> row[index];
            case Literal(int value) -> value;
            case Less(Term left, Term right) -> evaluate(left, row) < evaluate(right, row) ? 1 : 0;
            case Case(Term condition, Term then, Term otherwise) ->
                    evaluate(condition, row) != 0 ? evaluate(then, row) : evaluate(otherwise, row);
            case Sum(List<Term> terms) -> {
                int sum = 0;
                for (Term part : terms) {
                    sum += evaluate(part, row);
                }
                yield sum;
            }
        };
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (int[] row : rows) {
            checksum = checksum * 31 + evaluate(PLAN, row);
        }
        return checksum;
    }

    static int[][] rows() {
        Random random = new Random(34);
        int[][] rows = new int[40_000 * Integer.getInteger("scale", 1)][];
        for (int i = 0; i < rows.length; i++) {
            rows[i] = random.ints(3, 0, 1_000).toArray();
        }
        return rows;
    }
}
