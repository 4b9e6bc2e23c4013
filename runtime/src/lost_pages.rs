//! Surviving a touch of a mapped file's page that is not there, because the file has shrunk or its disk is full.
//!
//! The access cannot be abandoned halfway, so the handler of `SIGBUS` covers the page with zeros and lets it finish.
//! The thread's next poll, or its next return from a native method, throws `InternalError`.
//!
//! No thread may meet those zeros without getting the error too. So the handler first waits for a stop of the world.
//! Once all the others have stopped, the threads that have faulted go on to their own safepoints, and the files' pages
//! are back before anybody runs again.

use crate::heap::{self, page_size};
use crate::object::{Hints, JResult, Thrown};
use crate::thread::stack::Run;
use crate::thread::{self, Thread, futex};
use libc::{MAP_FAILED, MREMAP_DONTUNMAP, MREMAP_FIXED, MREMAP_MAYMOVE, c_void};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Well above the four pages that one instruction can touch. A long copy uncovers the oldest as it goes.
const MOST_COVERS: usize = 16;
const STOPPER_STACK_SIZE: usize = 64 << 10;

/// Oldest first. No code that can fault holds the lock, so the signal's handler may take it.
static COVERS: Mutex<[Option<Cover>; MOST_COVERS]> = Mutex::new([const { None }; MOST_COVERS]);

/// The addresses of the threads that have faulted, and wait for the others to stop.
static WAITING: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// One while every thread that runs has faulted.
static MAY_COVER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_ERROR_DUE: Cell<bool> = const { Cell::new(false) };
}

/// Zeros in place of a page of a file, until it is dropped.
struct Cover {
    page: usize,
    /// Where the file's page is mapped meanwhile.
    original: usize,
}

impl Cover {
    /// # Safety
    /// The page is part of a mapped file that Rust does not borrow, and that stays mapped while the cover lasts.
    unsafe fn new(page: usize) -> Option<Cover> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let (size, place) = (page_size(), page as *mut c_void);
        // SAFETY: the caller's promise, and `original` is a new mapping.
        unsafe {
            let original = Some(libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0));
            let original = original.filter(|&original| original != MAP_FAILED)?;
            let moves =
                |how| libc::mremap(place, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | how, original) == original;
            // Before Linux 5.13, moving the page leaves a hole for a moment.
            let cover = (moves(MREMAP_DONTUNMAP) || moves(0)).then(|| Cover { page, original: original as usize });
            cover.filter(|_| libc::mmap(place, size, access, flags | libc::MAP_FIXED, -1, 0) == place)
        }
    }
}

impl Drop for Cover {
    fn drop(&mut self) {
        let (size, page) = (page_size(), self.page as *mut c_void);
        // SAFETY: both pages are this cover's.
        unsafe { libc::mremap(self.original as *mut c_void, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page) };
    }
}

fn covers() -> MutexGuard<'static, [Option<Cover>; MOST_COVERS]> {
    COVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn waiting() -> MutexGuard<'static, Vec<usize>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For when each thread has either stopped or faulted. `await_all` returns once they have all stopped.
pub(crate) fn finish_accesses(await_all: &dyn Fn()) {
    if !waiting().is_empty() {
        MAY_COVER.store(1, SeqCst);
        futex::wake_all(&MAY_COVER);
    }
    await_all();
    MAY_COVER.store(0, SeqCst);
    uncover();
}

/// Puts back the files' pages. A thread that still wants one of them faults again.
fn uncover() {
    covers().fill_with(|| None);
}

pub(crate) fn waits_to_cover_page(thread: &Thread) -> bool {
    waiting().contains(&thread.address())
}

/// Whether the current thread has yet to throw for a lost page.
pub(crate) fn is_error_due() -> bool {
    IS_ERROR_DUE.get()
}

impl Thread {
    /// For the handler of `SIGBUS`, on this thread. False if the access was not one of Java code's.
    ///
    /// # Safety
    /// The kernel has just found no page of a file at `address`.
    pub unsafe fn survive_lost_page(&self, address: usize) -> bool {
        let is_java_access = match self.stack.youngest_anchor() {
            Some((Run::Entered, _)) => true,
            // The hidden ones stand in for the library's own loops.
            Some((Run::Native(method), _)) if method.hints.contains(Hints::HIDDEN) => self.is_running(),
            Some((Run::Native(method), _)) => method.class.name == "jdk/internal/misc/Unsafe",
            _ => false,
        };
        // The metadata lies below the heap, and its pages may come from the start-up cache's file.
        if !is_java_access || address < heap::addresses().end {
            return false;
        }
        self.await_stopped_world();
        let (page, mut covers) = (address - address % page_size(), covers());
        if !covers.iter().flatten().any(|cover| cover.page == page) {
            // SAFETY: a file that is in use is unmapped only after this thread has polled, or after the world has
            // stopped for a collection or for the closing of an arena. Each of those uncovers the page.
            let Some(cover) = (unsafe { Cover::new(page) }) else { return false };
            covers.rotate_left(1);
            covers[MOST_COVERS - 1] = Some(cover);
        }
        IS_ERROR_DUE.set(true);
        self.stop_at_next_poll();
        true
    }

    fn await_stopped_world(&self) {
        if MAY_COVER.load(SeqCst) != 0 {
            return;
        }
        waiting().push(self.address());
        thread::announce_arrival();
        // This thread cannot stop the world itself: it is at no safepoint, and another may be doing so already.
        let stopper = thread::spawn("Lost page", STOPPER_STACK_SIZE, |t| thread::stop_the_world(t, |_| ()));
        while stopper.is_ok() && MAY_COVER.load(SeqCst) == 0 {
            futex::wait(&MAY_COVER, 0, None);
        }
        waiting().retain(|&other| other != self.address());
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
