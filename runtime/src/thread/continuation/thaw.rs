//! Resuming: taking a continuation's parked frames back, one at a time.

use super::Entry;
use super::chunk::{Chunk, Form, Record};
use crate::arch::{self, ResultRegisters};
use crate::code::Pc;
use crate::object::compiled::CompiledCode;
use crate::object::{Frame, Obj};
use crate::thread::stack::Run;
use crate::thread::{Thread, needs};
use std::sync::atomic::Ordering::Relaxed;

const WORD: usize = size_of::<u64>();

/// A frame that is no longer parked. It must go on before the next safepoint.
pub(crate) enum Thawed {
    /// It lies above the youngest frame, and is at the call that has to return.
    Interpreted(Frame),
    Compiled(SavedFrame),
    /// There is nothing to run, and the outcome goes to the next frame.
    Passed,
}

pub(crate) struct SavedFrame {
    pub code: &'static CompiledCode,
    record: Record,
}

impl SavedFrame {
    /// Goes on as if the frame's call had returned `result`, or thrown the pending exception.
    #[inline]
    pub fn run(self, t: &Thread, result: u64) -> ResultRegisters {
        let (start, lead) = (self.record.words.address() as *const u64, self.record.detail as usize);
        let (frame, words) = (start.wrapping_add(lead), self.record.words.length() - lead);
        let preserved = if lead > 1 { start } else { std::ptr::null() };
        // SAFETY: the record is such a frame, and `thaw` has brought its references up to date.
        t.anchored(Run::Entered, || unsafe { arch::into_saved_frame(frame, words, t.address(), result, preserved) })
    }
}

impl Entry {
    /// Takes the youngest parked frame, if any is left. A safepoint only if it does not fit, and is [`Thawed::Passed`].
    #[inline]
    pub(crate) fn thaw(&self, t: &'static Thread) -> Option<Thawed> {
        let mut chunk = Chunk::of(self.continuation())?;
        let record = chunk.pop()?;
        let thawed = match record.form {
            Form::Compiled => compiled(t, record).map(Thawed::Compiled),
            Form::Interpreted => interpreted(t, record).map(Thawed::Interpreted),
            Form::Native => Some(Thawed::Passed),
            Form::Held | Form::Awaited => unreachable!("a continuation takes its monitors first"),
        };
        record.references.slots().for_each(|slot| slot.set(Obj::NULL));
        chunk.commit();
        Some(thawed.unwrap_or_else(|| {
            t.take_pending();
            (needs().throw_stack_overflow)(t);
            Thawed::Passed
        }))
    }
}

#[inline]
fn compiled(t: &Thread, record: Record) -> Option<SavedFrame> {
    if !t.has_native_room(arch::stack_pointer().saturating_sub(record.words.length() * WORD)) {
        return None;
    }
    let code = update_references(record);
    if code.invalid.load(Relaxed) {
        t.expect_invalid_frame();
    }
    Some(SavedFrame { code, record })
}

/// Writes a compiled frame's references into its slots, and gives its code.
#[inline]
pub(super) fn update_references(record: Record) -> &'static CompiledCode {
    let (code, return_address) = record.machine_code();
    let first_slot = record.words.length() - code.slots_below_frame / WORD;
    for (place, &slot) in (1..).zip(code.reference_slots(return_address)) {
        record.words.set(first_slot + usize::from(slot), record.references.get(place).address() as u64);
    }
    code
}

#[inline]
fn interpreted(t: &Thread, record: Record) -> Option<Frame> {
    let start = t.stack.free();
    // SAFETY: the frame fits.
    (start + Frame::size(record.code()) <= t.stack.reserve_limit())
        .then(|| unsafe { rebuild(record, start, t.stack.top.get()) })
}

/// # Safety
/// As for [`Frame::push`].
#[inline]
pub(super) unsafe fn rebuild(record: Record, start: usize, caller: Frame) -> Frame {
    let code = record.code();
    let registers = record.words.part(1, code.register_count).address() as *const u64;
    // SAFETY: the caller's promise.
    let frame = unsafe { Frame::push(start, caller, code) };
    // SAFETY: both have this many registers.
    unsafe { frame.registers().cast_mut().copy_from(registers, code.register_count) };
    frame.set_pc(record.detail as Pc);
    let mut references = record.references.values();
    frame.visit_roots(true, &mut |root| root.set(references.next().expect("the same registers as when it parked")));
    frame
}
