// What linkage errors say, and which method is selected where packages, interfaces and loaders meet.
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.function.Consumer;

public class LinkageMessages {
    static class Loader extends ClassLoader {
        final Map<String, byte[]> files = new HashMap<>();

        Loader() { super("test", LinkageMessages.class.getClassLoader()); }

        Loader add(String name, Consumer<ClassBuilder> shape) {
            files.put(name, ClassFile.of().build(type(name), shape));
            return this;
        }

        Loader addClass(String name, String parent, Consumer<ClassBuilder> shape) {
            return add(name, c -> shape.accept(c.withFlags(ACC_PUBLIC).withSuperclass(type(parent))
                .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
                    code -> code.aload(0).invokespecial(type(parent), INIT_NAME, MTD_void).return_())));
        }

        Loader addInterface(String name, Consumer<ClassBuilder> shape) {
            return add(name, c -> shape.accept(c.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT)));
        }

        Class<?> defineNameless(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            byte[] bytes = files.get(name);
            if (bytes == null) throw new ClassNotFoundException(name);
            return defineClass(name, bytes, 0, bytes.length);
        }

        /** Runs `body`, which leaves a string, twice. */
        void run(String label, Consumer<CodeBuilder> body) throws Exception {
            String name = "p.Run" + files.size();
            add(name, c -> c.withFlags(ACC_PUBLIC)
                .withMethodBody("run", TEXT, ACC_PUBLIC | ACC_STATIC, body.andThen(CodeBuilder::areturn)));
            String first = outcome(name), second = outcome(name);
            System.out.println(label + ": " + first + (first.equals(second) ? "" : "\n  then " + second));
        }

        String outcome(String name) throws Exception {
            try {
                return (String) loadClass(name).getMethod("run").invoke(null);
            } catch (InvocationTargetException e) {
                Throwable error = e.getCause(), cause = error.getCause();
                return (error + (cause == null ? "" : " <- " + cause)).replaceAll(" @\\w+", "").replace("Run" + (files.size() - 1), "Run");
            }
        }
    }

    static final String OBJECT = "java.lang.Object";
    static final MethodTypeDesc TEXT = MethodTypeDesc.of(CD_String);

    static ClassDesc type(String name) { return ClassDesc.of(name); }

    static Consumer<ClassBuilder> says(String text, int flags) {
        return c -> c.withMethodBody("m", TEXT, flags, code -> code.ldc(text).areturn());
    }

    static Consumer<ClassBuilder> implementing(String... names) {
        return c -> c.withInterfaceSymbols(Arrays.stream(names).map(LinkageMessages::type).toList());
    }

    static CodeBuilder create(CodeBuilder code, String name) {
        return code.new_(type(name)).dup().invokespecial(type(name), INIT_NAME, MTD_void);
    }

    static void selection() throws Exception {
        Loader loader = new Loader()
            .addClass("p.A", OBJECT, says("A", 0))
            .addClass("q.B", "p.A", says("B", ACC_PUBLIC))
            .addClass("p.C", "q.B", says("C", 0))
            .addClass("p.Open", "p.A", says("Open", ACC_PUBLIC))
            .addClass("q.Through", "p.Open", says("Through", ACC_PUBLIC))
            .addClass("p.Narrow", "p.Open", says("Narrow", 0))
            .addClass("q.Outside", "p.Narrow", says("Outside", ACC_PUBLIC))
            .addInterface("p.I", says("I", ACC_PUBLIC))
            .addInterface("p.J", says("J", ACC_PUBLIC))
            .addInterface("p.K", implementing("p.I").andThen(says("K", ACC_PUBLIC)))
            .addInterface("p.Plain", c -> c.withMethod("m", TEXT, ACC_PUBLIC | ACC_ABSTRACT, m -> {}))
            .addClass("p.Specific", OBJECT, implementing("p.I", "p.K"))
            .addClass("p.Both", OBJECT, implementing("p.I", "p.J"))
            .addClass("p.Lacking", OBJECT, implementing("p.Plain"))
            .addClass("p.Shy", OBJECT, implementing("p.I").andThen(says("Shy", ACC_PROTECTED)))
            .addClass("p.Heir", OBJECT, implementing("p.I"))
            .addClass("p.Modest", "p.Heir", says("Modest", ACC_PROTECTED))
            .addClass("p.Local", "p.Lacking", says("Local", 0))
            .addClass("p.Secret", OBJECT, implementing("p.I").andThen(says("Secret", ACC_PRIVATE)));
        for (String call : List.of("p.A q.B", "p.A p.C", "q.B p.C", "p.A q.Through", "p.Narrow q.Outside",
                                   "p.Open q.Outside", "p.Specific p.Specific", "p.Both p.Both", "p.Heir p.Modest",
                                   "p.Lacking p.Local")) {
            String[] names = call.split(" ");
            loader.run("virtual " + call, code -> create(code, names[1]).invokevirtual(type(names[0]), "m", TEXT));
        }
        for (String call : List.of("p.I p.Specific", "p.Plain p.Lacking", "p.I p.Shy", "p.I p.Secret", "p.K p.Shy")) {
            String[] names = call.split(" ");
            loader.run("interface " + call, code -> create(code, names[1]).invokeinterface(type(names[0]), "m", TEXT));
        }
    }

    /** Calls `m` of a supertype, as `super.m()` or `I.super.m()` does. */
    static Consumer<ClassBuilder> passesTo(String parent, boolean isInterface) {
        return c -> c.withMethodBody("up", TEXT, ACC_PUBLIC, code -> code.aload(0).invokespecial(type(parent), "m", TEXT, isInterface).areturn());
    }

    static void superCalls() throws Exception {
        Loader loader = new Loader()
            .addInterface("p.I", says("I", ACC_PUBLIC))
            .addInterface("p.J", says("J", ACC_PUBLIC))
            .addInterface("p.Plain", c -> c.withMethod("m", TEXT, ACC_PUBLIC | ACC_ABSTRACT, m -> {}))
            .addInterface("p.Either", implementing("p.I", "p.J"))
            .addInterface("p.Mixed", implementing("p.Plain", "p.J"))
            .addClass("p.One", OBJECT, implementing("p.I"))
            .addClass("p.Both", "p.One", implementing("p.J"))
            .addClass("p.OfBoth", "p.Both", passesTo("p.Both", false))
            .addClass("p.PastBoth", "p.Both", passesTo("p.One", false))
            .addClass("p.OfOne", "p.One", implementing("p.J").andThen(passesTo("p.One", false)))
            .addClass("p.OfEither", OBJECT, implementing("p.Either").andThen(passesTo("p.Either", true)))
            .addClass("p.OfMixed", OBJECT, implementing("p.Mixed").andThen(passesTo("p.Mixed", true)))
            .addClass("p.OfPlain", OBJECT, implementing("p.Plain").andThen(passesTo("p.Plain", true)));
        for (String name : List.of("p.OfBoth", "p.PastBoth", "p.OfOne", "p.OfEither", "p.OfMixed", "p.OfPlain")) {
            loader.run("special " + name, code -> create(code, name).invokevirtual(type(name), "up", TEXT));
        }
    }

    static void resolution() throws Exception {
        ClassDesc target = type("q.Target");
        Loader loader = new Loader()
            .addClass("q.Target", OBJECT, says("m", ACC_PRIVATE | ACC_STATIC).andThen(c -> c
                .withField("hidden", CD_String, ACC_PROTECTED | ACC_STATIC)
                .withField("fixed", CD_String, ACC_PUBLIC | ACC_STATIC | ACC_FINAL)))
            .add("q.Internal", c -> c.withFlags(0))
            .addClass("q.Last", OBJECT, says("m", ACC_PUBLIC | ACC_FINAL))
            .addClass("q.Overriding", "q.Last", says("m", ACC_PUBLIC))
            .addClass("p.Intruder", "q.Internal", c -> {})
            .addClass("p.Text", "java.lang.String", c -> {})
            .addClass("p.Unlisted", OBJECT, implementing("java.lang.constant.ConstantDesc"))
            .addClass("p.Egg", "p.Hen", c -> {})
            .addClass("p.Hen", "p.Egg", c -> {});
        loader.run("private", code -> code.invokestatic(target, "m", TEXT));
        loader.run("protected", code -> code.getstatic(target, "hidden", CD_String));
        loader.run("no method", code -> code.invokestatic(target, "absent", TEXT));
        loader.run("no field", code -> code.getstatic(target, "absent", CD_String));
        loader.run("final", code -> code.ldc("x").dup().putstatic(target, "fixed", CD_String));
        loader.run("not an instance field", code -> create(code, "q.Target").getfield(target, "fixed", CD_String));
        loader.run("not static", code -> code.invokestatic(CD_Object, "toString", TEXT));
        loader.run("wrong tag", code -> code.invokestatic(target, "m", TEXT, true));
        for (String name : List.of("q.Absent", "q.Internal", "jdk.internal.misc.VM", "q.Overriding", "p.Intruder",
                                   "p.Text", "p.Egg")) {
            loader.run(name, code -> code.ldc(type(name)).invokevirtual(CD_Class, "getName", TEXT));
        }
        loader.run("sealed", code -> code.ldc(type("p.Unlisted")).invokevirtual(CD_Class, "getName", TEXT));
        for (var kind : List.of(DirectMethodHandleDesc.Kind.VIRTUAL, DirectMethodHandleDesc.Kind.SPECIAL)) {
            var handle = MethodHandleDesc.ofMethod(kind, type("java.lang.System"), "lineSeparator", TEXT);
            loader.run(kind + " handle", code -> code.ldc(handle).invokevirtual(CD_Object, "toString", TEXT));
        }
        loader.run("cast", code -> create(code, "q.Target").checkcast(CD_String));
    }

    /** A type test loads its class only for an object that is not null, so code may name a class that is absent. */
    static void testsOfNull() throws Throwable {
        MethodTypeDesc shape = MethodTypeDesc.of(CD_boolean, CD_Object);
        Loader loader = new Loader().addClass("p.Tests", OBJECT, c -> c
            .withMethodBody("casts", shape, ACC_PUBLIC | ACC_STATIC, code -> code.aload(0).checkcast(type("p.Late")).pop().iconst_1().ireturn())
            .withMethodBody("tests", shape, ACC_PUBLIC | ACC_STATIC, code -> code.aload(0).instanceOf(type("p.Late")).ireturn())
            .withMethodBody("lacks", shape, ACC_PUBLIC | ACC_STATIC, code -> code.aload(0).instanceOf(type("p.Absent")).ireturn()));
        var tests = new ArrayList<MethodHandle>();
        for (String name : List.of("casts", "tests", "lacks")) {
            MethodHandle test = MethodHandles.publicLookup().findStatic(loader.loadClass("p.Tests"), name, MethodType.methodType(boolean.class, Object.class));
            int passed = 0;
            for (int i = 0; i < 5000; i++) passed += (boolean) test.invokeExact((Object) null) ? 1 : 0;
            System.out.println(name + " null: " + passed);
            tests.add(test);
        }
        Object late = loader.addClass("p.Late", OBJECT, c -> {}).loadClass("p.Late").getConstructor().newInstance();
        for (MethodHandle test : tests) {
            try {
                System.out.println("an object: " + (boolean) test.invokeExact(late));
            } catch (NoClassDefFoundError e) {
                System.out.println(e + ", and null again: " + (boolean) test.invokeExact((Object) null));
            }
        }
    }

    static void handles() throws Throwable {
        var lookup = MethodHandles.lookup();
        MethodHandle inherited = lookup.findVirtual(ArrayList.class, "stream", MethodType.methodType(java.util.stream.Stream.class));
        MethodHandle ofObject = lookup.findVirtual(Runnable.class, "toString", MethodType.methodType(String.class));
        Runnable named = new Thread("named") { @Override public String toString() { return getName(); } };
        long count = 0;
        for (int i = 0; i < 20_000; i++) {
            count += ((java.util.stream.Stream<?>) inherited.invoke(new ArrayList<>(List.of(1, 2)))).count();
            count += ((String) ofObject.invoke(named)).length();
        }
        System.out.println("handles " + count);
    }

    public static void main(String[] arguments) throws Throwable {
        selection();
        superCalls();
        resolution();
        testsOfNull();
        handles();
        try {
            MethodHandles.lookup().defineHiddenClass(ClassFile.of().build(type("Own"), c -> c.withSuperclass(type("Own"))), true);
        } catch (LinkageError e) {
            System.out.println("hidden: " + e);
        }
        try {
            new Loader().defineNameless(ClassFile.of().build(type("java.own.Own"), c -> {}));
        } catch (SecurityException e) {
            System.out.println(e.getMessage().replaceAll(" @\\w+", ""));
        }
        System.out.println("an array's code source: " + Loader[].class.getProtectionDomain().getCodeSource());
    }
}
