//! The interpreter's state between instructions, and the moves that several instructions share.

use crate::arch;
use crate::code::{Instruction, Register};
use crate::object::{AnySlot, CallSite, Class, Code, Frame, Kind, Method, Obj, bump, layout};
use crate::thread::Thread;
use std::hint::cold_path;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The compiler hears of a method after its first call, and then after each batch of these.
const CALL_BATCH: u32 = 64;
pub(super) const ITERATION_BATCH: u32 = 128;

/// With `PROFILE`, instructions also count what the compiler wants to know.
#[derive(Clone, Copy)]
pub(super) struct Machine<const PROFILE: bool> {
    pub it: &'static Instruction,
    /// Always the thread's top frame as well.
    pub frame: Frame,
    pub t: &'static Thread,
    /// The frame beneath the oldest that this run of the interpreter owns.
    pub floor: Frame,
}

pub(super) enum Flow {
    /// On to the following instruction.
    Next,
    /// The step has set the machine to another place.
    Moved,
    /// A simple call site's callee has machine code.
    Compiled(&'static Method),
}

/// Why the driver must take over. Steps never reach a safepoint or throw; the driver does that for them.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The instruction has done nothing yet, and needs its slow path.
    Slow,
    /// The same for a linked call.
    Call,
    /// Compiled code has thrown.
    Thrown,
    Null,
    Bounds,
    ZeroDivisor,
    /// The frame above the floor is at a return.
    Return,
    Poll,
    /// At the start of a method, or at a loop's header, that the compiler should hear of.
    HotCall,
    HotLoop,
    /// At a probe that a debugger watches.
    Probe,
}

pub(super) type Outcome = Result<Flow, Stop>;

/// Counts a call, and says whether the compiler should hear of it.
#[inline(always)]
pub(super) fn count_call(code: &Code) -> bool {
    bump(&code.calls) % CALL_BATCH == 1
}

#[inline(always)]
pub(super) fn class_in(word: u32) -> &'static Class {
    // SAFETY: used only on the words that linking stores, whose classes the method keeps loaded.
    unsafe { Class::from_word(word) }
}

#[inline(always)]
pub(super) fn require(holds: bool, otherwise: Stop) -> Result<(), Stop> {
    if holds {
        return Ok(());
    }
    cold_path();
    Err(otherwise)
}

/// `None` for what takes a search: arrays, and very deep superclasses.
#[inline(always)]
pub(super) fn is_subtype(class: &Class, of: &Class) -> Option<bool> {
    match class.display.get(of.depth as usize) {
        Some(&word) => Some(word == of.word()),
        None if class == of => Some(true),
        None => of.is_interface().then(|| class.interface_entry(of).is_some()),
    }
}

impl<const PROFILE: bool> Machine<PROFILE> {
    /// Leaves the state where the driver, the collector and stack walks read it.
    #[inline(always)]
    pub fn stop(self, reason: Stop) -> Stop {
        self.frame.set_instruction(self.it);
        reason
    }

    #[inline(always)]
    pub fn move_by(&mut self, distance: isize) {
        // SAFETY: every method's code ends in a jump, a return or a throw, and its jumps stay within it.
        self.it = unsafe { &*std::ptr::from_ref(self.it).offset(distance) };
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.move_by(1);
    }

    #[inline(always)]
    pub fn jump(&mut self) -> Outcome {
        self.move_by(self.it.low() as i32 as isize);
        Ok(Flow::Moved)
    }

    #[inline(always)]
    pub fn go_to(&mut self, code: &'static Code, pc: u32) {
        // SAFETY: the translator names only instructions that exist.
        self.it = unsafe { &*code.instructions.as_ptr().add(pc as usize) };
    }

    #[inline(always)]
    pub fn branch(&mut self, is_taken: bool) -> Outcome {
        let it = self.it;
        if is_taken {
            // Keeps this a branch: after a conditional move, every later instruction would wait for the condition.
            std::hint::black_box(());
            self.jump()?;
        }
        if PROFILE {
            it.count_branch(is_taken);
        }
        Ok(if is_taken { Flow::Moved } else { Flow::Next })
    }

    #[inline(always)]
    pub fn poll(&self) -> Outcome {
        require(arch::stack_pointer() >= self.t.limit.load(Relaxed), Stop::Poll).map(|()| Flow::Moved)
    }

    #[inline(always)]
    pub fn a(&self) -> u64 {
        self.frame.get(self.it.a)
    }

    #[inline(always)]
    pub fn b(&self) -> u64 {
        self.frame.get(self.it.b)
    }

    #[inline(always)]
    pub fn c(&self) -> u64 {
        self.frame.get(self.it.c)
    }

    /// Ends an instruction with its result.
    #[inline(always)]
    pub fn give(&self, bits: u64) -> Outcome {
        self.frame.set(self.it.a, bits);
        Ok(Flow::Next)
    }

    #[inline(always)]
    pub fn give_obj(&self, object: Obj) -> Outcome {
        self.give(object.address() as u64)
    }

    #[inline(always)]
    pub fn non_null(&self, register: Register) -> Result<Obj, Stop> {
        let object = self.frame.obj(register);
        require(!object.is_null(), Stop::Null).map(|()| object)
    }

    /// The array in b, and its length.
    #[inline(always)]
    pub fn array(&self) -> Result<(Obj, u32), Stop> {
        let array = self.non_null(self.it.b)?;
        // SAFETY: used only by instructions whose operand the verifier has found to be an array.
        Ok((array, unsafe { array.length_unchecked() } as u32))
    }

    /// Element c of the array in b.
    #[inline(always)]
    pub fn element(&self, kind: Kind) -> Result<AnySlot, Stop> {
        let ((array, length), index) = (self.array()?, self.c() as u32);
        require(index < length, Stop::Bounds)?;
        // SAFETY: the index is in bounds, and the verifier has checked the array's kind against the instruction.
        Ok(unsafe { AnySlot::of(array, layout::element_offset(index as usize, kind), kind) })
    }

    #[inline(always)]
    pub fn field(&self, kind: Kind) -> Result<AnySlot, Stop> {
        let holder = self.non_null(self.it.b)?;
        // SAFETY: the verifier has checked the holder's class, and linking chose the offset and the instruction.
        Ok(unsafe { AnySlot::of(holder, self.it.low() as usize, kind) })
    }

    #[inline(always)]
    pub fn static_field(&self, kind: Kind) -> AnySlot {
        let data = self.it.data();
        // SAFETY: an initialised class has its mirror, and linking chose the offset and the instruction.
        unsafe { AnySlot::of((*class_in((data >> 32) as u32).mirror.load(Acquire)).get(), data as u32 as usize, kind) }
    }

    #[inline(always)]
    pub fn get(&self, slot: AnySlot) -> Outcome {
        self.give(slot.bits())
    }

    #[inline(always)]
    pub fn put(&self, slot: AnySlot) -> Outcome {
        self.frame.store(self.it.a, slot);
        Ok(Flow::Next)
    }

    /// Takes an object of the instruction's class from the thread's buffer, if it fits. `length` is for an array.
    #[inline(always)]
    pub fn allocate(&self, length: Option<u32>) -> Outcome {
        let low = self.it.low();
        let size = length.map_or(low as usize, |length| layout::array_size(length as usize, low));
        let address = self.t.tlab.bump(size).ok_or(Stop::Slow)?;
        // SAFETY: the buffer's memory is zeroed, and linking stored the class with its size or its elements'.
        self.give_obj(unsafe { Obj::create(address, self.it.high(), length) })
    }

    /// Whether b is an instance of the instruction's class; `None` if it is null.
    #[inline(always)]
    pub fn is_instance(&self) -> Result<Option<bool>, Stop> {
        let object = self.frame.obj(self.it.b);
        let word = if object.is_null() { 0 } else { object.class_word() };
        if PROFILE {
            self.it.see_class(word);
        }
        match word {
            0 => Ok(None),
            _ if word == self.it.low() => Ok(Some(true)),
            _ => is_subtype(object.class(), class_in(self.it.low())).ok_or(Stop::Slow).map(Some),
        }
    }

    #[inline(always)]
    pub fn site(&self) -> &'static CallSite {
        // SAFETY: used only for linked calls.
        unsafe { CallSite::of(self.it) }
    }

    /// Enters a callee that has run before. `count` is called unless the call is left to the driver.
    #[inline(always)]
    pub fn call(&mut self, site: &CallSite, method: &'static Method, count: impl FnOnce()) -> Outcome {
        if PROFILE && method.is_compiled() {
            require(site.is_simple, Stop::Call)?;
            count();
            return Ok(Flow::Compiled(method));
        }
        let (caller, start, code) = (self.frame, self.frame.end(), method.code.get().ok_or(Stop::Call)?);
        require(start + Frame::size(code) <= self.t.stack.limit, Stop::Call)?;
        if PROFILE {
            count();
        }
        caller.set_instruction(self.it);
        // SAFETY: the frame fits above the youngest one.
        self.frame = unsafe { Frame::push(start, caller, code) };
        self.t.stack.publish(self.frame);
        // SAFETY: the method has code, and a step reaches no safepoint.
        self.it = unsafe { method.code.start() };
        copy_arguments(site, caller, self.frame);
        require(!(PROFILE && count_call(code)), Stop::HotCall)?;
        self.poll()
    }

    /// The same for an instance method.
    #[inline(always)]
    pub fn call_on(
        &mut self,
        receiver: Obj,
        site: &CallSite,
        method: &'static Method,
        count: impl FnOnce(),
    ) -> Outcome {
        // SAFETY: the method was selected for this receiver.
        let Some(bits) = (unsafe { method.getter.answer(receiver) }) else { return self.call(site, method, count) };
        if PROFILE {
            count();
        }
        self.give(bits)
    }

    /// Pops the frame, unless it is the last.
    #[inline(always)]
    pub fn leave(&mut self) -> Result<(), Stop> {
        let caller = self.frame.caller();
        require(caller != self.floor, Stop::Return)?;
        self.t.stack.publish(caller);
        (self.frame, self.it) = (caller, caller.instruction());
        Ok(())
    }
}

/// Copies two at a time, which may be one too many: the stack has room beyond its limit.
#[inline(always)]
fn copy_arguments(site: &CallSite, caller: Frame, callee: Frame) {
    let copy = |place: usize, argument: Register| callee.set(place as Register, caller.get(argument));
    let ([first, second, third, fourth], count) = (site.first_arguments, site.arguments.len());
    copy(0, first);
    copy(1, second);
    if count > 2 {
        copy(2, third);
        copy(3, fourth);
        for (place, &argument) in site.arguments.iter().enumerate().skip(4) {
            copy(place, argument);
            // Keeps the loop small.
            std::hint::black_box(());
        }
    }
}
