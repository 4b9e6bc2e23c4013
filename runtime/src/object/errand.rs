//! An instruction that compiled code leaves to the runtime, in the guise of a method.
//!
//! An instruction that has never run is not linked, and only running it may link it. Compiled code that must not exit
//! there calls an *errand* instead: a static method that takes the instruction's inputs and returns its result. It has
//! no frame, so exceptions, stack traces and deoptimization treat the instruction like any call.

use super::{Body, Code, Hints, Kind, Method};
use crate::classfile::Access;
use crate::code::Pc;
use std::sync::atomic::AtomicU32;

#[repr(C)]
pub struct Errand {
    method: Method,
    pub code: &'static Code,
    pub pc: Pc,
    pub runs: AtomicU32,
}

impl Errand {
    pub(super) fn new(code: &'static Code, pc: Pc, inputs: impl Iterator<Item = Kind>) -> Errand {
        let mut method =
            Method::new(code.method.class, "<errand>", "()V", Access::STATIC, 0, Body::Errand, Hints::empty());
        (method.parameters, method.result) = (inputs.collect(), code.note(pc).result);
        Errand { method, code, pc, runs: AtomicU32::new(0) }
    }

    /// # Safety
    /// The method has come from [`Code::errand`], as has every one whose body is [`Body::Errand`].
    pub unsafe fn of(method: &Method) -> &Errand {
        // SAFETY: the caller's promise; the method is the errand's first field.
        unsafe { &*(method.address() as *const Errand) }
    }
}
