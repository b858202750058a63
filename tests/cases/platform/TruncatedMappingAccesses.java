// vm: -Xbatch
// Each form of access to a truncated mapping throws InternalError before its result is used, also in code that was
// compiled before the file was mapped. HotSpot throws the error later, and crashes in the checksums.
import static java.lang.foreign.ValueLayout.*;
import static java.nio.file.StandardOpenOption.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;

public class TruncatedMappingAccesses {
    static final int SIZE = 256;
    static final VarHandle INTS = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());
    static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(SIZE);
    static final byte[] BYTES = new byte[SIZE];
    static final int[] WORDS = new int[SIZE / 4];
    static long sink;
    static boolean hasContinued;

    interface Access {
        void run(ByteBuffer buffer, MemorySegment segment);
    }

    static void consume(long value) {
        sink = value;
        hasContinued = true;
    }

    static long computeChecksum(Checksum checksum, ByteBuffer buffer) {
        checksum.update(buffer.duplicate());
        return checksum.getValue();
    }

    static Map<String, Access> createAccesses() {
        Map<String, Access> accesses = new LinkedHashMap<>();
        accesses.put("load", (buffer, segment) -> consume(buffer.get(8)));
        accesses.put("unused load", (buffer, segment) -> { buffer.getLong(8); consume(0); });
        accesses.put("double load", (buffer, segment) -> consume((long) segment.get(JAVA_DOUBLE, 8)));
        accesses.put("divisor load", (buffer, segment) -> consume(100 / (buffer.get(8) | 1)));
        accesses.put("store", (buffer, segment) -> { buffer.putShort(8, (short) 0); consume(0); });
        accesses.put("unaligned store", (buffer, segment) -> { segment.set(JAVA_LONG_UNALIGNED, 3, 0); consume(0); });
        accesses.put("volatile load", (buffer, segment) -> consume((int) INTS.getVolatile(buffer, 8)));
        accesses.put("volatile store", (buffer, segment) -> { INTS.setVolatile(buffer, 8, 0); consume(0); });
        accesses.put("compare and set", (buffer, segment) -> consume(INTS.compareAndSet(buffer, 8, 0, 0) ? 1 : 0));
        accesses.put("atomic add", (buffer, segment) -> consume((int) INTS.getAndAdd(buffer, 8, 0)));
        accesses.put("atomic or", (buffer, segment) -> consume((int) INTS.getAndBitwiseOr(buffer, 8, 0)));
        accesses.put("copy from", (buffer, segment) -> { buffer.get(0, BYTES); consume(0); });
        accesses.put("copy to", (buffer, segment) -> { buffer.put(0, BYTES); consume(0); });
        accesses.put("swapping copy", (buffer, segment) -> { buffer.asIntBuffer().get(WORDS); consume(0); });
        accesses.put("fill", (buffer, segment) -> { segment.fill((byte) 0); consume(0); });
        accesses.put("mismatch", (buffer, segment) -> consume(buffer.mismatch(ZEROS)));
        accesses.put("segment mismatch", (buffer, segment) -> consume(segment.mismatch(MemorySegment.ofArray(BYTES))));
        accesses.put("CRC32", (buffer, segment) -> consume(computeChecksum(new CRC32(), buffer)));
        accesses.put("CRC32C", (buffer, segment) -> consume(computeChecksum(new CRC32C(), buffer)));
        accesses.put("Adler32", (buffer, segment) -> consume(computeChecksum(new Adler32(), buffer)));
        accesses.put("sum loop", (buffer, segment) -> {
            int sum = 0;
            for (int i = 0; i < SIZE / 4; i++) {
                sum += segment.getAtIndex(JAVA_INT, i);
            }
            consume(sum);
        });
        accesses.put("copy loop", (buffer, segment) -> {
            for (int i = 0; i < SIZE; i++) {
                BYTES[i] = buffer.get(i);
            }
            consume(0);
        });
        return accesses;
    }

    static void warmUp(Collection<Access> accesses, ByteBuffer buffer) {
        MemorySegment segment = MemorySegment.ofBuffer(buffer);
        for (Access access : accesses) {
            for (int i = 0; i < 2_500; i++) {
                access.run(buffer, segment);
            }
        }
    }

    static String runOnTruncatedFile(Access access, ByteBuffer buffer, MemorySegment segment) {
        Arrays.fill(BYTES, (byte) 7);
        hasContinued = false;
        try {
            access.run(buffer, segment);
            return "no error";
        } catch (InternalError e) {
            return hasContinued ? "late error" : BYTES[0] != 7 || BYTES[SIZE - 1] != 7 ? "array overwritten" : "error";
        } finally {
            Arrays.fill(BYTES, (byte) 0);
        }
    }

    public static void main(String[] args) throws Exception {
        Map<String, Access> accesses = createAccesses();
        warmUp(accesses.values(), ByteBuffer.allocateDirect(SIZE));
        Path file = Files.createTempFile("mapping", ".bin");
        try (FileChannel channel = FileChannel.open(file, READ, WRITE, DELETE_ON_CLOSE)) {
            ByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            MemorySegment segment = MemorySegment.ofBuffer(buffer);
            // The first round follows invalidation, the second fails a guard, and the third takes a compiled branch.
            Map<String, List<String>> outcomes = new LinkedHashMap<>();
            for (int round = 0; round < 3; round++) {
                if (round > 0) {
                    channel.write(ByteBuffer.allocate(SIZE), 0);
                    warmUp(accesses.values(), buffer);
                }
                channel.truncate(0);
                accesses.forEach((name, access) ->
                        outcomes.computeIfAbsent(name, _ -> new ArrayList<>()).add(runOnTruncatedFile(access, buffer, segment)));
            }
            outcomes.forEach((name, results) -> System.out.println(name + ": " + results));
        }
    }
}
