// vm: --enable-native-access=ALL-UNNAMED --add-opens java.base/java.lang.ref=ALL-UNNAMED
// native: jdkupdates.c
// Calls the function that its first argument names. Each is absent from rjvm, or from some update of JDK 25.
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import javax.management.ObjectName;

public class JdkUpdates {
    static native int callKnownImport();

    static native void callUnknownImport();

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "import" -> {
                System.load(args[1]);
                System.out.println("processors: " + (callKnownImport() > 0));
                callUnknownImport();
            }
            case "referent" -> {
                // JDK 25.0.5 adds get0.
                Method method = Reference.class.getDeclaredMethod(Runtime.version().update() >= 5 ? "get0" : "get");
                method.setAccessible(true);
                Reference<String> reference = new WeakReference<>("referent");
                System.out.println(method.invoke(reference));
                reference.clear();
                System.out.println(method.invoke(reference));
            }
            case "recording" -> {
                // JDK 25.0.4 adds the bean.
                var server = ManagementFactory.getPlatformMBeanServer();
                var name = new ObjectName("jdk.management:type=HotSpotAOTCache");
                for (int i = 0; i < 2 && server.isRegistered(name); i++) {
                    System.out.println(server.invoke(name, "endRecording", null, null) + " " + new java.io.File(args[1]).exists());
                }
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
