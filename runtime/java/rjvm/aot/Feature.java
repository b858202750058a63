package rjvm.aot;

import java.lang.reflect.Field;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/**
 * Changes the values that a snapshot stores. {@code --features} names the classes, each of which needs a constructor with
 * no parameters.
 *
 * <p>Features see what the statics of the application's build-time classes reach, after the initializers have run.
 */
public interface Feature {
    /**
     * Registers the feature's hooks.
     *
     * @param hooks good only until this method returns
     * @throws Exception to fail the build
     */
    void configure(Hooks hooks) throws Exception;

    /** Computes the value that is stored for a field. */
    @FunctionalInterface
    interface Transformer {
        /**
         * Is called once for each object that has the field.
         *
         * @param receiver the object, or null for a static field
         * @param value the field's value, boxed if it is a primitive
         * @return the value to store, of exactly the box class for a primitive field
         */
        Object transform(Object receiver, Object value);

        /**
         * Delays the transformation. It is asked again after everything else, and a value that never arrives fails the build.
         *
         * @return whether {@link #transform} can be called now
         */
        default boolean isAvailable() {
            return true;
        }
    }

    /** Takes transformers. Using it after the call that it was passed to throws {@link IllegalStateException}. */
    interface Transformers {
        /**
         * Registers the one transformer of a field.
         *
         * @param field a field that has not been read yet
         * @param transformer its transformer
         */
        void transformField(Field field, Transformer transformer);
    }

    /** Takes all kinds of hook. */
    interface Hooks extends Transformers {
        /**
         * Registers a handler that can add transformers on demand.
         *
         * @param type a class or an interface
         * @param handler is called once for that type and for each of its subtypes, before that one's fields are first read
         */
        void beforeReading(Class<?> type, BiConsumer<Class<?>, Transformers> handler);

        /**
         * Registers an object replacer. Replacers run in the order of their registration.
         *
         * @param replacer is called once for each object, and gives that object or the one to store in its place
         */
        void replaceObjects(UnaryOperator<Object> replacer);
    }
}
