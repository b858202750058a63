// build-time: BuildTimeJdkCollections$Startup
// A build-time initializer changes collections of JDK classes that stay initialized. The run has the original entries.
import java.net.URLConnection;
import java.nio.charset.Charset;
import javax.management.openmbean.OpenType;

@SuppressWarnings("deprecation")
public class BuildTimeJdkCollections {
    static class Startup {
        static final Charset CHARSET = Charset.forName("windows-1252");
        static final Boolean FLAG = Boolean.FALSE;

        static {
            if ("build".equals(System.getProperty("phase"))) {
                URLConnection.setDefaultUseCaches("ftp", false);
                OpenType.ALLOWED_CLASSNAMES[0] = "changed";
                ClassLoader.getSystemClassLoader().setClassAssertionStatus(Startup.class.getName(), true);
                // The table is resized.
                for (int index = 0; index < 100; index++) URLConnection.setDefaultUseCaches("protocol" + index, false);
            }
        }
    }

    public static void main(String[] args) {
        System.out.println("interned: " + (Startup.CHARSET == Charset.forName("windows-1252")));
        System.out.println(URLConnection.getDefaultUseCaches("ftp") + " " + URLConnection.getDefaultUseCaches("protocol7"));
        System.out.println(OpenType.ALLOWED_CLASSNAMES[0] + " " + Startup.class.desiredAssertionStatus());
        URLConnection.setDefaultUseCaches("ftp", Startup.FLAG);
        System.out.println(URLConnection.getDefaultUseCaches("ftp"));
    }
}
