//! From the history of compilations to the decisions that stood at the end.
//!
//! An instruction may be compiled many times: in its own method, for a loop, inlined in several
//! callers, and again after a deoptimization. A compilation replaces the last one for the same entry.
//! Among those that remain, an instruction's decisions come from the code in which its method was
//! seen to run the most, and from the least deeply inlined copy there.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::profile::Profile;
use super::report::{self, Listings, Note, Topic, milliseconds};
use crate::jit::events::{Compilation, Decision, Event, Lister};

/// The most events of one kind that the timeline keeps. Totals and counts include the rest.
pub const MOST_EVENTS: usize = 20_000;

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
    decided: Vec<Decided>,
    /// One or the other.
    lister: Option<Lister>,
    listings: Option<Listings>,
}

impl Latest {
    fn print_listings(&mut self) {
        if let Some(listings) = self.lister.take().map(|list| list()) {
            self.listings = Some(Listings {
                ssa: listings.ssa,
                cranelift: listings.cranelift,
                machine_code: listings.machine_code,
            });
        }
    }
}

struct Decided {
    method: usize,
    bci: u16,
    line: u16,
    depth: usize,
    decision: Decision,
}

impl Decisions {
    pub fn compiled(&mut self, profile: &mut Profile, compilation: Compilation) {
        let (entry, index) = (&compilation.entry, profile.report.compilations.len());
        let method = profile.index_of_position(entry.clone());
        profile.report.compiling_ms += milliseconds(compilation.duration);
        profile.report.compilations.push(report::Compilation {
            method,
            loop_line: compilation.is_osr.then_some(entry.line),
            at_ms: milliseconds(compilation.started),
            duration_ms: milliseconds(compilation.duration),
            code_bytes: compilation.outcome.as_ref().map_or(0, ExactSizeIterator::len),
            failure: compilation.outcome.as_ref().err().cloned(),
            listings: None,
        });
        let events = compilation.events.into_iter().filter(|_| compilation.outcome.is_ok());
        let decided = events.map(|Event { position, depth, decision }| {
            let (bci, line) = (position.bci, position.line);
            Decided { method: profile.index_of_position(position), bci, line, depth, decision }
        });
        let latest = Latest { index, decided: decided.collect(), lister: compilation.listings, listings: None };
        self.latest.insert((method, compilation.is_osr.then_some(entry.bci)), latest);
    }

    /// Before classes are unloaded.
    pub fn print_listings(&mut self) {
        self.latest.values_mut().for_each(Latest::print_listings);
    }

    pub fn deoptimized(&mut self, profile: &mut Profile, method: usize, line: u16, cause: &'static str) {
        *self.deoptimizations.entry((method, line, cause)).or_default() += 1;
        if profile.report.deoptimizations.len() < MOST_EVENTS {
            let at_ms = milliseconds(bromo_runtime::log::uptime());
            profile.report.deoptimizations.push(report::Deoptimization { method, line, at_ms, cause: cause.into() });
        }
    }

    /// Gives these methods their notes, and each its compilation with the listings.
    pub fn annotate(mut self, profile: &mut Profile, methods: &[usize]) {
        let mut by_method: FxHashMap<usize, Vec<(usize, usize, &Decided)>> =
            methods.iter().map(|&method| (method, Vec::new())).collect();
        for (&(root, _), latest) in &self.latest {
            for decided in &latest.decided {
                by_method.entry(decided.method).and_modify(|all| all.push((root, latest.index, decided)));
            }
        }
        for (method, mut candidates) in by_method {
            let rank = |&(root, index, decided): &(usize, usize, &Decided)| {
                (profile.time_within(method, root) as u64, root == method, index, std::cmp::Reverse(decided.depth))
            };
            candidates.sort_by_key(|candidate| candidate.2.bci);
            let settle = |site: &[(usize, usize, &Decided)]| {
                let best = site.iter().map(rank).max();
                let copies = site.iter().filter(|candidate| Some(rank(candidate)) == best).map(|it| &it.2.decision);
                (site[0].2.line, notes(&copies.collect::<Vec<_>>()))
            };
            let settled: Vec<_> = candidates.chunk_by(|a, b| a.2.bci == b.2.bci).map(settle).collect();
            for (line, notes) in settled {
                notes.into_iter().for_each(|note| add_note(profile, method, line, note));
            }
        }
        for (&(method, line, cause), &count) in &self.deoptimizations {
            let note = Note { topic: Topic::Deoptimization, optimised: false, text: cause.into(), count };
            add_note(profile, method, line, note);
        }
        methods.iter().for_each(|&method| self.attach_compilation(profile, method));
        // The process is ending, and freeing every graph would only hold it up.
        std::mem::forget(self);
    }

    fn attach_compilation(&mut self, profile: &mut Profile, method: usize) {
        let ranked =
            self.latest.iter_mut().map(|(&(root, _), latest)| (profile.time_within(method, root), root, latest));
        let relevant = ranked.filter(|&(time, root, _)| time > 0.0 || root == method);
        let Some((_, _, best)) = relevant.max_by_key(|(time, _, latest)| (*time as u64, latest.index)) else { return };
        profile.report.methods[method].compilation = Some(best.index);
        let compilation = &mut profile.report.compilations[best.index];
        best.print_listings();
        compilation.listings = best.listings.take().or(compilation.listings.take());
        if let Some(text) = compilation.failure.as_ref().map(|why| format!("not compiled: {why}")) {
            let line = compilation.loop_line.unwrap_or(profile.report.methods[method].first_line);
            add_note(profile, method, line, Note { topic: Topic::Compilation, optimised: false, text, count: 1 });
        }
    }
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
        &LoopNotVectorised { reason } => Some(LoopNotUnrolled { reason }).filter(|twin| standing.contains(&twin)),
        _ => None,
    };
    let twin = standing.iter().find_map(|decision| as_not_unrolled(decision));
    let worded = standing.iter().filter(|&&decision| Some(decision) != twin.as_ref()).map(|decision| match decision {
        LoopNotVectorised { reason } if twin.is_some() => {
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
    matches!(decision, Decision::Inlined { callee, .. } if callee.starts_with("java.lang.invoke.") && callee.contains("$Holder."))
}

fn note(decision: &Decision) -> Note {
    use Decision::*;
    let (topic, optimised) = match decision {
        Inlined { .. } => (Topic::Call, true),
        NotInlined { .. } => (Topic::Call, false),
        AllocationRemoved { .. } | AllocationSunk { .. } => (Topic::Allocation, true),
        AllocationKept { .. } => (Topic::Allocation, false),
        LockRemoved => (Topic::Lock, true),
        LockKept => (Topic::Lock, false),
        CheckRemoved { .. } | CheckHoisted { .. } => (Topic::Check, true),
        CheckKept { .. } => (Topic::Check, false),
        LoopVectorised { .. } | LoopUnrolled { .. } => (Topic::Loop, true),
        LoopNotVectorised { .. } | LoopNotUnrolled { .. } => (Topic::Loop, false),
    };
    Note { topic, optimised, text: decision.to_string(), count: 1 }
}
