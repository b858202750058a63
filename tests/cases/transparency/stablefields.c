#include <jni.h>

JNIEXPORT jobject JNICALL Java_StableFields_getBytesByJni(JNIEnv *env, jclass, jstring text) {
    jfieldID value = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, text), "value", "[B");
    return (*env)->GetObjectField(env, text, value);
}
