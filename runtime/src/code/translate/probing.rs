//! Putting in a debugger's [probes](crate::code::probes).

use super::Translator;
use super::stack::Place;
use crate::classfile::{Kind, opcode};
use crate::code::probes::Variable;
use crate::code::{Locals, Op, Probed, Probes, Register};

impl Translator<'_> {
    #[inline]
    pub(super) fn probe(&mut self, kinds: Probes) {
        if self.source.is_probed {
            let top = if let Some(Place::Register(top)) = self.stack.last().map(|it| it.place) { top } else { 0 };
            self.emit(Op::Probe, [top, 0, 0], u64::from(kinds.bits()) << 32, Kind::Void);
        }
    }

    /// A field's instruction comes right after its probe, and so does a call's.
    #[inline]
    pub(super) fn probe_bytecode(&mut self) {
        if !self.source.is_probed {
            return;
        }
        let bytecode = self.source.code.bytecode[self.bci];
        match bytecode {
            // A change to a caller's local must not reach what it has loaded, and a popped call gets its arguments back.
            opcode::INVOKEVIRTUAL..=opcode::INVOKEDYNAMIC => self.settle(|_| true),
            opcode::IRETURN..=opcode::PUTFIELD => self.settle(|place| matches!(place, Place::Constant(_))),
            _ => {}
        }
        let returns = (opcode::IRETURN..=opcode::RETURN).contains(&bytecode);
        self.probe(if returns { Probes::STEP | Probes::EXIT } else { Probes::STEP });
    }

    pub(super) fn describe_variables(&self) -> Box<Probed> {
        let parameter =
            |(register, kind): (_, &Kind)| Variable { scope: 0..usize::MAX, register, kind: kind.on_stack() };
        let declared = self.source.code.variables(self.source.pool).filter_map(|(scope, slot, descriptor)| {
            let register = *self.locals.get(slot).filter(|&&register| register != Register::MAX)?;
            Some(Variable { scope, register, kind: Kind::of(descriptor).on_stack() })
        });
        let variables = (0..).zip(self.source.parameters).map(parameter).chain(declared).collect();
        Box::new(Probed { locals: Locals::new(self.locals.clone()), variables, is_armed: Default::default() })
    }
}
