//! The events: which agent wants which, and sending one.

use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Outcome, Phase, state, threads};
use crate::interpreter::debugger;
use crate::jni::{self, Env as Jni};
use crate::object::{Field, Handle, Method, known};
use crate::thread::{self, Thread};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::ffi::c_char;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub(super) const FUNCTIONS: &[Function] = functions![2 => set_mode, 122 => set_callbacks];

const FIRST: u32 = 50;
const COUNT: usize = 39;

/// An event whose callbacks are of type `F`.
pub struct Event<F>(u32, PhantomData<F>);

/// Whether an event can be enabled for one thread.
#[derive(PartialEq)]
enum Scope {
    Global,
    PerThread,
}

macro_rules! events {
    ($($name:ident = $number:literal, $scope:ident, [$($capability:ident)?], ($($parameter:ty),*);)*) => {
        $(pub const $name: Event<extern "C" fn(&Environment, $($parameter),*)> = Event($number - FIRST, PhantomData);)*

        fn describe(number: u32) -> Option<(Scope, Capabilities)> {
            match number {
                $($number => Some((Scope::$scope, Capabilities::empty() $(| Capabilities::$capability)?)),)*
                _ => None,
            }
        }
    };
}

// Each has its number, its scope, the capability that it needs, and its callback's parameters after the first.
// The first handle is the thread, an `i64` after a method is a place in it, and a `u64` is a `jvalue`.
events! {
    VM_INIT = 50, Global, [], (Jni, Handle);
    VM_DEATH = 51, Global, [], (Jni);
    THREAD_START = 52, Global, [], (Jni, Handle);
    THREAD_END = 53, PerThread, [], (Jni, Handle);
    CLASS_FILE_LOAD_HOOK = 54, PerThread, [],
        (Jni, Handle, Handle, *const c_char, Handle, i32, *const u8, &mut i32, &mut *mut u8);
    CLASS_LOAD = 55, PerThread, [], (Jni, Handle, Handle);
    CLASS_PREPARE = 56, PerThread, [], (Jni, Handle, Handle);
    VM_START = 57, Global, [], (Jni);
    EXCEPTION = 58, PerThread, [GENERATE_EXCEPTION_EVENTS], (Jni, Handle, &Method, i64, Handle, Option<&Method>, i64);
    EXCEPTION_CATCH = 59, PerThread, [GENERATE_EXCEPTION_EVENTS], (Jni, Handle, &Method, i64, Handle);
    SINGLE_STEP = 60, PerThread, [GENERATE_SINGLE_STEP_EVENTS], (Jni, Handle, &Method, i64);
    FRAME_POP = 61, PerThread, [GENERATE_FRAME_POP_EVENTS], (Jni, Handle, &Method, bool);
    BREAKPOINT = 62, PerThread, [GENERATE_BREAKPOINT_EVENTS], (Jni, Handle, &Method, i64);
    FIELD_ACCESS = 63, PerThread, [GENERATE_FIELD_ACCESS_EVENTS], (Jni, Handle, &Method, i64, Handle, Handle, &Field);
    FIELD_MODIFICATION = 64, PerThread, [GENERATE_FIELD_MODIFICATION_EVENTS],
        (Jni, Handle, &Method, i64, Handle, Handle, &Field, u8, u64);
    METHOD_ENTRY = 65, PerThread, [GENERATE_METHOD_ENTRY_EVENTS], (Jni, Handle, &Method);
    METHOD_EXIT = 66, PerThread, [GENERATE_METHOD_EXIT_EVENTS], (Jni, Handle, &Method, bool, u64);
    NATIVE_METHOD_BIND = 67, PerThread, [GENERATE_NATIVE_METHOD_BIND_EVENTS], (Jni, Handle, &Method, usize, &mut usize);
    COMPILED_METHOD_LOAD = 68, Global, [GENERATE_COMPILED_METHOD_LOAD_EVENTS], (&Method, i32, usize, i32, usize, usize);
    COMPILED_METHOD_UNLOAD = 69, Global, [GENERATE_COMPILED_METHOD_LOAD_EVENTS], (&Method, usize);
    DYNAMIC_CODE_GENERATED = 70, Global, [], (*const c_char, usize, i32);
    DATA_DUMP_REQUEST = 71, Global, [], ();
    MONITOR_WAIT = 73, PerThread, [GENERATE_MONITOR_EVENTS], (Jni, Handle, Handle, i64);
    MONITOR_WAITED = 74, PerThread, [GENERATE_MONITOR_EVENTS], (Jni, Handle, Handle, bool);
    MONITOR_CONTENDED_ENTER = 75, PerThread, [GENERATE_MONITOR_EVENTS], (Jni, Handle, Handle);
    MONITOR_CONTENDED_ENTERED = 76, PerThread, [GENERATE_MONITOR_EVENTS], (Jni, Handle, Handle);
    RESOURCE_EXHAUSTED = 80, PerThread, [], (Jni, i32, usize, *const c_char);
    GARBAGE_COLLECTION_START = 81, PerThread, [GENERATE_GARBAGE_COLLECTION_EVENTS], ();
    GARBAGE_COLLECTION_FINISH = 82, PerThread, [GENERATE_GARBAGE_COLLECTION_EVENTS], ();
    OBJECT_FREE = 83, PerThread, [GENERATE_OBJECT_FREE_EVENTS], (i64);
    VM_OBJECT_ALLOC = 84, PerThread, [GENERATE_VM_OBJECT_ALLOC_EVENTS], (Jni, Handle, Handle, Handle, i64);
    SAMPLED_OBJECT_ALLOC = 86, PerThread, [GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS], (Jni, Handle, Handle, Handle, i64);
    VIRTUAL_THREAD_START = 87, Global, [SUPPORT_VIRTUAL_THREADS], (Jni, Handle);
    VIRTUAL_THREAD_END = 88, PerThread, [SUPPORT_VIRTUAL_THREADS], (Jni, Handle);
}

/// What one agent has asked for. A set of events has a bit for each.
pub(super) struct Subscriptions {
    callbacks: [AtomicUsize; COUNT],
    in_all_threads: AtomicU64,
    /// By the thread's id.
    in_one_thread: Mutex<FxHashMap<i64, u64>>,
    /// Whether the start phase has begun for this agent.
    pub has_started: AtomicBool,
}

impl Default for Subscriptions {
    fn default() -> Subscriptions {
        let (in_all_threads, in_one_thread, has_started) = Default::default();
        Subscriptions { callbacks: [const { AtomicUsize::new(0) }; COUNT], in_all_threads, in_one_thread, has_started }
    }
}

impl Subscriptions {
    pub(super) fn enabled_in(&self, thread: Option<i64>) -> u64 {
        let own = thread.and_then(|id| self.in_one_thread.lock().get(&id).copied());
        self.in_all_threads.load(SeqCst) | own.unwrap_or(0)
    }
}

/// The events that some agent has enabled in some thread.
static ENABLED: AtomicU64 = AtomicU64::new(0);

/// The `tid` of the thread that `t` is running, once that has one.
pub(super) fn id_of(t: &Thread) -> Option<i64> {
    Some(threads::running_on(t)).filter(|object| !object.is_null()).map(|object| object.get(&known::THREAD_ID))
}

/// The events that some agent wants of this thread.
pub(super) fn enabled_in(t: &Thread) -> u64 {
    let sets = Environment::all().into_iter().map(|env| env.subscriptions.enabled_in(id_of(t)));
    if Phase::now() == Phase::Live { sets.fold(0, |all, set| all | set) } else { 0 }
}

impl<F: Copy> Event<F> {
    pub(super) const fn bit(&self) -> u64 {
        1 << self.0
    }

    /// Whether any agent has enabled it anywhere. It costs one load.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        ENABLED.load(Relaxed) & self.bit() != 0
    }

    /// The agent's callback, if it wants the event in this thread, or in all threads. Not a safepoint.
    pub fn callback(&self, env: &Environment, t: Option<&Thread>) -> Option<F> {
        let earliest = match self.0 + FIRST {
            54 | 67 | 70 => Phase::Primordial,
            52 | 53 | 55..=57 | 68 | 69 => Phase::Start,
            _ => Phase::Live,
        };
        // An agent would ask about the thread that such an event names.
        let names_thread = matches!(self.0 + FIRST, 55 | 56 | 58..=66 | 73..=76) && Phase::now() == Phase::Live;
        if names_thread && t.is_some_and(|t| !threads::is_alive(threads::running_on(t))) {
            return None;
        }
        let is_wanted = (earliest..Phase::Dead).contains(&env.phase())
            && env.subscriptions.enabled_in(t.and_then(id_of)) & self.bit() != 0;
        let address = env.subscriptions.callbacks[self.0 as usize].load(SeqCst);
        // SAFETY: `F` is the type that the specification gives this place in `jvmtiEventCallbacks`.
        (is_wanted && address != 0).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    /// Runs `call` for each agent that wants the event. It runs as C does, so it may pass handles on but not use them.
    /// A safepoint, in which any Java code may run. The pending exception stays as it is.
    #[inline]
    pub fn post(&self, t: &'static Thread, mut call: impl FnMut(&'static Environment, F)) {
        if self.is_enabled() {
            Environment::all().into_iter().for_each(|env| self.post_to(t, env, |callback| call(env, callback)));
        }
    }

    /// The same for one agent.
    #[cold]
    pub fn post_to(&self, t: &'static Thread, env: &Environment, call: impl FnOnce(F)) {
        let Some(callback) = self.callback(env, Some(t)) else { return };
        t.scope(|| {
            let pending = t.handle(t.take_pending());
            jni::run_c(t, || call(callback));
            t.take_pending();
            if !pending.is_null() {
                t.set_pending(pending.obj());
            }
        });
    }
}

/// Sums up all subscriptions, after one has changed.
fn recompute() {
    static SERIAL: Mutex<()> = Mutex::new(());
    let _one_at_a_time = SERIAL.lock();
    let anywhere = |Environment { subscriptions, .. }: &Environment| {
        subscriptions
            .in_one_thread
            .lock()
            .values()
            .fold(subscriptions.in_all_threads.load(SeqCst), |all, set| all | set)
    };
    ENABLED.store(Environment::all().into_iter().map(anywhere).fold(0, |all, set| all | set), SeqCst);
}

/// Makes the interpreter and compiled code report what is enabled now. A safepoint.
pub(super) fn take_effect(t: &Thread) {
    if EXCEPTION.is_enabled() || EXCEPTION_CATCH.is_enabled() {
        thread::break_assumption(t, &debugger::EXCEPTIONS_UNWATCHED);
    }
    state::refresh_all(t);
}

pub(super) fn forget_thread(id: i64) {
    let forget = |env: &&Environment| env.subscriptions.in_one_thread.lock().remove(&id).is_some();
    if Environment::all().into_iter().filter(forget).count() > 0 {
        recompute();
    }
}

pub(super) fn cancel_all(env: &Environment) {
    env.subscriptions.in_all_threads.store(0, SeqCst);
    env.subscriptions.in_one_thread.lock().clear();
    recompute();
}

extern "C" fn set_mode(env: &Environment, mode: i32, number: u32, thread: Handle) -> Outcome {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    let (scope, capability) = describe(number).ok_or(Error::INVALID_EVENT_TYPE)?;
    Error::ILLEGAL_ARGUMENT.unless(matches!(mode, 0 | 1) && (thread.address() == 0 || scope == Scope::PerThread))?;
    if mode == 1 {
        env.require(capability)?;
    }
    let change = |set: u64| set & !(1 << (number - FIRST)) | (mode as u64) << (number - FIRST);
    if thread.address() == 0 {
        _ = env.subscriptions.in_all_threads.fetch_update(SeqCst, SeqCst, |set| Some(change(set)));
    } else {
        env.enter(|t| {
            let id = threads::living(t, thread)?.get(&known::THREAD_ID);
            let mut sets = env.subscriptions.in_one_thread.lock();
            let set = change(sets.remove(&id).unwrap_or(0));
            sets.extend((set != 0).then_some((id, set)));
            Ok(())
        })?;
    }
    recompute();
    let of_running_code =
        SINGLE_STEP.bit() | METHOD_ENTRY.bit() | METHOD_EXIT.bit() | EXCEPTION.bit() | EXCEPTION_CATCH.bit();
    if of_running_code & 1 << (number - FIRST) != 0 && debugger::is_present() && Phase::now() == Phase::Live {
        env.enter(|t| {
            take_effect(t);
            Ok(())
        })?;
    }
    Ok(())
}

unsafe extern "C" fn set_callbacks(env: &Environment, callbacks: *const usize, size: i32) -> Outcome {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    let count = size.div_euclid(size_of::<usize>() as i32);
    // SAFETY: the agent passes a structure of that size, which consists of addresses.
    let given = if callbacks.is_null() { &[] } else { unsafe { super::borrow_array(callbacks, count) }? };
    for (index, callback) in env.subscriptions.callbacks.iter().enumerate() {
        callback.store(given.get(index).copied().unwrap_or(0), SeqCst);
    }
    Ok(())
}
