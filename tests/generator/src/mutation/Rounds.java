import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * What a generated program extends: its threads, the order of its rounds, and the check of each read.
 *
 * <p>Rounds count from 1. A wait for round 0 is a rehearsal, which returns at once.
 */
public abstract class Rounds {
    /** Enough calls to get a method compiled. */
    protected static final int HOT = 130;
    /** The keys of the maps in a graph. */
    public static final java.util.List<String> KEYS = java.util.List.of("first", "second", "a third and longer key");

    private static int turns;

    /** A small number that the compiler cannot know. */
    public static int turn() {
        return turns++ & 0xff;
    }

    /** The object, in such a way that the compiler does not know it to be a constant. */
    public static <T> T hide(T object) {
        Object[] cells = new Object[2];
        int cell = turn() & 1;
        cells[cell] = object;
        @SuppressWarnings("unchecked")
        T same = (T) cells[cell];
        return same;
    }
    private static final Duration TIME_LIMIT = Duration.ofMinutes(1);
    private static final Unwind UNWIND = new Unwind();
    private static Object garbage;
    private static final MethodHandle[] THROWERS = new MethodHandle[2];
    private static int throwCount;

    static {
        try {
            MethodType type = MethodType.methodType(void.class, int.class);
            for (int i = 0; i < THROWERS.length; i++) {
                THROWERS[i] = MethodHandles.lookup().findVirtual(Rounds.class, "waitAndThrowHere", type);
            }
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** The last round whose writes are all made. They happen before a read that follows a read of this field. */
    public volatile int done;

    private final String threads;
    /** What each probe must give after each round. */
    private final int[][] expected;
    private final int[] waiting;
    private int written;
    private final AtomicReference<String> verdict = new AtomicReference<>();

    /** Thrown through a reader's frame. */
    public static final class Unwind extends Exception {
        private static final long serialVersionUID = 1;
    }

    /** {@code threads} has a {@code p} for each platform thread, and a {@code v} for each virtual one. */
    protected Rounds(String threads, String... histories) {
        this.threads = threads;
        expected = new int[histories.length][];
        Arrays.setAll(expected, i -> Arrays.stream(histories[i].split(" ")).mapToInt(Integer::parseInt).toArray());
        waiting = new int[expected[0].length];
    }

    protected abstract void act(int thread, Rounds r) throws Throwable;

    /** Gives "right", or the first wrong read. A thread that throws or hangs ends the VM, as the others wait for it. */
    final String run() throws InterruptedException {
        Thread[] started = new Thread[threads.length()];
        Arrays.setAll(started, i -> (threads.charAt(i) == 'v' ? Thread.ofVirtual() : Thread.ofPlatform()).start(() -> {
            try {
                act(i, this);
            } catch (Throwable thrown) {
                giveUp(thrown);
            }
        }));
        for (Thread thread : started) {
            if (!thread.join(TIME_LIMIT)) {
                Throwable hang = new AssertionError(thread + " hangs after round " + done);
                hang.setStackTrace(thread.getStackTrace());
                giveUp(hang);
            }
        }
        return verdict.get() == null ? "right" : verdict.get();
    }

    private static void giveUp(Throwable reason) {
        reason.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    /** Checks a read that came after the end of {@code round}. It may have raced with any later write. */
    public final void check(int probe, int round, int value) {
        int[] history = expected[probe];
        if (value < history[round] || value > history[history.length - 1]) {
            fail(probe, round, value);
        }
    }

    /** Checks what a writer read back. Nothing races with that. */
    public final void checkOwn(int probe, int round, int value) {
        if (value != expected[probe][round]) {
            fail(probe, round, value);
        }
    }

    private void fail(int probe, int round, int value) {
        int due = expected[probe][round];
        String kind = value < due ? "stale" : "wrong";
        verdict.compareAndSet(null, kind + " read: probe " + probe + " gave " + value + ", but round " + round + " left " + due);
    }

    /** Waits for the end of the round before, and gives {@code round}. */
    public final synchronized int begin(int round) throws InterruptedException {
        while (done < round - 1) {
            wait();
        }
        return round;
    }

    /** Waits until so many threads have arrived. */
    public final synchronized void meet(int round, int count) throws InterruptedException {
        while (waiting[round] < count) {
            wait();
        }
    }

    /** Waits for all other threads, and then for a time. Gives {@code round}. */
    public final int race(int round, int microseconds) throws InterruptedException {
        meet(arrive(round), threads.length());
        LockSupport.parkNanos(1000L * microseconds);
        return round;
    }

    /** The last of a round's writers ends it. */
    public final synchronized void end(int round, int writers) {
        if (++written == writers) {
            written = 0;
            done = round;
            notifyAll();
        }
    }

    /** Tells the others that one more thread waits, and gives {@code round}. */
    public final int arrive(int round) {
        if (round > 0) {
            synchronized (this) {
                waiting[round]++;
                notifyAll();
            }
        }
        return round;
    }

    /** Whether a running reader must go on. It lets the writer run on a machine with few processors. */
    public final boolean spins(int round, int turn) {
        if (turn % 1024 == 1023) {
            giveWay();
        }
        return done < round;
    }

    /** {@code Thread.yield} would not do: virtual threads that keep yielding can starve one that was just woken. */
    private static void giveWay() {
        LockSupport.parkNanos(50_000);
    }

    public final void waitOnMonitor(int round) throws InterruptedException {
        begin(arrive(round) + 1);
    }

    /** Throws from a frame of its own, which is not inlined. The handles alternate, to defeat value speculation. */
    public final void waitAndThrow(int round) throws Throwable {
        THROWERS[throwCount++ & 1].invokeExact(this, round);
    }

    private void waitAndThrowHere(int round) throws InterruptedException, Unwind {
        waitOnMonitor(round);
        throw UNWIND;
    }

    public final void park(int round) {
        for (arrive(round); done < round; ) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    public final void sleepInNativeCode(int round) {
        for (arrive(round); done < round; giveWay()) {
            Routes.sleep();
        }
    }

    /** Fills the young generation, so that the graph moves. */
    protected static void makeGarbage() {
        for (int i = 0; i < 256; i++) {
            garbage = new byte[8192];
        }
    }
}
