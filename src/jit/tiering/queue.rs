//! The methods that wait for the compiler's threads, which take those with saved code first, and then the one that
//! is running hardest.

use super::compile::{Compiler, Shared};
use super::policy;
use crate::jit::passes::Pass;
use crate::jit::saved::Store;
use bromo_runtime::code::Pc;
use bromo_runtime::container::processor_count;
use bromo_runtime::hooks;
use bromo_runtime::object::Code;
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::options::{self, Mode};
use bromo_runtime::thread::{self, Global, Thread};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Inlining recurses.
const STACK_SIZE: usize = 4 << 20;
/// With so many methods waiting, getting them all out of the interpreter matters more than the best code for one. With so
/// many for each thread, another starts.
pub const LONG_QUEUE: usize = 4;
/// By default, half of the processors may compile, up to this many.
const MOST_THREADS: usize = 8;
/// A method that has not run for this long in the queue has been inlined or has gone cold. It is dropped, and asks again if it
/// goes on after all.
const STALE: Duration = Duration::from_millis(10);
/// After so long without work, a thread gives back the memory of its compilations.
const IDLE: Duration = Duration::from_millis(20);
/// In seconds. Without it, the rate of a request that has only just come would dwarf all others.
const LEAST_WAIT: f32 = 1e-3;
/// In choosing the next method, this many iterations of its loops weigh as much as a call.
const ITERATIONS_PER_CALL: u32 = 4;

/// Code that stays for as long as it waits.
struct Held {
    code: &'static Code,
    _keeps_class_loaded: Global,
    _keeps_code: Reserved,
}

struct Request {
    held: Held,
    loop_entry: Option<Pc>,
    submitted: Sighting,
    /// The first look that found as much work done as the latest.
    last_active: Sighting,
}

/// A request to look for saved code.
struct Recall {
    held: Held,
    includes_loops: bool,
    /// What the interpreter had done of the method by then.
    work: u32,
}

enum Job {
    Recall(Recall),
    Compile(Request),
    Drop(Request),
}

#[derive(Default)]
struct Waiting {
    requests: Vec<Request>,
    recalls: VecDeque<Recall>,
}

#[derive(Clone, Copy)]
struct Sighting {
    time: Instant,
    work: u32,
}

pub struct Queue {
    passes: &'static [Pass],
    shared: OnceLock<Shared>,
    waiting: Mutex<Waiting>,
    /// How many requests are waiting, for those who must not wait for the lock.
    backlog: AtomicUsize,
    has_work: Condvar,
    has_finished: Condvar,
    staff: Mutex<Staff>,
}

#[derive(Default)]
struct Staff {
    threads: usize,
    /// The system has refused one, and is not asked again.
    is_refused: bool,
}

fn waits_for_code() -> bool {
    options::get().jit.batch || options::get().mode == Mode::Eager
}

fn most_threads() -> usize {
    options::get().jit.threads.unwrap_or_else(|| (processor_count() / 2).min(MOST_THREADS))
}

impl Held {
    fn new(code: &'static Code) -> Held {
        Held { code, _keeps_class_loaded: Global::new(code.method.class.mirror()), _keeps_code: Reserved::new(code) }
    }
}

fn work_done(code: &Code) -> u32 {
    code.calls.load(Relaxed).wrapping_add(code.iterations.load(Relaxed) / ITERATIONS_PER_CALL)
}

impl Sighting {
    fn of(code: &Code, time: Instant) -> Sighting {
        Sighting { time, work: work_done(code) }
    }
}

impl Request {
    /// The work that the interpreter has done in a second, since the request came.
    fn measure_rate(&mut self, now: Instant) -> f32 {
        let seen = Sighting::of(self.held.code, now);
        if seen.work != self.last_active.work {
            self.last_active = seen;
        }
        let work = seen.work.wrapping_sub(self.submitted.work);
        (work as f32 + 1.0) / ((now - self.submitted.time).as_secs_f32() + LEAST_WAIT)
    }
}

impl Queue {
    pub fn new(passes: &'static [Pass]) -> Queue {
        let (shared, waiting, backlog, has_work, has_finished, staff) = Default::default();
        Queue { passes, shared, waiting, backlog, has_work, has_finished, staff }
    }

    pub fn compilations(&self) -> u32 {
        self.shared.get().map_or(0, Shared::count)
    }

    pub fn store(&self) -> Option<&Store> {
        self.shared.get()?.memory.store()
    }

    pub fn has_memory_to_open(&self) -> bool {
        self.shared.get().map_or_else(|| hooks::MAIN_CLASS.get().is_some(), |shared| shared.memory.is_due())
    }

    pub fn is_short(&self) -> bool {
        self.backlog.load(Relaxed) < LONG_QUEUE
    }

    pub fn log_summary(&self) {
        self.shared.get().inspect(|shared| shared.memory.log_summary());
    }

    pub fn submit(&'static self, t: &'static Thread, code: &'static Code, loop_entry: Option<Pc>) {
        if self.hire() {
            let (held, submitted) = (Held::new(code), Sighting::of(code, Instant::now()));
            self.backlog.fetch_add(1, Relaxed);
            self.waiting.lock().requests.push(Request { held, loop_entry, submitted, last_active: submitted });
            self.has_work.notify_one();
            self.wait_if_told_to(t, || policy::is_requested(code, loop_entry));
        }
    }

    pub fn recall_from(&'static self, t: &'static Thread, code: &'static Code, includes_loops: bool) {
        if self.hire() {
            self.recall(code, includes_loops);
            self.wait_if_told_to(t, || policy::is_recalled(code));
        }
    }

    /// For a method that has been compiled, so that there is a thread. No safepoint.
    pub fn recall(&self, code: &'static Code, includes_loops: bool) {
        let held = Held::new(code);
        self.waiting.lock().recalls.push_back(Recall { held, includes_loops, work: work_done(code) });
        self.has_work.notify_one();
    }

    fn wait_if_told_to(&self, t: &Thread, is_pending: impl Fn() -> bool) {
        if waits_for_code() {
            t.blocking(|| self.has_finished.wait_while(&mut self.waiting.lock(), |_| is_pending()));
        }
    }

    /// Starts the first thread, or one more if the queue is long. Says whether there is any.
    fn hire(&'static self) -> bool {
        let (waiting, mut staff) = (self.backlog.load(Relaxed), self.staff.lock());
        let is_wanted = staff.threads == 0 || waiting >= staff.threads * LONG_QUEUE && staff.threads < most_threads();
        if is_wanted && !staff.is_refused {
            match thread::spawn("Bromo compiler", STACK_SIZE, |t| self.serve(t)) {
                Ok(_) => staff.threads += 1,
                Err(error) => {
                    staff.is_refused = true;
                    if staff.threads == 0 {
                        eprintln!("Warning: cannot start the compiler's thread: {error}");
                    }
                }
            }
        }
        staff.threads > 0
    }

    fn serve(&'static self, t: &'static Thread) {
        let mut compiler = Compiler::new(self.shared.get_or_init(|| Shared::new(self.passes)));
        loop {
            let job = t.blocking(|| self.take(|| compiler.release_memory(true)));
            compiler.open_memory(t);
            match &job {
                Job::Recall(Recall { held, includes_loops, .. }) => compiler.reuse_all(t, held.code, *includes_loops),
                Job::Compile(Request { held, loop_entry, .. }) => {
                    compiler.compile(t, held.code, *loop_entry, self.backlog.load(Relaxed));
                }
                Job::Drop(_) => {}
            }
            let no_wakeup_is_lost = self.waiting.lock();
            match &job {
                Job::Recall(recall) => policy::end_recall(recall.held.code),
                Job::Compile(request) | Job::Drop(request) => {
                    policy::end_request(request.held.code, request.loop_entry)
                }
            }
            self.has_finished.notify_all();
            drop((no_wakeup_is_lost, job));
            // A long queue would only take the pages again.
            if self.is_short() {
                t.blocking(|| compiler.release_memory(false));
            }
        }
    }

    fn take(&self, when_idle: impl FnOnce()) -> Job {
        let mut waiting = self.waiting.lock();
        let is_empty = |waiting: &mut Waiting| waiting.requests.is_empty() && waiting.recalls.is_empty();
        if self.has_work.wait_while_for(&mut waiting, is_empty, IDLE).timed_out() {
            MutexGuard::unlocked(&mut waiting, when_idle);
            self.has_work.wait_while(&mut waiting, is_empty);
        }
        // The oldest of those that the interpreter has run most since.
        let rank = |recall: &Recall| work_done(recall.held.code).wrapping_sub(recall.work);
        let hottest = waiting.recalls.iter().enumerate().rev().max_by_key(|(_, recall)| rank(recall));
        if let Some(recall) = hottest.map(|(index, _)| index).and_then(|index| waiting.recalls.remove(index)) {
            return Job::Recall(recall);
        }
        let now = Instant::now();
        let rates = waiting.requests.iter_mut().map(|request| request.measure_rate(now)).enumerate();
        let hottest = rates.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        let request = waiting.requests.swap_remove(hottest);
        self.backlog.fetch_sub(1, Relaxed);
        // A method that is compiled already has no counts to show.
        let is_stale =
            now - request.last_active.time > STALE && !waits_for_code() && !policy::is_replacing(request.held.code);
        if is_stale { Job::Drop(request) } else { Job::Compile(request) }
    }
}
