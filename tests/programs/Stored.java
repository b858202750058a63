import java.io.File;
import java.nio.file.Path;
import java.util.Locale;
import java.util.TimeZone;
import java.util.logging.Logger;
import rjvm.aot.AOTRuntimeSetup;
import rjvm.aot.AOTSafeClassInitializer;
import rjvm.aot.Feature;

/** Prints the part that its argument names. Which classes are stored is up to the flags of the build. */
public class Stored {
    static final String PHASE = "phase";

    @AOTSafeClassInitializer
    static class Annotated {
        static final String BUILT = System.getProperty(PHASE);
        static String started = "never";

        @AOTRuntimeSetup
        static void setUp() {
            started = System.getProperty(PHASE);
        }
    }

    static class Plain {}

    @AOTSafeClassInitializer
    static class OnPlain extends Plain {}

    static class Logs {
        static final Logger LOGGER = Logger.getLogger("stored");
    }

    static class KillsItsProcess {
        static {
            try {
                new ProcessBuilder("sh", "-c", "kill -9 " + ProcessHandle.current().pid()).start().waitFor();
            } catch (java.io.IOException | InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static class Session {}

    static class Sessions {
        static final Object CURRENT = new Session();
    }

    static class Base {
        int hits = 3;
    }

    static class Account extends Base {
        Object connection = new Thread();
        String owner = "builder";
    }

    static class Accounts {
        static final Account FIRST = new Account();
        static String summary = "pending";
    }

    static class Scrub implements Feature {
        static Feature.Hooks kept;
        boolean sawAccount;

        @Override
        public void configure(Feature.Hooks hooks) throws Exception {
            kept = hooks;
            hooks.transformField(Account.class.getDeclaredField("connection"), (account, thread) -> null);
            hooks.transformField(Accounts.class.getDeclaredField("summary"), new Transformer() {
                @Override
                public boolean isAvailable() {
                    return sawAccount && !Boolean.getBoolean("never");
                }

                @Override
                public Object transform(Object receiver, Object value) {
                    if (Boolean.getBoolean("late")) {
                        kept.replaceObjects(object -> object);
                    }
                    return "delayed";
                }
            });
            hooks.beforeReading(Base.class, (type, transformers) -> {
                sawAccount |= type == Account.class;
                if (type == Base.class) {
                    transformers.transformField(type.getDeclaredFields()[0], (base, hits) -> (Integer) hits + 1);
                }
            });
            hooks.replaceObjects(object -> "builder".equals(object) ? "nobody" : object);
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println(switch (args[0]) {
            case "annotated" -> Annotated.BUILT + " " + Annotated.started;
            case "unannotated" -> new OnPlain().getClass().getName();
            case "features" -> Accounts.FIRST.connection + " " + Accounts.FIRST.hits + " " + Accounts.FIRST.owner + " "
                    + Accounts.summary;
            case "source" -> Stored.class.getProtectionDomain().getCodeSource().getLocation();
            default -> String.join(" ", System.getProperty(PHASE), System.getenv("PHASE"),
                    new File("").getAbsolutePath(), Path.of("").toAbsolutePath().toString(),
                    TimeZone.getDefault().getID(), Locale.getDefault().toString(), String.format("%.1f", 0.5),
                    "" + Runtime.getRuntime().availableProcessors(), "" + (Runtime.getRuntime().maxMemory() >> 20),
                    "" + Logger.getLogger("").getLevel());
        });
    }
}
