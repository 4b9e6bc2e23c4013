//! What one compilation may guess, and how much it may take on. `tiering` sets the terms, and the builder keeps them.

use bromo_runtime::code::{Pc, Trouble};
use bromo_runtime::hooks::HeldArrays;
use bromo_runtime::object::{Code, Fingerprint, Method};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub may_guess: [bool; Guess::ALL.len()],
    pub effort: Effort,
    /// The nodes in the graph of a method's newest code; zero if it has had none.
    #[serde(skip)]
    pub nodes_when_compiled: Option<fn(&Code) -> usize>,
    /// The calls that the method's earlier code was measured to make very often, whatever the profile says.
    pub hot_calls: Vec<HotCall>,
    /// The arrays that a frame has held at a loop's header.
    #[serde(skip)]
    pub arrays_at: Option<(Pc, HeldArrays)>,
    /// Whether this code is to be measured too.
    pub watches_calls: bool,
    /// Whether other methods wait in the interpreter meanwhile. Then less is inlined until it is measured to be hot.
    pub is_hurried: bool,
    /// Whether it matters more that the code can be saved, than that it has the [run's data](super::run_data) built in.
    pub is_discreet: bool,
}

/// An instruction, in any run.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    method: Fingerprint,
    pub pc: Pc,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HotCall {
    pub place: Place,
    /// It ran more often than the profile of the branches allows.
    pub is_underrated: bool,
    /// The classes of its frequent receivers.
    pub receivers: Vec<Fingerprint>,
}

impl Place {
    pub fn new(method: &Method, pc: Pc) -> Place {
        Place { method: method.fingerprint(), pc }
    }

    pub fn is_in(self, method: &Method) -> bool {
        self.method == method.fingerprint()
    }
}

/// The kinds of guess that can send compiled code back to the interpreter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Guess {
    /// A way that was never taken stays so.
    Branches,
    /// An instruction that never ran will not. Otherwise it becomes an errand.
    Links,
    /// A call or a type check meets only the classes that it has met.
    Classes,
    /// What never threw will not.
    Checks,
    /// An intrinsic gets the usual arguments.
    Intrinsics,
    /// A loop's checks can run ahead of it.
    Loops,
    /// No class will override a method.
    Hierarchy,
    /// A `CallSite` keeps its target.
    CallSites,
}

/// Each keeps fewer values alive at once than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum Effort {
    #[default]
    Full,
    /// Only trivial calls are inlined.
    FewCalls,
    /// And most of the method's registers live in arrays.
    RegistersInArrays,
}

impl Guess {
    pub const ALL: [Guess; 8] = {
        use Guess::*;
        [Branches, Links, Classes, Checks, Intrinsics, Loops, Hierarchy, CallSites]
    };

    /// What an instruction records when such a guess fails there.
    fn troubles(self) -> Trouble {
        match self {
            Guess::Classes => Trouble::WRONG_GUESS,
            Guess::Checks => Trouble::THREW | Trouble::NULL_RECEIVER,
            Guess::Intrinsics => Trouble::INTRINSIC,
            Guess::Loops => Trouble::HOISTED_CHECK | Trouble::LOOP_BOUNDS | Trouble::LONG_LOOP,
            Guess::Branches | Guess::Links | Guess::Hierarchy | Guess::CallSites => Trouble::empty(),
        }
    }
}

impl Terms {
    pub fn allow(&self, guess: Guess) -> bool {
        self.may_guess[guess as usize]
    }

    pub(super) fn hot_call(&self, method: &Method, pc: Pc) -> Option<&HotCall> {
        self.hot_calls.iter().find(|call| call.place.pc == pc && call.place.is_in(method))
    }

    /// Those that every instruction is taken to have had.
    pub(super) fn troubles(&self) -> Trouble {
        Guess::ALL.into_iter().filter(|&guess| !self.allow(guess)).map(Guess::troubles).collect()
    }
}
