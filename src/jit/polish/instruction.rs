//! One x86_64 instruction, taken apart into its fields and put together again.
//!
//! ```text
//! [lock] [66|F2|F3] [REX] [0F [38|3A]]  opcode  [ModRM [SIB] [displacement]]  [immediate]
//!        '------- or one VEX -------'
//! ```

/// By its number in the encoding. It is a general or a vector register, as the opcode says.
pub type Register = u8;

pub const RSP: Register = 4;
pub const RBP: Register = 5;

pub const OPERAND_SIZE_PREFIX: u8 = 0x66;
const LOCK_PREFIX: u8 = 0xf0;
/// In the order of their numbers in a VEX.
const PREFIXES: [u8; 4] = [0, OPERAND_SIZE_PREFIX, 0xf3, 0xf2];
/// What selects each map of opcodes.
const ESCAPES: [&[u8]; 4] = [&[], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]];

/// The number of an opcode's map is its high byte.
pub mod opcode {
    pub const COMPARE_OPERAND: u16 = 0x39;
    pub const COMPARE_REGISTER: u16 = 0x3b;
    /// With the condition in its low four bits.
    pub const BRANCH: u16 = 0x180;
    /// `reg` says which operation: [`ADD`] or [`COMPARE`], for example.
    pub const WITH_IMMEDIATE: u16 = 0x81;
    pub const WITH_SMALL_IMMEDIATE: u16 = 0x83;
    pub const TEST: u16 = 0x85;
    pub const STORE: u16 = 0x89;
    pub const LOAD: u16 = 0x8b;
    pub const LOAD_ADDRESS: u16 = 0x8d;
    pub const LOAD_IMMEDIATE: u16 = 0xb8;
    pub const RETURN: u16 = 0xc3;
    pub const CALL_RELATIVE: u16 = 0xe8;
    pub const JUMP: u16 = 0xe9;
    /// `reg` says which: [`CALL_OPERAND`] or [`JUMP_TO_OPERAND`], for example.
    pub const INDIRECT: u16 = 0xff;
    /// `movd` and `movq`.
    pub const TO_VECTOR: u16 = 0x16e;
    pub const TRAP: u16 = 0x10b;

    pub const ADD: u8 = 0;
    pub const COMPARE: u8 = 7;
    pub const CALL_OPERAND: u8 = 2;
    pub const JUMP_TO_OPERAND: u8 = 4;
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Instruction {
    pub is_locked: bool,
    /// Zero for none.
    pub prefix: u8,
    pub vex: Option<Vex>,
    /// Without a REX, four of the byte registers are others.
    pub needs_rex: bool,
    /// It works on 64 bits.
    pub is_wide: bool,
    pub opcode: u16,
    /// A register, or more of the opcode.
    pub reg: Register,
    pub operand: Operand,
    pub immediate: i64,
    pub immediate_size: u8,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Vex {
    pub third: Register,
    pub is_long: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operand {
    None,
    InOpcode(Register),
    Register(Register),
    Memory(Address),
    /// A constant or a jump table, by its offset in Cranelift's code.
    Data(u32),
    /// A constant that is to be placed after the code.
    Literal(u64),
    /// Where a jump goes, by its offset in Cranelift's code.
    Target(u32),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Address {
    pub base: Register,
    pub index: Option<Register>,
    pub shift: u8,
    pub displacement: i32,
}

struct Reader<'a> {
    code: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.code.get(self.at - 1).copied()
    }

    fn byte_if(&mut self, is_wanted: impl Fn(u8) -> bool) -> Option<u8> {
        self.code.get(self.at).copied().filter(|&byte| is_wanted(byte)).inspect(|_| self.at += 1)
    }

    fn signed(&mut self, size: u8) -> Option<i64> {
        let bytes = self.code.get(self.at..self.at + usize::from(size))?;
        self.at += bytes.len();
        let sign = bytes.last().map_or(0, |&last| i64::from(last as i8) >> 7);
        Some(bytes.iter().rfold(sign, |value, &byte| value << 8 | i64::from(byte)))
    }

    /// `rex` has the fourth bit of each register's number. A `Data` still has the distance that was read.
    fn operands(&mut self, rex: u8) -> Option<(Register, Operand)> {
        let extend = |number: u8, bit: u8| number & 7 | (rex >> bit & 1) << 3;
        let form = self.byte()?;
        let (mode, reg) = (form >> 6, extend(form >> 3, 2));
        let (base, index, shift) = match (mode, form & 7) {
            (3, _) => return Some((reg, Operand::Register(extend(form, 0)))),
            (0, RBP) => return Some((reg, Operand::Data(self.signed(4)? as u32))),
            (_, RSP) => {
                let scaled = self.byte().filter(|scaled| mode != 0 || scaled & 7 != RBP)?;
                (extend(scaled, 0), Some(extend(scaled >> 3, 1)).filter(|&index| index != RSP), scaled >> 6)
            }
            _ => (extend(form, 0), None, 0),
        };
        let displacement = self.signed([0, 1, 4][usize::from(mode)])? as i32;
        Some((reg, Operand::Memory(Address { base, index, shift, displacement })))
    }
}

impl Instruction {
    /// Also gives where it ends. Cranelift's encodings are all that it need know.
    pub fn decode(code: &[u8], at: u32) -> Option<(Instruction, u32)> {
        let mut reader = Reader { code, at: at as usize };
        let (mut is_locked, mut prefix, mut vex) = (false, 0, None);
        while let Some(byte) = reader.byte_if(|byte| byte == LOCK_PREFIX || PREFIXES[1..].contains(&byte)) {
            match byte {
                LOCK_PREFIX => is_locked = true,
                _ if prefix == 0 => prefix = byte,
                _ => return None,
            }
        }
        let mut rex = reader.byte_if(|byte| byte & 0xf0 == 0x40).unwrap_or(0);
        let map = match reader.byte_if(|byte| matches!(byte, 0x0f | 0xc4 | 0xc5)) {
            None => 0,
            Some(0x0f) => reader.byte_if(|byte| byte & !2 == 0x38).map_or(1, |byte| 2 + (byte >> 1 & 1)),
            Some(kind) => {
                let first = reader.byte()?;
                let (first, last) =
                    if kind == 0xc4 { (first, reader.byte()?) } else { (first & 0x80 | 0x61, first & 0x7f) };
                (rex, prefix) = (!first >> 5 | last >> 7 << 3, PREFIXES[usize::from(last & 3)]);
                vex = Some(Vex { third: !last >> 3 & 15, is_long: last & 4 != 0 });
                Some(first & 0x1f).filter(|map| (1..=3).contains(map))?
            }
        };
        let (mut opcode, is_wide) = (u16::from(map) << 8 | u16::from(reader.byte()?), rex & 8 != 0);
        let (reg, mut operand) = match opcode {
            0x50..=0x5f | 0xb0..=0xbf | 0x1c8..=0x1cf => {
                let register = opcode as u8 & 7 | (rex & 1) << 3;
                opcode &= !7;
                (0, Operand::InOpcode(register))
            }
            0..0x40 if opcode & 4 != 0 => (0, Operand::None),
            0x90 | 0x98 | 0x99 | 0xa8 | 0xa9 | opcode::RETURN | opcode::CALL_RELATIVE | opcode::TRAP => {
                (0, Operand::None)
            }
            0x70..=0x7f | 0xeb | opcode::JUMP | 0x180..=0x18f => {
                let distance = reader.signed(if opcode < 0x80 || opcode == 0xeb { 1 } else { 4 })?;
                opcode = if opcode & 0xf0 == 0xe0 { opcode::JUMP } else { opcode::BRANCH | opcode & 15 };
                (0, Operand::Target(u32::try_from(reader.at as i64 + distance).ok()?))
            }
            _ => reader.operands(rex)?,
        };
        let word = if prefix == OPERAND_SIZE_PREFIX { 2 } else { 4 };
        let immediate_size = match (opcode, reg & 7) {
            (0..0x40, _) if opcode & 4 != 0 => [1, word][usize::from(opcode & 1)],
            (opcode::LOAD_IMMEDIATE, _) if is_wide => 8,
            (0x69 | 0x81 | 0xa9 | 0xb8 | 0xc7 | 0xe8, _) | (0xf7, 0) => word,
            (0x6b | 0x80 | 0x83 | 0xa8 | 0xb0 | 0xc0 | 0xc1 | 0xc6, _) | (0xf6, 0) => 1,
            (0x170..=0x173 | 0x1a4 | 0x1ac | 0x1ba | 0x1c2 | 0x1c4..=0x1c6 | 0x300.., _) => 1,
            _ => 0,
        };
        let immediate = reader.signed(immediate_size)?;
        if let Operand::Data(distance) = &mut operand {
            *distance = distance.wrapping_add(reader.at as u32);
        }
        let needs_rex = rex != 0 && vex.is_none() && has_byte_operand(opcode);
        let it =
            Instruction { is_locked, prefix, vex, needs_rex, is_wide, opcode, reg, operand, immediate, immediate_size };
        Some((it, reader.at as u32))
    }

    /// Leaves four zeros for the distance to a `Data` or a `Literal`. A jump is for the layout to write.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (index, base) = match self.operand {
            Operand::InOpcode(register) | Operand::Register(register) => (0, register),
            Operand::Memory(address) => (address.index.unwrap_or(0), address.base),
            _ => (0, 0),
        };
        let (high_bits, [map, opcode]) = (self.reg >> 3 << 2 | index >> 3 << 1 | base >> 3, self.opcode.to_be_bytes());
        if let Some(Vex { third, is_long }) = self.vex {
            let prefix = PREFIXES.iter().position(|&it| it == self.prefix).unwrap_or(0) as u8;
            let last = (!third & 15) << 3 | u8::from(is_long) << 2 | prefix;
            match (map, high_bits & 3, self.is_wide) {
                (1, 0, false) => out.extend([0xc5, !high_bits >> 2 << 7 | last]),
                _ => out.extend([0xc4, !high_bits << 5 | map, u8::from(self.is_wide) << 7 | last]),
            }
        } else {
            let rex = u8::from(self.is_wide) << 3 | high_bits;
            out.extend(self.is_locked.then_some(LOCK_PREFIX));
            out.extend((self.prefix != 0).then_some(self.prefix));
            out.extend((rex != 0 || self.needs_rex).then_some(0x40 | rex));
            out.extend(ESCAPES[usize::from(map)]);
        }
        let form = |mode: u8, operand: u8| mode << 6 | (self.reg & 7) << 3 | operand & 7;
        match self.operand {
            Operand::None | Operand::Target(_) => out.push(opcode),
            Operand::InOpcode(register) => out.push(opcode | register & 7),
            Operand::Register(register) => out.extend([opcode, form(3, register)]),
            Operand::Data(_) | Operand::Literal(_) => out.extend([opcode, form(0, RBP), 0, 0, 0, 0]),
            Operand::Memory(Address { base, index, shift, displacement }) => {
                let (mode, size) = match displacement {
                    0 if base & 7 != RBP => (0, 0),
                    -128..128 => (1, 1),
                    _ => (2, 4),
                };
                match index.is_some() || base & 7 == RSP {
                    true => {
                        out.extend([opcode, form(mode, RSP), shift << 6 | (index.unwrap_or(RSP) & 7) << 3 | base & 7])
                    }
                    false => out.extend([opcode, form(mode, base)]),
                }
                out.extend(&displacement.to_le_bytes()[..size]);
            }
        }
        out.extend(&self.immediate.to_le_bytes()[..self.immediate_size.into()]);
    }

    /// Whether it is this opcode, on 32 or 64 bits.
    pub fn is(&self, opcode: u16) -> bool {
        self.opcode == opcode && self.prefix == 0
    }

    /// The target and the source, if it copies a general register.
    pub fn as_move(&self) -> Option<(Register, Register)> {
        match self.operand {
            Operand::Register(target) if self.is(opcode::STORE) => Some((target, self.reg)),
            Operand::Register(source) if self.is(opcode::LOAD) => Some((self.reg, source)),
            _ => None,
        }
    }

    pub fn is_call(&self) -> bool {
        matches!((self.opcode, self.reg), (opcode::CALL_RELATIVE, _) | (opcode::INDIRECT, opcode::CALL_OPERAND))
    }

    pub fn is_table_jump(&self) -> bool {
        (self.opcode, self.reg) == (opcode::INDIRECT, opcode::JUMP_TO_OPERAND)
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.opcode, opcode::RETURN | opcode::TRAP | opcode::JUMP) && !self.is_table_jump()
    }
}

pub fn has_byte_operand(opcode: u16) -> bool {
    match opcode {
        0..0x40 | 0x80..=0x8b | 0xc0..=0xd3 | 0xf6 | 0xfe => opcode & 1 == 0,
        _ => matches!(opcode, 0xa8 | 0xb0 | 0x190..=0x19f | 0x1b0 | 0x1b6 | 0x1be | 0x1c0 | 0x2f0),
    }
}
