// vm: -Xbatch --enable-native-access=ALL-UNNAMED
// A vectorizable loop over a file that native code has mapped stops at the first element past the truncated end.
import static java.lang.foreign.ValueLayout.*;

import java.io.RandomAccessFile;
import java.lang.foreign.*;
import java.nio.file.*;
import java.util.Arrays;

public class TruncatedMappingLoops {
    static final int PAGE_SIZE = 4096, COUNT = PAGE_SIZE / 2;
    static final int O_RDWR = 2, PROT_READ_WRITE = 3, MAP_SHARED = 1, MAP_FIXED = 16;

    static void copyUpwards(MemorySegment source, int[] target) {
        for (int i = 0; i < target.length; i++) {
            target[i] = source.getAtIndex(JAVA_INT, i) + 1;
        }
    }

    static void copyDownwards(MemorySegment source, int[] target) {
        for (int i = target.length - 1; i >= 0; i--) {
            target[i] = source.getAtIndex(JAVA_INT, i) + 1;
        }
    }

    static void computeSum(MemorySegment source, int[] target) {
        int sum = 1;
        for (int i = 0; i < target.length; i++) {
            sum += source.getAtIndex(JAVA_INT, i);
        }
        target[0] = sum;
    }

    static void fill(MemorySegment target, int[] source) {
        for (int i = 0; i < source.length; i++) {
            target.setAtIndex(JAVA_INT, i, source[i] & 0);
        }
    }

    static MemorySegment mapFile(Path file, long address, int size) throws Throwable {
        Linker linker = Linker.nativeLinker();
        var open = linker.downcallHandle(linker.defaultLookup().findOrThrow("open"), FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT));
        var mmap = linker.downcallHandle(linker.defaultLookup().findOrThrow("mmap"),
                FunctionDescriptor.of(ADDRESS, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG));
        int descriptor = (int) open.invoke(Arena.global().allocateFrom(file.toString()), O_RDWR);
        int flags = address == 0 ? MAP_SHARED : MAP_SHARED | MAP_FIXED;
        return ((MemorySegment) mmap.invoke(address, (long) size, PROT_READ_WRITE, flags, descriptor, 0L)).reinterpret(size);
    }

    static void runLoop(String name, MemorySegment segment, int[] array) {
        switch (name) {
            case "upwards" -> copyUpwards(segment, array);
            case "downwards" -> copyDownwards(segment, array);
            case "sum" -> computeSum(segment, array);
            default -> fill(segment, array);
        }
    }

    static void accumulate(MemorySegment source, int[] target) {
        for (int i = 0; i < target.length; i++) {
            target[i] += source.getAtIndex(JAVA_INT, i);
        }
    }

    static void incrementAndCopy(MemorySegment source, int[] counts, int[] target) {
        for (int i = 0; i < target.length; i++) {
            counts[i]++;
            target[i] = source.getAtIndex(JAVA_INT, i);
        }
    }

    /** Only the middle page of three is inaccessible, so a loop finds its last byte accessible, as if the truncation came later. */
    static void checkFaultInsideLoop(Path path, RandomAccessFile file) throws Throwable {
        file.setLength(3 * PAGE_SIZE);
        MemorySegment segment = mapFile(path, 0, 3 * PAGE_SIZE);
        mapFile(path, segment.address() + 2 * PAGE_SIZE, PAGE_SIZE);
        segment.asSlice(0, PAGE_SIZE).fill((byte) 1);
        int[] sums = new int[3 * PAGE_SIZE / 4], counts = sums.clone(), copies = sums.clone();
        Runnable[] loops = {() -> accumulate(segment, sums), () -> incrementAndCopy(segment, counts, copies)};
        for (int i = 0; i < 600; i++) {
            loops[i % 2].run();
        }
        file.setLength(PAGE_SIZE);
        Arrays.fill(sums, 0);
        Arrays.fill(counts, 0);
        for (Runnable loop : loops) {
            try {
                loop.run();
            } catch (InternalError e) {
                System.out.println("middle page: InternalError");
            }
        }
        System.out.println("sums: past the end " + Arrays.stream(sums, PAGE_SIZE / 4, sums.length).filter(it -> it != 0).count());
        System.out.println("counts: maximum " + Arrays.stream(counts).max().getAsInt());
    }

    public static void main(String[] args) throws Throwable {
        Path path = Files.createTempFile("mapping", ".bin");
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            MemorySegment segment = mapFile(path, 0, 2 * PAGE_SIZE);
            int[] array = new int[COUNT];
            String[] names = "upwards downwards sum fill".split(" ");
            // All loops are compiled before the first fault, after which the compiler would not vectorize them.
            file.setLength(2 * PAGE_SIZE);
            for (int i = 0; i < 1200; i++) {
                runLoop(names[i % names.length], segment, array);
            }
            checkFaultInsideLoop(path, file);
            segment.asSlice(0, PAGE_SIZE).fill((byte) 0);
            for (String name : names) {
                Arrays.fill(array, 0);
                try {
                    runLoop(name, segment, array);
                } catch (InternalError e) {
                    System.out.println(name + ": InternalError, elements written: " + Arrays.stream(array).filter(it -> it != 0).count());
                }
            }
        } finally {
            Files.delete(path);
        }
    }
}
