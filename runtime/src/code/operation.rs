//! What an instruction means, whatever form linking has given it.

use super::{Binary, Condition, Op, Pc, Register, RegisterCode, Switch, Unary};
use crate::classfile::Kind;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Constant(u64),
}

/// An instruction's inputs. Its result, if its note gives it one, goes to register `a`.
/// `entry` is an index into the constant pool.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Move(Register),
    Const(u64),
    OwnClass,
    Constant {
        entry: u16,
    },
    Unary(Unary, Register),
    Binary(Binary, Register, Operand),
    If {
        condition: Condition,
        kind: Kind,
        left: Register,
        right: Operand,
        target: Pc,
    },
    Goto(Pc),
    Switch(Register, &'a Switch),
    Return(Option<Register>),
    Throw(Register),
    MonitorEnter(Register),
    MonitorExit(Register),
    /// These three are in a method whose monitors may not balance. `held` is what the first gave on entry.
    CountLocks,
    ExitOwnMonitor {
        object: Register,
        held: Register,
    },
    CheckLocks {
        held: Register,
    },
    ArrayLength(Register),
    /// `Kind::Byte` stands for boolean arrays too, here and in `Store`.
    Load {
        kind: Kind,
        array: Register,
        index: Register,
    },
    Store {
        kind: Kind,
        array: Register,
        index: Register,
        value: Register,
    },
    GetField {
        object: Register,
        entry: u16,
    },
    PutField {
        object: Register,
        entry: u16,
        value: Register,
    },
    GetStatic {
        entry: u16,
    },
    PutStatic {
        entry: u16,
        value: Register,
    },
    Invoke(&'a [Register]),
    New,
    NewArray {
        length: Register,
    },
    NewMultiArray {
        entry: u16,
        lengths: &'a [Register],
    },
    /// All that `Object`'s constructor does: it makes the object finalizable.
    Constructed(Register),
    CheckCast(Register),
    InstanceOf(Register),
    /// Nothing, but for a debugger.
    Probe,
}

const ELEMENT_KINDS: [Kind; 8] =
    [Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

impl RegisterCode {
    pub fn operation(&self, pc: Pc) -> Operation<'_> {
        let instruction = self.instruction(pc);
        let (op, a, b, c) = (instruction.op(), instruction.a, instruction.b, instruction.c);
        let target = pc.wrapping_add(instruction.low());
        let branch = |condition, kind, right| Operation::If { condition, kind, left: a, right, target };
        let among = |first: Op, last: Op| (first..=last).contains(&op);
        let element = |first: Op| ELEMENT_KINDS[op as usize - first as usize];
        if let Some(unary) = op.unary() {
            return Operation::Unary(unary, b);
        }
        if let Some((binary, immediate)) = op.binary() {
            let right = if immediate { Operand::Constant(instruction.data()) } else { Operand::Register(c) };
            return Operation::Binary(binary, b, right);
        }
        if let Some(condition) = op.condition() {
            return match Op::of_condition(condition) {
                [ints, ..] if op == ints => branch(condition, Kind::Int, Operand::Register(b)),
                [.., longs] if op == longs => branch(condition, Kind::Long, Operand::Register(b)),
                _ => branch(condition, Kind::Int, Operand::Constant((instruction.compared_constant() as u32).into())),
            };
        }
        match op {
            Op::Move => Operation::Move(b),
            Op::Const => Operation::Const(instruction.data()),
            Op::OwnClass => Operation::OwnClass,
            Op::Constant | Op::LoadRoot => Operation::Constant { entry: c },
            Op::IfSame => branch(Condition::Eq, Kind::Reference, Operand::Register(b)),
            Op::IfNotSame => branch(Condition::Ne, Kind::Reference, Operand::Register(b)),
            Op::IfNull => branch(Condition::Eq, Kind::Reference, Operand::Constant(0)),
            Op::IfNotNull => branch(Condition::Ne, Kind::Reference, Operand::Constant(0)),
            Op::Goto | Op::Loop => Operation::Goto(target),
            Op::Switch => Operation::Switch(b, &self.switches[instruction.low() as usize]),
            Op::Return => Operation::Return(Some(b)),
            Op::ReturnVoid => Operation::Return(None),
            Op::Throw => Operation::Throw(b),
            Op::MonitorEnter => Operation::MonitorEnter(b),
            Op::MonitorExit => Operation::MonitorExit(b),
            Op::CountLocks => Operation::CountLocks,
            Op::ExitOwnMonitor => Operation::ExitOwnMonitor { object: b, held: c },
            Op::CheckLocks => Operation::CheckLocks { held: b },
            Op::ArrayLength => Operation::ArrayLength(b),
            Op::NewMultiArray => Operation::NewMultiArray { entry: c, lengths: self.argument_list(b) },
            Op::Constructed => Operation::Constructed(b),
            Op::CheckCast | Op::CheckCastLinked => Operation::CheckCast(b),
            Op::InstanceOf | Op::InstanceOfLinked => Operation::InstanceOf(b),
            Op::Probe => Operation::Probe,
            // In effect a call to the tracer, with the operand stack for its arguments.
            Op::Trace => Operation::Invoke(
                self.traced.as_ref().map_or(&[], |traced| &traced.steps[instruction.low() as usize].inputs),
            ),
            _ if among(Op::LoadByte, Op::LoadRef) => {
                Operation::Load { kind: element(Op::LoadByte), array: b, index: c }
            }
            _ if among(Op::StoreByte, Op::StoreRef) => {
                Operation::Store { kind: element(Op::StoreByte), array: b, index: c, value: a }
            }
            _ if among(Op::GetField, Op::GetFieldGeneral) => Operation::GetField { object: b, entry: c },
            _ if among(Op::PutField, Op::PutFieldGeneral) => Operation::PutField { object: b, entry: c, value: a },
            _ if among(Op::GetStatic, Op::GetStaticGeneral) => Operation::GetStatic { entry: c },
            _ if among(Op::PutStatic, Op::PutStaticGeneral) => Operation::PutStatic { entry: c, value: a },
            _ if among(Op::Invoke, Op::CallGeneral) => Operation::Invoke(self.argument_list(b)),
            _ if among(Op::New, Op::NewGeneral) => Operation::New,
            _ => Operation::NewArray { length: b },
        }
    }

    /// The register that the instruction writes.
    pub fn result_register(&self, pc: Pc) -> Option<Register> {
        (self.note(pc).result != Kind::Void).then(|| self.instruction(pc).a)
    }

    /// Where control can go from `pc` without an exception.
    pub fn for_each_successor(&self, pc: Pc, mut visit: impl FnMut(Pc)) {
        match self.operation(pc) {
            Operation::Return(_) | Operation::Throw(_) => {}
            Operation::Goto(target) => visit(target),
            Operation::If { target, .. } => [pc + 1, target].into_iter().for_each(visit),
            Operation::Switch(_, switch) => switch.cases.iter().for_each(|case| visit(case.target)),
            _ => visit(pc + 1),
        }
    }
}

impl Operation<'_> {
    pub fn for_each_input(self, mut visit: impl FnMut(Register)) {
        use Operation::*;
        match self {
            Const(_)
            | OwnClass
            | Constant { .. }
            | Goto(_)
            | Return(None)
            | GetStatic { .. }
            | New
            | CountLocks
            | Probe => {}
            Move(input)
            | Unary(_, input)
            | Switch(input, _)
            | Return(Some(input))
            | Throw(input)
            | MonitorEnter(input)
            | MonitorExit(input)
            | CheckLocks { held: input }
            | ArrayLength(input)
            | GetField { object: input, .. }
            | PutStatic { value: input, .. }
            | NewArray { length: input }
            | Constructed(input)
            | CheckCast(input)
            | InstanceOf(input) => visit(input),
            Binary(_, left, right) | If { left, right, .. } => {
                visit(left);
                if let Operand::Register(right) = right {
                    visit(right);
                }
            }
            Load { array, index, .. } => [array, index].into_iter().for_each(visit),
            Store { array, index, value, .. } => [array, index, value].into_iter().for_each(visit),
            PutField { object, value, .. } | ExitOwnMonitor { object, held: value } => {
                [object, value].into_iter().for_each(visit)
            }
            Invoke(inputs) | NewMultiArray { lengths: inputs, .. } => inputs.iter().copied().for_each(visit),
        }
    }
}
