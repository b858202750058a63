/* Native half of NativeErrors.java. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

static void say_goodbye(void) {
    puts("the exit handler ran");
}

JNIEXPORT jobject JNICALL Java_NativeErrors_attempt(JNIEnv *env, jclass cls, jint which, jobject argument) {
    jint numbers[4];
    jchar units[8];
    char text[32];
    JNINativeMethod row = {"main", "([Ljava/lang/String;)V", (void *)puts};
    switch (which) {
    case 0: JNI(FindClass, "no/Such"); break;
    case 1: JNI(GetMethodID, cls, "unbound", "()I"); break;
    case 2: JNI(GetStaticMethodID, cls, "absent", "()V"); break;
    case 3: JNI(GetFieldID, cls, "count", "I"); break;
    case 4: JNI(GetStaticFieldID, cls, "count", "J"); break;
    case 5: JNI(GetIntArrayRegion, argument, 1, 2, numbers); break;
    case 6: JNI(SetIntArrayRegion, argument, 0, -1, numbers); break;
    case 7: JNI(GetObjectArrayElement, argument, 1); break;
    case 8: JNI(SetObjectArrayElement, argument, 0, cls); break;
    case 9:
        JNI(GetStringUTFRegion, argument, 1, 2, text);
        snprintf(text, sizeof text, "%02hhx %02hhx %02hhx of %d", text[0], text[2], text[5], JNI(GetStringUTFLength, argument));
        return JNI(NewStringUTF, text);
    case 10: JNI(GetStringRegion, argument, 3, 2, units); break;
    case 11: JNI(AllocObject, argument); break;
    case 12: JNI(MonitorExit, argument); break;
    case 13: JNI(RegisterNatives, cls, &row, 1); break;
    case 14: return JNI(ToReflectedField, cls, JNI(FromReflectedField, argument), JNI_TRUE);
    case 15: return JNI(ToReflectedMethod, cls, JNI(FromReflectedMethod, argument), JNI_FALSE);
    case 16:
        snprintf(text, sizeof text, "%d %d %d %d", JNI(GetObjectRefType, NULL), JNI(GetObjectRefType, cls),
                 JNI(GetObjectRefType, JNI(NewGlobalRef, cls)), JNI(GetObjectRefType, JNI(NewWeakGlobalRef, cls)));
        return JNI(NewStringUTF, text);
    case 17:
        JNI(ThrowNew, JNI(FindClass, "java/lang/Error"), "stays pending");
        JNI(DeleteLocalRef, cls);
        break;
    case 18: return JNI(FindClass, "Ljava/lang/String;");
    case 19: return JNI(FindClass, NULL);
    case 20:
        snprintf(text, sizeof text, "%d %d", JNI(EnsureLocalCapacity, -1), JNI(PushLocalFrame, 1 << 20));
        return JNI(NewStringUTF, text);
    case 21: JNI(ThrowNew, JNI(FindClass, "java/util/EmptyStackException"), "no such constructor"); break;
    case 22: return JNI(ToReflectedMethod, cls, JNI(GetMethodID, cls, NULL, "()V"), JNI_FALSE);
    case 23: atexit(say_goodbye); break;
    }
    return NULL;
}
