//! `StackWalker`. The frames are noted as the JDK asks for them, and handed over in batches.
//!
//! They stay on the stack for the whole walk, beneath its call to `callStackWalk`, which keeps their classes loaded.

use super::frame_info;
use crate::jdk::nothing;
use crate::jdk::values::non_null;
use crate::jni::Natives;
use crate::object::{Class, Handle, Hints, JResult, Obj, Value, known};
use crate::thread::{Nesting, Thread, continuation, stack::JavaFrame};
use crate::{class, release};
use std::ops::ControlFlow::{Break, Continue};

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const START: &str = "callStackWalk";

pub const NATIVES: Natives = Natives {
    class: WALKER,
    methods: &[
        (START, "", start_walk),
        ("fetchStackFrames", "", continue_walk),
        // The batches have gone through all the continuations by then.
        ("setContinuation", "", nothing),
    ],
};

// The bits of a walk's mode.
const CLASSES_ONLY: u64 = 0x2;
const GET_CALLER_CLASS: u64 = 0x4;
const SHOW_HIDDEN_FRAMES: u64 = 0x20;

/// Enough for most walks, which look for a caller.
const FIRST_FRAMES: usize = 8;

thread_local! {
    /// The open walks. A walk's anchor is its place here, counted from one.
    static WALKS: Nesting<Walk> = const { Nesting::empty() };
}

struct Walk {
    shows_hidden: bool,
    /// The walk ends with a continuation of this scope.
    scope: Handle,
    /// The parked continuation to walk in place of the thread's stack, or null. It keeps its frames' classes loaded.
    parked: Handle,
    /// How many frames it has noted or skipped.
    passed: usize,
    noted: std::vec::IntoIter<JavaFrame>,
    is_complete: bool,
}

impl Walk {
    /// `inner_walks` have been opened since this one.
    fn next(&mut self, t: &Thread, inner_walks: usize) -> Option<JavaFrame> {
        if self.noted.len() == 0 && !self.is_complete {
            self.note_more(t, inner_walks);
        }
        self.noted.next()
    }

    /// Each time starts from the top of the stack, and goes four times as far, so that a whole walk takes linear time.
    fn note_more(&mut self, t: &Thread, inner_walks: usize) {
        let wanted = FIRST_FRAMES.max(3 * self.passed);
        let (mut starts_ahead, mut shown, mut frames) = (inner_walks + 1, 0, Vec::with_capacity(FIRST_FRAMES));
        if !self.parked.is_null() {
            starts_ahead = 0;
        }
        let mut note = |frame| {
            let JavaFrame { method, .. } = frame;
            if starts_ahead > 0 {
                starts_ahead -= usize::from(method.name == START && method.class.name == WALKER);
            } else if (self.shows_hidden || !method.is_hidden()) && (shown > 0 || !is_walker(method.class)) {
                shown += 1;
                frames.extend((shown > self.passed).then_some(frame));
            }
            if frames.len() == wanted { Break(()) } else { Continue(()) }
        };
        let scope = self.scope.obj();
        if self.parked.is_null() {
            t.walk_until(|entry| entry.is_virtual || entry.scope() == scope, note);
        } else {
            let outer = |inner: &Obj| {
                let parent = inner.get(&known::CONTINUATION_PARENT);
                (!parent.is_null() && inner.get(&known::CONTINUATION_SCOPE) != scope).then_some(parent)
            };
            let mut nested = std::iter::successors(Some(self.parked.obj()), outer);
            _ = nested.try_for_each(|parked| continuation::walk_parked(parked, &mut note));
        }
        (self.passed, self.is_complete) = (self.passed + frames.len(), frames.len() < wanted);
        self.noted = frames.into_iter();
    }
}

/// `callStackWalk(mode, int skip, [ContinuationScope, Continuation,] int batchSize, int startIndex, T[] frames)`
fn start_walk(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (mode, skip) = (args[1].bits(), args[2].int());
    let shows_hidden = mode & SHOW_HIDDEN_FRAMES != 0 && mode & GET_CALLER_CLASS == 0;
    let (scope, parked) = match args[3..] {
        [Value::Ref(scope), Value::Ref(parked), ..] => (scope, parked),
        _ => (Handle::NULL, Handle::NULL),
    };
    let opened = Walk {
        shows_hidden,
        scope,
        parked,
        passed: skip.max(0) as usize,
        noted: Default::default(),
        is_complete: false,
    };
    let batch = &args[args.len() - 3..];
    let walk = |index: usize| {
        let anchor = index as i64 + 1;
        let end = fill_batch(t, mode, anchor, batch)?;
        let size = if release::current().walks_class_frames { (end - batch[1].int()).into() } else { batch[0] };
        let args = [args[0], anchor.into(), args[2], size, batch[1], end.into()];
        class::call_virtual(t, "doStackWalk", "(JIIII)Ljava/lang/Object;", &args)
    };
    WALKS.with(|walks| walks.within(opened, walk))
}

fn is_walker(class: &'static Class) -> bool {
    class.name == "java/lang/StackWalker" || class.ancestry().any(|class| class.name == WALKER)
}

/// `fetchStackFrames(mode, long anchor, .., int batchSize, int startIndex, T[] frames)`
fn continue_walk(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let batch = &args[args.len() - 3..];
    let end = fill_batch(t, args[1].bits(), args[2].long(), batch)?;
    Ok(Value::Int(if release::current().walks_class_frames { end - batch[1].int() } else { end }))
}

/// Fills the buffer that a size, a start and an array describe, and returns the index after the last frame.
fn fill_batch(t: &'static Thread, mode: u64, anchor: i64, batch: &[Value]) -> JResult<i32> {
    let (size, start, buffer) = (batch[0].int() as usize, batch[1].int() as usize, non_null(t, batch[2])?);
    let next_of = |walks: &mut [Walk]| {
        let (walk, inner) = walks.get_mut((anchor - 1) as usize..)?.split_first_mut()?;
        walk.next(t, inner.len())
    };
    let next = || WALKS.with(|walks| walks.with_items(next_of));
    let class_frames = release::current().walks_class_frames;
    let mut end = start;
    while end < buffer.length().min(if class_frames { size } else { start + size })
        && let Some(JavaFrame { method, bci, .. }) = next()
    {
        if mode & GET_CALLER_CLASS != 0 && end == start && method.hints.contains(Hints::CALLER_SENSITIVE) {
            let name = class::describe_method(method.class, method.name, method.descriptor);
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive '{name}' method");
            return Err(t.throw("java/lang/UnsupportedOperationException", message));
        }
        if mode & CLASSES_ONLY != 0 && !class_frames {
            buffer.set_element(end, method.class.mirror());
        } else {
            t.scope(|| frame_info::fill(t, non_null(t, t.element(buffer, end).into())?, method, bci))?;
        }
        end += 1;
    }
    Ok(end as i32)
}
