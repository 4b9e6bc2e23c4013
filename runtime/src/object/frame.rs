//! An interpreter frame.
//!
//! ```text
//! | caller | code | instruction | register 0 | register 1 | ... |  the callee's frame ...
//!                               ^ Frame
//! ```
//! Frames lie on a stack of their own, which grows upward.

use super::{AnySlot, Code, Obj, Root};
use crate::code::{Instruction, Pc, Register};

#[repr(C)]
struct Header {
    caller: Frame,
    code: &'static Code,
    /// Current only while the frame is not the one being run.
    instruction: *const Instruction,
}

/// A frame that has been pushed and not yet popped, or the floor beneath all frames. Its registers
/// are reached through raw pointers only, since the collector writes to them. The accessors are for running the
/// frame's own code, which is verified, and stay within this crate.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Frame(*mut u64);

impl Frame {
    pub const FLOOR: Frame = Frame(std::ptr::null_mut());
    pub const HEADER_SIZE: usize = size_of::<Header>();

    /// Makes a frame at `start`, about to run `code`'s first instruction. Its registers are unset.
    ///
    /// # Safety
    /// [`Frame::size`] bytes from `start` on are free, and stay so until the frame is popped.
    #[inline(always)]
    pub(crate) unsafe fn push(start: usize, caller: Frame, code: &'static Code) -> Frame {
        // SAFETY: the caller's promise.
        unsafe { (start as *mut Header).write(Header { caller, code, instruction: code.instructions.as_ptr() }) };
        Frame((start + Frame::HEADER_SIZE) as *mut u64)
    }

    #[inline(always)]
    pub(crate) fn size(code: &Code) -> usize {
        Frame::HEADER_SIZE + code.register_count * 8
    }

    /// The address just past the frame.
    #[inline(always)]
    pub(crate) fn end(self) -> usize {
        self.0 as usize + self.code().register_count * 8
    }

    #[inline(always)]
    fn header(self) -> *mut Header {
        self.0.cast::<Header>().wrapping_sub(1)
    }

    #[inline(always)]
    pub(crate) fn caller(self) -> Frame {
        // SAFETY: here and below, the frame is live, so `push` has written its header.
        unsafe { (*self.header()).caller }
    }

    #[inline(always)]
    pub(crate) fn code(self) -> &'static Code {
        // SAFETY: as above.
        unsafe { (*self.header()).code }
    }

    #[inline(always)]
    pub(crate) fn instruction(self) -> &'static Instruction {
        // SAFETY: as above; the pointer is always into the frame's code.
        unsafe { &*(*self.header()).instruction }
    }

    #[inline(always)]
    pub(crate) fn set_instruction(self, instruction: *const Instruction) {
        // SAFETY: as above.
        unsafe { (*self.header()).instruction = instruction }
    }

    pub(crate) fn pc(self) -> Pc {
        // SAFETY: as above.
        let distance = unsafe { (*self.header()).instruction } as usize - self.code().instructions.as_ptr() as usize;
        (distance / size_of::<Instruction>()) as Pc
    }

    pub(crate) fn set_pc(self, pc: Pc) {
        self.set_instruction(&raw const self.code().instructions[pc as usize]);
    }

    /// Ends the instruction that the frame is at, whose result this is if it has one.
    pub(crate) fn complete_instruction(self, result: u64) {
        if let Some(register) = self.code().result_register(self.pc()) {
            self.set(register, result);
        }
        self.set_pc(self.pc() + 1);
    }

    pub(crate) fn registers(self) -> *const u64 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn get(self, register: Register) -> u64 {
        // SAFETY: the translator counts every register that the frame's code names.
        unsafe { *self.0.add(register.into()) }
    }

    #[inline(always)]
    pub(crate) fn set(self, register: Register, bits: u64) {
        // SAFETY: as in `get`.
        unsafe { *self.0.add(register.into()) = bits }
    }

    #[inline(always)]
    pub(crate) fn int(self, register: Register) -> i32 {
        self.get(register) as i32
    }

    #[inline(always)]
    pub(crate) fn obj(self, register: Register) -> Obj {
        debug_assert!(usize::from(register) < self.code().register_count);
        // SAFETY: verified code reads a register as a reference only where the collector updates it.
        unsafe { Obj::at(self.get(register) as usize) }
    }

    #[inline(always)]
    pub(crate) fn set_obj(self, register: Register, object: Obj) {
        self.set(register, object.address() as u64);
    }

    /// Writes a register to a slot of its kind.
    #[inline(always)]
    pub(crate) fn store(self, register: Register, slot: AnySlot) {
        // SAFETY: verified code stores a register as a reference only if it holds one.
        unsafe { slot.set_bits(self.get(register)) }
    }

    /// Shows the collector the frame's references. Locals stay alive as long as they are in
    /// place, as people who debug expect; what the operand stack has used up does not.
    pub(crate) fn visit_roots(self, has_callee_frame: bool, visit: &mut dyn FnMut(&Root)) {
        let (code, pc) = (self.code(), self.pc());
        let live = if has_callee_frame { code.live_across(pc) } else { code.live_before(pc) };
        for register in
            code.references_before(pc).iter().filter(|&register| usize::from(register) < code.register_count)
        {
            if register >= code.first_stack_register && !live.contains(register) {
                // A later collection may count it again, if the callee's frame has moved to compiled code.
                self.set(register, 0);
            } else {
                // SAFETY: a register that holds a reference has a root's layout.
                visit(unsafe { &*self.0.add(register.into()).cast::<Root>() });
            }
        }
    }
}
