import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.LongSupplier;

/** Works out repayment schedules and a monthly statement. Stresses BigDecimal, java.time and formatting. */
public final class LoanBook implements LongSupplier {
    private static final BigDecimal DAYS_IN_YEAR = BigDecimal.valueOf(365);

    record Loan(String start, BigDecimal principal, BigDecimal rate, int months) {
        BigDecimal installment() {
            BigDecimal monthly = rate.divide(BigDecimal.valueOf(12), MathContext.DECIMAL64);
            BigDecimal growth = BigDecimal.ONE.add(monthly).pow(months, MathContext.DECIMAL128);
            return principal.multiply(monthly).multiply(growth).divide(growth.subtract(BigDecimal.ONE), 2, RoundingMode.HALF_EVEN);
        }
    }

    private final List<Loan> loans = new ArrayList<>();

    public LoanBook() {
        Random random = new Random(75);
        for (int i = 0; i < 200 * Integer.getInteger("scale", 1); i++) {
            String start = LocalDate.of(2020, 1, 1).plusDays(random.nextInt(1500)).toString();
            BigDecimal principal = BigDecimal.valueOf(500_000 + random.nextInt(9_000_000), 2);
            loans.add(new Loan(start, principal, BigDecimal.valueOf(150 + random.nextInt(700), 4), 12 * (1 + random.nextInt(8))));
        }
    }

    @Override
    public long getAsLong() {
        Map<YearMonth, BigDecimal> earned = new TreeMap<>();
        StringBuilder statement = new StringBuilder();
        for (Loan loan : loans) {
            LocalDate start = LocalDate.parse(loan.start());
            LocalDate previous = start;
            BigDecimal installment = loan.installment();
            BigDecimal balance = loan.principal();
            for (int month = 1; month <= loan.months(); month++) {
                LocalDate due = businessDay(start.plusMonths(month));
                BigDecimal days = BigDecimal.valueOf(ChronoUnit.DAYS.between(previous, due));
                BigDecimal interest = balance.multiply(loan.rate()).multiply(days).divide(DAYS_IN_YEAR, 2, RoundingMode.HALF_UP);
                balance = balance.add(interest).subtract(installment);
                earned.merge(YearMonth.from(due), interest, BigDecimal::add);
                previous = due;
            }
            statement.append(DateTimeFormatter.BASIC_ISO_DATE.format(previous)).append(' ').append(balance.toPlainString()).append('\n');
        }
        earned.forEach((month, interest) -> statement.append(String.format("%s %12s%n", month, interest)));
        return statement.toString().hashCode();
    }

    private static LocalDate businessDay(LocalDate date) {
        return switch (date.getDayOfWeek()) {
            case SATURDAY, SUNDAY -> date.with(TemporalAdjusters.next(DayOfWeek.MONDAY));
            default -> date;
        };
    }
}
