//! Walking a thread's Java frames, as they lie in memory or as a stack trace shows them.

use super::Run;
use crate::arch::FramePointer;
use crate::code::Pc;
use crate::object::compiled::{self, CompiledCode};
use crate::object::{Class, Code, Frame, Method, Root};
use crate::thread::Thread;
use crate::thread::continuation::Entry;
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};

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
        JavaFrame { method: code.shown_method(), code: Some(code), bci: bci.into(), compiled }
    }

    #[inline]
    pub(crate) fn interpreted(code: &'static Code, pc: Pc) -> JavaFrame {
        JavaFrame::of(code, code.note(pc).bci, false)
    }

    /// Those that a compiled frame stands for during the call that returns there, innermost first.
    #[inline]
    pub(crate) fn in_machine_code(code: &CompiledCode, return_address: usize) -> impl Iterator<Item = JavaFrame> {
        let scopes = code.scopes(code.safepoint(return_address).scope);
        scopes.map(|scope| JavaFrame::of(scope.code, scope.bci, true))
    }

    pub(crate) fn native(method: &'static Method) -> JavaFrame {
        JavaFrame { method, code: None, bci: 0, compiled: false }
    }
}

/// A frame as it lies in memory.
pub(crate) enum Physical<'a> {
    Interpreted { frame: Frame, has_callee_frame: bool },
    Compiled { code: &'static CompiledCode, callee: FramePointer },
    Native(&'static Method),
    Entry(&'a Entry),
}

impl Physical<'_> {
    /// The methods that it stands for, innermost first. An entry's are not on the stacks, and are left out.
    #[inline(always)]
    fn for_each_frame(&self, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
        match *self {
            Physical::Interpreted { frame, .. } => visit(JavaFrame::interpreted(frame.code(), frame.pc())),
            Physical::Compiled { code, callee } => {
                JavaFrame::in_machine_code(code, callee.return_address()).try_for_each(visit)
            }
            Physical::Native(method) => visit(JavaFrame::native(method)),
            Physical::Entry(_) => Continue(()),
        }
    }

    #[inline]
    pub(crate) fn visit_roots(&self, visit: &mut dyn FnMut(&Root)) {
        match *self {
            Physical::Interpreted { frame, has_callee_frame } => frame.visit_roots(has_callee_frame, visit),
            Physical::Compiled { code, callee } => {
                for &slot in code.reference_slots(callee.return_address()) {
                    // SAFETY: the safepoint's table says that this slot of a live frame holds a reference.
                    visit(unsafe { &*(code.slot_address(callee.caller(), slot) as *const Root) });
                }
            }
            Physical::Native(_) | Physical::Entry(_) => {}
        }
    }
}

impl Thread {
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
                Run::Continuation(_) => {
                    anchor.run.entry().map_or(Continue(()), |entry| visit(Physical::Entry(entry)))?;
                    // SAFETY: the next anchor is that of `enterSpecial`, which is left out.
                    next = unsafe { (*anchor.older).older };
                    continue;
                }
                Run::Entered | Run::Called | Run::Privileged(_) | Run::Abandoned(_) => {}
            }
            next = anchor.older;
        }
        Continue(())
    }

    /// Visits the methods in progress, youngest first, inlined ones too: those of the virtual thread, if it carries
    /// one. The thread is the current one or is stopped, and `visit` reaches no safepoint.
    #[inline]
    pub fn walk(&self, visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        self.walk_until(|entry| entry.is_virtual, visit);
    }

    /// The same, down to the entry of the first continuation that `is_last`.
    #[inline]
    pub fn walk_until(&self, is_last: impl Fn(&Entry) -> bool, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        let _ = self.walk_physical(|physical| match physical {
            Physical::Entry(entry) => {
                entry.walk_parked(&mut visit)?;
                if is_last(entry) { Break(()) } else { Continue(()) }
            }
            _ => physical.for_each_frame(&mut visit),
        });
    }

    /// The methods of the virtual thread, and then the carrier's own.
    pub fn walk_all(&self, visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        self.walk_until(|_| false, visit);
    }

    /// The platform thread's own methods, without those of a virtual thread that it carries.
    pub fn walk_carrier(&self, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        let is_own = Cell::new(!self.is_in_virtual_thread());
        let pass = |entry: &Entry| {
            is_own.set(is_own.get() || entry.is_virtual);
            false
        };
        self.walk_until(pass, |frame| if is_own.get() { visit(frame) } else { Continue(()) });
    }

    /// Whether a virtual thread's frames are on its stacks. That begins a little after mounting, and ends before unmounting.
    pub fn is_in_virtual_thread(&self) -> bool {
        !self.stack.entry.get().is_null() && self.stack.runs().filter_map(Run::entry).any(|entry| entry.is_virtual)
    }

    pub fn visit_frame_roots(&self, visit: &mut dyn FnMut(&Root)) {
        let _ = self.walk_physical(|physical| {
            physical.visit_roots(visit);
            Continue(())
        });
    }

    /// Those of the frames on the stacks. It reads no object, so a collection may be moving them. Frames that are still
    /// parked have references to their classes.
    pub(in crate::thread) fn visit_running_classes(&self, visit: &mut dyn FnMut(&Class)) {
        let _ = self.walk_physical(|physical| {
            physical.for_each_frame(|frame| {
                visit(frame.method.class);
                Continue(())
            })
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
}
