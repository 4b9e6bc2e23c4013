//! Removes what has no bearing on the result: parameters that always get one value or another's, nodes that nothing
//! uses, and jumps that lead only to another block.
//!
//! A value is needed if an effect, a frame state or a needed value uses it. A loop keeps the block
//! ahead of it, where other passes put what they move out.

use crate::jit::ir::{Block, End, Flow, Graph, StateId, Value};
use cranelift_entity::EntitySet;

/// Keeps the search for equal parameters linear.
const NEAREST_TWINS: usize = 16;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    while replace_constant_params(graph, &flow) {}
    graph.apply_replacements();
    remove_unused(graph, &flow);
    shorten_jumps(graph, &flow);
}

fn replace_constant_params(graph: &mut Graph, flow: &Flow) -> bool {
    let mut may_find_more = false;
    for &block in &flow.order[1..] {
        for index in 0..graph[block].params.len() {
            let param = graph[block].params[index];
            let args =
                flow.predecessors[block].iter().map(|&(source, edge)| graph[source].end.edges()[edge].args[index]);
            let mut others = args.map(|arg| graph.resolve(arg)).filter(|&arg| graph.resolve(graph.root(arg)) != param);
            if let Some(only) = others.next().filter(|&first| others.all(|other| other == first))
                && graph.resolve(param) == param
            {
                graph.replace(param, only);
                may_find_more = true;
            } else if let Some(twin) = earlier_twin(graph, flow, block, index) {
                graph.replace(param, twin);
                may_find_more = true;
            }
        }
    }
    may_find_more
}

/// A parameter, one of the last few before this one, that gets the same values.
fn earlier_twin(graph: &Graph, flow: &Flow, block: Block, index: usize) -> Option<Value> {
    let params = &graph[block].params;
    let is_twin = |&other: &usize| {
        let mut edges = flow.predecessors[block].iter().map(|&(source, edge)| &graph[source].end.edges()[edge]);
        edges.all(|edge| graph.resolve(edge.args[other]) == graph.resolve(edge.args[index]))
            && [other, index].iter().all(|&it| graph.resolve(params[it]) == params[it])
            && graph[params[other]].facts == graph[params[index]].facts
    };
    (index.saturating_sub(NEAREST_TWINS)..index).find(is_twin).map(|other| params[other])
}

pub fn remove_unused(graph: &mut Graph, flow: &Flow) {
    let (mut needed, mut states) = (EntitySet::<Value>::with_capacity(graph.nodes.len()), EntitySet::<StateId>::new());
    let mut param_places = graph.per_value(None::<(Block, u32)>);
    let mut pending: Vec<Value> = graph[Graph::ENTRY].params.clone();
    let mut need_state = |pending: &mut Vec<Value>, state: Option<StateId>| {
        let frames = state.into_iter().flat_map(|state| graph.frames(state)).take_while(|&frame| states.insert(frame));
        frames.for_each(|frame| graph.states[frame].for_each_value(|value| pending.push(value)));
    };
    for &block in &flow.order {
        let data = &graph[block];
        (0..).zip(&data.params).for_each(|(index, &param)| param_places[param] = Some((block, index)));
        pending.extend(data.nodes.iter().filter(|&&node| !graph[node].op.is_removable()));
        pending.extend(data.end.input());
        need_state(&mut pending, data.end.state());
    }
    while let Some(value) = pending.pop() {
        if needed.insert(value) {
            pending.extend(graph[value].dependencies());
            need_state(&mut pending, graph[value].state);
            if let Some((block, index)) = param_places[value] {
                let edges = flow.predecessors[block].iter().map(|&(source, edge)| &graph[source].end.edges()[edge]);
                pending.extend(edges.map(|edge| edge.args[index as usize]));
            }
        }
    }
    for &block in &flow.order {
        graph[block].nodes.retain(|&node| needed.contains(node));
        let mut params = std::mem::take(&mut graph[block].params);
        if params.iter().any(|&param| !needed.contains(param)) {
            for &(source, edge) in &flow.predecessors[block] {
                let mut own = params.iter();
                graph[source].end.edges_mut()[edge].args.retain(|_| own.next().is_some_and(|&it| needed.contains(it)));
            }
            graph[block].counter.take_if(|counter| !needed.contains(counter.param));
            params.retain(|&param| needed.contains(param));
        }
        graph[block].params = params;
    }
}

fn shorten_jumps(graph: &mut Graph, flow: &Flow) {
    let mut edges_in = flow.edges_in();
    // Later blocks first, so that each finds its successor already shortened.
    for &block in flow.order.iter().rev() {
        let mut end = std::mem::replace(&mut graph[block].end, End::Return(None));
        for edge in end.edges_mut() {
            let next = &graph[edge.target];
            if let End::Jump(onward) = &next.end
                && next.params.is_empty()
                && next.nodes.is_empty()
                && !(flow.is_header(onward.target) && flow.is_forward(edge.target, onward.target))
                && flow.is_forward(block, edge.target)
            {
                edges_in[edge.target] -= 1;
                edges_in[onward.target] += usize::from(edges_in[edge.target] != 0);
                *edge = onward.clone();
            }
        }
        if let End::Branch { edges: [yes, no], .. } = &end
            && (yes.target, &yes.args) == (no.target, &no.args)
        {
            edges_in[yes.target] -= 1;
            end = End::Jump(yes.clone());
        }
        if let End::Jump(edge) = &end
            && edges_in[edge.target] == 1
            && graph[edge.target].params.is_empty()
        {
            let next = edge.target;
            let nodes = std::mem::take(&mut graph[next].nodes);
            graph[block].nodes.extend(nodes);
            end = std::mem::replace(&mut graph[next].end, End::Return(None));
        }
        graph[block].end = end;
    }
}
