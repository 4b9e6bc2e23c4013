//! Which parts of a method to compile, in what order, and how often each runs.
//!
//! The plan is the method's control flow without the ways that were never taken. Two kinds of code
//! appear in it twice. A loop's test has a copy ahead of the loop, so that the loop tests at its
//! bottom and runs at least once. And on-stack replacement, which enters a nest of loops from the
//! inside, first finishes the current iteration of each outer loop in a copy, its *layer*, so that
//! the loops proper each have one entry.

use super::profile::Profile;
use super::{Guess, Terms};
use bromo_runtime::code::{Operation, Pc, RegisterSet, Trouble};
use bromo_runtime::object::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// A branch must have run this often before a way that it never took is left out.
const TRUSTED_COUNT: u32 = 24;
/// A switch must have, this often for each of its cases: a rare one among many needs longer to show up.
const TRUSTED_COUNT_PER_CASE: u64 = 16;
const HANDLER_PROBABILITY: f32 = 0.005;
/// With this floor on a loop's exit, what follows a very long loop does not look cold.
const LEAST_PROBABILITY: f32 = 0.001;
const OUTDATED_PROBABILITY: f32 = 0.05;
const MOST_TRIPS: f32 = 10_000.0;
/// The most instructions of a loop's test that are worth copying.
const LARGEST_TEST: usize = 10;

pub struct Plan {
    /// In reverse postorder.
    pub blocks: Vec<Planned>,
    /// The instructions in it.
    pub size: usize,
    /// The frequency of its hottest block.
    pub peak: f32,
    pub profile: Profile,
}

pub struct Planned {
    pub pcs: RangeInclusive<Pc>,
    pub successors: SmallVec<[Successor; 2]>,
    pub heads: Option<PlannedLoop>,
}

pub struct Successor {
    pub pc: Pc,
    pub block: usize,
    pub probability: f32,
}

pub struct PlannedLoop {
    /// The registers that it writes; `None` if it has other entries too.
    pub assigned: Option<RegisterSet>,
    pub trips: f32,
}

/// One copy of the block that starts at `pc`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Replica {
    pc: Pc,
    layer: usize,
    is_first_test: bool,
}

struct Planner<'a> {
    code: &'a Code,
    terms: &'a Terms,
    profile: &'a Profile,
    /// By pc, whether a call that the profile underrates lies ahead. Empty if none does.
    leads_to_hot_call: Vec<bool>,
    is_leader: Vec<bool>,
    /// The last instruction that jumps back to each loop header.
    loop_ends: FxHashMap<Pc, Pc>,
    /// The loops around an on-stack entry, innermost first.
    nest: Vec<RangeInclusive<Pc>>,
}

impl Plan {
    pub fn new(code: &Code, loop_entry: Option<Pc>, terms: &Terms, profile: Profile) -> Plan {
        let planner = Planner::new(code, loop_entry, terms, &profile);
        let mut blocks = planner.explore(loop_entry.unwrap_or(0));
        find_loops(code, &mut blocks);
        let is_work =
            |pc: &Pc| !matches!(code.operation(*pc), Operation::Goto(_) | Operation::Move(_) | Operation::Probe);
        let size = blocks.iter().map(|block| block.pcs.clone().filter(is_work).count()).sum();
        let peak = frequencies(&blocks, 0, |_| true).0.into_iter().fold(1.0, f32::max);
        Plan { blocks, size, peak, profile }
    }
}

impl Planned {
    pub fn successor(&self, pc: Pc) -> Option<&Successor> {
        self.successors.iter().find(|successor| successor.pc == pc)
    }
}

impl<'a> Planner<'a> {
    fn new(code: &'a Code, loop_entry: Option<Pc>, terms: &'a Terms, profile: &'a Profile) -> Planner<'a> {
        let mut is_leader = vec![false; code.instructions.len() + 1];
        let mut loop_ends = FxHashMap::default();
        for pc in 0..code.instructions.len() as Pc {
            code.handlers(pc).iter().for_each(|handler| is_leader[handler.target as usize] = true);
            if ends_block(code.operation(pc)) {
                is_leader[pc as usize + 1] = true;
                code.for_each_successor(pc, |target| {
                    is_leader[target as usize] = true;
                    if target <= pc {
                        loop_ends.insert(target, pc);
                    }
                });
            }
        }
        let loops = loop_ends.iter().map(|(&header, &end)| header..=end);
        let mut nest: Vec<_> = loops.filter(|range| loop_entry.is_some_and(|pc| range.contains(&pc))).collect();
        nest.sort_by_key(|range| std::cmp::Reverse(*range.start()));
        Planner { code, terms, profile, leads_to_hot_call: leads_to_hot_call(code, terms), is_leader, loop_ends, nest }
    }

    fn exits_at(&self, pc: Pc) -> bool {
        // A type check runs without being linked while it meets only null.
        self.terms.allow(Guess::Links) && !self.profile.is_linked(pc) && !self.profile.saw_null(pc)
    }

    fn last_of_block(&self, start: Pc) -> Pc {
        let is_last = |&pc: &Pc| self.is_leader[pc as usize + 1] || self.exits_at(pc);
        (start..).find(is_last).unwrap_or(start)
    }

    /// Which copy of the code at `pc` an edge leads to.
    fn follow(&self, from: Option<(Replica, Pc)>, pc: Pc) -> Replica {
        let left = self.nest.iter().take_while(|range| !range.contains(&pc)).count();
        let restarted = self.nest.iter().position(|range| *range.start() == pc).unwrap_or(0);
        let layer = from.map_or(0, |(copy, _)| copy.layer).max(left.saturating_sub(1)).max(restarted);
        let comes_back = from.is_some_and(|(copy, last)| copy.layer == layer && last >= pc);
        Replica { pc, layer, is_first_test: !comes_back && self.starts_with_test(pc) }
    }

    fn starts_with_test(&self, header: Pc) -> bool {
        let Some(&end) = self.loop_ends.get(&header) else { return false };
        let last = self.last_of_block(header);
        let Operation::If { target, .. } = self.code.operation(last) else { return false };
        self.code.length_without_probes(header..last) < LARGEST_TEST && target > end && last + 1 < end
    }

    fn is_loop_exit(&self, pc: Pc, target: Pc) -> bool {
        self.loop_ends.iter().any(|(&header, &end)| {
            // The test at the top of a loop, or just before its jump back.
            (header..=end).contains(&pc) && target > end && (pc + 1 == end || self.last_of_block(header) == pc)
        })
    }

    /// Where control goes from the block, with each way's share.
    fn ways_out(&self, pcs: RangeInclusive<Pc>) -> SmallVec<[(Pc, f32); 2]> {
        let (code, last) = (self.code, *pcs.end());
        let mut counts: SmallVec<[(Pc, u32); 2]> = SmallVec::new();
        let mut may_prune = self.terms.allow(Guess::Branches);
        match code.operation(last) {
            _ if self.exits_at(last) => {}
            Operation::If { target, .. } => {
                let mut seen = self.profile.counts(last);
                let [taken, not_taken] = [(); 2].map(|()| seen.next().unwrap_or(0));
                // A loop that is still running will end one day.
                may_prune &= taken != 0 || not_taken == 0 || !self.is_loop_exit(last, target);
                counts.extend([(last + 1, not_taken), (target, taken)]);
            }
            Operation::Switch(_, switch) => {
                counts.extend(switch.cases.iter().map(|case| case.target).zip(self.profile.counts(last)));
                let total: u64 = counts.iter().map(|way| u64::from(way.1)).sum();
                may_prune &= total == 0 || total > TRUSTED_COUNT_PER_CASE * counts.len() as u64;
            }
            _ => code.for_each_successor(last, |next| counts.push((next, 1))),
        }
        let total: f32 = counts.iter().map(|way| way.1 as f32).sum();
        if may_prune && (total == 0.0 || total >= TRUSTED_COUNT as f32) {
            counts.retain(|way| way.1 != 0);
        }
        // A way that was never taken counts as half taken.
        let weight = |count: u32| (count as f32).max(0.5).max(total * LEAST_PROBABILITY);
        let total: f32 = counts.iter().map(|way| weight(way.1)).sum();
        let mut ways: SmallVec<[(Pc, f32); 2]> =
            counts.iter().map(|&(pc, count)| (pc, weight(count) / total)).collect();
        self.favour_hot_calls(last, &mut ways);
        let may_throw = |&pc: &Pc| {
            !self.terms.allow(Guess::Checks)
                || self.profile.troubles(pc).contains(Trouble::THREW)
                || matches!(code.operation(pc), Operation::Throw(_))
        };
        ways.extend(pcs.filter(may_throw).flat_map(|pc| code.handlers(pc)).map(|it| (it.target, HANDLER_PROBABILITY)));
        ways.sort_by_key(|way| way.0);
        ways.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        ways
    }

    /// Where the profile says that the ways to a hot call are hardly ever taken, it is out of date.
    fn favour_hot_calls(&self, from: Pc, ways: &mut [(Pc, f32)]) {
        let leads_there = |pc: Pc| pc > from && self.leads_to_hot_call.get(pc as usize) == Some(&true);
        let share: f32 = ways.iter().filter(|way| leads_there(way.0)).map(|way| way.1).sum();
        if share > 0.0 && share < OUTDATED_PROBABILITY {
            for (pc, probability) in ways {
                *probability *= if leads_there(*pc) { 0.5 / share } else { 0.5 / (1.0 - share) };
            }
        }
    }

    fn explore(&self, start: Pc) -> Vec<Planned> {
        let visit = |copy: Replica| {
            let pcs = copy.pc..=self.last_of_block(copy.pc);
            let ways = self.ways_out(pcs.clone()).into_iter();
            let successors = ways.map(|(pc, probability)| Successor { pc, block: 0, probability }).collect();
            Some(Planned { pcs, successors, heads: None })
        };
        let first = self.follow(None, start);
        let (mut found, mut numbers) = (vec![visit(first)], FxHashMap::from_iter([(first, 0)]));
        let (mut stack, mut postorder) = (vec![(first, 0, 0)], Vec::new());
        while let Some((copy, number, visited)) = stack.pop() {
            let fresh = found.len();
            let Some(block) = &mut found[number] else { continue };
            // Later code is searched first, so that the order stays close to the source's.
            let Some(successor) = block.successors.iter_mut().rev().nth(visited) else {
                postorder.push(number);
                continue;
            };
            stack.push((copy, number, visited + 1));
            let next = self.follow(Some((copy, *block.pcs.end())), successor.pc);
            successor.block = *numbers.entry(next).or_insert(fresh);
            if successor.block == fresh {
                found.push(visit(next));
                stack.push((next, fresh, 0));
            }
        }
        let mut rank = vec![0; found.len()];
        postorder.iter().rev().enumerate().for_each(|(place, &number)| rank[number] = place);
        let mut blocks: Vec<Planned> = postorder.iter().rev().filter_map(|&number| found[number].take()).collect();
        blocks.iter_mut().flat_map(|block| &mut block.successors).for_each(|it| it.block = rank[it.block]);
        blocks
    }
}

/// Follows no jump backward, for then everything in a loop would lead to everything else.
fn leads_to_hot_call(code: &Code, terms: &Terms) -> Vec<bool> {
    let mut leads = Vec::new();
    for call in terms.hot_calls.iter().filter(|call| call.is_underrated && call.place.is_in(code.method)) {
        leads.resize(code.instructions.len(), false);
        leads.get_mut(call.place.pc as usize).into_iter().for_each(|it| *it = true);
    }
    for pc in (0..leads.len()).rev() {
        code.for_each_successor(pc as Pc, |next| leads[pc] |= next as usize > pc && leads[next as usize]);
    }
    leads
}

fn ends_block(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, If { .. } | Goto(_) | Switch(..) | Return(_) | Throw(_))
}

fn find_loops(code: &Code, blocks: &mut [Planned]) {
    let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|successor| predecessors[successor.block].push(index));
    }
    let mut claimed_by = vec![usize::MAX; blocks.len()];
    for header in (0..blocks.len()).rev() {
        let mut pending: Vec<usize> = predecessors[header].iter().copied().filter(|&source| source >= header).collect();
        if pending.is_empty() {
            continue;
        }
        let (mut body, mut has_other_entry) = (vec![header], false);
        claimed_by[header] = header;
        while let Some(block) = pending.pop() {
            has_other_entry |= block < header;
            if block > header && std::mem::replace(&mut claimed_by[block], header) != header {
                body.push(block);
                pending.extend(&predecessors[block]);
            }
        }
        let mut assigned = RegisterSet::empty(code);
        for pc in body.iter().flat_map(|&block| blocks[block].pcs.clone()) {
            let caught = (!code.handlers(pc).is_empty()).then_some(code.first_stack_register);
            code.result_register(pc).into_iter().chain(caught).for_each(|register| assigned.set(register, true));
        }
        let last = body.iter().copied().max().unwrap_or(header);
        let comes_back = frequencies(&blocks[..=last], header, |block| claimed_by[block] == header).1;
        let trips = 1.0 / (1.0 - comes_back).max(1.0 / MOST_TRIPS);
        blocks[header].heads = Some(PlannedLoop { assigned: (!has_other_entry).then_some(assigned), trips });
    }
}

/// How often each block from `start` on runs for one entry there, and how often control comes back to it.
fn frequencies(blocks: &[Planned], start: usize, is_inside: impl Fn(usize) -> bool) -> (Vec<f32>, f32) {
    let (mut frequencies, mut comes_back) = (vec![0.0; blocks.len() - start], 0.0);
    frequencies[0] = 1.0;
    for (index, block) in blocks.iter().enumerate().skip(start).filter(|(index, _)| is_inside(*index)) {
        frequencies[index - start] *= block.heads.as_ref().map_or(1.0, |heads| heads.trips);
        for successor in &block.successors {
            let flow = frequencies[index - start] * successor.probability;
            if successor.block == start {
                comes_back += flow;
            } else if successor.block > index && successor.block < blocks.len() {
                frequencies[successor.block - start] += flow;
            }
        }
    }
    (frequencies, comes_back)
}
