#include <jni.h>
#include <pthread.h>
#include <stdatomic.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)
#define EXPECT(condition) (failures += !(condition))

static JavaVM *vm;
static jobject monitor, group;
static jint rounds;
static atomic_int failures;
static pthread_key_t at_exit;

static void detach(void *unused) { EXPECT((*vm)->DetachCurrentThread(vm) == JNI_OK); }

static void work(JNIEnv *env) {
    jclass class = JNI(FindClass, "Attached");
    jmethodID visit = JNI(GetStaticMethodID, class, "visit", "(Ljava/lang/String;)V");
    for (jint round = 0; round < rounds; round++) {
        jstring text = JNI(NewStringUTF, "four");
        EXPECT(JNI(MonitorEnter, monitor) == JNI_OK);
        JNI(CallStaticVoidMethod, class, visit, text);
        EXPECT(JNI(MonitorExit, monitor) == JNI_OK);
        JNI(DeleteLocalRef, text);
    }
}

// Attaches twice over, and leaves while it holds the monitor, which that releases.
static void *named(void *name) {
    JNIEnv *env, *again;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, name, group};
    for (int life = 0; life < 2; life++) {
        EXPECT((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_6) == JNI_EDETACHED);
        EXPECT((*vm)->AttachCurrentThread(vm, (void **) &env, &arguments) == JNI_OK);
        EXPECT((*vm)->AttachCurrentThread(vm, (void **) &again, NULL) == JNI_OK && again == env);
        work(env);
        JNI(MonitorEnter, monitor);
        detach(NULL);
    }
    return NULL;
}

// Leaves from a destructor, as libraries with callbacks do.
static void *nameless(void *unused) {
    JNIEnv *env;
    EXPECT((*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, NULL) == JNI_OK);
    pthread_setspecific(at_exit, env);
    work(env);
    return NULL;
}

JNIEXPORT jint Java_Attached_run(JNIEnv *env, jclass class, jobject given_monitor, jobject given_group, jint given_rounds) {
    JNIEnv *other;
    JNI(GetJavaVM, &vm);
    EXPECT((*env)->GetVersion(env) >= JNI_VERSION_10);
    EXPECT((*vm)->GetEnv(vm, (void **) &other, 0x7f0000) == JNI_EVERSION);
    EXPECT((*vm)->DetachCurrentThread(vm) == JNI_ERR);
    monitor = JNI(NewGlobalRef, given_monitor);
    group = JNI(NewGlobalRef, given_group);
    rounds = given_rounds;
    pthread_key_create(&at_exit, detach);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) EXPECT(pthread_create(&threads[i], NULL, i % 2 ? named : nameless, "worker") == 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    return failures;
}
