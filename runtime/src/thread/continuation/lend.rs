//! Lending parked frames to debuggers and dumps, in the shape that they had on the stack.

use super::chunk::{Chunk, Form, Record};
use super::{freeze, thaw};
use crate::arch::FramePointer;
use crate::object::{Frame, Obj};
use crate::thread::stack::Physical;
use std::ops::ControlFlow::{self, Continue};

/// Shows a copy of each frame, youngest first. The continuation is not running. What `visit` has written to the registers
/// of the interpreter frame at which it breaks, lasts. It may reach a safepoint only at a compiled frame, once it has read
/// that, and must then break.
pub(crate) fn lend_parked(continuation: Obj, mut visit: impl FnMut(Physical) -> ControlFlow<()>) -> ControlFlow<()> {
    Chunk::records(continuation).try_for_each(|record| lend(record, &mut visit))
}

fn lend(record: Record, visit: impl FnOnce(Physical) -> ControlFlow<()>) -> ControlFlow<()> {
    match record.form {
        Form::Compiled => {
            let code = thaw::update_references(record);
            // The callee's saved frame pointer, then the return address and the frame.
            let mut copy = vec![0];
            copy.extend(record.words.values().skip(record.detail as usize - 1));
            copy[0] = copy.as_ptr_range().end as u64;
            // SAFETY: a `FramePointer` is such an address, and the copy outlives it.
            let callee = unsafe { std::mem::transmute::<*const u64, FramePointer>(copy.as_ptr()) };
            visit(Physical::Compiled { code, callee })
        }
        Form::Interpreted => {
            let mut room = vec![0u64; Frame::size(record.code()) / size_of::<u64>()];
            // SAFETY: the frame fits, and the room outlives it.
            let frame = unsafe { thaw::rebuild(record, room.as_mut_ptr() as usize, Frame::FLOOR) };
            let flow = visit(Physical::Interpreted { frame, has_callee_frame: true });
            if flow.is_break() {
                freeze::fill_interpreted(record, frame);
            }
            flow
        }
        Form::Native => visit(Physical::Native(record.native_method())),
        Form::Held | Form::Awaited => Continue(()),
    }
}
