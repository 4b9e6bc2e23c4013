//! A thread's Java frames, and walking them.
//!
//! Interpreter frames lie on a stack of their own, and compiled frames on the native stack among
//! Rust's. Each time Java code gives way to Rust it leaves an [`Anchor`], so the anchors list the
//! runs of Java frames from the youngest to the oldest, and a walk never reads a Rust frame.

use super::Thread;
use crate::arch::FramePointer;
use crate::object::compiled::{self, CompiledCode};
use crate::object::{Code, Frame, Hints, Method, Root};
use memmap2::{MmapMut, MmapOptions};
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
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
    anchor: Cell<*const Anchor>,
    /// The stack pointer of the youngest frame whose code is invalid, or an address below it.
    youngest_invalid: Cell<usize>,
    memory: MmapMut,
}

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
}

struct Anchor {
    older: *const Anchor,
    run: Run,
}

/// A method in progress, as a stack trace shows it.
#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: &'static Method,
    /// The version that it runs; none if the method is native.
    pub code: Option<&'static Code>,
    pub bci: u32,
    pub compiled: bool,
}

impl JavaFrame {
    #[inline]
    pub fn of(code: &'static Code, bci: u16, compiled: bool) -> JavaFrame {
        JavaFrame { method: code.method, code: Some(code), bci: bci.into(), compiled }
    }
}

/// A frame as it lies in memory.
pub(crate) enum Physical {
    Interpreted { frame: Frame, has_callee_frame: bool },
    Compiled { code: &'static CompiledCode, callee: FramePointer },
    Native(&'static Method),
}

impl Physical {
    #[inline]
    pub(crate) fn visit_roots(&self, visit: &mut dyn FnMut(&Root)) {
        match *self {
            Physical::Interpreted { frame, has_callee_frame } => frame.visit_roots(has_callee_frame, visit),
            Physical::Compiled { code, callee } => {
                let slots = &code.safepoint(callee.return_address()).references;
                for &slot in &code.tables.reference_slots[slots.start as usize..slots.end as usize] {
                    // SAFETY: the safepoint's table says that this slot of a live frame holds a reference.
                    visit(unsafe { &*(code.slot_address(callee.caller(), slot) as *const Root) });
                }
            }
            Physical::Native(_) => {}
        }
    }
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

    #[inline]
    pub(crate) fn walk_physical(&self, mut visit: impl FnMut(Physical) -> ControlFlow<()>) -> ControlFlow<()> {
        let (mut next, mut frame) = (self.stack.anchor.get(), self.stack.top.get());
        // SAFETY: an anchor is in the list only while `anchored` keeps it alive.
        while let Some(anchor) = unsafe { next.as_ref() } {
            match anchor.run {
                Run::Interpreted(floor) => {
                    let mut has_callee_frame = false;
                    while frame != floor {
                        visit(Physical::Interpreted { frame, has_callee_frame })?;
                        (frame, has_callee_frame) = (frame.caller(), true);
                    }
                }
                Run::Compiled(mut callee) => {
                    while let Some(code) = compiled::containing(callee.return_address()) {
                        visit(Physical::Compiled { code, callee })?;
                        callee = callee.caller();
                    }
                }
                Run::Native(method) => visit(Physical::Native(method))?,
                Run::Entered => {}
            }
            next = anchor.older;
        }
        Continue(())
    }

    /// Visits the methods in progress, youngest first, inlined ones too. The thread is the current
    /// one or is stopped, and `visit` reaches no safepoint.
    #[inline]
    pub fn walk(&self, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        let _ = self.walk_physical(|physical| match physical {
            Physical::Interpreted { frame, .. } => {
                let code = frame.code();
                visit(JavaFrame::of(code, code.note(frame.pc()).bci, false))
            }
            Physical::Compiled { code, callee } => code
                .scopes(code.safepoint(callee.return_address()).scope)
                .try_for_each(|scope| visit(JavaFrame::of(scope.code, scope.bci, true))),
            Physical::Native(method) => visit(JavaFrame { method, code: None, bci: 0, compiled: false }),
        });
    }

    pub fn visit_frame_roots(&self, visit: &mut dyn FnMut(&Root)) {
        let _ = self.walk_physical(|physical| {
            physical.visit_roots(visit);
            Continue(())
        });
    }

    pub fn visit_running_code(&self, visit: &mut dyn FnMut(&'static CompiledCode)) {
        let _ = self.walk_physical(|physical| {
            if let Physical::Compiled { code, .. } = physical {
                visit(code);
            }
            Continue(())
        });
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
