// The native methods of Writers.java.

#include <jni.h>
#include <pthread.h>
#include <stdlib.h>

JNIEXPORT void JNICALL Java_Writers_setField(JNIEnv *env, jclass writers, jobject target, jint value) {
    (*env)->SetIntField(env, target, (*env)->GetFieldID(env, (*env)->GetObjectClass(env, target), "number", "I"), value);
}

JNIEXPORT void JNICALL Java_Writers_setStatic(JNIEnv *env, jclass writers, jint value) {
    (*env)->SetStaticIntField(env, writers, (*env)->GetStaticFieldID(env, writers, "STATIC", "I"), value);
}

struct errand {
    JavaVM *vm;
    jobject target;
    jint value;
};

// Returns what the store threw, as a global reference.
static void *run_errand(void *argument) {
    struct errand *errand = argument;
    JNIEnv *env;
    if ((*errand->vm)->AttachCurrentThread(errand->vm, (void **) &env, NULL) != JNI_OK) abort();
    Java_Writers_setField(env, NULL, errand->target, errand->value);
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    thrown = (*env)->NewGlobalRef(env, thrown);
    (*errand->vm)->DetachCurrentThread(errand->vm);
    return thrown;
}

JNIEXPORT void JNICALL Java_Writers_setFromAttachedThread(JNIEnv *env, jclass writers, jobject target, jint value) {
    struct errand errand = {NULL, (*env)->NewGlobalRef(env, target), value};
    pthread_t thread;
    void *thrown;
    (*env)->GetJavaVM(env, &errand.vm);
    if (pthread_create(&thread, NULL, run_errand, &errand) != 0) abort();
    pthread_join(thread, &thrown);
    if (thrown != NULL) (*env)->Throw(env, thrown);
}
