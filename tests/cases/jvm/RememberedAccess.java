// Access that a constant Field has granted to one hot caller is not granted to another.
import java.lang.reflect.Field;
import java.util.function.IntSupplier;

public class RememberedAccess {
    static final RememberedAccess TARGET = new RememberedAccess();
    static final Field SECRET = secretField();

    private int secret = 7;

    static Field secretField() {
        try {
            return RememberedAccess.class.getDeclaredField("secret");
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }

    static class Nestmate implements IntSupplier {
        @Override
        public int getAsInt() {
            try {
                return SECRET.getInt(TARGET);
            } catch (IllegalAccessException e) {
                return -1;
            }
        }
    }

    static int sum(IntSupplier reader) {
        int sum = 0;
        for (int i = 0; i < 6_000; i++) {
            sum += reader.getAsInt();
        }
        return sum;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) {
            System.out.println(sum(new Nestmate()) + " " + sum(new AccessStranger()));
            TARGET.secret++;
        }
    }
}

class AccessStranger implements IntSupplier {
    @Override
    public int getAsInt() {
        try {
            return RememberedAccess.SECRET.getInt(RememberedAccess.TARGET);
        } catch (IllegalAccessException e) {
            return -1;
        }
    }
}
