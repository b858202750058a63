#include <fpu_control.h>
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <xmmintrin.h>

static JavaVM *vm;
static jclass holder;
static char modes[32];

static void write_modes(unsigned mxcsr, fpu_control_t control_word) {
    _mm_setcsr(mxcsr);
    _FPU_SETCW(control_word);
}

__attribute__((constructor)) JNIEXPORT void set_modes(void) { write_modes(0xddc0, 0x87f); }

static void reset_modes(void) { write_modes(0x1f80, 0x37f); }

static const char *format_modes(void) {
    fpu_control_t control_word;
    _FPU_GETCW(control_word);
    snprintf(modes, sizeof modes, "mxcsr=%x x87=%x", _mm_getcsr() & ~0x3f, control_word);
    return modes;
}

static void call_back(JNIEnv *env) {
    (*env)->CallStaticVoidMethod(env, holder, (*env)->GetStaticMethodID(env, holder, "printArithmetic", "()V"));
}

static void *run_worker(void *unused) {
    JNIEnv *env;
    set_modes();
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    call_back(env);
    (*vm)->DetachCurrentThread(vm);
    format_modes();
    return NULL;
}

static jstring report_and_reset_modes(JNIEnv *env) {
    format_modes();
    reset_modes();
    return (*env)->NewStringUTF(env, modes);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loading_vm, void *reserved) {
    JNIEnv *env;
    vm = loading_vm;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    holder = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "FloatingPointModes"));
    return JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL Java_FloatingPointModes_setModes(JNIEnv *env, jclass unused) { set_modes(); }

JNIEXPORT void JNICALL Java_FloatingPointModes_resetModes(JNIEnv *env, jclass unused) { reset_modes(); }

JNIEXPORT jstring JNICALL Java_FloatingPointModes_readModes(JNIEnv *env, jclass unused) {
    return (*env)->NewStringUTF(env, format_modes());
}

JNIEXPORT jstring JNICALL Java_FloatingPointModes_callBackWithModes(JNIEnv *env, jclass unused) {
    set_modes();
    call_back(env);
    return report_and_reset_modes(env);
}

JNIEXPORT jstring JNICALL Java_FloatingPointModes_callBackOnNewThread(JNIEnv *env, jclass unused) {
    pthread_t worker;
    pthread_create(&worker, NULL, run_worker, NULL);
    pthread_join(worker, NULL);
    return (*env)->NewStringUTF(env, modes);
}

JNIEXPORT jstring JNICALL Java_FloatingPointModes_callFunctionWithModes(JNIEnv *env, jclass unused, jlong function) {
    set_modes();
    ((void (*)(void)) function)();
    return report_and_reset_modes(env);
}
