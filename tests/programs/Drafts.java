import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;

/** Keeps one method busy until the compiler's log, which is the argument, shows that its draft was replaced. */
public class Drafts {
    static final class Rate {
        final int percent;

        Rate(int percent) {
            this.percent = percent;
        }
    }

    static final Rate RATE = new Rate(7);

    static long busy(long cents) {
        return cents * RATE.percent;
    }

    static long brief(long cents) {
        return cents + RATE.percent;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 5_000; i++) brief(i);
        while (!Files.readString(Path.of(args[0])).contains("Drafts.busy:")) {
            for (int i = 0; i < 200_000; i++) {
                if (busy(i) != 7L * i) throw new AssertionError(i);
            }
        }
        Field percent = Rate.class.getDeclaredField("percent");
        percent.setAccessible(true);
        percent.setInt(RATE, 9);
        System.out.println(busy(100) + " " + brief(100));
    }
}
