#include <jni.h>
#include <stdarg.h>
#include <stddef.h>

#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

static jint twice(JNIEnv *env, jclass class, jint value) { return 2 * value; }

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
    JNINativeMethod method = {"registered", "(I)I", twice};
    return JNI(RegisterNatives, JNI(FindClass, "Calls"), &method, 1) == JNI_OK ? JNI_VERSION_1_8 : JNI_ERR;
}

JNIEXPORT void Java_Calls_unregister(JNIEnv *env, jclass class) { JNI(UnregisterNatives, class); }

#define RELAY(type, Type, member, descriptor, mangled) \
    static type with_list_##member(JNIEnv *env, int form, jobject it, jclass class, jmethodID method, ...) { \
        va_list list; \
        va_start(list, method); \
        type result = form == 0 ? JNI(Call##Type##MethodV, it, method, list) \
                    : form == 1 ? JNI(CallNonvirtual##Type##MethodV, it, class, method, list) \
                                : JNI(CallStatic##Type##MethodV, class, method, list); \
        va_end(list); \
        return result; \
    } \
    JNIEXPORT type Java_Calls_relay__##mangled(JNIEnv *env, jobject it, type value) { \
        jclass class = JNI(GetObjectClass, it); \
        jmethodID echo = JNI(GetMethodID, class, "echo", "(" descriptor ")" descriptor); \
        jmethodID same = JNI(GetStaticMethodID, class, "same", "(" descriptor ")" descriptor); \
        jfieldID field = JNI(GetFieldID, class, #member, descriptor); \
        jfieldID shared = JNI(GetStaticFieldID, class, "s" #member, descriptor); \
        JNI(Set##Type##Field, it, field, JNI(Call##Type##Method, it, echo, value)); \
        value = JNI(CallNonvirtual##Type##Method, it, class, echo, JNI(Get##Type##Field, it, field)); \
        JNI(SetStatic##Type##Field, class, shared, JNI(CallStatic##Type##Method, class, same, value)); \
        value = JNI(Call##Type##MethodA, it, echo, &(jvalue) {.member = JNI(GetStatic##Type##Field, class, shared)}); \
        value = JNI(CallNonvirtual##Type##MethodA, it, class, echo, &(jvalue) {.member = value}); \
        value = JNI(CallStatic##Type##MethodA, class, same, &(jvalue) {.member = value}); \
        for (int form = 0; form < 3; form++) value = with_list_##member(env, form, it, class, form < 2 ? echo : same, value); \
        return value; \
    }

RELAY(jboolean, Boolean, z, "Z", Z)
RELAY(jbyte, Byte, b, "B", B)
RELAY(jchar, Char, c, "C", C)
RELAY(jshort, Short, s, "S", S)
RELAY(jint, Int, i, "I", I)
RELAY(jlong, Long, j, "J", J)
RELAY(jfloat, Float, f, "F", F)
RELAY(jdouble, Double, d, "D", D)
RELAY(jobject, Object, l, "Ljava/lang/Object;", Ljava_lang_Object_2)

JNIEXPORT jobject Java_Calls_many(JNIEnv *env, jclass class, jbyte a, jfloat b, jlong c, jdouble d, jobject e, jchar f, jfloat g,
        jint h, jdouble i, jshort j, jfloat k, jboolean l, jdouble m, jlong n, jfloat o, jobject p, jdouble q, jint r, jfloat s,
        jbyte t, jdouble u) {
    jmethodID join = JNI(GetStaticMethodID, class, "join", "(BFJDLjava/lang/Object;CFIDSFZDJFLjava/lang/Object;DIFBD)Ljava/lang/String;");
    JNI(CallStaticObjectMethod, class, join, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
    // The first call may have moved the objects.
    return with_list_l(env, 2, NULL, class, join, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
}

JNIEXPORT jint Java_Calls_gr_000f6_000dfe_12___3_3I(JNIEnv *env, jclass class, jarray grid) { return JNI(GetArrayLength, grid); }

JNIEXPORT jobject Java_Calls_dispatch(JNIEnv *env, jclass class) {
    jclass derived = JNI(FindClass, "Calls$Derived"), base = JNI(GetSuperclass, derived), greeter = JNI(FindClass, "Calls$Greeter");
    if (!JNI(IsAssignableFrom, derived, greeter) || JNI(IsAssignableFrom, base, derived) || JNI(GetSuperclass, greeter)) return NULL;
    jmethodID make = JNI(GetMethodID, derived, "<init>", "(IFLjava/lang/String;)V");
    jmethodID name = JNI(GetMethodID, base, "name", "()Ljava/lang/String;");
    jobject blank = JNI(AllocObject, derived);
    jobject greeting = JNI(CallObjectMethod, blank, JNI(GetMethodID, greeter, "greet", "()Ljava/lang/String;"));
    jobject first = JNI(NewObject, derived, make, 1, 2.5f, greeting);
    jvalue arguments[] = {{.i = 3}, {.f = 4.5f}, {.l = JNI(CallObjectMethod, first, name)}};
    jobject second = JNI(NewObjectA, derived, make, arguments);
    JNI(CallNonvirtualVoidMethod, blank, derived, make, 5, 6.5f, JNI(CallNonvirtualObjectMethod, second, base, name));
    jobject last = JNI(NewObject, derived, make, JNI(GetStringLength, JNI(CallObjectMethod, blank, name)), 0.0f, JNI(CallObjectMethod, second, name));
    return JNI(IsInstanceOf, last, greeter) ? JNI(CallObjectMethod, last, name) : NULL;
}

JNIEXPORT jobject Java_Calls_reflect(JNIEnv *env, jclass class, jobject method, jobject field) {
    jobjectArray all = JNI(NewObjectArray, 3, JNI(FindClass, "java/lang/Object"), JNI(ToReflectedMethod, class, JNI(FromReflectedMethod, method), JNI_TRUE));
    JNI(SetObjectArrayElement, all, 1, JNI(ToReflectedField, class, JNI(FromReflectedField, field), JNI_TRUE));
    JNI(SetObjectArrayElement, all, 2, JNI(GetModule, JNI(GetObjectClass, method)));
    return all;
}

JNIEXPORT jboolean Java_Calls_untidyBoolean(JNIEnv *env, jclass class) { return 2; }

JNIEXPORT jboolean Java_Calls_holdsOwnLock(JNIEnv *env, jobject it) {
    jclass thread = JNI(FindClass, "java/lang/Thread");
    return JNI(CallStaticBooleanMethod, thread, JNI(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z"), it);
}

JNIEXPORT jint Java_Calls_descend(JNIEnv *env, jclass class, jint depth) {
    return JNI(CallStaticIntMethod, class, JNI(GetStaticMethodID, class, "climb", "(I)I"), depth);
}
