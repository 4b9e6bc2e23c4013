//! Keeping threads from using up the address space.
//!
//! A thread that takes the last of the address space, or of the mappings that Linux allows a process, does start. But
//! the VM's next `malloc` then fails, and that ends the process instead of throwing. So it is refused earlier.

use crate::saved::spare;
use memmap2::MmapOptions;
use parking_lot::{Condvar, Mutex};
use std::hint::black_box;
use std::sync::LazyLock;

/// What must be left for classes, the compiler and the collector's own stacks.
const SPARE_ADDRESS_SPACE: usize = 16 << 20;
const SPARE_MAPPINGS: usize = 4096;
/// The interpreter's stack, the signal stack, and the native stack with its guard page.
const MAPPINGS_PER_THREAD: usize = 4;
/// Most programs have fewer, and need not read the limit on mappings.
const FEW_THREADS: usize = 256;
/// The JDK starts fewer by itself, so a small program pays nothing for [`spare`] mappings.
const OWN_THREADS: usize = 8;

/// Whether one with a native stack of this size may join so many `threads`.
pub(super) fn allows_thread(threads: usize, stack_size: usize) -> bool {
    static MOST_THREADS: LazyLock<usize> = LazyLock::new(|| most_mappings().map_or(usize::MAX, threads_within));
    let can_map = |size| MmapOptions::new().len(size).no_reserve_swap().map_anon().is_ok();
    (threads < FEW_THREADS || threads < *MOST_THREADS)
        && (threads < OWN_THREADS || spare::hold_mappings())
        && (crate::heap::address_space_limit().is_none() || can_map(stack_size.saturating_add(SPARE_ADDRESS_SPACE)))
}

/// A thread that has been started, and has yet to take the mappings of its arena. On a busy machine there could be any number,
/// so [`Newcomer::admit`] keeps them to what the [`spare`] mappings serve.
pub(super) struct Newcomer(());

static NEWCOMERS: Mutex<usize> = Mutex::new(0);
static FEWER_NEWCOMERS: Condvar = Condvar::new();

impl Newcomer {
    /// It waits only for the system to run the earlier ones, which need none of the VM's locks to settle.
    pub(super) fn admit() -> Newcomer {
        let mut count = NEWCOMERS.lock();
        FEWER_NEWCOMERS.wait_while(&mut count, |count| *count == spare::ARENAS);
        *count += 1;
        Newcomer(())
    }

    /// On the new thread, whose first allocation makes its arena.
    pub(super) fn settle(self) {
        black_box(Box::new(0u8));
    }
}

impl Drop for Newcomer {
    fn drop(&mut self) {
        *NEWCOMERS.lock() -= 1;
        FEWER_NEWCOMERS.notify_one();
    }
}

/// The C library gives each new thread's `malloc` an arena that reserves 64 MiB, until there are eight for each
/// processor. Under `ulimit -v`, this keeps them to a sixteenth of the limit.
pub(super) fn limit_arenas() {
    if let Some(limit) = crate::heap::address_space_limit() {
        // SAFETY: `mallopt` has no preconditions.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, (limit >> 30).clamp(1, 16) as i32) };
    }
}

fn most_mappings() -> Option<usize> {
    std::fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()
}

fn threads_within(mappings: usize) -> usize {
    mappings.saturating_sub(SPARE_MAPPINGS) / MAPPINGS_PER_THREAD
}
