// folds: SpecializedRootDies$Scale.factor
// Code is specialized for the one receiver that a call has had. That must not keep the object alive.
import java.lang.ref.WeakReference;

public class SpecializedRootDies {
    static final class Scale {
        private final int factor;

        Scale(int factor) { this.factor = factor; }

        int apply(int x) { return x * factor; }
    }

    static Scale current;

    static long sum() {
        long sum = 0;
        for (int x = 0; x < 100; x++) sum += current.apply(x);
        return sum;
    }

    static WeakReference<Scale> use(int factor) {
        current = new Scale(factor);
        long total = 0;
        for (int i = 0; i < 20_000; i++) total += sum();
        System.out.println(total);
        WeakReference<Scale> reference = new WeakReference<>(current);
        current = null;
        return reference;
    }

    public static void main(String[] args) throws InterruptedException {
        for (int factor = 2; factor < 5; factor++) {
            WeakReference<Scale> reference = use(factor);
            // A compilation that is under way may hold the object a little longer.
            for (int attempt = 0; attempt < 100 && !reference.refersTo(null); attempt++) {
                System.gc();
                Thread.sleep(10);
            }
            System.out.println("collected: " + reference.refersTo(null));
        }
    }
}
