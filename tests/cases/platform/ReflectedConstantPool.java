// vm: --add-exports java.base/jdk.internal.access=ALL-UNNAMED --add-exports java.base/jdk.internal.reflect=ALL-UNNAMED
// javac: --add-exports java.base/jdk.internal.access=ALL-UNNAMED --add-exports java.base/jdk.internal.reflect=ALL-UNNAMED
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;
import jdk.internal.access.SharedSecrets;
import jdk.internal.reflect.ConstantPool;

/** Calls each accessor of jdk.internal.reflect.ConstantPool on each kind of entry, and on indices out of bounds. */
public class ReflectedConstantPool {
    static class Base {
        static int inheritedField;

        void inheritedMethod() {}
    }

    static class Derived extends Base {}

    interface Unloaded {
        int COUNT = 1;

        void run();
    }

    static byte[] generateClass() {
        ClassDesc base = ClassDesc.of("ReflectedConstantPool$Base"), derived = ClassDesc.of("ReflectedConstantPool$Derived");
        ClassDesc unloaded = ClassDesc.of("ReflectedConstantPool$Unloaded");
        return ClassFile.of().build(ClassDesc.of("Generated"), type -> {
            var pool = type.constantPool();
            pool.interfaceMethodRefEntry(unloaded, "run", MTD_void);
            pool.fieldRefEntry(unloaded, "COUNT", CD_int);
            pool.fieldRefEntry(derived, "inheritedField", CD_int);
            pool.fieldRefEntry(derived, "absent", CD_int);
            pool.methodRefEntry(derived, "inheritedMethod", MTD_void);
            pool.methodRefEntry(base, INIT_NAME, MTD_void);
            pool.methodRefEntry(ClassDesc.of("Absent"), "run", MTD_void);
            pool.classEntry(base.arrayType());
            List.<ConstantDesc>of(1, 2L, 3f, 4d, "text", MTD_void, NULL).forEach(pool::loadableConstantEntry);
            pool.invokeDynamicEntry(DynamicCallSiteDesc.of(BSM_NULL_CONSTANT, "site", MTD_void));
        });
    }

    public static void main(String[] args) throws Exception {
        ConstantPool pool = SharedSecrets.getJavaLangAccess().getConstantPool(MethodHandles.lookup().defineClass(generateClass()));
        var accessors = new ArrayList<>(List.of(ConstantPool.class.getMethods()));
        accessors.removeIf(method -> !method.getName().contains("At"));
        accessors.sort(Comparator.comparing(Method::getName));
        System.out.println("before resolution: " + describeEntries(pool, accessors.stream().filter(method -> method.getName().endsWith("IfLoaded")).toList())
                .stream().filter(line -> line.contains("Unloaded")).count() + " entries of Unloaded");
        describeEntries(pool, accessors).forEach(System.out::println);
    }

    static List<String> describeEntries(ConstantPool pool, List<Method> accessors) throws Exception {
        var lines = new ArrayList<String>();
        for (int index = -1; index <= pool.getSize(); index++) {
            var results = new LinkedHashSet<String>();
            for (Method accessor : accessors) {
                try {
                    results.add(accessor.getName() + Arrays.deepToString(new Object[] {accessor.invoke(pool, index)}));
                } catch (InvocationTargetException error) {
                    results.add(error.getCause().toString());
                }
            }
            results.remove("java.lang.IllegalArgumentException: Wrong type at constant pool index");
            lines.add(index + ": " + String.join(", ", results));
        }
        return lines;
    }
}
