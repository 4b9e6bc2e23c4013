//! Whether a loop can run in vectors and, if not, why.

use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::Unary;
use bromo_runtime::object::Kind;

/// In nodes.
const LARGEST_BODY: usize = 100;
const MOST_OVERLAP_TESTS: usize = 8;

pub(super) struct Plan {
    pub lane_size: usize,
    /// The nodes that work on elements, as opposed to the counter.
    pub nodes: Vec<Value>,
    /// The operation that accumulates into each parameter but the counter.
    pub reductions: Vec<Binary>,
    /// The pairs of a store and another access that may overlap.
    pub pairs: Vec<[Value; 2]>,
}

impl Plan {
    /// Narrow elements are ints in the scalar code.
    pub fn vector_of(&self, scalar: Type) -> Type {
        Type::Vector(match self.lane_size {
            1 => Kind::Byte,
            2 => Kind::Short,
            _ => scalar.kind(),
        })
    }
}

pub(super) fn plan(graph: &Graph, counted: &Counted) -> Result<Plan, &'static str> {
    let BlockData { params, nodes: all, .. } = &graph[counted.header];
    // A vector's access is pinned in the new loop, and needs no other proof.
    let all: &Vec<Value> = &all.iter().copied().filter(|&node| graph[node].op != Op::Anchor).collect();
    let varies = |value: &Value| params.contains(value) || all.contains(value);
    if graph.integer(counted.step) != Some(1) {
        return Err("its step is not one");
    } else if all.len() > LARGEST_BODY {
        return Err("it is large");
    } else if all.iter().any(|&node| matches!(graph[node].op, Op::Guard(_))) {
        return Err("a check remains in it");
    } else if all.iter().any(|&node| !graph[node].op.is_pure() && access_of(graph, node).is_none()) {
        return Err("it does more than compute on arrays");
    }
    let lane_size = all.iter().find_map(|&node| access_of(graph, node)).ok_or("it touches no array")?.kind.size();
    let (mut on_counter, mut nodes) = (vec![counted.counter], Vec::new());
    for &node in all {
        let (op, inputs) = graph.parts(node);
        let operands = match access_of(graph, node) {
            None if inputs.iter().all(|input| on_counter.contains(input) || !varies(input)) => {
                on_counter.push(node);
                continue;
            }
            None if has_lanes(op, graph[node].ty, lane_size) && !(is_shift(op) && varies(&inputs[1])) => inputs,
            None => return Err("an operation has no vector form"),
            Some(access) if access.kind.size() != lane_size => return Err("its elements differ in size"),
            Some(Access { kind, shift, order: Order::Plain, alias: Alias::Element(_), .. })
                if kind != Kind::Reference
                    && kind.shift() == u32::from(shift)
                    && inputs.get(1) == Some(&counted.counter)
                    && !varies(&inputs[0]) =>
            {
                &inputs[2..]
            }
            Some(_) => return Err("it does not step through primitive arrays one by one"),
        };
        if operands.iter().any(|operand| on_counter.contains(operand)) {
            return Err("it computes with its counter");
        }
        nodes.push(node);
    }
    let reductions = reductions(graph, counted, &nodes, lane_size)?;
    Ok(Plan { lane_size, reductions, pairs: overlapping_pairs(graph, &nodes)?, nodes })
}

/// Each parameter but the counter must only accumulate, by an operation whose order does not matter.
fn reductions(
    graph: &Graph,
    counted: &Counted,
    nodes: &[Value],
    lane_size: usize,
) -> Result<Vec<Binary>, &'static str> {
    let params = &graph[counted.header].params;
    let uses = |value: Value| {
        let inputs = nodes.iter().flat_map(|&node| &graph[node].inputs).chain(&counted.next);
        inputs.filter(|&&input| input == value).count()
    };
    let reduction = |(&param, &next): (&Value, &Value)| match graph.parts(next) {
        (Op::Binary(operation), inputs)
            if operation.is_commutative()
                && !matches!(operation, IMul | LMul)
                && lane_size >= Kind::Int.size()
                && inputs.contains(&param)
                && uses(param) == 1
                && uses(next) == 1 =>
        {
            Ok(operation)
        }
        (Op::Binary(FAdd | DAdd), _) => Err("a floating-point sum must keep its order"),
        _ => Err("each iteration needs the result of the one before"),
    };
    params[..params.len() - 1].iter().zip(&counted.next).map(reduction).collect()
}

fn has_lanes(op: Op, ty: Type, lane_size: usize) -> bool {
    use Unary::*;
    match op {
        // In narrow lanes, only what gives the same low bits as an int would.
        _ if lane_size < Kind::Int.size() => match op {
            Op::Unary(I2C | I2S) => true,
            Op::Unary(I2B) => lane_size == 1,
            _ => matches!(op, Op::Binary(IAdd | ISub | IAnd | IOr | IXor)),
        },
        _ if ty.kind().size() != lane_size => false,
        Op::Unary(unary) => matches!(unary, INeg | LNeg | FNeg | DNeg | FAbs | DAbs | Sqrt),
        Op::Binary(IAdd | ISub | IMul | IAnd | IOr | IXor | IMin | IMax | LAdd | LSub | LAnd | LOr | LXor) => true,
        Op::Binary(FAdd | FSub | FMul | FDiv | DAdd | DSub | DMul | DDiv) => true,
        _ => is_shift(op),
    }
}

fn overlapping_pairs(graph: &Graph, nodes: &[Value]) -> Result<Vec<[Value; 2]>, &'static str> {
    let mut pairs: Vec<[Value; 2]> = Vec::new();
    let place = |node: Value| {
        access_of(graph, node).map(|access| (access.alias, graph.root(graph[node].inputs[0]), access.offset))
    };
    for &store in nodes.iter().filter(|&&node| matches!(graph[node].op, Op::Store(_))) {
        for &other in nodes {
            match place(store).zip(place(other)) {
                Some((a, b)) if a.0 != b.0 || a == b => {}
                Some((a, b)) if a.1 == b.1 && i64::from(a.2.abs_diff(b.2)) < VECTOR_BYTES => {
                    return Err("each iteration needs the result of the one before");
                }
                Some((a, b)) if a.1 != b.1 => pairs.push([store, other]),
                _ => {}
            }
        }
    }
    if pairs.len() > MOST_OVERLAP_TESTS { Err("too many of its arrays may overlap") } else { Ok(pairs) }
}

pub(super) fn access_of(graph: &Graph, node: Value) -> Option<Access> {
    if let Op::Load(access) | Op::Store(access) = graph[node].op { Some(access) } else { None }
}

pub(super) fn is_shift(op: Op) -> bool {
    matches!(op, Op::Binary(IShl | IShr | IUshr | LShl | LShr | LUshr))
}
