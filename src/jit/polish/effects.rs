//! Which general registers an instruction reads and writes. Flags, vector registers and memory are not followed.

use super::instruction::{Instruction, OPERAND_SIZE_PREFIX, Operand, RBP, RSP, Register, has_byte_operand, opcode};
use super::{Call, Kept};

/// A bit for each.
pub type Registers = u16;

pub const fn only(register: Register) -> Registers {
    1 << register
}

const RAX: Registers = only(0);
const RCX: Registers = only(1);
const RDX: Registers = only(2);
/// The stack, the frame and the thread, which the runtime may read at any time.
pub const FIXED: Registers = only(RSP) | only(RBP) | only(15);
const ARGUMENTS: [Register; 6] = [7, 6, 2, 1, 8, 9];
const KEPT_IN_C: Registers = FIXED | only(3) | only(12) | only(13) | only(14);

/// What an instruction does with the register in one of its fields.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    /// It is no general register.
    Other,
    /// It is read at the instruction's width, so any register with the same value would do.
    Source,
    Read,
    Write,
    Update,
    /// Some of its old bits may stay.
    Partial,
}

#[derive(Clone, Copy, Debug)]
pub struct Effects {
    pub reg: Role,
    pub operand: Role,
    pub reads: Registers,
    pub may_write: Registers,
    /// Those whose old value is surely gone.
    pub replaces: Registers,
    /// Those whose upper half is then zero.
    pub narrows: Registers,
}

impl Effects {
    /// `None` for an instruction that is not known here.
    pub fn of(it: &Instruction, call: Option<Call>) -> Option<Effects> {
        let ([reg, operand, third], unnamed_reads, unnamed_writes) = match (it.vex, it.opcode) {
            (Some(_), _) | (_, 0x110..=0x12f | 0x150..=0x17f | 0x1c2 | 0x1c4..=0x1c6 | 0x1d0..) => {
                let (roles, reads) = vector_roles(it)?;
                (roles, reads, 0)
            }
            _ => {
                let (roles, reads, writes) = integer_roles(it)?;
                let [reg, operand] = for_operand_size(it, roles);
                ([reg, operand, Role::Other], reads, writes)
            }
        };
        let (reads, may_write) = (unnamed_reads | unnamed_writes, unnamed_writes);
        let mut effects = Effects { reg, operand, reads, may_write, replaces: 0, narrows: 0 };
        effects.add(it, reg, it.reg);
        it.vex.into_iter().for_each(|vex| effects.add(it, third, vex.third));
        match it.operand {
            Operand::InOpcode(register) | Operand::Register(register) => effects.add(it, operand, register),
            Operand::Memory(address) => effects.reads |= only(address.base) | address.index.map_or(0, only),
            _ => {}
        }
        if it.is_call() {
            effects.reads |= call.map_or(arguments(ARGUMENTS.len()), |call| arguments(call.arguments));
            effects.replaces = match call.map(|call| call.kept) {
                Some(Kept::Nothing) => !FIXED,
                Some(Kept::AsInC) => !KEPT_IN_C,
                Some(Kept::All) | None => 0,
            };
            effects.may_write = if call.is_some() { effects.replaces } else { !FIXED };
        }
        Some(effects)
    }

    fn add(&mut self, it: &Instruction, role: Role, register: Register) {
        let if_in = |roles: &[Role]| if roles.contains(&role) { only(register) } else { 0 };
        self.reads |= if_in(&[Role::Source, Role::Read, Role::Update, Role::Partial]);
        self.may_write |= if_in(&[Role::Write, Role::Update, Role::Partial]);
        self.replaces |= if_in(&[Role::Write, Role::Update]);
        if !it.is_wide {
            self.narrows |= if_in(&[Role::Write, Role::Update]);
        }
    }
}

fn arguments(count: usize) -> Registers {
    ARGUMENTS.iter().take(count).fold(0, |all, &register| all | only(register))
}

/// The roles of `reg` and of the operand, then the registers that it reads, and those that it changes, without naming them.
fn integer_roles(it: &Instruction) -> Option<([Role; 2], Registers, Registers)> {
    use Role::*;
    let roles = match (it.opcode, it.reg & 7) {
        (0x31 | 0x33, _) if it.operand == Operand::Register(it.reg) => [Write, Other],
        (0x38..=0x3b | 0x84 | 0x85, _) => [Source, Source],
        (0x3c | 0x3d | 0xa8 | 0xa9, _) => return Some(([Other; 2], RAX, 0)),
        (0..0x40, _) => match it.opcode & 7 {
            0 | 1 => [Source, Update],
            2 | 3 => [Update, Source],
            4 | 5 => return Some(([Other; 2], 0, RAX)),
            _ => return None,
        },
        (0x50, _) => return Some(([Other, Read], 0, only(RSP))),
        (0x58, _) => return Some(([Other, Partial], 0, only(RSP))),
        (0x63 | 0x69 | 0x6b | 0x8a | 0x8b | 0x8d | 0x1b6 | 0x1b7 | 0x1be | 0x1bf, _) => [Write, Source],
        (0x80 | 0x81 | 0x83, opcode::COMPARE) | (0xf6 | 0xf7, 0) => [Other, Source],
        (0x80 | 0x81 | 0x83 | 0xc0 | 0xc1 | 0xd0 | 0xd1 | 0x1c8, _) | (0xf6 | 0xf7, 2 | 3) => [Other, Update],
        (0xd2 | 0xd3, _) => return Some(([Other, Update], RCX, 0)),
        (0xf6 | 0xf7, 4..) => return Some(([Other, Read], 0, RAX | RDX)),
        (0x86 | 0x87 | 0x1c0 | 0x1c1, _) => [Partial, Partial],
        (0x88 | 0x89, _) => [Source, Write],
        (0x98 | 0x99, _) => return Some(([Other; 2], 0, RAX | RDX)),
        (0xb0 | 0xb8, _) | (0xc6 | 0xc7, 0) | (0x190..=0x19f, _) => [Other, Write],
        (opcode::RETURN, _) => return Some(([Other; 2], RAX, 0)),
        (0xfe | 0xff, 0 | 1) => [Other, Update],
        (opcode::INDIRECT, opcode::CALL_OPERAND | opcode::JUMP_TO_OPERAND) => [Other, Read],
        (opcode::CALL_RELATIVE | opcode::JUMP | opcode::TRAP | 0x180..=0x18f, _) | (0x1ae, 5..) => [Other; 2],
        (0x140..=0x14f | 0x1af, _) => [Update, Source],
        (0x1a3, _) => [Read, Read],
        (0x1a4 | 0x1ac | 0x1ba, _) => [Read, Partial],
        (0x1b0 | 0x1b1, _) => return Some(([Read, Partial], 0, RAX)),
        (0x1b8 | 0x1bc | 0x1bd, _) => [if it.prefix == 0xf3 { Write } else { Partial }, Read],
        _ => return None,
    };
    Some((roles, 0, 0))
}

/// Writing 8 or 16 bits leaves the others, and not every encoding can name every byte register.
fn for_operand_size(it: &Instruction, [reg, operand]: [Role; 2]) -> [Role; 2] {
    let weakened = |role: Role| match role {
        Role::Source => Role::Read,
        Role::Write | Role::Update => Role::Partial,
        other => other,
    };
    let (is_short, widens_byte) = (it.prefix == OPERAND_SIZE_PREFIX, matches!(it.opcode, 0x1b6 | 0x1be));
    match is_short || has_byte_operand(it.opcode) {
        true if widens_byte && !is_short => [reg, weakened(operand)],
        true => [reg, operand].map(weakened),
        false => [reg, operand],
    }
}

/// The same for SSE and for whatever has a VEX, with its third register.
fn vector_roles(it: &Instruction) -> Option<([Role; 3], Registers)> {
    use Role::*;
    let roles = match (it.opcode, it.prefix, it.vex.is_some()) {
        (0x12a | 0x16e | 0x1c4 | 0x320 | 0x322, ..) => [Other, Read, Other],
        (0x12c | 0x12d | 0x150 | 0x1c5 | 0x1d7, ..) => [Write, Other, Other],
        (0x17e, OPERAND_SIZE_PREFIX, _) | (0x314..=0x317, ..) => [Other, Write, Other],
        (0x2f2 | 0x2f5 | 0x2f7, _, true) => [Write, Source, Read],
        (0x2f3, _, true) => [Other, Source, Write],
        (0x2f6, _, true) => return Some(([Write, Source, Write], RDX)),
        (0x3f0, _, true) => [Write, Source, Other],
        (0x110..=0x117 | 0x128..=0x12f | 0x151..=0x176 | 0x17c..=0x17f | 0x1c2 | 0x1c6 | 0x1d0..=0x1f6, ..)
        | (0x1f8..=0x1fe | 0x200..=0x241 | 0x258 | 0x259 | 0x278 | 0x279 | 0x296..=0x2bf, ..)
        | (0x300..=0x30f | 0x321 | 0x340..=0x34c, ..) => [Other; 3],
        _ => return None,
    };
    Some((roles, 0))
}
