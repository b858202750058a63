import java.lang.reflect.Field;

/**
 * A pricing formula is built once, as a tree of objects with final fields, and evaluated in a hot loop. Folding turns
 * the tree into straight-line code. Then reflection changes one of those fields, and the result must follow.
 */
public final class Pricing {
    private static final int ORDERS = 2_000_000;
    private static final int ROUNDS = 20;

    private static final Constant TAX_PERCENT = new Constant(119);
    private static final Term PRICE = formula();

    private Pricing() {}

    interface Term {
        long of(long cents);
    }

    static final class Amount implements Term {
        @Override
        public long of(long cents) {
            return cents;
        }
    }

    static final class Constant implements Term {
        private final long value;

        Constant(long value) {
            this.value = value;
        }

        @Override
        public long of(long cents) {
            return value;
        }
    }

    static final class Sum implements Term {
        private final Term left;
        private final Term right;

        Sum(Term left, Term right) {
            this.left = left;
            this.right = right;
        }

        @Override
        public long of(long cents) {
            return left.of(cents) + right.of(cents);
        }
    }

    static final class Percent implements Term {
        private final Term base;
        private final Term rate;

        Percent(Term base, Term rate) {
            this.base = base;
            this.rate = rate;
        }

        @Override
        public long of(long cents) {
            return base.of(cents) * rate.of(cents) / 100;
        }
    }

    private static Term formula() {
        Term discounted = new Percent(new Amount(), new Constant(90));
        Term insurance = new Percent(new Sum(new Amount(), new Constant(1000)), new Constant(2));
        Term shipping = new Sum(new Constant(495), insurance);
        return new Percent(new Sum(discounted, shipping), TAX_PERCENT);
    }

    private static long revenue() {
        long total = 0;
        for (int cents = 0; cents < ORDERS; cents++) {
            total += PRICE.of(cents);
        }
        return total;
    }

    private static void measure(String label) {
        long total = 0;
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            total = revenue();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf("%s: revenue %d, in %.1f ms%n", label, total, best / 1e6);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        measure("Tax at 19%");

        Field value = Constant.class.getDeclaredField("value");
        value.setAccessible(true);
        value.setLong(TAX_PERCENT, 107);

        measure("Tax at  7%");
    }
}
