// vm: -XX:+UseCompactObjectHeaders -Xmx64m -Xss2m -Dsun.nio.MaxDirectMemorySize=1 --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
// javac: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
// Libraries derive object sizes from these options, so each must agree with the offsets that Unsafe reports.
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.List;
import jdk.internal.misc.Unsafe;

public class LayoutOptions {
    int firstField;

    public static void main(String[] args) {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : List.of("UseCompressedOops", "UseCompactObjectHeaders", "ObjectAlignmentInBytes")) {
            System.out.println(name + " = " + bean.getVMOption(name).getValue());
        }
        System.out.println("reference size: " + Unsafe.ARRAY_OBJECT_INDEX_SCALE);
        System.out.println("header size: " + Unsafe.getUnsafe().objectFieldOffset(LayoutOptions.class, "firstField"));
        for (String name : List.of("MaxHeapSize", "ThreadStackSize", "MaxRAMPercentage", "MaxDirectMemorySize")) {
            System.out.println(name + " = " + bean.getVMOption(name).getValue() + " " + bean.getVMOption(name).getOrigin());
        }
        System.out.println("direct buffer capacity: " + ByteBuffer.allocateDirect(100).capacity());
        Runtime.Version vmVersion = Runtime.Version.parse(System.getProperty("java.vm.version"));
        System.out.println("java.vm.version has the JDK's numbers: " + vmVersion.version().equals(Runtime.version().version()));
    }
}
