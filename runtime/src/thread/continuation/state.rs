//! The JDK's values of `VirtualThread.state`. Release 21 has those below [`BLOCKING`].

use crate::object::{Obj, known};
use crate::thread::Status;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const NEW: i32 = 0;
pub(super) const RUNNING: i32 = 2;
const PARKED: i32 = 4;
const PINNED: i32 = 5;
const TIMED_PARKED: i32 = 7;
const TIMED_PINNED: i32 = 8;
pub(super) const BLOCKING: i32 = 12;
pub(super) const BLOCKED: i32 = 13;
/// On its way to [`WAIT`].
pub(super) const WAITING: i32 = 15;
pub(super) const WAIT: i32 = 16;
pub(super) const TIMED_WAITING: i32 = 17;
pub(super) const TIMED_WAIT: i32 = 18;
const TERMINATED: i32 = 99;
/// Added while another thread reads its stack.
const SUSPENDED: i32 = 1 << 8;

/// Good until the next safepoint.
pub(super) fn state_of<'a>(thread: Obj) -> &'a AtomicI32 {
    // SAFETY: the field is a volatile int, and the callers reach no safepoint while they use it.
    unsafe { AtomicI32::from_ptr(thread.slot(&known::VIRTUAL_STATE).address() as *mut i32) }
}

/// What a platform thread's status would be. None unless the thread is alive.
pub fn status_of(thread: Obj) -> Option<Status> {
    Some(match state_of(thread).load(SeqCst) & !SUSPENDED {
        NEW | TERMINATED => return None,
        PARKED | PINNED => Status::Parked,
        TIMED_PARKED | TIMED_PINNED => Status::TimedParked,
        BLOCKING | BLOCKED => Status::Blocked,
        WAIT => Status::Waiting,
        TIMED_WAIT => Status::TimedWaiting,
        _ => Status::Runnable,
    })
}
