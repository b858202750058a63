// An agent that changes classes whose methods are hot, running or overridden, and a program that prints what they do.
import com.sun.tools.attach.VirtualMachine;
import java.lang.classfile.*;
import java.lang.classfile.attribute.NestHostAttribute;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.constant.ConstantDescs;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.*;

public class Redefiner {
    static Instrumentation instrumentation;
    /** What the transformer appends to each string constant. */
    static volatile String suffix = "+0";

    interface Named {
        default String name() { return "interface"; }
    }

    static class Base {
        protected String inherited() { return "base"; }
    }

    static class Subject extends Base implements Named {
        private final String field;

        Subject() { field = "field"; }

        private static String secret() { return "secret"; }

        @Override
        protected String inherited() {
            Supplier<String> lambda = () -> "lambda";
            try {
                return List.of(super.inherited(), secret(), lambda.get(), name()).get(4);
            } catch (IndexOutOfBoundsException expected) {
                return List.of(super.inherited(), secret(), lambda.get(), name(), field).toString();
            }
        }

        static String around(Callable<?> change) throws Exception {
            change.call();
            return List.of("running", secret()).toString();
        }
    }

    static final Base CONSTANT = new Subject();
    static final MethodHandle HANDLE;

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Subject.class, "secret", MethodType.methodType(String.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static byte[] change(byte[] bytes, ClassTransform transform) {
        return ClassFile.of(ClassFile.ConstantPoolSharingOption.NEW_POOL).transformClass(ClassFile.of().parse(bytes), transform);
    }

    static byte[] append(byte[] bytes, String suffix) {
        return change(bytes, ClassTransform.transformingMethodBodies((code, element) -> {
            if (element instanceof ConstantInstruction constant && constant.constantValue() instanceof String text) code.ldc(text + suffix);
            else code.with(element);
        }));
    }

    public static void premain(String options, Instrumentation given) { agentmain(options, given); }

    public static void agentmain(String options, Instrumentation given) { instrumentation = given; }

    static String read() throws Throwable {
        return String.join(" ", CONSTANT.inherited(), new Subject().field, (String) HANDLE.invokeExact());
    }

    static void show() throws Throwable {
        var seen = new LinkedHashSet<String>();
        for (int i = 0; i < 600; i++) seen.add(read());
        System.out.println(seen);
    }

    static Object retransform(String next) throws UnmodifiableClassException {
        suffix = next;
        instrumentation.retransformClasses(Subject.class, Named.class);
        return next;
    }

    static void redefine(Class<?> type, byte[] bytes) {
        try {
            instrumentation.redefineClasses(new ClassDefinition(type, bytes));
        } catch (Exception e) {
            System.out.println(e);
        } catch (LinkageError e) {
            System.out.println(e.getClass());
        }
    }

    public static void main(String[] args) throws Throwable {
        if (instrumentation == null) {
            VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
            self.loadAgent("agent.jar");
            self.detach();
        }
        show();
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (name.equals("java/util/OptionalInt") || name.matches("Redefiner.(Subject|Named|Late)")) return append(bytes, suffix);
                return null;
            }
        }, true);
        for (String next : List.of("+1", "+2")) {
            System.out.println(Subject.around(() -> retransform(next)));
            show();
        }

        System.out.println(Late.text() + " " + OptionalInt.empty());
        suffix = "+3";
        instrumentation.retransformClasses(Late.class, OptionalInt.class, Object.class);
        System.out.println(Late.text() + " " + OptionalInt.empty());

        byte[] original = Redefiner.class.getResourceAsStream("Redefiner$Subject.class").readAllBytes();
        redefine(Subject.class, append(original, "!"));
        show();
        retransform("+4");
        redefine(Subject.class, change(original, ClassTransform.endHandler(type -> type.withField("more", ConstantDescs.CD_int, 0))));
        redefine(Subject.class, change(original, ClassTransform.dropping(it -> it instanceof MethodModel method && method.methodName().equalsString("around"))));
        redefine(Subject.class, change(original, ClassTransform.dropping(it -> it instanceof Interfaces)));
        redefine(Subject.class, change(original, ClassTransform.transformingMethods((method, element) -> {
            if (element instanceof CodeModel) method.withCode(code -> code.iconst_0().athrow());
            else method.with(element);
        })));
        redefine(Subject.class, change(original, ClassTransform.dropping(it -> it instanceof NestHostAttribute)));
        redefine(Subject.class, Arrays.copyOf(original, 100));
        redefine(Base.class, original);
        redefine(int[].class, original);
        show();
    }

    static class Late {
        static String text() { return "late"; }
    }
}
