//! The allocator: `malloc`, except in the process that is recording a snapshot, which takes everything from one
//! range of addresses. A process that maps that range back may go on using and growing what lies in it. Freeing
//! such a block does nothing.

use super::written::{self, STRETCH};
use super::{pages, spare};
use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Below 2 GiB, since classes lie here.
const ADDRESSES: Range<usize> = 0x5000_0000..0x5400_0000;
/// Every block's size and address are multiples of this.
const GRAIN: usize = 16;
/// Up to this size, each multiple of the grain has a free list. Beyond it, each quarter of a power of two has.
const SMALL: usize = 1024;

static IS_RECORDING: AtomicBool = AtomicBool::new(false);
/// How much of the arena's range is mapped. `malloc` may come to use the rest.
static MAPPED: AtomicUsize = AtomicUsize::new(0);
// The standard library's lock never allocates.
static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks::new(ADDRESSES));

/// The executable's `#[global_allocator]`.
pub struct Allocator;

struct Blocks {
    unused: Range<usize>,
    /// What is left of the last [`written`] stretch, and whether blocks are to come from there.
    written: Range<usize>,
    takes_written: bool,
    /// By size class, the first free block. Each holds the address of the next.
    free: [usize; SMALL / GRAIN + 4 * usize::BITS as usize],
}

/// The number of a size's class, and the size of that class's blocks.
fn size_class(size: usize) -> (usize, usize) {
    if size <= SMALL {
        return (size.div_ceil(GRAIN) - 1, size.next_multiple_of(GRAIN));
    }
    let power = (size - 1).ilog2() as usize;
    let quarters = size.div_ceil(1 << (power - 2));
    (SMALL / GRAIN + 4 * power + quarters - 5, quarters << (power - 2))
}

/// Takes a block from the start of `unused`. Zero if there is no room.
fn carve(unused: &mut Range<usize>, size: usize, alignment: usize) -> usize {
    let start = unused.start.next_multiple_of(alignment);
    if size > unused.end.saturating_sub(start) {
        return 0;
    }
    unused.start = start + size;
    start
}

impl Blocks {
    const fn new(addresses: Range<usize>) -> Blocks {
        Blocks { unused: addresses, written: 0..0, takes_written: false, free: [0; _] }
    }

    /// Zero if there is no room.
    fn take(&mut self, layout: Layout) -> usize {
        let (class, size) = size_class(layout.size());
        if self.takes_written && size <= STRETCH.size() / 4 {
            if self.written.len() < size + layout.align() {
                let start = carve(&mut self.unused, STRETCH.size(), STRETCH.align());
                self.written = if start == 0 { 0..0 } else { start..start + STRETCH.size() };
                written::note_stretch(start);
            }
            return carve(&mut self.written, size, layout.align());
        }
        let freed = self.free[class];
        if freed != 0 && freed.is_multiple_of(layout.align()) {
            // SAFETY: `give_back` wrote the link, and nobody has had the block since.
            self.free[class] = unsafe { *(freed as *const usize) };
            return freed;
        }
        carve(&mut self.unused, size, layout.align())
    }

    /// # Safety
    /// `take` gave this block for this layout, and nothing uses it any more.
    unsafe fn give_back(&mut self, block: usize, layout: Layout) {
        let (class, size) = size_class(layout.size());
        if block + size == self.unused.start {
            self.unused.start = block;
        } else {
            // SAFETY: the caller's promise; a block has room for a word.
            unsafe { *(block as *mut usize) = std::mem::replace(&mut self.free[class], block) };
        }
    }
}

fn blocks() -> MutexGuard<'static, Blocks> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

// SAFETY: a block is the arena's or the system's, its address tells which, and it goes back only to its owner.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: here and below, the caller's promises are the ones that `System` needs.
        if is_recording() { blocks().take(layout) as *mut u8 } else { granted(|| unsafe { System.alloc(layout) }) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above; the block has the size that is cleared.
        unsafe {
            if !is_recording() {
                return granted(|| System.alloc_zeroed(layout));
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            if !is_in_arena(block) {
                System.dealloc(block, layout);
            } else if is_recording() {
                blocks().give_back(block.addr(), layout);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above; both blocks have room for what is copied.
        unsafe {
            if !is_in_arena(block) && !is_recording() {
                return granted(|| System.realloc(block, layout, size));
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[inline]
fn granted(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if block.is_null() { retry_or_exit(&allocate) } else { block }
}

/// Rust would abort, which looks like a crash, and the report of that needs memory too.
#[cold]
fn retry_or_exit(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    const MESSAGE: &str =
        "Error: the system refuses the VM more memory. Raise the process's limit, or lower -Xmx or -Xss.\n";
    let block = spare::use_mappings_for(allocate);
    if block.is_null() {
        // SAFETY: the text has that length, and neither call allocates.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1)
        }
    }
    block
}

/// Has `malloc` extend this thread's arena by some megabytes, which stay untouched. By itself it extends any but the first
/// thread's by one page at a time, each with a system call.
pub fn extend_malloc() {
    /// A larger one would get a mapping of its own.
    const BLOCK: usize = 120 << 10;
    // SAFETY: each block is freed once. Rust's allocator would end the process if one were refused.
    unsafe { std::hint::black_box([(); 64].map(|()| libc::malloc(BLOCK))).into_iter().for_each(|it| libc::free(it)) }
}

#[inline]
fn is_in_arena(block: *mut u8) -> bool {
    block.addr().wrapping_sub(ADDRESSES.start) < MAPPED.load(Relaxed)
}

#[inline]
pub fn is_recording() -> bool {
    IS_RECORDING.load(Relaxed)
}

/// For what holds counts or states. A run copies each page of the arena that it writes to, which takes as long as a thousand
/// instructions of the interpreter, so such blocks share pages only with each other.
#[inline]
pub fn among_the_written<T>(allocate: impl FnOnce() -> T) -> T {
    let choose = |is_written| is_recording().then(|| blocks().takes_written = is_written);
    choose(true);
    let allocated = allocate();
    choose(false);
    allocated
}

/// From now on, allocates in the arena.
pub fn start_recording() -> io::Result<()> {
    map(ADDRESSES.len(), None)?;
    IS_RECORDING.store(true, Relaxed);
    Ok(())
}

/// Goes back to `malloc`, and gives the part of the arena that is in use.
pub fn stop_recording() -> *const [u8] {
    IS_RECORDING.store(false, Relaxed);
    std::ptr::slice_from_raw_parts(ADDRESSES.start as *const u8, blocks().unused.start - ADDRESSES.start)
}

/// Maps a recorded arena from a file. Pages are read when they are touched, and copied when they are written.
pub fn restore(file: &File, offset: usize, length: usize) -> io::Result<()> {
    map(length, Some((file, offset)))
}

fn map(length: usize, contents: Option<(&File, usize)>) -> io::Result<()> {
    pages::map_at(ADDRESSES.start..ADDRESSES.start + length, libc::PROT_READ | libc::PROT_WRITE, contents)?;
    MAPPED.store(length, Relaxed);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_class_has_one_size_that_fits_all_its_members() {
        let mut last = size_class(1);
        for size in 2..100_000 {
            let (class, block) = size_class(size);
            assert!(block >= size && block.is_multiple_of(GRAIN) && block < size + GRAIN + size / 4, "{size}");
            assert!((class, block) == last || (class > last.0 && last.1 == size - 1), "{size}");
            last = (class, block);
        }
        assert!(size_class(isize::MAX as usize).0 < Blocks::new(0..0).free.len());
    }

    #[test]
    fn written_blocks_share_no_page_with_others() {
        let mut blocks = Blocks::new(ADDRESSES);
        let mut pages = [Vec::new(), Vec::new()];
        for number in 0..10_000 {
            blocks.takes_written = number % 2 == 1;
            let start = blocks.take(Layout::new::<[u8; 200]>());
            pages[number % 2].extend([start, start + 199].map(|address| address / STRETCH.align()));
        }
        assert!(pages[1].is_sorted() && pages[0].iter().all(|page| pages[1].binary_search(page).is_err()));
    }

    #[test]
    fn blocks_are_aligned_reused_and_limited() {
        let mut memory = vec![0u128; 64];
        let addresses = memory.as_mut_ptr_range();
        let mut blocks = Blocks::new(addresses.start as usize..addresses.end as usize);
        let (small, aligned) = (Layout::new::<[u8; 24]>(), Layout::from_size_align(64, 64).unwrap());
        let (first, second) = (blocks.take(small), blocks.take(aligned));
        assert!(second >= first + 24 && second.is_multiple_of(64));
        // SAFETY: it was just taken.
        unsafe { blocks.give_back(first, small) };
        assert_eq!((blocks.take(small), blocks.take(small)), (first, second + 64));
        assert_eq!(blocks.take(Layout::new::<[u8; 1000]>()), 0);
    }
}
