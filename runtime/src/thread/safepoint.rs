//! Stopping every thread at a point where its references are known.
//!
//! A thread is either *running*, and may hold raw addresses, or not. The thread that stops the world
//! raises each `limit` and waits until nobody is running. A thread that starts to run says so first and
//! reads its `limit` second, so one of the two always sees the other.

use super::stack::Run;
use super::{Thread, futex, needs};
use parking_lot::{Mutex, MutexGuard};
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

/// Every attached thread. Whoever stops the world holds this lock meanwhile.
pub(super) static THREADS: Mutex<Vec<&'static Thread>> = Mutex::new(Vec::new());
/// One while the world is stopping or stopped.
static STOPPING: AtomicU32 = AtomicU32::new(0);
/// Changes whenever a thread stops because it was asked to.
static ARRIVALS: AtomicU32 = AtomicU32::new(0);
/// The threads that have stopped, and have yet to notice that they may go on.
static HELD: AtomicU32 = AtomicU32::new(0);
/// When the threads were last asked to stop.
pub(super) static STOP_REQUESTED: Mutex<Option<Instant>> = Mutex::new(None);
static IS_STOPPED_FOR_GOOD: AtomicBool = AtomicBool::new(false);

pub(super) const STOP: usize = usize::MAX;
/// A thread that has a processor reaches its next poll in about this many spins.
const SPINS: u32 = 200;
/// Entering native code has no fence, so it can miss a request and wake nobody.
const RECHECK: Duration = Duration::from_micros(500);
/// Stopping the world again takes less time than waking a thread, so a loop that calls `System.gc` or asks for stack
/// traces would let nobody else run. It leaves them this long between two stops.
const RESPITE: Duration = Duration::from_micros(100);
/// How long the end of the process waits for the program's calls to C to return, as on HotSpot.
const LAST_CALLS: Duration = Duration::from_millis(300);

impl Thread {
    /// A safepoint: waits here if another thread is stopping the world, or this one.
    #[inline]
    pub fn poll(&self) {
        if self.limit.load(SeqCst) == STOP {
            self.stop();
        }
    }

    #[cold]
    fn stop(&self) {
        self.stop_with_the_world();
        while self.debugged.is_paused() {
            self.running.store(false, SeqCst);
            announce_arrival();
            self.debugged.wait_while_paused();
            self.running.store(true, SeqCst);
            self.stop_with_the_world();
        }
    }

    fn stop_with_the_world(&self) {
        HELD.fetch_add(1, Relaxed);
        loop {
            self.limit.store(self.stack_limit.get(), SeqCst);
            if STOPPING.load(SeqCst) == 0 {
                // A pause in the VM's own code cannot throw, so it leaves the next poll something to stop for.
                if (needs().is_error_due)() {
                    self.stop_at_next_poll();
                }
                break;
            }
            self.running.store(false, SeqCst);
            announce_arrival();
            while STOPPING.load(SeqCst) != 0 {
                futex::wait(&STOPPING, 1, None);
            }
            self.running.store(true, SeqCst);
        }
        HELD.fetch_sub(1, Relaxed);
        // Every thread comes by here between a collection and its next step in Java.
        self.note_changed_frames();
    }

    /// Runs `body`, which must not touch the heap or any handle, while counting as stopped.
    #[inline]
    pub fn blocking<R>(&self, body: impl FnOnce() -> R) -> R {
        self.enter_native();
        let result = body();
        self.leave_native();
        result
    }

    #[inline]
    pub fn enter_native(&self) {
        self.running.store(false, Release);
        if self.limit.load(Relaxed) == STOP {
            announce_arrival();
        }
    }

    /// A safepoint.
    #[inline]
    pub fn leave_native(&self) {
        self.running.store(true, SeqCst);
        self.poll();
    }

    /// Whether the thread is in Java or VM code, rather than blocked or in native code.
    pub fn is_running(&self) -> bool {
        self.running.load(Relaxed)
    }

    /// Whether this is the thread that is stopping the world: the one that runs without being asked to stop.
    pub(crate) fn is_stopping_others(&self) -> bool {
        STOPPING.load(Relaxed) != 0 && self.is_running() && self.limit.load(Relaxed) != STOP
    }

    /// While the world is stopped: whether the thread has yet to come back from native or blocking code, and find out.
    pub(super) fn is_still_away(&self) -> bool {
        !self.is_running() && self.limit.load(SeqCst) == STOP
    }

    /// Whether the thread is in native or blocking code, as against running or standing at a safepoint. The caller holds
    /// the list of threads.
    pub fn is_away(&self) -> bool {
        !self.debugged.is_paused() && if STOPPING.load(SeqCst) != 0 { self.is_still_away() } else { !self.is_running() }
    }

    /// Makes the current thread's next poll take its slow path. A signal's handler may call this.
    pub(crate) fn stop_at_next_poll(&self) {
        self.limit.store(STOP, SeqCst);
    }

    /// Moves the stack limit without losing a request to stop.
    pub fn set_stack_limit(&self, limit: usize) {
        let before = self.stack_limit.replace(limit);
        let _ = self.limit.compare_exchange(before, limit, SeqCst, Relaxed);
    }
}

#[cold]
pub(crate) fn announce_arrival() {
    ARRIVALS.fetch_add(1, SeqCst);
    futex::wake_one(&ARRIVALS);
}

pub(super) fn lock_threads(t: &Thread) -> MutexGuard<'static, Vec<&'static Thread>> {
    loop {
        // A thread must not pause for a debugger with the lock in its hands.
        let wait = || t.blocking(|| Some(THREADS.lock()).filter(|_| !t.debugged.is_paused()));
        if let Some(threads) = THREADS.try_lock().or_else(wait) {
            return threads;
        }
    }
}

/// A safepoint, after which `body` sees the list of threads. They go on running, but none comes or goes,
/// and no object moves. `body` must not reach a safepoint.
pub fn with_threads<R>(t: &Thread, body: impl FnOnce(&[&'static Thread]) -> R) -> R {
    body(&lock_threads(t))
}

/// A safepoint, after which `body` runs while every other thread is stopped. It is given all the
/// threads, `t` included, and must not reach a safepoint itself.
pub fn stop_the_world<R>(t: &Thread, body: impl FnOnce(&[&'static Thread]) -> R) -> R {
    with_threads(t, |threads| {
        if HELD.load(Relaxed) > 0 {
            std::thread::sleep(RESPITE);
        }
        stop_others(t, threads, || body(threads))
    })
}

/// The second half of [`stop_the_world`], for use inside [`with_threads`].
pub(super) fn stop_others<R>(t: &Thread, threads: &[&Thread], body: impl FnOnce() -> R) -> R {
    let others = threads.iter().copied().filter(|other| other.address() != t.address());
    request_stop(others.clone());
    await_stop(others);
    let result = body();
    STOPPING.store(0, SeqCst);
    futex::wake_all(&STOPPING);
    result
}

fn request_stop<'a>(others: impl Iterator<Item = &'a Thread>) {
    *STOP_REQUESTED.lock() = Some(Instant::now());
    STOPPING.store(1, SeqCst);
    others.for_each(|other| other.limit.store(STOP, SeqCst));
}

fn await_stop<'a>(others: impl Iterator<Item = &'a Thread> + Clone) {
    let has_stopped = |other: &Thread| !other.running.load(SeqCst);
    await_each(others.clone(), |other| has_stopped(other) || (needs().is_stuck_in_fault)(other));
    (needs().finish_faults)(&|| await_each(others.clone(), has_stopped));
}

pub(super) fn await_each<'a>(others: impl Iterator<Item = &'a Thread>, has_arrived: impl Fn(&Thread) -> bool) {
    let mut spins = 0;
    for other in others {
        loop {
            let arrivals = ARRIVALS.load(SeqCst);
            if has_arrived(other) {
                break;
            } else if spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                futex::wait(&ARRIVALS, arrivals, Some(RECHECK));
            }
        }
    }
}

/// Waits while the world is stopped, until `is_over` or for so long.
pub(super) fn wait_at_most(patience: Duration, is_over: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_over() && started.elapsed() < patience {
        std::thread::sleep(RECHECK);
    }
}

/// Stops the other threads for the rest of the process, so that no Java code calls a library that is being torn down.
/// The current thread is running, or is not the VM's.
pub fn stop_for_good() {
    let current = Thread::try_current();
    if is_stopped_for_good() && current.is_some_and(Thread::is_stopping_others) {
        return;
    }
    let threads = MutexGuard::leak(current.map_or_else(|| THREADS.lock(), lock_threads));
    IS_STOPPED_FOR_GOOD.store(true, SeqCst);
    let others = threads.iter().copied().filter(|other| Some(other.address()) != current.map(Thread::address));
    request_stop(others.clone());
    // The VM's own threads call no such library.
    let java_threads = others.filter(|other| !other.object.get().is_null());
    await_stop(java_threads.clone());
    let is_in_programs_c = |thread: &Thread| {
        thread.is_still_away()
            && matches!(thread.stack.youngest_anchor(), Some((Run::Native(method), _))
                if !method.class.is_boot() || method.name == "linkToNative")
    };
    wait_at_most(LAST_CALLS, || !java_threads.clone().any(is_in_programs_c));
}

pub fn is_stopped_for_good() -> bool {
    IS_STOPPED_FOR_GOOD.load(SeqCst)
}
