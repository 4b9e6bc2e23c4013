#include <jvmti.h>
#include <stdio.h>
#include <string.h>

#define TI(function, ...) (*ti)->function(ti, __VA_ARGS__)
#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)
#define SAY(...) (printf(__VA_ARGS__), puts(""), fflush(stdout))

static jvmtiEnv *ti;
static jrawMonitorID monitor;
static int has_run, collections;

static int phase(void) {
    jvmtiPhase now;
    TI(GetPhase, &now);
    return now;
}

static int is_named(jthread thread, const char *name) {
    jvmtiThreadInfo info;
    return TI(GetThreadInfo, thread, &info) == 0 && strcmp(info.name, name) == 0;
}

static void JNICALL agent_thread(jvmtiEnv *ti, JNIEnv *env, void *argument) {
    TI(RawMonitorEnter, monitor);
    SAY("agent's thread got %s", (char *) argument);
    has_run = 1;
    TI(RawMonitorNotifyAll, monitor);
    TI(RawMonitorWait, monitor, 0);
}

static void JNICALL initialized(jvmtiEnv *ti, JNIEnv *env, jthread thread) {
    SAY("init in phase %d, main %d", phase(), is_named(thread, "main"));
    jclass class = JNI(FindClass, "java/lang/Thread");
    jthread own = JNI(NewObject, class, JNI(GetMethodID, class, "<init>", "(Ljava/lang/String;)V"), JNI(NewStringUTF, "agent"));
    TI(RawMonitorEnter, monitor);
    TI(RunAgentThread, own, agent_thread, "its argument", JVMTI_THREAD_NORM_PRIORITY);
    while (!has_run) TI(RawMonitorWait, monitor, 0);
    TI(RawMonitorExit, monitor);
    SAY("exit without entry: %d", TI(RawMonitorExit, monitor));
}

static void JNICALL prepared(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class) {
    char *name;
    if (TI(GetClassSignature, class, &name, NULL) == 0 && strcmp(name, "LNativeAgent$Subject;") == 0) SAY("prepared %s", name);
}

static void JNICALL started(jvmtiEnv *ti, JNIEnv *env, jthread thread) {
    if (is_named(thread, "sleeper")) SAY("sleeper starts: %d", TI(SetThreadLocalStorage, NULL, "stored"));
}

static void JNICALL ended(jvmtiEnv *ti, JNIEnv *env, jthread thread) {
    void *stored;
    if (is_named(thread, "sleeper") && TI(GetThreadLocalStorage, thread, &stored) == 0) SAY("sleeper ends with %s", (char *) stored);
}

static void JNICALL collected(jvmtiEnv *ti) { collections++; }

static void JNICALL dying(jvmtiEnv *ti, JNIEnv *env) { SAY("death in phase %d", phase()); }

JNIEXPORT void JNICALL Java_NativeAgent_00024Subject_inspect(JNIEnv *env, jclass class, jthread sleeper) {
    jvmtiFrameInfo frames[8];
    jint count, state, before = collections;
    TI(GetStackTrace, NULL, 0, 8, frames, &count);
    for (int index = 0; index < count; index++) {
        char *name;
        TI(GetMethodName, frames[index].method, &name, NULL, NULL);
        SAY("at %s@%d", name, (int) frames[index].location);
    }
    (*ti)->ForceGarbageCollection(ti);
    SAY("collected: %d", collections > before);
    SAY("resume first: %d", TI(ResumeThread, sleeper));
    SAY("suspend: %d", TI(SuspendThread, sleeper));
    SAY("again: %d", TI(SuspendThread, sleeper));
    TI(GetThreadState, sleeper, &state);
    SAY("state %x", state);
    SAY("no thread: %d", TI(GetFrameCount, class, &count));
    SAY("no room: %d", TI(GetFrameCount, sleeper, NULL));
    SAY("no capability: %d", TI(PopFrame, sleeper));
    SAY("too late: %d", TI(SetSystemProperty, "java.library.path", ""));
    TI(InterruptThread, sleeper);
    TI(ResumeThread, sleeper);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    if ((*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_1_2) != JNI_OK || strcmp(options, "watch") != 0) return JNI_ERR;
    jvmtiCapabilities wanted = {.can_suspend = 1, .can_signal_thread = 1, .can_generate_garbage_collection_events = 1};
    jvmtiEventCallbacks callbacks = {
        .VMInit = initialized, .VMDeath = dying, .ClassPrepare = prepared, .ThreadStart = started, .ThreadEnd = ended,
        .GarbageCollectionFinish = collected,
    };
    jvmtiEvent events[] = {
        JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_THREAD_START,
        JVMTI_EVENT_THREAD_END, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
    };
    SAY("load in phase %d: %d", phase(), TI(AddCapabilities, &wanted));
    TI(SetEventCallbacks, &callbacks, sizeof callbacks);
    for (int index = 0; index < 6; index++) TI(SetEventNotificationMode, JVMTI_ENABLE, events[index], NULL);
    SAY("event without capability: %d", TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL));
    return TI(CreateRawMonitor, "agent's", &monitor);
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) { SAY("unload"); }
