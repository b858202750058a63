import java.util.function.LongSupplier;

/** {@link BeanDigest}, folded by hand. */
public final class BeanDigestIdeal implements LongSupplier {
    private final BeanDigest.Account[] accounts = BeanDigest.accounts();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (BeanDigest.Account account : accounts) {
            checksum = checksum * 31 + ((account.id * 33L + account.balance) * 33 + account.branch) * 33 + account.opened;
        }
        return checksum;
    }
}
