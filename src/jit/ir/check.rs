//! The invariants of a graph, checked after each pass in the stress modes.
//!
//! Each value is defined once, ahead of its uses. Each node has the operands, result, proof and state that its row of
//! the table asks for. No address lives across a safepoint. No cycle can run for long without a poll.
//! `tests/passes/check.ir` has a graph that breaks each rule.

use super::table::{Exits, Gives, Operand};
use super::{Block, End, Flow, Graph, Liveness, Loops, Node, Op, StateId, Type, Value, ValueSet};
use bromo_runtime::object::Kind;
use cranelift_entity::SecondaryMap;

type Verdict = Result<(), String>;

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

struct Checker<'a> {
    graph: &'a Graph,
    flow: &'a Flow,
    /// The block of each value that has been passed so far.
    homes: SecondaryMap<Value, Option<Block>>,
}

impl Graph {
    /// Says what is wrong, if anything is.
    pub fn check(&self) -> Verdict {
        let flow = Flow::of(self);
        let mut checker = Checker { graph: self, flow: &flow, homes: SecondaryMap::new() };
        flow.order.iter().try_for_each(|&block| checker.block(block))?;
        checker.safepoints().and_then(|()| checker.polls())
    }
}

impl Checker<'_> {
    fn block(&mut self, block: Block) -> Verdict {
        let (graph, data) = (self.graph, &self.graph[block]);
        data.params.iter().try_for_each(|&param| self.define(param, block))?;
        for &value in &data.nodes {
            self.uses(block, graph[value].dependencies(), graph[value].state)
                .and_then(|()| self.node(value))
                .map_err(|fault| format!("{value} ({}) {fault}", graph[value].op))?;
            self.define(value, block)?;
        }
        self.uses(block, data.end.values(), data.end.state())
            .and_then(|()| self.end(&data.end))
            .map_err(|fault| format!("the end of {block} {fault}"))
    }

    fn define(&mut self, value: Value, block: Block) -> Verdict {
        require(self.homes[value].replace(block).is_none(), || format!("{value} is defined twice"))
    }

    fn uses(&self, block: Block, used: impl Iterator<Item = Value>, state: Option<StateId>) -> Verdict {
        let graph = self.graph;
        let is_available = |value: Value| match graph[value].op {
            Op::Removed => false,
            _ if graph[value].ty == Type::Void => false,
            op => op.is_constant() || self.homes[value].is_some_and(|home| self.flow.dominates(home, block)),
        };
        for value in used {
            require(is_available(value), || format!("uses {value} where that has no value"))?;
        }
        let Some(state) = state else { return Ok(()) };
        let mut named = Vec::new();
        graph.frames(state).for_each(|frame| graph.states[frame].for_each_value(|value| named.push(value)));
        named.into_iter().try_for_each(|value| {
            let is_described = || graph.states[state].removed.iter().any(|it| it.0 == value);
            // A vector can only be part of a removed array.
            let is_in_register =
                || graph.frames(state).any(|it| graph.states[it].registers.iter().any(|it| it.1 == value));
            let fits = graph[value].ty.is_javas() || matches!(graph[value].ty, Type::Vector(_)) && !is_in_register();
            require(fits && (is_available(value) || is_described()), || {
                format!("has a state that names {value}, which the interpreter cannot have there")
            })
        })
    }

    fn node(&self, value: Value) -> Verdict {
        let (graph, node, row) = (self.graph, &self.graph[value], self.graph[value].op.row());
        let gives_right = match (row.result, node.op, node.op.access()) {
            (Gives::Only(ty), ..) => node.ty == ty,
            (Gives::Arithmetic, Op::Unary(unary), _) => node.ty == Type::of(unary.result()),
            (Gives::Arithmetic, Op::Binary(binary), _) => node.ty == Type::of(binary.result()),
            (Gives::Loaded, _, Some(access)) => holds(node.ty, access.kind),
            (result, ..) => result == Gives::Declared && node.ty != Type::Proof,
        };
        require(gives_right, || format!("cannot give a {:?}", node.ty))?;
        self.operands(node, row.operands)?;
        require(node.proof.is_some() || !graph.needs_proof(value), || "has no proof that it is safe".into())?;
        require(node.proof.is_none_or(|proof| graph[proof].ty == Type::Proof), || "has a false proof".into())?;
        match (row.exits, node.state) {
            (Exits::Always, None) => Err("has no state".into()),
            (Exits::Never, Some(_)) => Err("has a state, but never exits".into()),
            // From an earlier instruction, the interpreter would load again what has been overwritten.
            (_, Some(state)) if matches!(node.op, Op::Routine(_)) && row.writes.is_some() => {
                require(graph.states[state].site == node.site, || "may write, and then resume too early".into())
            }
            _ => Ok(()),
        }
    }

    fn operands(&self, node: &Node, wanted: &[Operand]) -> Verdict {
        let (graph, mut next) = (self.graph, 0);
        let is_object = |value: Value| graph[value].ty == Type::Ref && graph[value].is_non_null(graph.has_proofs);
        for &operand in wanted {
            if operand == Operand::Rest {
                return Ok(());
            }
            let &input = node.inputs.get(next).ok_or("has too few inputs")?;
            let ty = graph[input].ty;
            let fits = match (operand, node.op, node.op.access()) {
                (Operand::Is(wanted), ..) => ty == wanted,
                (Operand::Object, ..) => is_object(input),
                (Operand::Vector, ..) => matches!(ty, Type::Vector(_)),
                (Operand::LikeResult, ..) => ty == node.ty,
                (Operand::LikePrevious, ..) => ty == graph[node.inputs[next - 1]].ty,
                (Operand::Arithmetic, Op::Unary(unary), _) => ty == Type::of(unary.operand()),
                (Operand::Arithmetic, Op::Binary(binary), _) => ty == Type::of(binary.operands()[next]),
                (Operand::Stored, _, Some(access)) => holds(ty, access.kind),
                (Operand::Place, op, Some(access)) if node.inputs.len() >= wanted.len() => {
                    let index = op.place(&node.inputs).get(1);
                    next += usize::from(index.is_some());
                    (is_object(input) || ty == Type::Address || ty == Type::Ref && access.alias.is_unsafes())
                        && index.is_none_or(|&index| matches!(graph[index].ty, Type::Int | Type::Long))
                }
                _ => operand == Operand::Any && ty != Type::Proof,
            };
            require(fits, || format!("cannot take {input} as its {operand:?}"))?;
            next += 1;
        }
        require(next == node.inputs.len(), || "has too many inputs".into())
    }

    fn end(&self, end: &End) -> Verdict {
        let graph = self.graph;
        let is_test = matches!(end, End::Branch { .. } | End::Switch { .. });
        require(!is_test || end.input().is_some_and(|it| graph[it].ty == Type::Int), || "tests no int".into())?;
        end.edges().iter().try_for_each(|edge| {
            let params = &graph[edge.target].params;
            let fits = |(&arg, &param): (&Value, &Value)| {
                let may_be_null = !graph[arg].is_non_null(graph.has_proofs);
                graph[arg].ty == graph[param].ty && !(graph[param].facts.is_non_null && may_be_null)
            };
            require(edge.args.len() == params.len() && edge.args.iter().zip(params).all(fits), || {
                format!("has arguments that do not fit {}", edge.target)
            })
        })
    }

    /// The collector would leave an address stale.
    fn safepoints(&self) -> Verdict {
        let graph = self.graph;
        let is_fleeting = |value: Value| graph[value].ty == Type::Address;
        let (liveness, mut live) = (Liveness::of(graph, self.flow, is_fleeting), ValueSet::default());
        for data in self.flow.order.iter().map(|&block| &graph[block]) {
            let onward = data.end.edges().iter().flat_map(|edge| liveness.live_in[edge.target].iter().copied());
            live.clear();
            live.extend(onward.chain(data.end.values()).filter(|&it| is_fleeting(it)));
            for &node in data.nodes.iter().rev() {
                live.remove(node);
                if let (true, Some(stale)) = (graph[node].op.is_safepoint(), live.members().first()) {
                    return Err(format!("{stale} lives across the safepoint {node}"));
                }
                live.extend(graph[node].inputs.iter().copied().filter(|&it| is_fleeting(it)));
            }
        }
        Ok(())
    }

    /// Without the blocks that poll, and the ways back in brief loops, no cycle is left.
    fn polls(&self) -> Verdict {
        let (graph, flow) = (self.graph, self.flow);
        for brief in Loops::of(graph, flow).all.iter().filter(|looped| graph[looped.header].is_brief) {
            // The routines that `recheck` adds, once the proofs are gone, are short.
            let may_last = |op: Op| op.is_call() || graph.has_proofs && matches!(op, Op::Routine(_));
            let is_bounded = brief.is_innermost && !brief.nodes(graph).any(|node| may_last(graph[node].op));
            require(is_bounded, || format!("nothing bounds an iteration of the brief loop {}", brief.header))?;
        }
        let polls = |block: Block| graph[block].nodes.iter().any(|&node| matches!(graph[node].op, Op::Poll { .. }));
        let onward = |block: Block| {
            let targets = graph[block].end.edges().iter().map(|edge| edge.target);
            let targets = targets.filter(move |&target| flow.is_forward(block, target) || !graph[target].is_brief);
            (!polls(block)).then_some(targets).into_iter().flatten()
        };
        let mut edges_in: SecondaryMap<Block, usize> = SecondaryMap::new();
        flow.order.iter().flat_map(|&block| onward(block)).for_each(|target| edges_in[target] += 1);
        let mut free: Vec<Block> = flow.order.iter().copied().filter(|&block| edges_in[block] == 0).collect();
        while let Some(block) = free.pop() {
            for target in onward(block) {
                edges_in[target] -= 1;
                free.extend((edges_in[target] == 0).then_some(target));
            }
        }
        let stuck = flow.order.iter().find(|&&block| edges_in[block] != 0);
        stuck.map_or(Ok(()), |block| Err(format!("a cycle through {block} has no poll")))
    }
}

impl Node {
    /// Once the proofs are erased, nothing says so any more.
    fn is_non_null(&self, has_proofs: bool) -> bool {
        self.facts.is_non_null || !has_proofs
    }
}

/// Whether a value of this type holds one of this kind, or a vector of those.
fn holds(ty: Type, kind: Kind) -> bool {
    ty == Type::of(kind) || ty == Type::Vector(kind)
}
