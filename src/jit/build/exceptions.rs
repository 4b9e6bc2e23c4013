//! Checks that fail, and the way from a throw to its handler.
//!
//! Only an instruction that has thrown before gets such a way. Elsewhere the interpreter takes over.

use super::{Builder, Dead, Halt, Step};
use crate::jit::events::{Check, Decision};
use crate::jit::ir::{Emit, End, Facts, Op, Service, Type, Value};
use bromo_runtime::code::{Operation, Pc, Trouble};
use bromo_runtime::interpreter::debugger;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Code, known};

const FAILURE_PROBABILITY: f32 = 0.002;
/// Nothing counts which handler takes an exception, so the earlier ones are favoured.
const CATCH_PROBABILITY: f32 = 0.7;

#[derive(Clone, Copy)]
pub(super) struct Exception {
    /// Null if its handler will not look at it.
    object: Value,
    facts: Facts,
}

impl Builder {
    pub(super) fn null_check(&mut self, object: Value) -> Step {
        let is_non_null = self.is_non_null(object);
        self.check(is_non_null, Reason::Null, &[])
    }

    /// Goes on if the condition holds, and throws if not. `details` are for the message.
    pub(super) fn check(&mut self, condition: Value, reason: Reason, details: &[Value]) -> Step {
        if self.graph.bits(condition) == Some(1) {
            if let Some(check) = Check::of(reason).filter(|_| reason != Reason::Null) {
                let site = self.site();
                self.graph.report(site, || Decision::CheckRemoved { check, reason: "it is known to pass" });
            }
            return Ok(());
        }
        // Most of what a call throws comes from the callee.
        let is_call = matches!(self.code().operation(self.frame().pc), Operation::Invoke(_));
        if !self.has_trouble(if is_call { Trouble::NULL_RECEIVER } else { Trouble::THREW }) {
            return self.guard(condition, reason);
        }
        let [passes, fails] = self.split(condition, 1.0 - FAILURE_PROBABILITY);
        self.aside(fails, |builder| builder.fail(reason, details));
        self.continue_on(passes.ok_or(Dead)?);
        Ok(())
    }

    fn fail(&mut self, reason: Reason, details: &[Value]) -> Step {
        let thrown = match reason {
            Reason::Null => &known::NULL_POINTER,
            Reason::Bounds => &known::INDEX_OUT_OF_BOUNDS,
            Reason::ZeroDivisor => &known::ARITHMETIC,
            Reason::Cast => &known::CLASS_CAST,
            _ => &known::ARRAY_STORE,
        };
        let ignored = self.leave(Halt::Unloaded, |builder| thrown.try_get().filter(|it| builder.handler_ignores(it)));
        if let Some(class) = ignored.filter(|_| !self.are_throws_watched()) {
            let object = self.null();
            return self.unwind(Exception { object, facts: Facts::exactly(class) });
        }
        // A failed type check names the object's class.
        let class_of = |builder: &mut Builder, value: Value| match builder.graph[value].ty {
            Type::Ref => builder.class_of(value),
            _ => value,
        };
        let details: Vec<Value> = details.iter().map(|&detail| class_of(self, detail)).collect();
        let state = self.state_during();
        self.effect(Op::Service { service: Service::Fail(reason), catches: true }, Type::Void, &details, Some(state));
        self.catch(None)
    }

    /// Whether a debugger may want to hear of an exception that the runtime would not see.
    fn are_throws_watched(&mut self) -> bool {
        debugger::is_present() && !self.assume(&debugger::EXCEPTIONS_UNWATCHED)
    }

    /// Whether a compiled handler would catch an exception of this class, and never look at it.
    fn handler_ignores(&self, thrown: &Class) -> bool {
        for frame in self.frames.iter().rev() {
            let code = frame.code;
            for handler in code.handlers(frame.pc) {
                let Some(caught) = code.edition.pool.class(handler.class) else { return false };
                if thrown.is_subtype_of(caught) {
                    return frame.plan.blocks[frame.planned].successor(handler.target).is_some()
                        && !reads_exception(code, handler.target);
                }
            }
        }
        false
    }

    /// Adds a call, or a service, and its way to the handlers if it has thrown before.
    pub(super) fn calling(&mut self, op: impl Fn(bool) -> Op, ty: Type, inputs: &[Value]) -> Option<Value> {
        let (catches, state) = (self.has_trouble(Trouble::THREW), self.state_during());
        let result = Some(self.effect(op(catches), ty, inputs, Some(state))).filter(|_| ty != Type::Void);
        if catches {
            let is_interrupted = self.append(Op::EndedAbruptly, Type::Int, &[]);
            let [threw, returned] = self.split(is_interrupted, FAILURE_PROBABILITY);
            self.aside(threw, |builder| builder.catch(result));
            self.continue_on(returned.unwrap_or(self.here));
        }
        result
    }

    fn catch(&mut self, result: Option<Value>) -> Step {
        let state = self.state_during();
        let object = self.push_node(Op::Catch, Type::Ref, result.as_slice(), Some(state));
        self.unwind(Exception { object, facts: Facts::NON_NULL })
    }

    pub(super) fn throw(&mut self, object: Value) -> Step {
        if self.are_throws_watched() {
            return self.exit(Reason::Watched);
        }
        self.null_check(object)?;
        // From here to the handler there is no instruction at which to make a state.
        self.resume_state();
        self.unwind(Exception { object, facts: self.facts(object) })
    }

    /// Sends an exception from the frame's pc to its handler, or on to the caller.
    pub(super) fn unwind(&mut self, exception: Exception) -> Step {
        let code = self.code();
        for handler in code.handlers(self.frame().pc) {
            let matches = match self.pool_class(code, handler.class) {
                _ if handler.class == 0 => self.int(1),
                None => return self.throw_in_interpreter(exception),
                Some(caught) if let Some(answer) = exception.facts.is_instance_of(caught) => self.int(answer.into()),
                Some(caught) => {
                    let classes = [self.class_of(exception.object), self.class(caught)];
                    self.add(Op::IsSubtype, Type::Int, &classes)
                }
            };
            let [caught, missed] = self.split(matches, CATCH_PROBABILITY);
            self.aside(caught, |builder| match builder.planned_share(handler.target) {
                None => builder.throw_in_interpreter(exception),
                Some(_) => {
                    builder.set(code.first_stack_register, builder.as_tested(exception.object));
                    builder.go_to(handler.target)
                }
            });
            self.continue_on(missed.ok_or(Dead)?);
        }
        if self.frames.len() > 1 {
            let path = self.here;
            self.frame_mut().throws.push((path, exception));
            return Err(Dead);
        }
        self.make_pending(exception);
        Err(self.end_block(End::Return(None)))
    }

    fn make_pending(&mut self, exception: Exception) {
        // Without a state it came from a call, and escape analysis has nothing to allocate.
        if self.here.resume.is_some() {
            self.allow_allocation();
        }
        self.push_node(Op::Throw, Type::Void, &[exception.object], None);
    }

    fn throw_in_interpreter(&mut self, exception: Exception) -> Step {
        self.make_pending(exception);
        let (state, site) = (self.state_during(), self.site());
        Err(self.end_block(End::Exit { reason: Reason::Handler, state, site }))
    }
}

/// javac starts every handler by storing its exception in a local, which is not yet a use.
fn reads_exception(code: &Code, handler: Pc) -> bool {
    let (caught, handler) = (code.first_stack_register, code.past_probes(handler));
    match (code.operation(handler), code.result_register(handler)) {
        (Operation::Move(source), Some(local)) if source == caught => {
            [caught, local].into_iter().any(|register| code.live_before(handler + 1).contains(register))
        }
        _ => code.live_before(handler).contains(caught),
    }
}
