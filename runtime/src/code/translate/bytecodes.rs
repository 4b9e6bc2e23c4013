//! What each bytecode becomes.

use super::Translator;
use super::stack::Place;
use crate::classfile::opcode::{self, *};
use crate::classfile::{Constant, Kind, descriptor};
use crate::code::{Binary, Condition, Op, Probes, Unary};

/// The order of the typed families of loads, stores and returns.
const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

// Each of these is a run of consecutive opcodes.
const ARITHMETIC: [Binary; 20] = {
    use Binary::*;
    [
        IAdd, LAdd, FAdd, DAdd, ISub, LSub, FSub, DSub, IMul, LMul, FMul, DMul, IDiv, LDiv, FDiv, DDiv, IRem, LRem,
        FRem, DRem,
    ]
};
const BITWISE: [Binary; 12] = {
    use Binary::*;
    [IShl, LShl, IShr, LShr, IUshr, LUshr, IAnd, LAnd, IOr, LOr, IXor, LXor]
};
const COMPARISONS: [Binary; 5] = [Binary::LCmp, Binary::FCmpL, Binary::FCmpG, Binary::DCmpL, Binary::DCmpG];
const NEGATIONS: [Unary; 4] = [Unary::INeg, Unary::LNeg, Unary::FNeg, Unary::DNeg];
const CONVERSIONS: [Unary; 15] = {
    use Unary::*;
    [I2L, I2F, I2D, L2I, L2F, L2D, F2I, F2L, F2D, D2I, D2L, D2F, I2B, I2C, I2S]
};

/// What a conditional branch compares, in the order of [`Op::of_condition`].
#[derive(Clone, Copy)]
enum Compared {
    Ints,
    IntAndConstant,
    Longs,
}

/// `iaload` to `saload`, and `iastore` to `sastore`.
const ELEMENTS: [(Op, Op, Kind); 8] = [
    (Op::LoadInt, Op::StoreInt, Kind::Int),
    (Op::LoadLong, Op::StoreLong, Kind::Long),
    (Op::LoadFloat, Op::StoreFloat, Kind::Float),
    (Op::LoadDouble, Op::StoreDouble, Kind::Double),
    (Op::LoadRef, Op::StoreRef, Kind::Reference),
    (Op::LoadByte, Op::StoreByte, Kind::Int),
    (Op::LoadChar, Op::StoreChar, Kind::Int),
    (Op::LoadShort, Op::StoreShort, Kind::Int),
];

fn read_u16(code: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([code[at], code[at + 1]])
}

fn read_i32(code: &[u8], at: usize) -> i32 {
    i32::from_be_bytes([code[at], code[at + 1], code[at + 2], code[at + 3]])
}

/// For a bytecode that names a local: its long form, such as `iload` for `iload_2`, and the local.
pub(super) fn local_access(code: &[u8], bci: usize) -> Option<(u8, usize)> {
    Some(match code[bci] {
        op @ (ILOAD..=ALOAD | ISTORE..=ASTORE | IINC | RET) => (op, code[bci + 1].into()),
        op @ ILOAD_0..=ALOAD_3 => (ILOAD + (op - ILOAD_0) / 4, usize::from(op - ILOAD_0) % 4),
        op @ ISTORE_0..=ASTORE_3 => (ISTORE + (op - ISTORE_0) / 4, usize::from(op - ISTORE_0) % 4),
        WIDE => (code[bci + 1], read_u16(code, bci + 2).into()),
        _ => return None,
    })
}

fn jump_target(code: &[u8], bci: usize) -> usize {
    let wide = matches!(code[bci], GOTO_W | JSR_W);
    bci.wrapping_add_signed(if wide {
        read_i32(code, bci + 1) as isize
    } else {
        (read_u16(code, bci + 1) as i16).into()
    })
}

/// The keys of a switch, and the target of each followed by the default.
fn switch_table(code: &[u8], bci: usize) -> (Vec<i32>, Vec<usize>) {
    let word = |index: usize| read_i32(code, (bci + 4) / 4 * 4 + 4 * index);
    let target = |index: usize| bci.wrapping_add_signed(word(index) as isize);
    let (keys, mut targets): (Vec<i32>, Vec<usize>) = if code[bci] == TABLESWITCH {
        (word(1)..=word(2)).zip((3..).map(target)).unzip()
    } else {
        (0..word(1) as usize).map(|pair| (word(2 + 2 * pair), target(3 + 2 * pair))).unzip()
    };
    targets.push(target(0));
    (keys, targets)
}

pub(super) fn for_each_target(code: &[u8], bci: usize, mut visit: impl FnMut(usize)) {
    match code[bci] {
        IFEQ..=IF_ACMPNE | IFNULL | IFNONNULL | JSR => [jump_target(code, bci), bci + 3].into_iter().for_each(visit),
        JSR_W => [jump_target(code, bci), bci + 5].into_iter().for_each(visit),
        GOTO | GOTO_W => visit(jump_target(code, bci)),
        TABLESWITCH | LOOKUPSWITCH => switch_table(code, bci).1.into_iter().for_each(visit),
        _ => {}
    }
}

impl Translator<'_> {
    /// Translates the bytecode at `self.bci`, and gives the next one's index unless the block ends.
    pub(super) fn bytecode(&mut self) -> Option<usize> {
        let (code, bci) = (self.source.code.bytecode, self.bci);
        let next = bci + opcode::length(code, bci).expect("verified code has whole instructions");
        if let Some((op, local)) = local_access(code, bci) {
            match op {
                ILOAD..=ALOAD => self.push(KINDS[usize::from(op - ILOAD)], Place::Register(self.locals[local])),
                ISTORE..=ASTORE => self.store_local(local),
                IINC if code[bci] == WIDE => self.increment(local, (read_u16(code, bci + 4) as i16).into()),
                IINC => self.increment(local, (code[bci + 2] as i8).into()),
                _ => self.return_from_subroutine(local),
            }
            return (op != RET).then_some(next);
        }
        let op = code[bci];
        let after = |first: u8| usize::from(op - first);
        match op {
            NOP => {}
            ACONST_NULL => self.push(Kind::Reference, Place::Constant(0)),
            ICONST_M1..=ICONST_5 => self.push_int(after(ICONST_M1) as i32 - 1),
            LCONST_0..=LCONST_1 => self.push(Kind::Long, Place::Constant(after(LCONST_0) as u64)),
            FCONST_0..=FCONST_2 => self.push(Kind::Float, Place::Constant((after(FCONST_0) as f32).to_bits().into())),
            DCONST_0..=DCONST_1 => self.push(Kind::Double, Place::Constant((after(DCONST_0) as f64).to_bits())),
            BIPUSH => self.push_int((code[bci + 1] as i8).into()),
            SIPUSH => self.push_int((read_u16(code, bci + 1) as i16).into()),
            LDC => self.constant(code[bci + 1].into()),
            LDC_W | LDC2_W => self.constant(read_u16(code, bci + 1)),
            IALOAD..=SALOAD => {
                let ((op, _, kind), index, array) = (ELEMENTS[after(IALOAD)], self.pop(), self.pop());
                self.produce(op, array, index, 0, kind);
            }
            IASTORE..=SASTORE => {
                let (value, index, array) = (self.pop(), self.pop(), self.pop());
                self.emit(ELEMENTS[after(IASTORE)].1, [value, array, index], 0, Kind::Void);
            }
            POP | POP2 => self.stack.truncate(self.stack.len() - self.entries_in(after(POP) + 1, self.stack.len())),
            DUP..=DUP2_X2 => self.duplicate(after(DUP) / 3 + 1, after(DUP) % 3),
            SWAP => self.swap(),
            IADD..=DREM => self.binary(ARITHMETIC[after(IADD)]),
            INEG..=DNEG => self.unary(NEGATIONS[after(INEG)]),
            ISHL..=LXOR => self.binary(BITWISE[after(ISHL)]),
            I2L..=I2S => self.unary(CONVERSIONS[after(I2L)]),
            LCMP if (IFEQ..=IFLE).contains(&code[next]) && !self.blocks.starts_at(next) && !self.source.is_traced => {
                self.bci = next;
                self.probe(Probes::STEP);
                let (condition, right, left) = (Condition::ALL[usize::from(code[next] - IFEQ)], self.pop(), self.pop());
                return self.compare(condition, Compared::Longs, [left, right, 0]);
            }
            LCMP..=DCMPG => self.binary(COMPARISONS[after(LCMP)]),
            GETSTATIC..=PUTFIELD => self.field_access(op, read_u16(code, bci + 1)),
            INVOKEVIRTUAL..=INVOKEDYNAMIC => self.invoke(op, read_u16(code, bci + 1)),
            NEW => self.produce(Op::New, 0, read_u16(code, bci + 1), 0, Kind::Reference),
            NEWARRAY => self.on_top(Op::NewPrimitiveArray, code[bci + 1].into(), Kind::Reference),
            ANEWARRAY => self.on_top(Op::NewReferenceArray, read_u16(code, bci + 1), Kind::Reference),
            ARRAYLENGTH => self.on_top(Op::ArrayLength, 0, Kind::Int),
            CHECKCAST => self.on_top(Op::CheckCast, read_u16(code, bci + 1), Kind::Reference),
            INSTANCEOF => self.on_top(Op::InstanceOf, read_u16(code, bci + 1), Kind::Int),
            MONITORENTER | MONITOREXIT => {
                self.uses_monitors = true;
                match (op, self.lock_count) {
                    (MONITORENTER, _) => self.on_top(Op::MonitorEnter, 0, Kind::Void),
                    (_, None) => self.on_top(Op::MonitorExit, 0, Kind::Void),
                    (_, Some(count)) => self.on_top(Op::ExitOwnMonitor, count, Kind::Void),
                }
            }
            MULTIANEWARRAY => {
                let lengths = self.argument_list(code[bci + 3].into());
                self.produce(Op::NewMultiArray, lengths, read_u16(code, bci + 1), 0, Kind::Reference);
            }
            _ => return self.end_block(op),
        }
        Some(next)
    }

    fn end_block(&mut self, op: u8) -> Option<usize> {
        let (code, bci) = (self.source.code.bytecode, self.bci);
        match op {
            IFEQ..=IFLE => {
                let left = self.pop();
                return self.compare(Condition::ALL[usize::from(op - IFEQ)], Compared::IntAndConstant, [left, 0, 0]);
            }
            IF_ICMPEQ..=IF_ICMPLE => {
                let condition = Condition::ALL[usize::from(op - IF_ICMPEQ)];
                let (compared, [b, c]) = match self.pop_constant() {
                    Some(bits) => (Compared::IntAndConstant, [bits as u16, (bits >> 16) as u16]),
                    None => (Compared::Ints, [self.pop(), 0]),
                };
                let left = self.pop();
                return self.compare(condition, compared, [left, b, c]);
            }
            IF_ACMPEQ | IF_ACMPNE | IFNULL | IFNONNULL => {
                let (mut ops, right) = if op >= IFNULL {
                    ([Op::IfNull, Op::IfNotNull], 0)
                } else {
                    ([Op::IfSame, Op::IfNotSame], self.pop())
                };
                ops.rotate_left(usize::from(matches!(op, IF_ACMPNE | IFNONNULL)));
                let left = self.pop();
                self.branch(ops, [left, right, 0], jump_target(code, bci), bci + 3);
            }
            GOTO | GOTO_W => self.jump(jump_target(code, bci)),
            JSR | JSR_W => self.call_subroutine(jump_target(code, bci)),
            TABLESWITCH | LOOKUPSWITCH => {
                let (keys, targets) = switch_table(code, bci);
                self.switch(keys, targets);
            }
            IRETURN..=ARETURN => {
                self.narrow_result();
                let value = self.pop();
                self.unlock_on_exit();
                self.emit(Op::Return, [0, value, 0], 0, Kind::Void);
            }
            RETURN => {
                self.unlock_on_exit();
                self.emit(Op::ReturnVoid, [0; 3], 0, Kind::Void);
            }
            ATHROW => self.on_top(Op::Throw, 0, Kind::Void),
            _ => unreachable!("verified code has no opcode {op}"),
        }
        None
    }

    /// Ends the block with the branch at `self.bci`.
    fn compare(&mut self, condition: Condition, compared: Compared, operands: [u16; 3]) -> Option<usize> {
        let ops = [condition, condition.negated()].map(|condition| Op::of_condition(condition)[compared as usize]);
        self.branch(ops, operands, jump_target(self.source.code.bytecode, self.bci), self.bci + 3);
        None
    }

    fn push_int(&mut self, value: i32) {
        self.push(Kind::Int, Place::Constant((value as u32).into()));
    }

    fn on_top(&mut self, op: Op, entry: u16, result: Kind) {
        let operand = self.pop();
        self.produce(op, operand, entry, 0, result);
    }

    pub(super) fn unary(&mut self, operation: Unary) {
        match self.pop_constant() {
            Some(bits) => self.push(operation.result(), Place::Constant(operation.apply(bits))),
            None => self.on_top(Op::of_unary(operation), 0, operation.result()),
        }
    }

    pub(super) fn binary(&mut self, operation: Binary) {
        let depth = self.stack.len();
        let (bits, right, left) = match [self.stack[depth - 2].place, self.stack[depth - 1].place] {
            [Place::Constant(bits), Place::Register(register)] if operation.is_commutative() => {
                self.stack.truncate(depth - 2);
                (Some(bits), 0, register)
            }
            // A constant divisor is never zero, so that instruction needs no check.
            [_, Place::Constant(bits)] if bits != 0 || !operation.is_division() => (self.pop_constant(), 0, self.pop()),
            _ => (None, self.pop(), self.pop()),
        };
        self.produce(Op::of_binary(operation, bits.is_some()), left, right, bits.unwrap_or(0), operation.result());
    }

    fn increment(&mut self, local: usize, amount: i32) {
        let register = self.locals[local];
        self.settle(|place| place == Place::Register(register));
        self.emit(Op::IAddImm, [register, register, 0], (amount as u32).into(), Kind::Int);
    }

    /// `ireturn` cuts its value down to the method's declared type.
    fn narrow_result(&mut self) {
        match self.source.result {
            _ if self.source.is_trusted => {}
            Kind::Boolean => match self.pop_constant() {
                Some(bits) => self.push_int(bits as i32 & 1),
                None => {
                    self.push_int(1);
                    self.binary(Binary::IAnd);
                }
            },
            Kind::Byte => self.unary(Unary::I2B),
            Kind::Char => self.unary(Unary::I2C),
            Kind::Short => self.unary(Unary::I2S),
            _ => {}
        }
    }

    fn constant(&mut self, entry: u16) {
        let pool = self.source.pool;
        match pool.get(entry) {
            Constant::Integer(value) => self.push_int(value),
            Constant::Long(value) => self.push(Kind::Long, Place::Constant(value as u64)),
            Constant::Float(value) => self.push(Kind::Float, Place::Constant(value.to_bits().into())),
            Constant::Double(value) => self.push(Kind::Double, Place::Constant(value.to_bits())),
            Constant::Dynamic { name_and_type, .. } => {
                self.produce(Op::Constant, 0, entry, 0, Kind::of(pool.name_and_type(name_and_type).1))
            }
            _ => self.produce(Op::Constant, 0, entry, 0, Kind::Reference),
        }
    }

    fn field_access(&mut self, op: u8, entry: u16) {
        let kind = || Kind::of(self.source.pool.member_descriptor(entry));
        match op {
            GETSTATIC => self.produce(Op::GetStatic, 0, entry, 0, kind()),
            GETFIELD => self.on_top(Op::GetField, entry, kind()),
            PUTSTATIC => {
                let value = self.pop();
                self.emit(Op::PutStatic, [value, 0, entry], 0, Kind::Void);
            }
            _ => {
                let (value, object) = (self.pop(), self.pop());
                self.emit(Op::PutField, [value, object, entry], 0, Kind::Void);
            }
        }
    }

    fn invoke(&mut self, op: u8, entry: u16) {
        let pool = self.source.pool;
        let signature = if let Constant::InvokeDynamic { name_and_type, .. } = pool.get(entry) {
            pool.name_and_type(name_and_type).1
        } else {
            let member = pool.member(entry);
            if op == INVOKESTATIC
                && !member.is_interface
                && super::Elided::Arithmetic.is_allowed()
                && self.library_call(member.class, member.name, member.descriptor)
            {
                return;
            }
            // It is one instruction, and verification has seen to its receiver.
            if (member.name, member.class, member.descriptor) == ("<init>", "java/lang/Object", "()V")
                && !member.is_interface
                && !self.source.is_traced
                && super::Elided::ObjectConstructor.is_allowed()
                && !self.source.is_probed
            {
                let object = self.pop();
                if self.source.may_finalize || self.source.name != "<init>" {
                    self.emit(Op::Constructed, [0, object, 0], 0, Kind::Void);
                }
                return;
            }
            member.descriptor
        };
        let receivers = usize::from(!matches!(op, INVOKESTATIC | INVOKEDYNAMIC));
        let arguments = self.argument_list(receivers + descriptor::parameters(signature).count());
        self.produce(Op::Invoke, arguments, entry, op.into(), Kind::of(descriptor::result(signature)));
        self.probe(Probes::RETURNED);
    }

    /// Pops `count` entries into a new argument list, and gives its number.
    fn argument_list(&mut self, count: usize) -> u16 {
        let start = self.arguments.len();
        for _ in 0..count {
            let register = self.pop();
            self.arguments.push(register);
        }
        self.arguments[start..].reverse();
        self.argument_starts.push(self.arguments.len() as u32);
        (self.argument_starts.len() - 2) as u16
    }
}
