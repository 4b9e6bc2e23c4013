//! Sampling processor time.
//!
//! Each thread has a timer on its own processor clock, which sends it SIGPROF. The handler copies the stack from
//! wherever it was interrupted, so no sample waits for a safepoint. A timer on the wall clock would not do: a thread that
//! has been woken and has no processor yet would be found, time and again, in the call in which it slept.
//!
//! The kernel looks at such timers only at its own ticks, every 1 to 10 ms, which is too seldom for a short program. But
//! while a thread has a processor all the time, the two clocks agree. So such a thread gets further signals, at moments
//! that the wall clock chooses.

use super::{Buffer, MOST_FRAMES, What, interrupted};
use crate::arch::Interrupted;
use crate::log;
use crate::thread::Thread;
use crate::thread::activity::{IS_WATCHED, processor_clock, read_clock};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

/// Handlers on different processors each need a buffer at once.
const BUFFERS: usize = 16;
const SAMPLES_PER_BUFFER: usize = 512;
const FRAMES_PER_BUFFER: usize = 16 * MOST_FRAMES;
/// Shorter than any kernel's tick, so that each tick at which the thread runs gives a sample.
const PERIOD: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 100_000 };
/// A thread is steady once it has had this share of a processor between each two of so many looks.
const STEADY_SHARE: f32 = 0.9;
const STEADY_LOOKS: u32 = 4;

/// A handler only ever tries these locks, and never fills a buffer beyond its capacity.
static SAMPLES: OnceLock<[Mutex<Buffer>; BUFFERS]> = OnceLock::new();

/// One thread's clock, with the timer that runs until this is dropped.
pub(super) struct Clock {
    os_id: i32,
    timer: Option<Timer>,
    /// The uptime and the thread's processor time at the last look.
    last_look: [Duration; 2],
    steady_looks: u32,
}

struct Timer(libc::timer_t);

// SAFETY: it is the kernel's number for the timer, which any thread may use.
unsafe impl Send for Timer {}

pub(super) fn prepare() {
    let buffer = |_| {
        Buffer { events: Vec::with_capacity(SAMPLES_PER_BUFFER), frames: Vec::with_capacity(FRAMES_PER_BUFFER) }.into()
    };
    SAMPLES.get_or_init(|| std::array::from_fn(buffer));
    // SAFETY: all zeros is an empty `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut());
    }
}

pub(super) fn each_buffer(mut visit: impl FnMut(&mut Buffer)) {
    SAMPLES.get().into_iter().flatten().filter_map(|buffer| buffer.lock().ok()).for_each(|mut it| visit(&mut it));
}

impl Clock {
    pub fn start(thread: &Thread, os_id: i32) -> Clock {
        let used = time_used(os_id);
        thread.activity.watch.accounted.store(used.as_nanos() as u64, Relaxed);
        Clock { os_id, timer: Timer::start(os_id), last_look: [log::uptime(), used], steady_looks: 0 }
    }

    pub fn sample_if_steady(&mut self, thread: &Thread) {
        let [now, used] = [log::uptime(), time_used(self.os_id)];
        let [then, used_then] = std::mem::replace(&mut self.last_look, [now, used]);
        let has_worked = used.saturating_sub(used_then);
        let is_steady = has_worked >= now.saturating_sub(then).mul_f32(STEADY_SHARE);
        self.steady_looks = if is_steady { self.steady_looks.saturating_add(1) } else { 0 };
        // A user may have only so many timers, and a thread beyond that must not go unseen.
        let is_due = self.steady_looks >= STEADY_LOOKS || self.timer.is_none() && !has_worked.is_zero();
        if is_due && !thread.object.get().is_null() && (thread.is_running() || is_runnable(self.os_id)) {
            // SAFETY: the thread is alive while it is watched, and SIGPROF has its handler.
            unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), self.os_id, libc::SIGPROF) };
        }
    }

    pub fn unsampled(&self, thread: &Thread) -> Duration {
        account(thread, time_used(self.os_id))
    }
}

impl Timer {
    fn start(os_id: i32) -> Option<Timer> {
        // SAFETY: all zeros is an empty `sigevent`, and the calls write only to `timer`.
        unsafe {
            let (mut event, mut timer) = (std::mem::zeroed::<libc::sigevent>(), std::ptr::null_mut());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
            event.sigev_notify_thread_id = os_id;
            (libc::timer_create(processor_clock(os_id, true), &mut event, &mut timer) == 0).then(|| {
                let times = libc::itimerspec { it_interval: PERIOD, it_value: PERIOD };
                libc::timer_settime(timer, 0, &times, std::ptr::null_mut());
                Timer(timer)
            })
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: `start` made it, and nothing else deletes it.
        unsafe { libc::timer_delete(self.0) };
    }
}

extern "C" fn handle_signal(_: libc::c_int, _: *mut libc::siginfo_t, context: &libc::ucontext_t) {
    if let Some(t) = Thread::try_current().filter(|t| IS_WATCHED.load(Relaxed) && !t.object.get().is_null()) {
        // SAFETY: the location is this thread's own `errno`, which the interrupted code may be about to read.
        unsafe {
            let errno = *libc::__errno_location();
            sample(t, &Interrupted::new(context));
            *libc::__errno_location() = errno;
        }
    }
}

fn sample(t: &Thread, registers: &Interrupted) {
    let mut free = SAMPLES.get().into_iter().flatten().filter_map(|buffer| buffer.try_lock().ok());
    let has_room = |buffer: &MutexGuard<Buffer>| {
        buffer.events.len() < SAMPLES_PER_BUFFER && buffer.frames.len() + MOST_FRAMES <= FRAMES_PER_BUFFER
    };
    if let Some(mut buffer) = free.find(has_room) {
        let time = account(t, read_clock(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or_default());
        let what = What::Worked { time, is_collecting: t.is_stopping_others() };
        buffer.add(t, what, |visit| interrupted::walk(t, registers, visit));
    }
}

/// The part of `used` that no sample stands for yet.
fn account(thread: &Thread, used: Duration) -> Duration {
    used.saturating_sub(Duration::from_nanos(thread.activity.watch.accounted.swap(used.as_nanos() as u64, Relaxed)))
}

fn time_used(os_id: i32) -> Duration {
    read_clock(processor_clock(os_id, true)).unwrap_or_default()
}

/// Tells a thread that is computing in native code from one that is blocked there.
fn is_runnable(id: libc::pid_t) -> bool {
    let status = std::fs::read(format!("/proc/self/task/{id}/stat")).unwrap_or_default();
    status.rsplit(|&byte| byte == b')').next().is_some_and(|fields| fields.starts_with(b" R"))
}
