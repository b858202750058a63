// An agent that replaces one string constant in a class, and a program that prints it.
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;

public class Agent {
    static class Subject {
        static String text() { return "original"; }
    }

    public static void premain(String replacement, Instrumentation instrumentation) {
        System.out.println("premain " + replacement + ", size " + instrumentation.getObjectSize(new long[4]));
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (!name.equals("Agent$Subject") || loader != ClassLoader.getSystemClassLoader()) return null;
                return new String(bytes, StandardCharsets.ISO_8859_1).replace("original", replacement).getBytes(StandardCharsets.ISO_8859_1);
            }
        });
    }

    public static void main(String[] args) {
        System.out.println(Subject.text());
    }
}
