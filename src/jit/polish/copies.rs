//! Makes instructions read the original of a copy, so that the copy may die.
//!
//! Every register holds the same value as before at every point; only the names that instructions read by change.

use super::effects::{FIXED, Registers, Role, only};
use super::instruction::{Address, Instruction, Operand, RSP, Register, opcode};
use super::program::{Line, Program, settle};

/// A register's value, in terms of another's.
#[derive(Clone, Copy, PartialEq)]
struct Origin {
    register: Register,
    plus: i32,
    /// Otherwise only the lower halves agree.
    is_whole: bool,
}

/// What is known since the last target of a jump.
#[derive(Default)]
struct Copies {
    origins: [Option<Origin>; 16],
    /// All the registers that `origins` may mention.
    mentioned: Registers,
}

pub fn propagate(program: &mut Program) -> Option<()> {
    let (narrow_at, mut copies) = (narrow_registers(program)?, Copies::default());
    for (line, narrow) in program.lines.iter_mut().zip(narrow_at) {
        if line.is_target {
            copies = Copies::default();
        }
        let before = line.instruction;
        if before.as_move().is_some_and(|(target, source)| copies.holds_already(&before, target, source, narrow)) {
            line.is_removed = true;
            continue;
        }
        if line.effects.reads & copies.mentioned != 0 {
            copies.substitute(line);
            if line.instruction != before {
                line.refresh();
            }
        }
        copies.forget(line.effects.may_write);
        copies.learn(&line.instruction, narrow);
    }
    Some(())
}

/// Ahead of each line, the registers whose upper half is zero. Cranelift clears it again for each use as an index.
fn narrow_registers(program: &Program) -> Option<Vec<Registers>> {
    let mut narrow_at = vec![Registers::MAX; program.lines.len()];
    settle(|| {
        let (mut narrow, mut has_changed) = (0, false);
        for (index, line) in program.lines.iter().enumerate() {
            narrow_at[index] &= narrow;
            let copied = line.instruction.as_move().filter(|&(_, source)| narrow_at[index] & only(source) != 0);
            narrow = narrow_at[index] & !line.effects.may_write | line.effects.narrows;
            narrow |= copied.map_or(0, |(target, _)| only(target));
            for target in program.targets_of(line) {
                has_changed |= target <= index && narrow_at[target] & !narrow != 0;
                narrow_at[target] &= narrow;
            }
            if !line.instruction.falls_through() {
                narrow = Registers::MAX;
            }
        }
        has_changed
    })?;
    Some(narrow_at)
}

impl Copies {
    fn whole(&self, register: Register) -> Option<Origin> {
        self.origins[usize::from(register)].filter(|origin| origin.is_whole)
    }

    fn holds_already(&self, it: &Instruction, target: Register, source: Register, narrow: Registers) -> bool {
        let [a, b] = [target, source].map(|it| self.whole(it).map_or((it, 0), |origin| (origin.register, origin.plus)));
        a == b && (it.is_wide || narrow & only(source) != 0)
    }

    fn substitute(&self, Line { instruction: it, effects, .. }: &mut Line) {
        let original = |register: &mut Register| {
            let origin = self.origins[usize::from(*register)];
            let usable = origin.filter(|origin| origin.plus == 0 && (origin.is_whole || !it.is_wide));
            *register = usable.map_or(*register, |origin| origin.register);
        };
        if effects.reg == Role::Source {
            original(&mut it.reg);
        }
        match &mut it.operand {
            Operand::Register(register) if effects.operand == Role::Source => original(register),
            Operand::Memory(address) => self.substitute_in(address),
            _ => {}
        }
    }

    fn substitute_in(&self, address: &mut Address) {
        if let Some(origin) = self.whole(address.base)
            && let Some(displacement) = address.displacement.checked_add(origin.plus)
        {
            (address.base, address.displacement) = (origin.register, displacement);
        }
        if let Some(origin) = address.index.and_then(|index| self.whole(index)).filter(|it| it.register != RSP)
            && let Ok(sum) = i32::try_from(i64::from(address.displacement) + (i64::from(origin.plus) << address.shift))
        {
            (address.index, address.displacement) = (Some(origin.register), sum);
        }
    }

    fn forget(&mut self, written: Registers) {
        if written & self.mentioned == 0 {
            return;
        }
        self.mentioned = 0;
        for (register, known) in (0..).zip(&mut self.origins) {
            let both = known.map_or(0, |origin| only(register) | only(origin.register));
            if both & written == 0 { self.mentioned |= both } else { *known = None }
        }
    }

    fn learn(&mut self, it: &Instruction, narrow: Registers) {
        let (target, origin) = match (it.as_move(), it.operand) {
            (Some((target, register)), _) => {
                (target, Origin { register, plus: 0, is_whole: it.is_wide || narrow & only(register) != 0 })
            }
            (_, Operand::Memory(Address { base, index: None, displacement, .. }))
                if it.is(opcode::LOAD_ADDRESS) && it.is_wide =>
            {
                (it.reg, Origin { register: base, plus: displacement, is_whole: true })
            }
            _ => return,
        };
        if target != origin.register && only(target) & FIXED == 0 {
            self.origins[usize::from(target)] = Some(origin);
            self.mentioned |= only(target) | only(origin.register);
        }
    }
}
