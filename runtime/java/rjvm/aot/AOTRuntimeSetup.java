package rjvm.aot;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a {@code static void} method with no parameters, in a class with {@link AOTSafeClassInitializer}. It runs at each
 * start from a snapshot that holds the class initialized, before the main class is loaded.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface AOTRuntimeSetup {}
