//! Bytecode as text, under the mnemonics of the specification.

use super::opcode::{self, *};
use super::{Constant, ConstantPool, Kind};

/// The index of each instruction.
pub fn indices(code: &[u8]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), |&bci| Some(bci + opcode::length(code, bci)?)).take_while(|&bci| bci < code.len())
}

/// The instruction at `bci` with its operands, such as `iinc 2, 1` or `getfield Point.x`.
pub fn instruction(code: &[u8], pool: &ConstantPool, bci: usize) -> String {
    let bytes = opcode::length(code, bci).map_or(&[][..], |length| &code[bci..bci + length]);
    let word = |high: u8, low: u8| u16::from_be_bytes([high, low]);
    let operands = match *bytes {
        [] => return "illegal".into(),
        [op] => return mnemonic(op),
        [BIPUSH, value] => (value as i8).to_string(),
        [SIPUSH, high, low] => (word(high, low) as i16).to_string(),
        [LDC, entry] => constant(pool, entry.into()),
        [NEWARRAY, kind] => Kind::of_array_code(kind).map_or("illegal", Kind::java_name).into(),
        [_, local] => local.to_string(),
        [IINC, local, amount] => format!("{local}, {}", amount as i8),
        [WIDE, op, high, low] => format!("{} {}", mnemonic(op), word(high, low)),
        [WIDE, _, high, low, a, b] => format!("iinc {}, {}", word(high, low), word(a, b) as i16),
        [MULTIANEWARRAY, high, low, dimensions] => format!("{}, {dimensions}", constant(pool, word(high, low))),
        [TABLESWITCH | LOOKUPSWITCH, ..] => Switch::at(code, bci).map_or_else(String::new, |switch| {
            let cases: String = switch.cases().map(|(key, target)| format!("{key}: {target}, ")).collect();
            format!("{{{cases}default: {}}}", switch.default)
        }),
        [op, ..] if jumps(op) => targets(code, bci).map(|target| target.to_string()).collect(),
        [_, high, low, ..] => constant(pool, word(high, low)),
    };
    format!("{} {operands}", mnemonic(bytes[0]))
}

fn constant(pool: &ConstantPool, entry: u16) -> String {
    let dotted = |name: &str| name.replace('/', ".");
    match pool.get(entry) {
        Constant::Integer(value) => value.to_string(),
        Constant::Long(value) => format!("{value}L"),
        Constant::Float(value) => format!("{value:?}f"),
        Constant::Double(value) => format!("{value:?}"),
        Constant::String(text) => format!("{:?}", pool.utf8(text)),
        Constant::Class(name) => dotted(pool.utf8(name)),
        Constant::MethodType(descriptor) => pool.utf8(descriptor).into(),
        Constant::MethodHandle { member, .. } => {
            format!("{}::{}", dotted(pool.member(member).class), pool.member(member).name)
        }
        Constant::Field { .. } => format!("{}.{}", dotted(pool.member(entry).class), pool.member(entry).name),
        Constant::Method { .. } | Constant::InterfaceMethod { .. } => {
            let member = pool.member(entry);
            format!("{}.{}{}", dotted(member.class), member.name, member.descriptor)
        }
        _ => format!("{}:{}", pool.signature(entry).0, pool.signature(entry).1),
    }
}
