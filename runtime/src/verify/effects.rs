//! What instructions do to the stack and the locals, as far as the instruction alone tells.

use crate::classfile::Kind::{self, *};
use crate::classfile::opcode::*;

/// The order in which a family of opcodes lists its types. Arithmetic has the first four, and locals five.
const FAMILY: [Kind; 8] = [Int, Long, Float, Double, Reference, Byte, Char, Short];

/// The type of `opcode` in the family that starts with `first`.
pub fn kind_in_family(opcode: u8, first: u8) -> Kind {
    FAMILY[usize::from(opcode - first)]
}

/// Up to three operands, the deepest first, and a result. `Void` stands for none.
#[derive(Clone, Copy)]
pub struct Effect {
    pub operands: [Kind; 3],
    pub result: Kind,
}

/// The effect of an instruction that has the same one wherever it is. It is empty for the others.
#[inline]
pub fn effect(opcode: u8) -> Effect {
    const TABLE: [Effect; 256] = {
        let mut table = [effect_of(NOP); 256];
        let mut opcode = 0;
        while opcode <= JSR_W {
            table[opcode as usize] = effect_of(opcode);
            opcode += 1;
        }
        table
    };
    TABLE[usize::from(opcode)]
}

const fn effect_of(opcode: u8) -> Effect {
    const fn nth(index: u8) -> Kind {
        FAMILY[index as usize]
    }
    let (operands, result) = match opcode {
        ACONST_NULL | NEW | JSR | JSR_W => ([Void; 3], Reference),
        ICONST_M1..=ICONST_5 | BIPUSH | SIPUSH => ([Void; 3], Int),
        LCONST_0 | LCONST_1 => ([Void; 3], Long),
        FCONST_0..=FCONST_2 => ([Void; 3], Float),
        DCONST_0 | DCONST_1 => ([Void; 3], Double),
        IALOAD..=SALOAD => ([Reference, Int, Void], nth(opcode - IALOAD)),
        IASTORE..=SASTORE => ([Reference, Int, nth(opcode - IASTORE)], Void),
        IADD..=DREM => ([nth((opcode - IADD) % 4), nth((opcode - IADD) % 4), Void], nth((opcode - IADD) % 4)),
        INEG..=DNEG => ([nth(opcode - INEG), Void, Void], nth(opcode - INEG)),
        ISHL..=LUSHR => ([nth((opcode - ISHL) % 2), Int, Void], nth((opcode - ISHL) % 2)),
        IAND..=LXOR => ([nth((opcode - IAND) % 2), nth((opcode - IAND) % 2), Void], nth((opcode - IAND) % 2)),
        I2L..=D2F => {
            // Each of the four types converts to the other three, in order.
            let (from, to) = ((opcode - I2L) / 3, (opcode - I2L) % 3);
            ([nth(from), Void, Void], nth(if to < from { to } else { to + 1 }))
        }
        I2B..=I2S => ([Int, Void, Void], Int),
        LCMP => ([Long, Long, Void], Int),
        FCMPL | FCMPG => ([Float, Float, Void], Int),
        DCMPL | DCMPG => ([Double, Double, Void], Int),
        IFEQ..=IFLE | TABLESWITCH | LOOKUPSWITCH => ([Int, Void, Void], Void),
        IF_ICMPEQ..=IF_ICMPLE => ([Int, Int, Void], Void),
        IF_ACMPEQ | IF_ACMPNE => ([Reference, Reference, Void], Void),
        IRETURN..=ARETURN => ([nth(opcode - IRETURN), Void, Void], Void),
        NEWARRAY | ANEWARRAY => ([Int, Void, Void], Reference),
        ARRAYLENGTH | INSTANCEOF => ([Reference, Void, Void], Int),
        ATHROW | MONITORENTER | MONITOREXIT | IFNULL | IFNONNULL => ([Reference, Void, Void], Void),
        _ => ([Void; 3], Void),
    };
    Effect { operands, result }
}

/// For `pop` to `swap`: the number of top slots that the instruction moves, and of those that it moves them past.
pub fn shuffled_slots(opcode: u8) -> (usize, usize) {
    match opcode {
        POP | POP2 => (usize::from(opcode - POP) + 1, 0),
        SWAP => (1, 1),
        _ => (usize::from(opcode - DUP) / 3 + 1, usize::from(opcode - DUP) % 3),
    }
}

/// Runs one of `pop` to `swap` on a stack that is deep enough.
pub fn shuffle<T: Copy>(opcode: u8, stack: &mut Vec<T>) {
    let (moved, passed) = shuffled_slots(opcode);
    let top = stack.len() - moved;
    match opcode {
        POP | POP2 => stack.truncate(top),
        SWAP => stack.swap(top - 1, top),
        _ => {
            stack.extend_from_within(top..);
            stack[top - passed..top + moved].rotate_right(moved);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    Increment,
    Return,
}

/// What an instruction does with a local.
#[derive(Clone, Copy)]
pub struct LocalUse {
    pub action: Action,
    pub kind: Kind,
    pub index: usize,
}

/// Decodes the short, plain and `wide` forms alike. `code` starts with a whole instruction.
#[inline]
pub fn local_use(code: &[u8]) -> Option<LocalUse> {
    let short =
        |form: u8, action| Some(LocalUse { action, kind: FAMILY[usize::from(form / 4)], index: usize::from(form % 4) });
    let (opcode, index) = match code[0] {
        opcode @ ILOAD_0..=ALOAD_3 => return short(opcode - ILOAD_0, Action::Load),
        opcode @ ISTORE_0..=ASTORE_3 => return short(opcode - ISTORE_0, Action::Store),
        opcode @ (ILOAD..=ALOAD | ISTORE..=ASTORE | IINC | RET) => (opcode, code[1].into()),
        WIDE => (code[1], u16::from_be_bytes([code[2], code[3]]).into()),
        _ => return None,
    };
    let (action, kind) = match opcode {
        ILOAD..=ALOAD => (Action::Load, kind_in_family(opcode, ILOAD)),
        ISTORE..=ASTORE => (Action::Store, kind_in_family(opcode, ISTORE)),
        IINC => (Action::Increment, Int),
        _ => (Action::Return, Reference),
    };
    Some(LocalUse { action, kind, index })
}

/// The constant pool index of the instruction that `code` starts with.
#[inline]
pub fn pool_index(code: &[u8]) -> u16 {
    if code[0] == LDC { code[1].into() } else { u16::from_be_bytes([code[1], code[2]]) }
}
