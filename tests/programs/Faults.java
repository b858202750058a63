// native: faults.c
// Brings about the fault or the signal that its argument names.
import java.io.IOException;
import java.lang.foreign.*;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.ArrayList;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;

public class Faults {
    static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    static byte peek(long address) { return MEMORY.get(ValueLayout.JAVA_BYTE, address); }

    static byte read(MappedByteBuffer buffer) { return buffer.get(5000); }

    static void readShrunkFile(int warmUp) throws IOException {
        try (var file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, 8192);
            for (int i = 0; i < warmUp; i++) read(buffer);
            file.truncate(0);
            for (Runnable access : new Runnable[] {() -> read(buffer), () -> buffer.get(0, new byte[8192])}) {
                try {
                    access.run();
                } catch (InternalError e) {
                    System.out.println(e.getMessage());
                }
            }
        }
    }

    /** One thread wants a monitor and the other a lock. A third waits for the first, and is in no cycle. */
    static void deadlock() throws InterruptedException {
        var lock = new ReentrantLock();
        var monitor = new StringBuilder();
        var both = new Phaser(2);
        Thread.Builder threads = Thread.ofPlatform().daemon();
        threads.name("left").start(() -> { synchronized (monitor) { both.arriveAndAwaitAdvance(); lock.lock(); } });
        Thread right = threads.name("right").start(() -> { lock.lock(); both.arriveAndAwaitAdvance(); synchronized (monitor) {} });
        while (right.getState() != Thread.State.BLOCKED || !lock.hasQueuedThreads()) Thread.sleep(10);
        threads.name("bystander").start(() -> { synchronized (monitor) {} }).join(200);
    }

    static void exhaustHeap() {
        try {
            for (var hoard = new ArrayList<byte[]>(); ; ) hoard.add("hoarded ".repeat(1000).getBytes());
        } catch (OutOfMemoryError e) {
            System.out.println("caught");
        }
    }

    public static void main(String[] args) throws Throwable {
        Linker linker = Linker.nativeLinker();
        switch (args[0]) {
            case "library" -> linker.downcallHandle(linker.defaultLookup().findOrThrow("fflush"), FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG)).invoke(16L);
            case "compiled" -> {
                long valid = Arena.global().allocate(1).address();
                for (int i = 0; i < 20_000; i++) peek(valid);
                System.out.println(peek(16));
            }
            case "native-recursion" -> {
                System.loadLibrary("faults");
                linker.downcallHandle(SymbolLookup.loaderLookup().findOrThrow("recurse"), FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG)).invoke(Long.MAX_VALUE);
            }
            case "file-limit" -> new ProcessBuilder("sh", "-c", "ulimit -Sn").inheritIO().start().waitFor();
            case "shrunk" -> readShrunkFile(20_000);
            case "exhaust" -> {
                exhaustHeap();
                exhaustHeap();
            }
            case "quit" -> {
                deadlock();
                synchronized (Faults.class) {
                    linker.downcallHandle(linker.defaultLookup().findOrThrow("raise"), FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT)).invoke(3);
                    Thread.sleep(2000);
                }
            }
        }
    }
}
