//! Copying several blocks at once, for the passes that repeat a loop or a merge.
//!
//! Code after a region may use its values directly, since they dominate it. With a second copy that no longer holds.
//! So the region is first *closed*: its values leave it only as the arguments of edges, which each copy has its own of.

use crate::jit::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Makes a parameter for each of the region's values wherever that leaves the region, or paths that carry it meet.
/// `clean` removes those that turn out to be needless.
pub fn close(graph: &mut Graph, flow: &Flow, region: &[Block]) {
    let defined = region.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].nodes));
    let defined: ValueSet = defined.copied().collect();
    let liveness = Liveness::of(graph, flow, |value| defined.contains(value));
    let (mut names, mut merges): (SecondaryMap<Block, Copier>, _) = (SecondaryMap::new(), Vec::new());
    let carried = |graph: &Graph, block: Block| -> Values {
        liveness.live_in[block].iter().copied().filter(|&value| graph[value].ty != Type::Proof).collect()
    };
    for block in flow.order.iter().copied().filter(|&it| !liveness.live_in[it].is_empty() && !region.contains(&it)) {
        let mut copier = match flow.predecessors[block][..] {
            [(only, _)] if !region.contains(&only) => names[only].clone(),
            _ => {
                merges.push(block);
                let live = carried(graph, block);
                let params: Vec<Value> = live.iter().map(|&value| graph.new_param_like(value)).collect();
                // They go first, since a counted loop's counter must stay its last parameter.
                graph[block].params.splice(..0, params.iter().copied());
                Copier::with(&live, &params)
            }
        };
        for node in graph.take_nodes(block) {
            graph[node] = copier.renamed(graph, node);
            // No parameter carries a proof, so what relied on one from the region stays where it is.
            graph[node].proof.take_if(|proof| defined.contains(*proof));
            graph.place(block, node);
        }
        graph[block].end = copier.end(graph, block);
        names[block] = copier;
    }
    for block in merges {
        for &(source, edge) in &flow.predecessors[block] {
            let args = names[source].all(&carried(graph, block));
            graph[source].end.edges_mut()[edge].args.insert_many(0, args);
        }
    }
}

/// Copies a closed region, whose blocks are in the graph's order. The copy runs `share` as often as the original does.
/// Edges within the region stay within the copy. Gives each block's copy.
pub fn copy(graph: &mut Graph, region: &[Block], share: f32) -> FxHashMap<Block, Block> {
    let mut copier = Copier::default();
    let copies: FxHashMap<Block, Block> =
        region.iter().map(|&block| (block, graph.new_block(graph[block].frequency * share))).collect();
    for block in region {
        let (BlockData { params, nodes, counter, is_brief, .. }, copy) = (graph[*block].clone(), copies[block]);
        for param in params {
            let own = graph.new_param_like(param);
            graph[copy].params.push(own);
            copier.set(param, own);
        }
        nodes.into_iter().for_each(|node| _ = copier.node(graph, node, copy));
        let mut end = copier.end(graph, *block);
        end.edges_mut().iter_mut().for_each(|edge| edge.target = *copies.get(&edge.target).unwrap_or(&edge.target));
        let counter = counter.map(|counter| Counter { param: copier.get(counter.param), ..counter });
        let data = &mut graph[copy];
        (data.end, data.counter, data.is_brief) = (end, counter, is_brief);
    }
    copies
}

pub fn scale_frequencies(graph: &mut Graph, region: &[Block], factor: f32) {
    region.iter().for_each(|&block| graph[block].frequency *= factor);
}

/// Puts copies of a closed loop's first iterations ahead of it. They need no poll.
pub fn peel(graph: &mut Graph, looped: &Loop, preheader: Block, iterations: u32) {
    let (entries, each) = (graph[preheader].frequency, graph[looped.header].frequency);
    let (mut ways_in, mut target) = (vec![preheader], looped.header);
    let mut redirect = |graph: &mut Graph, sources: &[Block], to: Block, then: Block| {
        for &source in sources {
            let edges = graph[source].end.edges_mut().iter_mut();
            edges.filter(|edge| edge.target == target).for_each(|edge| edge.target = to);
        }
        target = then;
    };
    for _ in 0..iterations {
        let copies = copy(graph, &looped.blocks, entries / each.max(entries).max(f32::MIN_POSITIVE));
        let header = copies[&looped.header];
        graph.blocks[header].nodes.retain(|&node| graph.nodes[node].op != Op::Poll { is_entry: false });
        (graph[header].counter, graph[header].is_brief) = (None, false);
        redirect(graph, &ways_in, header, header);
        ways_in = looped.latches.iter().map(|latch| copies[latch]).collect();
    }
    // The loop keeps a block of its own ahead of it.
    let ahead = graph.new_block(entries);
    let params: Vec<Value> =
        graph[looped.header].params.clone().into_iter().map(|it| graph.new_param_like(it)).collect();
    graph[ahead].end = End::Jump(Edge { target: looped.header, args: Values::from_slice(&params) });
    graph[ahead].params = params;
    redirect(graph, &ways_in, ahead, ahead);
}
