// Bytecode whose monitorenter and monitorexit instructions do not pair up (JVMS 2.11.10).
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

public class UnstructuredLocks {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    /** Runs {@code body} as a BiConsumer of two objects, of which the caller has locked the second. */
    @SuppressWarnings("unchecked")
    static void run(String name, int flags, Consumer<CodeBuilder> body) throws Exception {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Generated"), type -> type
            .withInterfaceSymbols(ClassDesc.of(BiConsumer.class.getName()))
            .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, c -> c.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())
            .withMethodBody("accept", MethodTypeDesc.of(CD_void, CD_Object, CD_Object), ACC_PUBLIC | flags, body));
        var action = (BiConsumer<Object, Object>) new Loader().define(bytes).getConstructor().newInstance();
        var outcomes = new TreeSet<String>();
        Object free = new Object(), held = new Object();
        for (int i = 0; i < 3000; i++) {
            synchronized (held) {
                String outcome = "returns";
                try {
                    action.accept(free, held);
                } catch (RuntimeException e) {
                    outcome = e.getClass().getName();
                }
                outcomes.add(outcome + " " + Thread.holdsLock(action) + " " + Thread.holdsLock(free) + " " + Thread.holdsLock(held));
            }
        }
        System.out.println(name + ": " + outcomes);
    }

    public static void main(String[] args) throws Exception {
        run("returns in a monitor", 0, c -> c.aload(1).monitorenter().return_());
        run("returns in two", ACC_SYNCHRONIZED, c -> c.aload(1).monitorenter().aload(2).monitorenter().return_());
        run("throws in a monitor", 0, c -> c.aload(1).monitorenter().aconst_null().athrow());
        run("leaves a free monitor", 0, c -> c.aload(1).monitorexit().return_());
        run("leaves the caller's", 0, c -> c.aload(2).monitorexit().return_());
        run("leaves the caller's for a while", 0, c -> c.aload(2).monitorexit().aload(2).monitorenter().return_());
        run("leaves its own", ACC_SYNCHRONIZED, c -> c.aload(0).monitorexit().return_());
        run("leaves its own for a while", ACC_SYNCHRONIZED, c -> c.aload(0).monitorexit().aload(0).monitorenter().return_());
        run("leaves out of order", 0, c -> c
            .aload(1).monitorenter().aload(0).monitorenter().aload(1).monitorexit().aload(0).monitorexit().return_());
        run("leaves the caller's instead of its own", 0, c -> c.aload(1).monitorenter().aload(2).monitorexit().return_());
        run("leaves the caller's while in its own", ACC_SYNCHRONIZED, c -> c
            .aload(1).monitorenter().aload(2).monitorexit().aload(2).monitorenter().aload(1).monitorexit().return_());
        run("re-enters the caller's and leaves out of order", 0, c -> c
            .aload(2).monitorenter().aload(1).monitorenter().aload(2).monitorexit().aload(1).monitorexit().return_());
        run("catches its own return", 0, c -> {
            Label start = c.newLabel(), handler = c.newLabel();
            c.aload(1).monitorenter().labelBinding(start).return_();
            c.labelBinding(handler).pop().aload(1).monitorexit().return_().exceptionCatchAll(start, handler, handler);
        });
    }
}
