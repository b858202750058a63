import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Defines the given number of classes, a thousand to a loader, and calls an instance of each through one interface. */
public class ManyClasses {
    /** Each class is this one under another name of the same length. */
    public static class Step0000000 implements IntUnaryOperator {
        static final int[] WEIGHTS = {3, 5, 7};

        public Step0000000() {}

        @Override
        public int applyAsInt(int value) {
            return value * WEIGHTS[value & 1] + 1;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(String bytes) {
            return defineClass(null, bytes.getBytes(StandardCharsets.ISO_8859_1), 0, bytes.length());
        }
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        String template;
        try (InputStream in = ManyClasses.class.getResourceAsStream("ManyClasses$Step0000000.class")) {
            template = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        List<IntUnaryOperator> steps = new ArrayList<>();
        Loader loader = null;
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            loader = i % 1000 == 0 ? new Loader() : loader;
            Class<?> step = loader.define(template.replace("Step0000000", "Step" + (1_000_000 + i)));
            steps.add((IntUnaryOperator) step.getConstructor().newInstance());
        }
        int value = 1;
        for (int round = 0; round < 20; round++) {
            for (IntUnaryOperator step : steps) {
                value = step.applyAsInt(value);
            }
        }
        System.gc();
        System.out.println(value + steps.size());
    }
}
