import java.util.Arrays;

/** Sets properties that the JDK reads when it first needs them. Training sets none. */
public class PropertiesSetInMain {
    public static class Target {
        public Target() {
            boolean isNative = false;
            for (StackTraceElement frame : new Throwable().getStackTrace()) isNative |= frame.isNativeMethod();
            System.out.println("native accessor: " + isNative);
        }
    }

    static class Initializer {
        static final int[] COMPARISON_COUNT = {0};

        static {
            Arrays.sort(new String[] {"e", "d", "c", "b", "a"}, (left, right) -> {
                COMPARISON_COUNT[0]++;
                return left.charAt(0) - right.charAt(0);
            });
        }
    }

    public static void main(String[] args) throws Exception {
        if (!"build".equals(System.getProperty("phase"))) {
            System.setProperty("java.util.Arrays.useLegacyMergeSort", "true");
            System.setProperty("jdk.reflect.useNativeAccessorOnly", "true");
        }
        System.out.println("comparisons: " + Initializer.COMPARISON_COUNT[0]);
        Target.class.getConstructor().newInstance();
    }
}
