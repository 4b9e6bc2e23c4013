//! Running a continuation: from its start, or from its parked frames. `thread/continuation` explains how those work.

use super::dispatch::{self, Start};
use super::{debugger, entry};
use crate::object::{Handle, JResult, Method, Thrown};
use crate::sampling::unmounted;
use crate::thread::Thread;
use crate::thread::continuation::{Entry, Left, Thawed};

/// `Continuation.enterSpecial`: returns when the continuation is done or has yielded. One that has not started begins with
/// `first`, which is `Continuation.enter`.
#[inline]
pub fn run_continuation(
    t: &'static Thread,
    continuation: Handle,
    is_virtual: bool,
    mut first: Option<&'static Method>,
) -> JResult<()> {
    t.entering(continuation, is_virtual, |entry| {
        unmounted::note_return(t);
        debugger::carrying(t, is_virtual, || {
            while first.is_some() || entry.take_monitors(t) {
                let first = first.take();
                let start = |enter| entry::invoke(t, enter, &[continuation.obj().address() as u64, 0]).map(drop);
                match entry.run(t, || first.map_or_else(|| resume(t, entry), start)) {
                    Left::Returned(outcome) => return outcome,
                    Left::Yielded => break,
                    Left::ForMonitor => {}
                }
            }
            unmounted::note_leaving(t);
            Ok(())
        })
    })
}

/// Runs each parked frame to its end, and hands the next what it has returned or thrown.
#[inline]
fn resume(t: &'static Thread, entry: &Entry) -> JResult<()> {
    // What `doYield` returns when it has yielded.
    let mut result = 0;
    let floor = t.stack.top.get();
    let interpret = |frame| dispatch::run(t, frame, floor, if t.has_pending() { Start::Throw } else { Start::Resume });
    while let Some(thawed) = entry.thaw(t) {
        result = match thawed {
            Thawed::Interpreted(frame) => {
                if !t.has_pending() {
                    frame.complete_instruction(result);
                }
                interpret(frame).unwrap_or(0)
            }
            Thawed::Compiled(saved) => {
                let gives_float = saved.code.method.result.is_floating();
                let registers = saved.run(t, result);
                match t.stack.top.get() {
                    // Code that had taken over a loop has given it back.
                    frame if frame != floor => interpret(frame).unwrap_or(0),
                    _ if gives_float => registers.float.to_bits(),
                    _ => registers.integer,
                }
            }
            Thawed::Passed => result,
        };
    }
    if t.has_pending() { Err(Thrown) } else { Ok(()) }
}
