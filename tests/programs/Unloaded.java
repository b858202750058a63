// Defines one of its classes in two loaders, and lets go of the first. That one's parents are a very long chain.
public class Unloaded {
    static class Guest {}

    static class Host extends ClassLoader {
        Host(ClassLoader parent) { super(parent); }

        Class<?> define() throws Exception {
            byte[] bytes = Unloaded.class.getResourceAsStream("Unloaded$Guest.class").readAllBytes();
            return defineClass(null, bytes, 0, bytes.length).arrayType();
        }

        @Override public Class<?> loadClass(String name) throws ClassNotFoundException { return Class.forName(name); }
    }

    static Class<?> kept;

    public static void main(String[] arguments) throws Exception {
        Host host = null;
        for (int i = 0; i < 50_000; i++) host = new Host(host);
        host.define();
        host = null;
        kept = new Host(null).define();
        System.gc();
    }
}
