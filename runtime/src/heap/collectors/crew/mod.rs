//! Spreading a collector's work over threads.
//!
//! Each worker has a private stack, which costs no more than a lone worker's. While another is idle, it moves a part of
//! that to its queue as a *packet*, and the idle one steals it. A helper that wakes late finds less to do, and holds nobody up.

mod helpers;
mod tally;

use crossbeam_deque::{Steal, Stealer, Worker};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use tally::Tally;

mod sync {
    pub use std::sync::atomic::AtomicUsize;

    use std::time::Duration;

    /// One round of a wait for another worker, which may be waiting for this processor. To yield instead of sleeping would put
    /// this thread behind every other process's.
    pub fn relax(rounds: u32) {
        match rounds {
            0..256 => (0..16).for_each(|_| std::hint::spin_loop()),
            _ => std::thread::sleep(Duration::from_micros(20)),
        }
    }
}

pub use sync::relax;

struct Crew<P> {
    tally: Tally,
    stealers: Vec<Stealer<P>>,
    idle: AtomicUsize,
    is_stopped: AtomicBool,
}

/// One worker's view of its crew.
pub struct Hand<'a, P> {
    crew: &'a Crew<P>,
    queue: Worker<P>,
}

/// Hands out each number below its count once.
pub struct Tickets {
    next: AtomicUsize,
    count: usize,
}

impl Tickets {
    pub fn new(count: usize) -> Tickets {
        Tickets { next: AtomicUsize::new(0), count }
    }

    pub fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&ticket| ticket < self.count)
    }
}

/// Runs `job` on this thread and on up to `threads - 1` others, and gives their results. `packets` are there to be stolen
/// from the start. Each job goes on until [`Hand::next`] gives none. If the crew was stopped, `packets` has those that are left.
pub fn run<P: Send, R: Send>(threads: usize, packets: &mut Vec<P>, job: impl Fn(&Hand<P>) -> R + Sync) -> Vec<R> {
    let mut queues: Vec<_> = (0..threads).map(|_| Worker::new_lifo()).collect();
    let stealers = queues.iter().map(Worker::stealer).collect();
    let crew = Crew { tally: Tally::new(), stealers, idle: AtomicUsize::new(0), is_stopped: AtomicBool::new(false) };
    let leader = Hand { crew: &crew, queue: queues.swap_remove(0) };
    packets.drain(..).for_each(|packet| leader.share(packet));
    let (queues, results) = (Mutex::new(queues), Mutex::new(Vec::new()));
    let work = |hand: &Hand<P>| {
        let result = job(hand);
        results.lock().push(result);
    };
    let help = || {
        let queue = queues.lock().pop().filter(|_| crew.tally.join());
        queue.into_iter().for_each(|queue| work(&Hand { crew: &crew, queue }));
    };
    helpers::offer(threads - 1, &help, || work(&leader));
    packets.extend(std::iter::from_fn(|| leader.steal()));
    results.into_inner()
}

impl<P> Hand<'_, P> {
    /// Whether another worker would be glad of a packet.
    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        self.crew.idle.load(Relaxed) > self.queue.len()
    }

    pub fn share(&self, packet: P) {
        self.crew.tally.share(|| self.queue.push(packet));
    }

    /// For a worker that has nothing left.
    pub fn next(&self) -> Option<P> {
        self.crew.idle.fetch_add(1, Relaxed);
        let packet = self.crew.tally.await_packet(|| self.steal(), || self.is_stopped());
        self.crew.idle.fetch_sub(1, Relaxed);
        packet
    }

    fn steal(&self) -> Option<P> {
        let others = || self.crew.stealers.iter().filter(|it| !it.is_empty()).map(Stealer::steal).collect();
        self.queue.pop().or_else(|| std::iter::repeat_with(others).find(|it: &Steal<P>| !it.is_retry())?.success())
    }

    /// Asks all workers to leave their work undone.
    pub fn stop(&self) {
        self.crew.is_stopped.store(true, Relaxed);
    }

    #[inline(always)]
    pub fn is_stopped(&self) -> bool {
        self.crew.is_stopped.load(Relaxed)
    }
}
