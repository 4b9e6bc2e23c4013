//! How the workers of a crew know that no work is left. The model checker runs this very file.

use super::sync::{AtomicUsize, relax};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Counts the workers that have work, and the packets in the queues. Only a worker that counts can add to it, so once it
/// is zero it stays so.
pub struct Tally(AtomicUsize);

impl Tally {
    /// The first worker counts from the start.
    pub fn new() -> Tally {
        Tally(AtomicUsize::new(1))
    }

    /// For each further worker. False if it has come too late.
    pub fn join(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |open| (open > 0).then_some(open + 1)).is_ok()
    }

    /// `push` puts one packet in a queue.
    pub fn share(&self, push: impl FnOnce()) {
        self.0.fetch_add(1, Relaxed);
        push();
    }

    /// For a worker that has run out of work. It goes on counting in place of the packet that it gets. None means that all
    /// work is done, and that the worker sees the results; or that the crew has been stopped.
    pub fn await_packet<P>(&self, steal: impl Fn() -> Option<P>, is_stopped: impl Fn() -> bool) -> Option<P> {
        self.0.fetch_sub(1, Release);
        let mut rounds = 0;
        while self.0.load(Acquire) != 0 && !is_stopped() {
            if let Some(packet) = steal() {
                return Some(packet);
            }
            relax(rounds);
            rounds += 1;
        }
        None
    }
}
