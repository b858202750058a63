// vm: --enable-native-access=ALL-UNNAMED
// native: floatingpointmodes.c
// Java arithmetic ignores the floating-point modes of native code (JLS 15.4), and native code keeps them.
// The expected output follows from the JLS: HotSpot lets a mode that a native call sets change Java arithmetic.
import java.lang.foreign.*;
import java.lang.invoke.*;

public class FloatingPointModes {
    static volatile double one = 1, tiny = 0x1p-60, smallestNormal = Double.MIN_NORMAL, zero = 0, large = 1e300;

    /** Sets upward rounding, flush-to-zero, unmasked division by zero, and single x87 precision. */
    static native void setModes();

    static native void resetModes();

    static native String readModes();

    static native String callBackWithModes();

    static native String callBackOnNewThread();

    static native String callFunctionWithModes(long function);

    static boolean isArithmeticStandard() {
        return one + tiny == 1 && smallestNormal / 2 > 0 && one / zero == Double.POSITIVE_INFINITY
                && (float) (one + 0x1p-40) == 1 && large % (one + 6) == 1e300 % 7
                && Math.abs(Math.exp(one) - Math.E) <= Math.ulp(Math.E);
    }

    static void printArithmetic() {
        System.out.println("  standard arithmetic: " + isArithmeticStandard());
    }

    static void printModes(String label) {
        System.out.println(label + ": standard arithmetic " + isArithmeticStandard() + ", native " + readModes());
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("floatingpointmodes");
        printModes("after a library constructor");

        setModes();
        printModes("after a JNI call");
        Thread thread = new Thread(() -> printModes("in a new thread"));
        thread.start();
        thread.join();
        resetModes();

        int failureCount = 0;
        for (int i = 0; i < 20_000; i++) {
            setModes();
            failureCount += isArithmeticStandard() ? 0 : 1;
            resetModes();
        }
        System.out.println("failures in a hot loop: " + failureCount);

        Linker linker = Linker.nativeLinker();
        MemorySegment setter = SymbolLookup.loaderLookup().findOrThrow("set_modes");
        linker.downcallHandle(setter, FunctionDescriptor.ofVoid()).invokeExact();
        printModes("after a downcall");
        resetModes();
        linker.downcallHandle(setter, FunctionDescriptor.ofVoid(), Linker.Option.critical(false)).invokeExact();
        printModes("after a critical downcall");
        resetModes();

        System.out.println("after a JNI callback: " + callBackWithModes());
        System.out.println("after a callback on an attached thread: " + callBackOnNewThread());
        MethodHandle target = MethodHandles.lookup().findStatic(FloatingPointModes.class, "printArithmetic", MethodType.methodType(void.class));
        long stub = linker.upcallStub(target, FunctionDescriptor.ofVoid(), Arena.global()).address();
        System.out.println("after an upcall: " + callFunctionWithModes(stub));
    }
}
