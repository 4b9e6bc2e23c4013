//! A wide loop's instructions before they have registers, and the choice of those.

use super::BYTES;
use super::vex::{self, Form, Opcode};
use crate::jit::ir::Value;
use crate::jit::opt::vectorize::kernel::Stream;
use bromo_runtime::object::Kind;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

const MACHINE_REGISTERS: u32 = 16;

/// The result of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) struct Register(u32);
entity_impl!(Register);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    Register(Register),
    Elements(Stream),
    Argument(Value),
    /// One that is a vector.
    Half(Value),
    Constant([u8; BYTES]),
}

#[derive(Clone, PartialEq)]
pub(super) struct Instruction {
    pub opcode: Opcode,
    pub is_wide: bool,
    /// In the assembler's order. What an accumulating instruction adds to comes last.
    pub inputs: SmallVec<[Input; 3]>,
    pub immediate: Option<u8>,
    pub is_in_loop: bool,
}

#[derive(Default)]
pub(super) struct Program {
    pub instructions: PrimaryMap<Register, Instruction>,
    /// Each register that the loop changes, and what it takes at the end of an iteration.
    pub next: Vec<(Register, Register)>,
    pub results: Vec<Register>,
    carried: Vec<Register>,
    /// Whether what the loop does not change is made once, and kept in a register. If not, each use makes it again.
    keeps_fixed: bool,
}

impl Instruction {
    fn registers(&self) -> impl Iterator<Item = Register> {
        self.inputs.iter().filter_map(|input| if let Input::Register(it) = input { Some(*it) } else { None })
    }

    pub fn is_store(&self) -> bool {
        self.opcode.form == Form::Outward && matches!(self.inputs.last(), Some(Input::Elements(_)))
    }
}

impl Program {
    pub fn new(keeps_fixed: bool) -> Program {
        Program { keeps_fixed, ..Program::default() }
    }

    pub fn add(&mut self, opcode: Opcode, is_wide: bool, inputs: &[Input], immediate: Option<u8>) -> Register {
        let varies = |input: &Input| match input {
            Input::Register(it) => self.instructions[*it].is_in_loop || self.carried.contains(it),
            other => matches!(other, Input::Elements(_)),
        };
        let is_in_loop = !self.keeps_fixed || inputs.iter().any(varies);
        let instruction = Instruction { opcode, is_wide, inputs: inputs.into(), immediate, is_in_loop };
        let is_equal =
            |it: &(Register, &Instruction)| !is_in_loop && *it.1 == instruction && !self.carried.contains(&it.0);
        self.instructions.iter().find(is_equal).map(|it| it.0).unwrap_or_else(|| self.instructions.push(instruction))
    }

    pub fn constant(&mut self, bytes: [u8; BYTES]) -> Register {
        self.add(vex::VMOVDQU, true, &[Input::Constant(bytes)], None)
    }

    pub fn broadcast(&mut self, lane: Kind, scalar: Value) -> Register {
        let opcodes = [vex::VPBROADCASTB, vex::VPBROADCASTW, vex::VPBROADCASTD, vex::VPBROADCASTQ];
        self.add(opcodes[lane.shift() as usize], true, &[Input::Argument(scalar)], None)
    }

    pub fn halves(&mut self, [low, high]: [Value; 2]) -> Register {
        let low = self.add(vex::VMOVDQU, false, &[Input::Half(low)], None);
        self.add(vex::VINSERTI128, true, &[Input::Register(low), Input::Half(high)], Some(1))
    }

    /// Has an instruction load its second operand itself, where nothing else wants that.
    pub fn read_memory_in_place(&mut self) {
        let mut uses: SecondaryMap<Register, u32> = SecondaryMap::new();
        let carried_on = self.next.iter().map(|pair| pair.1);
        self.instructions.values().flat_map(Instruction::registers).chain(carried_on).for_each(|id| uses[id] += 1);
        let mut last_store = None;
        for id in self.instructions.keys() {
            let user = &self.instructions[id];
            if user.is_store() {
                last_store = Some(id);
            } else if let (Form::Usual | Form::Accumulating, Some(&Input::Register(loaded))) =
                (user.opcode.form, user.inputs.get(1))
                && let Instruction { opcode: vex::VMOVDQU, is_wide, ref inputs, .. } = self.instructions[loaded]
                && let [elements @ Input::Elements(_)] = inputs[..]
                && (is_wide, uses[loaded]) == (user.is_wide, 1)
                && last_store < Some(loaded)
            {
                self.instructions[id].inputs[1] = elements;
            }
        }
    }

    /// A register of its own for something that the loop changes.
    pub fn carry(&mut self, start: impl FnOnce(&mut Program) -> Register) -> Register {
        let keeps_fixed = std::mem::replace(&mut self.keeps_fixed, true);
        let inputs = [Input::Register(start(self))][..].into();
        self.keeps_fixed = keeps_fixed;
        let copy = Instruction { opcode: vex::VMOVDQU, is_wide: true, inputs, immediate: None, is_in_loop: false };
        self.carried.push(self.instructions.push(copy));
        self.carried[self.carried.len() - 1]
    }

    /// The instructions that are needed: those ahead of the loop, and then its own.
    pub fn schedule(&self) -> Vec<Register> {
        let mut needed = EntitySet::new();
        needed.extend(self.next.iter().flat_map(|&(carried, next)| [carried, next]));
        for (id, instruction) in self.instructions.iter().rev() {
            if instruction.is_store() || needed.contains(id) {
                needed.extend(instruction.registers().chain([id]));
            }
        }
        let mut order: Vec<Register> = self.instructions.keys().filter(|&id| needed.contains(id)).collect();
        order.sort_by_key(|&id| self.instructions[id].is_in_loop);
        order
    }

    /// The carried register that an instruction's result is meant for, if it can go straight there.
    fn replaced_by(&self, id: Register, later: &[Register]) -> Option<Register> {
        let (instruction, &(carried, _)) = (&self.instructions[id], self.next.iter().find(|pair| pair.1 == id)?);
        let reads = |it: &Instruction| it.registers().any(|input| input == carried);
        let is_needed =
            later.iter().any(|&it| reads(&self.instructions[it])) || self.next.iter().any(|it| it.1 == carried);
        let loses_factor = instruction.opcode.form == Form::Accumulating
            && reads(instruction)
            && instruction.registers().last() != Some(carried);
        (instruction.is_in_loop && !is_needed && !loses_factor).then_some(carried)
    }

    /// A machine register for each result, if there are enough.
    pub fn allocate(&self, order: &[Register]) -> Option<SecondaryMap<Register, u8>> {
        let mut last_use: SecondaryMap<Register, usize> = SecondaryMap::new();
        for (at, &id) in order.iter().enumerate() {
            for input in self.instructions[id].registers() {
                let is_from_outside = self.instructions[id].is_in_loop && !self.instructions[input].is_in_loop;
                last_use[input] = if is_from_outside { usize::MAX } else { at };
            }
        }
        self.next.iter().flat_map(|&(carried, next)| [carried, next]).for_each(|id| last_use[id] = usize::MAX);

        let (mut assigned, mut taken) = (SecondaryMap::<Register, u8>::new(), 0u32);
        for (at, &id) in order.iter().enumerate() {
            let instruction = &self.instructions[id];
            let dying = instruction.registers().filter(|&input| last_use[input] == at);
            let freed = dying.fold(0, |freed, input| freed | 1 << assigned[input]);
            let register = match (instruction.opcode.form, instruction.registers().last()) {
                _ if let Some(carried) = self.replaced_by(id, &order[at + 1..]) => assigned[carried].into(),
                (Form::Accumulating, Some(sum)) if last_use[sum] == at => assigned[sum].into(),
                // The sum is first copied there, which must not destroy a factor.
                (Form::Accumulating, _) => taken.trailing_ones(),
                _ => (taken & !freed).trailing_ones(),
            };
            taken &= !freed;
            if !instruction.is_store() {
                assigned[id] = (register < MACHINE_REGISTERS).then_some(register as u8)?;
                taken |= 1 << register;
            }
        }
        Some(assigned)
    }
}
