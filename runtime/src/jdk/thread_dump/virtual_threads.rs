//! What one virtual thread is doing, whether it is on a carrier or parked.

use super::{DumpedThread, Trace, id_of, status_of, synchronizer_owner};
use crate::object::{Handle, Obj, known};
use crate::thread::activity::Waits;
use crate::thread::{self, Status, Thread, continuation};

/// Stops the world to describe a virtual thread. None if that is not alive.
pub fn take_virtual(t: &'static Thread, thread: Handle) -> Option<DumpedThread> {
    thread::stop_the_world(t, |all| {
        let carrier = all.iter().find(|other| other.current.get() == thread.obj() && other.is_in_virtual_thread());
        describe(t, thread.obj(), carrier.copied())
    })
}

/// The world is stopped.
pub fn describe(t: &Thread, object: Obj, carrier: Option<&Thread>) -> Option<DumpedThread> {
    let status = continuation::status_of(Some(object).filter(|object| !object.is_null())?)?;
    let (continuation, mut trace) = (object.get(&known::VIRTUAL_CONTINUATION), Trace::default());
    let mut note = |frame| trace.note(t, frame);
    let (status, awaited, held) = match carrier {
        Some(carrier) => {
            carrier.walk(note);
            // One that is pinned waits as its carrier.
            let status = if status == Status::Runnable { status_of(carrier.object.get()) } else { status as i32 };
            (status, carrier.blocked_on.get(), carrier.monitors_by_frame())
        }
        None => {
            _ = continuation::walk_parked(continuation, &mut note);
            let awaited = continuation::awaited_monitor(continuation);
            (status as i32, awaited, thread::parked_monitors_by_frame(continuation))
        }
    };
    let is_parked = status == Status::Parked as i32 || status == Status::TimedParked as i32;
    let blocker = if is_parked { object.get(&known::THREAD_PARK_BLOCKER) } else { awaited };
    Some(DumpedThread {
        thread: t.handle(object),
        id: id_of(object),
        status,
        monitors: trace.place(t, held),
        frames: trace.frames,
        blocker: t.handle(blocker),
        owner: t.handle(if is_parked { synchronizer_owner(blocker) } else { Obj::NULL }),
        blocked: Waits::default().tally(),
        waited: Waits::default().tally(),
        os_id: 0,
        age: Default::default(),
        is_suspended: false,
        is_in_native: false,
        mounted: None,
    })
}
