//! For the account of a loop that was not vectorised: the call or the access that its author would have to remove.
//!
//! The first test that such a loop fails is often only a symptom. A call, say, keeps the loads and their checks inside.

use crate::jit::events::Position;
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::object::Kind;

pub(super) fn find(graph: &Graph, looped: &Loop) -> Option<(&'static str, Position)> {
    let (varying, counter) = (looped.values(graph), Counted::of(graph, looped).ok().map(|counted| counted.counter));
    // The lower the number, the likelier it is the cause of the others.
    let fault = |node: Value| {
        let (op, inputs) = graph.parts(node);
        let access = match op {
            Op::Call { .. } | Op::NativeMath(_) | Op::Routine { .. } => return Some((0, "a call remains in it")),
            Op::New(_) | Op::NewArray(_) | Op::Box(_) => return Some((0, "it allocates")),
            Op::Lock => return Some((0, "it locks")),
            Op::Guard(_) if looped.blocks.len() == 1 => return Some((4, "a check remains in it")),
            Op::Load(access) | Op::Store(access) => access,
            _ => return None,
        };
        let (place, is_store) = (op.place(inputs), matches!(op, Op::Store(_)));
        let is_fixed = !is_store && !place.iter().any(|&it| varying.contains(it));
        let steps = counter.is_none() || place.get(1) == counter.as_ref() && !varying.contains(place[0]);
        match access.alias {
            _ if access.order != Order::Plain => Some((1, "it has a volatile or ordered access")),
            Alias::Element(_) if access.kind != Kind::Reference && (is_fixed || steps) => None,
            Alias::Element(_) if access.kind != Kind::Reference => {
                Some((3, "an access does not step with the counter"))
            }
            _ if is_store => Some((1, "it stores to a field or an array of objects")),
            Alias::Element(_) => Some((2, "it loads a row or an object from an array in each iteration")),
            _ => Some((2, "it loads a field in each iteration")),
        }
    };
    let faults = looped.nodes(graph).filter_map(|node| Some((fault(node)?, node)));
    let ((_, reason), node) = faults.min_by_key(|&((rank, _), _)| rank)?;
    let Site { code, pc, .. } = graph.sites[graph[node].site];
    Some((reason, Position { code, pc }))
}
