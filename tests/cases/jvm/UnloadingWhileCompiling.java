// vm: -Xmx64m
import java.io.InputStream;
import java.util.function.IntUnaryOperator;

/** Defines and drops 2,000 classes with 100 KB of statics each, while their hot methods keep the compiler busy. */
public class UnloadingWhileCompiling {
    public static final class Plugin implements IntUnaryOperator {
        static final int[] TABLE = new int[25_000];

        static int mix(int value) { return TABLE[value & 1023] + (value * 31 ^ value >>> 3); }

        @Override public int applyAsInt(int seed) {
            int hash = seed;
            for (int index = 0; index < 3000; index++) hash = mix(hash + index);
            return hash;
        }
    }

    static final class PluginLoader extends ClassLoader {
        IntUnaryOperator createPlugin(byte[] bytes) throws ReflectiveOperationException {
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream input = UnloadingWhileCompiling.class.getResourceAsStream("UnloadingWhileCompiling$Plugin.class")) {
            bytes = input.readAllBytes();
        }
        int hash = 0;
        for (int count = 0; count < 2000; count++) hash = new PluginLoader().createPlugin(bytes).applyAsInt(hash);
        System.out.println(hash);
    }
}
