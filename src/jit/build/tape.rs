//! The answers that the running program has given to one compilation, so that another run can build the same graph.
//!
//! The builder's course depends on the class files, and on things that change as a program runs. It asks for each of
//! those through this file. A later run plays the answers back. There are two kinds:
//!
//! | Kind | Example | In a later run |
//! |---|---|---|
//! | Advice | A branch's counts; that a call is worth inlining | Taken as it is, since any advice gives right code. |
//! | Leave | That a class is initialised; that nothing overrides a method | A no stays a no. A yes must be true now too, or else the builder halts. |
//!
//! So whatever a tape says, the graph is right for this run. A question that goes around the tape costs only that the
//! graph may come out differently, which its [digest](crate::jit::ir::Inventory) shows.

use super::Builder;
use super::profile::Profile;
use super::receivers::Receivers;
use bromo_runtime::code::Register;
use bromo_runtime::object::{Class, Fingerprint};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Tape {
    /// Each with the low bits of the pc at which it was given, by which a changed course soon shows.
    answers: Vec<(u8, Answer)>,
    #[serde(skip)]
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Off,
    Recording,
    Playing { position: usize },
    Halted(Halt),
}

/// Why a tape does not fit this run, as yet or at all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    Unloaded,
    Uninitialized,
    Unlinked,
    Unset,
    Overridden,
    Changed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Answer {
    No,
    Yes,
    /// Of a call that is not inlined: it might be, if it were hotter.
    Watch,
    Class(NamedClass),
    Profile(Box<(Fingerprint, Profile)>),
    Receivers(Box<Receivers>),
    Arrays(Box<[(Register, NamedClass)]>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct NamedClass {
    pub fingerprint: Fingerprint,
    /// In the run that gave the answer.
    #[serde(skip)]
    own: Option<&'static Class>,
}

impl Default for State {
    fn default() -> State {
        State::Playing { position: 0 }
    }
}

impl Halt {
    /// Completes "because".
    pub fn words(self) -> &'static str {
        match self {
            Halt::Unloaded => "a class is not loaded",
            Halt::Uninitialized => "a class is not initialised",
            Halt::Unlinked => "an instruction has not run",
            Halt::Unset => "a field is not set",
            Halt::Overridden => "a class has a subclass, or a method an override",
            Halt::Changed => "a class or a constant has changed",
        }
    }
}

impl From<bool> for Answer {
    fn from(is_yes: bool) -> Answer {
        if is_yes { Answer::Yes } else { Answer::No }
    }
}

impl NamedClass {
    pub fn new(class: &'static Class) -> NamedClass {
        NamedClass { fingerprint: class.fingerprint, own: Some(class) }
    }

    pub fn is_own(self) -> bool {
        self.own.is_some()
    }

    /// Good until the next safepoint. Any class will do that has the fingerprint.
    pub fn find(self) -> Option<&'static Class> {
        self.own.or_else(|| self.fingerprint.class())
    }
}

impl Tape {
    pub fn new(records: bool) -> Tape {
        Tape { answers: Vec::new(), state: if records { State::Recording } else { State::Off } }
    }

    pub(super) fn is_playing(&self) -> bool {
        matches!(self.state, State::Playing { .. })
    }

    pub(super) fn is_halted(&self) -> bool {
        matches!(self.state, State::Halted(_))
    }

    /// The builder winds down, and its graph is of no use.
    pub(super) fn halt(&mut self, why: Halt) {
        if self.is_playing() {
            self.state = State::Halted(why);
        }
    }

    pub(super) fn outcome(&self) -> Result<(), Halt> {
        match self.state {
            State::Halted(why) => Err(why),
            State::Playing { position } if position < self.answers.len() => Err(Halt::Changed),
            _ => Ok(()),
        }
    }
}

impl Builder {
    /// The tape's next answer, or else that of `live`, whose own questions stay off the tape.
    pub(super) fn ask(&mut self, live: impl FnOnce(&mut Builder) -> Answer) -> Answer {
        let place = self.frames.last().map_or(0, |frame| frame.pc as u8);
        match self.tape.state {
            State::Off => live(self),
            State::Recording => {
                self.tape.state = State::Off;
                let answer = live(self);
                self.tape.state = State::Recording;
                self.tape.answers.push((place, answer.clone()));
                answer
            }
            State::Playing { position } if self.tape.answers.get(position).is_some_and(|next| next.0 == place) => {
                self.tape.state = State::Playing { position: position + 1 };
                self.tape.answers[position].1.clone()
            }
            _ => {
                self.tape.halt(Halt::Changed);
                Answer::No
            }
        }
    }

    pub(super) fn advice(&mut self, live: impl FnOnce(&mut Builder) -> bool) -> bool {
        matches!(self.ask(|builder| live(builder).into()), Answer::Yes)
    }

    /// What `find` gives, if the code may rely on it. `missing` says what it means to find nothing.
    pub(super) fn leave<T>(&mut self, missing: Halt, find: impl Fn(&mut Builder) -> Option<T>) -> Option<T> {
        let mut found = None;
        let is_given = self.advice(|builder| {
            found = find(builder);
            found.is_some()
        });
        if is_given && found.is_none() {
            found = find(self);
            found.is_none().then(|| self.tape.halt(missing));
        }
        found
    }

    pub(super) fn has_leave(&mut self, missing: Halt, holds: impl Fn(&mut Builder) -> bool) -> bool {
        self.leave(missing, |builder| holds(builder).then_some(())).is_some()
    }

    /// A class that the code cannot do without.
    pub(super) fn named(&mut self, class: NamedClass) -> Option<&'static Class> {
        let found = class.find().map(|class| self.keep_loaded(class));
        found.is_none().then(|| self.tape.halt(Halt::Unloaded));
        found
    }
}
