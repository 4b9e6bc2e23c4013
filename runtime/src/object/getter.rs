//! Methods that only return a field of their receiver. They make up a good part of all calls, and the
//! interpreter answers them without a frame.

use super::{AnySlot, Kind, Obj};
use crate::code::{Op, RegisterCode};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Zero, or the field's offset above two bits that say how to read it.
#[derive(Default)]
pub struct Getter(AtomicU32);

const FORMS: [Op; 4] = [Op::GetField32, Op::GetFieldRef, Op::GetFieldByte, Op::GetField64];

impl Getter {
    /// Looks at an instance method's code, whose first instruction has just been linked.
    pub fn recognize(&self, code: &RegisterCode) {
        if let [get, last] = &*code.instructions
            && (get.b, last.op(), last.b) == (0, Op::Return, get.a)
            && let Some(form) = FORMS.iter().position(|&op| op == get.op())
        {
            self.0.store(get.low() << 2 | form as u32, Relaxed);
        }
    }

    pub(super) fn forget(&self) {
        self.0.store(0, Relaxed);
    }

    /// What the method returns, if it is a getter.
    ///
    /// # Safety
    /// The receiver is an instance of the method's class.
    #[inline(always)]
    pub(crate) unsafe fn answer(&self, receiver: Obj) -> Option<u64> {
        let word = Some(self.0.load(Relaxed)).filter(|&word| word != 0)?;
        // SAFETY: the caller's promise. Linking chose the offset and the form.
        let read = |kind| unsafe { AnySlot::of(receiver, word as usize >> 2, kind) }.bits();
        Some(match word & 3 {
            0 => read(Kind::Int),
            1 => read(Kind::Reference),
            2 => read(Kind::Byte),
            _ => read(Kind::Long),
        })
    }
}
