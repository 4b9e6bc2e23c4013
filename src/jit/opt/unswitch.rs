//! Takes a branch whose condition never changes out of its loop, which gets a copy for each way.
//!
//! Each copy does what the loop would have done, given that outcome. It is shorter, and what lay behind the branch now
//! runs in every iteration, so that it can be hoisted, and the loop perhaps vectorised.
//!
//! Where a check has failed ahead of its loop, `hoist` no longer moves that loop's checks. Such a loop gets a copy of
//! its first iteration instead, after which numbering finds the same checks in the loop to be settled.

use super::{hoist, regions, simplify};
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Trouble;

/// In nodes: of one loop, and of all that a graph may gain.
const LARGEST_LOOP: usize = 120;
const MOST_GROWTH: usize = 400;
const FEWEST_TRIPS: f32 = 6.0;
/// The branch must run in this share of the iterations.
const USUAL: f32 = 0.3;
/// The profile of a branch need not be that of the loop's entries, so neither copy may look colder than this.
const LEAST_SHARE: f32 = 0.1;

pub fn run(graph: &mut Graph) {
    let mut room = MOST_GROWTH;
    let mut has_changed = for_small_loops(graph, &mut room, peel_checks);
    loop {
        has_changed |= for_small_loops(graph, &mut room, unswitch);
        if !std::mem::take(&mut has_changed) {
            return;
        }
        simplify(graph);
        hoist::run(graph);
    }
}

/// Offers the loops that are worth a copy to `change`, the hottest first. Says whether it took any.
fn for_small_loops(graph: &mut Graph, room: &mut usize, change: fn(&mut Graph, &Loop, Block) -> Option<()>) -> bool {
    let (loops, mut has_changed) = (Loops::of(graph, &Flow::of(graph)), false);
    for looped in loops.hot_innermost(graph) {
        let work = graph.work(looped.nodes(graph)) + 1;
        if let Some(preheader) = looped.preheader
            && looped.trips(graph) >= FEWEST_TRIPS
            && work <= LARGEST_LOOP.min(*room)
            && loops.poll_around(graph, looped)
            && !looped.nodes(graph).any(|node| graph[node].op.is_call())
            && change(graph, looped, preheader).is_some()
        {
            (*room, has_changed) = (*room - work, true);
        }
    }
    has_changed
}

fn peel_checks(graph: &mut Graph, looped: &Loop, preheader: Block) -> Option<()> {
    let (site, varying) = (looped.site(graph), looped.values(graph));
    // A counter must be short of its end when the loop is entered, and its range is known from its first value.
    (graph.has_trouble(site, Trouble::HOISTED_CHECK) && graph[looped.header].counter.is_none()).then_some(())?;
    let is_fixed_check = |&node: &Value| matches!(graph.parts(node), (Op::Guard(_), &[it]) if !varying.contains(it));
    graph[looped.header].nodes.iter().copied().find(is_fixed_check)?;
    graph.report(site, || Decision::LoopPeeled);
    regions::close(graph, &Flow::of(graph), &looped.blocks);
    regions::peel(graph, looped, preheader, 1);
    Some(())
}

fn unswitch(graph: &mut Graph, looped: &Loop, preheader: Block) -> Option<()> {
    let (varying, usual) = (looped.values(graph), USUAL * graph[looped.header].frequency);
    let (block, condition, probability) = looped.blocks.iter().find_map(|&block| match graph[block].end {
        End::Branch { condition, probability, .. }
            if !varying.contains(condition) && graph[block].frequency >= usual =>
        {
            Some((block, condition, probability))
        }
        _ => None,
    })?;
    graph.report(looped.site(graph), || Decision::LoopUnswitched);
    regions::close(graph, &Flow::of(graph), &looped.blocks);
    let share = probability.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
    let copies = regions::copy(graph, &looped.blocks, 1.0 - share);
    regions::scale_frequencies(graph, &looped.blocks, share);

    let args = looped.entry(graph)?.args.clone();
    let versions = [(looped.header, block, 0, share), (copies[&looped.header], copies[&block], 1, 1.0 - share)];
    let edges = versions.map(|(header, branching, way, share)| {
        let edge = graph[branching].end.edges()[way].clone();
        if edge.target != header && Flow::of(graph).predecessors[edge.target].len() <= 1 {
            graph[edge.target].frequency = graph[branching].frequency;
        }
        graph[branching].end = End::Jump(edge);
        let ahead = graph.new_block(graph[preheader].frequency * share);
        graph[ahead].end = End::Jump(Edge { target: header, args: args.clone() });
        Edge::to(ahead)
    });
    graph[preheader].end = End::Branch { condition, edges, probability: share };
    Some(())
}
