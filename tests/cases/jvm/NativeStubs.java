// Calls to JNI functions from interpreted and compiled code: arguments, results, locks and local references.
// vm: --enable-native-access=ALL-UNNAMED
// native: nativestubs.c
public class NativeStubs {
    int counted;

    native double weigh(byte a, float b, int[] c, double d, char e, Object absent, short f, long g, float h, float i, double j,
        float k, double l, float m, float n, int[] o, double p, boolean collects);
    static native boolean asBoolean(long bits);
    static native byte asByte(long bits);
    static native char asChar(long bits);
    static native short asShort(long bits);
    static native void bind(boolean adds);
    synchronized native void count(boolean fails);
    static native Object fail();
    static native Object nest(int depth, Object text);

    static void churn() { System.gc(); }

    static long narrowed(long bits) { return (asBoolean(bits) ? 1 : 0) + 3L * asByte(bits) + 5L * asChar(bits) + 7L * asShort(bits); }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("nativestubs");
        NativeStubs stubs = new NativeStubs();
        double weight = 0;
        for (int i = 0; i < 30_000; i++) {
            weight += stubs.weigh((byte) -i, i, new int[] {i}, 0.5, (char) -i, null, (short) -i, (long) i << 20, 1, 2, 3, 4, 5, 6, 7,
                new int[] {-i}, i, i % 9999 == 0);
        }
        System.out.println(weight);

        for (boolean adds : new boolean[] {false, true, false}) {
            bind(adds);
            long sum = 0;
            for (long i = 0; i < 10_000; i++) sum += narrowed(i * 0x1234_5678_9abcL);
            System.out.println(sum);
        }

        Thread[] threads = new Thread[4];
        for (int t = 0; t < threads.length; t++) {
            threads[t] = (t % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(() -> {
                for (int i = 0; i < 10_000; i++) {
                    try {
                        stubs.count(i % 100 == 0);
                    } catch (IllegalStateException e) {
                        if (Thread.holdsLock(stubs)) System.out.println("still locked");
                    }
                }
            });
        }
        for (Thread thread : threads) thread.join();
        System.out.println(stubs.counted);

        for (int i = 0; i < 2; i++) {
            try {
                fail();
            } catch (IllegalStateException e) {
                System.out.println(e.getMessage() + " " + java.util.Arrays.asList(e.getStackTrace()).subList(0, 2));
            }
        }
        System.out.println(nest(3, new StringBuilder("outer")));
    }
}
