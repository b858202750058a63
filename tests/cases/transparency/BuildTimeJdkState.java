// build-time: BuildTimeJdkState$Startup
// A build-time initializer stores the JDK's value objects, and touches its process state. The run has its own state.
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.security.Security;
import java.text.SimpleDateFormat;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;

public class BuildTimeJdkState {
    static class Startup {
        static final List<Object> VALUES = new ArrayList<>();
        static final MethodHandle LENGTH;
        static final DateTimeFormatter FORMATTER = DateTimeFormatter.ISO_LOCAL_DATE;
        static final SimpleDateFormat FORMAT = new SimpleDateFormat("yyyy MMM", Locale.US);
        static final TimeUnit UNIT = TimeUnit.SECONDS;

        static {
            try {
                LENGTH = MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class));
                VALUES.addAll(List.of(new BigDecimal("1.50"), Pattern.compile("a+\\p{L}"), ZoneId.of("Europe/Paris"),
                        Duration.ofHours(2), LocalDate.of(2000, 1, 2), Charset.forName("windows-1252"), new UUID(1, 2),
                        URI.create("http://localhost/a").toURL(), InetAddress.getByAddress(new byte[] {127, 0, 0, 1}),
                        new ConcurrentSkipListSet<>(Set.of(1, 2)), String.format(Locale.US, "%,d", 1000)));
                if ("build".equals(System.getProperty("phase"))) touchProcessState();
            } catch (Exception exception) {
                throw new AssertionError(exception);
            }
        }
    }

    /** These classes load libraries and look up JNI ids for each other, in their initializers. */
    static boolean useNativeLibraries() throws Exception {
        var pipe = Pipe.open();
        try (var sink = pipe.sink(); var source = pipe.source(); var selector = Selector.open();
                var file = FileChannel.open(Path.of(System.getProperty("java.home"), "release"))) {
            sink.write(ByteBuffer.allocate(1));
            source.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            return selector.select() == 1 && file.size() > 0 && NetworkInterface.getByName("lo").isLoopback();
        }
    }

    static void touchProcessState() throws Exception {
        Security.setProperty("phase", "build");
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {});
        CookieHandler.setDefault(new CookieManager());
        URLConnection.setDefaultAllowUserInteraction(true);
        ManagementFactory.getRuntimeMXBean().getStartTime();
        ManagementFactory.getRuntimeMXBean().getSystemProperties();
        java.security.MessageDigest.getInstance("SHA-256").digest();
        new Random().nextInt();
        useNativeLibraries();
        List.of(1, 2, 3).parallelStream().forEach(number -> {});
        new ArrayList<>(List.of(2, 1)).sort(null);
    }

    public static void main(String[] args) throws Throwable {
        System.out.println(Startup.VALUES);
        System.out.println((int) Startup.LENGTH.invokeExact("abc") + " " + Startup.FORMAT.format(new Date(1_000_000_000_000L)));
        System.out.println("singletons: " + (Startup.FORMATTER == DateTimeFormatter.ISO_LOCAL_DATE) + " " + (Startup.UNIT == TimeUnit.SECONDS));
        System.out.println("security property: " + Security.getProperty("phase"));
        System.out.println("defaults: " + Thread.getDefaultUncaughtExceptionHandler() + " " + CookieHandler.getDefault()
                + " " + URLConnection.getDefaultAllowUserInteraction());
        System.out.println("native libraries: " + useNativeLibraries());
        long age = System.currentTimeMillis() - ManagementFactory.getRuntimeMXBean().getStartTime();
        System.out.println("start time agrees with uptime: " + (Math.abs(age - ManagementFactory.getRuntimeMXBean().getUptime()) < 1000));
    }
}
