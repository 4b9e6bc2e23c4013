//! `StackWalker`. The frames are noted when a walk starts, and handed to the JDK in batches.
//!
//! They stay on the stack for the whole walk, which keeps their classes loaded.

use crate::hooks;
use crate::jdk::invoke::MemberName;
use crate::jdk::reflect::values::non_null;
use crate::jni::{Natives, signature_text};
use crate::object::{Class, Hints, JResult, Value, known};
use crate::thread::{Thread, stack::JavaFrame};
use std::cell::RefCell;
use std::ops::ControlFlow::Continue;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

pub const NATIVES: Natives =
    Natives { class: WALKER, methods: &[("callStackWalk", "", start_walk), ("fetchStackFrames", "", continue_walk)] };

// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const GET_CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN_FRAMES: i64 = 0x20;

thread_local! {
    /// The frames that each open walk has yet to hand over. A walk's anchor is its place here, counted from one.
    static WALKS: RefCell<Vec<std::vec::IntoIter<JavaFrame>>> = const { RefCell::new(Vec::new()) };
}

/// `callStackWalk(long mode, int skip, int batchSize, int startIndex, T[] frames)`
fn start_walk(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (mode, skip) = (args[1].long(), args[2].int());
    let shows_hidden = mode & SHOW_HIDDEN_FRAMES != 0 && mode & GET_CALLER_CLASS == 0;
    let mut frames = Vec::new();
    t.walk(|frame| {
        let is_shown = shows_hidden || !frame.method.hints.contains(Hints::HIDDEN);
        if is_shown && !(frames.is_empty() && is_walker(frame.method.class)) {
            frames.push(frame);
        }
        Continue(())
    });
    frames.drain(..frames.len().min(skip as usize));
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames.into_iter());
        walks.len() as i64
    });
    let result = fill_batch(t, mode, anchor, &args[3..]).and_then(|end| {
        let args = [args[0], anchor.into(), args[2], args[3], args[4], end];
        hooks::call_virtual(t, "doStackWalk", "(JIIII)Ljava/lang/Object;", &args)
    });
    WALKS.with_borrow_mut(Vec::pop);
    result
}

fn is_walker(class: &'static Class) -> bool {
    class.name == "java/lang/StackWalker" || class.ancestry().any(|class| class.name == WALKER)
}

/// `fetchStackFrames(long mode, long anchor, int batchSize, int startIndex, T[] frames)`
fn continue_walk(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    fill_batch(t, args[1].long(), args[2].long(), &args[3..])
}

/// Fills the buffer that a size, a start and an array describe, and returns the index after the last frame.
fn fill_batch(t: &'static Thread, mode: i64, anchor: i64, batch: &[Value]) -> JResult<Value> {
    let (size, start, buffer) = (batch[0].int() as usize, batch[1].int() as usize, non_null(t, batch[2])?);
    let next = || WALKS.with_borrow_mut(|walks| walks.get_mut((anchor - 1) as usize)?.next());
    let mut end = start;
    while end < (start + size).min(buffer.length())
        && let Some(JavaFrame { method, bci, .. }) = next()
    {
        if mode & GET_CALLER_CLASS != 0 && end == start && method.hints.contains(Hints::CALLER_SENSITIVE) {
            let name = signature_text(method);
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive {name} method");
            return Err(t.throw("java/lang/UnsupportedOperationException", message));
        }
        if mode & CLASSES_ONLY != 0 {
            buffer.set_element(end, method.class.mirror());
        } else {
            let info = non_null(t, t.element(buffer, end).into())?;
            MemberName(t.field(info, known::FRAME_INFO_MEMBER_NAME.offset())).bind_method(method, method.class, true);
            info.set(known::FRAME_INFO_BCI.offset(), bci);
        }
        end += 1;
    }
    Ok(Value::Int(end as i32))
}
