//! A thread's Java frames, and the limits of its stacks.
//!
//! Interpreter frames lie on a stack of their own, and compiled frames on the native stack among
//! Rust's. Each time Java code gives way to Rust it leaves an [`Anchor`], so the anchors list the
//! runs of Java frames from the youngest to the oldest, and a walk never reads a Rust frame.

mod walk;

pub use walk::JavaFrame;
pub(crate) use walk::Physical;

use super::Thread;
use super::continuation::Entry;
use crate::arch::FramePointer;
use crate::object::compiled::CompiledCode;
use crate::object::{Frame, Handle, Hints, Method};
use memmap2::{MmapMut, MmapOptions};
use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

/// Room past the limit for the frames that deoptimization builds, which the program did not ask for.
const DEOPTIMIZATION_RESERVE: usize = 512 << 10;
/// How far past each stack's limit the calls of a `@ReservedStackAccess` method may go. The native stack's share comes
/// out of what is kept for C code, and the interpreter's out of the reserve above.
const CRITICAL_NATIVE_RESERVE: usize = 32 << 10;
const CRITICAL_INTERPRETER_RESERVE: usize = 64 << 10;
/// Such a method is looked for among this many frames, which keeps an overflow cheap on a deep stack.
const DEEPEST_CRITICAL_CALL: usize = 256;

#[repr(C)]
pub struct JavaStack {
    /// A service and its two operands, on their way from compiled code to the runtime.
    pub request: [Cell<u64>; 3],
    /// A number on its way from the runtime to compiled code.
    pub answer: Cell<u64>,
    /// Under `-XX:+DeoptimizeALot`, the checks that compiled code passes before it fails one on purpose.
    pub checks_until_stress: Cell<i32>,
    /// Compiled code counts this down at each call that it watches. Below zero, the call goes through the runtime.
    pub calls_until_sample: Cell<i32>,
    /// The youngest interpreter frame. It is a live one at every instruction, since the sampler may read it.
    pub top: Cell<Frame>,
    /// Interpreter frames end at or below this address.
    pub limit: usize,
    pub(super) anchor: Cell<*const Anchor>,
    /// That of the innermost continuation, or null.
    pub(super) entry: Cell<*const Entry>,
    /// The stack pointer of the youngest frame whose code is invalid, or an address below it.
    youngest_invalid: Cell<usize>,
    memory: MmapMut,
}

/// The context and the calling class that a privileged action was given.
pub type Privilege = [Handle; 2];

/// What lies just older than an anchor.
#[derive(Clone, Copy)]
pub enum Run {
    /// Interpreter frames, down to this one but without it.
    Interpreted(Frame),
    /// The compiled frames, if any, that called this frame.
    Compiled(FramePointer),
    Native(&'static Method),
    /// No frames: Rust is calling compiled code, whose youngest frames the sampler must look for itself.
    Entered,
    /// No frames: Rust or C has called Java, and has more to do afterwards.
    Called,
    /// No frames: the native method beneath is `executePrivileged`, and has only to return what its action does.
    Privileged(*const Privilege),
    /// A frame of this code that the interpreter has taken over. It runs again only to return.
    Abandoned(&'static CompiledCode),
    /// The entry of a continuation, which lives as long as the anchor, and stands for the frames that are still parked.
    Continuation(*const Entry),
}

impl Run {
    #[inline]
    pub(super) fn privilege(self) -> Option<Privilege> {
        // SAFETY: it lives as long as the anchor that the callers have the run from.
        if let Run::Privileged(privilege) = self { Some(unsafe { *privilege }) } else { None }
    }

    #[inline]
    pub(super) fn entry<'a>(self) -> Option<&'a Entry> {
        // SAFETY: the callers have the run from an anchor, and are done with it before that goes.
        if let Run::Continuation(entry) = self { Some(unsafe { &*entry }) } else { None }
    }
}

pub(super) struct Anchor {
    older: *const Anchor,
    run: Run,
}

impl JavaStack {
    pub fn new(size: usize) -> Option<JavaStack> {
        // Registers are wider than HotSpot's slots, and a program should recurse as deeply here.
        let size = size.checked_mul(2)?;
        let memory =
            MmapOptions::new().len(size.checked_add(DEOPTIMIZATION_RESERVE)?).no_reserve_swap().map_anon().ok()?;
        Some(JavaStack {
            request: Default::default(),
            answer: Cell::new(0),
            checks_until_stress: Cell::new(0),
            calls_until_sample: Cell::new(0),
            top: Cell::new(Frame::FLOOR),
            limit: memory.as_ptr() as usize + size,
            anchor: Cell::new(std::ptr::null()),
            entry: Cell::new(std::ptr::null()),
            youngest_invalid: Cell::new(usize::MAX),
            memory,
        })
    }

    /// Where the next interpreter frame goes.
    #[inline]
    pub fn free(&self) -> usize {
        let top = self.top.get();
        if top == Frame::FLOOR { self.memory.as_ptr() as usize } else { top.end() }
    }

    /// Makes `frame` the youngest, in the order that a signal handler on this thread relies on.
    #[inline(always)]
    pub fn publish(&self, frame: Frame) {
        compiler_fence(SeqCst);
        self.top.set(frame);
        compiler_fence(SeqCst);
    }

    /// What the youngest anchor stands for, and its address on the native stack.
    pub(crate) fn youngest_anchor(&self) -> Option<(Run, usize)> {
        // SAFETY: an anchor is in the list only while `anchored` keeps it alive.
        unsafe { self.anchor.get().as_ref() }.map(|anchor| (anchor.run, self.anchor.get() as usize))
    }

    /// What the anchors stand for, youngest first.
    #[inline]
    pub(super) fn runs(&self) -> impl Iterator<Item = Run> {
        // SAFETY: as above.
        let anchor = |address: *const Anchor| unsafe { address.as_ref() };
        std::iter::successors(anchor(self.anchor.get()), move |younger| anchor(younger.older)).map(|anchor| anchor.run)
    }

    /// The most bytes that the frames on both stacks can take.
    pub(super) fn capacity(&self) -> usize {
        2 * self.memory.len()
    }

    pub fn reserve_limit(&self) -> usize {
        self.limit + DEOPTIMIZATION_RESERVE
    }
}

impl Thread {
    /// Whether a call at this stack pointer must throw `StackOverflowError`.
    #[inline(always)]
    pub fn overflows_native_stack(&self, pointer: usize) -> bool {
        let limit = self.stack_limit.get();
        pointer < limit && !self.may_use_reserve(limit - pointer, CRITICAL_NATIVE_RESERVE)
    }

    /// The same for an interpreter frame that would end here.
    #[inline(always)]
    pub fn overflows_interpreter_stack(&self, end: usize) -> bool {
        end > self.stack.limit && !self.may_use_reserve(end - self.stack.limit, CRITICAL_INTERPRETER_RESERVE)
    }

    /// Whether a frame that was parked may go down to here. It has passed its check before, so it may use the reserve.
    #[inline]
    pub(super) fn has_native_room(&self, pointer: usize) -> bool {
        pointer + CRITICAL_NATIVE_RESERVE >= self.stack_limit.get()
    }

    /// The limits stay where they are, so each call in the reserve asks again, and the first one after the critical
    /// method has returned throws.
    #[cold]
    fn may_use_reserve(&self, excess: usize, reserve: usize) -> bool {
        let (mut is_critical, mut depth) = (false, 0);
        self.walk(|frame| {
            (is_critical, depth) = (frame.method.hints.contains(Hints::RESERVED_STACK), depth + 1);
            if is_critical || depth == DEEPEST_CRITICAL_CALL { Break(()) } else { Continue(()) }
        });
        is_critical && excess <= reserve
    }

    /// Runs `body` with `run` as the youngest part of the stack.
    #[inline(always)]
    pub fn anchored<R>(&self, run: Run, body: impl FnOnce() -> R) -> R {
        let anchor = Anchor { older: self.stack.anchor.get(), run };
        // The fences cost no instruction. They keep the list whole for the sampler's signal handler.
        compiler_fence(SeqCst);
        self.stack.anchor.set(&raw const anchor);
        let result = body();
        self.stack.anchor.set(anchor.older);
        compiler_fence(SeqCst);
        result
    }

    /// Lowers the watermark to the youngest frame whose code is invalid, or lifts it away.
    pub fn find_invalid_frames(&self) {
        self.stack.youngest_invalid.set(usize::MAX);
        let _ = self.walk_physical(|physical| match physical {
            Physical::Compiled { code, callee } if code.invalid.load(Relaxed) => {
                self.stack.youngest_invalid.set(callee.caller_stack_pointer());
                Break(())
            }
            _ => Continue(()),
        });
        if !self.has_pending() {
            self.reset_watermark();
        }
    }

    /// The next compiled frame to run is one whose code is invalid.
    pub(super) fn expect_invalid_frame(&self) {
        self.stack.youngest_invalid.set(0);
        self.watermark.store(0, Relaxed);
    }

    /// The frames below this address are gone without having returned.
    #[inline]
    pub(super) fn forget_invalid_frames_below(&self, address: usize) {
        if self.watermark.load(Relaxed) < address {
            self.find_invalid_frames();
        }
    }

    /// Whether [`Self::find_invalid_frames`] last found a frame that is not older than `frame`.
    pub fn invalid_frame_within(&self, frame: FramePointer) -> bool {
        self.stack.youngest_invalid.get() <= frame.address()
    }

    /// Puts the watermark back once no exception is pending.
    #[inline]
    pub fn reset_watermark(&self) {
        self.watermark.store(self.stack.youngest_invalid.get(), Relaxed);
    }
}
