#include <jni.h>
#include <string.h>
#include <unistd.h>

JNIEXPORT jlong Java_Pins_pin(JNIEnv *env, jclass class, jbyteArray array) {
    return (jlong) (*env)->GetPrimitiveArrayCritical(env, array, NULL);
}

JNIEXPORT void Java_Pins_fill(JNIEnv *env, jclass class, jlong elements, jint length, jbyte value) {
    memset((void *) elements, value, length);
}

JNIEXPORT void Java_Pins_release(JNIEnv *env, jclass class, jbyteArray array, jlong elements) {
    (*env)->ReleasePrimitiveArrayCritical(env, array, (void *) elements, JNI_ABORT);
}

JNIEXPORT void Java_Pins_linger(JNIEnv *env, jclass class, jbyteArray array) {
    volatile jbyte *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    elements[0] = 1;
    usleep(500000);
    (*env)->ReleasePrimitiveArrayCritical(env, array, (void *) elements, 0);
}
