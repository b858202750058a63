import java.lang.classfile.ClassFile;
import java.lang.classfile.attribute.SourceFileAttribute;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;

/** Gives each part of the report something to show, and has a writer whose names look like markup. */
public final class Audited {
    static final class Limits {
        final int most = Integer.parseInt("10");
        final int least = Integer.parseInt("1");
        final int denied = Integer.parseInt("5");
    }

    static final Limits LIMITS = new Limits();

    private Audited() {}

    static int clamp(int value) {
        return Math.min(Math.max(value, LIMITS.least), LIMITS.most) + LIMITS.denied;
    }

    static int span() {
        return Boolean.TRUE ? LIMITS.most - LIMITS.least : 0;
    }

    static Class<?> defineWriter() throws IllegalAccessException {
        ClassDesc field = ClassDesc.of(Field.class.getName());
        var write = MethodTypeDesc.of(ConstantDescs.CD_void, field, ConstantDescs.CD_Object, ConstantDescs.CD_int);
        byte[] bytes = ClassFile.of().build(ClassDesc.of("<img src=x onerror=alert(1)>"), type -> type
                .with(SourceFileAttribute.of("</script><!--<script>/* style */&amp;"))
                .withMethodBody("write", write, ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> code
                        .aload(0).aload(1).iload(2).invokevirtual(field, "setInt", write.dropParameterTypes(0, 1)).return_()));
        return MethodHandles.lookup().defineClass(bytes);
    }

    public static void main(String[] args) throws ReflectiveOperationException, InterruptedException {
        var write = defineWriter().getMethod("write", Field.class, Object.class, int.class);
        Field most = Limits.class.getDeclaredField("most");
        most.setAccessible(true);
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < 20_000; i++) {
                clamp(i + span());
            }
            Thread.sleep(300);
            write.invoke(null, most, LIMITS, 20 + round);
        }
    }
}
