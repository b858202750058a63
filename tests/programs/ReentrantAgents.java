// Two agents that print which classes they are shown while the first one's transformer loads and retransforms classes.
import java.lang.instrument.*;
import java.security.ProtectionDomain;

public class ReentrantAgents {
    static class Trigger {}

    static class Loaded {}

    static class Retransformed {}

    record Transformer(String agent, boolean canRetransform, Instrumentation instrumentation) implements ClassFileTransformer {
        @Override
        public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            if (name == null || !name.startsWith("ReentrantAgents$")) return null;
            System.out.println(String.join(" ", agent, String.valueOf(canRetransform), name));
            if (name.endsWith("Trigger") && agent.equals("first") && !canRetransform) {
                new Loaded();
                try {
                    instrumentation.retransformClasses(Retransformed.class);
                } catch (UnmodifiableClassException error) {
                    System.out.println(error);
                }
            }
            return null;
        }
    }

    public static void premain(String agent, Instrumentation instrumentation) {
        new Retransformed();
        instrumentation.addTransformer(new Transformer(agent, true, instrumentation), true);
        instrumentation.addTransformer(new Transformer(agent, false, instrumentation), false);
    }

    public static void main(String[] arguments) {
        new Trigger();
    }
}
