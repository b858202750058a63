import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;

/** Values a structured note on simulated prices, by a pattern switch over sealed records. Root: an instance field. */
public final class OptionPayoffs implements LongSupplier {
    static final int MONTHS = 6;

    sealed interface Contract {}

    record Cash(double amount) implements Contract {}

    record Call(int month, double strike) implements Contract {}

    record Put(int month, double strike) implements Contract {}

    record Times(double quantity, Contract contract) implements Contract {}

    record Basket(List<Contract> legs) implements Contract {}

    record KnockOut(int lastMonth, double barrier, Contract alive, Contract rebate) implements Contract {}

    private final Contract note = new Basket(List.of(
            new Cash(95),
            new KnockOut(5, 130, new Times(1.5, new Call(5, 100)), new Cash(8)),
            new Times(-1, new Basket(List.of(new Put(5, 80), new Times(0.5, new Put(2, 70)))))));
    private final double[][] paths = paths();

    @Override
    public long getAsLong() {
        double total = 0;
        for (double[] path : paths) {
            total += payoff(note, path);
        }
        return Double.doubleToLongBits(total);
    }

    private static double payoff(Contract contract, double[] path) {
        return switch (contract) {
            case Cash(double amount) -> amount;
            case Call(int month, double strike) -> Math.max(path[month] - strike, 0);
            case Put(int month, double strike) -> Math.max(strike - path[month], 0);
            case Times(double quantity, Contract inner) -> quantity * payoff(inner, path);
            case KnockOut option when touches(path, option.lastMonth(), option.barrier()) -> payoff(option.rebate(), path);
            case KnockOut option -> payoff(option.alive(), path);
            case Basket(List<Contract> legs) -> {
                double sum = 0;
                for (Contract leg : legs) {
                    sum += payoff(leg, path);
                }
                yield sum;
            }
        };
    }

    static boolean touches(double[] path, int lastMonth, double barrier) {
        for (int month = 0; month <= lastMonth; month++) {
            if (path[month] >= barrier) {
                return true;
            }
        }
        return false;
    }

    static double[][] paths() {
        Random random = new Random(65);
        double[][] paths = new double[30_000 * Integer.getInteger("scale", 1)][MONTHS];
        for (double[] path : paths) {
            double price = 100;
            for (int month = 0; month < MONTHS; month++) {
                price *= 1 + 0.06 * (random.nextDouble() + random.nextDouble() + random.nextDouble() - 1.5) * 2;
                path[month] = price;
            }
        }
        return paths;
    }
}
