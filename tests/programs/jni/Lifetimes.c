#include <jni.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

static JavaVM *vm;
static jclass owner;
static pthread_key_t at_end;
static atomic_long calls;

JNIEXPORT jobject Java_Lifetimes_packet(JNIEnv *env, jclass class, jobject argument) {
    JNI(DeleteLocalRef, argument);
    return JNI(NewByteArray, 100000);
}

// Each round deletes a reference, whose place an inner call or frame must not take.
JNIEXPORT void Java_Lifetimes_references(JNIEnv *env, jclass class) {
    jmethodID inner = JNI(GetStaticMethodID, class, "inner", "()Ljava/lang/Object;");
    for (int i = 0; i < 1000 && !(*env)->ExceptionCheck(env); i++) {
        JNI(DeleteLocalRef, JNI(CallStaticObjectMethod, class, inner));
        jobject outer = JNI(NewByteArray, 100000);
        JNI(PushLocalFrame, 4);
        JNI(DeleteLocalRef, outer);
        JNI(NewByteArray, 100000);
        JNI(DeleteLocalRef, JNI(PopLocalFrame, JNI(NewByteArray, 100000)));
    }
}

static void call(JNIEnv *env, const char *name) { JNI(CallStaticVoidMethod, owner, JNI(GetStaticMethodID, owner, name, "()V")); }

static void leave(void *env) {
    call(env, "atEnd");
    (*vm)->DetachCurrentThread(vm);
}

static void *work(void *unused) {
    JNIEnv *env;
    if ((*vm)->AttachCurrentThread(vm, (void **) &env, NULL) != JNI_OK) return NULL;
    pthread_setspecific(at_end, env);
    call(env, "atStart");
    return NULL;
}

JNIEXPORT void Java_Lifetimes_visit(JNIEnv *env, jclass class, jint stack_size) {
    pthread_t thread;
    pthread_attr_t attributes;
    owner = JNI(NewGlobalRef, class);
    pthread_key_create(&at_end, leave);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_create(&thread, &attributes, work, NULL);
    pthread_join(thread, NULL);
}

JNIEXPORT void Java_Lifetimes_use(JNIEnv *env, jclass class) { calls++; }

static void tear_down(void) {
    long before = calls;
    usleep(50000);
    printf("calls during exit: %ld\n", calls - before);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *given, void *unused) {
    vm = given;
    atexit(tear_down);
    return JNI_VERSION_1_6;
}
