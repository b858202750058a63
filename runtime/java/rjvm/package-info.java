/**
 * Lets serializers and injectors tell rjvm how they write final fields.
 *
 * <p>No program needs this package to get right results. It avoids warnings and discarded code. On another JVM it works
 * as plain allocation and no-ops.
 */
package rjvm;
