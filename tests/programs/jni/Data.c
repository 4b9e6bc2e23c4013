#include <jni.h>
#include <stddef.h>
#include <string.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)
#define COUNT(array) (sizeof array / sizeof *array)

static jobjectArray array_of(JNIEnv *env, const jobject *objects, int count) {
    jobjectArray array = JNI(NewObjectArray, count, JNI(FindClass, "java/lang/Object"), NULL);
    for (int i = 0; i < count; i++) JNI(SetObjectArrayElement, array, i, objects[i]);
    return array;
}

JNIEXPORT jobject Java_Data_strings(JNIEnv *env, jclass class, jstring text) {
    jsize length = JNI(GetStringLength, text), size = JNI(GetStringUTFLength, text);
    jchar copy[16], part[2];
    char encoded_part[16] = {0};
    const jchar *critical = JNI(GetStringCritical, text, NULL);
    memcpy(copy, critical, length * sizeof *copy);
    JNI(ReleaseStringCritical, text, critical);
    JNI(GetStringRegion, text, 1, 2, part);
    JNI(GetStringUTFRegion, text, 1, 2, encoded_part);
    const jchar *units = JNI(GetStringChars, text, NULL);
    const char *encoded = JNI(GetStringUTFChars, text, NULL);
    jobject seen[] = {JNI(NewString, units, length), JNI(NewStringUTF, encoded), JNI(NewString, copy, length),
                      JNI(NewString, part, 2), JNI(NewStringUTF, encoded_part), JNI(NewByteArray, size + 1)};
    JNI(SetByteArrayRegion, seen[5], 0, size + 1, (const jbyte *) encoded);
    JNI(ReleaseStringChars, text, units);
    JNI(ReleaseStringUTFChars, text, encoded);
    return array_of(env, seen, COUNT(seen));
}

// Of the three changes, the committed and the released one reach the array, and the aborted one does not.
#define ARRAY(type, Type, value) ({ \
    jarray array = JNI(New##Type##Array, 5); \
    type region[] = {value, 0}, *elements = JNI(Get##Type##ArrayElements, array, NULL); \
    elements[0] = value; \
    JNI(Release##Type##ArrayElements, array, elements, JNI_COMMIT); \
    elements[1] = value; \
    JNI(Release##Type##ArrayElements, array, elements, JNI_ABORT); \
    JNI(Get##Type##ArrayRegion, array, 0, 1, region + 1); \
    JNI(Set##Type##ArrayRegion, array, 3, 2, region); \
    elements = JNI(Get##Type##ArrayElements, array, NULL); \
    elements[2] = elements[4]; \
    JNI(Release##Type##ArrayElements, array, elements, 0); \
    array; })

JNIEXPORT jobject Java_Data_arrays(JNIEnv *env, jclass class) {
    jobject all[] = {ARRAY(jboolean, Boolean, 1), ARRAY(jbyte, Byte, -2), ARRAY(jchar, Char, 'c'), ARRAY(jshort, Short, -400),
                     ARRAY(jint, Int, 1 << 30), ARRAY(jlong, Long, 1L << 60), ARRAY(jfloat, Float, 0.5f), ARRAY(jdouble, Double, -0.25), NULL};
    all[8] = JNI(GetObjectArrayElement, array_of(env, all, COUNT(all)), 1);
    return array_of(env, all, COUNT(all));
}

JNIEXPORT void Java_Data_fill(JNIEnv *env, jclass class, jintArray array, jint value) {
    jsize length = JNI(GetArrayLength, array);
    jintArray other = JNI(NewIntArray, 2000);
    volatile jint *elements = JNI(GetPrimitiveArrayCritical, array, NULL), *nested = JNI(GetPrimitiveArrayCritical, other, NULL);
    for (jsize i = 0; i < length; i++) elements[i] = value + nested[i % 2000];
    JNI(ReleasePrimitiveArrayCritical, other, (void *) nested, JNI_ABORT);
    JNI(ReleasePrimitiveArrayCritical, array, (void *) elements, 0);
}

JNIEXPORT jobject Java_Data_wrap(JNIEnv *env, jclass class) {
    static char memory[] = "native";
    return JNI(NewDirectByteBuffer, memory, sizeof memory);
}

JNIEXPORT jlong Java_Data_inspect(JNIEnv *env, jclass class, jobject buffer) {
    const char *address = JNI(GetDirectBufferAddress, buffer);
    return 1000 * JNI(GetDirectBufferCapacity, buffer) + (address ? *address : 0);
}

JNIEXPORT jobject Java_Data_references(JNIEnv *env, jclass class, jobject object) {
    jmethodID collect = JNI(GetStaticMethodID, class, "collect", "()V");
    JNI(PushLocalFrame, 4);
    jobject global = JNI(NewGlobalRef, JNI(NewStringUTF, "global")), held = JNI(NewWeakGlobalRef, global);
    jobject dropped = JNI(NewWeakGlobalRef, JNI(NewStringUTF, "dropped"));
    jobject survivor = JNI(PopLocalFrame, JNI(NewStringUTF, "survivor"));
    JNI(CallStaticVoidMethod, class, collect);
    jint facts[] = {JNI(GetObjectRefType, object), JNI(GetObjectRefType, global), JNI(GetObjectRefType, held),
                    JNI(IsSameObject, held, global), JNI(IsSameObject, dropped, NULL), JNI(NewLocalRef, dropped) == NULL,
                    JNI(NewGlobalRef, dropped) == NULL, JNI(GetStringLength, global), JNI(GetStringLength, survivor), 0};
    JNI(DeleteGlobalRef, global);
    JNI(CallStaticVoidMethod, class, collect);
    facts[COUNT(facts) - 1] = JNI(IsSameObject, held, NULL);
    JNI(DeleteWeakGlobalRef, held);
    JNI(DeleteWeakGlobalRef, dropped);
    jintArray result = JNI(NewIntArray, COUNT(facts));
    JNI(SetIntArrayRegion, result, 0, COUNT(facts), facts);
    return result;
}

// The deleted arrays add up to more than the heap holds, and the strings to more than a frame is promised.
JNIEXPORT void Java_Data_manyLocals(JNIEnv *env, jclass class, jint count) {
    JNI(EnsureLocalCapacity, count);
    jstring first = JNI(NewStringUTF, "first");
    for (jint i = 0; i < count && !(*env)->ExceptionCheck(env); i++) {
        jobject large = JNI(NewByteArray, 40000);
        JNI(NewStringUTF, "kept");
        JNI(DeleteLocalRef, large);
    }
    if (JNI(GetStringLength, first) != 5) JNI(FatalError, "a local reference was lost");
}

JNIEXPORT void Java_Data_fail(JNIEnv *env, jclass class, jint how) {
    jclass error = JNI(FindClass, "java/io/IOException");
    jint buffer[4];
    switch (how) {
    case 0: JNI(ThrowNew, error, "with a message"); break;
    case 1: JNI(Throw, JNI(NewObject, error, JNI(GetMethodID, error, "<init>", "()V"))); break;
    case 2: JNI(FindClass, "no/Such"); break;
    case 3: JNI(GetIntArrayRegion, JNI(NewIntArray, 3), 1, 3, buffer); break;
    case 4: JNI(GetObjectArrayElement, JNI(NewObjectArray, 1, error, NULL), -1); break;
    case 5: JNI(SetObjectArrayElement, JNI(NewObjectArray, 1, error, NULL), 0, class); break;
    case 6: JNI(GetMethodID, class, "collect", "()V"); break;
    case 7: JNI(GetStaticFieldID, class, "absent", "I"); break;
    case 8: JNI(NewLongArray, -1); break;
    case 9: JNI(NewLongArray, 1 << 28); break;
    case 10: JNI(AllocObject, JNI(FindClass, "java/lang/Number")); break;
    case 11: JNI(MonitorExit, class); break;
    case 12: JNI(GetStringRegion, JNI(NewStringUTF, "ab"), 1, 2, (jchar *) buffer); break;
    case 13: JNI(GetFieldID, error, "absent", "I"); break;
    case 14: JNI(GetStaticMethodID, error, "getMessage", "()Ljava/lang/String;"); break;
    case 15: JNI(SetObjectArrayElement, JNI(NewObjectArray, 1, JNI(FindClass, "[[I"), NULL), 0, class); break;
    case 16: JNI(RegisterNatives, class, &(JNINativeMethod) {"fail", "()V", Java_Data_fail}, 1); break;
    }
}

JNIEXPORT jobject Java_Data_recover(JNIEnv *env, jclass class, jobject failing) {
    JNI(CallVoidMethod, failing, JNI(GetMethodID, JNI(FindClass, "java/lang/Runnable"), "run", "()V"));
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionDescribe(env);
    if ((*env)->ExceptionCheck(env)) return NULL;
    JNI(Throw, thrown);
    (*env)->ExceptionClear(env);
    return thrown;
}

JNIEXPORT jobject Java_Data_define(JNIEnv *env, jclass class, jobject loader, jbyteArray array) {
    jbyte *bytes = JNI(GetByteArrayElements, array, NULL);
    jclass defined = JNI(DefineClass, "Data$Defined", loader, bytes, JNI(GetArrayLength, array));
    JNI(ReleaseByteArrayElements, array, bytes, JNI_ABORT);
    return defined;
}
