//! The one table that orders the passes.
//!
//! A pass takes a correct graph to a correct graph, whatever ran before it. So the optional ones can be switched off,
//! and run in any order: only the speed of the code depends on that. Dumping and checking are up to the caller of
//! [`run`], never to a pass.

#[cfg(test)]
mod on_text;

use super::ir::{Flow, Graph};
use super::{lower, opt};
use bromo_runtime::options;

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Graph),
    /// The passes without which it finds little or nothing to do.
    pub helped_by: &'static [&'static str],
    /// Whether the code is right without it.
    pub is_optional: bool,
    /// Whether this run of it is left out of a graph without loops, to save time.
    pub is_for_loops: bool,
}

macro_rules! optional {
    ($($constant:ident: $name:ident $(after $($helper:ident)*)?;)*) => {$(
        const $constant: Pass = Pass {
            name: stringify!($name),
            run: opt::$name::run,
            helped_by: &[$($(stringify!($helper)),*)?],
            is_optional: true,
            is_for_loops: false,
        };
    )*};
}

optional! {
    CLEAN: clean;
    FOLD: fold;
    NUMBER: number after clean;
    FLATTEN: flatten after number;
    DUPLICATE: duplicate after number;
    ESCAPE: escape after flatten duplicate;
    LOCKS: locks after escape;
    SELECT: select after clean;
    HOIST: hoist after number;
    UNSWITCH: unswitch after hoist;
    BOUNDS: bounds after hoist;
    CARRY: carry after bounds;
    SKIP: skip after bounds;
    RANGES: ranges after bounds;
    DIVIDE: divide after ranges;
    POLLS: polls after bounds;
    ADDRESSES: addresses after polls;
    VECTORIZE: vectorize after addresses;
    UNROLL: unroll after bounds;
}

const fn required(name: &'static str, run: fn(&mut Graph)) -> Pass {
    Pass { name, run, helped_by: &[], is_optional: false, is_for_loops: false }
}

const fn for_loops(pass: Pass) -> Pass {
    Pass { is_for_loops: true, ..pass }
}

const ERASE: Pass = required("erase", lower::erase_proofs);
const RECHECK: Pass = required("recheck", lower::recheck_accesses);
const BARRIERS: Pass = required("barriers", lower::place_barriers);
const FUSE: Pass = required("fuse", lower::fuse_conditions);

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    for_loops(CLEAN), NUMBER, CLEAN, for_loops(FLATTEN), DUPLICATE, ESCAPE, CLEAN, SELECT, NUMBER,
    for_loops(HOIST), for_loops(CLEAN), LOCKS, for_loops(UNSWITCH), for_loops(BOUNDS), RANGES, DIVIDE,
    for_loops(NUMBER), for_loops(CLEAN), for_loops(SKIP), for_loops(CARRY), POLLS,
    for_loops(ADDRESSES), for_loops(VECTORIZE), for_loops(UNROLL),
    // From here on no node may move.
    ERASE, FOLD, CLEAN, RECHECK, BARRIERS, FUSE,
];

/// Those of the optional passes, in the order in which they first run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    let mut seen = rustc_hash::FxHashSet::default();
    PASSES.iter().filter(|pass| pass.is_optional).map(|pass| pass.name).filter(move |&name| seen.insert(name))
}

/// The names that `-XX:DisablePass` takes.
pub fn optional_steps() -> impl Iterator<Item = &'static str> {
    pass_names().chain([super::polish::NAME])
}

/// Calls `before` and `after` with the name of each pass that it runs. `salt` tells one method from another.
pub fn run(graph: &mut Graph, passes: &[Pass], salt: u64, before: impl Fn(&'static str), after: impl Fn(&str, &Graph)) {
    let jit = &options::get().jit;
    let flow = Flow::of(graph);
    let has_loops = flow.order.iter().any(|&block| flow.is_header(block));
    let shuffled = jit.shuffle_seed.map(|seed| shuffled(passes, seed ^ salt));
    for pass in shuffled.as_deref().unwrap_or(passes) {
        if (has_loops || !pass.is_for_loops) && jit.runs_pass(pass.name) {
            before(pass.name);
            (pass.run)(graph);
            graph.apply_replacements();
            after(pass.name, graph);
        }
    }
    if graph.events.is_some() {
        opt::report_what_is_left(graph);
    }
}

/// Disorders the passes that come before the first required one, and repeats some. Half of the orders are the usual one
/// with extra passes, since the later passes have little to do in a wholly random one.
fn shuffled(passes: &[Pass], seed: u64) -> Vec<Pass> {
    let (free, fixed) = passes.split_at(passes.iter().take_while(|pass| pass.is_optional).count());
    let (mut random, mut order) = (fastrand::Rng::with_seed(seed), free.to_vec());
    if random.bool() {
        random.shuffle(&mut order);
    }
    for _ in 0..random.usize(..=free.len()) {
        order.insert(random.usize(..=order.len()), free[random.usize(..free.len())]);
    }
    order.extend(fixed);
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pass_follows_those_that_help_it() {
        for (index, pass) in PASSES.iter().enumerate() {
            for helper in pass.helped_by {
                assert!(PASSES[..index].iter().any(|it| it.name == *helper), "{} wants {helper} first", pass.name);
            }
        }
    }

    #[test]
    fn a_shuffle_repeats_passes_and_keeps_the_required_ones_last() {
        let names = |passes: &[Pass]| Vec::from_iter(passes.iter().map(|pass| pass.name));
        let fixed = names(&PASSES[PASSES.iter().position(|pass| !pass.is_optional).unwrap()..]);
        let orders: std::collections::HashSet<_> = (0..50).map(|seed| names(&shuffled(PASSES, seed))).collect();
        assert!(orders.len() > 40 && orders.iter().any(|order| order.len() > PASSES.len()));
        assert!(orders.iter().all(|order| order.ends_with(&fixed)));
    }
}
