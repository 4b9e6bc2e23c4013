//! Monitors for an agent's own use. They work in every phase and on any thread, attached or not.

use super::table::{Function, functions};
use super::{Environment, Error, Out, Outcome, Phase};
use crate::jni::{self, Text};
use crate::thread::Thread;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

pub(super) const FUNCTIONS: &[Function] = functions![
    31 => create, 32 => destroy, 33 => enter, 34 => exit, 35 => wait, 36 => notify::<false>, 37 => notify::<true>,
];

#[derive(Default)]
struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    owner: Option<libc::pthread_t>,
    entries: u32,
    waiters: VecDeque<Arc<Waiter>>,
}

struct Waiter {
    is_notified: AtomicBool,
    sleeper: Sleeper,
}

enum Sleeper {
    /// It sleeps where an interrupt reaches it.
    Java(&'static Thread),
    Other(std::thread::Thread),
}

fn me() -> Option<libc::pthread_t> {
    // SAFETY: `pthread_self` has no preconditions.
    Some(unsafe { libc::pthread_self() })
}

/// The current thread, if it is a Java thread that is running C.
fn java_thread() -> Option<&'static Thread> {
    Thread::try_current().filter(|t| !t.is_running() && Phase::now() >= Phase::Start)
}

impl RawMonitor {
    /// A suspended thread does not take it, for then whoever is to resume that thread might have to wait.
    fn acquire(&self, entries: u32) {
        loop {
            let mut state = self.state.lock();
            self.released.wait_while(&mut state, |state| state.owner.is_some() && state.owner != me());
            let Some(suspended) = java_thread().filter(|t| state.owner.is_none() && t.debugged.is_paused()) else {
                return (state.owner, state.entries) = (me(), state.entries + entries);
            };
            self.released.notify_one();
            drop(state);
            jni::in_vm(jni::Env::of(suspended), |_| ());
        }
    }

    fn owned(&self) -> Outcome<parking_lot::MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == me()).ok_or(Error::NOT_MONITOR_OWNER)
    }

    fn release(&self, state: &mut State) -> u32 {
        state.owner = None;
        self.released.notify_one();
        std::mem::take(&mut state.entries)
    }
}

fn valid(monitor: Option<&RawMonitor>) -> Outcome<&RawMonitor> {
    monitor.ok_or(Error::INVALID_MONITOR)
}

extern "C" fn create(_: &Environment, name: Text, out: Out<Box<RawMonitor>>) -> Outcome {
    name.bytes().ok_or(Error::NULL_POINTER)?;
    out.set(Box::default())
}

extern "C" fn destroy(_: &Environment, monitor: Option<Box<RawMonitor>>) -> Outcome {
    let monitor = monitor.ok_or(Error::INVALID_MONITOR)?;
    let is_in_use = Some(monitor.state.lock())
        .is_some_and(|state| state.owner.is_some() && state.owner != me() || !state.waiters.is_empty());
    if is_in_use {
        Box::leak(monitor);
    }
    Error::NOT_MONITOR_OWNER.unless(!is_in_use)
}

extern "C" fn enter(_: &Environment, monitor: Option<&RawMonitor>) -> Outcome {
    valid(monitor).map(|monitor| monitor.acquire(1))
}

extern "C" fn exit(_: &Environment, monitor: Option<&RawMonitor>) -> Outcome {
    let monitor = valid(monitor)?;
    let mut state = monitor.owned()?;
    state.entries -= 1;
    if state.entries == 0 {
        monitor.release(&mut state);
    }
    Ok(())
}

extern "C" fn wait(_: &Environment, monitor: Option<&RawMonitor>, millis: i64) -> Outcome {
    let (monitor, java) = (valid(monitor)?, java_thread());
    let timeout = (millis > 0).then(|| Duration::from_millis(millis as u64));
    let sleeper = java.map_or_else(|| Sleeper::Other(std::thread::current()), Sleeper::Java);
    let waiter = Arc::new(Waiter { is_notified: AtomicBool::new(false), sleeper });
    let mut state = monitor.owned()?;
    state.waiters.push_back(waiter.clone());
    let entries = monitor.release(&mut state);
    drop(state);

    let is_notified = || waiter.is_notified.load(SeqCst);
    let was_interrupted = match java {
        Some(t) => jni::in_vm(jni::Env::of(t), |t| {
            t.sleep_until(timeout, || is_notified() || t.is_interrupted());
            t.take_interrupt()
        }),
        None => {
            let started = Instant::now();
            let left = || timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
            while !is_notified() && !left().is_zero() {
                std::thread::park_timeout(left());
            }
            false
        }
    };
    monitor.state.lock().waiters.retain(|other| !Arc::ptr_eq(other, &waiter));
    monitor.acquire(entries);
    Error::INTERRUPT.unless(!was_interrupted)
}

extern "C" fn notify<const ALL: bool>(_: &Environment, monitor: Option<&RawMonitor>) -> Outcome {
    let mut state = valid(monitor)?.owned()?;
    let count = if ALL { state.waiters.len() } else { state.waiters.len().min(1) };
    for waiter in state.waiters.drain(..count) {
        waiter.is_notified.store(true, SeqCst);
        match &waiter.sleeper {
            Sleeper::Java(thread) => thread.wake(),
            Sleeper::Other(thread) => thread.unpark(),
        }
    }
    Ok(())
}
