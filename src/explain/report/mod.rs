//! Everything that is known of one run. These types are the JSON schema, which `docs/report.md` describes.
//!
//! Times are in milliseconds, and moments count from the start of the process. A `method` is an
//! index into [`Report::methods`]. A field that version 1 lacks has a default.

mod ranking;
mod saved;
mod timings;

pub use ranking::{MOST_HOT_METHODS, totals};
pub use timings::*;

use std::time::Duration;

use bromo_runtime::options::{MethodName, MethodPattern};
use serde::{Deserialize, Serialize};

/// Goes up when a field is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 2;

#[derive(Serialize, Deserialize, Default)]
pub struct Report {
    pub schema_version: u32,
    pub program: String,
    pub status: i32,
    pub duration_ms: f64,
    pub reached_main: bool,
    /// When `jcmd` began to record, if it did. Every other moment then counts from this one.
    pub attached_ms: Option<f64>,
    /// Of all the process's threads.
    pub processor_ms: Option<f64>,
    pub peak_bytes: Option<u64>,
    /// When the program's own code began to run. The profile starts there.
    pub started_ms: Option<f64>,
    pub warm_up_ms: Option<f64>,
    pub compiling_ms: f64,
    pub collecting_ms: f64,
    pub samples: u64,
    pub sampled_ms: f64,
    pub methods: Vec<Method>,
    pub frames: Vec<Frame>,
    pub timeline: Timeline,
    pub compilations: Vec<Compilation>,
    pub deoptimizations: Vec<Deoptimization>,
    pub collections: Vec<Collection>,
    /// They run beside the program, and are no part of `collecting_ms`.
    #[serde(default)]
    pub concurrent_cycles: Vec<Collection>,
    pub sources: Vec<Source>,
    #[serde(default)]
    pub allocated_bytes: u64,
    #[serde(default)]
    pub allocations: Vec<Allocation>,
    #[serde(default)]
    pub blocked_ms: f64,
    #[serde(default)]
    pub blocks: Vec<Block>,
    #[serde(default)]
    pub threads: Vec<ThreadTimes>,
    pub comparison: Option<Comparison>,
    #[serde(default)]
    pub benchmarks: Vec<Benchmark>,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Method {
    pub class: String,
    pub name: String,
    pub descriptor: String,
    pub file: String,
    pub first_line: u16,
    pub last_line: u16,
    /// The program's, rather than the JDK's or a library's.
    pub is_user: bool,
    /// In its own code and, for a user's method, in the library code and the collections that it caused.
    pub own_ms: f64,
    /// On the stack at all.
    pub total_ms: f64,
    /// In its own code alone.
    pub self_ms: f64,
    /// The part of `self_ms` in which it was interpreted.
    pub interpreted_ms: f64,
    pub lines: Vec<Line>,
    pub bytecode: Vec<String>,
    /// An index into [`Report::compilations`]: the final code in which it ran the most.
    pub compilation: Option<usize>,
    /// An index into [`Report::sources`].
    pub source: Option<usize>,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Line {
    pub line: u16,
    pub own_ms: f64,
    pub total_ms: f64,
    pub notes: Vec<Note>,
    /// Only in the user's methods. The most expensive comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callees: Vec<Callee>,
}

#[derive(Serialize, Deserialize)]
pub struct Callee {
    pub method: usize,
    pub total_ms: f64,
}

/// The youngest line of the user's on a stack, or the youngest of all if there is none.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub method: usize,
    pub line: u16,
}

/// Both numbers are estimates.
#[derive(Serialize, Deserialize)]
pub struct Allocation {
    pub site: Site,
    pub class: String,
    pub bytes: u64,
    pub objects: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    pub site: Site,
    pub lock: String,
    /// A thread's name.
    pub holder: Option<String>,
    pub wall_ms: f64,
}

#[derive(Serialize, Deserialize, Default)]
pub struct ThreadTimes {
    pub name: String,
    pub wall_ms: f64,
    pub processor_ms: f64,
    /// For a lock.
    pub blocked_ms: f64,
    /// Asleep, or until another thread told it something.
    pub waiting_ms: f64,
    /// Where it waited the longest, if it waited much, and in the user's code.
    pub waits_at: Option<Site>,
}

/// One final decision of the compiler's, or a cause of deoptimizations.
#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub struct Note {
    pub topic: Topic,
    pub optimised: bool,
    pub text: String,
    /// How many instructions of the line it is true of; for a deoptimization, how often it happened.
    pub count: u64,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Compilation,
    Deoptimization,
    Loop,
    Call,
    Allocation,
    Lock,
    Check,
}

/// A node of the call tree. A parent comes before its children.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Frame {
    pub parent: Option<usize>,
    pub method: usize,
    pub tier: Tier,
    pub total_ms: f64,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Interpreted,
    Compiled,
    Inlined,
    Native,
    /// A collection that the method set off.
    Collector,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Timeline {
    pub step_ms: f64,
    pub steps: Vec<Step>,
}

/// The processor time of all Java threads during one step, by what their youngest frame was.
#[derive(Serialize, Deserialize, Default, Clone, Copy)]
pub struct Step {
    pub interpreted_ms: f64,
    pub compiled_ms: f64,
    pub native_ms: f64,
    pub collector_ms: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Compilation {
    pub method: usize,
    /// The loop's line, for on-stack replacement.
    pub loop_line: Option<u16>,
    pub at_ms: f64,
    pub duration_ms: f64,
    pub code_bytes: usize,
    pub failure: Option<String>,
    pub listings: Option<Listings>,
}

#[derive(Serialize, Deserialize)]
pub struct Listings {
    pub ssa: String,
    pub cranelift: String,
    pub machine_code: String,
}

#[derive(Serialize, Deserialize)]
pub struct Deoptimization {
    pub method: usize,
    pub line: u16,
    pub at_ms: f64,
    pub cause: String,
}

#[derive(Serialize, Deserialize)]
pub struct Collection {
    pub is_full: bool,
    pub at_ms: f64,
    pub duration_ms: f64,
    pub bytes_before: usize,
    pub bytes_after: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    /// It was changed after its class file was written, so line numbers may be off.
    pub is_newer: bool,
    /// Its lines do not fit the class file's.
    #[serde(default)]
    pub is_mismatched: bool,
    pub lines: Vec<String>,
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

impl Report {
    pub fn share(&self, milliseconds: f64) -> f64 {
        if self.sampled_ms > 0.0 { milliseconds / self.sampled_ms } else { 0.0 }
    }

    /// `File.java:12`
    pub fn place(&self, site: Site) -> String {
        format!("{}:{}", self.methods[site.method].file, site.line)
    }

    pub fn source_line(&self, method: &Method, line: u16) -> Option<&str> {
        Some(self.sources.get(method.source?)?.lines.get(usize::from(line).checked_sub(1)?)?)
    }
}

impl Method {
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.class, self.name)
    }

    /// Without its package.
    pub fn short_name(&self) -> String {
        format!("{}.{}", super::words::without_package(&self.class), self.name)
    }

    pub fn matches(&self, pattern: &MethodPattern) -> bool {
        pattern.matches(MethodName {
            class: &self.class.replace('.', "/"),
            name: &self.name,
            descriptor: &self.descriptor,
        })
    }

    pub(super) fn line_mut(&mut self, line: u16) -> &mut Line {
        let index = self.lines.binary_search_by_key(&line, |known| known.line).unwrap_or_else(|index| {
            self.lines.insert(index, Line { line, ..Line::default() });
            index
        });
        &mut self.lines[index]
    }
}

impl Note {
    /// The text with its count.
    pub fn sentence(&self) -> String {
        match (self.topic, self.count) {
            (Topic::Deoptimization, 1) => format!("deoptimized once: {}", self.text),
            (Topic::Deoptimization, count) => format!("deoptimized {count} times: {}", self.text),
            (_, 1) => self.text.clone(),
            (_, count) => format!("{} ({count} on this line)", self.text),
        }
    }
}

impl Source {
    /// What follows its path in a warning, if it deserves one.
    pub fn doubt(&self) -> Option<&'static str> {
        match (self.is_mismatched, self.is_newer) {
            (true, true) => {
                Some("is newer than its class file and does not match it, so its lines are not the ones that ran")
            }
            (true, false) => Some("does not match its class file, so its lines are not the ones that ran"),
            (false, true) => Some("is newer than its class file, so its lines may not be the ones that ran"),
            (false, false) => None,
        }
    }
}

impl ThreadTimes {
    /// In input and output, stopped for the collector, or ready with no processor free.
    pub fn other_ms(&self) -> f64 {
        (self.wall_ms - self.processor_ms - self.blocked_ms - self.waiting_ms).max(0.0)
    }
}

impl Step {
    pub fn by_tier(&self) -> [(Tier, f64); 4] {
        [
            (Tier::Interpreted, self.interpreted_ms),
            (Tier::Compiled, self.compiled_ms),
            (Tier::Native, self.native_ms),
            (Tier::Collector, self.collector_ms),
        ]
    }

    pub(super) fn add(&mut self, tier: Tier, milliseconds: f64) {
        *match tier {
            Tier::Interpreted => &mut self.interpreted_ms,
            Tier::Compiled | Tier::Inlined => &mut self.compiled_ms,
            Tier::Native => &mut self.native_ms,
            Tier::Collector => &mut self.collector_ms,
        } += milliseconds;
    }
}
