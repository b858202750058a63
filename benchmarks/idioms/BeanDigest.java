import java.lang.reflect.Field;
import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Hashes beans through reflection, as a mapper that has scanned their class does. Root: a static final. */
public final class BeanDigest implements LongSupplier {
    static final class Account {
        int id;
        long balance;
        short branch;
        int opened;

        Account(Random random) {
            id = random.nextInt();
            balance = random.nextLong();
            branch = (short) random.nextInt(500);
            opened = random.nextInt(20_000);
        }
    }

    static final class Mapper {
        private final List<Field> fields;

        Mapper(Class<?> type, String... names) {
            fields = Stream.of(names).map(name -> field(type, name)).toList();
        }

        private static Field field(Class<?> type, String name) {
            try {
                return type.getDeclaredField(name);
            } catch (NoSuchFieldException e) {
                throw new IllegalArgumentException(e);
            }
        }

        long digest(Object bean) {
            long digest = 0;
            try {
                for (Field field : fields) {
                    digest = digest * 33 + field.getLong(bean);
                }
            } catch (IllegalAccessException e) {
                throw new IllegalStateException(e);
            }
            return digest;
        }
    }

    private static final Mapper MAPPER = new Mapper(Account.class, "id", "balance", "branch", "opened");

    private final Account[] accounts = accounts();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Account account : accounts) {
            checksum = checksum * 31 + MAPPER.digest(account);
        }
        return checksum;
    }

    static Account[] accounts() {
        Random random = new Random(37);
        Account[] accounts = new Account[40_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < accounts.length; i++) {
            accounts[i] = new Account(random);
        }
        return accounts;
    }
}
