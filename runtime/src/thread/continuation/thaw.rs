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
    let ((code, return_address), words) = (record.machine_code(), record.words);
    if !t.has_native_room(arch::stack_pointer() - words.length() * WORD) {
        return None;
    }
    let first_slot = words.length() - code.slots_below_frame / WORD;
    for (place, &slot) in (1..).zip(code.reference_slots(return_address)) {
        words.set(first_slot + usize::from(slot), record.references.get(place).address() as u64);
    }
    if code.invalid.load(Relaxed) {
        t.expect_invalid_frame();
    }
    Some(SavedFrame { code, record })
}

#[inline]
fn interpreted(t: &Thread, record: Record) -> Option<Frame> {
    let (code, start) = (record.code(), t.stack.free());
    if start + Frame::size(code) > t.stack.reserve_limit() {
        return None;
    }
    // SAFETY: the frame fits, and the record has its registers.
    let frame = unsafe {
        let frame = Frame::push(start, t.stack.top.get(), code);
        frame
            .registers()
            .cast_mut()
            .copy_from(record.words.part(1, code.register_count).address() as _, code.register_count);
        frame
    };
    frame.set_pc(record.detail as Pc);
    let mut references = record.references.values();
    frame.visit_roots(true, &mut |root| root.set(references.next().expect("the same registers as when it parked")));
    Some(frame)
}
