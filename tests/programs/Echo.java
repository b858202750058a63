import java.util.List;

/** Prints its arguments, and the system property that each one names. */
public class Echo {
    public static void main(String[] args) {
        System.out.println(List.of(args));
        for (String name : args) {
            System.out.println(System.getProperty(name));
        }
    }

    static class NoMain {}

    static class Inherited extends Echo {}

    static class NoArguments {
        static void main() {
            System.out.println("static, no arguments");
        }
    }

    static class Instance {
        private final String kind = "instance";

        void main(String[] args) {
            System.out.println(kind.concat(", ").concat(args[0]));
        }
    }

    static class Throws {
        public static void main(String[] args) {
            throw new IllegalStateException("on purpose");
        }
    }

    static class FailsToInitialize {
        static final int NUMBER = Integer.parseInt("none");

        public static void main(String[] args) {}
    }

    static class Asserts {
        public static void main(String[] args) {
            assert args.length > 0 : "no arguments";
        }
    }

    static class OutlivesMain {
        public static void main(String[] args) {
            Thread main = Thread.currentThread();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            Thread.ofPlatform().daemon().start(() -> {
                while (true) {
                    Thread.onSpinWait();
                }
            });
            Thread.ofPlatform().start(() -> {
                try {
                    main.join();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
                System.out.println("main has ended");
            });
        }
    }

    static class Forks {
        public static void main(String[] args) throws Exception {
            String java = System.getProperty("java.home").concat("/bin/java");
            String path = System.getProperty("java.class.path");
            System.exit(new ProcessBuilder(java, "-cp", path, "Echo", "java.vm.name").inheritIO().start().waitFor());
        }
    }
}
