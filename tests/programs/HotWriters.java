// Writers of a final field that take over compiled code from one that verification has long settled.
import java.lang.reflect.Field;

public class HotWriters {
    static final int ROUNDS = 30_000;
    static final HotWriters SHARED = new HotWriters(0);
    static Field field;

    final int number;

    HotWriters(int number) {
        this.number = number;
    }

    static void write(HotWriters target, int value, int way) throws IllegalAccessException {
        if (way == 0) {
            field.setInt(target, value);
        } else if (way == 1) {
            field.setInt(target, value);
        } else {
            field.set(target, value);
        }
    }

    static int shared() {
        return SHARED.number;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        field = HotWriters.class.getDeclaredField("number");
        field.setAccessible(true);
        long sum = 0;
        for (int round = 1; round <= 3 * ROUNDS; round++) {
            HotWriters target = round % ROUNDS == 0 ? SHARED : new HotWriters(0);
            write(target, round, (round - 1) / ROUNDS);
            sum += target.number - round + shared() - round / ROUNDS * ROUNDS;
        }
        System.out.println(sum);
    }
}
