#include <jni.h>
#include <sys/resource.h>

static int *volatile nowhere = (int *) 8;

static int descend(volatile int depth) { return depth < 0 ? 0 : descend(depth + 1) + depth; }

JNIEXPORT void Java_Crashes_fail(JNIEnv *env, jclass class, jchar how) {
    setrlimit(RLIMIT_CORE, &(struct rlimit) {0});
    if (how == 'f') (*env)->FatalError(env, "given up");
    *nowhere = how == 'o' ? descend(0) : 0;
}
