//! C function pointers that lead to Rust closures, whatever their signatures.

use super::Registers;
use super::native::{callback_stub, thunk};
use memmap2::{Mmap, MmapMut};
use std::io;

/// The code at the start of a thunk, which its word and its target follow.
const THUNK_CODE: usize = 16;

/// It is given the argument registers, to leave the results in, and the first argument on the stack.
type Handler = Box<dyn Fn(&mut Registers, *const u64) + Send + Sync>;

pub struct Callback {
    /// Linux brings the instruction cache up to date when it first makes a new page executable.
    page: Mmap,
    _handler: Box<Handler>,
}

impl Callback {
    pub fn new(handler: Handler) -> io::Result<Callback> {
        let handler = Box::new(handler);
        let bytes = thunk_to(callback_stub as *const () as usize, &raw const *handler as usize);
        let mut page = MmapMut::map_anon(bytes.len())?;
        page.copy_from_slice(&bytes);
        Ok(Callback { page: page.make_exec()?, _handler: handler })
    }

    pub fn address(&self) -> usize {
        self.page.as_ptr() as usize
    }
}

/// Machine code that jumps to `target`, with `word` in a register that carries no argument.
pub(super) fn thunk_to(target: usize, word: usize) -> Vec<u8> {
    // SAFETY: `thunk` is that many bytes of readable code.
    let code = unsafe { std::slice::from_raw_parts(thunk as *const u8, THUNK_CODE) };
    [code, &word.to_ne_bytes(), &target.to_ne_bytes()].concat()
}

pub(super) extern "C" fn run(handler: &Handler, registers: &mut Registers, stack: *const u64) {
    handler(registers, stack)
}

#[test]
fn a_callback_sees_each_argument_and_sets_each_result() {
    use super::Place::{Extra, Float, Integer, Stack};
    use super::native::{FLOAT_REGISTERS, INTEGER_REGISTERS};
    let places = || (0..INTEGER_REGISTERS).map(Integer).chain((0..FLOAT_REGISTERS).map(Float)).chain([Extra]);
    let results = [Integer(0), Integer(1), Float(0), Float(1)];
    let callback = Callback::new(Box::new(move |registers, stack| {
        // SAFETY: the call below has three words on the stack.
        let all = places().map(|place| registers.get(place)).chain(unsafe { *stack.cast::<[u64; 3]>() });
        let in_order = all.zip(1..).all(|(bits, expected)| bits == expected);
        results.into_iter().zip(100..).for_each(|(place, bits)| registers.set(place, bits * u64::from(in_order)));
    }));
    let mut arguments = super::CArguments::default();
    places().chain((0..3).map(Stack)).zip(1..).for_each(|(place, bits)| arguments.set(place, bits));
    // SAFETY: a callback takes any arguments.
    let returned = unsafe { arguments.call(callback.as_ref().unwrap().address()) };
    assert_eq!(results.map(|place| returned.get(place)), [100, 101, 102, 103]);
}
