//! The workers of a crew end only when all work is done, and do each packet once.

#[path = "../../runtime/src/heap/collectors/crew/tally.rs"]
mod tally;

mod sync {
    pub use loom::sync::atomic::AtomicUsize;

    pub fn relax(_: u32) {
        loom::thread::yield_now();
    }
}

use loom::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use loom::sync::{Arc, Mutex};
use tally::Tally;

/// Packet `n` leads to packet `n + 1`.
const PACKETS: usize = 3;

struct Crew {
    tally: Tally,
    queue: Mutex<Vec<usize>>,
    is_stopped: AtomicBool,
    /// Relaxed, like the collector's own writes, so only the tally makes them visible.
    done: [AtomicUsize; PACKETS],
}

impl Crew {
    fn new() -> Arc<Crew> {
        let (queue, is_stopped, done) = Default::default();
        let crew = Crew { tally: Tally::new(), queue, is_stopped, done };
        crew.share(0);
        Arc::new(crew)
    }

    fn share(&self, packet: usize) {
        self.tally.share(|| self.queue.lock().unwrap().push(packet));
    }

    fn work(&self) {
        while let Some(packet) =
            self.tally.await_packet(|| self.queue.lock().unwrap().pop(), || self.is_stopped.load(Relaxed))
        {
            if packet + 1 < PACKETS {
                self.share(packet + 1);
            }
            self.done[packet].store(self.done[packet].load(Relaxed) + 1, Relaxed);
        }
    }

    fn done(&self) -> [usize; PACKETS] {
        self.done.each_ref().map(|count| count.load(Relaxed))
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(4);
    checker.check(model);
}

#[test]
fn each_worker_that_ends_sees_all_the_work_done() {
    check(|| {
        let crew = Crew::new();
        let theirs = Arc::clone(&crew);
        let helper = loom::thread::spawn(move || {
            if theirs.tally.join() {
                theirs.work();
                assert_eq!(theirs.done(), [1; PACKETS]);
            }
        });
        crew.work();
        assert_eq!(crew.done(), [1; PACKETS]);
        helper.join().unwrap();
    });
}

#[test]
fn a_stopped_crew_loses_no_packet() {
    check(|| {
        let crew = Crew::new();
        let theirs = Arc::clone(&crew);
        let helper = loom::thread::spawn(move || {
            if theirs.tally.join() {
                theirs.is_stopped.store(true, Relaxed);
                theirs.work();
            }
        });
        crew.work();
        helper.join().unwrap();
        let finished: usize = crew.done().iter().sum();
        assert_eq!(*crew.queue.lock().unwrap(), Vec::from_iter((finished < PACKETS).then_some(finished)));
    });
}
