import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.function.LongUnaryOperator;

/**
 * Evaluates formulas of 127 objects each, until there are about the given number. Each formula is the constant of a class
 * of its own, and runs until it is compiled. Then one final field is written, which all that code depends on.
 */
public class FoldedObjects {
    static final int DEPTH = 7;

    static final class Term {
        final Term left;
        final Term right;
        final long factor;

        Term(int depth, long seed) {
            left = depth > 1 ? new Term(depth - 1, 2 * seed) : null;
            right = depth > 1 ? new Term(depth - 1, 2 * seed + 1) : null;
            factor = seed;
        }

        long of(long x) {
            return left == null ? x ^ factor : left.of(x) * factor + right.of(x);
        }
    }

    static Term latest = new Term(1, 0);

    static final class Formula implements LongUnaryOperator {
        static final Term ROOT = latest;

        @Override
        public long applyAsLong(long x) {
            return ROOT.of(x);
        }
    }

    static long run(LongUnaryOperator[] formulas, int calls) {
        long sum = 0;
        for (LongUnaryOperator formula : formulas) {
            for (int x = 0; x < calls; x++) {
                sum += formula.applyAsLong(x);
            }
        }
        return sum;
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        byte[] bytes;
        try (InputStream in = FoldedObjects.class.getResourceAsStream("FoldedObjects$Formula.class")) {
            bytes = in.readAllBytes();
        }
        LongUnaryOperator[] formulas = new LongUnaryOperator[Integer.parseInt(args[0]) >> DEPTH];
        for (int i = 0; i < formulas.length; i++) {
            latest = new Term(DEPTH, i + 1);
            Class<?> formula = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            formulas[i] = (LongUnaryOperator) formula.getDeclaredConstructor().newInstance();
        }
        long sum = run(formulas, 20_000);
        var factor = Term.class.getDeclaredField("factor");
        factor.setAccessible(true);
        factor.setLong(latest, 3);
        System.out.println(sum + run(formulas, 10));
    }
}
