//! Removes the moves whose result nothing reads, and merges an instruction with the next if that alone reads its result.

use super::effects::{FIXED, Registers, Role, only};
use super::instruction::{Instruction, Operand, RBP, RSP, opcode};
use super::program::{Line, Program, settle};

pub fn remove_and_merge(program: &mut Program) -> Option<()> {
    let live_after = live_registers(program)?;
    // The line that follows, while nothing else can come to it.
    let mut next: Option<usize> = None;
    for index in (0..program.lines.len()).rev() {
        let (lines, later) = program.lines.split_at_mut(index + 1);
        let line = &mut lines[index];
        line.is_removed |= is_dead(line, live_after[index]);
        if !line.is_removed {
            shorten(line);
            if let Some(next) = next {
                merge(line, &mut later[next - index - 1], live_after[next]);
            }
            // What is live after a line that has taken the next one's place is no longer known.
            let is_as_analysed = next.is_none_or(|next| !later[next - index - 1].is_removed);
            next = (!line.is_removed && is_as_analysed).then_some(index);
        }
        next = next.filter(|_| !line.is_target);
    }
    Some(())
}

fn live_registers(program: &Program) -> Option<Vec<Registers>> {
    let (mut before, mut after) = (vec![0; program.lines.len()], vec![0; program.lines.len()]);
    settle(|| {
        let (mut live, mut has_changed) = (0, false);
        for (index, line) in program.lines.iter().enumerate().rev() {
            let next = if line.instruction.falls_through() { live } else { FIXED };
            live = program.targets_of(line).fold(next, |live, target| live | before[target]);
            after[index] = live;
            if !line.is_removed && !is_dead(line, live) {
                live = live & !line.effects.replaces | line.effects.reads | FIXED;
            }
            has_changed |= line.is_target && before[index] != live;
            before[index] = live;
        }
        has_changed
    })?;
    Some(after)
}

/// A load from the heap stays, as a lost page of a mapped file must be noticed.
fn is_dead(Line { instruction: it, effects, .. }: &Line, live_after: Registers) -> bool {
    effects.replaces != 0
        && effects.replaces & live_after == 0
        && match (it.opcode, it.operand) {
            (opcode::LOAD, Operand::Memory(address)) => address.base == RSP,
            (opcode::LOAD | opcode::STORE | opcode::LOAD_ADDRESS | opcode::LOAD_IMMEDIATE, _) => true,
            _ => false,
        }
}

/// Chooses a shorter encoding of the same.
fn shorten(line: &mut Line) {
    let it = &mut line.instruction;
    if it.is(opcode::WITH_IMMEDIATE) && i8::try_from(it.immediate).is_ok() {
        (it.opcode, it.immediate_size) = (opcode::WITH_SMALL_IMMEDIATE, 1);
    }
}

fn merge(first: &mut Line, second: &mut Line, live_after: Registers) {
    let (it, next) = (first.instruction, second.instruction);
    let pops = matches!(it.opcode, opcode::WITH_IMMEDIATE | opcode::WITH_SMALL_IMMEDIATE) && it.reg == opcode::ADD;
    if pops && it.operand == Operand::Register(RSP) && next.as_move() == Some((RSP, RBP)) {
        first.is_removed = true;
    }
    // A move from a general register to a vector register is slower than a load.
    if let (Operand::InOpcode(register), opcode::TO_VECTOR) = (it.operand, next.opcode)
        && it.is(opcode::LOAD_IMMEDIATE)
        && next.operand == Operand::Register(register)
        && only(register) & live_after == 0
    {
        second.instruction.operand =
            Operand::Literal(if it.is_wide { it.immediate as u64 } else { (it.immediate as u32).into() });
        second.refresh();
        first.is_removed = true;
    }
    let result = only(it.reg);
    if first.effects.reg != Role::Write || first.effects.may_write != result || it.operand == Operand::Register(it.reg)
    {
        return;
    }
    if result & live_after & !second.effects.replaces != 0 {
        return;
    }
    if let Some((target, source)) = next.as_move()
        && source == it.reg
        && only(target) & FIXED == 0
        && (next.is_wide || !it.is_wide)
    {
        first.instruction.reg = target;
        first.refresh();
        second.is_removed = true;
    } else if it.is(opcode::LOAD)
        && matches!(it.operand, Operand::Memory(_))
        && let Some(merged) = reading_memory(&next, &it)
    {
        // A call may take the register as an argument too.
        second.instruction = Instruction { operand: Operand::None, ..merged };
        second.refresh();
        first.is_removed = second.effects.reads & result == 0;
        second.instruction = if first.is_removed { merged } else { next };
        second.refresh();
    }
}

/// The comparison or call, with the memory that `load` reads in place of the register that it writes.
fn reading_memory(it: &Instruction, load: &Instruction) -> Option<Instruction> {
    let (Operand::Register(register), 0) = (it.operand, it.prefix) else { return None };
    let merged = Instruction { operand: load.operand, ..*it };
    match (it.opcode, it.reg == load.reg, register == load.reg) {
        (opcode::INDIRECT, _, true) if it.is_call() && load.is_wide => Some(merged),
        _ if it.is_wide != load.is_wide => None,
        (opcode::COMPARE_OPERAND | opcode::COMPARE_REGISTER, false, true) => Some(merged),
        (opcode::COMPARE_OPERAND | opcode::COMPARE_REGISTER, true, false) => {
            let mirrored = opcode::COMPARE_OPERAND + opcode::COMPARE_REGISTER - it.opcode;
            Some(Instruction { opcode: mirrored, reg: register, ..merged })
        }
        (opcode::WITH_IMMEDIATE | opcode::WITH_SMALL_IMMEDIATE, _, true) if it.reg == opcode::COMPARE => Some(merged),
        (opcode::TEST, true, true) => Some(Instruction {
            opcode: opcode::WITH_SMALL_IMMEDIATE,
            reg: opcode::COMPARE,
            immediate_size: 1,
            ..merged
        }),
        _ => None,
    }
}
