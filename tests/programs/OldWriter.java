// With an argument, writes a class file of Java 8 that stores to a final field outside its initializer. Without, runs it.

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.nio.file.Files;
import java.nio.file.Path;

public class OldWriter {
    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            Class.forName("Old").getMethod("set").invoke(null);
            return;
        }
        ClassDesc old = ClassDesc.of("Old");
        Files.write(Path.of(args[0], "Old.class"), ClassFile.of().build(old, type -> type.withVersion(52, 0)
                .withField("number", CD_int, ClassFile.ACC_STATIC | ClassFile.ACC_FINAL)
                .withMethodBody("set", MTD_void, ClassFile.ACC_STATIC | ClassFile.ACC_PUBLIC,
                        code -> code.iconst_1().putstatic(old, "number", CD_int).return_())));
    }
}
