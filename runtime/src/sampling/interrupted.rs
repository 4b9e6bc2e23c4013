//! Walking the stack of a thread that a signal has interrupted at any instruction at all.
//!
//! The anchors describe every frame but the youngest compiled ones, which lie between the stack
//! pointer and a [`Run::Entered`] anchor. Nothing here locks or allocates. A guess can make a
//! sample name the wrong caller, but it never reads outside the live stack.

use crate::arch::Interrupted;
use crate::code::Instruction;
use crate::object::compiled::{self, CompiledCode};
use crate::object::{Frame, Method};
use crate::thread::Thread;
use crate::thread::stack::{JavaFrame, Physical, Run};
use std::ops::{ControlFlow, Range};

/// How a method was running.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Form {
    Interpreted,
    Compiled,
    /// As a part of its caller's machine code.
    Inlined,
    Native,
}

#[derive(Clone, Copy)]
pub struct SampledFrame {
    pub method: &'static Method,
    pub bci: u16,
    pub form: Form,
}

impl SampledFrame {
    pub(super) fn parked(JavaFrame { method, bci, compiled, .. }: JavaFrame) -> SampledFrame {
        SampledFrame { method, bci: bci as u16, form: if compiled { Form::Compiled } else { Form::Interpreted } }
    }
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(SampledFrame) -> ControlFlow<()>;

/// Visits a thread's frames, youngest first, while it is in a signal handler.
pub fn walk(t: &Thread, registers: &Interrupted, visit: Visit) -> ControlFlow<()> {
    let Some((run, anchor)) = t.stack.youngest_anchor() else { return ControlFlow::Continue(()) };
    if let Run::Entered = run {
        walk_unanchored(registers, &LiveStack(registers.stack_pointer..anchor), visit)?;
    }
    walk_anchored(t, matches!(run, Run::Interpreted(_)).then_some(registers.first_argument), visit)
}

/// The same for a thread that is at a safepoint, where the anchors describe all. `register` may have the instruction of
/// the youngest interpreter frame.
pub(super) fn walk_anchored(t: &Thread, mut register: Option<usize>, visit: Visit) -> ControlFlow<()> {
    t.walk_physical(|physical| match physical {
        Physical::Interpreted { frame, .. } => {
            let bci = interpreted_bci(frame, register.take());
            visit(SampledFrame { method: frame.code().method, bci, form: Form::Interpreted })
        }
        Physical::Compiled { code, callee } => visit_compiled(code, callee.return_address() - 1, visit),
        Physical::Native(method) => visit(SampledFrame { method, bci: 0, form: Form::Native }),
        Physical::Entry(entry) => {
            // The parked frames are in the heap, where a collection may be moving them.
            if t.is_running() && !t.is_stopping_others() {
                entry.walk_parked(&mut |frame| visit(SampledFrame::parked(frame)))?;
            }
            if entry.is_virtual { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    })
}

/// The interpreter stores its place only when it calls out. In between, a register usually has it.
fn interpreted_bci(frame: Frame, register: Option<usize>) -> u16 {
    let code = frame.code();
    let saved = std::ptr::from_ref(frame.instruction()) as usize;
    let pc_at = |address: &usize| address.wrapping_sub(code.instructions.as_ptr() as usize) / size_of::<Instruction>();
    register.iter().chain([&saved]).find_map(|address| code.notes.get(pc_at(address))).map_or(0, |note| note.bci)
}

fn visit_compiled(code: &CompiledCode, address: usize, visit: Visit) -> ControlFlow<()> {
    // Code that was compiled with no profiler about knows only where its calls are.
    let next_call =
        || code.tables.safepoints.iter().find(|call| code.range.start + call.return_offset as usize > address);
    let Some(innermost) = code.scope_at(address).or_else(|| Some(next_call()?.scope)) else {
        return visit(SampledFrame { method: code.method, bci: 0, form: Form::Compiled });
    };
    code.scopes(innermost).try_for_each(|scope| {
        let form = if scope.caller.is_some() { Form::Inlined } else { Form::Compiled };
        visit(SampledFrame { method: scope.code.method, bci: scope.bci, form })
    })
}

fn walk_unanchored(registers: &Interrupted, stack: &LiveStack, visit: Visit) -> ControlFlow<()> {
    let visit_caller = |return_address: usize, visit: Visit| match caller_at(return_address) {
        Some(code) => visit_compiled(code, return_address - 1, visit),
        None => ControlFlow::Continue(()),
    };
    let mut frame = registers.frame_pointer;
    if let Some(code) = compiled::containing(registers.pc + 1) {
        visit_compiled(code, registers.pc, visit)?;
        // SAFETY: the pc is in this code.
        if let Some(return_address) = unsafe { registers.return_address_without_frame(code.range.start) } {
            visit_caller(return_address, visit)?;
        }
    } else if let Some((return_address, its_frame)) = stack.caller_of_helper(registers) {
        visit_caller(return_address, visit)?;
        frame = its_frame;
    } else {
        return ControlFlow::Continue(());
    }
    while let Some((older, return_address)) = stack.frame_at(frame).filter(|link| caller_at(link.1).is_some()) {
        visit_caller(return_address, visit)?;
        frame = older;
    }
    ControlFlow::Continue(())
}

fn caller_at(word: usize) -> Option<&'static CompiledCode> {
    compiled::containing(word.max(1))
}

/// The part of the native stack that is younger than the youngest anchor.
struct LiveStack(Range<usize>);

impl LiveStack {
    /// Helpers such as `memmove` and `sin` keep small frames.
    const HELPER_WORDS: usize = 128;

    fn word(&self, address: usize) -> Option<usize> {
        // SAFETY: the address is aligned, and on the current thread's stack.
        (self.0.contains(&address) && address.is_multiple_of(8))
            .then(|| unsafe { (address as *const usize).read_volatile() })
    }

    /// The saved frame pointer and the return address, if `frame` could be a frame pointer.
    fn frame_at(&self, frame: usize) -> Option<(usize, usize)> {
        Some((self.word(frame).filter(|&older| older > frame && self.0.contains(&older))?, self.word(frame + 8)?))
    }

    /// Compiled code calls Rust and C helpers without an anchor, and those need not keep frame pointers.
    /// So this searches for the return address, and then for the nearest frame pointer above it,
    /// which the helper has either saved or left alone.
    fn caller_of_helper(&self, registers: &Interrupted) -> Option<(usize, usize)> {
        let words = || self.0.clone().step_by(8).take(Self::HELPER_WORDS).filter_map(|at| Some((at, self.word(at)?)));
        let in_register = registers.link.map(|link| (self.0.start.saturating_sub(1), link));
        let (place, return_address) =
            in_register.into_iter().chain(words()).find(|word| caller_at(word.1).is_some())?;
        let saved = words().take_while(|&(at, _)| at < place).map(|(_, word)| word);
        let frames = saved.chain([registers.frame_pointer]);
        let nearest = frames.filter(|&frame| frame > place && self.frame_at(frame).is_some()).min();
        Some((return_address, nearest.unwrap_or(0)))
    }
}
