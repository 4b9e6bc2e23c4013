//! Finding out which method a call runs: from the receiver's class, the class hierarchy or the
//! inline cache.

use super::{Builder, Outcome, Step};
use crate::jit::events::Decision;
use crate::jit::ir::{Emit, Facts, Op, Type, Value, Values};
use bromo_runtime::classfile::descriptor;
use bromo_runtime::code::{self, Condition, Register};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Body, CallSite, Class, Method};

/// The share that is always left for the classes that no test finds.
const LEAST_SHARE: f32 = 0.01;

impl Builder {
    pub(super) fn invoke(&mut self, registers: &[Register]) -> Step {
        let (code, pc) = (self.code(), self.frame().pc);
        let Some(site) = code.call_site(pc).filter(|_| self.is_linked()) else { return self.exit(Reason::Unlinked) };
        let mut args: Values = registers.iter().map(|&register| self.get(register)).collect();
        if !site.method.is_static() || code.instruction(pc).op() == code::Op::CallWithReceiverAndAppendix {
            self.null_check(args[0])?;
        } else if site.appendix.is_none() {
            self.require_initialized(site.method.class)?;
        }
        args.extend(site.appendix.map(|appendix| self.object(appendix.get())));
        let (frequency, mut outcomes) = (self.here.frequency, Vec::new());
        let _ = match site.selects {
            true => self.call_selected(site.method, &args, Some(site), &mut outcomes),
            false => self
                .require_interface(site.receiver_check, &args)
                .and_then(|()| self.call(site.method, &args, None, &mut outcomes)),
        };
        self.after_call(outcomes, frequency)
    }

    fn require_interface(&mut self, interface: Option<&'static Class>, args: &[Value]) -> Step {
        let Some(interface) = interface else { return Ok(()) };
        let classes = [self.class_of(args[0]), self.class(interface)];
        let is_implemented = self.add(Op::IsSubtype, Type::Int, &classes);
        self.require(is_implemented, Reason::Receiver)
    }

    /// Calls the method that the receiver's class selects.
    pub(super) fn call_selected(
        &mut self,
        method: &'static Method,
        args: &[Value],
        site: Option<&CallSite>,
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        let (receiver, interface) = (args[0], site.and_then(|site| site.receiver_check));
        if let Some(target) = self.only_target(self.facts(receiver), method) {
            self.require_interface(interface, args)?;
            return self.call(target, args, None, outcomes);
        }
        let (guesses, are_complete) = self.guesses(method, args, site);
        let mut remaining = 1.0f32;
        for (index, guess) in guesses.iter().enumerate() {
            let call = |builder: &mut Builder, outcomes: &mut Vec<Outcome>| {
                builder.require_interface(interface, args)?;
                builder.call(guess.target, args, Some(guess.class), outcomes)
            };
            if are_complete && index + 1 == guesses.len() {
                self.guard_receiver(guess, method, receiver)?;
                return call(self, outcomes);
            }
            let probability = (guess.share / remaining).min(1.0 - LEAST_SHARE);
            self.if_receiver_fits(guess, method, receiver, probability, |builder| call(builder, outcomes))?;
            remaining = (remaining - guess.share).max(LEAST_SHARE);
        }
        let (here, seen) = (self.site(), site.into_iter().flat_map(CallSite::receivers));
        let others = seen.filter(|(class, _)| guesses.iter().all(|guess| !guess.covers(class, method)));
        let others = others.map(|(class, _)| self.keep_loaded(class)).collect();
        self.graph.report(here, || Decision::NotInlined {
            callee: method,
            receivers: others,
            reason: if guesses.is_empty() { "no receiver class dominates" } else { "other receivers are rare" },
        });
        if site.is_some() {
            self.watch_call();
        }
        self.call_dispatched(method, args, interface, outcomes)
    }

    /// Calls through the table of the receiver's class.
    fn call_dispatched(
        &mut self,
        method: &'static Method,
        args: &[Value],
        interface: Option<&'static Class>,
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        // Looking up an interface's method also finds out whether the class has that interface.
        self.require_interface(interface.filter(|&interface| interface != method.class), args)?;
        let target = self.add(Op::Dispatch(method), Type::Long, &args[..1]);
        if method.class.is_interface() {
            let is_found = self.compare_with(Condition::Ne, target, 0);
            self.require(is_found, Reason::Receiver)?;
        }
        self.call_through(target, method, args, outcomes)
    }

    /// The method that every possible receiver selects, if there is one.
    pub(super) fn only_target(&mut self, receiver: Facts, method: &'static Method) -> Option<&'static Method> {
        if let Some(class) = receiver.exact_class() {
            return class.select(method);
        }
        let bound = receiver.class.filter(|bound| bound.is_subtype_of(method.class)).unwrap_or(method.class);
        let target = Some(bound).filter(|bound| !bound.is_interface() && !bound.is_array())?.select(method)?;
        let is_inherited_by_all = matches!(target.body, Body::Bytecode | Body::Native)
            && (!target.is_dispatched()
                || !target.class.is_interface() && self.assume(&target.not_overridden)
                || self.assume(&bound.no_subclass));
        is_inherited_by_all.then_some(target)
    }

    /// Calls exactly `method`. `guarded` is the receiver's class, if a test has just found it.
    pub(super) fn call(
        &mut self,
        method: &'static Method,
        args: &[Value],
        guarded: Option<&'static Class>,
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        if matches!(method.body, Body::InvokeBasic | Body::LinkToDirect | Body::LinkToSelected) {
            return self.call_handle(method, args, outcomes);
        }
        let earlier = outcomes.len();
        let is_intrinsic = if method.is_armed() { Ok(false) } else { self.try_intrinsic(method, args, outcomes) };
        if outcomes.len() > earlier || !matches!(is_intrinsic, Ok(false)) {
            self.dependencies.intrinsics.push(method);
        }
        if is_intrinsic? || self.try_inline(method, args, guarded, outcomes) {
            return Ok(());
        }
        let target = self.method(method);
        self.call_through(target, method, args, outcomes)
    }

    pub(super) fn method(&mut self, method: &'static Method) -> Value {
        self.graph.constant(Op::Method(method), Type::Long)
    }

    /// Calls the method at the address `target`, whose signature is that of `like`.
    pub(super) fn call_through(
        &mut self,
        target: Value,
        like: &'static Method,
        args: &[Value],
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        let result = self.calling(|catches| Op::Call { catches }, Type::of(like.result), &[&[target], args].concat());
        if let Some(result) = result {
            self.graph[result].facts = self.declared_facts(like.class, descriptor::result(like.descriptor));
        }
        outcomes.push(Outcome { path: self.here, result });
        Ok(())
    }
}
