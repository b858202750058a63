import java.util.spi.ToolProvider;

/** Runs javac once for each argument, which holds javac's own arguments, one to a line. One warm JVM does them all. */
final class CompileEach {
    private CompileEach() {}

    public static void main(String[] jobs) {
        ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
        for (String job : jobs) {
            if (javac.run(System.out, System.err, job.split("\n")) != 0) {
                System.exit(1);
            }
        }
    }
}
