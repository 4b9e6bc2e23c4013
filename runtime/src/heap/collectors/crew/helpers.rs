//! The threads that help a collector. They start when they are first wanted.

use crate::heap::collectors::policy;
use parking_lot::RwLock;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Arc, OnceLock};

/// Workers recurse nowhere.
const STACK_SIZE: usize = 256 << 10;

type Job<'a> = &'a (dyn Fn() + Sync);

/// Helpers hold it for reading while they do its job. Dropping this waits for them, and turns later ones away.
struct Offer(Arc<RwLock<Option<Job<'static>>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        *self.0.write() = None;
    }
}

/// None if the system refuses the threads.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let start = || {
        let most = policy::pause_threads().max(policy::background_threads());
        let builder = ThreadPoolBuilder::new().num_threads((most - 1).max(1)).stack_size(STACK_SIZE);
        builder.thread_name(|number| format!("GC Thread#{}", number + 1)).build().ok()
    };
    POOL.get_or_init(start).as_ref()
}

/// Runs `own`, and has up to `count` helpers run `job` meanwhile. Unlike the pool's own scopes, it does not wait for one that
/// has not begun by then: on a busy machine, that could take longer than all the work.
pub fn offer(count: usize, job: Job, own: impl FnOnce()) {
    let Some(pool) = (count > 0).then(pool).flatten() else { return own() };
    // SAFETY: no helper has the job once the offer has been dropped, which is before this function ends.
    let offer = Offer(Arc::new(RwLock::new(Some(unsafe { std::mem::transmute::<Job, Job<'static>>(job) }))));
    for _ in 0..count {
        let shared = Arc::clone(&offer.0);
        pool.spawn(move || shared.try_read().iter().flat_map(|job| **job).for_each(|job| job()));
    }
    own();
}
