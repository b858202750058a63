package rjvm.jcstress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.reflect.Field;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.Z_Result;
import sun.misc.Unsafe;

/** What jcstress's samples leave out: the memory effects of Unsafe, on plain, final and folded fields. */
@SuppressWarnings("removal")
public final class UnsafeTests {
    static final Unsafe UNSAFE;
    static final long X, Y, FIXED;

    static {
        try {
            Field instance = Unsafe.class.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            UNSAFE = (Unsafe) instance.get(null);
            X = UNSAFE.objectFieldOffset(Cells.class.getDeclaredField("x"));
            Y = UNSAFE.objectFieldOffset(Cells.class.getDeclaredField("y"));
            FIXED = UNSAFE.objectFieldOffset(Cells.class.getDeclaredField("fixed"));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private UnsafeTests() {}

    static class Cells {
        int x, y;
        final int fixed = Integer.signum(0);
    }

    @JCStressTest
    @Outcome(id = "0, 0", expect = FORBIDDEN)
    @Outcome(expect = ACCEPTABLE)
    @State
    public static class VolatileAndFenceOrderStoreAndLoad extends Cells {
        @Actor
        public void first(II_Result r) {
            UNSAFE.putIntVolatile(this, X, 1);
            r.r1 = UNSAFE.getIntVolatile(this, Y);
        }

        @Actor
        public void second(II_Result r) {
            y = 1;
            UNSAFE.fullFence();
            r.r2 = x;
        }
    }

    @JCStressTest
    @Outcome(id = "1, 0", expect = FORBIDDEN)
    @Outcome(expect = ACCEPTABLE)
    @State
    public static class AnOrderedStorePublishesARewrittenFinal extends Cells {
        @Actor
        public void writer() {
            UNSAFE.putInt(this, FIXED, 1);
            UNSAFE.putOrderedInt(this, Y, 1);
        }

        @Actor
        public void reader(II_Result r) {
            r.r2 = fixed;
            r.r1 = UNSAFE.getIntVolatile(this, Y);
            r.r2 = fixed;
        }
    }

    @JCStressTest
    @Outcome(id = "3, 1", expect = ACCEPTABLE)
    @Outcome(expect = FORBIDDEN)
    @State
    public static class UpdatesAreAtomic extends Cells {
        void update(int amount) {
            UNSAFE.getAndAddInt(this, FIXED, amount);
            if (UNSAFE.compareAndSwapInt(this, X, 0, amount)) {
                UNSAFE.getAndAddInt(this, Y, 1);
            }
        }

        @Actor
        public void first() {
            update(1);
        }

        @Actor
        public void second() {
            update(2);
        }

        @Arbiter
        public void outcome(II_Result r) {
            r.r1 = fixed;
            r.r2 = y;
        }
    }

    /** The field changes seldom enough for the reader to be compiled with its value. */
    @JCStressTest
    @Outcome(id = "true", expect = ACCEPTABLE)
    @Outcome(expect = FORBIDDEN)
    @State
    public static class AFoldedFinalIsAsNewAsWhatWasPublished {
        static final Cells CONSTANT = new Cells();
        static int calls;
        static volatile int published;

        @Actor
        public void writer() {
            if (++calls % 500_000 == 0) {
                published = UNSAFE.getAndAddInt(CONSTANT, FIXED, 1) + 1;
            }
        }

        @Actor
        public void reader(Z_Result r) {
            r.r1 = published <= CONSTANT.fixed;
        }
    }
}
