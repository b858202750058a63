// One method for each of the verifier's subtler rules, checked against stack maps and, in an old class file, inferred.
import static java.lang.classfile.ClassFile.*;
import static java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.attribute.*;
import java.lang.classfile.attribute.StackMapFrameInfo.*;
import java.lang.constant.*;
import java.util.List;
import java.util.function.Consumer;

public class VerifierRules {
    static final ClassDesc SELF = ClassDesc.of("Generated"), PARENT = ClassDesc.of("java.util.AbstractList");
    static final ClassDesc MISSING = ClassDesc.of("Missing"), RUNNABLE = ClassDesc.of("java.lang.Runnable");
    static final ClassDesc DIRECT_INTERFACE = ClassDesc.of("java.io.Closeable");
    static final MethodTypeDesc TO_OBJECT = MethodTypeDesc.of(CD_Object);

    static class Loader extends ClassLoader {
        String link(int version, String name, Consumer<CodeBuilder> body) {
            MethodTypeDesc type = MethodTypeDesc.of(CD_void, CD_int, CD_String, CD_long, PARENT);
            byte[] bytes = ClassFile.of(StackMapsOption.DROP_STACK_MAPS).build(SELF, t -> t
                .withVersion(version, 0).withSuperclass(PARENT).withInterfaceSymbols(DIRECT_INTERFACE)
                .withField("own", CD_int, 0).withMethodBody(name, type, 0, body));
            try {
                Class.forName(defineClass(null, bytes, 0, bytes.length).getName(), true, this);
                return "ok";
            } catch (LinkageError | ClassNotFoundException e) {
                return e.getClass().getSimpleName() + (version > 50 ? ": " + e.getMessage().split("\n")[0] : "");
            }
        }
    }

    /** The locals are this, an int, a String, a long and an AbstractList. */
    static void check(String title, String name, Consumer<CodeBuilder> body) {
        Consumer<CodeBuilder> whole = body.andThen(CodeBuilder::return_);
        System.out.println(title + ": " + new Loader().link(49, name, whole) + ", " + new Loader().link(50, name, whole)
            + ", " + new Loader().link(69, name, whole));
    }

    static void method(String title, Consumer<CodeBuilder> body) { check(title, "test", body); }

    static void constructor(String title, Consumer<CodeBuilder> body) { check(title, INIT_NAME, body); }

    static CodeBuilder pass(CodeBuilder c, ClassDesc type) {
        return c.invokestatic(SELF, "take", MethodTypeDesc.of(CD_void, type));
    }

    static CodeBuilder frame(CodeBuilder c, Label at, List<VerificationTypeInfo> locals, VerificationTypeInfo... stack) {
        return c.labelBinding(at).with(StackMapTableAttribute.of(List.of(StackMapFrameInfo.of(at, locals, List.of(stack)))));
    }

    static CodeBuilder either(CodeBuilder c, ClassDesc first, ClassDesc second) {
        return c.iload(1).ifThenElse(b -> b.aconst_null().checkcast(first), b -> b.aconst_null().checkcast(second));
    }

    public static void main(String[] args) {
        method("store over the second half", c -> c.iconst_0().istore(4).lload(3).pop2());
        method("long over two locals", c -> c.lconst_0().lstore(1).aload(2).pop());
        method("swap a long", c -> c.lload(3).swap());
        method("dup into a long", c -> c.lload(3).iconst_0().dup_x1());
        method("dup2 over a long", c -> c.lload(3).iconst_0().aload(2).dup2_x2().pop2().pop2().invokevirtual(CD_String, "intern", TO_OBJECT));
        method("class as interface", c -> pass(c.aload(2), RUNNABLE));
        method("array as interface", c -> pass(c.iconst_0().newarray(TypeKind.INT), RUNNABLE));
        method("array as Cloneable", c -> pass(c.iconst_0().newarray(TypeKind.INT), ClassDesc.of("java.lang.Cloneable")));
        method("ints as objects", c -> pass(c.iconst_0().newarray(TypeKind.INT), CD_Object.arrayType()));
        method("rows as objects", c -> pass(c.iconst_0().anewarray(CD_int.arrayType()), CD_Object.arrayType()));
        method("booleans as bytes", c -> pass(c.iconst_0().newarray(TypeKind.BOOLEAN), CD_byte.arrayType()));
        method("baload of booleans", c -> c.iconst_0().newarray(TypeKind.BOOLEAN).iconst_0().baload());
        method("element of null", c -> pass(c.aconst_null().iconst_0().aaload(), CD_String));
        method("too many dimensions", c -> c.iconst_0().iconst_0().multianewarray(CD_int.arrayType(), 2));
        method("missing target", c -> pass(c.aload(2), MISSING));
        method("missing class as Object", c -> pass(c.aconst_null().checkcast(MISSING), CD_Object));
        method("own protected field", c -> c.aload(0).getfield(PARENT, "modCount", CD_int));
        method("another's protected field", c -> c.aload(5).getfield(PARENT, "modCount", CD_int));
        method("another's protected method", c -> c.aload(2).invokevirtual(CD_Object, "clone", TO_OBJECT));
        method("an array's clone", c -> c.iconst_0().newarray(TypeKind.INT).invokevirtual(CD_Object, "clone", TO_OBJECT));
        method("protected constructor", c -> c.new_(PARENT).invokespecial(PARENT, INIT_NAME, MTD_void));
        method("wrong constructor", c -> c.new_(CD_String).invokespecial(CD_Object, INIT_NAME, MTD_void));
        method("constructor twice", c -> c.aload(2).invokespecial(CD_String, INIT_NAME, MTD_void));
        method("copies are initialized", c -> pass(c.new_(CD_String).dup().astore(1).invokespecial(CD_String, INIT_NAME, MTD_void).aload(1), CD_String));
        method("unrelated invokespecial", c -> c.aload(0).invokespecial(CD_String, "intern", TO_OBJECT));
        method("invokespecial on another", c -> c.aload(5).invokespecial(PARENT, "clear", MTD_void));
        method("common superclass", c -> pass(either(c, CD_Integer, CD_Long), CD_Number));
        method("no common superclass", c -> pass(either(c, CD_Integer, CD_String), CD_Number));
        method("common element", c -> pass(either(c, CD_Integer.arrayType(), CD_Long.arrayType()).iconst_0().aaload(), CD_Number));
        method("frame forgets a local", c -> frame(c, c.newLabel(), List.of(TOP, INTEGER)).aload(2).pop());
        method("frame invents a type", c -> frame(c, c.newLabel(), List.of(TOP, FLOAT)).nop());
        method("frame invents an operand", c -> frame(c, c.newLabel(), List.of(), INTEGER).nop());
        for (ClassDesc caught : List.of(CD_Throwable, CD_String)) {
            method("handler after a store, catching " + caught.displayName(), c -> {
                Label start = c.newBoundLabel(), handler = c.newLabel();
                c.fconst_0().fstore(1).return_().exceptionCatch(start, handler, handler, caught);
                frame(c, handler, List.of(TOP, INTEGER), ObjectVerificationTypeInfo.of(caught)).iload(1);
            });
        }
        Consumer<CodeBuilder> callSuper = c -> c.aload(0).invokespecial(PARENT, INIT_NAME, MTD_void);
        constructor("own field before super", c -> callSuper.accept(c.aload(0).iconst_0().putfield(SELF, "own", CD_int)));
        constructor("inherited field before super", c -> callSuper.accept(c.aload(0).iconst_0().putfield(PARENT, "modCount", CD_int)));
        constructor("grandparent's constructor", c -> c.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void));
        constructor("this escapes", c -> callSuper.accept(pass(c.aload(0), CD_Object)));
        constructor("this is overwritten", c -> c.aconst_null().astore(0));
        constructor("frame forgets this", c -> frame(c, c.newLabel(), List.of()).nop());
        checkUninitializedObjects();
        method("invokespecial of an indirect superclass", c -> c.aload(0).invokespecial(ClassDesc.of("java.util.AbstractCollection"), "clear", MTD_void));
        method("invokespecial of an indirect interface", c -> c.aload(0).invokespecial(CD_List, "clear", MTD_void));
        method("invokespecial of an unrelated interface", c -> c.aload(0).invokespecial(RUNNABLE, "run", MTD_void));
        method("invokespecial of a direct interface", c -> c.aload(0).invokespecial(DIRECT_INTERFACE, "close", MTD_void));
        method("superclass in an InterfaceMethodref", c -> c.aload(0).invokespecial(CD_Object, "notify", MTD_void, true));
        method("array of references as interface", c -> pass(c.iconst_0().anewarray(CD_String), RUNNABLE));
        method("array of arrays as interface", c -> pass(c.iconst_0().anewarray(CD_int.arrayType()), RUNNABLE));
        method("array of arrays as interfaces", c -> pass(c.iconst_0().anewarray(CD_int.arrayType()), RUNNABLE.arrayType()));
        method("instance field of an array class", c -> c.aconst_null().getfield(CD_int.arrayType(), "length", CD_int));
        method("static field of an array class", c -> c.getstatic(CD_int.arrayType(), "length", CD_int));
    }

    /** Adds a handler for the call of a constructor. It declares local 0 as {@code local}, and runs {@code handlerBody}. */
    static void catchInConstructor(CodeBuilder c, ClassDesc type, VerificationTypeInfo local, Consumer<CodeBuilder> handlerBody) {
        Label start = c.aload(0).newBoundLabel(), end = c.invokespecial(type, INIT_NAME, MTD_void).newBoundLabel(), handler = c.newLabel();
        c.return_().exceptionCatchAll(start, end, handler);
        handlerBody.accept(frame(c, handler, List.of(local), ObjectVerificationTypeInfo.of(CD_Throwable)));
    }

    static void checkUninitializedObjects() {
        constructor("handler calls super again", c -> catchInConstructor(c, PARENT, UNINITIALIZED_THIS, handler -> handler.aload(0).invokespecial(PARENT, INIT_NAME, MTD_void)));
        constructor("handler of super returns", c -> catchInConstructor(c, PARENT, TOP, CodeBuilder::pop));
        method("handler calls a constructor again", c -> {
            var uninitialized = UninitializedVerificationTypeInfo.of(c.newBoundLabel());
            catchInConstructor(c.new_(CD_String).astore(0), CD_String, uninitialized, handler -> handler.aload(0).invokespecial(CD_String, INIT_NAME, MTD_void));
        });
        method("handler drops the uninitialized object", c -> catchInConstructor(c.new_(CD_String).astore(0), CD_String, TOP, CodeBuilder::pop));
        method("monitor of an uninitialized object", c -> c.new_(CD_String).monitorenter());
        for (Opcode opcode : List.of(Opcode.IF_ACMPEQ, Opcode.IFNULL)) {
            method(opcode + " of an uninitialized object", c -> {
                Label next = c.new_(CD_String).newLabel();
                frame((opcode == Opcode.IFNULL ? c : c.dup()).branch(opcode, next), next, List.of());
            });
        }
    }
}
