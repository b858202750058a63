// vm: --enable-native-access=ALL-UNNAMED
// native: nativeprocessstate.c
// Signal masks, signal handlers and exit handlers that native code has set up, before the VM starts or afterwards.
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

public class NativeProcessState {
    int value = 1;

    static native int readProtectedPage();

    static native void installForwardingHandler();

    static native boolean isMaskRestoredByDetach();

    static native void joinWorkerAtExit();

    static int readValue(NativeProcessState holder) {
        // The native call gives the compiled method a frame, so its null check is implicit.
        Thread.yield();
        return holder.value;
    }

    static void failCompiledNullCheck() {
        NativeProcessState holder = new NativeProcessState();
        for (int i = 0; i < 10_000; i++) {
            readValue(holder);
        }
        try {
            readValue(null);
        } catch (NullPointerException e) {
            System.out.println("  caught NullPointerException");
        }
    }

    static void runScenario(String scenario) throws Exception {
        System.loadLibrary("nativeprocessstate");
        switch (scenario) {
            case "inherited-mask" -> {
                failCompiledNullCheck();
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("  shutdown hook ran")));
                new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
                Thread.sleep(60_000);
            }
            case "earlier-handler" -> {
                failCompiledNullCheck();
                System.out.println("  read " + readProtectedPage());
            }
            case "forwarding-handler" -> {
                installForwardingHandler();
                failCompiledNullCheck();
                System.out.println("  read " + readProtectedPage());
            }
            case "detach" -> System.out.println("  mask restored: " + isMaskRestoredByDetach());
            case "return" -> joinWorkerAtExit();
            case "exit" -> System.exit(3);
            case "halt" -> Runtime.getRuntime().halt(4);
            default -> throw new IllegalArgumentException(scenario);
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            runScenario(args[0]);
            return;
        }
        String libraryPath = System.getProperty("java.library.path");
        for (String scenario : "inherited-mask earlier-handler forwarding-handler detach return exit halt".split(" ")) {
            System.out.println(scenario);
            ProcessBuilder builder = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-Xbatch", "--enable-native-access=ALL-UNNAMED", "-Djava.library.path=" + libraryPath,
                    "-cp", System.getProperty("java.class.path"), "NativeProcessState", scenario).inheritIO();
            builder.environment().put("LD_PRELOAD", Path.of(libraryPath, "libnativeprocessstate.so").toString());
            builder.environment().put("SCENARIO", scenario);
            Process child = builder.start();
            System.out.println(child.waitFor(50, TimeUnit.SECONDS) ? "  exit status " + child.exitValue() : "  timeout");
            child.destroyForcibly();
        }
    }
}
