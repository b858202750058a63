// StackWalker and stack traces: batches, hidden and reflective frames, callers, and frames that were inlined.
import static java.lang.StackWalker.Option.*;

import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

public class StackWalking {
    static final StackWalker WALKER = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

    static class Callee {
        static Class<?> caller() { return WALKER.getCallerClass(); }
    }

    static class Failure extends RuntimeException {
        Failure() { this("made"); }
        Failure(String message) { super(message); }
    }

    static <T> T nested(int depth, Supplier<T> action) {
        return depth == 0 ? action.get() : nested(depth - 1, action);
    }

    public static List<String> names(StackWalker walker) {
        return walker.walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).toList());
    }

    static int line() { return WALKER.walk(frames -> frames.skip(1).findFirst()).get().getLineNumber(); }

    static int inlined(int value) { return value % 1000 == 999 ? line() : 0; }

    public static void main(String[] args) throws Exception {
        System.out.println(Callee.caller());
        System.out.println("depth " + nested(300, () -> WALKER.walk(frames -> frames.count())));
        System.out.println(nested(1, () -> names(WALKER)));
        System.out.println("hidden " + nested(0, () -> names(StackWalker.getInstance(SHOW_HIDDEN_FRAMES))));
        var names = StackWalking.class.getMethod("names", StackWalker.class);
        System.out.println(names.invoke(null, WALKER) + " " + names.invoke(null, StackWalker.getInstance(SHOW_REFLECT_FRAMES)));

        StackWalker.StackFrame top = WALKER.walk(frames -> frames.findFirst()).get();
        System.out.println(top + " " + top.getDescriptor() + " " + top.getDeclaringClass() + " " + top.isNativeMethod());
        var classesOnly = StackWalker.getInstance(Set.of(DROP_METHOD_INFO));
        System.out.println(classesOnly.<List<String>>walk(frames -> frames.map(StackWalker.StackFrame::getClassName).toList()));
        System.out.println("walk in a walk " + nested(20, () -> WALKER.walk(frames -> frames.mapToInt(frame -> Callee.caller() == StackWalking.class ? 1 : 0).sum())));

        int lines = 0;
        for (int i = 0; i < 100_000; i++) lines += inlined(i);
        System.out.println("lines " + lines);

        System.out.println(List.of(nested(1, Failure::new).getStackTrace()));
        System.out.println("longest trace " + nested(2000, Failure::new).getStackTrace().length);
        try {
            System.arraycopy(new int[1], 0, new long[1], 0, 1);
        } catch (ArrayStoreException e) {
            System.out.println(e.getMessage() + " " + e.getStackTrace()[0]);
        }
    }
}
