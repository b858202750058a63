// An agent that redefines classes with other InnerClasses and EnclosingMethod attributes, and prints what reflection shows.
import java.lang.classfile.*;
import java.lang.classfile.attribute.*;
import java.lang.constant.*;
import java.lang.instrument.*;
import java.util.*;

public class NestingRedefiner {
    static Instrumentation instrumentation;

    static class Outer {
        static class Member {}
    }

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    static void printNesting() {
        Class<?> type = Outer.Member.class;
        System.out.println(Arrays.asList(type.getSimpleName(), type.getModifiers(), type.getDeclaringClass(), type.getEnclosingMethod(),
            List.of(Outer.class.getDeclaredClasses())));
    }

    /** Replaces the InnerClasses attribute of {@code type} with {@code attributes}, in a new constant pool. */
    static void redefine(Class<?> type, ClassElement... attributes) throws Exception {
        var context = ClassFile.of(ClassFile.ConstantPoolSharingOption.NEW_POOL);
        var model = context.parse(type.getResourceAsStream(type.getName() + ".class").readAllBytes());
        var transform = ClassTransform.dropping(InnerClassesAttribute.class::isInstance)
            .andThen(ClassTransform.endHandler(builder -> List.of(attributes).forEach(builder)));
        instrumentation.redefineClasses(new ClassDefinition(type, context.transformClass(model, transform)));
    }

    public static void main(String[] arguments) throws Exception {
        printNesting();
        var renamed = InnerClassInfo.of(ClassDesc.of(Outer.Member.class.getName()), Optional.of(ClassDesc.of(Outer.class.getName())),
            Optional.of("Renamed"), ClassFile.ACC_FINAL);
        redefine(Outer.Member.class, InnerClassesAttribute.of(renamed),
            EnclosingMethodAttribute.of(ClassDesc.of("NestingRedefiner"), Optional.of("printNesting"), Optional.of(ConstantDescs.MTD_void)));
        printNesting();
        redefine(Outer.class);
        redefine(Outer.Member.class);
        printNesting();
    }
}
