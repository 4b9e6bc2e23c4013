//! Virtual threads: their events, and keeping one still whether it is on a carrier or not.
//!
//! One that must not run stops its carrier: where it is, or else as it is next mounted and before a frame thaws.

use super::table::{Function, functions};
use super::threads::{self, Held};
use super::{Capabilities, Environment, Error, Outcome, borrow_array, events, frames, state};
use crate::interpreter::inspect::Stack;
use crate::jni::Env as Jni;
use crate::object::{Handle, Obj, known};
use crate::thread::{self, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub(super) const FUNCTIONS: &[Function] = functions![118 => change_all::<true>, 119 => change_all::<false>];

/// Threads are named by their ids. There may be millions, and a debugger suspends them all at each breakpoint.
struct Stillness {
    are_most_suspended: bool,
    /// Those that are not as most are.
    exceptions: FxHashSet<i64>,
    /// An entry for each agent's call that is looking at one.
    held: Vec<i64>,
}

/// It changes only while the world is stopped.
static STILLNESS: Mutex<Stillness> = Mutex::new(Stillness {
    are_most_suspended: false,
    exceptions: FxHashSet::with_hasher(FxBuildHasher),
    held: Vec::new(),
});

impl Stillness {
    fn is_suspended(&self, id: i64) -> bool {
        self.are_most_suspended != self.exceptions.contains(&id)
    }

    fn apply_to(&self, carrier: &Thread) {
        let id = Some(carrier.debugged.carried.get()).filter(|it| !it.is_null()).map(id_of);
        carrier.debugged.pause_carried(id.is_some_and(|id| self.is_suspended(id) || self.held.contains(&id)));
    }
}

fn id_of(thread: Obj) -> i64 {
    thread.get(&known::THREAD_ID)
}

pub(super) fn is_virtual(thread: Obj) -> bool {
    known::VIRTUAL_THREAD.is_supertype_of(thread.class())
}

pub(super) fn is_suspended(thread: Obj) -> bool {
    STILLNESS.lock().is_suspended(id_of(thread))
}

fn change<R>(t: &Thread, body: impl FnOnce(&mut Stillness, &[&'static Thread]) -> R) -> R {
    thread::stop_the_world(t, |carriers| {
        let mut stillness = STILLNESS.lock();
        let result = body(&mut stillness, carriers);
        carriers.iter().for_each(|carrier| stillness.apply_to(carrier));
        // The others are stopped already.
        if t.debugged.is_paused() {
            t.stop_at_next_poll();
        }
        result
    })
}

/// Says whether that is news.
pub(super) fn set_suspended(t: &Thread, thread: Handle, suspends: bool) -> bool {
    change(t, |stillness, _| match suspends == stillness.are_most_suspended {
        true => stillness.exceptions.remove(&id_of(thread.obj())),
        false => stillness.exceptions.insert(id_of(thread.obj())),
    })
}

/// `thread` is not the current one.
pub(super) fn holding(t: &Thread, thread: Handle, body: impl FnOnce(Held) -> Outcome) -> Outcome {
    let id = id_of(thread.obj());
    let held = change(t, |stillness, carriers| {
        stillness.held.push(id);
        Held::among(carriers, thread)
    });
    let outcome = held.ok_or(Error::THREAD_NOT_ALIVE).and_then(body);
    change(t, |Stillness { held, .. }, _| {
        _ = held.iter().position(|&other| other == id).map(|at| held.swap_remove(at))
    });
    outcome
}

unsafe extern "C" fn change_all<const SUSPENDS: bool>(env: &Environment, count: i32, but: *const Handle) -> Outcome {
    env.enter_with(Capabilities::SUSPEND | Capabilities::SUPPORT_VIRTUAL_THREADS, |t| {
        // SAFETY: the agent passes that many.
        let but = if count == 0 { &[] } else { unsafe { borrow_array(but, count) }? };
        Error::INVALID_THREAD.unless(but.iter().all(|&it| threads::is_thread(it) && is_virtual(it.obj())))?;
        change(t, |stillness, _| {
            let ids = but.iter().map(|it| id_of(it.obj()));
            stillness.exceptions = ids.filter(|&id| stillness.is_suspended(id) != SUSPENDS).collect();
            stillness.are_most_suspended = SUSPENDS;
        });
        t.poll();
        Ok(())
    })
}

/// The thread has taken on a virtual thread, or has let it go. A safepoint.
pub(super) fn carried_has_changed(t: &Thread) {
    STILLNESS.lock().apply_to(t);
    if t.debugged.is_paused() {
        t.stop_at_next_poll();
        t.poll();
    }
    state::refresh(t);
    // It may have been told to step while it was parked.
    if t.debugged.interprets() {
        frames::leave_compiled_code(t, &Stack::Running(t).activations(usize::MAX));
    }
}

/// The current thread is a virtual one, and is about to run its task.
pub fn virtual_thread_starts(t: &'static Thread) {
    let thread = threads::current(t);
    events::VIRTUAL_THREAD_START.post(t, |env, callback| callback(env, Jni::of(t), thread));
}

pub fn virtual_thread_ends(t: &'static Thread) {
    if Environment::any() {
        let thread = threads::current(t);
        events::VIRTUAL_THREAD_END.post(t, |env, callback| callback(env, Jni::of(t), thread));
        threads::forget(t);
    }
}
