// Loaders come and go while hot shared code sees their classes. A new class may take the place of an unloaded one in
// the VM's memory, and must never be mistaken for it.
import java.lang.classfile.ClassFile;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.*;

import static java.lang.constant.ConstantDescs.*;

public class LoaderTurnover {
    public static abstract class Shape { public abstract int value(); }
    public interface Marked {}

    static class Loader extends ClassLoader {
        Loader() { super(null); }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!name.startsWith("LoaderTurnover")) throw new ClassNotFoundException(name);
            return Class.forName(name);
        }
    }

    static ClassDesc describe(Class<?> type) { return ClassDesc.of(type.getName()); }

    /** All these classes have one name and about one size, so that each fits where the last one was. */
    static byte[] shape(int value, boolean marked) {
        return ClassFile.of().build(ClassDesc.of("Plugin"), type -> type
            .withFlags(ClassFile.ACC_PUBLIC)
            .withSuperclass(describe(Shape.class))
            .withInterfaceSymbols(describe(marked ? Marked.class : Cloneable.class))
            .withMethodBody(INIT_NAME, MTD_void, ClassFile.ACC_PUBLIC,
                code -> code.aload(0).invokespecial(describe(Shape.class), INIT_NAME, MTD_void).return_())
            .withMethodBody("value", MethodTypeDesc.of(CD_int), ClassFile.ACC_PUBLIC,
                code -> code.sipush(value).ireturn()));
    }

    static int score(Shape shape) { return shape.value() + (shape instanceof Marked ? 1000 : 0); }

    static int total(Shape shape) {
        int total = 0;
        for (int i = 0; i < 3000; i++) total += score(shape);
        return total / 3000;
    }

    static Shape create(Class<?> type) throws Exception { return (Shape) type.getConstructor().newInstance(); }

    static WeakReference<Class<?>> visit(int round, List<Integer> scores) throws Exception {
        byte[] bytes = shape(round, round % 2 == 1);
        Class<?> type =
            round % 3 == 2 ? MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass() : new Loader().define(bytes);
        scores.add(total(create(type)));
        return new WeakReference<>(type);
    }

    /** A class whose method takes a Token. It calls that of each of `callees`, which ties the loaders' Tokens together. */
    static byte[] user(String name, String... callees) {
        var takesToken = MethodTypeDesc.of(CD_void, ClassDesc.of("Token"));
        return ClassFile.of().build(ClassDesc.of(name), type -> type
            .withFlags(ClassFile.ACC_PUBLIC)
            .withMethodBody("take", takesToken, ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> code.return_())
            .withMethodBody(CLASS_INIT_NAME, MTD_void, ClassFile.ACC_STATIC, code -> {
                for (String other : callees) {
                    code.aconst_null().invokestatic(ClassDesc.of(other), "take", takesToken);
                }
                code.return_();
            }));
    }

    static WeakReference<ClassLoader> tie(Class<?> left, Class<?> right) throws Exception {
        Loader middle = new Loader() {
            @Override protected Class<?> findClass(String name) { return name.equals("Left") ? left : right; }
        };
        middle.define(user("Middle", "Left", "Right"));
        Class.forName("Middle", true, middle);
        return new WeakReference<>(middle);
    }

    static boolean goes(WeakReference<?> reference) {
        for (int attempt = 0; attempt < 20 && reference.get() != null; attempt++) System.gc();
        return reference.get() == null;
    }

    public static void main(String[] args) throws Exception {
        List<Integer> scores = new ArrayList<>();
        boolean allWent = true;
        for (int round = 0; round < 12; round++) allWent &= goes(visit(round, scores));
        System.out.println(scores);
        System.out.println("each class was unloaded: " + allWent);

        // A constraint between two loaders outlasts the loader that brought it about.
        Loader left = new Loader(), right = new Loader();
        var middle = tie(left.define(user("Left")), right.define(user("Right")));
        System.out.println("the middle loader was unloaded: " + goes(middle));
        for (int round = 12; round < 15; round++) goes(visit(round, scores));
        byte[] token = ClassFile.of().build(ClassDesc.of("Token"), type -> {});
        left.define(token);
        try {
            right.define(token);
            System.out.println("two Tokens");
        } catch (LinkageError error) {
            System.out.println("a second Token is refused");
        }
    }
}
