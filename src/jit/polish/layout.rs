//! Gives each instruction its new place: jumps take their short form where it reaches, and tight loops are aligned.

use super::Polished;
use super::instruction::{Operand, opcode};
use super::program::{Line, Program, TABLE_ENTRY, settle};
use bromo_runtime::object::compiled::CODE_ALIGNMENT;
use std::ops::Range;

const SHORT_JUMP: usize = 2;
/// Cranelift's constants may need this much.
const DATA_ALIGNMENT: usize = 16;
/// In bytes. A longer loop is not held up by fetching.
const LONGEST_TIGHT_LOOP: usize = 3 * CODE_ALIGNMENT;
/// Each is one instruction, as long as its place in the list says.
const NOTHINGS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];
/// `int3`
const FILLER: u8 = 0xcc;

struct Layout<'a> {
    program: &'a Program,
    /// Of each line, with its jump table.
    sizes: Vec<usize>,
    starts: Vec<usize>,
    tight_loops: Vec<Range<usize>>,
}

pub fn assemble(program: &mut Program, original: &[u8]) -> Option<Polished> {
    shorten_paths(program);
    let (mut encoded, mut sizes) = (Vec::with_capacity(original.len()), Vec::with_capacity(program.lines.len()));
    for line in &program.lines {
        let before = encoded.len();
        match line.instruction.operand {
            _ if line.is_removed => sizes.push(0),
            Operand::Target(_) => sizes.push(SHORT_JUMP),
            _ => {
                line.instruction.encode(&mut encoded);
                sizes.push(encoded.len() - before + table_size(line));
            }
        }
    }
    let tight_loops = tight_loops(program, &sizes);
    let mut layout = Layout { program, starts: vec![0; sizes.len()], sizes, tight_loops };
    settle(|| layout.place_and_lengthen())?;
    layout.write(&encoded, original)
}

fn table_size(line: &Line) -> usize {
    if line.instruction.is_table_jump() { line.targets.len() * TABLE_ENTRY } else { 0 }
}

/// A block that held only copies is now a bare jump, or nothing.
fn shorten_paths(program: &mut Program) {
    let mut next_kept = vec![program.lines.len() as u32; program.lines.len() + 1];
    for (index, line) in program.lines.iter().enumerate().rev() {
        next_kept[index] = if line.is_removed { next_kept[index + 1] } else { index as u32 };
    }
    for index in 0..program.targets.len() {
        let target = next_kept[program.targets[index] as usize];
        let line = &program.lines[target as usize];
        let onward = program.targets_of(line).next().filter(|_| line.instruction.opcode == opcode::JUMP);
        program.targets[index] = onward.map_or(target, |onward| next_kept[onward]);
    }
    program.lines.iter_mut().for_each(|line| line.is_target = false);
    program.targets.iter().for_each(|&target| program.lines[target as usize].is_target = true);
    for index in 0..program.lines.len() {
        // A branch over a jump becomes the opposite branch.
        let (line, next) = (&program.lines[index], next_kept[index + 1] as usize);
        if let Some(jump) = program.lines.get(next).filter(|it| it.instruction.opcode == opcode::JUMP && !it.is_target)
            && line.instruction.opcode & !15 == opcode::BRANCH
            && program.targets_of(line).eq([next_kept[next + 1] as usize])
        {
            program.lines[index].targets = jump.targets.clone();
            program.lines[index].instruction.opcode ^= 1;
            program.lines[next].is_removed = true;
            continue;
        }
        let goes_to_next = program.targets_of(line).next() == Some(next_kept[index + 1] as usize);
        program.lines[index].is_removed |= goes_to_next && !program.lines[index].instruction.is_table_jump();
    }
}

/// The lines of each short innermost loop without a call, in order.
fn tight_loops(program: &Program, sizes: &[usize]) -> Vec<Range<usize>> {
    let (mut loops, mut earliest) = (Vec::<Range<usize>>::new(), 0);
    for (index, line) in program.lines.iter().enumerate() {
        if line.instruction.is_call() || line.instruction.opcode == opcode::RETURN {
            earliest = index + 1;
        } else if let Some(top) = program.targets_of(line).find(|top| (earliest..=index).contains(top)) {
            if sizes[top..=index].iter().sum::<usize>() <= LONGEST_TIGHT_LOOP {
                loops.push(top..index + 1);
            }
            earliest = index + 1;
        }
    }
    loops
}

impl Layout<'_> {
    /// Says whether a jump has had to grow, which moves the others.
    fn place_and_lengthen(&mut self) -> bool {
        let (mut at, mut loops) = (0, self.tight_loops.iter().peekable());
        for (index, start) in self.starts.iter_mut().enumerate() {
            if let Some(lines) = loops.next_if(|lines| lines.start == index) {
                // A processor fetches one cache line in each cycle.
                let size: usize = self.sizes[lines.clone()].iter().sum();
                if (at % CODE_ALIGNMENT + size).div_ceil(CODE_ALIGNMENT) > size.div_ceil(CODE_ALIGNMENT) {
                    at = at.next_multiple_of(CODE_ALIGNMENT);
                }
            }
            *start = at;
            at += self.sizes[index];
        }
        let mut has_grown = false;
        for (index, line) in self.program.lines.iter().enumerate() {
            if let (Operand::Target(_), SHORT_JUMP) = (line.instruction.operand, self.sizes[index])
                && i8::try_from(self.distance(index)).is_err()
            {
                self.sizes[index] = if line.instruction.opcode == opcode::JUMP { 5 } else { 6 };
                has_grown = true;
            }
        }
        has_grown
    }

    fn end(&self, index: usize) -> usize {
        self.starts[index] + self.sizes[index]
    }

    fn distance(&self, jump: usize) -> i32 {
        let target = self.program.targets[self.program.lines[jump].targets.start as usize];
        self.starts[target as usize] as i32 - self.end(jump) as i32
    }

    fn write(&self, mut encoded: &[u8], original: &[u8]) -> Option<Polished> {
        let lines = &self.program.lines;
        let (old_end, new_end) = (lines.last()?.origin.end as usize, self.end(lines.len() - 1));
        let data = lines.iter().filter_map(|line| match line.instruction.operand {
            Operand::Data(offset) if offset as usize >= old_end => {
                Some(offset as usize / DATA_ALIGNMENT * DATA_ALIGNMENT)
            }
            _ => None,
        });
        let (old_data, new_data) = (data.min(), new_end.next_multiple_of(DATA_ALIGNMENT));
        let (mut bytes, mut moves) = (Vec::with_capacity(original.len()), Vec::with_capacity(lines.len()));
        let (mut literals, mut immediates, mut other_numbers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, line) in lines.iter().enumerate() {
            while let missing @ 1.. = self.starts[index] - bytes.len() {
                bytes.extend(NOTHINGS[missing.min(NOTHINGS.len()) - 1]);
            }
            let (it, end) = (&line.instruction, self.end(index) - table_size(line));
            if line.is_removed {
                continue;
            } else if let Operand::Target(_) = it.operand {
                self.write_jump(index, &mut bytes);
            } else {
                bytes.extend(encoded.split_off(..end - bytes.len())?);
            }
            if let Operand::Data(offset) = it.operand {
                let constant = || Some(new_data + (offset as usize).checked_sub(old_data?)?);
                let place = self.table_at(offset).or_else(constant)?;
                match original.get(offset as usize..)?.as_chunks().0 {
                    _ if place < new_data => {}
                    [low, [0, 0, 0, 0], ..] => immediates.push(((place + low.len()) as u32, u32::from_le_bytes(*low))),
                    other => other_numbers.extend(other.first().copied().map(u32::from_le_bytes)),
                }
                let field = bytes[..end - usize::from(it.immediate_size)].last_chunk_mut()?;
                *field = (place as i32 - end as i32).to_le_bytes();
            } else if let Operand::Literal(bits) = it.operand {
                literals.push((bits, end));
            } else if it.is_table_jump() {
                let entries = self.program.targets_of(line).map(|target| self.starts[target] as i32 - end as i32);
                bytes.extend(entries.flat_map(i32::to_le_bytes));
            }
            match it.immediate_size {
                4 => immediates.push((end as u32, it.immediate as u32)),
                8 if it.immediate != 0 => other_numbers.push(it.immediate as u32),
                _ => {}
            }
            match it.operand {
                Operand::Memory(address) if address.displacement > i16::MAX.into() => {
                    other_numbers.push(address.displacement as u32);
                }
                Operand::Literal(bits) => other_numbers.push(bits as u32),
                _ => {}
            }
            moves.push((line.origin.end, self.starts[index] as u32..end as u32));
        }
        if let Some(old_data) = old_data {
            bytes.resize(new_data, FILLER);
            bytes.extend(original.get(old_data..)?);
        }
        literals.sort_unstable();
        for users in literals.chunk_by(|a, b| a.0 == b.0) {
            let place = bytes.len().next_multiple_of(size_of::<u64>());
            bytes.resize(place, FILLER);
            bytes.extend(users[0].0.to_le_bytes());
            for &(_, end) in users {
                *bytes[..end].last_chunk_mut()? = ((place - end) as i32).to_le_bytes();
            }
        }
        Some(Polished { bytes, moves, immediates, other_numbers })
    }

    fn write_jump(&self, index: usize, bytes: &mut Vec<u8>) {
        let (it, distance) = (&self.program.lines[index].instruction, self.distance(index));
        match (self.sizes[index], it.opcode) {
            (SHORT_JUMP, opcode::JUMP) => bytes.extend([0xeb, distance as u8]),
            (SHORT_JUMP, branch) => bytes.extend([0x70 | branch as u8 & 15, distance as u8]),
            _ => {
                it.encode(bytes);
                bytes.extend(distance.to_le_bytes());
            }
        }
    }

    /// Where the jump table has gone that was at this offset.
    fn table_at(&self, offset: u32) -> Option<usize> {
        let index = self.program.lines.binary_search_by_key(&offset, |line| line.origin.end).ok()?;
        let line = Some(&self.program.lines[index]).filter(|line| line.instruction.is_table_jump())?;
        Some(self.end(index) - table_size(line))
    }
}
