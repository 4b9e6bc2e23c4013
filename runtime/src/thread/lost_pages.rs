//! Surviving a touch of a mapped file's page that is not there, because the file has shrunk or its disk is full.
//!
//! The access cannot be abandoned halfway, so the handler of `SIGBUS` covers the page with zeros and lets it finish.
//! The thread's next poll, or its next return from a native method, puts the file's page back and throws
//! `InternalError`. Until then, another thread that touches that page meets the zeros, and gets no error.

use super::Thread;
use super::safepoint::STOP;
use super::stack::Run;
use crate::heap::page_size;
use crate::object::{JResult, Thrown, layout};
use libc::{MAP_FAILED, MREMAP_FIXED, MREMAP_MAYMOVE, c_void};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Well above the four pages that one instruction can touch. A long copy uncovers the oldest as it goes.
const MOST_COVERS: usize = 16;
/// Below this lie the heap and the metadata, whose pages may come from the start-up cache's file.
const END_OF_HEAP: usize = 1 << (u32::BITS + layout::REFERENCE_SHIFT);

/// Oldest first. No code that can fault holds the lock, so the signal's handler may take it.
static COVERS: Mutex<[Option<Cover>; MOST_COVERS]> = Mutex::new([const { None }; MOST_COVERS]);

thread_local! {
    static IS_ERROR_DUE: Cell<bool> = const { Cell::new(false) };
}

/// Zeros in place of a page of a file, until it is dropped.
struct Cover {
    page: usize,
    /// A second mapping of the file's page. A private mapping can have none, and keeps the zeros.
    original: Option<usize>,
}

impl Cover {
    /// # Safety
    /// The page is part of a mapped file that Rust does not borrow, and that stays mapped while the cover lasts.
    unsafe fn new(page: usize) -> Option<Cover> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: with an old size of zero, this only adds a mapping.
        let original = match unsafe { libc::mremap(page as *mut c_void, 0, page_size(), MREMAP_MAYMOVE) } {
            MAP_FAILED if std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL) => None,
            MAP_FAILED => return None,
            original => Some(original as usize),
        };
        // SAFETY: the caller's promise.
        let zeros = unsafe { libc::mmap(page as *mut c_void, page_size(), access, flags | libc::MAP_FIXED, -1, 0) };
        Some(Cover { page, original }).filter(|_| zeros != MAP_FAILED)
    }
}

impl Drop for Cover {
    fn drop(&mut self) {
        if let Some(original) = self.original {
            let (size, page) = (page_size(), self.page as *mut c_void);
            // SAFETY: both pages are this cover's.
            unsafe { libc::mremap(original as *mut c_void, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page) };
        }
    }
}

fn covers() -> MutexGuard<'static, [Option<Cover>; MOST_COVERS]> {
    COVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Puts back the files' pages. A thread that still wants one of them faults again.
pub(super) fn uncover() {
    covers().fill_with(|| None);
}

impl Thread {
    /// For the handler of `SIGBUS`, on this thread. False if the access was not one of Java code's.
    ///
    /// # Safety
    /// The kernel has just found no page of a file at `address`.
    pub unsafe fn survive_lost_page(&self, address: usize) -> bool {
        let is_java_access = match self.stack.youngest_anchor() {
            Some((Run::Entered, _)) => true,
            Some((Run::Native(method), _)) => method.class.name == "jdk/internal/misc/Unsafe",
            _ => false,
        };
        if !is_java_access || address < END_OF_HEAP {
            return false;
        }
        let (page, mut covers) = (address - address % page_size(), covers());
        if !covers.iter().flatten().any(|cover| cover.page == page) {
            // SAFETY: a file that is in use is unmapped only after this thread has polled, or after the world has
            // stopped for a collection or for the closing of an arena. Each of those uncovers the page.
            let Some(cover) = (unsafe { Cover::new(page) }) else { return false };
            covers.rotate_left(1);
            covers[MOST_COVERS - 1] = Some(cover);
        }
        IS_ERROR_DUE.set(true);
        self.limit.store(STOP, SeqCst);
        true
    }

    /// A pause in the VM's own code cannot throw, so it leaves the next poll something to stop for.
    pub(super) fn remember_lost_page(&self) {
        if IS_ERROR_DUE.get() {
            self.limit.store(STOP, Relaxed);
        }
    }

    /// Throws if the thread has touched a lost page since it last asked.
    #[inline(always)]
    pub fn check_lost_pages(&self) -> JResult<()> {
        // The signal's handler may have run in the access just before.
        std::sync::atomic::compiler_fence(SeqCst);
        if IS_ERROR_DUE.get() { Err(self.throw_lost_page()) } else { Ok(()) }
    }

    #[cold]
    fn throw_lost_page(&self) -> Thrown {
        IS_ERROR_DUE.set(false);
        uncover();
        self.throw("java/lang/InternalError", "a fault occurred in an unsafe memory access operation")
    }
}
