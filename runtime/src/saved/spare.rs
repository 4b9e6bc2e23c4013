//! Mappings that are held back for `malloc`.
//!
//! Linux allows a process so many mappings, and has no quick way to say how many are left. A thread that takes the last does
//! start, but `malloc` can then neither make it an arena nor grow another. So these are given up when it fails.

use super::pages::page_size;
use memmap2::{MmapMut, MmapOptions};
use std::sync::{Mutex, PoisonError};

/// So many threads may need an arena at once.
pub const ARENAS: usize = 16;
/// An arena takes two, and as many again are left for what the program goes on to do.
const COUNT: usize = 4 * ARENAS;

// The standard library's lock never allocates.
static SPARE: Mutex<Option<MmapMut>> = Mutex::new(None);

/// Makes them if they are not there. False if the system refuses.
pub fn hold_mappings() -> bool {
    let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    *spare = spare.take().or_else(make);
    spare.is_some()
}

fn make() -> Option<MmapMut> {
    let mut memory = MmapOptions::new().len(COUNT * page_size()).no_reserve_swap().map_anon().ok()?;
    // Pages whose protections differ are separate mappings.
    let is_split = (0..COUNT).step_by(2).all(|page| {
        // SAFETY: the page is ours, and is never used.
        unsafe { libc::mprotect(memory.as_mut_ptr().add(page * page_size()).cast(), page_size(), libc::PROT_NONE) == 0 }
    });
    is_split.then_some(memory)
}

/// Gives them up, and lets nobody make them again before `allocate` has had its chance.
pub(super) fn use_mappings_for<T>(allocate: impl FnOnce() -> T) -> T {
    let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    *spare = None;
    allocate()
}
