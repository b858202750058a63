// folds: WriteDuringStackWalk$Settings.step
// invalidates: yes
import java.lang.reflect.Field;

/** Invalidates the frames that a StackWalker has yet to fetch, and collects, in the middle of its walk. */
public class WriteDuringStackWalk {
    static final class Settings {
        final int step;

        Settings(int step) {
            this.step = step;
        }
    }

    static final Settings SETTINGS = new Settings(1);
    static int visitedCount;

    static int descend(int depth, Runnable innermost) {
        if (depth == 0) {
            innermost.run();
            return 0;
        }
        return descend(depth - 1, innermost) + SETTINGS.step;
    }

    static void visit(StackWalker.StackFrame frame) {
        if (!frame.getMethodName().equals("descend") || ++visitedCount != 40) return;
        try {
            Field step = Settings.class.getDeclaredField("step");
            step.setAccessible(true);
            step.setInt(SETTINGS, 3);
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
        System.gc();
    }

    public static void main(String[] args) {
        Runnable[] idle = {() -> {}, () -> {}, () -> {}};
        for (int round = 0; round < 300; round++) descend(100, idle[round % idle.length]);
        int sum = descend(600, () -> StackWalker.getInstance().forEach(WriteDuringStackWalk::visit));
        System.out.println(visitedCount + " frames, sum " + sum);
    }
}
