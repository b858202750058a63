// An agent that redefines a class with other annotations and a new constant pool, and prints what reflection shows.
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.reflect.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

public class Annotator {
    static Instrumentation instrumentation;

    @Inherited
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        String value();

        Kind[] kinds() default {};
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Kind {
        double weight() default Double.NaN;

        Class<?> type() default Object.class;

        Thread.State state() default Thread.State.NEW;
    }

    @Note("old class")
    abstract static class Subject1 {
        @Note("old field") List<String> field;

        @Note("old method") void run(@Note("old parameter") int count) {}

        @Note("removed") abstract Object make();
    }

    @Note(value = "new class", kinds = {@Kind(weight = 2.5, type = int[].class), @Kind(state = Thread.State.BLOCKED)})
    abstract static class Subject2 {
        @Note("new field") List<@Kind(weight = Double.NaN) Integer> field;

        @Deprecated(since = "now") void run(@Note("new parameter") int count) throws @Kind(weight = 7) Exception {}

        abstract @Kind(type = String.class) Object make();
    }

    static class Heir extends Subject1 {
        @Override Object make() { return null; }
    }

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    /** The class file of one subject, under the name of the first. */
    static byte[] version(int number) throws Exception {
        byte[] bytes = Annotator.class.getResourceAsStream("Annotator$Subject" + number + ".class").readAllBytes();
        return new String(bytes, StandardCharsets.ISO_8859_1).replace("Subject2", "Subject1").getBytes(StandardCharsets.ISO_8859_1);
    }

    static void show(Object... values) { System.out.println(Arrays.deepToString(values)); }

    static void showSubject() throws Exception {
        Field field = Subject1.class.getDeclaredField("field");
        Method run = Subject1.class.getDeclaredMethod("run", int.class), make = Subject1.class.getDeclaredMethod("make");
        show(Subject1.class.getAnnotations(), Heir.class.getAnnotation(Note.class).value());
        show(field.getAnnotations(), field.getAnnotatedType());
        show(run.getAnnotations(), run.getParameterAnnotations(), run.getAnnotatedExceptionTypes());
        show(make.getAnnotations(), make.getAnnotatedReturnType());
    }

    public static void main(String[] arguments) throws Exception {
        // These have not parsed their annotations yet, and go on showing those of their time.
        var earlier = new ArrayList<Method>();
        for (int number : new int[] {2, 1, 2}) {
            instrumentation.redefineClasses(new ClassDefinition(Subject1.class, version(number)));
            showSubject();
            instrumentation.redefineClasses(new ClassDefinition(Subject1.class, version(number)));
            earlier.add(Subject1.class.getDeclaredMethod("run", int.class));
        }
        earlier.forEach(method -> show(method.getAnnotations(), method.getParameterAnnotations()));

        Runnable hidden = () -> {};
        List<Class<?>> wanted = List.of(Heir.class, Heir[][].class, int[].class, hidden.getClass(), int.class, String.class);
        for (Class<?>[] listed : List.<Class<?>[]>of(instrumentation.getAllLoadedClasses(), instrumentation.getInitiatedClasses(Heir.class.getClassLoader()))) {
            show(wanted.stream().map(type -> Collections.frequency(Arrays.asList(listed), type)).toList());
        }
    }
}
