//! The AVX2 instructions that wide loops use, and their encoding.

/// A general register, by its number in instructions.
#[derive(Clone, Copy, PartialEq)]
pub struct General(pub u8);

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    /// `base + (index << shift) + offset`
    At { base: General, index: Option<(General, u8)>, offset: i32 },
    /// So far from the end of the instruction.
    Near(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Vector(u8),
    Memory(Memory),
}

/// Which operand goes in which field.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The result, perhaps a register, and a register or memory.
    Usual,
    /// The same, and the result's register is also an operand.
    Accumulating,
    /// To a register or memory, from a register.
    Outward,
    /// The result and a register. The opcode goes on in the field that is left.
    Extended(u8),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Opcode {
    /// None, 66, F3 or F2.
    prefix: u8,
    /// 0F, 0F38 or 0F3A, from one.
    map: u8,
    byte: u8,
    w: bool,
    pub form: Form,
}

macro_rules! opcodes {
    ($($name:ident $prefix:literal $map:literal $byte:literal $($w:literal)? $(, $form:expr)?;)*) => {
        $(pub const $name: Opcode = {
            let plain = Opcode { prefix: $prefix, map: $map, byte: $byte, w: false $(|| $w == 1)?, form: Form::Usual };
            Opcode { $(form: $form,)? ..plain }
        };)*

        #[cfg(all(test, target_arch = "x86_64"))]
        const ALL: &[(&str, Opcode)] = &[$((stringify!($name), $name)),*];
    };
}

use Form::*;

// Each name is the instruction's, up to any underscore.
opcodes! {
    VMOVDQU 2 1 0x6f; VMOVQ 2 1 0x7e; VMOVD 1 1 0x6e;
    VMOVDQU_OUT 2 1 0x7f, Outward; VMOVQ_OUT 1 1 0xd6, Outward; VMOVD_OUT 1 1 0x7e, Outward;
    VPBROADCASTB 1 2 0x78; VPBROADCASTW 1 2 0x79; VPBROADCASTD 1 2 0x58; VPBROADCASTQ 1 2 0x59;
    VPMOVSXBW 1 2 0x20; VPMOVSXBD 1 2 0x21; VPMOVSXBQ 1 2 0x22; VPMOVSXWD 1 2 0x23; VPMOVSXWQ 1 2 0x24; VPMOVSXDQ 1 2 0x25;
    VPMOVZXBW 1 2 0x30; VPMOVZXBD 1 2 0x31; VPMOVZXBQ 1 2 0x32; VPMOVZXWD 1 2 0x33; VPMOVZXWQ 1 2 0x34; VPMOVZXDQ 1 2 0x35;
    VPSHUFB 1 2 0x00; VINSERTI128 1 3 0x38; VEXTRACTI128 1 3 0x39, Outward;
    VPUNPCKLWD 1 1 0x61; VPUNPCKLDQ 1 1 0x62; VPUNPCKLQDQ 1 1 0x6c;
    VPADDB 1 1 0xfc; VPADDW 1 1 0xfd; VPADDD 1 1 0xfe; VPADDQ 1 1 0xd4; VADDPS 0 1 0x58; VADDPD 1 1 0x58;
    VPSUBB 1 1 0xf8; VPSUBW 1 1 0xf9; VPSUBD 1 1 0xfa; VPSUBQ 1 1 0xfb; VSUBPS 0 1 0x5c; VSUBPD 1 1 0x5c;
    VPMULLW 1 1 0xd5; VPMULLD 1 2 0x40; VPMULUDQ 1 1 0xf4; VPMULDQ 1 2 0x28; VMULPS 0 1 0x59; VMULPD 1 1 0x59;
    VDIVPS 0 1 0x5e; VDIVPD 1 1 0x5e; VSQRTPS 0 1 0x51; VSQRTPD 1 1 0x51; VROUNDPS 1 3 0x08; VROUNDPD 1 3 0x09;
    VFMADD231PS 1 2 0xb8, Accumulating; VFMADD231PD 1 2 0xb8 1, Accumulating;
    VPAND 1 1 0xdb; VPOR 1 1 0xeb; VPXOR 1 1 0xef; VPBLENDVB 1 3 0x4c; VPBLENDD 1 3 0x02;
    VPABSB 1 2 0x1c; VPABSW 1 2 0x1d; VPABSD 1 2 0x1e;
    VPMINSB 1 2 0x38; VPMINSW 1 1 0xea; VPMINSD 1 2 0x39; VPMINUB 1 1 0xda; VPMINUW 1 2 0x3a; VPMINUD 1 2 0x3b;
    VPMAXSB 1 2 0x3c; VPMAXSW 1 1 0xee; VPMAXSD 1 2 0x3d; VPMAXUB 1 1 0xde; VPMAXUW 1 2 0x3e; VPMAXUD 1 2 0x3f;
    VMINPS 0 1 0x5d; VMINPD 1 1 0x5d; VMAXPS 0 1 0x5f; VMAXPD 1 1 0x5f; VCMPPS 0 1 0xc2; VCMPPD 1 1 0xc2;
    VPCMPEQB 1 1 0x74; VPCMPEQW 1 1 0x75; VPCMPEQD 1 1 0x76; VPCMPEQQ 1 2 0x29;
    VPCMPGTB 1 1 0x64; VPCMPGTW 1 1 0x65; VPCMPGTD 1 1 0x66; VPCMPGTQ 1 2 0x37;
    VPSLLW_BY 1 1 0x71, Extended(6); VPSLLD_BY 1 1 0x72, Extended(6); VPSLLQ_BY 1 1 0x73, Extended(6);
    VPSRLW_BY 1 1 0x71, Extended(2); VPSRLD_BY 1 1 0x72, Extended(2); VPSRLQ_BY 1 1 0x73, Extended(2);
    VPSRAW_BY 1 1 0x71, Extended(4); VPSRAD_BY 1 1 0x72, Extended(4);
    VPSLLVD 1 2 0x47; VPSLLVQ 1 2 0x47 1; VPSRLVD 1 2 0x45; VPSRLVQ 1 2 0x45 1; VPSRAVD 1 2 0x46;
    VCVTDQ2PS 0 1 0x5b; VCVTTPS2DQ 2 1 0x5b; VCVTDQ2PD 2 1 0xe6; VCVTTPD2DQ 1 1 0xe6; VCVTPS2PD 0 1 0x5a; VCVTPD2PS 1 1 0x5a;
}

/// An instruction by its fields.
#[derive(Clone, Copy)]
pub struct Encoded {
    pub opcode: Opcode,
    /// Whether it works on 256 bits.
    pub is_wide: bool,
    pub register: u8,
    /// Zero if it has none.
    pub second: u8,
    pub operand: Operand,
    pub immediate: Option<u8>,
}

impl Encoded {
    pub fn write(&self, code: &mut Vec<u8>) {
        let Encoded { opcode: Opcode { prefix, map, byte, w, .. }, is_wide, register, second, operand, immediate } =
            *self;
        let (index, base) = match operand {
            Operand::Vector(register) => (0, register),
            Operand::Memory(Memory::At { base, index, .. }) => (index.map_or(0, |it| it.0.0), base.0),
            Operand::Memory(Memory::Near(_)) => (0, 0),
        };
        // The high bits of registers, and the second register, are stored inverted.
        let high_bits = !((register >> 3) << 7 | (index >> 3) << 6 | (base >> 3) << 5) & 0xe0;
        let last = (!second & 15) << 3 | u8::from(is_wide) << 2 | prefix;
        if map == 1 && !w && index < 8 && base < 8 {
            code.extend([0xc5, high_bits & 0x80 | last, byte]);
        } else {
            code.extend([0xc4, high_bits | map, u8::from(w) << 7 | last, byte]);
        }
        write_operands(code, register, operand);
        code.extend(immediate);
    }
}

/// The ModRM byte and what belongs to it.
fn write_operands(code: &mut Vec<u8>, register: u8, operand: Operand) {
    const SCALED: u8 = 4;
    let modrm = |mode: u8, rest: u8| mode << 6 | (register & 7) << 3 | rest & 7;
    match operand {
        Operand::Vector(other) => code.push(modrm(3, other)),
        Operand::Memory(Memory::Near(offset)) => {
            code.push(modrm(0, 5));
            code.extend(offset.to_le_bytes());
        }
        Operand::Memory(Memory::At { base, index, offset }) => {
            let (is_short, (General(index), shift)) =
                (i8::try_from(offset).is_ok(), index.unwrap_or((General(SCALED), 0)));
            code.extend([modrm(if is_short { 1 } else { 2 }, SCALED), shift << 6 | (index & 7) << 3 | base.0 & 7]);
            code.extend(&offset.to_le_bytes()[..if is_short { 1 } else { 4 }]);
        }
    }
}

/// `mov to, [from + offset]`
pub fn load_general(code: &mut Vec<u8>, to: General, from: General, offset: i32) {
    code.extend([0x48 | (to.0 >> 3) << 2 | from.0 >> 3, 0x8b]);
    write_operands(code, to.0, Operand::Memory(Memory::At { base: from, index: None, offset }));
}

pub fn add(code: &mut Vec<u8>, to: General, amount: i32) {
    code.extend([0x48 | to.0 >> 3, 0x81, 0xc0 | to.0 & 7]);
    code.extend(amount.to_le_bytes());
}

/// Jumps if whether `a < b` is `if_less`. [`aim`] says where to.
pub fn compare_and_jump(code: &mut Vec<u8>, [a, b]: [General; 2], if_less: bool) -> usize {
    code.extend([0x48 | (b.0 >> 3) << 2 | a.0 >> 3, 0x39, 0xc0 | (b.0 & 7) << 3 | a.0 & 7]);
    code.extend([0x0f, if if_less { 0x8c } else { 0x8d }, 0, 0, 0, 0]);
    code.len()
}

/// Fills in the distance with which the instruction before `end` ends.
pub fn aim(code: &mut [u8], end: usize, target: usize) {
    code[end - 4..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
}

/// Pads with instructions that do nothing.
pub fn align(code: &mut Vec<u8>, alignment: usize) {
    const LONG_NOP: [u8; 8] = [0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
    while !code.len().is_multiple_of(alignment) {
        match alignment - code.len() % alignment {
            8.. => code.extend(LONG_NOP),
            gap => code.extend(std::iter::repeat_n(0x66, gap.min(4) - 1).chain([0x90])),
        }
    }
}

/// `vzeroupper` and `ret`. Without the first, code of 128 bits would pay for the upper halves.
pub const LEAVE: [u8; 4] = [0xc5, 0xf8, 0x77, 0xc3];

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::jit::listings::MachineCode;

    fn text(write: impl FnOnce(&mut Vec<u8>)) -> Vec<String> {
        let mut code = Vec::new();
        write(&mut code);
        MachineCode(code).to_string().lines().map(|line| line[8..].trim().to_string()).collect()
    }

    #[test]
    fn each_opcode_is_the_instruction_that_it_is_named_for() {
        for &(name, opcode) in ALL {
            let mnemonic = name.split('_').next().unwrap().to_lowercase();
            let is_comparison = mnemonic.starts_with("vcmp");
            let (register, operand) = match opcode.form {
                Extended(register) => (register, Operand::Vector(1)),
                _ if mnemonic.starts_with("vcvt") => (1, Operand::Vector(1)),
                _ => (1, Operand::Memory(Memory::Near(0))),
            };
            let immediate = (opcode.map == 3 || is_comparison || matches!(opcode.form, Extended(_))).then_some(0);
            let is_wide = !["vmovq", "vmovd"].contains(&&*mnemonic);
            let lines = text(|code| Encoded { opcode, is_wide, register, second: 0, operand, immediate }.write(code));
            let wanted = if is_comparison { mnemonic.replace("cmp", "cmpeq") } else { mnemonic };
            assert_eq!(Vec::from_iter(lines.iter().map(|line| line.split(' ').next().unwrap())), [wanted]);
        }
    }

    #[test]
    fn operands_and_loops_disassemble_as_meant() {
        let at = |base, index, offset| Operand::Memory(Memory::At { base: General(base), index, offset });
        let lines = text(|code| {
            for (is_wide, register, second, operand) in [
                (true, 1, 2, Operand::Vector(3)),
                (false, 9, 15, Operand::Vector(12)),
                (true, 8, 0, at(11, Some((General(6), 2)), -4)),
                (true, 7, 8, at(7, None, 300)),
            ] {
                Encoded { opcode: VPADDD, is_wide, register, second, operand, immediate: None }.write(code);
            }
            load_general(code, General(10), General(7), 16);
            add(code, General(6), -24);
            let jump = compare_and_jump(code, [General(6), General(2)], true);
            aim(code, jump, 4);
            code.extend(LEAVE);
        });
        let wanted = [
            "vpaddd ymm1, ymm2, ymm3",
            "vpaddd xmm9, xmm15, xmm12",
            "vpaddd ymm8, ymm0, ymmword ptr [r11 + rsi*4 - 4]",
            "vpaddd ymm7, ymm8, ymmword ptr [rdi + riz + 0x12c]",
            "mov r10, qword ptr [rdi + riz + 0x10]",
            "add rsi, -0x18",
            "cmp rsi, rdx",
            "jl 4",
            "vzeroupper",
            "ret",
        ];
        assert_eq!(lines, wanted);
    }
}
