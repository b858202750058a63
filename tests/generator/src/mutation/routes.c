// The native methods of Routes.java.

#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct write {
    JavaVM *vm;
    jobject base;
    jfieldID field;
    jboolean is_static;
    jchar type;
    jvalue value;
};

static void store(JNIEnv *env, const struct write *w) {
#define SET(Type, member)                                                            \
    w->is_static ? (*env)->SetStatic##Type##Field(env, w->base, w->field, w->value.member) \
                 : (*env)->Set##Type##Field(env, w->base, w->field, w->value.member)
    switch (w->type) {
    case 'Z': SET(Boolean, z); break;
    case 'B': SET(Byte, b); break;
    case 'S': SET(Short, s); break;
    case 'C': SET(Char, c); break;
    case 'I': SET(Int, i); break;
    case 'J': SET(Long, j); break;
    case 'F': SET(Float, f); break;
    case 'D': SET(Double, d); break;
    default: SET(Object, l);
    }
}

static void *attach_and_store(void *argument) {
    const struct write *w = argument;
    JNIEnv *env;
    if ((*w->vm)->AttachCurrentThread(w->vm, (void **) &env, NULL) != JNI_OK) abort();
    store(env, w);
    (*w->vm)->DetachCurrentThread(w->vm);
    return NULL;
}

JNIEXPORT void JNICALL Java_Routes_set(JNIEnv *env, jclass routes, jobject base, jobject field, jboolean is_static,
                                       jchar type, jlong bits, jobject reference, jboolean attach) {
    struct write w = {NULL, (*env)->NewGlobalRef(env, base), (*env)->FromReflectedField(env, field), is_static, type};
    jobject kept = (*env)->NewGlobalRef(env, reference);
    w.value.j = bits;
    if (type == 'L' || type == '[') w.value.l = kept;
    if (attach) {
        pthread_t thread;
        (*env)->GetJavaVM(env, &w.vm);
        if (pthread_create(&thread, NULL, attach_and_store, &w) != 0) abort();
        pthread_join(thread, NULL);
    } else {
        store(env, &w);
    }
    (*env)->DeleteGlobalRef(env, w.base);
    (*env)->DeleteGlobalRef(env, kept);
}

JNIEXPORT void JNICALL Java_Routes_runConstructorAgain(JNIEnv *env, jclass routes, jobject node, jint stamp) {
    jclass class = (*env)->GetObjectClass(env, node);
    jmethodID constructor = (*env)->GetMethodID(env, class, "<init>", "(ILjava/lang/Void;)V");
    (*env)->CallNonvirtualVoidMethod(env, node, class, constructor, stamp, NULL);
}

JNIEXPORT void JNICALL Java_Routes_sleep(JNIEnv *env, jclass routes) {
    usleep(1000);
}
