//! Value numbering: reuses what dominating code has computed, tested, loaded or stored.
//!
//! A pure operation with the same inputs has the same value. A condition keeps the truth that a
//! dominating guard or branch gave it. Memory is numbered too: each alias has a version, which
//! changes at every write to it and wherever paths with different versions meet, so two accesses to
//! one place under one version see one value.
//!
//! Each node also gets the best views and the earliest proof that there are, which frees it for `hoist`.

use super::fold::{keep, settle_end};
use super::walks::{self, Walks};
use crate::jit::ir::*;
use bromo_runtime::code::Unary;
use bromo_runtime::object::Kind;
use smallvec::SmallVec;

/// Past this many, the versions of single aliases are forgotten.
const MOST_ALIASES: usize = 32;

#[derive(Clone, Default)]
struct Memory {
    /// The version of all that a call may change, and of final fields.
    mutable: u32,
    finals: u32,
    /// The aliases that have changed since, each with its own.
    later: SmallVec<[(Alias, u32); 4]>,
}

impl Memory {
    fn unknown(version: u32) -> Memory {
        Memory { mutable: version, finals: version, later: SmallVec::new() }
    }

    fn version(&self, alias: Alias) -> u32 {
        let general = if matches!(alias, Alias::Final(_)) { self.finals } else { self.mutable };
        self.later.iter().find(|entry| entry.0 == alias).map_or(general, |entry| entry.1)
    }

    fn change(&mut self, changed: Alias, version: u32) {
        self.later.retain(|(alias, _)| !alias.is_changed_by(changed));
        if self.later.len() == MOST_ALIASES {
            *self = Memory::unknown(version);
        }
        if changed == Alias::Any {
            self.mutable = version;
            // Those that are left are final fields that this code has stored to. So the object may be unfinished, and
            // this may be the call to its constructor.
            self.later.iter_mut().for_each(|entry| entry.1 = version);
        } else {
            self.later.push((changed, version));
        }
    }

    fn merged<'a>(mut all: impl Iterator<Item = &'a Memory>, fresh: u32) -> Memory {
        let Some(first) = all.next() else { return Memory::default() };
        all.fold(Memory { later: SmallVec::from_slice(&first.later), ..*first }, |sum, it| sum.merge(it, fresh))
    }

    fn merge(&self, other: &Memory, fresh: u32) -> Memory {
        let agreed = |a: u32, b: u32| if a == b { a } else { fresh };
        let only_there = other.later.iter().filter(|there| self.later.iter().all(|here| here.0 != there.0));
        let aliases = self.later.iter().chain(only_there).map(|entry| entry.0);
        let later: SmallVec<_> = aliases.map(|it| (it, agreed(self.version(it), other.version(it)))).collect();
        if later.len() > MOST_ALIASES {
            return Memory::unknown(fresh);
        }
        Memory { mutable: agreed(self.mutable, other.mutable), finals: agreed(self.finals, other.finals), later }
    }
}

struct Numberer<'a> {
    graph: &'a mut Graph,
    known: Known,
    block: Block,
    site: SiteId,
    memory: Memory,
    last_version: u32,
    /// What the last test says of a reference. The view that says so usually comes next, and then need not be made.
    tested: Option<Claim>,
}

pub fn run(graph: &mut Graph) {
    let flow = walks::with_tested_edges_split(graph);
    let loops = Loops::of(graph, &flow);
    let mut after = graph.per_block(None::<Memory>);
    let (known, memory) = Default::default();
    let mut numberer =
        Numberer { graph, known, block: Graph::ENTRY, site: Graph::ROOT, memory, last_version: 0, tested: None };
    let mut walks = Walks::default();
    for &block in &flow.order {
        let fresh = numberer.fresh_version();
        let earlier = flow.predecessors[block].iter().filter(|edge| flow.is_forward(edge.0, block));
        numberer.memory = Memory::merged(earlier.filter_map(|edge| after[edge.0].as_ref()), fresh);
        if flow.is_header(block) {
            numberer.enter_loop(loops.headed_by(block));
        }
        let nodes = numberer.graph.take_nodes(block);
        numberer.enter(block, &flow);
        for node in nodes {
            if !numberer.visit(node) {
                break;
            }
        }
        numberer.refine_tested();
        settle_end(numberer.graph, block, |condition| numberer.known.truth(condition));
        after[block] = Some(std::mem::take(&mut numberer.memory));
        walks.note_edges(&numberer, &flow, block);
    }
    walks.mark_non_null_params(graph);
}

impl Numberer<'_> {
    fn fresh_version(&mut self) -> u32 {
        self.last_version += 1;
        self.last_version
    }

    fn enter_loop(&mut self, natural: Option<&Loop>) {
        let fresh = self.fresh_version();
        let Some(natural) = natural else {
            self.memory = Memory::unknown(fresh);
            return;
        };
        let changes = natural.nodes(self.graph).filter_map(|node| self.graph[node].op.writes());
        changes.for_each(|alias| self.memory.change(alias, fresh));
    }

    fn enter(&mut self, block: Block, flow: &Flow) {
        self.block = block;
        self.known.path.add(block, flow.dominator(block));
        self.known.path.enter(block);
        if let Some((condition, holds)) = flow.entry_condition(self.graph, block) {
            self.tested = self.known.note(self.graph, condition, holds, Test::Edge(block));
        }
    }

    fn refine_tested(&mut self) {
        self.tested.take().into_iter().for_each(|claim| self.known.refine(self.graph, claim));
    }

    /// False if the block ends at this node.
    fn visit(&mut self, node: Value) -> bool {
        self.graph.resolve_inputs(node);
        let Node { op, ty, ref inputs, site, .. } = self.graph[node];
        let mut inputs = Values::from_slice(inputs);
        self.site = site;
        if !matches!(op, Op::Anchor | Op::Refine(_)) {
            self.refine_tested();
        }
        if matches!(op, Op::Guard(_) | Op::Select) {
            let (tested, is_same) = self.graph.peel_not(inputs[0]);
            if let Some(holds) = self.known.truth(tested) {
                inputs[0] = self.int((holds == is_same).into());
                self.graph[node].inputs[0] = inputs[0];
            }
        }
        let expression = match op {
            Op::Load(access) if access.is_ordinary() => Some(self.load_from(access, &inputs)),
            Op::Refine(_) => None,
            _ => op.is_pure().then(|| Expression::new(self.graph, op, &inputs, 0)),
        };
        if let Some(equal) = self.fold(op, ty, &inputs).or_else(|| self.find(expression.as_ref()?, ty)) {
            self.graph.replace(node, equal);
            return true;
        }
        expression.into_iter().for_each(|expression| self.known.remember(expression, node));
        if let Op::Guard(_) = op {
            let goes_on = keep(self.graph, self.block, node, "an earlier check covers it");
            self.tested = self.known.note(self.graph, inputs[0], true, Test::Guard(node));
            return goes_on;
        }
        self.known.place(self.graph, self.block, node);
        if let Some(changed) = op.writes() {
            let version = self.fresh_version();
            self.memory.change(changed, version);
        }
        if let (Op::Store(access), Some(value)) = (op, inputs.pop())
            && access.is_ordinary()
            && let Some(loaded) = self.loaded_after_store(access, inputs[0], value)
        {
            self.known.remember(self.load_from(access, &inputs), loaded);
        }
        true
    }

    fn load_from(&self, access: Access, place: &[Value]) -> Expression {
        let place: Values = place.iter().map(|&value| self.view(value)).collect();
        Expression::new(self.graph, Op::Load(access), &place, self.memory.version(access.alias))
    }

    fn loaded_after_store(&mut self, access: Access, base: Value, value: Value) -> Option<Value> {
        match access.alias {
            _ if matches!(self.graph[value].ty, Type::Vector(_)) => None,
            // The verifier may know more of the array than a mere bound says, and so of what is loaded from it.
            Alias::Element(Kind::Reference) => {
                let array = self.facts(base).exact_class()?;
                Some(self.as_element(value, array))
            }
            _ => Some(as_loaded(self, access.kind, value)),
        }
    }

    fn find(&mut self, expression: &Expression, ty: Type) -> Option<Value> {
        let found = self.known.find(expression).filter(|&found| self.graph[found].ty == ty)?;
        Some(self.known.truth(found).map_or(found, |holds| self.int(holds.into())))
    }
}

/// What a load of this kind gives after a store of `value`.
pub fn as_loaded(e: &mut impl Emit, kind: Kind, value: Value) -> Value {
    match kind {
        Kind::Byte => e.unary(Unary::I2B, value),
        Kind::Char => e.unary(Unary::I2C, value),
        Kind::Short => e.unary(Unary::I2S, value),
        _ => value,
    }
}

impl Emit for Numberer<'_> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        self.graph
    }

    fn view(&self, value: Value) -> Value {
        self.known.view(self.graph, value)
    }

    fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let expression = Expression::new(self.graph, op, inputs, 0);
        self.find(&expression, ty).unwrap_or_else(|| {
            let node = self.graph.new_node(op, ty, inputs, self.site);
            self.known.place(self.graph, self.block, node);
            self.known.remember(expression, node);
            node
        })
    }
}
