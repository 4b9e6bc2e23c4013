//! Getting the pages that the next young collection will promote into, before it stops the world.
//!
//! In a virtual machine a fresh huge page may take milliseconds, so a few would be most of a pause. The background thread
//! starts on them when a collection ends, and the threads that find Eden full finish the job.

use super::concurrent::CHANGE;
use crate::heap::spaces::mapping;
use crate::heap::{Heap, MIB, heap};
use std::ops::Range;

/// A smaller old generation keeps no pages ready.
const LEAST_PREPARED: usize = 64 * MIB;
/// Objects that go into holes need none, but the holes may run out. No more than this part of the generation waits for that.
const SPARE_PART: usize = 16;

/// Free memory of the old generation, which counts as resident already.
#[must_use]
pub struct Pages(Range<usize>);

impl Pages {
    /// It touches no object, so the thread may count as stopped meanwhile.
    pub fn provide(self) {
        mapping::populate(self.0);
    }
}

/// Some that are still wanted.
pub fn next_pages() -> Option<Pages> {
    heap().next_pages()
}

impl Heap {
    /// After a young collection that has `promoted` so many bytes, and has taken `growth` bytes of free regions.
    pub(super) fn expect_promotion(&mut self, promoted: usize, growth: usize) {
        let bytes = growth.max(promoted.min(self.old.bytes / SPARE_PART));
        if bytes >= MIB && self.old.bytes >= LEAST_PREPARED && self.policy.has_leeway() {
            self.pages_wanted = (bytes + bytes / 2).min(self.promised() / 2);
            CHANGE.notify_all();
        }
    }

    pub(super) fn next_pages(&mut self) -> Option<Pages> {
        if self.pages_wanted == 0 {
            return None;
        }
        let vacancies = self.old.vacancies.get_mut();
        let pages = vacancies.next_untouched(self.pages_wanted);
        match &pages {
            Some(pages) => vacancies.note_touched(pages.clone()),
            None => self.pages_wanted = 0,
        }
        pages.map(Pages)
    }
}
