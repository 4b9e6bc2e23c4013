#include <jvmti.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

static JavaVM *vm;
static pthread_t definer;
static sem_t has_begun;
static _Atomic int is_over;

/* Defines empty classes, java.lang.E1000000 and on, until the boot is over. */
static void *define_classes(void *ignored) {
    char file[] = "\xca\xfe\xba\xbe\0\0\0\x34\0\5"
                  "\1\0\x12" "java/lang/E0000000" "\7\0\1" "\1\0\x10" "java/lang/Object" "\7\0\3"
                  "\0\x21\0\2\0\4\0\0\0\0\0\0\0\0";
    char *number = (char *) memchr(file, 'E', sizeof file) + 1, digits[16];
    JNIEnv *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, NULL);
    sem_post(&has_begun);
    for (int count = 0; count < 50000 && !is_over; count++) {
        memcpy(number, digits, snprintf(digits, sizeof digits, "%d", 1000000 + count));
        (*env)->DeleteLocalRef(env, (*env)->DefineClass(env, NULL, NULL, (jbyte *) file, sizeof file - 1));
    }
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static void JNICALL prepared(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass type) {
    char *signature;
    (*ti)->GetClassSignature(ti, type, &signature, NULL);
    if (strcmp(signature, "Ljdk/internal/module/ModuleBootstrap;") == 0) {
        (*ti)->SetEventNotificationMode(ti, JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
        pthread_create(&definer, NULL, define_classes, NULL);
        sem_wait(&has_begun);
    }
    (*ti)->Deallocate(ti, (unsigned char *) signature);
}

static void JNICALL initialized(jvmtiEnv *ti, JNIEnv *env, jthread thread) {
    is_over = 1;
    pthread_join(definer, NULL);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *own, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_generate_early_vmstart = 1};
    jvmtiEventCallbacks callbacks = {.ClassPrepare = prepared, .VMInit = initialized};
    jvmtiEnv *ti;
    vm = own;
    return sem_init(&has_begun, 0, 0) || (*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_9)
        || (*ti)->AddCapabilities(ti, &wanted) || (*ti)->SetEventCallbacks(ti, &callbacks, sizeof callbacks)
        || (*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL)
        || (*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
}
