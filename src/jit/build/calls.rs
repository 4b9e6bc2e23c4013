//! Finding out which method a call runs: from the receiver's class, the class hierarchy or the
//! inline cache.

use super::constants::declared_facts;
use super::{Builder, Dead, Outcome, Step};
use crate::jit::events::Decision;
use crate::jit::ir::{Emit, Facts, Op, Type, Value, Values};
use bromo_runtime::classfile::descriptor;
use bromo_runtime::code::{self, Condition, Register, Trouble};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Body, CallSite, Class, Method};
use smallvec::SmallVec;

/// Where other classes turn up too, one must have this share of the calls to be worth a test.
const DOMINANT_SHARE: f32 = 0.3;
/// Up to this many classes are few, and each with a worthwhile share is tested for. Two always are.
const FEW_CLASSES: usize = 3;
const WORTHWHILE_SHARE: f32 = 0.04;
/// The share that is given to the class of what was last stored where the receiver was loaded from.
const LIKELY_SHARE: f32 = 0.98;
/// The share that is always left for the classes that no test finds.
const LEAST_SHARE: f32 = 0.01;

/// A class, or a class with its subclasses, that a call site is tested for.
struct Guess {
    class: &'static Class,
    is_exact: bool,
    target: &'static Method,
    share: f32,
}

impl Builder {
    pub(super) fn invoke(&mut self, registers: &[Register]) -> Step {
        let (code, pc) = (self.code(), self.frame().pc);
        let Some(site) = code.call_site(pc) else { return self.exit(Reason::Unlinked) };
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
        let (guesses, are_complete) = self.guesses(method, receiver, site);
        let (class, mut remaining) = (self.class_of(receiver), 1.0f32);
        for (index, guess) in guesses.iter().enumerate() {
            let guessed = self.class(guess.class);
            let is_right = match guess.is_exact {
                true => self.compare(Condition::Eq, class, guessed),
                false => self.add(Op::IsSubtype, Type::Int, &[class, guessed]),
            };
            let call = |builder: &mut Builder, outcomes: &mut Vec<Outcome>| {
                builder.require_interface(interface, args)?;
                builder.call(guess.target, args, Some(guess.class), outcomes)
            };
            if are_complete && index + 1 == guesses.len() {
                self.guard(is_right, Reason::Receiver)?;
                return call(self, outcomes);
            }
            let [right, wrong] = self.split(is_right, (guess.share / remaining).min(1.0 - LEAST_SHARE));
            self.aside(right, |builder| call(builder, outcomes));
            self.continue_on(wrong.ok_or(Dead)?);
            remaining = (remaining - guess.share).max(LEAST_SHARE);
        }
        let (here, seen) = (self.site(), site.into_iter().flat_map(CallSite::receivers));
        let others = seen.filter(|(class, _)| guesses.iter().all(|guess| guess.class != *class));
        let others = others.map(|(class, _)| self.keep_loaded(class)).collect();
        self.graph.report(here, || Decision::NotInlined {
            callee: method,
            receivers: others,
            reason: if guesses.is_empty() { "no receiver class dominates" } else { "other receivers are rare" },
        });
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
    fn only_target(&mut self, receiver: Facts, method: &'static Method) -> Option<&'static Method> {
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

    /// What to test the receiver for, likeliest first, and whether nothing else has been seen.
    fn guesses(
        &mut self,
        method: &'static Method,
        receiver: Value,
        site: Option<&CallSite>,
    ) -> (SmallVec<[Guess; 4]>, bool) {
        let may_guard = !self.has_trouble(Trouble::WRONG_GUESS);
        let exactly =
            |class: &'static Class, share| Some(Guess { class, is_exact: true, target: class.select(method)?, share });
        if let Some(guess) =
            self.facts(self.likely_value(receiver)).exact_class().and_then(|class| exactly(class, LIKELY_SHARE))
        {
            return ([guess].into_iter().collect(), may_guard);
        }
        let Some(site) = site else { return Default::default() };
        let bound = self.facts(receiver).class;
        let is_possible = |class: &Class| bound.is_none_or(|bound| class.is_subtype_of(bound));
        let seen: SmallVec<[_; 4]> = site.receivers().filter(|(class, _)| is_possible(class)).collect();
        let uncached = site.count.load(std::sync::atomic::Ordering::Relaxed) as f32;
        let total = seen.iter().map(|&(_, count)| count as f32).sum::<f32>() + uncached;
        let mut guesses: SmallVec<[Guess; 4]> =
            seen.iter().filter_map(|&(class, count)| exactly(self.keep_loaded(class), count as f32 / total)).collect();
        guesses.sort_by(|a, b| b.share.total_cmp(&a.share));

        // Several classes that inherit one method need one test.
        if let [first, _, ..] = &guesses[..]
            && let (target, class) = (first.target, first.target.class)
            && guesses.iter().all(|guess| guess.target == target)
            && class.is_subtype_of(method.class)
            && self.only_target(Facts::instance_or_null(class), method) == Some(target)
        {
            let guess = Guess { class, is_exact: false, target, share: 1.0 - uncached / total / 2.0 };
            return ([guess].into_iter().collect(), may_guard && uncached == 0.0);
        }
        let count = guesses.len();
        let is_few = uncached == 0.0 && count <= FEW_CLASSES;
        guesses.retain(|guess| {
            is_few && count <= 2 || guess.share >= if is_few { WORTHWHILE_SHARE } else { DOMINANT_SHARE }
        });
        let are_complete = may_guard && is_few && guesses.len() == count;
        (guesses, are_complete)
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
        if self.try_intrinsic(method, args, outcomes)? || self.try_inline(method, args, guarded, outcomes) {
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
            self.graph[result].facts = declared_facts(like.class, descriptor::result(like.descriptor));
        }
        outcomes.push(Outcome { path: self.here, result });
        Ok(())
    }
}
