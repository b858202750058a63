import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** Checks sign-up forms against composed predicates, with streams. Root: a static final. */
public final class FormValidator implements LongSupplier {
    record Form(int age, int nameLength, int country, boolean consents) {}

    record Check(int code, Predicate<Form> passes) {}

    private static final Predicate<Form> ADULT = atLeast(18);
    private static final List<Check> CHECKS = List.of(
            new Check(1, ADULT.or(Form::consents)),
            new Check(2, atLeast(120).negate()),
            new Check(4, form -> form.nameLength() > 1),
            new Check(8, livesIn(7).negate().or(atLeast(21).and(Form::consents))));

    private final Form[] forms = forms();

    private static Predicate<Form> atLeast(int age) { return form -> form.age() >= age; }

    private static Predicate<Form> livesIn(int country) { return form -> form.country() == country; }

    private static int failures(Form form) {
        return CHECKS.stream().filter(check -> !check.passes().test(form)).mapToInt(Check::code).sum();
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Form form : forms) {
            checksum = checksum * 31 + failures(form);
        }
        return checksum;
    }

    static Form[] forms() {
        Random random = new Random(31);
        Form[] forms = new Form[40_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < forms.length; i++) {
            forms[i] = new Form(random.nextInt(125), random.nextInt(30), random.nextInt(12), random.nextBoolean());
        }
        return forms;
    }
}
