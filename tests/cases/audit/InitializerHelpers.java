// vm: -XX:+IgnoreUnrecognizedVMOptions -XX:ConstantFieldAction=deny
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/**
 * In a Java 8 class file, an initializer may leave its final fields to helper methods, as Scala's traits do. That is
 * initialization. The same helpers are denied once the initializer has ended, so this output is rjvm's own.
 */
public class InitializerHelpers {
    static String callHelper(Method helper, Object receiver) throws Exception {
        try {
            helper.invoke(receiver);
            return "written";
        } catch (InvocationTargetException exception) {
            return exception.getCause().getClass().getSimpleName();
        }
    }

    public static void main(String[] args) throws Exception {
        var holder = ClassDesc.of("Holder");
        byte[] bytes = ClassFile.of().build(holder, builder -> builder.withVersion(JAVA_8_VERSION, 0)
            .withField("shared", CD_int, ACC_STATIC | ACC_FINAL)
            .withField("own", CD_int, ACC_FINAL)
            .withMethodBody("setShared", MTD_void, ACC_STATIC, code -> code.bipush(1).putstatic(holder, "shared", CD_int).return_())
            .withMethodBody("setOwn", MTD_void, 0, code -> code.aload(0).bipush(2).putfield(holder, "own", CD_int).return_())
            .withMethodBody(CLASS_INIT_NAME, MTD_void, ACC_STATIC, code -> code.invokestatic(holder, "setShared", MTD_void).return_())
            .withMethodBody(INIT_NAME, MTD_void, 0, code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void)
                .aload(0).invokevirtual(holder, "setOwn", MTD_void).return_()));
        Class<?> type = MethodHandles.lookup().defineClass(bytes);
        Object instance = null;
        for (int count = 0; count < 10_000; count++) instance = type.getDeclaredConstructor().newInstance();
        System.out.println(type.getDeclaredField("shared").get(null) + " " + type.getDeclaredField("own").get(instance));
        System.out.println("static helper, later: " + callHelper(type.getDeclaredMethod("setShared"), null));
        System.out.println("instance helper, later: " + callHelper(type.getDeclaredMethod("setOwn"), instance));
    }
}
