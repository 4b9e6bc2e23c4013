//! `java.lang.Thread`: its natives, and a thread's life from `start` to the wake-up of those that join it.

use super::{new_object_array, nothing, thread_dump};
use crate::jni::{Natives, non_null};
use crate::object::known::{self};
use crate::object::{Handle, JResult, Obj, Value, string_text};
use crate::thread::{self, Global, Status, Thread, futex};
use crate::{class, jvmti, options};
use std::cell::Cell;
use std::io::{Write, stderr};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};
use std::time::Duration;

pub const NATIVES: &[Natives] = &[Natives {
    class: "java/lang/Thread",
    methods: &[
        ("currentThread", "", |t, _| Ok(t.current.handle().into())),
        ("currentCarrierThread", "", |t, _| Ok(t.object.handle().into())),
        ("setCurrentThread", "", |t, args| {
            t.current.set(args[1].handle().obj());
            Ok(Value::Void)
        }),
        ("start0", "", start),
        ("yield", "", give_way),
        ("yield0", "", give_way),
        ("sleep", "", |t, args| sleep(t, args[0].long(), Duration::from_millis)),
        ("sleep0", "", |t, args| sleep(t, args[0].long(), Duration::from_nanos)),
        ("sleepNanos0", "", |t, args| sleep(t, args[0].long(), Duration::from_nanos)),
        ("holdsLock", "", |t, args| Ok(t.holds_lock(non_null(t, args[0].handle())?.obj()).into())),
        ("isAlive", "", |_, args| Ok(thread::with_thread(args[0].handle().obj(), |_| ()).is_some().into())),
        ("interrupt0", "", interrupt),
        ("getThreads", "", |t, _| Ok(new_object_array(t, known::THREAD.name, &all(t))?.into())),
        ("getAllThreads", "", |t, _| Ok(new_object_array(t, known::THREAD.name, &all(t))?.into())),
        ("dumpThreads", "", thread_dump::stack_traces),
        ("getStackTrace0", "", |t, args| Ok(thread_dump::stack_trace(t, args[0].handle())?.into())),
        ("scopedValueCache", "", |t, _| Ok(t.field(t.object.handle(), &known::THREAD_SCOPED_VALUES).into())),
        ("setScopedValueCache", "", |t, args| {
            t.object.handle().set_ref(&known::THREAD_SCOPED_VALUES, args[0].handle());
            Ok(Value::Void)
        }),
        // The JDK asks only if the thread has no record of its bindings, and this VM never drops that.
        ("findScopedValueBindings", "", |_, _| Ok(Handle::NULL.into())),
        ("getNextThreadIdOffset", "", |_, _| {
            Ok(Value::Long(NEXT_ID.get_or_init(|| Box::new(AtomicI64::new(4))).as_ptr() as i64))
        }),
        ("setNativeName", "", set_native_name),
        ("stop0", "", stop),
        ("suspend0", "", |t, args| {
            t.holding(args[0].handle(), |held| t.suspend(held));
            t.poll();
            Ok(Value::Void)
        }),
        ("resume0", "", |_, args| {
            thread::with_thread(args[0].handle().obj(), |other| other.debugged.resume());
            Ok(Value::Void)
        }),
        // Linux does not let an ordinary process raise priorities, and the event is Windows's.
        ("setPriority0", "", nothing),
        ("clearInterruptEvent", "", nothing),
        ("ensureMaterializedForStackWalk", "", nothing),
    ],
}];

const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";
pub const NORMAL_PRIORITY: i32 = 5;
/// A thread that asks for less could not even load a class.
const SMALLEST_STACK: usize = 128 << 10;

crate::saved! {
    /// From release 21 on, the JDK takes thread ids from here. The first ones are reserved.
    /// The JDK keeps its address, so it cannot lie in the executable, which moves between runs.
    static NEXT_ID: std::sync::OnceLock<Box<AtomicI64>> = std::sync::OnceLock::new();
}
/// The live threads that keep the VM from ending. A futex word.
static NON_DAEMONS: AtomicU32 = AtomicU32::new(0);
static LIVE: AtomicU64 = AtomicU64::new(0);
static STARTED: AtomicU64 = AtomicU64::new(0);
static PEAK: AtomicU64 = AtomicU64::new(0);
crate::saved! {
    static MAIN_GROUP: OnceLock<Global> = OnceLock::new();
    /// A snapshot cannot hold a running thread, so those that the JDK starts meanwhile wait here.
    static POSTPONED: parking_lot::Mutex<Vec<Global>> = parking_lot::Mutex::new(Vec::new());
}

/// Where a field is that later releases moved from `Thread` to its holder.
pub fn moved_field<F>(thread: Obj, in_thread: F, in_holder: F) -> (Obj, F) {
    match known::THREAD_HOLDER.bound() {
        Some(holder) => (thread.get(holder), in_holder),
        None => (thread, in_thread),
    }
}

pub fn is_daemon(thread: Obj) -> bool {
    let (holder, field) = moved_field(thread, &known::THREAD_DAEMON, &known::HOLDER_DAEMON);
    holder.is_null() || holder.get(field) != 0
}

pub fn is_virtual(thread: Obj) -> bool {
    known::VIRTUAL_THREAD.is_supertype_of(thread.class())
}

/// The `Thread` objects of the live platform threads.
pub fn all(t: &'static Thread) -> Vec<Handle> {
    thread::with_threads(t, |threads| {
        threads
            .iter()
            .filter(|other| !other.debugged.is_agent.load(SeqCst))
            .map(|other| other.object.get())
            .filter(|&object| is_alive(object))
            .map(|object| t.handle(object))
            .collect()
    })
}

/// A thread that is attaching has no name until its constructor has run.
pub fn is_alive(object: Obj) -> bool {
    !object.is_null() && object.get(&known::THREAD_EETOP) != 0 && !object.get(&known::THREAD_NAME).is_null()
}

/// What a thread is counted as. Its `daemon` field cannot say, since it may be set again once the thread has ended.
#[derive(Clone, Copy, PartialEq)]
enum Counted {
    Not,
    Daemon,
    NonDaemon,
}

thread_local! {
    static COUNTED: Cell<Counted> = const { Cell::new(Counted::Not) };
}

fn count_in(thread: Obj) -> Counted {
    STARTED.fetch_add(1, SeqCst);
    PEAK.fetch_max(LIVE.fetch_add(1, SeqCst) + 1, SeqCst);
    if is_daemon(thread) {
        return Counted::Daemon;
    }
    NON_DAEMONS.fetch_add(1, SeqCst);
    Counted::NonDaemon
}

fn count_out(counted: Counted) {
    if counted != Counted::Not {
        LIVE.fetch_sub(1, SeqCst);
    }
    if counted == Counted::NonDaemon && NON_DAEMONS.fetch_sub(1, SeqCst) == 1 {
        futex::wake_all(&NON_DAEMONS);
    }
}

/// Of the platform threads.
pub struct Counts {
    pub started: u64,
    pub live: u64,
    pub daemons: u64,
    pub peak: u64,
}

pub fn counts() -> Counts {
    let live = LIVE.load(SeqCst);
    let daemons = live.saturating_sub(NON_DAEMONS.load(SeqCst).into());
    Counts { started: STARTED.load(SeqCst), live, daemons, peak: PEAK.load(SeqCst) }
}

pub fn reset_peak() {
    PEAK.store(LIVE.load(SeqCst), SeqCst);
}

pub fn wait_until_only_daemons(t: &'static Thread) {
    while let count @ 1.. = NON_DAEMONS.load(SeqCst) {
        t.blocking(|| futex::wait(&NON_DAEMONS, count, None));
    }
}

pub fn create_main(t: &'static Thread, group: Handle) -> JResult<()> {
    MAIN_GROUP.get_or_init(|| Global::new(group));
    become_new_thread(t, Some("main"), group, false)?;
    COUNTED.set(count_in(t.object.get()));
    Ok(())
}

pub fn main_group() -> Handle {
    MAIN_GROUP.get().map_or(Handle::NULL, Global::handle)
}

/// Gives the running thread a new `Thread` object, in the main group unless `group` says otherwise.
pub fn become_new_thread(t: &'static Thread, name: Option<&str>, group: Handle, daemon: bool) -> JResult<()> {
    let class = class::load_known(t, &known::THREAD)?;
    class::initialize(t, class)?;
    let object = t.new_instance(class)?;
    let group = MAIN_GROUP.get().filter(|_| group.is_null()).map_or(group, Global::handle);
    // The constructor copies from the current thread, which is the one that it is constructing.
    if let Some(priority) = known::THREAD_PRIORITY.bound() {
        object.set(priority, NORMAL_PRIORITY);
    }
    let (descriptor, name) = match name {
        Some(name) => ("(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", t.new_string(name)?),
        None => ("(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V", Handle::NULL),
    };
    let constructor = class.declared_method("<init>", descriptor);
    let constructor = constructor.ok_or_else(|| t.throw("java/lang/NoSuchMethodError", descriptor))?;
    t.bind(object);
    class::call(t, constructor, &[object.into(), group.into(), name.into()])?;
    let (holder, field) = moved_field(object.obj(), &known::THREAD_DAEMON, &known::HOLDER_DAEMON);
    holder.set(field, u8::from(daemon));
    t.set_status(Status::Runnable);
    Ok(())
}

/// Makes a Java thread of one that the VM did not start.
pub fn attach_current_thread(name: Option<&str>, group: Handle, daemon: bool) -> Option<&'static Thread> {
    let t = thread::attach(options::get().stack_size).ok()?;
    if join_java(t, name, group, daemon).is_err() {
        thread::detach(t);
        return None;
    }
    Some(t)
}

/// Starts a daemon in the system's group, for a service of the VM's that runs Java code. Not a safepoint.
pub fn start_service(name: &'static str, body: impl FnOnce(&'static Thread) + Send + 'static) -> std::io::Result<()> {
    thread::spawn(name, options::Options::default().stack_size, move |t| {
        let join = || {
            let main = MAIN_GROUP.get().map_or(Handle::NULL, Global::handle);
            join_java(t, Some(name), t.field(main, super::field_named(t, main.class(), "parent")?), true)
        };
        // A tool is most wanted when the heap is full.
        if crate::heap::with_spare_room(|| t.scope(join)).is_ok() {
            body(t);
            finish(t);
        }
    })
}

fn join_java(t: &'static Thread, name: Option<&str>, group: Handle, daemon: bool) -> JResult<()> {
    t.scope(|| {
        become_new_thread(t, name, group, daemon)?;
        // Only release 17's groups list their threads.
        let Some(group) = known::THREAD_GROUP.bound() else { return Ok(()) };
        let object = t.object.handle();
        class::call_virtual(t, "add", "(Ljava/lang/Thread;)V", &[t.field(object, group).into(), object.into()])
            .map(drop)
    })?;
    COUNTED.set(count_in(t.object.get()));
    jvmti::thread_starts(t);
    Ok(())
}

pub fn detach_current_thread(t: &'static Thread) {
    finish(t);
    thread::detach(t);
}

/// Takes up the threads of a snapshot: `main` is the running one, and the others have yet to start.
pub fn resume(t: &'static Thread, main: Handle) -> JResult<()> {
    t.bind(main);
    COUNTED.set(count_in(main.obj()));
    let postponed = std::mem::take(&mut *POSTPONED.lock());
    postponed.iter().try_for_each(|object| start(t, &[object.handle().into()]).map(drop))
}

fn start(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let object = args[0].handle();
    if crate::saved::arena::is_recording() {
        POSTPONED.lock().push(Global::new(object));
        return Ok(Value::Void);
    }
    let (holder, field) = moved_field(object.obj(), &known::THREAD_STACK_SIZE, &known::HOLDER_STACK_SIZE);
    let stack_size = match holder.get(field) {
        ..=0 => options::get().stack_size,
        size => (size as usize).max(SMALLEST_STACK),
    };
    let name = string_text(t.field(object, &known::THREAD_NAME));
    let counted = count_in(object.obj());
    let started = thread::spawn_java(t, object, &name, stack_size, move |t| {
        COUNTED.set(counted);
        jvmti::thread_starts(t);
        _ = t.scope(|| call_thread_method(t, "run", "()V", &[t.object.handle().into()]).map(drop));
        finish(t);
    });
    started.map(Value::from).map_err(|_| {
        count_out(counted);
        let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
        t.throw("java/lang/OutOfMemoryError", message)
    })
}

/// Starts a daemon that runs an agent's C in place of `run`. Lists and counts of threads leave it out.
pub fn start_agent_thread(t: &'static Thread, object: Handle, priority: i32, body: jvmti::ThreadBody) -> JResult<()> {
    let (holder, daemon) = moved_field(object.obj(), &known::THREAD_DAEMON, &known::HOLDER_DAEMON);
    holder.set(daemon, 1u8);
    let (holder, field) = moved_field(object.obj(), &known::THREAD_PRIORITY, &known::HOLDER_PRIORITY);
    holder.set(field, priority);
    let name = string_text(t.field(object, &known::THREAD_NAME));
    let started = thread::spawn_java(t, object, &name, options::get().stack_size, move |t| {
        t.debugged.is_agent.store(true, SeqCst);
        jvmti::thread_starts(t);
        body(t);
        finish(t);
    });
    started.map_err(|error| t.throw("java/lang/OutOfMemoryError", error))
}

/// Calls one of `Thread`'s own methods: a subclass may have another with the name of a private one.
fn call_thread_method(t: &'static Thread, name: &str, descriptor: &str, args: &[Value]) -> JResult<Value> {
    let declared = known::THREAD.get().declared_method(name, descriptor);
    let selected = declared.and_then(|method| args[0].handle().class().select(method));
    class::call(t, selected.ok_or_else(|| t.throw("java/lang/NoSuchMethodError", name))?, args)
}

/// Hands the pending exception to the thread's handler.
pub fn report_uncaught(t: &'static Thread) {
    t.scope(|| {
        let exception = t.handle(t.take_pending());
        let args = [t.object.handle().into(), exception.into()];
        t.report_uncaught(exception, || {
            if call_thread_method(t, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V", &args).is_err() {
                let class = t.take_pending().class();
                let name = string_text(t.field(t.object.handle(), &known::THREAD_NAME));
                _ = writeln!(
                    stderr(),
                    "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\""
                );
            }
        });
    });
}

/// Ends the life of the current thread's `Thread` object.
pub fn finish(t: &'static Thread) {
    if t.has_pending() {
        report_uncaught(t);
    }
    let object = t.object.handle();
    if t.scope(|| call_thread_method(t, "exit", "()V", &[object.into()]).map(drop)).is_err() {
        t.take_pending();
    }
    jvmti::thread_ends(t);
    t.lock(object);
    t.unbind(Status::Terminated);
    // The lock was just taken, so this cannot throw.
    _ = t.notify(object, true);
    count_out(COUNTED.replace(Counted::Not));
    t.unlock(object.obj());
}

fn give_way(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    t.blocking(std::thread::yield_now);
    Ok(Value::Void)
}

fn sleep(t: &'static Thread, time: i64, unit: fn(u64) -> Duration) -> JResult<Value> {
    let time =
        u64::try_from(time).map_err(|_| t.throw("java/lang/IllegalArgumentException", "timeout value is negative"))?;
    t.sleep(unit(time)).map(Value::from)
}

fn interrupt(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    thread::with_thread(args[0].handle().obj(), Thread::interrupt);
    Ok(Value::Void)
}

pub fn park(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    t.park(args[1].boolean(), args[2].long());
    Ok(Value::Void)
}

pub fn unpark(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    if !args[1].handle().is_null() {
        thread::with_thread(args[1].handle().obj(), Thread::unpark);
    }
    Ok(Value::Void)
}

fn stop(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    if args[0].handle().same(t.object.handle()) {
        Err(t.set_pending(non_null(t, args[1].handle())?.obj()))
    } else if is_alive(args[0].handle().obj()) {
        Err(t.throw(UNSUPPORTED, "Bromo does not provide Thread.stop for another thread"))
    } else {
        Ok(Value::Void)
    }
}

/// Tools such as `top` show the name. Only a thread's own can be set.
fn set_native_name(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    if args[0].handle().same(t.object.handle()) {
        let name = string_text(args[1].handle()) + "\0";
        // SAFETY: the name is terminated, and the kernel cuts it to the length that it keeps.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
    Ok(Value::Void)
}
