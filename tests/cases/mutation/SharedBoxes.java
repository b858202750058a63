// The boxes that valueOf shares are objects like any other: compiled code that has removed the boxing sees a write to one.
// vm: --add-opens=java.base/java.lang=ALL-UNNAMED
// folds: java.lang.Integer.value
// folds: java.lang.Long.value
// invalidates: yes
import java.lang.reflect.Field;

public class SharedBoxes {
    static int throughInteger(int value) {
        Integer box = value;
        return box;
    }

    static long throughLong(long value) {
        Long box = value;
        return box;
    }

    static String sums() {
        long ints = 0;
        long longs = 0;
        for (int i = 0; i < 200_000; i++) {
            ints += throughInteger(-100 - i % 50);
            longs += throughLong(-100 - i % 50);
        }
        return ints + " " + longs;
    }

    static void set(Object box, Object value) throws ReflectiveOperationException {
        Field field = box.getClass().getDeclaredField("value");
        field.setAccessible(true);
        field.set(box, value);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        System.out.println(sums());
        set(-111, 1000);
        System.out.println(sums());
        set(-112L, 2000L);
        System.out.println(sums());
    }
}
