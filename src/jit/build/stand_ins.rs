//! Calls to the routines that stand in for the library's loops.

use super::intrinsics::Built;
use super::{Builder, Dead, Outcome, Step};
use crate::jit::ir::{Emit, Op, Type, Value};
use crate::jit::routines::{self, Routine};
use bromo_runtime::code::{Binary, Condition, Unary};
use bromo_runtime::object::{Class, Kind, Method};

/// Nothing counts how often a routine refuses, or why.
const SUCCESS_PROBABILITY: f32 = 0.8;
const LONG_PROBABILITY: f32 = 0.05;

impl Builder {
    pub(super) fn run_routine(&mut self, routine: &'static Routine, args: &[Value]) -> Value {
        // It may have written before it declines, so the interpreter must not repeat earlier loads.
        if routine.may_decline && routine.writes.is_some() {
            self.here.resume = None;
        }
        let state = routine.may_decline.then(|| self.resume_state());
        if routine.writes.is_some() {
            return self.effect(Op::Routine(routine), Type::Long, args, state);
        }
        self.allow_escape(args);
        self.push_node(Op::Routine(routine), Type::Long, args, state)
    }

    /// If the routine refuses, the interpreter takes over.
    pub(super) fn library_routine(&mut self, routine: &'static Routine, method: &Method, args: &[Value]) -> Built {
        let args = self.routine_arguments(method, args);
        let answer = self.run_routine(routine, &args);
        self.routine_result(method, &args, answer).map_or(Built::Void, Built::Value)
    }

    /// For a call whose routine, if it has one, has refused before. Goes on where the method itself must run.
    pub(super) fn attempt_routine(
        &mut self,
        method: &'static Method,
        args: &[Value],
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        let is_copy = (method.class.name, method.name) == ("java/lang/System", "arraycopy");
        let routine = if is_copy { Some(&routines::COPY_ANY) } else { routines::standing_in_for(method) };
        let Some(routine) = routine else { return Ok(()) };
        let args = self.routine_arguments(method, args);
        let answer = self.effect(Op::Routine(routine), Type::Long, &args, None);
        let has_succeeded = self.compare_with(Condition::Gt, answer, routines::TOO_LONG);
        let [succeeded, refused] = self.split(has_succeeded, SUCCESS_PROBABILITY);
        self.aside(succeeded, |builder| {
            let result = builder.routine_result(method, &args, answer);
            outcomes.push(Outcome { path: builder.here, result });
            Ok(())
        });
        self.continue_on(refused.ok_or(Dead)?);
        // The native `arraycopy` works in strips itself.
        if !is_copy {
            let is_long = self.compare_with(Condition::Eq, answer, routines::TOO_LONG);
            let [long, declined] = self.split(is_long, LONG_PROBABILITY);
            self.aside(long, |builder| {
                let twin = builder.method(routines::twin_of(method));
                builder.call_through(twin, method, &args, outcomes)
            });
            self.continue_on(declined.ok_or(Dead)?);
        }
        Ok(())
    }

    fn routine_arguments(&mut self, method: &Method, args: &[Value]) -> Vec<Value> {
        let mut args = args.to_vec();
        // In older releases this method makes the product's array if it is given none, which a routine cannot.
        if let ("implMultiplyToLen", [_, x_length, _, y_length, product]) = (method.name, &mut args[..])
            && !self.facts(*product).is_non_null
        {
            let length = self.binary(Binary::IAdd, *x_length, *y_length);
            *product = self.new_array(Class::primitive_array(Kind::Int), length);
        }
        args
    }

    fn routine_result(&mut self, method: &Method, args: &[Value], answer: Value) -> Option<Value> {
        match Type::of(method.result) {
            Type::Void => None,
            Type::Int => Some(self.unary(Unary::L2I, answer)),
            // Those that give an array give the last that they are passed.
            Type::Ref => args.iter().copied().rfind(|&arg| self.graph[arg].ty == Type::Ref),
            _ => Some(answer),
        }
    }
}
