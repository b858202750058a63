// An agent that tells how it was started, and what its Boot-Class-Path gave to the boot loader.
import java.lang.instrument.Instrumentation;

public class Booted {
    static class Helper {}

    static void report(String entry, String options, Instrumentation instrumentation) {
        System.out.println(entry + " [" + options + "], redefines " + instrumentation.isRedefineClassesSupported());
    }

    public static void premain(String options, Instrumentation instrumentation) { report("premain", options, instrumentation); }

    public static void agentmain(String options, Instrumentation instrumentation) { report("agentmain", options, instrumentation); }

    public static void main(String[] arguments) throws Exception {
        System.out.println("loader " + Class.forName("Booted$Helper").getClassLoader());
        System.out.println("resource " + (ClassLoader.getPlatformClassLoader().getResource("Booted$Helper.class") != null));
    }
}
