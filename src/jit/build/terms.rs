//! What one compilation may guess, and how much it may take on. `tiering` sets the terms, and the builder keeps them.

use bromo_runtime::code::Trouble;
use bromo_runtime::object::Code;

#[derive(Clone, Copy)]
pub struct Terms {
    pub may_guess: [bool; Guess::ALL.len()],
    pub effort: Effort,
    /// The nodes in the graph of a method's newest code; zero if it has had none.
    pub nodes_when_compiled: fn(&Code) -> usize,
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
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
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

    /// Those that every instruction is taken to have had.
    pub(super) fn troubles(&self) -> Trouble {
        Guess::ALL.into_iter().filter(|&guess| !self.allow(guess)).map(Guess::troubles).collect()
    }
}
