//! Methods of the class library that become single instructions.
//!
//! The call and the method's own body get the same instruction, so that a direct call, a method
//! handle and both tiers agree to the last bit.

use super::Translator;
use super::stack::Place;
use crate::code::{Binary, Op, Unary};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The library's methods whose calls become instructions, unless an agent may have changed them.
#[derive(Clone, Copy)]
pub enum Elided {
    Arithmetic,
    ObjectConstructor,
}

static STAY_CALLS: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

impl Elided {
    pub fn of(class: &str, name: &str, descriptor: &str) -> Option<Elided> {
        match (class, name) {
            ("java/lang/Object", "<init>") => Some(Elided::ObjectConstructor),
            ("java/lang/Math" | "java/lang/StrictMath", "fma") => Some(Elided::Arithmetic),
            _ => arithmetic(class, name, descriptor).map(|_| Elided::Arithmetic),
        }
    }

    pub fn is_allowed(self) -> bool {
        !STAY_CALLS[self as usize].load(Relaxed)
    }

    /// In what is translated from now on, these calls stay calls.
    pub fn forbid(self) {
        STAY_CALLS[self as usize].store(true, Relaxed);
    }
}

#[derive(Clone, Copy)]
enum Arithmetic {
    Unary(Unary),
    Binary(Binary),
}

fn arithmetic(class: &str, name: &str, descriptor: &str) -> Option<Arithmetic> {
    use {Binary::*, Unary::*};
    let (unary, binary) = (Arithmetic::Unary, Arithmetic::Binary);
    Some(match (class.strip_prefix("java/lang/")?, name, descriptor) {
        ("Math" | "StrictMath", "sqrt", "(D)D") => unary(Sqrt),
        ("Math" | "StrictMath", "floor", "(D)D") => unary(Floor),
        ("Math" | "StrictMath", "ceil", "(D)D") => unary(Ceil),
        ("Math" | "StrictMath", "rint", "(D)D") => unary(Rint),
        ("Math", "sin", "(D)D") => unary(Sin),
        ("Math", "cos", "(D)D") => unary(Cos),
        ("Math", "tan", "(D)D") => unary(Tan),
        ("Math", "exp", "(D)D") => unary(Exp),
        ("Math", "log", "(D)D") => unary(Log),
        ("Math", "log10", "(D)D") => unary(Log10),
        ("Math", "abs", "(F)F") => unary(FAbs),
        ("Math", "abs", "(D)D") => unary(DAbs),
        ("Math", "pow", "(DD)D") => binary(Pow),
        ("Math", "min", "(II)I") => binary(IMin),
        ("Math", "max", "(II)I") => binary(IMax),
        ("Math", "min", "(JJ)J") => binary(LMin),
        ("Math", "max", "(JJ)J") => binary(LMax),
        ("Math", "multiplyHigh", "(JJ)J") => binary(MulHigh),
        ("Float", "floatToRawIntBits", "(F)I") => unary(FloatToBits),
        ("Float", "intBitsToFloat", "(I)F") => unary(BitsToFloat),
        ("Double", "doubleToRawLongBits", "(D)J") => unary(DoubleToBits),
        ("Double", "longBitsToDouble", "(J)D") => unary(BitsToDouble),
        ("Integer", "bitCount", "(I)I") => unary(IBitCount),
        ("Integer", "numberOfLeadingZeros", "(I)I") => unary(ILeadingZeros),
        ("Integer", "numberOfTrailingZeros", "(I)I") => unary(ITrailingZeros),
        ("Integer", "reverseBytes", "(I)I") => unary(IReverseBytes),
        ("Long", "bitCount", "(J)I") => unary(LBitCount),
        ("Long", "numberOfLeadingZeros", "(J)I") => unary(LLeadingZeros),
        ("Long", "numberOfTrailingZeros", "(J)I") => unary(LTrailingZeros),
        ("Long", "reverseBytes", "(J)J") => unary(LReverseBytes),
        _ => return None,
    })
}

impl Translator<'_> {
    /// Translates a static call, if it is to one of these methods.
    pub(super) fn library_call(&mut self, class: &str, name: &str, descriptor: &str) -> bool {
        match arithmetic(class, name, descriptor) {
            Some(Arithmetic::Unary(operation)) => self.unary(operation),
            Some(Arithmetic::Binary(operation)) => self.binary(operation),
            None => return false,
        }
        true
    }

    /// Translates the whole method, if it is one of these.
    pub(super) fn library_method_body(&mut self) -> bool {
        let source = self.source;
        if !source.is_trusted || arithmetic(source.class, source.name, source.descriptor).is_none() {
            return false;
        }
        (0..).zip(source.parameters).for_each(|(register, &kind)| self.push(kind, Place::Register(register)));
        self.library_call(source.class, source.name, source.descriptor);
        let result = self.pop();
        self.emit(Op::Return, [0, result, 0], 0, crate::classfile::Kind::Void);
        true
    }
}
