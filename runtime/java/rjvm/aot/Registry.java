package rjvm.aot;

import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/** What the features registered. The VM calls the methods that are not private while it walks the stored objects. */
final class Registry {
    private record Handler(Class<?> type, BiConsumer<Class<?>, Feature.Transformers> action) {}

    private final Map<Field, Feature.Transformer> transformers = new HashMap<>();
    private final List<Handler> handlers = new ArrayList<>();
    private final List<UnaryOperator<Object>> replacers = new ArrayList<>();
    private final Map<Object, Object> replacements = new IdentityHashMap<>();
    /** The classes whose handlers have run. */
    private final Set<Class<?>> read = new HashSet<>();

    private Registry() {}

    static Registry of(String[] features) throws Exception {
        Registry registry = new Registry();
        for (String name : features) {
            Class<?> type = Class.forName(name, true, ClassLoader.getSystemClassLoader());
            Constructor<? extends Feature> constructor = type.asSubclass(Feature.class).getDeclaredConstructor();
            constructor.setAccessible(true);
            try (Window window = registry.new Window()) {
                constructor.newInstance().configure(window);
            }
        }
        return registry;
    }

    /** Runs the handlers for a class and its superclasses, and gives the transformed fields that it has. */
    Field[] beforeReading(Class<?> type) {
        if (type.getSuperclass() != null) {
            beforeReading(type.getSuperclass());
        }
        if (!read.contains(type)) {
            for (Handler handler : handlers) {
                if (handler.type().isAssignableFrom(type)) {
                    try (Window window = new Window()) {
                        handler.action().accept(type, window);
                    }
                }
            }
            read.add(type);
        }
        return transformers.keySet().stream().filter(field -> field.getDeclaringClass().isAssignableFrom(type))
                .toArray(Field[]::new);
    }

    boolean isAvailable(Field field) {
        return transformers.get(field).isAvailable();
    }

    Object transform(Field field, Object receiver, Object value) {
        Object result = transformers.get(field).transform(receiver, value);
        Class<?> type = field.getType();
        if (result == null ? type.isPrimitive() : !MethodType.methodType(type).wrap().returnType().isInstance(result)) {
            throw new ClassCastException("the transformer of " + field + " gave " + describe(result));
        }
        return result;
    }

    Object replace(Object object, Class<?> expected) {
        Object replacement = replacements.get(object);
        if (replacement == null) {
            replacement = object;
            for (UnaryOperator<Object> replacer : replacers) {
                replacement = Objects.requireNonNull(replacer.apply(replacement), "a replacer gave null");
            }
            replacements.put(object, replacement);
            replacements.putIfAbsent(replacement, replacement);
        }
        if (replacement != object && !expected.isInstance(replacement)) {
            throw new ClassCastException("a replacer gave " + describe(replacement) + " for a " + expected.getName());
        }
        return replacement;
    }

    private static String describe(Object value) {
        return value == null ? "null" : "a " + value.getClass().getName();
    }

    /** The time during which one call of a feature's code may register hooks. */
    private final class Window implements Feature.Hooks, AutoCloseable {
        private boolean isOpen = true;

        @Override
        public void transformField(Field field, Feature.Transformer transformer) {
            requireOpen();
            if (read.contains(field.getDeclaringClass())) {
                throw new IllegalStateException(field + " has been read already");
            }
            if (transformers.putIfAbsent(field, Objects.requireNonNull(transformer)) != null) {
                throw new IllegalStateException(field + " has a transformer already");
            }
        }

        @Override
        public void beforeReading(Class<?> type, BiConsumer<Class<?>, Feature.Transformers> handler) {
            requireConfiguring();
            handlers.add(new Handler(Objects.requireNonNull(type), Objects.requireNonNull(handler)));
        }

        @Override
        public void replaceObjects(UnaryOperator<Object> replacer) {
            requireConfiguring();
            replacers.add(Objects.requireNonNull(replacer));
        }

        private void requireOpen() {
            if (!isOpen) {
                throw new IllegalStateException("it is too late to register a hook");
            }
        }

        private void requireConfiguring() {
            isOpen &= read.isEmpty();
            requireOpen();
        }

        @Override
        public void close() {
            isOpen = false;
        }
    }
}
