import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.IntStream;

/** Threads that load the types of a supertype cycle all get ClassCircularityError. Without the cycle, all succeed. */
public class SupertypeCycles {
    /** Defines Type0, Type1 and so on, each of which extends the next. With {@code isCyclic}, the last extends the first. */
    static class ChainLoader extends ClassLoader {
        static { registerAsParallelCapable(); }

        final int typeCount;
        final boolean usesInterfaces, isCyclic;
        final CountDownLatch allLocked;

        ChainLoader(int typeCount, int threadCount, boolean usesInterfaces, boolean isCyclic) {
            this.typeCount = typeCount;
            this.usesInterfaces = usesInterfaces;
            this.isCyclic = isCyclic;
            allLocked = new CountDownLatch(threadCount);
        }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return name.startsWith("java.") ? super.loadClass(name, resolve) : defineType(name, false);
        }

        Class<?> defineType(String name, boolean waitsForOtherThreads) {
            synchronized (getClassLoadingLock(name)) {
                if (waitsForOtherThreads) waitUntilAllLocked();
                if (findLoadedClass(name) instanceof Class<?> loaded) return loaded;
                int nextIndex = (Integer.parseInt(name.substring("Type".length())) + 1) % typeCount;
                byte[] bytes = ClassFile.of().build(ClassDesc.of(name), type -> {
                    if (usesInterfaces) type.withFlags(ClassFile.ACC_INTERFACE | ClassFile.ACC_ABSTRACT);
                    if (nextIndex == 0 && !isCyclic) return;
                    var supertype = ClassDesc.of("Type" + nextIndex);
                    if (usesInterfaces) type.withInterfaceSymbols(ClassDesc.of("java.lang.Runnable"), supertype);
                    else type.withSuperclass(supertype);
                });
                return defineClass(name, bytes, 0, bytes.length);
            }
        }

        void waitUntilAllLocked() {
            allLocked.countDown();
            try {
                allLocked.await();
            } catch (InterruptedException error) {
                throw new AssertionError(error);
            }
        }
    }

    static List<String> loadConcurrently(int typeCount, int threadCount, boolean usesInterfaces, boolean isCyclic) {
        var loader = new ChainLoader(typeCount, threadCount, usesInterfaces, isCyclic);
        var outcomes = IntStream.range(0, threadCount).mapToObj(index -> CompletableFuture.supplyAsync(() -> {
            try {
                return loader.defineType("Type" + index * typeCount / threadCount, true).getName();
            } catch (LinkageError error) {
                // With several threads, the type that the message names depends on their order.
                return threadCount == 1 ? error.toString() : error.getClass().getSimpleName();
            }
        }, Thread.ofPlatform().daemon()::start)).toList();
        return outcomes.stream().map(outcome -> outcome.completeOnTimeout("deadlock", 60, TimeUnit.SECONDS).join()).toList();
    }

    public static void main(String[] args) {
        for (int[] counts : new int[][] {{3, 1}, {2, 2}, {5, 2}, {3, 3}, {9, 4}}) {
            for (boolean usesInterfaces : new boolean[] {false, true}) {
                System.out.println(counts[0] + (usesInterfaces ? " interfaces, " : " classes, ") + counts[1] + " threads: "
                        + loadConcurrently(counts[0], counts[1], usesInterfaces, true) + ", without the cycle "
                        + loadConcurrently(counts[0], counts[1], usesInterfaces, false));
            }
        }
    }
}
