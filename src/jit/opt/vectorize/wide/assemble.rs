//! A wide loop's machine code, as a [`Leaf`].
//!
//! ```text
//!     load the bases, and make what the loop does not change
//!     while counter < stop - (vectors - 1) * lanes: several vectors
//!     while counter < stop: one vector
//!     store the results, and leave
//!     constants
//! ```

use super::BYTES;
use super::program::{Input, Program, Register};
use super::vex::{self, Encoded, Form, General, Memory, Operand};
use crate::jit::ir::{Leaf, Value};
use cranelift_entity::SecondaryMap;

/// The first three arguments of a C function.
const BLOCK: General = General(7);
const COUNTER: General = General(6);
const STOP: General = General(2);
/// Those that a C function may destroy. The last serves, one access at a time, the bases that find no other.
const BASES: [General; 5] = [General(0), General(1), General(8), General(9), General(10)];
const SPARE_BASE: General = General(11);
const LOOP_ALIGNMENT: usize = 32;

struct Assembler<'a> {
    program: &'a Program,
    assigned: SecondaryMap<Register, u8>,
    code: Vec<u8>,
    /// The bases come first.
    arguments: Vec<Value>,
    /// Each with the end of the instruction that loads it.
    constants: Vec<([u8; BYTES], usize)>,
}

/// Also gives the values that the leaf wants in its block. `None` if the registers do not suffice.
pub(super) fn assemble(program: &Program, lanes: usize, vectors: usize) -> Option<(Leaf, Vec<Value>)> {
    let order = program.schedule();
    let (ahead, body) = order.split_at(order.partition_point(|&id| !program.instructions[id].is_in_loop));
    let (code, arguments, constants) = Default::default();
    let mut assembler = Assembler { program, assigned: program.allocate(&order)?, code, arguments, constants };
    assembler.load_bases(body);
    ahead.iter().for_each(|&id| assembler.instruction(id, 0));
    if vectors > 1 {
        let further = ((vectors - 1) * lanes) as i32;
        vex::add(&mut assembler.code, STOP, -further);
        assembler.repeat(body, lanes, vectors, LOOP_ALIGNMENT);
        vex::add(&mut assembler.code, STOP, further);
    }
    assembler.repeat(body, lanes, 1, if vectors > 1 { 1 } else { LOOP_ALIGNMENT });
    Some(assembler.finish())
}

impl Assembler<'_> {
    /// Its number in the block.
    fn argument(&mut self, value: Value) -> usize {
        self.arguments.iter().position(|&known| known == value).unwrap_or_else(|| {
            self.arguments.push(value);
            self.arguments.len() - 1
        })
    }

    fn load_bases(&mut self, body: &[Register]) {
        for input in body.iter().flat_map(|&id| &self.program.instructions[id].inputs) {
            if let Input::Elements(stream) = input {
                self.argument(stream.base);
            }
        }
        for (index, register) in BASES.into_iter().enumerate().take(self.arguments.len()) {
            vex::load_general(&mut self.code, register, BLOCK, Leaf::offset_of_argument(index));
        }
    }

    fn repeat(&mut self, body: &[Register], lanes: usize, vectors: usize, alignment: usize) {
        let skip = vex::compare_and_jump(&mut self.code, [COUNTER, STOP], false);
        vex::align(&mut self.code, alignment);
        let start = self.code.len();
        for vector in 0..vectors {
            body.iter().for_each(|&id| self.instruction(id, vector * lanes));
            for &(carried, next) in &self.program.next {
                self.copy(self.assigned[carried], self.assigned[next]);
            }
        }
        vex::add(&mut self.code, COUNTER, (vectors * lanes) as i32);
        let (again, end) = (vex::compare_and_jump(&mut self.code, [COUNTER, STOP], true), self.code.len());
        vex::aim(&mut self.code, again, start);
        vex::aim(&mut self.code, skip, end);
    }

    fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.whole_move(vex::VMOVDQU, to, Operand::Vector(from));
        }
    }

    fn whole_move(&mut self, opcode: vex::Opcode, register: u8, operand: Operand) {
        Encoded { opcode, is_wide: true, register, second: 0, operand, immediate: None }.write(&mut self.code);
    }

    /// `ahead` is in elements from the counter.
    fn operand(&mut self, input: Input, ahead: usize) -> Operand {
        Operand::Memory(match input {
            Input::Register(register) => return Operand::Vector(self.assigned[register]),
            Input::Constant(_) => Memory::Near(0),
            Input::Argument(value) => {
                Memory::At { base: BLOCK, index: None, offset: Leaf::offset_of_argument(self.argument(value)) }
            }
            Input::Half(vector) => {
                let (count, number) = (self.arguments.len(), self.argument(vector));
                self.arguments.extend((number == count).then_some(vector));
                Memory::At { base: BLOCK, index: None, offset: Leaf::offset_of_argument(number) }
            }
            Input::Elements(stream) => {
                let (index, access) = (self.argument(stream.base), stream.access);
                let base = BASES.get(index).copied().unwrap_or_else(|| {
                    vex::load_general(&mut self.code, SPARE_BASE, BLOCK, Leaf::offset_of_argument(index));
                    SPARE_BASE
                });
                let offset = access.offset + (ahead << access.shift) as i32;
                Memory::At { base, index: Some((COUNTER, access.shift)), offset }
            }
        })
    }

    fn instruction(&mut self, id: Register, ahead: usize) {
        use Operand::Vector;
        let (instruction, result) = (&self.program.instructions[id], self.assigned[id]);
        let operands: Vec<Operand> = instruction.inputs.iter().map(|&input| self.operand(input, ahead)).collect();
        let mut immediate = instruction.immediate;
        let (register, second, operand) = match (instruction.opcode.form, &operands[..]) {
            (Form::Usual, &[only]) => (result, 0, only),
            (Form::Usual, &[Vector(a), b]) => (result, a, b),
            (Form::Usual, &[Vector(a), b, Vector(mask)]) => {
                immediate = Some(mask << 4);
                (result, a, b)
            }
            (Form::Accumulating, &[Vector(a), b, Vector(sum)]) => {
                self.copy(result, sum);
                (result, a, b)
            }
            (Form::Outward, &[Vector(from)]) => (from, 0, Vector(result)),
            (Form::Outward, &[Vector(from), to]) => (from, 0, to),
            (Form::Extended(extension), &[only]) => (extension, result, only),
            _ => unreachable!("an instruction has the operands of its form"),
        };
        let (opcode, is_wide) = (instruction.opcode, instruction.is_wide);
        Encoded { opcode, is_wide, register, second, operand, immediate }.write(&mut self.code);
        if let [Input::Constant(bytes)] = instruction.inputs[..] {
            self.constants.push((bytes, self.code.len()));
        }
    }

    fn finish(mut self) -> (Leaf, Vec<Value>) {
        let results = &self.program.results;
        for (index, &result) in results.iter().enumerate() {
            let place = Memory::At { base: BLOCK, index: None, offset: (index * BYTES) as i32 };
            self.whole_move(vex::VMOVDQU_OUT, self.assigned[result], Operand::Memory(place));
        }
        self.code.extend(vex::LEAVE);
        vex::align(&mut self.code, BYTES);
        let pool = self.code.len();
        for (bytes, user) in self.constants {
            let known = self.code[pool..].chunks(BYTES).position(|known| known == bytes);
            let place = known.map_or(self.code.len(), |index| pool + index * BYTES);
            self.code.extend(bytes.iter().filter(|_| known.is_none()));
            vex::aim(&mut self.code, user, place);
        }
        (Leaf { code: self.code, result_bytes: results.len() * BYTES }, self.arguments)
    }
}
