#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static JavaVM *vm;
static volatile char *protected_page;
static int (*forward_to_vm)(int, siginfo_t *, void *, int);
static pthread_t worker;
static sem_t worker_attached, worker_released;

static int is_scenario(const char *name) { return getenv("SCENARIO") && strcmp(getenv("SCENARIO"), name) == 0; }

static void block_all_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

static void handle_fault(int signal_number, siginfo_t *info, void *context) {
    if (forward_to_vm && forward_to_vm(signal_number, info, context, 0)) {
        return;
    }
    if (info->si_addr != protected_page) {
        _exit(42);
    }
    mprotect((void *) protected_page, 4096, PROT_READ | PROT_WRITE);
    *protected_page = 7;
}

static void install_handler(void) {
    protected_page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO}, NULL);
}

__attribute__((constructor)) static void prepare_process(void) {
    if (is_scenario("inherited-mask")) {
        block_all_signals();
    } else if (is_scenario("earlier-handler")) {
        install_handler();
    }
}

static void report_attachment(void) {
    JNIEnv *env;
    int get_status = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    printf("  GetEnv %d, AttachCurrentThread %d\n", get_status, (*vm)->AttachCurrentThread(vm, (void **) &env, NULL));
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loading_vm, void *reserved) {
    vm = loading_vm;
    if (is_scenario("return") || is_scenario("exit") || is_scenario("halt")) {
        atexit(report_attachment);
    }
    return JNI_VERSION_1_8;
}

JNIEXPORT jint JNICALL Java_NativeProcessState_readProtectedPage(JNIEnv *env, jclass unused) { return *protected_page; }

JNIEXPORT void JNICALL Java_NativeProcessState_installForwardingHandler(JNIEnv *env, jclass unused) {
    forward_to_vm = dlsym(RTLD_DEFAULT, "JVM_handle_linux_signal");
    install_handler();
}

static void *attach_and_detach(void *unused) {
    JNIEnv *env;
    sigset_t mask;
    block_all_signals();
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    (*vm)->DetachCurrentThread(vm);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGSEGV) && sigismember(&mask, SIGTERM) ? &worker : NULL;
}

JNIEXPORT jboolean JNICALL Java_NativeProcessState_isMaskRestoredByDetach(JNIEnv *env, jclass unused) {
    void *result;
    pthread_create(&worker, NULL, attach_and_detach, NULL);
    pthread_join(worker, &result);
    return result != NULL;
}

static void *detach_when_released(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, NULL);
    sem_post(&worker_attached);
    sem_wait(&worker_released);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static void join_worker(void) {
    sem_post(&worker_released);
    pthread_join(worker, NULL);
    puts("  joined the worker");
}

JNIEXPORT void JNICALL Java_NativeProcessState_joinWorkerAtExit(JNIEnv *env, jclass unused) {
    sem_init(&worker_attached, 0, 0);
    sem_init(&worker_released, 0, 0);
    pthread_create(&worker, NULL, detach_when_released, NULL);
    sem_wait(&worker_attached);
    atexit(join_worker);
}
