import java.util.function.LongSupplier;

/** {@link FormValidator}, folded by hand. */
public final class FormValidatorIdeal implements LongSupplier {
    private final FormValidator.Form[] forms = FormValidator.forms();

    private static int failures(FormValidator.Form form) {
        return (form.age() >= 18 || form.consents() ? 0 : 1) + (form.age() < 120 ? 0 : 2) + (form.nameLength() > 1 ? 0 : 4)
                + (form.country() != 7 || form.age() >= 21 && form.consents() ? 0 : 8);
    }

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (FormValidator.Form form : forms) {
            checksum = checksum * 31 + failures(form);
        }
        return checksum;
    }
}
