// vm: -XX:MaxMetaspaceSize=6m
// At the limit, unreachable and softly reachable classes are unloaded before OutOfMemoryError is thrown.
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.util.*;

public class MetaspaceReclaimed {
    static final int CLASS_COUNT = 12_000;

    static class Payload {}

    static class Loader extends ClassLoader {
        Class<?> defineFrom(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    enum Reachability { UNREACHABLE, SOFT, STRONG }

    /** Returns null if all classes were defined. */
    static OutOfMemoryError defineClasses(byte[] bytes, Reachability reachability) {
        List<Object> retained = new ArrayList<>();
        try {
            for (int index = 0; index < CLASS_COUNT; index++) {
                Class<?> defined = new Loader().defineFrom(bytes);
                if (reachability != Reachability.UNREACHABLE) {
                    retained.add(reachability == Reachability.SOFT ? new SoftReference<>(defined) : defined);
                }
            }
            return null;
        } catch (OutOfMemoryError error) {
            retained.clear();
            return error;
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream in = MetaspaceReclaimed.class.getResourceAsStream("MetaspaceReclaimed$Payload.class")) {
            bytes = in.readAllBytes();
        }
        for (Reachability reachability : List.of(Reachability.SOFT, Reachability.STRONG, Reachability.UNREACHABLE)) {
            OutOfMemoryError error = defineClasses(bytes, reachability);
            System.out.println(reachability + ": " + (error == null ? "defined all classes" : error.getMessage()));
        }
    }
}
