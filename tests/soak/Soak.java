import static java.lang.classfile.ClassFile.ACC_FINAL;
import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_String;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.MTD_void;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;

/**
 * An HTTP server on loopback, under its own clients' load, while plug-ins come and go and their finals are rewritten.
 * Every answer is checked. It fails on any error, and if memory grows from the second quarter of the run to the last.
 */
public final class Soak {
    private static final int CLIENTS = 4, SAMPLES = 20, STEPS = 3000;
    private static final Duration PAUSE = Duration.ofMillis(20), DEPLOYMENT = Duration.ofMillis(100);
    /** Memory counts as flat within this factor. */
    private static final double TOLERANCE = 1.1;

    private static final ReadWriteLock LOCK = new ReentrantReadWriteLock();
    private static final LongAdder REQUESTS = new LongAdder(), WRITES = new LongAdder();

    /** The plug-in adds its final field, which holds {@link #increment}. Both are guarded by the lock. */
    private static IntUnaryOperator plugIn = value -> value;
    private static int increment;

    private Soak() {}

    private static final class Loader extends ClassLoader {
        Loader() {
            super(null);
        }

        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    /** A class whose name and literal no other has. */
    private static byte[] namedClass(int serial, Consumer<ClassBuilder> members) {
        return ClassFile.of().build(ClassDesc.of("PlugIn" + serial), type -> members.accept(type.withFlags(ACC_PUBLIC)
                .withMethodBody("<init>", MTD_void, ACC_PUBLIC,
                        code -> code.aload(0).invokespecial(CD_Object, "<init>", MTD_void).return_())
                .withMethodBody("toString", MethodTypeDesc.of(CD_String), ACC_PUBLIC,
                        code -> code.ldc("plug-in " + serial + ".".repeat(2000)).areturn())));
    }

    /** It reads its field through a static final, so the field folds. */
    private static byte[] plugInClass(int serial) {
        ClassDesc self = ClassDesc.of("PlugIn" + serial);
        String field = "increment" + serial;
        return namedClass(serial, type -> type.withInterfaceSymbols(ClassDesc.of(IntUnaryOperator.class.getName()))
                .withField(field, CD_int, ACC_FINAL)
                .withField("INSTANCE", self, ACC_PUBLIC | ACC_STATIC | ACC_FINAL)
                .withMethodBody("<clinit>", MTD_void, ACC_STATIC, code -> code.new_(self).dup()
                        .invokespecial(self, "<init>", MTD_void).putstatic(self, "INSTANCE", self).return_())
                .withMethodBody("applyAsInt", MethodTypeDesc.of(CD_int, CD_int), ACC_PUBLIC, code -> code
                        .getstatic(self, "INSTANCE", self).getfield(self, field, CD_int).iload(1).iadd().ireturn()));
    }

    /** Tries out a hidden namesake and a proxy of a new plug-in, and then serves with it while its final changes. */
    private static void deploy(int serial) throws ReflectiveOperationException, InterruptedException {
        Loader loader = new Loader();
        var fresh = (IntUnaryOperator) loader.define(plugInClass(serial)).getField("INSTANCE").get(null);
        Object hidden = MethodHandles.lookup().defineHiddenClass(namedClass(serial, _ -> {}), true).lookupClass()
                .getConstructor().newInstance();
        Object proxy = Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (_, _, _) -> fresh.toString());
        check(proxy.toString() == hidden.toString(), "equal literals are different strings");
        Field field = fresh.getClass().getDeclaredField("increment" + serial);
        field.setAccessible(true);
        for (int write = 1; write <= 2; write++) {
            LOCK.writeLock().lock();
            try {
                field.setInt(fresh, increment = serial + write);
                plugIn = fresh;
            } finally {
                LOCK.writeLock().unlock();
            }
            WRITES.increment();
            Thread.sleep(DEPLOYMENT.dividedBy(2));
        }
    }

    private static int run(IntUnaryOperator operator, int value) {
        for (int i = 0; i < STEPS; i++) {
            value = operator.applyAsInt(value);
        }
        return value;
    }

    /** Answers with the query, if the plug-in sees its field's present value. */
    private static void serve(HttpExchange exchange) throws IOException {
        int answer;
        LOCK.readLock().lock();
        try {
            answer = run(plugIn, Integer.parseInt(exchange.getRequestURI().getQuery())) - STEPS * increment;
        } finally {
            LOCK.readLock().unlock();
        }
        try (exchange) {
            byte[] body = Integer.toString(answer).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private static void ask(HttpClient client, int port, int number) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/?" + number)).build();
        String answer = client.send(request, BodyHandlers.ofString()).body();
        check(answer.equals(Integer.toString(number)), "the answer to " + number + " is " + answer);
        REQUESTS.increment();
        Thread.sleep(PAUSE);
    }

    private static void check(boolean condition, String problem) {
        if (!condition) {
            throw new AssertionError(problem);
        }
    }

    private interface Step {
        void run(int number) throws Exception;
    }

    private static void repeat(Step step) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                for (int number = 0; ; number++) {
                    step.run(number);
                }
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
    }

    /** Prints a row of figures, and gives the resident memory in kilobytes. */
    private static long sample(Duration time) throws IOException {
        System.gc();
        long resident = 4 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]);
        long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 10;
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        System.out.printf("%7d %9d %9d %9d %9d %11d%n", time.toSeconds(), REQUESTS.sum(), WRITES.sum(), unloaded, heap, resident);
        return resident;
    }

    private static double mean(List<Long> samples) {
        return samples.stream().mapToLong(Long::longValue).average().orElseThrow();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((_, thrown) -> {
            thrown.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0, "/", Soak::serve);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.start();
        HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();
        for (int i = 0; i < CLIENTS; i++) {
            repeat(number -> ask(client, server.getAddress().getPort(), number));
        }
        repeat(Soak::deploy);

        Duration interval = Duration.ofSeconds(Long.parseLong(args[0])).dividedBy(SAMPLES);
        List<Long> resident = new ArrayList<>();
        System.out.println("seconds  requests    writes  unloaded   heap KB resident KB");
        while (resident.size() < SAMPLES) {
            Thread.sleep(interval);
            resident.add(sample(interval.multipliedBy(resident.size() + 1)));
        }
        double growth = mean(resident.subList(SAMPLES * 3 / 4, SAMPLES)) / mean(resident.subList(SAMPLES / 4, SAMPLES / 2));
        System.out.printf("No errors. Resident memory in the last quarter is %.3f times that in the second.%n", growth);
        System.exit(growth < TOLERANCE ? 0 : 1);
    }
}
