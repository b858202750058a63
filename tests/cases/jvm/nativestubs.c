/* Native half of NativeStubs.java. */
#include <jni.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

static void collect(JNIEnv *env) {
    jclass owner = JNI(FindClass, "NativeStubs");
    JNI(CallStaticVoidMethod, owner, JNI(GetStaticMethodID, owner, "churn", "()V"));
}

JNIEXPORT jdouble JNICALL Java_NativeStubs_weigh(JNIEnv *env, jobject self, jbyte a, jfloat b, jintArray c, jdouble d, jchar e,
        jobject absent, jshort f, jlong g, jfloat h, jfloat i, jdouble j, jfloat k, jdouble l, jfloat m, jfloat n, jintArray o,
        jdouble p, jboolean collects) {
    jint first, second;
    if (collects) collect(env);
    JNI(GetIntArrayRegion, c, 0, 1, &first);
    JNI(GetIntArrayRegion, o, 0, 1, &second);
    return a + 2.0 * b + 3.0 * first + 4 * d + 5.0 * e + (absent ? 1e9 : 0) + 6.0 * f + 7.0 * g + 8.0 * h + 9.0 * i + 10 * j
        + 11.0 * k + 12 * l + 13.0 * m + 14.0 * n + 15.0 * second + 16 * p + JNI(GetObjectRefType, self);
}

/* It is registered for methods with narrower results, whose other bits must be ignored. */
static jlong identity(JNIEnv *env, jclass cls, jlong bits) {
    return bits;
}

static jlong successor(JNIEnv *env, jclass cls, jlong bits) {
    return bits + 1;
}

JNIEXPORT void JNICALL Java_NativeStubs_bind(JNIEnv *env, jclass cls, jboolean adds) {
    void *function = adds ? (void *)successor : (void *)identity;
    JNINativeMethod rows[] = {
        {"asBoolean", "(J)Z", function}, {"asByte", "(J)B", function}, {"asChar", "(J)C", function}, {"asShort", "(J)S", function},
    };
    JNI(RegisterNatives, cls, rows, 4);
}

JNIEXPORT void JNICALL Java_NativeStubs_count(JNIEnv *env, jobject self, jboolean fails) {
    jfieldID field = JNI(GetFieldID, JNI(GetObjectClass, self), "counted", "I");
    JNI(SetIntField, self, field, JNI(GetIntField, self, field) + 1);
    JNI(DeleteLocalRef, self);
    if (fails) JNI(ThrowNew, JNI(FindClass, "java/lang/IllegalStateException"), "counted");
}

JNIEXPORT jobject JNICALL Java_NativeStubs_fail(JNIEnv *env, jclass cls) {
    JNI(ThrowNew, JNI(FindClass, "java/lang/IllegalStateException"), "no result");
    return cls;
}

/* Holds many local references, in frames that it leaves open, while it calls itself through Java. */
JNIEXPORT jobject JNICALL Java_NativeStubs_nest(JNIEnv *env, jclass cls, jint depth, jobject text) {
    jobject copies[100];
    JNI(PushLocalFrame, 200);
    for (int index = 0; index < 100; index++) copies[index] = JNI(NewLocalRef, text);
    JNI(PushLocalFrame, 4);
    if (depth > 0) {
        jmethodID self = JNI(GetStaticMethodID, cls, "nest", "(ILjava/lang/Object;)Ljava/lang/Object;");
        JNI(CallStaticObjectMethod, cls, self, depth - 1, JNI(NewStringUTF, "inner"));
    }
    JNI(PopLocalFrame, NULL);
    for (int index = 99; index > 50; index--) JNI(DeleteLocalRef, copies[index]);
    collect(env);
    return copies[50];
}
