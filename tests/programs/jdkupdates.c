/* Stands for a JDK library with imports that rjvm lacks. The dynamic linker binds a function table at load time. */
#include <jni.h>

extern jint JVM_ActiveProcessorCount(void);
extern void JVM_FutureFunction(void);
extern void future_function_without_prefix(void);

void (*volatile function_table[])(void) = {JVM_FutureFunction, future_function_without_prefix};

JNIEXPORT jint JNICALL Java_JdkUpdates_callKnownImport(JNIEnv *env, jclass holder) { return JVM_ActiveProcessorCount(); }

JNIEXPORT void JNICALL Java_JdkUpdates_callUnknownImport(JNIEnv *env, jclass holder) { function_table[1](); }
