//! The instructions that compiled code has the runtime run, where exiting to the interpreter would be a guess.

use super::{Builder, Dead, Guess, Outcome, Step};
use crate::jit::ir::{Emit, Op, Type, Value, Values};
use bromo_runtime::code::{Condition, Operation, Trouble};
use bromo_runtime::object::State;
use bromo_runtime::object::compiled::Reason;

/// Nothing has counted the nulls at a type check that is not linked.
const NULL_PROBABILITY: f32 = 0.5;
const FAILURE_PROBABILITY: f32 = 0.002;

impl Builder {
    /// Whether the current instruction is not linked, or needs a class whose initialiser has failed.
    pub(super) fn is_errand(&self) -> bool {
        let (code, pc) = (self.code(), self.frame().pc);
        let pool = &code.edition.pool;
        let initialized_class = || match code.operation(pc) {
            Operation::GetStatic { entry } | Operation::PutStatic { entry, .. } => Some(pool.field(entry)?.class),
            Operation::Invoke(_) => Some(code.call_site(pc)?.method).filter(|it| it.is_static()).map(|it| it.class),
            Operation::New => code.linked_class(pc),
            _ => None,
        };
        !self.terms.allow(Guess::Links)
            && (!self.is_linked()
                || matches!(code.operation(pc), Operation::NewMultiArray { entry, .. } if pool.class(entry).is_none())
                || initialized_class().is_some_and(|class| class.state() == State::Failed))
    }

    pub(super) fn errand(&mut self) -> Step {
        let (operation, frequency) = (self.code().operation(self.frame().pc), self.here.frequency);
        let mut outcomes = Vec::new();
        // Null passes a type check without linking it.
        if let Operation::CheckCast(object) | Operation::InstanceOf(object) = operation {
            let result = if matches!(operation, Operation::CheckCast(_)) { self.null() } else { self.int(0) };
            let is_non_null = self.is_non_null(self.get(object));
            let [non_null, null] = self.split(is_non_null, 1.0 - NULL_PROBABILITY);
            outcomes.extend(null.map(|path| Outcome { path, result: Some(result) }));
            let Some(non_null) = non_null else { return self.after_call(outcomes, frequency) };
            self.continue_on(non_null);
        }
        let result = self.call_errand();
        outcomes.push(Outcome { path: self.here, result });
        self.after_call(outcomes, frequency)
    }

    fn call_errand(&mut self) -> Option<Value> {
        let (code, pc, mut inputs) = (self.code(), self.frame().pc, Values::new());
        code.operation(pc).for_each_input(|register| inputs.push(self.get(register)));
        let errand = code.errand(pc, inputs.iter().map(|&input| self.graph[input].ty.kind()));
        inputs.insert(0, self.method(errand));
        self.calling(|catches| Op::Call { catches }, Type::of(errand.result), &inputs)
    }

    /// Goes on if the condition holds. If not, the current instruction throws an error that only the runtime can word.
    pub(super) fn require(&mut self, condition: Value, reason: Reason) -> Step {
        if !self.has_trouble(Trouble::THREW) {
            return self.guard(condition, reason);
        }
        let [holds, fails] = self.split(condition, 1.0 - FAILURE_PROBABILITY);
        self.aside(fails, |builder| {
            builder.call_errand();
            builder.exit(Reason::Unreached)
        });
        self.continue_on(holds.ok_or(Dead)?);
        Ok(())
    }

    /// An allocation's own slow path throws by way of the interpreter, which will do until it has happened.
    pub(super) fn check_array_length(&mut self, length: Value) -> Step {
        if !self.has_trouble(Trouble::THREW) {
            return Ok(());
        }
        let is_length = self.compare_with(Condition::Ge, length, 0);
        self.require(is_length, Reason::Handler)
    }
}
