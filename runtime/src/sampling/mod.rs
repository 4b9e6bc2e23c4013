//! Sampling where the threads spend their processor time.
//!
//! Every few milliseconds, [`Sampler::tick`] sends SIGPROF to each thread that is working. The
//! handler copies the thread's own stack from wherever it was interrupted, so no sample waits for a
//! safepoint. A sample weighs the processor time that its thread has used since the one before.

pub(crate) mod interrupted;

pub use interrupted::{Form, SampledFrame};

use crate::arch::Interrupted;
use crate::log;
use crate::object::Unit;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Duration;

/// A deeper stack loses its oldest frames.
const MOST_FRAMES: usize = 2048;
/// Handlers on different processors each need a buffer at once.
const BUFFERS: usize = 16;
const SAMPLES_PER_BUFFER: usize = 512;
const FRAMES_PER_BUFFER: usize = 16 * MOST_FRAMES;

#[derive(Clone, Copy)]
pub struct Sample {
    /// Since the VM started.
    pub time: Duration,
    pub weight: Duration,
    /// The thread had stopped the world, which is nearly always to collect.
    pub is_collecting: bool,
    frame_count: usize,
}

/// Takes samples before their classes can be unloaded.
pub trait Consumer: Sync {
    /// Calls [`Sampler::drain`], and then forgets the dead units' methods. The world is stopped.
    fn before_unloading(&self, is_dead: &dyn Fn(&Unit) -> bool);
}

pub struct Sampler {
    /// A handler only ever tries these locks, and never fills a buffer beyond its capacity.
    buffers: [std::sync::Mutex<Buffer>; BUFFERS],
    threads: Mutex<Vec<Watched>>,
    consumer: &'static dyn Consumer,
}

struct Buffer {
    samples: Vec<Sample>,
    frames: Vec<SampledFrame>,
}

struct Watched {
    thread: &'static Thread,
    id: libc::pid_t,
    clock: libc::clockid_t,
    used: Duration,
}

static SAMPLER: OnceLock<Sampler> = OnceLock::new();

thread_local! {
    /// This thread's processor time at its last sample.
    static ACCOUNTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Watches every thread that starts from now on.
pub fn start(consumer: &'static dyn Consumer) -> &'static Sampler {
    let buffer = |_| {
        Buffer { samples: Vec::with_capacity(SAMPLES_PER_BUFFER), frames: Vec::with_capacity(FRAMES_PER_BUFFER) }.into()
    };
    // SAFETY: all zeros is an empty `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut());
    }
    SAMPLER.get_or_init(|| Sampler { buffers: std::array::from_fn(buffer), threads: Mutex::default(), consumer })
}

pub(crate) fn watch_current(thread: &'static Thread) {
    let Some(sampler) = SAMPLER.get() else { return };
    let mut clock = 0;
    // SAFETY: both calls are about the current thread.
    let id = unsafe {
        libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
        libc::gettid()
    };
    ACCOUNTED.set(read_clock(clock));
    sampler.threads.lock().push(Watched { thread, id, clock, used: ACCOUNTED.get() });
}

pub(crate) fn forget(thread: &Thread) {
    if let Some(sampler) = SAMPLER.get() {
        sampler.threads.lock().retain(|watched| watched.thread.address() != thread.address());
    }
}

pub fn before_unloading(is_dead: &dyn Fn(&Unit) -> bool) {
    if let Some(sampler) = SAMPLER.get() {
        sampler.consumer.before_unloading(is_dead);
    }
}

impl Sampler {
    /// Asks each working thread for a sample. One that has gone to sleep keeps its time for its next
    /// sample, since the place where it sleeps has not used it. Gives the number of threads.
    pub fn tick(&self) -> usize {
        let mut threads = self.threads.lock();
        // The VM's own threads run no Java code.
        for watched in threads.iter_mut().filter(|watched| !watched.thread.object.get().is_null()) {
            let has_worked = std::mem::replace(&mut watched.used, read_clock(watched.clock)) != watched.used;
            if has_worked && (watched.thread.is_running() || is_runnable(watched.id)) {
                // SAFETY: the thread is alive while it is listed, and SIGPROF has its handler.
                unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), watched.id, libc::SIGPROF) };
            }
        }
        threads.len()
    }

    /// Hands over the samples so far, each with its frames, youngest first.
    pub fn drain(&self, mut take: impl FnMut(Sample, &[SampledFrame])) {
        for mut buffer in self.buffers.iter().filter_map(|buffer| buffer.lock().ok()) {
            let mut rest = &buffer.frames[..];
            for &sample in &buffer.samples {
                take(sample, rest.split_off(..sample.frame_count).unwrap_or_default());
            }
            buffer.samples.clear();
            buffer.frames.clear();
        }
    }

    fn record(&self, t: &Thread, registers: &Interrupted) {
        let mut free = self.buffers.iter().filter_map(|buffer| buffer.try_lock().ok());
        let has_room = |buffer: &std::sync::MutexGuard<Buffer>| {
            buffer.samples.len() < SAMPLES_PER_BUFFER && buffer.frames.len() + MOST_FRAMES <= FRAMES_PER_BUFFER
        };
        let Some(mut buffer) = free.find(has_room) else { return };
        let mut frame_count = 0;
        let _ = interrupted::walk(t, registers, &mut |frame| {
            buffer.frames.push(frame);
            frame_count += 1;
            if frame_count < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let used = read_clock(libc::CLOCK_THREAD_CPUTIME_ID);
        let weight = used.saturating_sub(ACCOUNTED.replace(used));
        buffer.samples.push(Sample { time: log::uptime(), weight, is_collecting: t.is_stopping_others(), frame_count });
    }
}

extern "C" fn handle_signal(_: libc::c_int, _: *mut libc::siginfo_t, context: &libc::ucontext_t) {
    if let (Some(sampler), Some(t)) = (SAMPLER.get(), Thread::try_current()) {
        // SAFETY: the location is this thread's own `errno`, which the interrupted code may be about to read.
        unsafe {
            let errno = *libc::__errno_location();
            sampler.record(t, &Interrupted::new(context));
            *libc::__errno_location() = errno;
        }
    }
}

fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Tells a thread that is computing in native code from one that is blocked there.
fn is_runnable(id: libc::pid_t) -> bool {
    let status = std::fs::read(format!("/proc/self/task/{id}/stat")).unwrap_or_default();
    status.rsplit(|&byte| byte == b')').next().is_some_and(|fields| fields.starts_with(b" R"))
}
