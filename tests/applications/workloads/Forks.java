package workloads;

import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** JMH: a benchmark in forked VMs, which must be of the same kind as the one that forks them. */
@Fork(2)
@Warmup(iterations = 1, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 2, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@State(Scope.Thread)
public class Forks {
    private static final String VM_NAME = System.getProperty("java.vm.name");

    private int number = 12345;

    public Forks() {}

    @Setup
    public void checkVm() {
        if (!VM_NAME.equals(System.getProperty("parent"))) {
            throw new IllegalStateException("the fork runs on " + VM_NAME);
        }
    }

    @Benchmark
    public String format() {
        return Integer.toString(number);
    }

    public static void main(String[] args) throws RunnerException {
        RunResult result = new Runner(new OptionsBuilder()
                .jvmArgsAppend("-Dparent=" + VM_NAME)
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT)
                .build()).runSingle();
        System.out.println(result.getPrimaryResult().getSampleCount() + " samples");
    }
}
