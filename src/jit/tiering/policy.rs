//! Which methods and loops are hot enough to compile.
//!
//! Counts start again whenever code is given up, so that the profile learns what was missing.

use super::queue::Queue;
use bromo_runtime::code::Pc;
use bromo_runtime::hooks::Compiler;
use bromo_runtime::object::Code;
use bromo_runtime::options::{self, Mode};
use bromo_runtime::thread::Thread;
use std::sync::atomic::Ordering::Relaxed;

/// Enough calls for a profile that seldom misleads.
const CALLS: u32 = 600;
/// This many iterations of a method's loops count as one call.
const ITERATIONS_PER_CALL: u32 = 8;
/// A frame that is stuck in a loop is replaced after this many times the usual work.
const LOOP_PATIENCE: u32 = 3;

pub struct Policy {
    queue: Queue,
    threshold: u32,
}

impl Policy {
    pub fn new(queue: Queue) -> Policy {
        let options = options::get();
        Policy {
            queue,
            threshold: options.jit.threshold.unwrap_or(if options.mode == Mode::Eager { 0 } else { CALLS }),
        }
    }

    /// The entry to compile now, if any. It is then marked as requested.
    fn choose(&self, code: &Code, loop_header: Option<Pc>) -> Option<Option<Pc>> {
        let (method, mut tier) = (code.method, code.tier.lock());
        let calls = code.calls.load(Relaxed).wrapping_sub(tier.calls_before);
        let looping = code.iterations.load(Relaxed).wrapping_sub(tier.iterations_before) / ITERATIONS_PER_CALL;
        if tier.stays_interpreted || calls.saturating_add(looping) < self.threshold {
            return None;
        }
        let is_stuck = |header: &Pc| {
            looping >= self.threshold.saturating_mul(LOOP_PATIENCE)
                && tier.requested.is_empty()
                && tier.loop_entries.iter().all(|entry| entry.0 != *header)
        };
        // A method that has been called once may never be called again.
        let is_called_again = loop_header.is_none() || calls > 1;
        let entry = match loop_header.filter(is_stuck) {
            _ if is_called_again && !method.is_compiled() && !tier.requested.contains(&None) => None,
            Some(header) => Some(header),
            None => return None,
        };
        tier.stays_interpreted = !options::get().jit.may_compile(method.full_name());
        (!tier.stays_interpreted).then(|| tier.requested.push(entry)).map(|()| entry)
    }
}

impl Compiler for Policy {
    fn notice(&'static self, t: &'static Thread, code: &'static Code, loop_header: Option<Pc>) {
        if let Some(entry) = self.choose(code, loop_header) {
            self.queue.submit(t, code, entry);
        }
    }
}
