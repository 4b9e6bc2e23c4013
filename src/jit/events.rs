//! The compiler's decisions, as typed events. The log and the explaining tools read nothing else.
//!
//! None is made unless someone listens. An event points to the classes that it names, which makes it cheap: whoever
//! keeps one must turn it into text before they are unloaded.

use super::listings::Listings;
use bromo_runtime::classfile::descriptor;
use bromo_runtime::code::Pc;
use bromo_runtime::log::{self, Level, Tags};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Code, Method};
use bromo_runtime::verify;
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

/// One attempt to compile a method, or a loop in it.
pub struct Compilation {
    /// The method's start or, for on-stack replacement, the loop's header.
    pub entry: Position,
    pub is_osr: bool,
    /// Since the process started.
    pub started: Duration,
    pub duration: Duration,
    /// The addresses of the machine code, or why there is none.
    pub outcome: Result<std::ops::Range<usize>, String>,
    pub events: Vec<Event>,
    /// Only for a listener that asks for them.
    pub listings: Option<Listings>,
}

pub struct Event {
    pub position: Position,
    /// The number of calls through which that instruction was inlined.
    pub depth: usize,
    pub decision: Decision,
}

#[derive(Clone, Copy)]
pub struct Position {
    pub code: &'static Code,
    pub pc: Pc,
}

/// Reasons are phrases that complete "because".
#[derive(PartialEq)]
pub enum Decision {
    /// `receiver` is the class that a guard tests for, if one does.
    Inlined {
        callee: &'static Method,
        receiver: Option<&'static Class>,
        reason: &'static str,
    },
    NotInlined {
        callee: &'static Method,
        receivers: Vec<&'static Class>,
        reason: &'static str,
    },
    AllocationRemoved {
        class: &'static Class,
    },
    /// It now happens only on the paths on which the object escapes.
    AllocationSunk {
        class: &'static Class,
        reason: &'static str,
    },
    AllocationKept {
        class: &'static Class,
        reason: &'static str,
    },
    LockRemoved,
    LockKept,
    /// It is still held from the section before.
    LocksMerged,
    CheckRemoved {
        check: Check,
        reason: &'static str,
    },
    /// It now runs once, ahead of its loop.
    CheckHoisted {
        check: Check,
    },
    CheckKept {
        check: Check,
    },
    LoopVectorised {
        lanes: u32,
    },
    /// `obstacle` is the instruction that the reason is about.
    LoopNotVectorised {
        reason: &'static str,
        obstacle: Option<Position>,
    },
    LoopFlattened {
        trips: u32,
    },
    LoopUnswitched,
    LoopPeeled,
    LoopRemoved,
    MergeDuplicated,
    LoadCarried,
    LoopUnrolled {
        times: u32,
    },
    LoopNotUnrolled {
        reason: &'static str,
    },
    VariablesInMemory,
    Folded,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Check {
    Null,
    Bounds,
    ZeroDivisor,
    Type,
}

pub trait Listener: Sync {
    /// Called on the compiling thread, before the code first runs.
    fn compiled(&self, compilation: Compilation);

    fn wants_listings(&self) -> bool;

    fn is_listening(&self) -> bool {
        true
    }
}

pub static LISTENER: OnceLock<&'static dyn Listener> = OnceLock::new();

/// While there is one, new machine code also maps each address to its source.
pub fn listener() -> Option<&'static dyn Listener> {
    LISTENER.get().copied().filter(|listener| listener.is_listening())
}

pub fn are_wanted() -> bool {
    listener().is_some() || log::enabled(Tags::JIT, Level::Info)
}

impl Position {
    pub fn bci(self) -> u16 {
        self.code.note(self.pc).bci
    }

    /// Zero if the class file does not say.
    pub fn line(self) -> u16 {
        self.code.line_of(self.pc)
    }

    /// The element, field or method that the instruction uses.
    fn used(self) -> Option<String> {
        let edition = &self.code.edition;
        verify::used_at(&edition.file, edition.member(self.code.method)?, self.bci().into())
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Position) -> bool {
        std::ptr::eq(self.code, other.code) && self.pc == other.pc
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.code.place(self.pc).fmt(out)
    }
}

impl Check {
    /// The check that a guard with this reason makes, if it is one of Java's own.
    pub fn of(reason: Reason) -> Option<Check> {
        Some(match reason {
            Reason::Null => Check::Null,
            Reason::Bounds => Check::Bounds,
            Reason::ZeroDivisor => Check::ZeroDivisor,
            Reason::Cast | Reason::ArrayStore => Check::Type,
            _ => return None,
        })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Check::Null => "null check",
            Check::Bounds => "bounds check",
            Check::ZeroDivisor => "zero check",
            Check::Type => "type check",
        })
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Decision::*;
        match self {
            Inlined { callee, receiver: None, reason } => write!(out, "inlined {callee}: {reason}"),
            Inlined { callee, receiver: Some(class), reason } => write!(out, "inlined {callee} for {class}: {reason}"),
            NotInlined { callee, receivers, reason } if receivers.is_empty() => {
                write!(out, "not inlined {callee}: {reason}")
            }
            NotInlined { callee, receivers, reason } => {
                let receivers: Vec<String> = receivers.iter().map(|class| class.to_string()).collect();
                write!(out, "not inlined {callee} for {}: {reason}", receivers.join(", "))
            }
            AllocationRemoved { class } => write!(out, "allocation of {} removed: it never escapes", spelt(class)),
            AllocationSunk { class, reason } => write!(out, "allocation of {} moved to where {reason}", spelt(class)),
            AllocationKept { class, reason } => write!(out, "allocation of {} kept: {reason}", spelt(class)),
            LockRemoved => write!(out, "lock removed: no other thread can see the object"),
            LockKept => write!(out, "lock kept: other threads may see the object"),
            CheckRemoved { check, reason } => write!(out, "{check} removed: {reason}"),
            CheckHoisted { check } => write!(out, "{check} moved ahead of the loop"),
            CheckKept { check } => write!(out, "{check} kept: nothing proves that it passes"),
            LoopVectorised { lanes } => write!(out, "loop vectorised, {lanes} elements at a time"),
            LoopNotVectorised { reason, obstacle: None } => write!(out, "loop not vectorised: {reason}"),
            LoopNotVectorised { reason, obstacle: Some(at) } => {
                let used = at.used().map(|used| used + ", ").unwrap_or_default();
                write!(out, "loop not vectorised: {reason} ({used}at {at})")
            }
            LocksMerged => write!(out, "lock merged: it is still held from the section before"),
            LoopFlattened { trips } => write!(out, "loop replaced by {trips} copies of its body"),
            LoopUnswitched => write!(out, "loop copied for each outcome of a test that never changes in it"),
            LoopPeeled => write!(out, "loop's first iteration copied: its checks then cover the others"),
            LoopRemoved => write!(out, "loop removed: it only counts"),
            LoadCarried => write!(out, "load removed: the value stays in a register from the iteration before"),
            MergeDuplicated => write!(out, "test removed on the paths that know its outcome"),
            LoopUnrolled { times } => write!(out, "loop unrolled {times} times"),
            LoopNotUnrolled { reason } => write!(out, "loop not unrolled: {reason}"),
            Folded => write!(out, "method folded to a constant: its code only returns"),
            VariablesInMemory => write!(out, "variables kept in memory: too many are alive at once"),
        }
    }
}

/// `int[]` rather than `[I`.
pub fn spelt(class: &Class) -> String {
    if class.is_array() { descriptor::java_name(&class.to_string()) } else { class.to_string() }
}

impl Compilation {
    /// Hands the compilation to the log and to the listener.
    pub fn publish(self) {
        for Event { position, decision, .. } in &self.events {
            if matches!(decision, Decision::Inlined { .. } | Decision::NotInlined { .. }) {
                bromo_runtime::log!(JIT, Info, "inline {position} {decision}");
            }
        }
        let (kind, entry) = (if self.is_osr { "osr" } else { "compile" }, &self.entry);
        let milliseconds = self.duration.as_secs_f64() * 1e3;
        match &self.outcome {
            Ok(code) => bromo_runtime::log!(JIT, Info, "{kind} {entry} {} bytes in {milliseconds:.2} ms", code.len()),
            Err(why) => bromo_runtime::log!(JIT, Info, "{kind} {entry} failed: {why}"),
        }
        if let Some(listener) = listener() {
            listener.compiled(self);
        }
    }
}
