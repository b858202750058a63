/**
 * Lets an application say what its start-up snapshot holds. On another JVM, or without a snapshot, nothing here has an
 * effect.
 */
package rjvm.aot;
