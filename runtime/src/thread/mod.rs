//! Threads and what they do to the heap and to each other: allocate, lock, wait and stop.
//!
//! Each platform thread is one OS thread with one [`Thread`], which may carry a virtual thread for a while
//! ([`continuation`]). There is no global lock: threads run freely until one of them calls [`stop_the_world`].

pub mod activity;
mod allocate;
pub mod background;
mod collect;
pub mod continuation;
mod debugged;
pub mod futex;
mod global;
mod handles;
mod inspect;
mod invalidate;
mod lifecycle;
mod lock;
mod lock_list;
mod monitors;
mod needs;
mod nesting;
mod os;
mod out_of_memory;
mod park;
mod pins;
mod room;
mod safepoint;
mod sleepers;
pub mod stack;

pub use collect::{has_pending_references, take_pending_references, wait_for_pending_references};
pub use global::{Global, Weak};
pub use inspect::Population;
pub use invalidate::*;
pub use lifecycle::{attach, detach, spawn, spawn_java, with_thread};
pub use lock::{MonitorEvent, identity_hash, is_locked};
pub use lock_list::LockList;
pub use monitors::{HeldMonitor, parked_monitors_by_frame};
pub(crate) use needs::{NEEDS, Needs};
pub use nesting::Nesting;
pub use park::Status;
pub(crate) use safepoint::announce_arrival;
pub use safepoint::{is_stopped_for_good, stop_for_good, stop_the_world, with_threads};

use crate::heap::Tlab;
use crate::object::{Obj, Root, Thrown};
use needs::needs;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

/// The VM's side of a thread. Its cells belong to the thread itself, and to whoever has stopped
/// the world. Compiled code reads the fields down to `stack`.
#[repr(C)]
pub struct Thread {
    /// Normally `stack_limit`, but `usize::MAX` while the thread is asked to stop, so that one
    /// comparison with the stack pointer checks for both.
    pub limit: AtomicUsize,
    /// Compiled frames at or above this address must leave their fast path after a safepoint.
    pub watermark: AtomicUsize,
    pub tlab: Tlab,
    /// The `java.lang.Thread` of this platform thread; null for the VM's own threads.
    pub object: Root,
    /// What `Thread.currentThread` gives: that, or the virtual thread that it is carrying.
    pub current: Root,
    pub locks: LockList,
    /// Java code may use the native stack down to here. Change it with [`Thread::set_stack_limit`].
    pub stack_limit: Cell<usize>,
    pub stack: stack::JavaStack,
    /// The JNI function table. The address of this word is the thread's `JNIEnv*`.
    pub jni_env: Cell<*const c_void>,
    /// The object whose monitor the thread is waiting to enter, or is in `wait` on.
    pub blocked_on: Root,
    pub activity: activity::Activity,
    pub debugged: debugged::Debugged,
    pending: Root,
    handles: handles::Handles,
    /// Whether the thread may be touching the heap, so that the world has not stopped yet.
    running: AtomicBool,
    /// As [`Mutator::stamp`](crate::heap::Mutator::stamp).
    stamp: AtomicU32,
    pins: pins::Pins,
    permit: AtomicU32,
    /// A thread that sleeps, waits or wants a monitor blocks until this changes. The upper bits count interrupts.
    /// The lowest two are zero until it is the thread's turn at the monitor, and then the state to lock it in.
    event: AtomicU32,
    hash_seed: Cell<u32>,
    /// What filled the heap when this thread last ran out of it.
    culprit: RefCell<Option<String>>,
}

// SAFETY: other threads touch the cells only while this one is stopped at a safepoint.
unsafe impl Sync for Thread {}
// SAFETY: a thread is handed to its OS thread before it first runs, and stays there.
unsafe impl Send for Thread {}

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl Thread {
    #[inline]
    pub fn current() -> &'static Thread {
        Thread::try_current().expect("this OS thread is attached to the VM")
    }

    #[inline]
    pub fn try_current() -> Option<&'static Thread> {
        CURRENT.get()
    }

    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// Every function here that may run Java code is called on the current thread, which outlives the call.
    #[inline]
    fn as_static(&self) -> &'static Thread {
        // SAFETY: a thread is freed only by its own `detach`, after which it runs no VM code.
        unsafe { &*std::ptr::from_ref(self) }
    }

    #[inline]
    pub fn has_pending(&self) -> bool {
        !self.pending.get().is_null()
    }

    /// The exception being thrown, or null.
    #[inline]
    pub fn pending(&self) -> Obj {
        self.pending.get()
    }

    #[inline]
    pub fn set_pending(&self, exception: Obj) -> Thrown {
        self.pending.set(exception);
        self.watermark.store(0, Relaxed);
        Thrown
    }

    #[inline]
    pub fn take_pending(&self) -> Obj {
        let exception = self.pending.get();
        self.pending.set(Obj::NULL);
        self.reset_watermark();
        exception
    }

    /// Throws a new exception of the boot class `class_name`.
    #[cold]
    pub fn throw(&self, class_name: &str, message: impl Display) -> Thrown {
        (needs().throw)(self.as_static(), class_name, Some(&message.to_string()))
    }

    /// Throws a new exception that has no message.
    #[cold]
    pub fn throw_bare(&self, class_name: &str) -> Thrown {
        (needs().throw)(self.as_static(), class_name, None)
    }

    /// Shows every reference that this stopped thread holds, each once.
    fn visit_roots(&self, visit: &mut dyn FnMut(&Root)) {
        self.visit_frame_roots(visit);
        self.visit_roots_beside_frames(visit);
    }

    fn visit_roots_beside_frames(&self, visit: &mut dyn FnMut(&Root)) {
        self.handles.visit(visit);
        self.locks.visit(visit);
        for root in
            [&self.object, &self.current, &self.blocked_on, &self.pending].into_iter().chain(self.debugged.roots())
        {
            visit(root);
        }
    }
}
