package rjvm.boot;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.jar.JarFile;
import java.util.stream.Collectors;

/** Uses what most programs use, so that a snapshot holds it initialized and linked. It is no part of the API. */
final class WarmUp {
    private record Pair(String name, int count) {}

    private WarmUp() {}

    /** The results only keep the work from being skipped. */
    static List<Object> run(String jdk) throws Exception {
        List<Object> results = new ArrayList<>();
        functions(results, jdk, jdk.length());
        concatenation(results, jdk, jdk.length(), jdk.hashCode());
        reflection(results);
        printLine(results, jdk);
        readDirectory(results, new File(jdk));
        classPath(results, new File(jdk, "lib/jrt-fs.jar"));
        return results;
    }

    private static void functions(List<Object> results, String text, int number) {
        Runnable plain = () -> {};
        Supplier<String> capturing = () -> text;
        IntSupplier capturingTwo = () -> text.length() + number;
        BiFunction<String, Integer, Pair> constructor = Pair::new;
        plain.run();
        Pair pair = constructor.apply(capturing.get(), capturingTwo.getAsInt());
        Map<Pair, String> names = new HashMap<>();
        names.computeIfAbsent(pair, Pair::toString);
        results.add(names.keySet().stream().filter(pair::equals).sorted(Comparator.comparing(Pair::name))
                .map(Pair::name).collect(Collectors.toList()));
    }

    private static void concatenation(List<Object> results, String text, int number, long wide) {
        results.addAll(List.of("a" + text, "a" + number, "a" + wide, text + "a" + text, text + "a" + number,
                number + "a" + text, number + "a" + number, text + "a" + text + "a" + text));
    }

    private static void reflection(List<Object> results) throws ReflectiveOperationException {
        Pair pair = Pair.class.getDeclaredConstructor(String.class, int.class).newInstance("a", 1);
        Method name = Pair.class.getDeclaredMethod("name");
        results.add(name.invoke(pair));
        results.add(Object.class.getConstructor().newInstance());
        results.add(Integer.class.getField("MAX_VALUE").get(null));
    }

    private static void printLine(List<Object> results, String text) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new PrintStream(bytes, true).println(text);
        results.add(bytes.size());
    }

    /** Finds a file as the application class loader does in a directory of the class path. */
    private static void readDirectory(List<Object> results, File directory) throws Exception {
        try (URLClassLoader loader = new URLClassLoader(new URL[] {directory.toURI().toURL()}, null)) {
            results.add(loader.findResource("release"));
        }
    }

    /** Reads a jar as the launcher and the application class loader do. Every JDK has this one. */
    private static void classPath(List<Object> results, File file) throws Exception {
        if (!file.isFile()) {
            return;
        }
        try (JarFile jar = new JarFile(file); InputStream in = jar.getInputStream(jar.getEntry(JarFile.MANIFEST_NAME))) {
            results.add(jar.getManifest().getMainAttributes().getValue("Main-Class"));
            results.add(in.readAllBytes());
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {file.toURI().toURL()}, null) {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.startsWith("java.") ? super.loadClass(name, resolve) : findClass(name);
            }
        }) {
            results.add(loader.loadClass("jdk.internal.jimage.ImageHeader").getName());
        }
    }
}
