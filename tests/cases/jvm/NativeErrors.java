// The exceptions that JNI functions throw, and the functions for reflection, regions and reference kinds.
// vm: --enable-native-access=ALL-UNNAMED
// native: nativeerrors.c
import java.lang.reflect.*;

public class NativeErrors {
    static int count;

    static native Object attempt(int which, Object argument);
    static native int unbound();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("nativeerrors");
        Object[] arguments = {
            null, null, null, null, null, new int[2], new int[2], new String[1], new String[1][], "a\u00e9\u20acz", "text",
            Runnable.class, new Object(), null, NativeErrors.class.getDeclaredField("count"), String.class.getConstructor(), null, null,
            null, null, null, null, null, null,
        };
        for (int which = 0; which < arguments.length; which++) {
            try {
                System.out.println(which + " " + attempt(which, arguments[which]));
            } catch (Throwable e) {
                System.out.println(which + " " + e.toString().replaceAll("[^ -~]", "?"));
            }
        }
        for (Runnable failing : new Runnable[] {NativeErrors::unbound, () -> System.load("/no/such/library.so")}) {
            try {
                failing.run();
            } catch (UnsatisfiedLinkError e) {
                System.out.println(e.getMessage());
            }
        }
    }
}
