// Foreign calls that go down to C and straight back up: every kind of argument and result, and shared arenas.
// vm: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;

public class ForeignValues {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.global();

    static MethodHandle roundTrip(MethodHandle target, FunctionDescriptor type) {
        return LINKER.downcallHandle(LINKER.upcallStub(target, type, ARENA), type);
    }

    static MethodHandle method(String name, FunctionDescriptor type) throws ReflectiveOperationException {
        return MethodHandles.lookup().findStatic(ForeignValues.class, name, type.toMethodType());
    }

    static void echo(Object... values) {
        System.out.println(Arrays.toString(values));
    }

    static MemorySegment onThread(MemorySegment argument) {
        System.out.println("attached, daemon " + Thread.currentThread().isDaemon());
        return argument;
    }

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    public static void main(String[] args) throws Throwable {
        ValueLayout[] layouts = {JAVA_BOOLEAN, JAVA_BYTE, JAVA_CHAR, JAVA_SHORT, JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE};
        Object[] values = {true, (byte) -2, 'c', (short) -4, -5, -6L << 40, 7.5f, -8.25};
        for (int i = 0; i < layouts.length; i++) {
            var type = FunctionDescriptor.of(layouts[i], layouts[i]);
            System.out.print(roundTrip(MethodHandles.identity(layouts[i].carrier()), type).invoke(values[i]) + " ");
        }

        int count = 5 * layouts.length;
        var many = FunctionDescriptor.ofVoid(Collections.nCopies(5, layouts).stream().flatMap(Arrays::stream).toArray(MemoryLayout[]::new));
        MethodHandle echo = MethodHandles.lookup().findStatic(ForeignValues.class, "echo", MethodType.methodType(void.class, Object[].class));
        roundTrip(echo.asCollector(Object[].class, count).asType(many.toMethodType()), many)
            .invokeWithArguments(Collections.nCopies(5, values).stream().flatMap(Arrays::stream).toArray());

        for (var members : List.of(List.of(JAVA_LONG, JAVA_DOUBLE), List.of(JAVA_DOUBLE, JAVA_DOUBLE), List.of(JAVA_FLOAT, JAVA_FLOAT, JAVA_INT),
                List.of(JAVA_BYTE, JAVA_BYTE, JAVA_BYTE), List.of(JAVA_LONG, JAVA_LONG, JAVA_LONG))) {
            MemoryLayout struct = MemoryLayout.structLayout(members.toArray(MemoryLayout[]::new));
            MemorySegment sent = ARENA.allocate(struct);
            for (int i = 0; i < sent.byteSize(); i++) sent.set(JAVA_BYTE, i, (byte) (i + 1));
            MethodHandle identity = roundTrip(MethodHandles.identity(MemorySegment.class), FunctionDescriptor.of(struct, struct));
            System.out.println(struct + " differs at " + sent.mismatch((MemorySegment) identity.invoke(ARENA, sent)));
        }

        MethodHandle strlen = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
        System.out.println("heap segment " + (long) strlen.invokeExact(MemorySegment.ofArray("on the heap\0".getBytes()).asSlice(3)));

        var start = FunctionDescriptor.of(ADDRESS, ADDRESS);
        MemorySegment id = ARENA.allocate(JAVA_LONG);
        function("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, ADDRESS))
            .invoke(id, MemorySegment.NULL, LINKER.upcallStub(method("onThread", start), start, ARENA), MemorySegment.NULL);
        function("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(id.get(JAVA_LONG, 0), MemorySegment.NULL);

        // The block is large enough to be unmapped when it is freed, so that a late access would crash.
        for (int round = 0; round < 5; round++) {
            Arena shared = Arena.ofShared();
            MemorySegment block = shared.allocate(40 << 20);
            Thread reader = Thread.ofPlatform().start(() -> {
                try {
                    for (int i = 0; ; i++) block.get(JAVA_BYTE, i & 0xffffff);
                } catch (IllegalStateException e) {
                    System.out.println(e.getMessage());
                }
            });
            Thread.sleep(100);
            shared.close();
            reader.join();
        }
    }
}
