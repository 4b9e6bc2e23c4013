// Embeds a JVM. Usage: host LIBRARY destroy|exit|retry OPTION..
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static JavaVM *vm;
static jclass guest;
static sigjmp_buf recovery;
static volatile sig_atomic_t interruptions;
static int messages;

static void recover(int signal) { siglongjmp(recovery, 1); }
static void count(int signal) { interruptions++; }
static void leaving(jint status) { printf("exit hook %d\n", status); }

static jint print(FILE *stream, const char *format, va_list arguments) {
    messages++;
    return vfprintf(stderr, format, arguments);
}

static void *work(void *result) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    *(jlong *) result = (*env)->CallStaticLongMethod(env, guest, (*env)->GetStaticMethodID(env, guest, "sum", "(I)J"), 300000);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGSEGV, recover);
    signal(SIGINT, count);
    // The low addresses that the VM would try first, and the start of its usual heap.
    mmap((void *) (128L << 20), 512L << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile char *forbidden = mmap((void *) (2L << 30), 64L << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    jint (*create)(JavaVM **, JNIEnv **, void *) = dlsym(library, "JNI_CreateJavaVM");
    jint (*list)(JavaVM **, jsize, jsize *) = dlsym(library, "JNI_GetCreatedJavaVMs");
    jint (*defaults)(void *) = dlsym(library, "JNI_GetDefaultJavaVMInitArgs");
    JavaVMOption options[16] = {{"vfprintf", print}, {"exit", leaving}, {"-Xnonsense"}};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8};
    JavaVM *found = NULL;
    JNIEnv *env;
    jsize vms;
    printf("defaults %d\n", defaults(&arguments));
    arguments = (JavaVMInitArgs) {JNI_VERSION_1_8, 3, options, JNI_FALSE};
    if (strcmp(argv[2], "retry") == 0) printf("refused %d\n", create(&vm, &env, &arguments));
    list(&found, 1, &vms);
    printf("%d VMs, %d messages\n", vms, messages);

    for (arguments.nOptions = 2; arguments.nOptions + 1 < argc; arguments.nOptions++) {
        options[arguments.nOptions].optionString = argv[arguments.nOptions + 1];
    }
    jint status = create(&vm, &env, &arguments);
    printf("created %d\n", status);
    if (status != JNI_OK) return 0;
    list(&found, 1, &vms);
    printf("%d VMs, the same: %d\n", vms, found == vm);
    JNIEnv *second;
    printf("again %d\n", create(&found, &second, &arguments));

    guest = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "Guest"));
    pthread_t threads[3];
    jlong results[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, &results[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL), printf("sum %ld\n", (long) results[i]);

    if (sigsetjmp(recovery, 1) == 0) *forbidden = 1;
    raise(SIGINT);
    printf("the host has had its fault, and %d interruption\n", interruptions);

    const char *last = strcmp(argv[2], "exit") == 0 ? "leave" : "linger";
    (*env)->CallStaticVoidMethod(env, guest, (*env)->GetStaticMethodID(env, guest, last, "()V"));
    printf("destroyed %d\n", (*vm)->DestroyJavaVM(vm));
    list(&found, 1, &vms);
    printf("%d VMs, and no other: %d\n", vms, create(&found, &second, &arguments) < 0);
    return dlclose(library);
}
