import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.function.LongSupplier;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/**
 * Says how to run a user's benchmark, without initializing it.
 *
 * <p>Usage: {@code Describe <class file, jar or class name> <suffix of its twin>}
 *
 * <p>Prints four lines: {@code supplier} or {@code main}; the class; the class path entry that holds it; and whether it
 * has a twin.
 */
public final class Describe {
    private Describe() {}

    public static void main(String[] args) {
        try {
            describe(args[0], args[1]);
        } catch (ClassNotFoundException e) {
            fail("it is not a suite, a file, or a class on the class path");
        } catch (IOException | IllegalArgumentException | LinkageError e) {
            fail(e.toString());
        }
    }

    private static void describe(String subject, String suffix) throws IOException, ClassNotFoundException {
        String name = subject;
        Path home = Path.of(".");
        if (subject.endsWith(".class")) {
            String inPackages = ClassFile.of().parse(Path.of(subject)).thisClass().asInternalName();
            name = inPackages.replace('/', '.');
            home = Path.of(subject).toAbsolutePath().resolve("../".repeat(inPackages.split("/").length)).normalize();
        } else if (subject.endsWith(".jar")) {
            home = Path.of(subject);
            name = mainClass(home);
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {home.toUri().toURL()})) {
            boolean supplies = LongSupplier.class.isAssignableFrom(Class.forName(name, false, loader));
            boolean hasTwin = loader.getResource(name.replace('.', '/') + suffix + ".class") != null;
            System.out.printf("%s%n%s%n%s%n%s%n", supplies ? "supplier" : "main", name, home, hasTwin);
        }
    }

    private static String mainClass(Path jar) throws IOException {
        try (JarFile file = new JarFile(jar.toFile())) {
            Manifest manifest = file.getManifest();
            String name = manifest == null ? null : manifest.getMainAttributes().getValue("Main-Class");
            if (name == null) {
                fail("it has no Main-Class: name a class, and give the jar as --class-path");
            }
            return name;
        }
    }

    private static void fail(String reason) {
        System.err.println(reason);
        System.exit(1);
    }
}
