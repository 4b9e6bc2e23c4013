//! Finding out where threads spend their processor time, allocate and wait.
//!
//! Between [`start`] and [`stop`], each of the three is sampled in proportion to its amount. A sample is an [`Event`]
//! with its thread's stack, and waits in a buffer until it is [`drain`]ed. At other times, the only cost is the test of
//! one flag on paths that are slow anyway.

pub(crate) mod allocations;
pub(crate) mod interrupted;
mod locks;
pub(crate) mod numbers;
mod processor;
mod thinning;
pub(crate) mod unmounted;
pub(crate) mod waits;

pub use interrupted::{Form, SampledFrame};
pub use locks::{Holder, Lock};

use crate::log;
use crate::object::{Class, Obj, Unit, known, string_text};
use crate::thread::activity::IS_WATCHED;
use crate::thread::{self, Status, Thread};
use parking_lot::Mutex;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A deeper stack loses its oldest frames.
const MOST_FRAMES: usize = 2048;

pub struct Event {
    /// Since the VM started.
    pub time: Duration,
    /// The kernel's number for the thread.
    pub thread: i32,
    pub what: What,
    frame_count: usize,
}

pub enum What {
    /// The thread has used this much processor time since its last such event.
    Worked {
        time: Duration,
        /// It had stopped the world, which is nearly always to collect.
        is_collecting: bool,
    },
    /// An object of `size` bytes stands for this many `bytes` in all.
    Allocated { class: &'static Class, size: usize, bytes: f64 },
    /// A wait that stands for this much wall time. Without a lock, the thread slept or waited to be told something.
    Waited { time: Duration, lock: Option<Box<Lock>> },
    /// The thread has ended, or sampling has. It comes after the thread's other events.
    Left(Box<Summary>),
}

pub struct Summary {
    /// That of its `java.lang.Thread`.
    pub id: i64,
    pub name: String,
    pub watched_since: Duration,
    /// The processor time that it has used since its last sample.
    pub unsampled: Duration,
    pub blocked: Duration,
    pub waiting: Duration,
}

/// Takes events before their classes can be unloaded.
pub trait Consumer: Sync {
    /// Calls [`drain`], and then forgets the dead units' methods. The world is stopped.
    fn before_unloading(&self, is_dead: &dyn Fn(&Unit) -> bool);
}

#[derive(Default)]
struct Buffer {
    events: Vec<Event>,
    frames: Vec<SampledFrame>,
}

struct Watched {
    thread: &'static Thread,
    since: Duration,
    clock: processor::Clock,
}

static CONSUMER: OnceLock<&'static dyn Consumer> = OnceLock::new();
static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());
/// The events that no signal handler makes.
static RECORDED: Mutex<Buffer> = Mutex::new(Buffer { events: Vec::new(), frames: Vec::new() });

/// Watches every thread. `t` is the current one, unless the VM has yet to start. A process has only one consumer.
pub fn start(t: Option<&Thread>, consumer: &'static dyn Consumer) {
    CONSUMER.get_or_init(|| consumer);
    processor::prepare();
    thinning::restart();
    let begin = |all: &[&'static Thread]| {
        IS_WATCHED.store(true, Relaxed);
        for &other in all.iter().filter(|other| other.activity.os_id.load(Relaxed) != 0) {
            watch(other, other.activity.os_id.load(Relaxed));
            waits::resume(other);
        }
    };
    t.map_or_else(|| begin(&[]), |t| thread::stop_the_world(t, begin));
}

/// Books the waits that are under way, and sums up each thread. A safepoint.
pub fn stop(t: &Thread) {
    if !IS_WATCHED.load(Relaxed) {
        return;
    }
    thread::stop_the_world(t, |all| {
        IS_WATCHED.store(false, Relaxed);
        waits::cut_short(t, all);
        unmounted::cut_short(t);
        locks::forget_names();
        std::mem::take(&mut *WATCHED.lock()).into_iter().for_each(Watched::sum_up);
    });
}

/// Samples the threads that are computing without a break, which deserve more samples than the kernel gives them.
/// Gives the number of threads.
pub fn tick() -> usize {
    let mut all = WATCHED.lock();
    all.iter_mut().for_each(|watched| watched.clock.sample_if_steady(watched.thread));
    all.len()
}

/// Hands over the events so far, each with its frames, youngest first.
pub fn drain(mut take: impl FnMut(Event, &[SampledFrame])) {
    let mut recorded = std::mem::take(&mut *RECORDED.lock());
    processor::each_buffer(|buffer| buffer.drain(&mut take));
    recorded.drain(&mut take);
}

pub fn before_unloading(is_dead: &dyn Fn(&Unit) -> bool) {
    if let Some(consumer) = CONSUMER.get() {
        consumer.before_unloading(is_dead);
    }
}

pub(crate) fn watch_current(thread: &'static Thread) {
    if IS_WATCHED.load(Relaxed) {
        // SAFETY: `gettid` has no preconditions.
        watch(thread, unsafe { libc::gettid() });
    }
}

fn watch(thread: &'static Thread, os_id: i32) {
    let watched = Watched { thread, since: log::uptime(), clock: processor::Clock::start(thread, os_id) };
    WATCHED.lock().push(watched);
}

pub(crate) fn forget(thread: &Thread) {
    unlist(thread);
}

fn unlist(thread: &Thread) -> Option<Watched> {
    CONSUMER.get()?;
    let mut all = WATCHED.lock();
    let index = all.iter().position(|watched| watched.thread.address() == thread.address())?;
    Some(all.swap_remove(index))
}

pub(crate) fn changing_status(thread: &Thread, status: Status) {
    match status {
        Status::Terminated => unlist(thread).into_iter().for_each(Watched::sum_up),
        _ => waits::note_status(thread, status),
    }
}

impl Watched {
    /// The thread is the current one, or is stopped.
    fn sum_up(self) {
        let (object, watch) = (self.thread.object.get(), &self.thread.activity.watch);
        // The VM's own threads run no Java code.
        if object.is_null() {
            return;
        }
        let [blocked, waiting] =
            [&watch.time_blocked, &watch.time_waiting].map(|time| Duration::from_nanos(time.swap(0, Relaxed)));
        let summary = Summary {
            id: object.get(&known::THREAD_ID),
            name: name_of(object),
            watched_since: self.since,
            unsampled: self.clock.unsampled(self.thread),
            blocked,
            waiting,
        };
        record(self.thread, What::Left(Box::new(summary)));
    }
}

fn name_of(thread: Obj) -> String {
    Some(thread.get(&known::THREAD_NAME)).filter(|name| !name.is_null()).map(string_text).unwrap_or_default()
}

/// Adds an event of a thread that is the current one, or is stopped. Its frames must be as at a safepoint.
fn record(thread: &Thread, what: What) {
    RECORDED.lock().add(thread, what, |visit| interrupted::walk_anchored(thread, None, visit));
}

impl Buffer {
    fn add(&mut self, thread: &Thread, what: What, walk: impl FnOnce(interrupted::Visit) -> ControlFlow<()>) {
        let mut frame_count = 0;
        let _ = walk(&mut |frame| {
            self.frames.push(frame);
            frame_count += 1;
            if frame_count < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        self.events.push(Event { time: log::uptime(), thread: thread.activity.os_id.load(Relaxed), what, frame_count });
    }

    fn drain(&mut self, take: &mut impl FnMut(Event, &[SampledFrame])) {
        let mut rest = &self.frames[..];
        for event in self.events.drain(..) {
            let frames = rest.split_off(..event.frame_count).unwrap_or_default();
            take(event, frames);
        }
        self.frames.clear();
    }
}
