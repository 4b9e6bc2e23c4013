//! Inflated monitors: what an object's lock becomes once a thread has to sleep on it.
//!
//! A monitor knows neither its owner nor how often it was entered; the lock lists do. So any thread can
//! inflate a held lock, and a collection can deflate one, without the owner taking part.

use super::{Thread, futex};
use crate::object::layout::{AGE_MASK, HASH_SHIFT, INFLATED, LOCKED, STATE_MASK, UNLOCKED};
use crate::object::{Obj, Root};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and releasing it must wake a sleeper.
const CONTENDED: u32 = 2;

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Monitor {
    state: AtomicU32,
    /// The identity hash, whose place in the mark the monitor's index has taken.
    pub hash: AtomicU32,
    /// The threads that need this monitor across a safepoint. While there are any, it stays inflated.
    pub users: AtomicU32,
    object: Root,
    pub waiters: Mutex<VecDeque<&'static Thread>>,
}

/// Monitor `i` is in segment `log2(i)`, so the table grows without moving any.
static SEGMENTS: [OnceLock<Box<[Monitor]>>; 32] = [const { OnceLock::new() }; 32];

struct Indices {
    inflated: Vec<u32>,
    free: Vec<u32>,
}

static INDICES: Mutex<Indices> = Mutex::new(Indices { inflated: Vec::new(), free: Vec::new() });

/// Beyond this many monitors, a thread that is about to wait first has the idle ones deflated.
const MANY: usize = 1 << 16;

fn at(index: u32) -> &'static Monitor {
    let segment = index.ilog2();
    let monitors =
        SEGMENTS[segment as usize].get_or_init(|| (0..1u32 << segment).map(|_| Monitor::default()).collect());
    &monitors[(index - (1 << segment)) as usize]
}

impl Monitor {
    /// The monitor that an inflated mark names.
    pub fn of(mark: u32) -> &'static Monitor {
        at(mark >> HASH_SHIFT)
    }

    /// The object's monitor, good until the next safepoint.
    pub fn inflate(object: Obj) -> &'static Monitor {
        loop {
            let mark = object.mark().load(Acquire);
            if mark & STATE_MASK == INFLATED {
                return Monitor::of(mark);
            }
            let mut indices = INDICES.lock();
            let index = indices.free.pop().unwrap_or(indices.inflated.len() as u32 + 1);
            let monitor = at(index);
            monitor.state.store(if mark & STATE_MASK == LOCKED { HELD } else { FREE }, Relaxed);
            monitor.hash.store(mark >> HASH_SHIFT, Relaxed);
            monitor.object.set(object);
            match object.mark().compare_exchange(
                mark,
                index << HASH_SHIFT | mark & AGE_MASK | INFLATED,
                AcqRel,
                Relaxed,
            ) {
                Ok(_) => indices.inflated.push(index),
                Err(_) => indices.free.push(index),
            }
        }
    }

    pub fn try_acquire(&self) -> bool {
        self.state.load(Relaxed) == FREE && self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    /// Takes the monitor on behalf of a thread that may have been woken in place of other sleepers.
    pub fn try_acquire_contended(&self) -> bool {
        self.state.swap(CONTENDED, Acquire) == FREE
    }

    /// Sleeps until the monitor is taken.
    pub fn acquire(&self) {
        while !self.try_acquire_contended() {
            futex::wait(&self.state, CONTENDED, None);
        }
    }

    pub fn release(&self) {
        if self.state.swap(FREE, Release) == CONTENDED {
            futex::wake_one(&self.state);
        }
    }

    /// Has the thread that sleeps on `word` woken when the caller releases this monitor: waking it
    /// now would only send it back to sleep.
    pub fn adopt_sleeper(&self, word: &AtomicU32) {
        self.state.store(CONTENDED, Relaxed);
        futex::requeue(word, &self.state);
    }
}

pub(super) fn are_too_many() -> bool {
    INDICES.lock().inflated.len() > MANY
}

/// With the world stopped, turns each monitor that nobody sleeps on back into a plain mark.
pub(super) fn deflate_idle() {
    let Indices { inflated, free } = &mut *INDICES.lock();
    free.extend(inflated.extract_if(.., |&mut index| {
        let monitor = at(index);
        let idle = monitor.users.load(Relaxed) == 0;
        if idle {
            let object = monitor.object.get();
            let state = if monitor.state.load(Relaxed) == FREE { UNLOCKED } else { LOCKED };
            let age = object.mark().load(Relaxed) & AGE_MASK;
            object.mark().store(monitor.hash.load(Relaxed) << HASH_SHIFT | age | state, Relaxed);
        }
        idle
    }));
}

pub(super) fn visit_roots(visit: &mut dyn FnMut(&Root)) {
    INDICES.lock().inflated.iter().for_each(|&index| visit(&at(index).object));
}
