// A new box that has escaped can be written, and the compiled code that made it then reads the new value.
// vm: --add-opens=java.base/java.lang=ALL-UNNAMED
// folds: java.lang.Integer.value
// invalidates: yes
import java.lang.reflect.Field;

public class EscapedBoxes {
    static Integer published;
    static boolean writes;

    static int throughBox(int value, Runnable meanwhile) {
        Integer box = value;
        published = box;
        meanwhile.run();
        return box;
    }

    static void overwrite() {
        try {
            if (writes) {
                Field field = Integer.class.getDeclaredField("value");
                field.setAccessible(true);
                field.setInt(published, 77);
            }
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) {
        // With several classes the call stays a call, and the write is no surprise to the caller.
        Runnable[] actions = {() -> {}, () -> {}, () -> {}, EscapedBoxes::overwrite};
        long sum = 0;
        for (int i = 0; i < 12_000; i++) {
            sum += throughBox(1000 + i, actions[i % 4]);
        }
        writes = true;
        System.out.println(sum + " " + throughBox(5000, actions[3]));
    }
}
