// Subroutines that nest, loop, throw, or are left without a ret, and those that the verifier must refuse.
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.JsrInstruction;
import java.lang.classfile.instruction.DiscontinuedInstruction.RetInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.constant.*;
import java.util.List;
import java.util.function.IntUnaryOperator;

public class Subroutines {
    interface Body { void build(CodeBuilder c, Label first, Label second); }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    /** Runs {@code body} as an IntUnaryOperator; the argument is local 1. */
    static void run(String name, int version, Body body) throws Exception {
        byte[] bytes = ClassFile.of(StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of("Generated"), type -> type
            .withVersion(version, 0)
            .withInterfaceSymbols(ClassDesc.of(IntUnaryOperator.class.getName()))
            .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, c -> c.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())
            .withMethodBody("applyAsInt", MethodTypeDesc.of(CD_int, CD_int), ACC_PUBLIC, c -> body.build(c, c.newLabel(), c.newLabel())));
        try {
            IntUnaryOperator op = (IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
            int hash = 0;
            for (int i = 0; i < 20_000; i++) hash = hash * 31 + op.applyAsInt(i % 7 - 2);
            System.out.println(name + ": " + hash);
        } catch (VerifyError e) {
            System.out.println(name + ": VerifyError");
        } catch (ArithmeticException e) {
            System.out.println(name + ": line " + e.getStackTrace()[0].getLineNumber());
        }
    }

    static JsrInstruction jsr(Label target) { return JsrInstruction.of(target); }

    static RetInstruction ret(int local) { return RetInstruction.of(local); }

    public static void main(String[] args) throws Exception {
        Body nested = (c, outer, inner) -> c
            .with(jsr(outer)).with(jsr(outer)).iload(1).ireturn()
            .labelBinding(outer).astore(2).with(jsr(inner)).iinc(1, 1).with(jsr(inner)).with(ret(2))
            .labelBinding(inner).astore(300).iload(1).iconst_3().imul().istore(1).with(ret(300));
        run("nested", 46, nested);
        run("nested, in version 50", 50, nested);
        run("returns from two levels", 49, (c, outer, inner) -> c
            .with(jsr(outer)).iload(1).ireturn()
            .labelBinding(outer).astore(2).with(jsr(inner)).iinc(1, 100).iload(1).ireturn()
            .labelBinding(inner).astore(3).iload(1).ifThen(b -> b.with(ret(2))).with(ret(3)));
        run("continues the loop around it", 49, (c, loop, sub) -> c
            .labelBinding(loop).with(jsr(sub)).iload(1).ireturn()
            .labelBinding(sub).astore(2).iinc(1, 3).iload(1).bipush(10).if_icmplt(loop).with(ret(2)));
        run("throws to its caller's handler", 49, (c, sub, handler) -> c
            .exceptionCatchAll(sub, handler, handler).with(jsr(sub)).iinc(1, -5).with(jsr(sub)).iload(1).ireturn()
            .labelBinding(sub).astore(2).bipush(10).iload(1).idiv().istore(1).with(ret(2))
            .labelBinding(handler).pop().bipush(77).ireturn());
        run("catches inside", 49, (c, sub, handler) -> {
            Label exit = c.newLabel();
            c.with(jsr(sub)).iinc(1, -5).with(jsr(sub)).iload(1).ireturn().labelBinding(sub).astore(2);
            c.exceptionCatchAll(c.newBoundLabel(), handler, handler).bipush(10).iload(1).idiv().istore(1).goto_(exit);
            c.labelBinding(handler).pop().iinc(1, 5).labelBinding(exit).with(ret(2));
        });
        run("keeps a local of either type", 49, (c, sub, _) -> c
            .ldc("text").astore(3).with(jsr(sub)).aload(3).invokevirtual(CD_String, "length", MethodTypeDesc.of(CD_int))
            .istore(3).with(jsr(sub)).iload(3).iload(1).imul().ireturn()
            .labelBinding(sub).astore(2).iinc(1, 2).with(ret(2)));
        run("switches, under an operand", 49, (c, sub, one) -> {
            Label other = c.newLabel();
            c.iload(1).with(jsr(sub)).with(jsr(sub)).ireturn().labelBinding(sub).swap().dup().istore(1).swap().astore(2);
            c.iload(1).lookupswitch(other, List.of(SwitchCase.of(1, one), SwitchCase.of(-2, one)));
            c.labelBinding(one).iconst_5().imul().labelBinding(other).iconst_1().isub().with(ret(2));
        });
        run("outgrows short branches", 49, (c, sub, end) -> {
            c.with(jsr(sub)).with(jsr(sub)).with(jsr(sub)).iload(1).ireturn();
            c.labelBinding(sub).astore(2).iload(1).iconst_4().if_icmpne(end);
            for (int i = 0; i < 6000; i++) c.iinc(1, 1);
            c.labelBinding(end).iinc(1, 1).with(ret(2));
        });
        run("has lines", 49, (c, sub, _) -> c
            .lineNumber(10).with(jsr(sub)).lineNumber(11).with(jsr(sub)).iload(1).ireturn()
            .labelBinding(sub).lineNumber(20).astore(2).iinc(1, 1).lineNumber(21).iconst_1().iload(1).idiv().pop().with(ret(2)));
        run("loads its return address", 49, (c, sub, _) -> c
            .with(jsr(sub)).iload(1).ireturn().labelBinding(sub).astore(2).aload(2).pop().with(ret(2)));
        run("throws its return address", 49, (c, sub, _) -> c.with(jsr(sub)).iload(1).ireturn().labelBinding(sub).athrow());
        run("returns to an int", 49, (c, sub, _) -> c.with(jsr(sub)).iload(1).ireturn().labelBinding(sub).astore(2).with(ret(1)));
    }
}
