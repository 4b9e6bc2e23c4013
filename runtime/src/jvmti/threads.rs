//! Threads as agents see them: their lives, states and groups.

use super::general::timer_info;
use super::table::{Function, functions};
use super::virtual_threads::{self, is_virtual};
use super::{Capabilities, Environment, Error, Out, Outcome, Phase, events, give_text, needs, state};
use crate::interpreter::inspect::{Activation, Stack};
use crate::jni::{self, Env as Jni};
use crate::object::{Handle, Obj, Value, known, string_text};
use crate::thread::{self, Status, Thread, continuation};
use crate::{arch, class};
use std::ffi::c_char;

pub(super) const FUNCTIONS: &[Function] = functions![
    4 => get_all, 9 => info, 12 => run_agent_thread, 13 => top_groups, 14 => group_info, 15 => group_children,
    17 => get_state, 18 => get_current, 102 => get_storage, 103 => set_storage,
    134 => timer_info::<TOTAL_CPU>, 135 => own_processor_time, 136 => timer_info::<TOTAL_CPU>, 137 => processor_time,
];

const TOTAL_CPU: i32 = 31;
const IN_OBJECT_WAIT: i32 = 0x100;
/// The bits of a state that [`Status`] lacks.
const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;

/// A live thread that stands still, or is the current one.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub object: Handle,
    /// None for a virtual thread that is not mounted.
    pub carrier: Option<&'static Thread>,
}

impl Held {
    /// While the world is stopped.
    pub fn among(threads: &[&'static Thread], object: Handle) -> Option<Held> {
        let carrier = threads.iter().copied().find(|it| [it.object.get(), running_on(it)].contains(&object.obj()));
        (is_alive(object.obj()) && (carrier.is_some() || is_virtual(object.obj()))).then_some(Held { object, carrier })
    }

    /// The OS thread whose locks and status are this thread's. A carrier lends those to its virtual thread.
    pub fn runner(self) -> Option<&'static Thread> {
        self.carrier.filter(|carrier| running_on(carrier) == self.object.obj())
    }

    /// Good until the next safepoint.
    pub fn stack(self) -> Stack<'static> {
        match self.carrier {
            Some(carrier) if self.runner().is_some() => Stack::Running(carrier),
            Some(carrier) => Stack::Carrier(carrier),
            None => Stack::Parked(self.object.obj().get(&known::VIRTUAL_CONTINUATION)),
        }
    }

    pub fn activations(self, most: usize) -> Vec<Activation> {
        self.stack().activations(most)
    }

    pub fn is_suspended(self) -> bool {
        match is_virtual(self.object.obj()) {
            true => virtual_threads::is_suspended(self.object.obj()),
            false => self.carrier.is_some_and(|carrier| carrier.debugged.is_suspended()),
        }
    }

    pub fn refresh(self) {
        self.runner().into_iter().for_each(state::refresh);
    }

    /// As `Thread.interrupt` does it, but without running Java code.
    pub fn interrupt(self) {
        arch::volatile_store(|| self.object.set(&known::THREAD_INTERRUPTED, 1u8));
        self.runner().into_iter().for_each(Thread::interrupt);
    }
}

/// The virtual thread whose frames are the youngest on a thread's stack, or else the thread's own object.
pub(super) fn running_on(carrier: &Thread) -> Obj {
    Some(carrier.debugged.carried.get()).filter(|it| !it.is_null()).unwrap_or(carrier.object.get())
}

/// A local reference to the current thread.
pub(super) fn current(t: &Thread) -> Handle {
    t.handle(running_on(t))
}

pub(super) fn is_thread(object: Handle) -> bool {
    !object.is_null() && known::THREAD.is_supertype_of(object.class())
}

/// One that is attaching runs its own constructor, and counts once that has given it a name and an id.
pub(super) fn is_alive(object: Obj) -> bool {
    match object {
        _ if object.is_null() => false,
        _ if is_virtual(object) => continuation::status_of(object).is_some(),
        _ => {
            object.get(&known::THREAD_EETOP) != 0
                && object.get(&known::THREAD_ID) != 0
                && !object.get(&known::THREAD_NAME).is_null()
        }
    }
}

/// The thread that an agent names. Null is the current one.
pub(super) fn named(t: &'static Thread, thread: Handle) -> Outcome<Handle> {
    let own = if t.debugged.carried.get().is_null() { &t.object } else { &t.debugged.carried };
    let object = if thread.address() == 0 { own.handle() } else { thread };
    Error::INVALID_THREAD.unless(is_thread(object)).map(|()| object)
}

pub(super) fn living(t: &'static Thread, thread: Handle) -> Outcome<Handle> {
    named(t, thread).and_then(|object| Error::THREAD_NOT_ALIVE.unless(is_alive(object.obj())).map(|()| object))
}

pub(super) fn holding(t: &'static Thread, thread: Handle, body: impl FnOnce(Held) -> Outcome) -> Outcome {
    let object = named(t, thread)?;
    let on = |carrier| Held { object, carrier: Some(carrier) };
    match object.obj() {
        own if own == t.debugged.carried.get() => body(on(t)),
        other if is_virtual(other) => virtual_threads::holding(t, object, body),
        _ => t.holding(object, |carrier| body(on(carrier))).unwrap_or(Err(Error::THREAD_NOT_ALIVE)),
    }
}

/// The same for a thread that must be suspended, unless it is the current one.
pub(super) fn holding_suspended(t: &'static Thread, thread: Handle, body: impl FnOnce(Held) -> Outcome) -> Outcome {
    holding(t, thread, |held| {
        Error::THREAD_NOT_SUSPENDED.unless(held.object.obj() == running_on(t) || held.is_suspended())?;
        body(held)
    })
}

/// The live platform threads, the agents' own included.
pub(super) fn all(t: &'static Thread) -> Vec<Handle> {
    thread::with_threads(t, |threads| {
        threads.iter().map(|it| it.object.get()).filter(|&it| is_alive(it)).map(|it| t.handle(it)).collect()
    })
}

/// The current thread has a `java.lang.Thread`, and is about to run its first method.
pub fn thread_starts(t: &'static Thread) {
    if Environment::any() {
        state::refresh(t);
        t.scope(|| {
            let thread = current(t);
            events::THREAD_START.post(t, |env, callback| callback(env, Jni::of(t), thread));
        });
    }
}

/// The current thread has run its last method.
pub fn thread_ends(t: &'static Thread) {
    if Environment::any() {
        t.scope(|| {
            let thread = current(t);
            events::THREAD_END.post(t, |env, callback| callback(env, Jni::of(t), thread));
        });
        forget(t);
    }
}

/// Drops all that agents have asked of the current thread.
pub(super) fn forget(t: &Thread) {
    if let Some(id) = events::id_of(t) {
        state::forget(id);
        events::forget_thread(id);
    }
    state::refresh(t);
}

/// A field that the JDK declares, of a thread or a group. Later releases have moved some of a thread's to its holder.
fn read(t: &Thread, object: Handle, name: &str) -> Option<Value> {
    let declarer = object.class().ancestry().filter(|class| class.superclass.is_some()).last()?;
    match declarer.field_named(name) {
        Some(field) => Some(t.load(object.obj().field(field))),
        None if is_thread(object) => {
            read(t, Some(t.field(object, known::THREAD_HOLDER.bound()?)).filter(|it| !it.is_null())?, name)
        }
        None => None,
    }
}

fn name_of(t: &Thread, object: Handle) -> Outcome<*mut c_char> {
    let name = t.scope(|| read(t, object, "name").map(Value::handle).filter(|it| !it.is_null()).map(string_text));
    give_text(&name.unwrap_or_default())
}

pub(super) fn status_of(object: Obj) -> i32 {
    if is_virtual(object) {
        let otherwise = if object.get(&known::VIRTUAL_STATE) == 0 { Status::New } else { Status::Terminated };
        return continuation::status_of(object).unwrap_or(otherwise) as i32;
    }
    match known::THREAD_HOLDER.bound().map(|holder| object.get(holder)) {
        None => object.get(&known::THREAD_STATUS),
        Some(holder) if holder.is_null() => Status::Runnable as i32,
        Some(holder) => holder.get(&known::HOLDER_STATUS),
    }
}

pub(super) fn state_of(object: Handle, held: Option<Held>) -> i32 {
    let Some(held) = held else { return status_of(object.obj()) };
    let status = match (held.carrier, held.runner()) {
        (_, Some(runner)) => status_of(runner.object.get()),
        (Some(_), None) => Status::Waiting as i32 & !IN_OBJECT_WAIT,
        (None, None) => status_of(object.obj()),
    };
    let is_in_native = status == Status::Runnable as i32 && held.activations(1).iter().any(|it| it.place.is_none());
    let flags = [
        (held.is_suspended(), SUSPENDED),
        (object.get(&known::THREAD_INTERRUPTED) != 0, INTERRUPTED),
        (is_in_native, IN_NATIVE),
    ];
    flags.into_iter().filter(|flag| flag.0).fold(status, |state, flag| state | flag.1)
}

extern "C" fn get_state(env: &Environment, thread: Handle, out: Out<i32>) -> Outcome {
    env.enter(|t| match holding(t, thread, |held| out.set(state_of(held.object, Some(held)))) {
        Err(Error::THREAD_NOT_ALIVE) => out.set(state_of(named(t, thread)?, None)),
        outcome => outcome,
    })
}

extern "C" fn get_current(env: &Environment, out: Out<Handle>) -> Outcome {
    env.enter(|t| out.set(current(t)))
}

extern "C" fn get_all(env: &Environment, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| out.set_array(&count, all(t)))
}

#[repr(C)]
struct ThreadInfo {
    name: *mut c_char,
    priority: i32,
    is_daemon: bool,
    group: Handle,
    context_loader: Handle,
}

extern "C" fn info(env: &Environment, thread: Handle, out: Out<ThreadInfo>) -> Outcome {
    env.enter(|t| {
        let object = named(t, thread)?;
        let has_ended = status_of(object.obj()) == Status::Terminated as i32;
        out.set(ThreadInfo {
            name: name_of(t, object)?,
            priority: read(t, object, "priority").map_or(5, Value::int),
            is_daemon: read(t, object, "daemon").is_none_or(Value::boolean),
            group: if has_ended { Handle::NULL } else { group_of(t, object) },
            context_loader: t.field(object, &known::THREAD_CONTEXT_LOADER),
        })
    })
}

fn group_of(t: &'static Thread, thread: Handle) -> Handle {
    if is_virtual(thread.obj()) {
        let constants =
            class::load_boot(t, "java/lang/Thread$Constants").and_then(|it| class::initialize(t, it).map(|()| it));
        let field = constants.ok().and_then(|constants| constants.field_named("VTHREAD_GROUP"));
        return field.map_or(Handle::NULL, |field| t.load(field.class.mirror().obj().field(field)).handle());
    }
    read(t, thread, "group").map_or(Handle::NULL, Value::handle)
}

fn parent_of(t: &Thread, group: Handle) -> Handle {
    read(t, group, "parent").map_or(Handle::NULL, Value::handle)
}

fn require_group(group: Handle) -> Outcome {
    let is_group =
        !group.is_null() && group.class().ancestry().any(|it| it.is_boot() && it.name == "java/lang/ThreadGroup");
    Error::INVALID_THREAD_GROUP.unless(is_group)
}

extern "C" fn top_groups(env: &Environment, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| out.set_array(&count, vec![parent_of(t, (needs().main_group)())]))
}

#[repr(C)]
struct GroupInfo {
    parent: Handle,
    name: *mut c_char,
    most_priority: i32,
    is_daemon: bool,
}

extern "C" fn group_info(env: &Environment, group: Handle, out: Out<GroupInfo>) -> Outcome {
    env.enter(|t| {
        require_group(group)?;
        out.set(GroupInfo {
            parent: parent_of(t, group),
            name: name_of(t, group)?,
            most_priority: read(t, group, "maxPriority").map_or(0, Value::int),
            is_daemon: read(t, group, "daemon").is_some_and(Value::boolean),
        })
    })
}

/// Takes no lock, since a suspended thread may hold the group's.
fn subgroups(t: &'static Thread, group: Handle) -> Vec<Handle> {
    let list = |array, count| -> Vec<Handle> {
        let array = read(t, group, array).map(Value::handle).filter(|it| !it.is_null());
        let count = read(t, group, count).map_or(0, Value::int) as usize;
        array.map_or(Vec::new(), |array| (0..count.min(array.length())).map(|at| t.element(array, at)).collect())
    };
    // From release 19 on, a group holds most of its subgroups weakly.
    let weak = list("weaks", "nweaks").into_iter().filter(|it| !it.is_null()).filter_map(|reference| {
        class::call_virtual(t, "get", "()Ljava/lang/Object;", &[reference.into()]).ok().map(Value::handle)
    });
    list("groups", "ngroups").into_iter().chain(weak).filter(|it| !it.is_null()).collect()
}

extern "C" fn group_children(
    env: &Environment,
    group: Handle,
    thread_count: Out<i32>,
    threads: Out<*mut Handle>,
    group_count: Out<i32>,
    groups: Out<*mut Handle>,
) -> Outcome {
    env.enter(|t| {
        require_group(group)?;
        threads.set_array(&thread_count, all(t).into_iter().filter(|&it| group_of(t, it).same(group)).collect())?;
        groups.set_array(&group_count, subgroups(t, group))
    })
}

extern "C" fn run_agent_thread(
    env: &'static Environment,
    thread: Handle,
    function: Option<extern "C" fn(&Environment, Jni, usize)>,
    argument: usize,
    priority: i32,
) -> Outcome {
    env.enter(|t| {
        Phase::require(&[Phase::Live])?;
        Error::INVALID_THREAD.unless(is_thread(thread) && status_of(thread.obj()) == Status::New as i32)?;
        Error::INVALID_PRIORITY.unless((1..=10).contains(&priority))?;
        let function = function.ok_or(Error::NULL_POINTER)?;
        let body = move |t: &'static Thread| t.scope(|| jni::run_c(t, || function(env, Jni::of(t), argument)));
        Ok(t.scope(|| (needs().start_agent_thread)(t, thread, priority, Box::new(body)))?)
    })
}

extern "C" fn get_storage(env: &Environment, thread: Handle, out: Out<usize>) -> Outcome {
    env.enter(|t| {
        out.set(state::with(living(t, thread)?, |state| state.storage.get(&env.address()).copied().unwrap_or(0)))
    })
}

extern "C" fn set_storage(env: &Environment, thread: Handle, data: usize) -> Outcome {
    env.enter(|t| {
        living(t, thread).map(|object| state::with(object, |state| _ = state.storage.insert(env.address(), data)))
    })
}

extern "C" fn own_processor_time(env: &Environment, out: Out<i64>) -> Outcome {
    env.require(Capabilities::GET_CURRENT_THREAD_CPU_TIME)?;
    out.set((needs().processor_time)(Thread::try_current().ok_or(Error::UNATTACHED_THREAD)?))
}

extern "C" fn processor_time(env: &Environment, thread: Handle, out: Out<i64>) -> Outcome {
    env.enter_with(Capabilities::GET_THREAD_CPU_TIME, |t| {
        out.set(thread::with_thread(named(t, thread)?.obj(), needs().processor_time).ok_or(Error::THREAD_NOT_ALIVE)?)
    })
}
