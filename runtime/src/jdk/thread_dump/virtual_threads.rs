//! What one virtual thread is doing, whether it is on a carrier or parked.

use super::{DumpedThread, id_of, monitors_of, note_frame, state, synchronizer_owner};
use crate::object::{Handle, Obj, known};
use crate::thread::activity::Waits;
use crate::thread::{self, Status, Thread, continuation};

/// Stops the world to describe a virtual thread. None if that is not alive.
pub fn take_virtual(t: &'static Thread, thread: Handle) -> Option<DumpedThread> {
    thread::stop_the_world(t, |all| {
        let object = thread.obj();
        let status = continuation::status_of(object)?;
        let carrier = all.iter().find(|other| other.current.get() == object && other.is_in_virtual_thread());
        let (continuation, mut frames) = (object.get(&known::VIRTUAL_CONTINUATION), Vec::new());
        let mut note = |frame| note_frame(t, frame, &mut frames);
        let (status, awaited, held): (i32, Obj, Vec<Obj>) = match carrier {
            Some(carrier) => {
                carrier.walk(note);
                // One that is pinned waits as its carrier.
                let status =
                    if status == Status::Runnable { state(t, carrier, |_| None).status } else { status as i32 };
                (status, carrier.blocked_on.get(), monitors_of(carrier).collect())
            }
            None => {
                _ = continuation::walk_parked(continuation, &mut note);
                let awaited = continuation::awaited_monitor(continuation);
                let held = continuation::held_monitors(continuation).into_iter().rev();
                (status as i32, awaited, held.filter(|&monitor| monitor != awaited).collect())
            }
        };
        let is_parked = status == Status::Parked as i32 || status == Status::TimedParked as i32;
        let blocker = if is_parked { object.get(&known::THREAD_PARK_BLOCKER) } else { awaited };
        Some(DumpedThread {
            thread,
            id: id_of(object),
            status,
            frames,
            blocker: t.handle(blocker),
            monitors: held.into_iter().map(|monitor| t.handle(monitor)).collect(),
            owner: t.handle(if is_parked { synchronizer_owner(blocker) } else { Obj::NULL }),
            blocked: Waits::default().tally(),
            waited: Waits::default().tally(),
        })
    })
}
