//! The exceptions that instructions raise, and the search for a handler.

use super::debugger;
use crate::class::{self, exceptions};
use crate::code::Trouble;
use crate::object::{Class, Edition, Frame, Thrown, known};
use crate::thread::Thread;
use std::fmt::Write;

const LONGEST_BOUNDS_MESSAGE: usize = "Index -2147483648 out of bounds for length 2147483647".len();

/// A check that an instruction has failed.
#[derive(Clone, Copy)]
pub enum Fault {
    Null,
    Bounds { index: i32, length: i32 },
    ZeroDivisor,
    Cast { from: &'static Class, to: &'static Class },
    ArrayStore(&'static Class),
    NotOwner,
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn throw(self, t: &'static Thread) -> Thrown {
        t.scope(|| match self {
            Fault::Null => exceptions::throw_for_check(t, &known::NULL_POINTER, None),
            Fault::Bounds { index, length } => {
                let mut message = String::with_capacity(LONGEST_BOUNDS_MESSAGE);
                let _ = write!(message, "Index {index} out of bounds for length {length}");
                exceptions::throw_for_check(t, &known::INDEX_OUT_OF_BOUNDS, Some(&message))
            }
            Fault::ZeroDivisor => exceptions::throw_for_check(t, &known::ARITHMETIC, Some("/ by zero")),
            Fault::Cast { from, to } => exceptions::throw_class_cast(t, from, to),
            Fault::ArrayStore(class) => exceptions::throw_for_check(t, &known::ARRAY_STORE, Some(&class.to_string())),
            Fault::NotOwner => t.throw("java/lang/IllegalMonitorStateException", "current thread is not owner"),
        })
    }
}

/// Pops frames, from the youngest down to `floor`, until one handles the pending exception, and
/// gives that frame, set to run its handler.
#[cold]
pub(super) fn unwind(t: &'static Thread, floor: Frame) -> Option<Frame> {
    loop {
        let frame = Some(t.stack.top.get()).filter(|&frame| frame != floor)?;
        let (code, pc, debugger) = (frame.code(), frame.pc(), debugger::get());
        if debugger.is_some_and(|debugger| debugger.thrown(t, frame)) {
            return Some(frame);
        }
        code.note(pc).record(Trouble::THREW);
        let handler = code.handlers(pc).iter().find(|handler| catches(t, code.edition, handler.class));
        if code.traced.is_some() {
            super::trace::thrown(t, frame, handler.map(|handler| handler.target));
        }
        if let Some(handler) = handler {
            frame.set_obj(code.first_stack_register, t.take_pending());
            frame.set_pc(handler.target);
            debugger.inspect(|debugger| debugger.caught(t, frame));
            // A handler can close a loop that has no other poll.
            t.poll();
            return Some(frame);
        }
        debugger.inspect(|debugger| debugger.unwound(t, frame));
        t.stack.top.set(frame.caller());
    }
}

/// If the handler's class fails to resolve, that error takes the pending exception's place.
fn catches(t: &'static Thread, from: &Edition, entry: u16) -> bool {
    if entry == 0 {
        return true;
    }
    let caught = from.pool.class(entry).or_else(|| {
        t.scope(|| {
            let exception = t.handle(t.take_pending());
            let caught = class::resolve_class(t, from, entry).ok()?;
            t.set_pending(exception.obj());
            Some(caught)
        })
    });
    caught.is_some_and(|caught| t.pending().class().is_subtype_of(caught))
}
