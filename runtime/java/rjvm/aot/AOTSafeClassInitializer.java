package rjvm.aot;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Says that a class may be initialized when a snapshot is made. Its superclasses and its interfaces with default methods
 * must say so too, unless they belong to the JDK.
 *
 * <p>It counts only in the modules that {@code --enable-aot-initialization} names.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface AOTSafeClassInitializer {}
