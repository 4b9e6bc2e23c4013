//! The methods that wait for the compiler's thread, which takes the one that is running hardest.

use super::compile::Compiler;
use super::policy;
use crate::jit::passes::Pass;
use bromo_runtime::code::Pc;
use bromo_runtime::object::Code;
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::options::{self, Mode};
use bromo_runtime::thread::{self, Global, Thread};
use parking_lot::{Condvar, Mutex};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Inlining recurses.
const STACK_SIZE: usize = 4 << 20;
/// A method that has not run for this long in the queue has probably been inlined, and is dropped.
const STALE: Duration = Duration::from_millis(10);
/// In seconds. Without it, the rate of a request that has only just come would dwarf all others.
const LEAST_WAIT: f32 = 1e-3;
/// In choosing the next method, this many iterations of its loops weigh as much as a call.
const ITERATIONS_PER_CALL: u32 = 4;

struct Request {
    code: &'static Code,
    loop_entry: Option<Pc>,
    submitted: Instant,
    work_then: u32,
    _keeps_class_loaded: Global,
    _keeps_code: Reserved,
}

pub struct Queue {
    passes: &'static [Pass],
    waiting: Mutex<Vec<Request>>,
    has_work: Condvar,
    has_finished: Condvar,
    has_thread: OnceLock<bool>,
}

fn work_done(code: &Code) -> u32 {
    code.calls.load(Relaxed).wrapping_add(code.iterations.load(Relaxed) / ITERATIONS_PER_CALL)
}

fn waits_for_code() -> bool {
    options::get().jit.batch || options::get().mode == Mode::Eager
}

impl Queue {
    pub fn new(passes: &'static [Pass]) -> Queue {
        let (waiting, has_work, has_finished, has_thread) = Default::default();
        Queue { passes, waiting, has_work, has_finished, has_thread }
    }

    pub fn submit(&'static self, t: &'static Thread, code: &'static Code, loop_entry: Option<Pc>) {
        let start = || {
            let started = thread::spawn("Bromo compiler", STACK_SIZE, |t| self.serve(t));
            started.inspect_err(|error| eprintln!("Warning: cannot start the compiler's thread: {error}")).is_ok()
        };
        if !*self.has_thread.get_or_init(start) {
            return;
        }
        let _keeps_class_loaded = Global::new(code.method.class.mirror());
        let request = Request {
            code,
            loop_entry,
            submitted: Instant::now(),
            work_then: work_done(code),
            _keeps_class_loaded,
            _keeps_code: Reserved::new(code),
        };
        self.waiting.lock().push(request);
        self.has_work.notify_one();
        if waits_for_code() {
            t.blocking(|| {
                let is_pending = |_: &mut _| policy::is_requested(code, loop_entry);
                self.has_finished.wait_while(&mut self.waiting.lock(), is_pending);
            });
        }
    }

    fn serve(&self, t: &'static Thread) {
        let mut compiler = Compiler::new(self.passes);
        loop {
            let (request, is_stale) = t.blocking(|| self.take());
            if !is_stale {
                let waiting = self.waiting.lock().len();
                compiler.compile(t, request.code, request.loop_entry, waiting);
            }
            let no_wakeup_is_lost = self.waiting.lock();
            policy::end_request(request.code, request.loop_entry);
            self.has_finished.notify_all();
            drop((no_wakeup_is_lost, request));
            t.blocking(|| compiler.release_memory());
        }
    }

    fn take(&self) -> (Request, bool) {
        let mut waiting = self.waiting.lock();
        self.has_work.wait_while(&mut waiting, |waiting| waiting.is_empty());
        let now = Instant::now();
        let work_since = |request: &Request| work_done(request.code).wrapping_sub(request.work_then);
        let rate = |request: &Request| {
            (work_since(request) as f32 + 1.0) / ((now - request.submitted).as_secs_f32() + LEAST_WAIT)
        };
        let rates = waiting.iter().map(rate).enumerate();
        let hottest = rates.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        let request = waiting.swap_remove(hottest);
        // A method that is compiled already has no counts to show.
        let is_stale = work_since(&request) == 0
            && now - request.submitted > STALE
            && !waits_for_code()
            && !policy::is_replacing(request.code);
        (request, is_stale)
    }
}
