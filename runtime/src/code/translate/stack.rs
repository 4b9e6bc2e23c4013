//! The operand stack during translation.
//!
//! Each position has a register of its own, but an entry stays where it is for as long as it can:
//! in a local, in a constant or, after a `dup`, in the register of the same entry further down.

use super::Translator;
use crate::classfile::Kind;
use crate::code::{Locals, Op, Operand, Register, Step};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Register(Register),
    Constant(u64),
    /// What `jsr` pushes. It names a copy of the subroutine, and does not exist at run time.
    ReturnAddress(u32),
}

impl Translator<'_> {
    pub(super) fn stack_register(&mut self, position: usize) -> Register {
        let register = usize::from(self.first_stack_register) + position;
        self.register_count = self.register_count.max(register + 1);
        register as Register
    }

    pub(super) fn push(&mut self, kind: Kind, place: Place) {
        self.stack.push(Entry { kind, place });
    }

    pub(super) fn pop_entry(&mut self) -> Entry {
        self.stack.pop().expect("verified code does not underflow its stack")
    }

    /// Pops an entry, putting it in a register if it is in none.
    pub(super) fn pop(&mut self) -> Register {
        let entry = self.pop_entry();
        if let Place::Register(register) = entry.place {
            return register;
        }
        let register = self.stack_register(self.stack.len());
        self.copy(register, entry);
        register
    }

    pub(super) fn pop_constant(&mut self) -> Option<u64> {
        let Place::Constant(bits) = self.stack.last()?.place else { return None };
        self.stack.pop();
        Some(bits)
    }

    /// Emits an instruction that leaves a `kind`, which may be `Void`, on the stack.
    pub(super) fn produce(&mut self, op: Op, b: u16, c: u16, data: u64, kind: Kind) {
        let (register, kind) = (self.stack_register(self.stack.len()), kind.on_stack());
        self.emit(op, [register, b, c], data, kind);
        if kind != Kind::Void {
            self.push(kind, Place::Register(register));
        }
    }

    fn copy(&mut self, to: Register, entry: Entry) {
        match entry.place {
            Place::Register(from) if from != to => self.emit(Op::Move, [to, from, 0], 0, entry.kind),
            Place::Constant(bits) => self.emit(Op::Const, [to, 0, 0], bits, entry.kind),
            _ => {}
        }
    }

    /// Moves the entries that `select` picks into their own registers.
    pub(super) fn settle(&mut self, select: impl Fn(Place) -> bool) {
        for position in 0..self.stack.len() {
            let entry = self.stack[position];
            if select(entry.place) && !matches!(entry.place, Place::ReturnAddress(_)) {
                let register = self.stack_register(position);
                self.copy(register, entry);
                self.stack[position].place = Place::Register(register);
            }
        }
    }

    pub(super) fn store_local(&mut self, local: usize) {
        let (entry, register) = (self.pop_entry(), self.locals[local]);
        if let Place::ReturnAddress(context) = entry.place {
            return self.blocks.keep_return_address(local, context);
        }
        let emitted = self.pc();
        self.settle(|place| place == Place::Register(register));
        let own = self.stack_register(self.stack.len());
        let just_made = self.pc() == emitted
            && emitted > self.blocks.current_start
            && entry.place == Place::Register(own)
            && self.notes.last().is_some_and(|note| note.result != Kind::Void);
        match self.instructions.last_mut() {
            Some(last) if just_made && last.a == own => last.a = register,
            _ => self.copy(register, entry),
        }
    }

    /// In a traced method, emits the instruction that shows the stack as it is now.
    #[inline]
    pub(super) fn trace_step(&mut self) {
        let Some(traced) = &mut self.traced else { return };
        let operand = |entry: &Entry| match entry.place {
            Place::Register(register) => Some((entry.kind, Operand::Register(register))),
            Place::Constant(bits) => Some((entry.kind, Operand::Constant(bits))),
            Place::ReturnAddress(_) => None,
        };
        let input = |entry: &Entry| if let Place::Register(register) = entry.place { Some(register) } else { None };
        let (stack, number) = (self.stack.iter(), traced.steps.len());
        if number == 0 {
            traced.locals = Locals::new(self.locals.clone());
        }
        traced
            .steps
            .push(Step { stack: stack.clone().map(operand).collect(), inputs: stack.filter_map(input).collect() });
        self.emit(Op::Trace, [0; 3], number as u64, Kind::Void);
    }

    /// How many entries, going down from `end`, fill that many of the bytecode's stack slots.
    pub(super) fn entries_in(&self, slots: usize, end: usize) -> usize {
        let (mut count, mut filled) = (0, 0);
        while filled < slots {
            count += 1;
            filled += 1 + usize::from(self.stack[end - count].kind.is_wide());
        }
        count
    }

    /// Copies the top `slots` to beneath the `skipped` slots under them.
    pub(super) fn duplicate(&mut self, slots: usize, skipped: usize) {
        let depth = self.stack.len();
        let copied = depth - self.entries_in(slots, depth);
        let beneath = copied - self.entries_in(skipped, copied);
        let copies: SmallVec<[Entry; 2]> = self.stack[copied..].into();
        if skipped == 0 {
            return self.stack.extend(copies);
        }
        self.stack.splice(beneath..beneath, copies);
        self.reseat(beneath);
    }

    pub(super) fn swap(&mut self) {
        let depth = self.stack.len();
        self.stack.swap(depth - 2, depth - 1);
        self.reseat(depth - 2);
    }

    /// After a shuffle of the entries from `first` up, moves those that sit in one another's
    /// registers to their own, by way of registers above the stack.
    fn reseat(&mut self, first: usize) {
        let (lowest, depth) = (self.stack_register(first), self.stack.len());
        let mut saved: SmallVec<[(Register, Register); 4]> = SmallVec::new();
        for position in first..depth {
            let entry = self.stack[position];
            if let Place::Register(register) = entry.place
                && register >= lowest
            {
                let known = saved.iter().find(|pair| pair.0 == register).map(|pair| pair.1);
                let spare = known.unwrap_or_else(|| {
                    let spare = self.stack_register(depth + saved.len());
                    self.copy(spare, entry);
                    saved.push((register, spare));
                    spare
                });
                self.stack[position].place = Place::Register(spare);
            }
        }
        self.settle(|place| matches!(place, Place::Register(register) if saved.iter().any(|pair| pair.1 == register)));
    }
}
