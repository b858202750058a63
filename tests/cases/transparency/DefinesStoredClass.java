// vm: --add-opens=java.base/java.lang=ALL-UNNAMED
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.function.Supplier;

/** Defines classes that training loaded from the class path, so that a snapshot holds them and links to them. */
public class DefinesStoredClass {
    static final boolean IS_TRAINING = "build".equals(System.getProperty("phase"));
    static final ClassLoader LOADER = DefinesStoredClass.class.getClassLoader();

    static byte[] readEdited(String name, String from, String to) throws Exception {
        byte[] bytes = LOADER.getResourceAsStream(name + ".class").readAllBytes();
        return new String(bytes, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    static Object callLoader(String name, Class<?>[] types, Object... arguments) throws Exception {
        Method method = ClassLoader.class.getDeclaredMethod(name, types);
        method.setAccessible(true);
        return method.invoke(LOADER, arguments);
    }

    static boolean isLoaded(String name) throws Exception {
        return callLoader("findLoadedClass", new Class<?>[] {String.class}, name) != null;
    }

    static String define(String name, String from, String to) throws Exception {
        try {
            return IS_TRAINING ? "skipped" : MethodHandles.lookup().defineClass(readEdited(name, from, to)).getName();
        } catch (LinkageError error) {
            return error.getClass().getName();
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("loaded before use: " + isLoaded("Service") + " " + isLoaded("DerivedService"));
        System.out.println("define: " + define("Service", "original", "enhanced"));
        System.out.println("loaded after define: " + isLoaded("Service") + " " + isLoaded("DerivedService"));
        Supplier<Service> constructor = Service::new;
        Object service = constructor.get();
        System.out.println(((Service) service).text + " " + new DerivedService().text + " " + ServiceHolder.SERVICE.text);
        System.out.println(new Service.Nested().readSecret() + " " + (service.getClass() == Service.class)
                + " " + (new Service[0].getClass().getComponentType() == Class.forName("Service")));

        if (!IS_TRAINING) {
            byte[] bytes = readEdited("Plugin", "original", "enhanced");
            callLoader("defineClass", new Class<?>[] {String.class, byte[].class, int.class, int.class}, null, bytes, 0, bytes.length);
        }
        System.out.println("ClassLoader.defineClass: " + Plugin.getText());

        System.out.println("other superclass: " + define("Moved", "FirstBase", "OtherBase") + " " + new Moved().getText());

        System.out.println("after a call: " + Called.getText() + " " + define("Called", "original", "enhanced"));
        System.out.println("after a literal: " + Named.class.getName() + " " + define("Named", "original", "enhanced"));
        System.out.println("after a subclass: " + define("OtherBase", "other", "wrong"));
        Action action = () -> {};
        System.out.println("after a lambda: " + define("Action", "original", "enhanced"));

        // Training defines this one too, and it is not on the class path.
        MethodHandles.lookup().defineClass(readEdited("Template", "Template", "Instance"));
        MethodHandles.lookup().defineClass(readEdited("TemplateUser", "Template", "Instance"));
        System.out.println(((Supplier<?>) Class.forName("InstanceUser").getDeclaredConstructor().newInstance()).get());
    }
}

class Service {
    String text = "original";
    private static String getSecret() { return "original secret"; }
    static class Nested { String readSecret() { return getSecret(); } }
}

class DerivedService extends Service {}
class ServiceHolder { static final Service SERVICE = new Service(); }
class Plugin { static String getText() { return "original"; } }
class FirstBase { String getText() { return "first"; } }
class OtherBase { String getText() { return "other"; } }
class Moved extends FirstBase {}
class Called { static String getText() { return "original"; } }
class Named {}
interface Action { void run(); }
class Template {}
class TemplateUser implements Supplier<String> { public String get() { return Template.class.getName(); } }
