//! The checks of a method whose monitors may not balance. Where one declines, the interpreter throws.

use super::arrays::Argument;
use super::{Routine, routine};
use bromo_runtime::thread::Thread;

pub static COUNT: Routine = routine!(count(), writes None);
pub static CHECK_OWN: Routine = routine!(check_own(monitor, held), writes None);
pub static CHECK_COUNT: Routine = routine!(check_count(held), writes None);

fn count() -> Option<i64> {
    Some(Thread::current().locks.count() as i64)
}

/// The method itself must have entered the monitor.
fn check_own(monitor: Argument, held: u32) -> Option<i64> {
    Thread::current().locks.has_entered_since(held as usize, monitor.object()?).then_some(0)
}

fn check_count(held: u32) -> Option<i64> {
    Thread::current().locks.youngest_since(held as usize).is_none().then_some(0)
}
