//! Which receivers a virtual call tests for, so that their methods can be inlined, and the tests themselves.

use super::merges::Arrival;
use super::profile::rounded;
use super::tape::{Answer, NamedClass};
use super::{Builder, Dead, Halt, Step};
use crate::jit::ir::{Emit, Facts, Op, Type, Value};
use bromo_runtime::code::{Condition, Trouble};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Body, CallSite, Class, Method};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// A method with this share of the calls is worth a test even if it is then called.
const DOMINANT_SHARE: f32 = 0.3;
/// Where no other turns up, so many are few, and each with a worthwhile share is tested for. Two always are.
const FEW_GUESSES: usize = 3;
const WORTHWHILE_SHARE: f32 = 0.04;
/// Any other must be inlined, and its test must catch this share of the calls that get to it.
const LEAST_CATCH: f32 = 0.19;
const MOST_GUESSES: usize = 6;
/// The share that is given to the class of what was last stored where the receiver was loaded from.
const LIKELY_SHARE: f32 = 0.98;
/// The share of a class's instances that are taken to inherit a method which some subclass overrides.
const INHERITING_SHARE: f32 = 0.9;

/// Some receivers that all select one method.
pub(super) struct Guess {
    pub class: &'static Class,
    /// The first of them that the call has met.
    witness: &'static Class,
    test: Test,
    pub target: &'static Method,
    pub share: f32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Test {
    Exactly,
    /// The class or any subclass, since none overrides the method.
    Subclass,
    /// The class or any subclass that has the method in its table.
    Inheritor,
}

type Guesses = SmallVec<[Guess; 4]>;

/// A call's guesses and its profile, as a tape has them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Receivers {
    /// Each by its witness, with its share.
    guesses: Vec<(NamedClass, Test, f32)>,
    are_complete: bool,
    counts: Vec<(NamedClass, u32)>,
    uncached_count: u32,
}

impl Guess {
    fn exactly(class: &'static Class, method: &'static Method, share: f32) -> Option<Guess> {
        Some(Guess { class, witness: class, test: Test::Exactly, target: class.select(method)?, share })
    }

    pub fn covers(&self, class: &'static Class, method: &'static Method) -> bool {
        class == self.class || self.test != Test::Exactly && class.select(method) == Some(self.target)
    }
}

impl Builder {
    /// What to test the receiver for, likeliest first, and whether nothing else has been seen.
    pub(super) fn guesses(
        &mut self,
        method: &'static Method,
        args: &[Value],
        site: Option<&CallSite>,
    ) -> (Guesses, bool) {
        let may_guard = !self.has_trouble(Trouble::WRONG_GUESS);
        let likely = self.facts(self.likely_value(args[0])).exact_class();
        if let Some(guess) = likely.and_then(|class| Guess::exactly(class, method, LIKELY_SHARE)) {
            return ([guess].into_iter().collect(), may_guard);
        }
        let Some(site) = site else { return Default::default() };
        let Answer::Receivers(taped) = self.ask(|it| Answer::Receivers(Box::new(it.choose_receivers(site, args))))
        else {
            return Default::default();
        };
        // Of several loaders' copies of a class, the one that this call has met is the best.
        let met = |named: NamedClass| {
            let met = site.receivers().map(|it| it.0).find(|class| class.fingerprint == named.fingerprint);
            met.filter(|_| !named.is_own()).map_or(named, NamedClass::new)
        };
        let guesses = taped.guesses.iter().filter_map(|&(witness, test, share)| {
            let guess = Guess::exactly(self.named(met(witness))?, method, share);
            guess.is_none().then(|| self.tape.halt(Halt::Uninitialized));
            if test == Test::Exactly { guess } else { guess.map(|guess| self.widened(guess, method)) }
        });
        let guesses = guesses.collect();
        if self.tape.is_playing() {
            let loaded = taped.counts.iter().filter_map(|&(class, count)| Some((met(class).find()?, count)));
            loaded.for_each(|(class, count)| site.raise_count(class, count));
            site.count.fetch_max(taped.uncached_count, Relaxed);
        }
        (guesses, may_guard && taped.are_complete)
    }

    /// The guess that covers all who inherit the witness's method.
    fn widened(&mut self, guess: Guess, method: &'static Method) -> Guess {
        let class = guess.target.class;
        if guess.target.body != Body::Bytecode {
            return guess;
        }
        let is_inherited_by_all = class.is_subtype_of(method.class)
            && self.only_target(Facts::instance_or_null(class), method) == Some(guess.target);
        Guess { class, test: if is_inherited_by_all { Test::Subclass } else { Test::Inheritor }, ..guess }
    }

    fn choose_receivers(&mut self, site: &CallSite, args: &[Value]) -> Receivers {
        let (seen, unknown_share) = self.shares_of_receivers(site, args[0]);
        let mut guesses = Guesses::new();
        for (class, share) in seen {
            guesses.extend(Guess::exactly(self.keep_loaded(class), site.method, share));
        }
        let mut guesses = Builder::join_by_target(guesses);
        guesses.sort_by(|a, b| b.share.total_cmp(&a.share));

        let (count, mut kept, mut remaining) = (guesses.len(), Guesses::new(), 1.0);
        let is_few = unknown_share == 0.0 && count <= FEW_GUESSES;
        for guess in guesses {
            let is_worth_inlining = |builder: &mut Builder| {
                kept.len() < MOST_GUESSES
                    && guess.share >= (remaining * LEAST_CATCH).max(WORTHWHILE_SHARE)
                    && builder.is_worth_a_test(guess.target, args, guess.share)
            };
            if is_few && count <= 2
                || guess.share >= if is_few { WORTHWHILE_SHARE } else { DOMINANT_SHARE }
                || is_worth_inlining(self)
            {
                remaining -= guess.share;
                kept.push(guess);
            }
        }
        Receivers {
            guesses: kept.iter().map(|guess| (NamedClass::new(guess.witness), guess.test, guess.share)).collect(),
            // A site that has met many classes will probably meet more, so it keeps its general call.
            are_complete: unknown_share == 0.0 && count <= CallSite::CACHE_ROWS && kept.len() == count,
            counts: site.receivers().map(|(class, count)| (NamedClass::new(class), rounded(count))).collect(),
            uncached_count: rounded(site.count.load(Relaxed)),
        }
    }

    /// Also gives the share of the classes that found no room in the profile.
    fn shares_of_receivers(&self, site: &CallSite, receiver: Value) -> (SmallVec<[(&'static Class, f32); 4]>, f32) {
        let bound = self.facts(receiver).class;
        let possible = site.receivers().filter(|(class, _)| bound.is_none_or(|bound| class.is_subtype_of(bound)));
        let mut seen: SmallVec<[_; 4]> = possible.map(|(class, count)| (class, rounded(count) as f32)).collect();
        let unknown = rounded(site.count.load(Relaxed)) as f32;
        let total = |seen: &[(&Class, f32)]| seen.iter().map(|it| it.1).sum::<f32>() + unknown;
        if let Some(measured) = self.terms.hot_call(self.code().method, self.frame().pc) {
            // Together they now count for at least as much as all that the interpreter saw.
            let least = total(&seen) / measured.receivers.len() as f32;
            let frequent = seen.iter_mut().filter(|(class, _)| measured.receivers.contains(&class.fingerprint));
            frequent.for_each(|(_, count)| *count = count.max(least));
        }
        let total = total(&seen).max(1.0);
        seen.iter_mut().for_each(|(_, count)| *count /= total);
        (seen, unknown / total)
    }

    /// Several classes that inherit one method need one test, and one copy of it.
    fn join_by_target(guesses: Guesses) -> Guesses {
        let mut joined = Guesses::new();
        for guess in guesses {
            let (target, class) = (guess.target, guess.target.class);
            let is_joinable = target.body == Body::Bytecode;
            let Some(first) = joined.iter_mut().find(|first| first.target == target && is_joinable) else {
                joined.push(guess);
                continue;
            };
            *first = Guess { class, test: Test::Inheritor, share: first.share + guess.share, ..*first };
        }
        joined
    }

    pub(super) fn guard_receiver(&mut self, guess: &Guess, method: &'static Method, receiver: Value) -> Step {
        let has_class = self.has_class(guess, receiver);
        self.guard(has_class, Reason::Receiver)?;
        let has_target = self.has_target(guess, method, receiver);
        self.guard(has_target, Reason::Receiver)
    }

    /// Builds with `body` the path on which the guess is right, and goes on where it is wrong.
    pub(super) fn if_receiver_fits(
        &mut self,
        guess: &Guess,
        method: &'static Method,
        receiver: Value,
        probability: f32,
        body: impl FnOnce(&mut Builder) -> Step,
    ) -> Step {
        let has_class = self.has_class(guess, receiver);
        let is_class_known = self.graph.bits(has_class).is_some();
        let [of_class, of_other_class] = self.split(has_class, probability);
        let mut overriding = None;
        self.aside(of_class, |builder| {
            let has_target = builder.has_target(guess, method, receiver);
            let [right, wrong] = builder.split(has_target, if is_class_known { probability } else { INHERITING_SHARE });
            overriding = wrong;
            builder.continue_on(right.ok_or(Dead)?);
            body(builder)
        });
        let arrival = |path| Arrival { path, registers: self.frame().registers.clone() };
        let arrivals = of_other_class.into_iter().chain(overriding).map(arrival).collect();
        self.merge(arrivals)
    }

    fn has_class(&mut self, guess: &Guess, receiver: Value) -> Value {
        // A default method relies on nothing that a test of its interface would prove.
        if guess.test == Test::Inheritor && guess.class.is_interface() {
            return self.int(1);
        }
        let (class, guessed) = (self.class_of(receiver), self.class(guess.class));
        match guess.test {
            Test::Exactly => self.compare(Condition::Eq, class, guessed),
            Test::Subclass | Test::Inheritor => self.add(Op::IsSubtype, Type::Int, &[class, guessed]),
        }
    }

    /// Of a receiver that has the guess's class.
    fn has_target(&mut self, guess: &Guess, method: &'static Method, receiver: Value) -> Value {
        // A class's table is quicker to search than an interface's, and selects the same.
        let is_in_class = method.class.is_interface() && !guess.class.is_interface();
        let slot = if is_in_class { guess.target } else { method };
        if guess.test != Test::Inheritor || !slot.is_dispatched() {
            return self.int(1);
        }
        let (selected, target) = (self.add(Op::Dispatch(slot), Type::Long, &[receiver]), self.method(guess.target));
        self.compare(Condition::Eq, selected, target)
    }
}
