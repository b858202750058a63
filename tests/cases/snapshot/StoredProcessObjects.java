// vm: --enable-native-access=ALL-UNNAMED
// build-time: StoredProcessObjects,StoredProcessObjects$Derived
// build-fails: path: StoredProcessObjects.GENERATOR
// build-fails: path: StoredProcessObjects.CURRENCY
// build-fails: path: StoredProcessObjects.STRLEN
// build-fails: path: StoredProcessObjects.POINTER
// build-fails: StoredProcessObjects.ADDRESS cannot be stored: it holds a native address
// build-fails: --initialize-at-run-time=StoredProcessObjects$Derived
import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.security.SecureRandom;
import java.util.Currency;
import java.util.random.RandomGenerator;

public class StoredProcessObjects {
    record Pointer(long address) {}

    static class RunTimeToken { static final long VALUE = new SecureRandom().nextLong(); }

    static class Derived { static final long VALUE = RunTimeToken.VALUE + 1; }

    static final RandomGenerator GENERATOR = RandomGenerator.getDefault();
    static final Currency CURRENCY = Currency.getInstance("EUR");
    static final MethodHandle STRLEN = Linker.nativeLinker().downcallHandle(
            Linker.nativeLinker().defaultLookup().findOrThrow("strlen"), FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
    static final long ADDRESS = Arena.global().allocate(8).address();
    static final Pointer POINTER = new Pointer(ADDRESS);

    public static void main(String[] args) {
        System.out.println(Derived.VALUE != RunTimeToken.VALUE);
    }
}
