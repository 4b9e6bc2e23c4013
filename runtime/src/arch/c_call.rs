//! Calls to C functions whose signatures are known only at run time.
//!
//! Both processors fill integer and float registers separately, and give each further argument a word of the stack.

use super::native::{FLOAT_REGISTERS, INTEGER_REGISTERS, call_stub};
use smallvec::SmallVec;

/// Where an argument or a result travels. Registers are counted in the order in which the convention fills them.
#[derive(Clone, Copy)]
pub enum Place {
    Integer(usize),
    Float(usize),
    /// The count of a variadic call's floats on x86_64, and the address for a large result on aarch64.
    Extra,
    /// In words from the stack pointer.
    Stack(usize),
}

/// A call's arguments, whose places its results then take. A signature says which mean something, and how much of each.
#[derive(Default)]
#[repr(C)]
pub struct Registers {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
    extra: u64,
}

impl Registers {
    #[inline]
    pub fn get(&self, place: Place) -> u64 {
        match place {
            Place::Integer(index) => self.integers[index],
            Place::Float(index) => self.floats[index],
            Place::Extra => self.extra,
            Place::Stack(_) => unreachable!("the stack is not a register"),
        }
    }

    #[inline]
    pub fn set(&mut self, place: Place, bits: u64) {
        match place {
            Place::Integer(index) => self.integers[index] = bits,
            Place::Float(index) => self.floats[index] = bits,
            Place::Extra => self.extra = bits,
            Place::Stack(_) => unreachable!("the stack is not a register"),
        }
    }
}

/// The arguments of one call to C, sorted into registers and stack words as they are added.
#[derive(Default)]
pub struct CArguments {
    registers: Registers,
    integers_used: usize,
    floats_used: usize,
    stack: SmallVec<[u64; 8]>,
}

impl CArguments {
    #[inline]
    pub fn push_integer(&mut self, bits: u64) {
        match self.registers.integers.get_mut(self.integers_used) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.integers_used += 1;
    }

    #[inline]
    pub fn push_float(&mut self, bits: u64) {
        match self.registers.floats.get_mut(self.floats_used) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        self.floats_used += 1;
    }

    /// For a caller that has sorted the arguments itself.
    pub fn set(&mut self, place: Place, bits: u64) {
        let Place::Stack(word) = place else { return self.registers.set(place, bits) };
        self.stack.resize(self.stack.len().max(word + 1), 0);
        self.stack[word] = bits;
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[inline]
    pub unsafe fn call(&mut self, function: usize) -> &Registers {
        // SAFETY: the caller's promise; the stub reads just the words that it is told of.
        unsafe { call_stub(&mut self.registers, self.stack.as_ptr(), self.stack.len(), function) };
        &self.registers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::native::VaList;

    unsafe extern "C" fn weigh_list(pairs: u64, _: u64, list: *mut VaList) -> f64 {
        // SAFETY: the test passes that many pairs.
        (0..pairs).fold(0.0, |sum, _| unsafe { sum * 2.0 + (*list).next_integer() as f64 - (*list).next_double() })
    }

    #[unsafe(naked)]
    unsafe extern "C" fn weigh() {
        crate::forward_variadic!(2, weigh_list)
    }

    #[test]
    fn mixed_arguments_keep_their_order_in_registers_and_on_the_stack() {
        for pairs in 0..14 {
            let mut arguments = CArguments::default();
            arguments.push_integer(pairs);
            arguments.push_integer(0);
            let mut expected = 0.0;
            for pair in 0..pairs {
                arguments.push_integer(pair * 7);
                arguments.push_float((pair as f64 / 4.0).to_bits());
                expected = expected * 2.0 + (pair * 7) as f64 - pair as f64 / 4.0;
            }
            // SAFETY: these are the arguments that `weigh` reads.
            let result = unsafe { arguments.call(weigh as *const () as usize) };
            assert_eq!(f64::from_bits(result.get(Place::Float(0))), expected);
        }
    }
}
