import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;

/** Only the this_class entry denotes a hidden class. The same name in a descriptor denotes an ordinary class. */
public class HiddenClassVerification {
    static class Namesake {}

    static final ClassDesc SELF = ClassDesc.of(Namesake.class.getName());

    /** The locals are this and an ordinary Namesake. */
    static void verify(String title, Consumer<CodeBuilder> body) throws Exception {
        System.out.print(title + ":");
        for (int version : new int[] {JAVA_5_VERSION, JAVA_25_VERSION}) {
            byte[] bytes = ClassFile.of().build(SELF, type -> type.withVersion(version, 0)
                    .withField("count", CD_int, 0).withField("instance", SELF, ACC_STATIC)
                    .withMethodBody("test", MethodTypeDesc.of(CD_void, SELF), 0, body.andThen(CodeBuilder::return_)));
            try {
                MethodHandles.lookup().defineHiddenClass(bytes, true);
                System.out.print(" verified");
            } catch (LinkageError error) {
                System.out.print(" " + error.getClass().getName());
            }
        }
        System.out.println();
    }

    public static void main(String[] args) throws Exception {
        verify("own field of this", code -> code.aload(0).getfield(SELF, "count", CD_int));
        verify("own field of a parameter", code -> code.aload(1).getfield(SELF, "count", CD_int));
        verify("own field after a cast", code -> code.aload(1).checkcast(SELF).getfield(SELF, "count", CD_int));
        verify("own field of a field's value", code -> code.getstatic(SELF, "instance", SELF).getfield(SELF, "count", CD_int));
        verify("own method of a parameter", code -> code.aload(1).invokevirtual(SELF, "run", MTD_void));
        verify("invokespecial on this", code -> code.aload(0).invokespecial(SELF, "run", MTD_void));
        verify("invokespecial on a parameter", code -> code.aload(1).invokespecial(SELF, "run", MTD_void));
        verify("this as a field's value", code -> code.aload(0).putstatic(SELF, "instance", SELF));
        verify("parameter as a field's value", code -> code.aload(1).putstatic(SELF, "instance", SELF));
        verify("this as an argument", code -> code.aload(0).invokestatic(SELF, "take", MethodTypeDesc.of(CD_void, SELF)));
        verify("new instance as a receiver", code -> code.new_(SELF).dup().invokespecial(SELF, INIT_NAME, MTD_void).getfield(SELF, "count", CD_int));
        verify("new array's element", code -> code.iconst_1().anewarray(SELF).iconst_0().aaload().getfield(SELF, "count", CD_int));
        verify("named array's element", code -> code.aconst_null().checkcast(SELF.arrayType()).iconst_0().aaload().getfield(SELF, "count", CD_int));
    }
}
