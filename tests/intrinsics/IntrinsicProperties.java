// vm: -Xbatch -XX:CompileThreshold=4 -XX:+VerifyIR -XX:CompileOnly=*IntrinsicProbe*,Sample.*,jdk.internal.classfile.*
// vm: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
// vm: --add-opens=java.base/com.sun.crypto.provider=ALL-UNNAMED --add-opens=java.base/sun.security.provider=ALL-UNNAMED
// vm: --add-opens=java.base/java.lang=ALL-UNNAMED -Djdk.reflect.useNativeAccessorOnly=true
// javac: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import java.lang.reflect.Method;
import java.util.*;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Calls each method that has an intrinsic from compiled code and from the interpreter, with equal arguments, and compares
 * the outcomes. The arguments of the program are a seed and the rows of the intrinsics table.
 */
public class IntrinsicProperties {
    static final int GENERIC_SAMPLE_COUNT = 150, SPECIALIZED_SAMPLE_COUNT = 12;
    /** The bounds on specialized probes. Those past the minimum only search for a call without fallback. */
    static final int MIN_PROBE_COUNT = 8, MAX_PROBE_COUNT = 100;
    /** A probe that deoptimizes is compiled again within this many calls. */
    static final int MAX_CALL_COUNT = 5000;

    final Method method;
    final Specification specification;
    final String probeName;
    final Function<Object[], Object> reference;
    final SplittableRandom random;
    /** Whether a probe's first compiled call has returned. An intrinsic that falls back to its method deoptimizes that call. */
    boolean hasRunWithoutFallback;

    IntrinsicProperties(Method method, int index, long seed) throws Exception {
        this.method = method;
        specification = Specifications.find(method);
        probeName = "IntrinsicProbe" + index;
        reference = Probes.defineGeneric("InterpretedCaller", specification.entry());
        random = new SplittableRandom(seed * 31 + method.toString().hashCode());
    }

    public static void main(String[] arguments) throws Exception {
        var methods = new ArrayList<>(Specifications.UNSAFE_ACCESSORS);
        for (String row : Arrays.copyOfRange(arguments, 1, arguments.length)) methods.addAll(findMethods(row));
        boolean hasFailed = false;
        for (int index = 0; index < methods.size(); index++) {
            Method method = methods.get(index);
            String title = method.getDeclaringClass().getName() + "." + method.getName() + " " + Probes.getDescriptor(method);
            try {
                var properties = new IntrinsicProperties(method, index, Long.parseLong(arguments[0]));
                properties.checkAllProbes();
                System.out.println(properties.probeName + " " + title);
            } catch (Exception | AssertionError error) {
                System.out.println("FAILED " + title + ": " + error);
                hasFailed = true;
            }
        }
        System.exit(hasFailed ? 1 : 0);
    }

    /** {@code row} is a class, a dot, a name and a descriptor. */
    static List<Method> findMethods(String row) throws ClassNotFoundException {
        String[] parts = row.split("\\.");
        var methods = Stream.of(Class.forName(parts[0].replace('/', '.')).getDeclaredMethods())
            .filter(method -> parts[1].equals(method.getName() + Probes.getDescriptor(method)))
            .sorted(Comparator.comparing(Method::toString))
            .toList();
        if (methods.isEmpty()) throw new AssertionError("no method matches the row " + row);
        return methods;
    }

    void checkAllProbes() throws Exception {
        var probe = Probes.defineGeneric(probeName, specification.entry());
        for (int count = 0; count < GENERIC_SAMPLE_COUNT; count++) {
            long seed = random.nextLong();
            Outcome outcome = compareCalls(probe, "generic", seed, generateArguments(seed), generateArguments(seed));
            hasRunWithoutFallback |= count == 0 && outcome.endsCompiled;
        }
        for (int index = 0; specification.allowsConstants() && index < MAX_PROBE_COUNT; index++) {
            if (index >= MIN_PROBE_COUNT && hasRunWithoutFallback) break;
            checkSpecializedProbe(index == 0);
        }
        if (!hasRunWithoutFallback) throw new AssertionError("the first compiled call of each probe deoptimized");
    }

    /** Checks a probe that knows the values or the classes of some arguments. */
    void checkSpecializedProbe(boolean areAllConstant) throws Exception {
        long firstSeed = random.nextLong();
        Object[] firstExpected = generateArguments(firstSeed), firstActual = generateArguments(firstSeed);
        var bindings = new Probes.Binding[firstActual.length];
        Arrays.setAll(bindings, _ -> areAllConstant ? Probes.Binding.CONSTANT : Probes.Binding.values()[random.nextInt(3)]);
        var probe = Probes.define(probeName, specification.entry(), bindings, firstActual);
        String title = Arrays.toString(bindings);
        hasRunWithoutFallback |= compareCalls(probe, title, firstSeed, firstExpected, firstActual).endsCompiled;
        for (int count = 0; specification.allowsMixing() && !areAllConstant && count < SPECIALIZED_SAMPLE_COUNT; count++) {
            long seed = random.nextLong();
            Object[] expected = generateArguments(seed), actual = generateArguments(seed);
            for (int index = 0; index < bindings.length; index++) {
                if (!bindings[index].accepts(firstActual[index], actual[index])) {
                    expected[index] = firstExpected[index];
                    actual[index] = firstActual[index];
                }
            }
            compareCalls(probe, title, seed, expected, actual);
        }
    }

    Object[] generateArguments(long seed) throws Exception {
        return specification.generator().generate(new Sample(seed));
    }

    /** Repeats both calls until the probe's one starts in compiled code. Each call has its own copy of the arguments. */
    Outcome compareCalls(Function<Object[], Object> probe, String title, long seed, Object[] expectedArguments, Object[] actualArguments) throws Exception {
        for (int count = 0; count < MAX_CALL_COUNT; count++) {
            Outcome expected = call(reference, expectedArguments), actual = call(probe, actualArguments);
            if (expected.startsCompiled) throw new AssertionError("the reference call was compiled");
            if (!Arrays.deepEquals(expected.observations, actual.observations)) {
                throw new AssertionError("probe %s, sample %d%n  arguments %s%n  expected %s%n  actual   %s".formatted(
                    title, seed, format(actualArguments), format(expected.observations), format(actual.observations)));
            }
            if (actual.startsCompiled) return actual;
        }
        throw new AssertionError("probe " + title + " was not compiled after " + MAX_CALL_COUNT + " calls");
    }

    record Outcome(boolean startsCompiled, boolean endsCompiled, Object[] observations) {}

    Outcome call(Function<Object[], Object> caller, Object[] arguments) throws Exception {
        int count = arguments.length;
        Object[] frame = Arrays.copyOf(arguments, count + 2, Object[].class);
        Object result;
        try {
            result = caller.apply(frame);
        } catch (Exception | OutOfMemoryError thrown) {
            return new Outcome((boolean) frame[count], false, new Object[] {thrown.toString(), Specification.selectArrays(arguments)});
        }
        return new Outcome((boolean) frame[count], (boolean) frame[count + 1], new Object[] {specification.observer().observe(arguments, result)});
    }

    static String format(Object[] values) {
        return Arrays.deepToString(values).replaceAll("((?:-?\\w+, ){12})(?:-?\\w+, )+", "$1... ");
    }
}
