#include <jni.h>

JNIEXPORT void JNICALL Java_NativeMonitorOrder_enterMonitor(JNIEnv *env, jclass, jobject object) {
    (*env)->MonitorEnter(env, object);
}

JNIEXPORT void JNICALL Java_NativeMonitorOrder_exitMonitor(JNIEnv *env, jclass, jobject object) {
    (*env)->MonitorExit(env, object);
}
