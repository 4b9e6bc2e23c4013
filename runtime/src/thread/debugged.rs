//! What a debugger does to one thread: hold it still, suspend it, and have it stop at probes.
//!
//! A *handshake* stops one thread as [`stop_the_world`](super::stop_the_world) stops all, by raising its `limit`. The
//! thread then pauses in its next poll for as long as anybody holds it or it is suspended. It counts as stopped
//! meanwhile, and the others, the holder too, may allocate and collect.

use super::safepoint::{STOP, await_each};
use super::{Thread, futex, with_threads};
use crate::code::Probes;
use crate::object::{Handle, Root, known};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

const SUSPENDED: u32 = 1;
const CARRIED_IS_PAUSED: u32 = 2;
const HOLD: u32 = 4;

#[derive(Default)]
pub struct Debugged {
    /// The kinds of probes at which it stops now, and those that the debugger has asked for.
    watched: AtomicU32,
    wanted: AtomicU32,
    interprets: AtomicBool,
    /// Two bits, and a [`HOLD`] for each holder. Others add to this futex word only under the lock of the threads' list.
    pauses: AtomicU32,
    /// The virtual thread whose continuation it has entered, if any. That runs on if the carrier is suspended.
    pub carried: Root,
    /// That of the youngest native method in progress.
    pub native_receiver: Root,
    /// The exception whose throw the debugger has heard of, until it is caught.
    pub reported: Root,
    /// Whether it is an agent's own thread, which the program does not see.
    pub is_agent: AtomicBool,
}

impl Debugged {
    pub(super) fn roots(&self) -> [&Root; 3] {
        [&self.carried, &self.native_receiver, &self.reported]
    }

    #[inline(always)]
    pub fn watched(&self) -> Probes {
        Probes::from_bits_retain(self.watched.load(Relaxed))
    }

    /// Whether its calls must keep out of compiled code.
    #[inline(always)]
    pub fn interprets(&self) -> bool {
        self.interprets.load(Relaxed)
    }

    /// The thread is the current one, or is stopped.
    pub fn watch(&self, probes: Probes, interprets: bool) {
        [&self.watched, &self.wanted].into_iter().for_each(|set| set.store(probes.bits(), Relaxed));
        self.interprets.store(interprets, Relaxed);
    }

    /// Runs Java code that the program did not call, and that steps do not lead into.
    #[inline]
    pub fn without_steps<R>(&self, body: impl FnOnce() -> R) -> R {
        let before = self.watched();
        self.watched.store((before - Probes::STEP).bits(), Relaxed);
        let result = body();
        if before.contains(Probes::STEP) {
            self.watched.store(self.wanted.load(Relaxed), Relaxed);
        }
        result
    }

    pub fn is_suspended(&self) -> bool {
        self.pauses.load(SeqCst) & SUSPENDED != 0
    }

    /// Whether it must not run on past its next poll.
    pub fn is_paused(&self) -> bool {
        self.pauses_for(self.pauses.load(SeqCst))
    }

    fn pauses_for(&self, pauses: u32) -> bool {
        pauses & !if self.carried.get().is_null() { CARRIED_IS_PAUSED } else { SUSPENDED } != 0
    }

    /// The thread is the current one, or the world is stopped.
    pub fn pause_carried(&self, pauses: bool) {
        if pauses {
            self.pauses.fetch_or(CARRIED_IS_PAUSED, SeqCst);
        } else if self.pauses.fetch_and(!CARRIED_IS_PAUSED, SeqCst) & CARRIED_IS_PAUSED != 0 {
            futex::wake_one(&self.pauses);
        }
    }

    pub(super) fn wait_while_paused(&self) {
        while let Some(pauses) = Some(self.pauses.load(SeqCst)).filter(|&pauses| self.pauses_for(pauses)) {
            futex::wait(&self.pauses, pauses, None);
        }
    }

    /// Says whether it was suspended.
    pub fn resume(&self) -> bool {
        // The thread may end as soon as it can run. Waking an address that it has left does no harm.
        let word = &raw const self.pauses;
        let was_suspended = self.pauses.fetch_and(!SUSPENDED, SeqCst) & SUSPENDED != 0;
        futex::wake_one(word);
        was_suspended
    }
}

impl Thread {
    /// Runs `body` while the thread of a `java.lang.Thread` stands still, unless that is this one. None if it is not alive.
    /// A safepoint, and `body` may reach more.
    pub fn holding<R>(&'static self, object: Handle, body: impl FnOnce(&'static Thread) -> R) -> Option<R> {
        let is_alive = || object.get(&known::THREAD_EETOP) != 0;
        if self.object.get() == object.obj() {
            return is_alive().then(|| body(self));
        }
        let held = with_threads(self, |threads| {
            let other = *threads.iter().find(|other| other.object.get() == object.obj())?;
            other.debugged.pauses.fetch_add(HOLD, SeqCst);
            other.limit.store(STOP, SeqCst);
            await_each([other].into_iter(), |other| !other.running.load(SeqCst));
            Some(other)
        })?;
        let result = is_alive().then(|| body(held));
        let word = &raw const held.debugged.pauses;
        held.debugged.pauses.fetch_sub(HOLD, SeqCst);
        futex::wake_one(word);
        result
    }

    /// Suspends `held`, which this thread is [holding](Thread::holding), and says whether that is news. If it is this
    /// thread, it pauses at its next poll.
    pub fn suspend(&self, held: &Thread) -> bool {
        with_threads(self, |_| {
            held.limit.store(STOP, SeqCst);
            held.pass_on_turn();
            held.debugged.pauses.fetch_or(SUSPENDED, SeqCst) & SUSPENDED == 0
        })
    }
}
