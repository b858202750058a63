// A definition fails exactly if the program has loaded the class: by verification, a type test or a call site too, but
// never by compiling a branch that only the training run executed.
import java.lang.invoke.MethodHandles;
import java.util.function.Function;

public class DefinesAfterImplicitLoad {
    static final boolean IS_TRAINING = "build".equals(System.getProperty("phase"));

    static void define(String name) throws Exception {
        if (IS_TRAINING) {
            Class.forName(name);
            return;
        }
        try {
            MethodHandles.lookup().defineClass(ClassLoader.getSystemResourceAsStream(name + ".class").readAllBytes());
            System.out.println(name + ": defined");
        } catch (LinkageError error) {
            System.out.println(name + ": " + error.getClass().getName());
        }
    }

    static int runHotMethod(boolean usesClasses, Object value, Parameter parameter) {
        if (!usesClasses) return parameter == null ? 1 : 2;
        return new Allocated().count + Called.getCount() + Accessed.count + Literal.class.getName().length()
                + new Element[1].length + (value instanceof ColdTest ? 1 : 0) + parameter.count;
    }

    public static void main(String[] args) throws Exception {
        int sum = 0;
        for (int index = 0; index < 200_000; index++) {
            sum += runHotMethod(IS_TRAINING && index % 2 == 0, args, IS_TRAINING ? new Parameter() : null);
        }
        for (String name : "Allocated Called Accessed Literal Element ColdTest".split(" ")) define(name);
        System.out.println(sum + " " + runHotMethod(true, args, new Parameter()));

        Object value = args, absent = null;
        System.out.println((value instanceof Tested) + " " + (absent instanceof NullTested));
        Function<Argument, Object> function = argument -> argument;
        new LinkedUser();
        if (IS_TRAINING) new LoadedUser();
        System.out.println(LoadedUser.class.getName());
        for (String name : "Tested NullTested Argument Verified Unverified".split(" ")) define(name);
    }
}

class Allocated { int count; }
class Called { static int getCount() { return 1; } }
class Accessed { static int count; }
class Literal {}
class Element {}
class ColdTest {}
class Parameter { int count; }
class Tested {}
class NullTested {}
class Argument {}
class Supertype {}
class Verified extends Supertype {}
class Unverified extends Supertype {}
class LinkedUser { Supertype widen(Verified value) { return value; } }
class LoadedUser { Supertype widen(Unverified value) { return value; } }
