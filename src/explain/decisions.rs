//! From the history of compilations to the decisions that stood at the end.
//!
//! An instruction may be compiled many times: in its own method, for a loop, inlined in several
//! callers, and again after a deoptimization. A compilation replaces the last one for the same entry.
//! Among those that remain, an instruction's decisions come from the code in which its method was
//! seen to run the most, and from the least deeply inlined copy there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use bromo_runtime::options::MethodPattern;
use rustc_hash::{FxHashMap, FxHashSet};

use super::profile::Profile;
use super::report::{self, Note, Topic, milliseconds};
use crate::jit::events::{Compilation, Decision, Event};
use crate::jit::listings::Listings;

/// The most events of one kind that the timeline keeps. Totals and counts include the rest.
pub const MOST_EVENTS: usize = 20_000;
const LEAST_LISTED_SHARE: f64 = 0.05;

#[derive(Default)]
pub struct Decisions {
    /// By method and, for a loop, its bytecode index.
    latest: FxHashMap<(usize, Option<u16>), Latest>,
    /// Counts by method, line and cause.
    deoptimizations: BTreeMap<(usize, u16, &'static str), u64>,
}

struct Latest {
    /// In the report's compilations.
    index: usize,
    /// Few events are ever reported, so they wait here until their words are needed.
    events: Vec<Event>,
    decided: Vec<Decided>,
    listings: Option<Listings>,
}

/// What one compilation made of the least deeply inlined copies of an instruction.
struct Decided {
    method: usize,
    bci: u16,
    line: u16,
    notes: Vec<Note>,
}

impl Latest {
    /// Puts the events about methods with a wanted name into words, and drops the rest.
    fn settle(&mut self, profile: &mut Profile, is_wanted: impl Fn(&str) -> bool) {
        let placed = |event: Event| {
            let method = event.position.code.method;
            is_wanted(method.name).then(|| ((profile.index_of(method), event.position.bci()), event))
        };
        let mut events: Vec<_> = std::mem::take(&mut self.events).into_iter().filter_map(placed).collect();
        events.sort_by_key(|(place, event)| (*place, event.depth));
        for copies in events.chunk_by(|a, b| a.0 == b.0) {
            let ((method, bci), first) = &copies[0];
            let outermost = copies.iter().take_while(|copy| copy.1.depth == first.depth);
            let notes = notes(&outermost.map(|copy| &copy.1.decision).collect::<Vec<_>>());
            self.decided.push(Decided { method: *method, bci: *bci, line: first.position.line(), notes });
        }
    }
}

impl Decisions {
    pub fn compiled(&mut self, profile: &mut Profile, compilation: Compilation) {
        let (entry, index) = (compilation.entry, profile.report.compilations.len());
        let method = profile.index_of(entry.code.method);
        profile.report.compiling_ms += milliseconds(compilation.duration);
        profile.report.compilations.push(report::Compilation {
            method,
            loop_line: compilation.is_osr.then(|| entry.line()),
            at_ms: profile.moment(compilation.started),
            duration_ms: milliseconds(compilation.duration),
            code_bytes: compilation.outcome.as_ref().map_or(0, ExactSizeIterator::len),
            failure: compilation.outcome.as_ref().err().cloned(),
            listings: None,
        });
        let events = if compilation.outcome.is_ok() { compilation.events } else { Vec::new() };
        let latest = Latest { index, events, decided: Vec::new(), listings: compilation.listings };
        self.latest.insert((method, compilation.is_osr.then(|| entry.bci())), latest);
    }

    /// Before classes are unloaded, turns all that points to any into text.
    pub fn let_go_of_classes(&mut self, profile: &mut Profile) {
        for latest in self.latest.values_mut() {
            latest.settle(profile, |_| true);
            latest.listings.iter().for_each(|listings| _ = LazyLock::force(&listings.ssa));
        }
    }

    /// Adds the methods that were only ever inlined to the report, where a pattern can find them.
    pub fn name_methods(&self, profile: &mut Profile) {
        let events = self.latest.values().flat_map(|latest| &latest.events);
        events.for_each(|event| _ = profile.index_of(event.position.code.method));
    }

    pub fn deoptimized(&mut self, profile: &mut Profile, method: usize, line: u16, cause: &'static str) {
        *self.deoptimizations.entry((method, line, cause)).or_default() += 1;
        if profile.report.deoptimizations.len() < MOST_EVENTS {
            let at_ms = profile.moment(bromo_runtime::log::uptime());
            profile.report.deoptimizations.push(report::Deoptimization { method, line, at_ms, cause: cause.into() });
        }
    }

    pub fn forget_deoptimizations(&mut self) {
        self.deoptimizations.clear();
    }

    /// Gives these methods their notes, and each its compilation. Printing listings is what a report's time
    /// goes on, so a library's method gets them only if it is very hot, or if a pattern names it.
    pub fn annotate(&mut self, profile: &mut Profile, methods: &[usize], patterns: &[MethodPattern]) {
        let wanted: FxHashSet<usize> = methods.iter().copied().collect();
        let names: FxHashSet<String> =
            methods.iter().map(|&index| profile.report.methods[index].name.clone()).collect();
        self.latest.values_mut().for_each(|latest| latest.settle(profile, |name| names.contains(name)));
        let mut candidates = Vec::new();
        for (&(root, _), latest) in &self.latest {
            for decided in latest.decided.iter().filter(|decided| wanted.contains(&decided.method)) {
                let rank = (profile.time_within(decided.method, root) as u64, root == decided.method, latest.index);
                candidates.push(((decided.method, decided.bci), Reverse(rank), decided));
            }
        }
        candidates.sort_by_key(|&(instruction, rank, _)| (instruction, rank));
        candidates.dedup_by_key(|candidate| candidate.0);
        for (_, _, Decided { method, line, notes, .. }) in candidates {
            notes.iter().for_each(|note| add_note(profile, *method, *line, note.clone()));
        }
        for (&(method, line, cause), &count) in &self.deoptimizations {
            let note = Note { topic: Topic::Deoptimization, optimised: false, text: cause.into(), count };
            add_note(profile, method, line, note);
        }
        let mut shown = Vec::new();
        for &index in methods {
            let (latest, method) = (self.attach_compilation(profile, index), &profile.report.methods[index]);
            let is_very_hot = profile.report.share(method.own_ms) >= LEAST_LISTED_SHARE;
            shown.extend(
                latest.filter(|_| method.is_user || is_very_hot || patterns.iter().any(|it| method.matches(it))),
            );
        }
        print_listings(profile, &shown);
    }

    fn attach_compilation(&self, profile: &mut Profile, method: usize) -> Option<&Latest> {
        let ranked = self.latest.iter().map(|(&(root, _), latest)| (profile.time_within(method, root), root, latest));
        let relevant = ranked.filter(|&(time, root, _)| time > 0.0 || root == method);
        let (_, _, best) = relevant.max_by_key(|(time, _, latest)| (*time as u64, latest.index))?;
        profile.report.methods[method].compilation = Some(best.index);
        let compilation = &profile.report.compilations[best.index];
        if let Some(text) = compilation.failure.as_ref().map(|why| format!("not compiled: {why}")) {
            let line = compilation.loop_line.unwrap_or(profile.report.methods[method].first_line);
            add_note(profile, method, line, Note { topic: Topic::Compilation, optimised: false, text, count: 1 });
        }
        Some(best)
    }
}

/// The user is waiting, so a second thread prints from the other end.
fn print_listings(profile: &mut Profile, shown: &[&Latest]) {
    let all = shown.iter().filter_map(|latest| Some((latest.index, latest.listings.as_ref()?)));
    std::thread::scope(|scope| {
        let each = all.clone().flat_map(|(_, it)| [&it.ssa, &it.cranelift, &it.machine_code]);
        let help = || each.rev().for_each(|listing| _ = LazyLock::force(listing));
        _ = std::thread::Builder::new().spawn_scoped(scope, help);
        for (index, Listings { ssa, cranelift, machine_code }) in all {
            let [ssa, cranelift, machine_code] = [ssa, cranelift, machine_code].map(|listing| (**listing).clone());
            profile.report.compilations[index].listings = Some(report::Listings { ssa, cranelift, machine_code });
        }
    });
}

fn add_note(profile: &mut Profile, method: usize, line: u16, note: Note) {
    let notes = &mut profile.report.methods[method].line_mut(line).notes;
    match notes.iter_mut().find(|known| known.text == note.text) {
        Some(known) => known.count += note.count,
        None => notes.insert(notes.partition_point(|known| known.topic <= note.topic), note),
    }
}

/// What the decisions about the copies of one instruction come to.
fn notes(decisions: &[&Decision]) -> Vec<Note> {
    use Decision::*;
    let mut standing: Vec<&Decision> = Vec::new();
    for &decision in decisions {
        let is_overruled = decisions.iter().any(|other| overrules(other, decision));
        if !is_overruled && !is_plumbing(decision) && !standing.iter().any(|known| repeats(decision, known)) {
            standing.push(decision);
        }
    }
    let as_not_unrolled = |decision: &Decision| match decision {
        &LoopNotVectorised { reason, .. } => Some(LoopNotUnrolled { reason }).filter(|twin| standing.contains(&twin)),
        _ => None,
    };
    let twin = standing.iter().find_map(|decision| as_not_unrolled(decision));
    let worded = standing.iter().filter(|&&decision| Some(decision) != twin.as_ref()).map(|decision| match decision {
        LoopNotVectorised { reason, .. } if twin.is_some() => {
            Note { text: format!("loop not vectorised or unrolled: {reason}"), ..note(decision) }
        }
        _ => note(decision),
    });
    worded.collect()
}

/// Inlining and loop passes favour the hot copy, so their successes stand. What is kept in any copy is a cost.
fn overrules(decision: &Decision, other: &Decision) -> bool {
    use Decision::*;
    match (decision, other) {
        (Inlined { callee, .. }, NotInlined { callee: other, .. }) => callee == other,
        (LoopVectorised { .. }, LoopNotVectorised { .. } | LoopNotUnrolled { .. }) => true,
        (LoopUnrolled { .. }, LoopNotUnrolled { .. }) | (LockKept, LockRemoved) => true,
        (CheckKept { check }, CheckHoisted { check: other } | CheckRemoved { check: other, .. })
        | (CheckHoisted { check }, CheckRemoved { check: other, .. }) => check == other,
        _ => false,
    }
}

/// The same decision, if for another reason.
fn repeats(decision: &Decision, other: &Decision) -> bool {
    let [first, second] = [decision, other].map(Decision::to_string);
    first.split(": ").next() == second.split(": ").next()
}

/// The calls behind a lambda or a string concatenation are in nobody's source.
fn is_plumbing(decision: &Decision) -> bool {
    let is_holder = |class: &str| class.starts_with("java/lang/invoke/") && class.ends_with("$Holder");
    matches!(decision, Decision::Inlined { callee, .. } if is_holder(callee.class.name))
}

fn note(decision: &Decision) -> Note {
    use Decision::*;
    let (topic, optimised) = match decision {
        Inlined { .. } => (Topic::Call, true),
        NotInlined { .. } => (Topic::Call, false),
        AllocationRemoved { .. } | AllocationSunk { .. } => (Topic::Allocation, true),
        AllocationKept { .. } => (Topic::Allocation, false),
        LockRemoved | LocksMerged => (Topic::Lock, true),
        LockKept => (Topic::Lock, false),
        CheckRemoved { .. } | CheckHoisted { .. } | MergeDuplicated => (Topic::Check, true),
        CheckKept { .. } => (Topic::Check, false),
        LoopVectorised { .. } | LoopUnrolled { .. } => (Topic::Loop, true),
        LoopFlattened { .. } | LoopUnswitched | LoopPeeled | LoopRemoved | LoadCarried => (Topic::Loop, true),
        LoopNotVectorised { .. } | LoopNotUnrolled { .. } => (Topic::Loop, false),
        Folded => (Topic::Compilation, true),
        VariablesInMemory => (Topic::Compilation, false),
    };
    Note { topic, optimised, text: decision.to_string(), count: 1 }
}
