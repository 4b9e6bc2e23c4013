//! The thread that serves the collector's concurrent cycles. It starts with the first.

use super::collect::{announce_pending_references, collecting};
use super::safepoint::STOP;
use super::{Thread, needs, sleepers, spawn, stop_the_world};
use crate::heap::concurrent::{self, Next};
use crate::heap::{self, Background, Visit};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;

const STACK_SIZE: usize = 256 << 10;

/// Says whether it runs.
pub fn start() -> bool {
    static IS_STARTED: Mutex<bool> = Mutex::new(false);
    let mut is_started = IS_STARTED.lock();
    *is_started = *is_started || spawn("Bromo collector", STACK_SIZE, serve).is_ok();
    *is_started
}

fn serve(t: &'static Thread) {
    loop {
        let next = concurrent::step(t, &needs().collected);
        announce_pending_references();
        match next {
            Next::Nothing => t.poll(),
            Next::Aside(work) => t.blocking(work),
            Next::Pause => stop_the_world(t, |threads| collecting(threads, heap::collect_for_cycle)),
            Next::Rest => t.blocking(concurrent::await_request),
        }
    }
}

impl Background for Thread {
    fn should_yield(&self) -> bool {
        self.limit.load(Relaxed) == STOP
    }

    fn visit_settled_roots(&self, part: usize, visit: Visit) -> bool {
        sleepers::visit_settled(part, visit)
    }

    fn visit_settled_weak_roots(&self, part: usize, visit: Visit) -> bool {
        (needs().visit_settled_weak_roots)(part, visit)
    }
}
