// Runs each of its arguments as a tool of the JDK against its own process, whose id stands for PID.
import java.nio.file.Path;
import java.util.*;

public class Attached {
    public static void main(String[] commands) throws Exception {
        for (String command : commands) {
            var words = new ArrayList<>(List.of(command.replace("PID", "" + ProcessHandle.current().pid()).split(" ")));
            words.set(0, Path.of(System.getProperty("tools"), words.get(0)).toString());
            Process tool = new ProcessBuilder(words).redirectErrorStream(true).start();
            String output = new String(tool.getInputStream().readAllBytes());
            System.out.println("$ " + command + " gives " + tool.waitFor() + "\n" + output);
        }
    }
}
