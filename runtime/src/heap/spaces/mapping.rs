//! Address space at chosen addresses. A page costs nothing until it is first written.

pub use crate::saved::pages::{page_size, populate};
use std::ops::Range;

/// Also a multiple of every small page size.
pub const HUGE_PAGE: usize = 2 << 20;

/// Where tables that compiled code addresses with 32 bits may lie.
pub const LOW_ADDRESSES: Range<usize> = 128 << 20..2 << 30;

/// Zeroed, writable memory.
pub struct Mapping {
    start: usize,
    length: usize,
}

/// Linux rounds lengths so itself. An emulator with large pages does not, and then ignores advice.
fn whole_pages(length: usize) -> usize {
    length.next_multiple_of(page_size())
}

impl Mapping {
    fn near(hint: usize, length: usize) -> Option<Mapping> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED`, the kernel replaces nothing.
        let start = unsafe { libc::mmap(hint as *mut _, whole_pages(length), access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Mapping { start: start as usize, length })
    }

    pub fn anywhere(length: usize) -> Option<Mapping> {
        Mapping::near(0, length)
    }

    /// A table whose first `old` bytes describe the old generation. A large one is read all over, and gets huge pages.
    pub fn table(length: usize, old: usize) -> Option<Mapping> {
        if old <= 2 * HUGE_PAGE {
            return Mapping::anywhere(length);
        }
        // The kernel aligns a mapping of such a length.
        let table = Mapping::anywhere(length.next_multiple_of(HUGE_PAGE))?;
        prefer_huge_pages(
            (table.start + HUGE_PAGE / 2).next_multiple_of(HUGE_PAGE)..table.start + old - old % HUGE_PAGE,
        );
        Some(table)
    }

    /// Tries addresses in `range` until the kernel grants one.
    pub fn within(range: Range<usize>, length: usize) -> Option<Mapping> {
        let step = (range.len() / 128).next_multiple_of(HUGE_PAGE);
        for hint in (range.start..=range.end.checked_sub(length)?).step_by(step.max(HUGE_PAGE)) {
            let mapping = Mapping::near(hint, length)?;
            if mapping.start == hint {
                return Some(mapping);
            }
        }
        None
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.length
    }

    /// Leaves the memory mapped for the rest of the run.
    pub fn keep(self) -> Range<usize> {
        std::mem::ManuallyDrop::new(self).range()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its owner is done with it.
        unsafe { libc::munmap(self.start as *mut _, whole_pages(self.length)) };
    }
}

/// Returns the pages to the system; they read as zero afterwards.
///
/// # Safety
/// The range is mapped, starts on a page boundary, and nothing needs the contents of the pages that it touches.
pub unsafe fn discard(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe {
        // The kernel refuses if native code has locked the process's memory.
        if libc::madvise(range.start as *mut _, whole_pages(range.len()), libc::MADV_DONTNEED) != 0 {
            (range.start as *mut u8).write_bytes(0, range.len());
        }
    }
}

/// Makes the system provide the pages now.
///
/// # Safety
/// The range is mapped, and is zero or unused.
pub unsafe fn touch(range: Range<usize>) {
    // SAFETY: the caller's promise.
    range.step_by(page_size()).for_each(|page| unsafe { (page as *mut u8).write_volatile(0) });
}

/// A small program stays in the first part of a space, where it pays for small pages only.
pub fn prefer_huge_pages_later(space: Range<usize>) {
    prefer_huge_pages(space.start + HUGE_PAGE..space.end);
}

/// One fault for a huge page costs far less than 512 for small ones.
pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_HUGEPAGE) };
}
