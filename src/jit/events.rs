//! The compiler's decisions, as typed events. The log and the explaining tools read nothing else.
//!
//! Events own their text, so they outlive the classes that they name. None is made unless someone listens.

use bromo_runtime::classfile::descriptor;
use bromo_runtime::code::Pc;
use bromo_runtime::log::{self, Level, Tags};
use bromo_runtime::object::Method;
use bromo_runtime::object::compiled::Reason;
use std::fmt;
use std::io::{self, Write};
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
    pub listings: Option<Lister>,
}

/// Printing is slow and few listings are ever read, so it waits. This holds the addresses of classes, so it must be
/// called before any is unloaded, or never.
pub type Lister = Box<dyn FnOnce() -> Listings + Send>;

pub struct Listings {
    /// After the last pass.
    pub ssa: String,
    pub cranelift: String,
    pub machine_code: String,
}

impl Listings {
    /// Few read this far, and a run should not wait for the rest to be printed.
    const MOST_BYTES: usize = 100_000;

    pub fn new(ssa: impl fmt::Display, cranelift: impl fmt::Display, machine_code: &str) -> Listings {
        let print = |listing: &dyn fmt::Display| {
            let mut buffer = vec![0; Listings::MOST_BYTES];
            let mut cursor = io::Cursor::new(&mut buffer[..]);
            let is_whole = write!(cursor, "{listing:#}").is_ok();
            let text = String::from_utf8_lossy(&cursor.get_ref()[..cursor.position() as usize]).into_owned();
            if is_whole { text } else { text + "...\n(-XX:CompileCommand=print shows all of it)" }
        };
        Listings { ssa: print(&ssa), cranelift: print(&cranelift), machine_code: print(&machine_code) }
    }
}

pub struct Event {
    pub position: Position,
    /// The number of calls through which that instruction was inlined.
    pub depth: usize,
    pub decision: Decision,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Position {
    /// As `Class.getName` has it.
    pub class: String,
    pub method: String,
    pub descriptor: String,
    pub bci: u16,
    /// Zero if the class file does not say.
    pub line: u16,
}

/// Reasons are phrases that complete "because".
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Decision {
    /// `receiver` is the class that a guard tests for, if one does.
    Inlined {
        callee: String,
        receiver: Option<String>,
        reason: &'static str,
    },
    NotInlined {
        callee: String,
        receivers: Vec<String>,
        reason: &'static str,
    },
    AllocationRemoved {
        class: String,
    },
    /// It now happens only on the paths on which the object escapes.
    AllocationSunk {
        class: String,
        reason: &'static str,
    },
    AllocationKept {
        class: String,
        reason: &'static str,
    },
    LockRemoved,
    LockKept,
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
    LoopNotVectorised {
        reason: &'static str,
    },
    LoopUnrolled {
        times: u32,
    },
    LoopNotUnrolled {
        reason: &'static str,
    },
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
}

/// Set before the VM starts. With a listener, compiled code also maps each address to its source.
pub static LISTENER: OnceLock<&'static dyn Listener> = OnceLock::new();

pub fn are_wanted() -> bool {
    LISTENER.get().is_some() || log::enabled(Tags::JIT, Level::Info)
}

impl Position {
    pub fn of(method: &Method, pc: Pc) -> Position {
        Position {
            class: method.class.to_string(),
            method: method.name.into(),
            descriptor: method.descriptor.into(),
            bci: method.code.get().map_or(0, |code| code.note(pc).bci),
            line: method.line_of(pc),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}:{}", self.class, self.method, self.line)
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
            LoopNotVectorised { reason } => write!(out, "loop not vectorised: {reason}"),
            LoopUnrolled { times } => write!(out, "loop unrolled {times} times"),
            LoopNotUnrolled { reason } => write!(out, "loop not unrolled: {reason}"),
        }
    }
}

/// `int[]` rather than `[I`.
fn spelt(class: &str) -> String {
    if class.starts_with('[') { descriptor::java_name(class) } else { class.into() }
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
        if let Some(listener) = LISTENER.get() {
            listener.compiled(self);
        }
    }
}
