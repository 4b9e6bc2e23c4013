#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>

static jvmtiEnv *ti;
static char text[8192];
static int used, count;
static _Atomic jlong freed;

#define SAY(...) (used += snprintf(text + used, sizeof text - used, __VA_ARGS__))
/* Says the error, if there is one, and is true if there is none. */
#define ASK(function, ...) succeeds((*ti)->function(ti, __VA_ARGS__))
#define OR_NONE(string) ((string) ? (string) : "-")
/* Releases of HotSpot differ in whether an interface has it. */
#define ACC_SUPER 0x20

static int succeeds(jvmtiError error) {
    if (error) SAY(" error %d", error);
    return !error;
}

static jstring said(JNIEnv *env) {
    used = 0;
    return (*env)->NewStringUTF(env, text);
}

static void JNICALL on_free(jvmtiEnv *ignored, jlong tag) { freed += tag; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1, .can_generate_object_free_events = 1, .can_get_bytecodes = 1, .can_get_line_numbers = 1,
        .can_get_source_file_name = 1, .can_get_constant_pool = 1, .can_set_native_method_prefix = 1,
    };
    char *prefixes[] = {"wrapped_", "again_"};
    jvmtiEventCallbacks callbacks = {.ObjectFree = on_free};
    if ((*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_1_2) || !ASK(AddCapabilities, &wanted)
        || !ASK(SetEventCallbacks, &callbacks, sizeof callbacks) || !ASK(SetNativeMethodPrefixes, 2, prefixes)
        || !ASK(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL)) abort();
    return JNI_VERSION_1_8;
}

static void describe_method(jmethodID method) {
    char *name, *descriptor;
    jint number, size;
    jlocation first, last;
    jvmtiLineNumberEntry *lines;
    unsigned char *bytes;
    if (!ASK(GetMethodName, method, &name, &descriptor, NULL) || name[0] == '<') return;
    SAY("\n  %s%s", name, descriptor);
    if (ASK(GetMethodModifiers, method, &number)) SAY(" modifiers %x", number);
    if (ASK(GetArgumentsSize, method, &number)) SAY(" arguments %d", number);
    if (ASK(GetMethodLocation, method, &first, &last)) SAY(" from %d to %d", (int) first, (int) last);
    if (ASK(GetBytecodes, method, &size, &bytes) && size > 0) SAY(" starts with %d", bytes[0]);
    if (ASK(GetLineNumberTable, method, &size, &lines))
        for (int i = 0; i < size; i++) SAY(" %d:%d", (int) lines[i].start_location, lines[i].line_number);
}

JNIEXPORT jstring JNICALL Java_Queries_describe(JNIEnv *env, jclass own, jclass type) {
    char *name, *descriptor, *generic;
    jint number, size;
    jfieldID *fields;
    jmethodID *methods;
    jclass *interfaces;
    unsigned char *bytes;
    if (ASK(GetClassSignature, type, &name, &generic)) SAY("%s %s", name, OR_NONE(generic));
    if (ASK(GetClassStatus, type, &number)) SAY(" status %d", number);
    if (ASK(GetClassModifiers, type, &number)) SAY(" modifiers %x", number & ~ACC_SUPER);
    if (ASK(GetSourceFileName, type, &name)) SAY(" %s", name);
    if (ASK(GetConstantPool, type, &number, &size, &bytes)) SAY(" %d constants in %d bytes", number, size);
    if (ASK(GetImplementedInterfaces, type, &size, &interfaces)) SAY(" %d interfaces", size);
    if (ASK(GetClassFields, type, &size, &fields))
        for (int i = 0; i < size; i++)
            if (ASK(GetFieldName, type, fields[i], &name, &descriptor, &generic))
                SAY("\n  %s %s %s", name, descriptor, OR_NONE(generic));
    if (ASK(GetClassMethods, type, &size, &methods))
        for (int i = 0; i < size; i++) describe_method(methods[i]);
    SAY("\n");
    return said(env);
}

JNIEXPORT void JNICALL Java_Queries_tag(JNIEnv *env, jclass own, jobject object, jlong tag) { ASK(SetTag, object, tag); }

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
                                 jlong from_class_tag, jlong size, jlong *to, jlong *from, jint length, void *data) {
    if (!*to) return 0;
    SAY("%d to %d kind %d index %d length %d\n", (int) *from, (int) *to, kind, info->field.index, length);
    return JVMTI_VISIT_OBJECTS;
}

static jint JNICALL on_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong *tag,
                             jvalue value, jvmtiPrimitiveType type, void *data) {
    if (*tag == 1) SAY("field %d is %c %d\n", info->field.index, type, value.s);
    return 0;
}

static jint JNICALL on_array(jlong class_tag, jlong size, jlong *tag, jint length, jvmtiPrimitiveType type,
                             const void *elements, void *data) {
    if (*tag) SAY("array of %d %c ends in %d\n", length, type, ((const jint *) elements)[length - 1]);
    return 0;
}

static jint JNICALL on_string(jlong class_tag, jlong size, jlong *tag, const jchar *value, jint length, void *data) {
    SAY("string of %d starts with %c\n", length, value[0]);
    return 0;
}

JNIEXPORT jstring JNICALL Java_Queries_references(JNIEnv *env, jclass own, jobject start) {
    jvmtiHeapCallbacks callbacks = {NULL, on_reference, on_field, on_array, on_string};
    ASK(FollowReferences, 0, NULL, start, &callbacks, NULL);
    return said(env);
}

static jint JNICALL count_object(jlong class_tag, jlong size, jlong *tag, jint length, void *data) { return count++, 0; }

static jint JNICALL count_first_sight(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
                                      jlong from_class_tag, jlong size, jlong *to, jlong *from, jint length, void *data) {
    count += *to != 100;
    *to = 100;
    return JVMTI_VISIT_OBJECTS;
}

JNIEXPORT jint JNICALL Java_Queries_instances(JNIEnv *env, jclass own, jclass type, jboolean from_roots) {
    jvmtiHeapCallbacks callbacks = {count_object, count_first_sight};
    count = 0;
    from_roots ? ASK(FollowReferences, 0, type, NULL, &callbacks, NULL) : ASK(IterateThroughHeap, 0, type, &callbacks, NULL);
    return count;
}

static jint JNICALL count_referrer(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
                                   jlong from_class_tag, jlong size, jlong *to, jlong *from, jint length, void *data) {
    count += from && *to == *(jlong *) data;
    return JVMTI_VISIT_OBJECTS;
}

JNIEXPORT jint JNICALL Java_Queries_referrers(JNIEnv *env, jclass own, jobject object) {
    jvmtiHeapCallbacks callbacks = {NULL, count_referrer};
    jlong tag;
    jint with_tag;
    count = 0;
    ASK(GetTag, object, &tag);
    ASK(FollowReferences, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL, &callbacks, &tag);
    ASK(GetObjectsWithTags, 1, &tag, &with_tag, NULL, NULL);
    return count * with_tag;
}

JNIEXPORT jlong JNICALL Java_Queries_sumOfFreedTags(JNIEnv *env, jclass own) {
    (*ti)->ForceGarbageCollection(ti);
    return freed;
}

JNIEXPORT jint JNICALL Java_Queries_twice(JNIEnv *env, jclass own, jint number) { return 2 * number; }
