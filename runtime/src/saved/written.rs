//! The stretches of the [`arena`](super::arena) that hold counts and states, and so are written to in later runs.

use super::pages;
use std::alloc::Layout;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[repr(align(4096))]
struct Page {
    _byte: u8,
}

pub(super) const STRETCH: Layout = Layout::new::<[Page; 64]>();

crate::saved! {
    /// Zero after the last.
    static STARTS: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];
}

pub(super) fn note_stretch(start: usize) {
    STARTS.iter().find(|it| it.load(Relaxed) == 0).inspect(|vacant| vacant.store(start, Relaxed));
}

/// Gives this process its own copy of them all, as its first write to each page would.
///
/// For each page that it copies, Linux interrupts the other processors on which the process is running, and waits for them. That
/// takes ten times as long as the copy. So a program that will write to most of them does this while its other threads sleep.
pub fn copy_all() {
    for start in STARTS.iter().map(|start| start.load(Relaxed)).take_while(|&start| start != 0) {
        let first_page = start - start % pages::page_size();
        pages::populate(first_page..start + STRETCH.size());
    }
}
