//! What agents have asked of one Java thread, and what follows from that for the interpreter.

use super::{Environment, events, frames};
use crate::code::Probes;
use crate::interpreter::inspect::{Kept, Rewrite, Stack};
use crate::object::{Handle, Method, known};
use crate::thread::{self, Global, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A frame is named by its *height*: the number of activations from the oldest up to it, in whichever tier.
#[derive(Default)]
pub(super) struct State {
    /// Each agent's own word, by its environment's address.
    pub storage: FxHashMap<usize, usize>,
    pub awaited_pops: Vec<AwaitedPop>,
    /// What a frame of that height is to do at its next probe.
    pub order: Option<(usize, Order)>,
    /// What `StopThread` wants thrown.
    pub exception: Option<Global>,
    /// By the height of the activation beneath the compiled frame.
    pub rewrites: FxHashMap<usize, Rewrite>,
}

pub(super) struct AwaitedPop {
    pub height: usize,
    pub method: &'static Method,
    pub env: &'static Environment,
}

pub(super) enum Order {
    Return(Kept),
    /// Leave without a trace, and have the caller make the call again.
    Pop,
    /// The caller's half of that, with the arguments.
    CallAgain(Vec<Kept>),
}

/// By the thread's id. Never locked across a safepoint.
static STATES: Mutex<FxHashMap<i64, State>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// `body` must not reach a safepoint.
pub(super) fn with<R>(thread: Handle, body: impl FnOnce(&mut State) -> R) -> R {
    body(STATES.lock().entry(thread.get(&known::THREAD_ID)).or_default())
}

/// The same for the Java thread that `carrier` runs, if it has any state.
pub(super) fn of<R>(carrier: &Thread, body: impl FnOnce(&mut State) -> R) -> Option<R> {
    STATES.lock().get_mut(&events::id_of(carrier)?).map(body)
}

pub(super) fn forget(id: i64) {
    STATES.lock().remove(&id);
}

/// Tells the interpreter at which probes the thread must stop. That is the current thread, or one that stands still.
pub(super) fn refresh(carrier: &Thread) {
    let enabled = events::enabled_in(carrier);
    let (is_steered, awaits_pop) =
        of(carrier, |it| (it.order.is_some() || it.exception.is_some(), !it.awaited_pops.is_empty()))
            .unwrap_or_default();
    let mut probes = Probes::empty();
    probes.set(Probes::STEP, is_steered || enabled & events::SINGLE_STEP.bit() != 0);
    probes.set(Probes::ENTRY, enabled & events::METHOD_ENTRY.bit() != 0);
    probes.set(Probes::EXIT, enabled & events::METHOD_EXIT.bit() != 0);
    // A frame that has called compiled code goes on in the handlers that would do so again, unless it stops.
    let interprets = !probes.is_empty();
    probes.set(Probes::RETURNED, interprets);
    carrier.debugged.watch(if awaits_pop { probes | Probes::EXIT } else { probes }, interprets);
}

/// Does [`refresh`] for all threads, and takes those that must now be interpreted out of compiled code. A safepoint.
pub(super) fn refresh_all(t: &Thread) {
    thread::stop_the_world(t, |threads| {
        threads.iter().for_each(|thread| refresh(thread));
        let interpreted = threads.iter().filter(|thread| thread.debugged.interprets());
        let activations: Vec<_> = interpreted.flat_map(|it| Stack::Running(it).activations(usize::MAX)).collect();
        frames::invalidate_code_of(threads, &activations);
    });
}
