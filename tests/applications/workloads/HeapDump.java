package workloads;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.netbeans.lib.profiler.heap.FieldValue;
import org.netbeans.lib.profiler.heap.Heap;
import org.netbeans.lib.profiler.heap.HeapFactory;
import org.netbeans.lib.profiler.heap.Instance;
import org.netbeans.lib.profiler.heap.JavaClass;
import org.netbeans.lib.profiler.heap.JavaFrameGCRoot;
import org.netbeans.lib.profiler.heap.ObjectArrayInstance;
import org.netbeans.lib.profiler.heap.ObjectFieldValue;
import org.netbeans.lib.profiler.heap.PrimitiveArrayInstance;

/** Dumps its own heap, and prints what NetBeans' analyzer finds in the dump. */
public final class HeapDump {
    static class Base {
        final boolean flag = true;
        final byte tiny = -2;
        final char letter = 'x';
        final short small = -300;
    }

    static final class Sample extends Base {
        final int number = 1 << 20;
        final long large = -1L << 40;
        final float ratio = 0.5f;
        final double exact = Math.PI;
        final Object[] arrays = {
            new boolean[] {true, false}, new byte[] {1, -1}, new char[] {'a', 'b'}, new short[] {2, -2}, new int[] {3, -3},
            new long[] {4, Long.MIN_VALUE}, new float[] {1.5f}, new double[] {-2.5}, new Link[] {null, new Link(null)},
        };
    }

    record Link(Link next) {}

    record Local() {}

    record Garbage() {}

    static final Sample SAMPLE = new Sample();
    static final WeakReference<Garbage> WEAK = new WeakReference<>(new Garbage());
    static Link chain;

    private HeapDump() {}

    private static String show(Object found) {
        return switch (found) {
            case null -> "null";
            case List<?> list -> list.stream().map(HeapDump::show).toList().toString();
            case PrimitiveArrayInstance array -> array.getValues().toString();
            case ObjectArrayInstance array -> array.getJavaClass().getName() + show(array.getValues());
            case Instance object -> {
                List<?> fields = object.getFieldValues();
                yield object.getJavaClass().getName() + fields.stream().map(HeapDump::show).sorted().toList();
            }
            case ObjectFieldValue field -> field.getField().getName() + "=" + show(field.getInstance());
            case FieldValue field -> field.getField().getName() + "=" + field.getValue();
            default -> throw new IllegalArgumentException(found.toString());
        };
    }

    private static void analyze(Heap heap) {
        JavaClass main = heap.getJavaClassByName(HeapDump.class.getName());
        System.out.println(show(main.getValueOfStaticField("SAMPLE")));
        System.out.println("loader: " + main.getClassLoader().getJavaClass().getName());
        System.out.println("java.version: " + heap.getSystemProperties().getProperty("java.version"));
        for (Class<?> type : new Class<?>[] {Link.class, Garbage.class}) {
            System.out.println(type.getName() + ": " + heap.getJavaClassByName(type.getName()).getInstancesCount());
        }
        Instance head = (Instance) main.getValueOfStaticField("chain");
        System.out.println("links that the chain retains: " + head.getRetainedSize() / head.getSize());
        var local = (Instance) heap.getJavaClassByName(Local.class.getName()).getInstances().getFirst();
        var root = (JavaFrameGCRoot) heap.getGCRoot(local);
        System.out.println("local of " + root.getThreadGCRoot().getStackTrace()[root.getFrameNumber()]);
    }

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 10_000; i++) {
            chain = new Link(chain);
        }
        Path folder = Files.createTempDirectory("heap");
        Path file = folder.resolve("self.hprof");
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Local local = new Local();
        bean.dumpHeap(file.toString(), true);
        Reference.reachabilityFence(local);
        try {
            bean.dumpHeap(file.toString(), true);
        } catch (IOException e) {
            System.out.println(e);
        }
        analyze(HeapFactory.createHeap(file.toFile()));
        try (Stream<Path> files = Files.walk(folder)) {
            files.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
        }
    }
}
