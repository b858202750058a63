import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.nio.file.Files;
import java.nio.file.Path;

/** Retargets a call site until the compiler's log, which is the argument, shows its caller at the lower tier. */
public class Retargeting {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();

    static int readLimit() throws Throwable {
        return (int) INVOKER.invokeExact();
    }

    static void retarget(int targetCount) throws Throwable {
        for (int limit = 0; limit < targetCount; limit++) {
            SITE.setTarget(MethodHandles.constant(int.class, limit));
            for (int call = 0; call < 200; call++) {
                if (readLimit() != limit) throw new AssertionError("stale target, expected " + limit);
            }
        }
    }

    public static void main(String[] args) throws Throwable {
        Path log = Path.of(args[0]);
        while (!Files.readString(log).contains("Retargeting.readLimit (draft):")) retarget(100);
        retarget(100);
    }
}
