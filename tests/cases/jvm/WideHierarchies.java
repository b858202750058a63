// Hierarchies with more virtual methods than one class can declare, and with more paths to an interface than classes.
// The expected output follows from the JVMS: HotSpot walks each of those paths, and does not finish.
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.util.function.Consumer;
import java.util.function.IntSupplier;

public class WideHierarchies extends ClassLoader {
    static final MethodTypeDesc GIVES_INT = MethodTypeDesc.of(CD_int);
    static final int METHODS = 22_000, LEVELS = 48;

    Class<?> define(String name, Consumer<ClassBuilder> members) {
        byte[] bytes = ClassFile.of().build(ClassDesc.of(name), members);
        return defineClass(name, bytes, 0, bytes.length);
    }

    static ClassBuilder extend(ClassBuilder type, ClassDesc parent) {
        return type.withSuperclass(parent).withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
            code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_());
    }

    long sum(String name, ClassDesc parent, ClassDesc marker, Consumer<CodeBuilder> body) throws Exception {
        IntSupplier supplier = (IntSupplier) define(name, type -> extend(type, parent)
            .withInterfaceSymbols(ClassDesc.of(IntSupplier.class.getName()), marker)
            .withMethodBody("getAsInt", GIVES_INT, ACC_PUBLIC, body)).getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 20_000; i++) sum += supplier.getAsInt();
        return sum;
    }

    public static void main(String[] args) throws Exception {
        WideHierarchies loader = new WideHierarchies();
        for (int level = 0; level < 3; level++) {
            int at = level;
            loader.define("Wide" + at, type -> {
                extend(type, at == 0 ? CD_Object : ClassDesc.of("Wide" + (at - 1)));
                for (int i = 0; i < METHODS; i++) {
                    type.withMethod(Integer.toString(at * METHODS + i), GIVES_INT, ACC_PUBLIC | ACC_NATIVE, method -> {});
                }
                type.withMethodBody("level" + at, GIVES_INT, ACC_PUBLIC, code -> code.bipush(at + 1).ireturn());
            });
        }
        ClassDesc widest = ClassDesc.of("Wide2");
        System.out.println(loader.sum("Caller", widest, ClassDesc.of("java.lang.Cloneable"),
            code -> code.aload(0).invokevirtual(widest, "level2", GIVES_INT).ireturn()));

        for (int level = 0; level < LEVELS; level++) {
            int at = level;
            for (String side : new String[] {"Left", "Right"}) {
                loader.define(side + at, type -> {
                    type.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT);
                    if (at > 0) type.withInterfaceSymbols(ClassDesc.of("Left" + (at - 1)), ClassDesc.of("Right" + (at - 1)));
                });
            }
        }
        loader.define("Holder", type -> extend(type, CD_Object).withField("seven", CD_int, field -> field
            .withFlags(ACC_PUBLIC | ACC_STATIC).with(java.lang.classfile.attribute.ConstantValueAttribute.of(7))));
        System.out.println(loader.sum("Bottom", ClassDesc.of("Holder"), ClassDesc.of("Left" + (LEVELS - 1)),
            code -> code.getstatic(ClassDesc.of("Bottom"), "seven", CD_int).ireturn()));
    }
}
