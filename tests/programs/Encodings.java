import java.lang.management.ManagementFactory;
import java.util.List;

/** Prints the code points of everything that the launcher decodes. Each argument is the name of a property. */
public class Encodings {
    static void printEscaped(String label, Object value) {
        StringBuilder line = new StringBuilder(label).append(": ");
        String.valueOf(value).chars().forEach(unit -> line.append(unit < 128 ? Character.toString(unit) : "<%x>".formatted(unit)));
        System.out.println(line);
    }

    public static void main(String[] args) {
        printEscaped("arguments", List.of(args));
        printEscaped("options", ManagementFactory.getRuntimeMXBean().getInputArguments());
        for (String name : List.of("sun.jnu.encoding", "sun.java.command", "java.class.path")) {
            printEscaped(name, System.getProperty(name));
        }
        printEscaped("library directory", System.getProperty("java.library.path").split(":")[0]);
        printEscaped("loader", Encodings.class.getClassLoader() == null ? "boot" : "application");
        for (String name : args) {
            printEscaped("property", System.getProperty(name));
        }
    }
}
