import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Map;
import rjvm.Larvae;

/**
 * A deserializer that fills final fields by reflection, and still passes an audit. Each object is larval while it is
 * filled, so the writes are no violation. Promoting the finished graph lets its fields fold, and protects them.
 */
public final class Deserializer {
    private Deserializer() {}

    static final class Server {
        private final String host;
        private final Limits limits;

        Server(String host, Limits limits) {
            this.host = host;
            this.limits = limits;
        }
    }

    static final class Limits {
        private final int connections;

        Limits(int connections) {
            this.connections = connections;
        }
    }

    /** Makes an object from the values of its fields, where a map stands for a nested object. */
    static <T> T read(Class<T> type, Map<?, ?> values) throws ReflectiveOperationException {
        T root = fill(type, values);
        System.out.println("Filled: larval is " + Larvae.isLarval(root));
        Larvae.promoteAll(root);
        return root;
    }

    private static <T> T fill(Class<T> type, Map<?, ?> values) throws ReflectiveOperationException {
        T object = Larvae.allocate(MethodHandles.privateLookupIn(type, MethodHandles.lookup()), type);
        for (Field field : type.getDeclaredFields()) {
            if (!Modifier.isStatic(field.getModifiers())) {
                Object value = values.get(field.getName());
                field.setAccessible(true);
                field.set(object, value instanceof Map<?, ?> nested ? fill(field.getType(), nested) : value);
            }
        }
        return object;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Server server = read(Server.class, Map.of("host", "example.org", "limits", Map.of("connections", 64)));
        System.out.println("Promoted: larval is " + Larvae.isLarval(server));
        System.out.println(server.host + " takes " + server.limits.connections + " connections");

        Field connections = Limits.class.getDeclaredField("connections");
        connections.setAccessible(true);
        try {
            connections.setInt(server.limits, 1);
            System.out.println("A later write is allowed");
        } catch (IllegalAccessException e) {
            System.out.println("A later write is denied: " + e.getMessage());
        }
    }
}
