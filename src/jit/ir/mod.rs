//! The SSA form in which Java's optimisations happen.
//!
//! A graph is blocks of nodes in program order. Blocks take parameters where other compilers have
//! phis. A check is a [`Op::Guard`] inside a block, not a branch, so blocks are long. Whatever may
//! leave for the interpreter has a [`State`].
//!
//! ```text
//! b1(v3: Int, v4: Int):
//!     v6 = Length v5
//!     v7 = Below v3, v6
//!     v8 = Guard(Bounds) v7 @ Sum.total:2 {r0=v1, r1=v4, r2=v3}
//!     v9 = Load Int+16 v5, v3 by v8
//! ```
//!
//! [`op`] lists the operations, [`table`] says what each may do, and [`proofs`] how a load is tied to its checks.
#![forbid(unsafe_code)]

mod blocks;
mod check;
mod copy;
mod emit;
mod facts;
mod fold;
mod inventory;
mod known;
mod liveness;
mod loops;
mod memory;
mod op;
mod order;
#[cfg(test)]
mod parse;
mod print;
mod proofs;
mod routine;
mod state;
mod table;

pub use blocks::{BlockData, Counter, Edge, End};
pub use copy::Copier;
pub use emit::{Appender, Emit};
pub use facts::Facts;
pub use inventory::Inventory;
pub use known::{Claim, Expression, Known, Test};
pub use liveness::{Liveness, ValueSet};
pub use loops::{Loop, Loops};
pub use memory::*;
pub use op::*;
pub use order::{DominatorPath, Flow};
pub use routine::Routine;
pub use state::{Presence, State, VirtualObject};

use super::events::{Decision, Event, Position};
use bromo_runtime::code::{Pc, Trouble};
use bromo_runtime::object::{Class, Code, Kind};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StateId(u32);
entity_impl!(StateId, "s");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

pub type Values = SmallVec<[Value; 4]>;

pub struct Graph {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub states: PrimaryMap<StateId, State>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub objects: Vec<ObjectConstant>,
    pub leaves: Vec<Leaf>,
    /// `None` if nobody listens.
    pub events: Option<Vec<Event>>,
    /// Those that every instruction is taken to have had, so that no pass guesses against them.
    pub presumed_troubles: Trouble,
    /// False once they have been erased, after which no node may move.
    pub has_proofs: bool,
    /// How many of the nodes only carry proofs.
    proof_nodes: usize,
    /// The calls to sample, since it would be worth inlining them if they were hotter than the profile says.
    pub watched_calls: FxHashSet<SiteId>,
    constants: FxHashMap<(Op, Type), Value>,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    has_replacements: bool,
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub inputs: Values,
    /// What makes it safe, where its inputs alone do not.
    pub proof: Option<Value>,
    pub state: Option<StateId>,
    pub site: SiteId,
    /// What holds of a reference wherever it is available.
    pub facts: Facts,
    /// Whether it is a condition that its one user computes, as part of a branch or a selection.
    pub is_fused: bool,
    /// Whether it is a parameter that gets only zero and one.
    pub is_truth: bool,
}

impl Node {
    /// All that must come before it, but for its state's values.
    pub fn dependencies(&self) -> impl Iterator<Item = Value> {
        self.inputs.iter().copied().chain(self.proof)
    }

    fn update_dependencies(&mut self, update: &mut impl FnMut(&mut Value)) {
        self.inputs.iter_mut().chain(&mut self.proof).for_each(update);
    }
}

/// An instruction, and the calls through which it was inlined.
#[derive(Clone, Copy)]
pub struct Site {
    pub code: &'static Code,
    pub pc: Pc,
    pub caller: Option<SiteId>,
}

/// What passes may know of a constant object. They run beside the collector, and cannot look at it.
pub struct ObjectConstant {
    pub class: &'static Class,
    pub length: Option<u32>,
    /// The class that it stands for, if it is a `java.lang.Class`.
    pub mirrored: Option<&'static Class>,
}

impl Graph {
    pub const ENTRY: Block = Block(0);
    /// The first site is where the graph is entered.
    pub const ROOT: SiteId = SiteId(0);

    pub fn new(code: &'static Code, pc: Pc, wants_events: bool) -> Graph {
        let mut graph = Graph { events: wants_events.then(Vec::new), ..Graph::without_method() };
        graph.sites.push(Site { code, pc, caller: None });
        graph
    }

    /// It has no sites, so it can be optimised but not lowered.
    fn without_method() -> Graph {
        let mut graph = Graph {
            nodes: PrimaryMap::with_capacity(256),
            blocks: PrimaryMap::new(),
            states: PrimaryMap::new(),
            sites: PrimaryMap::new(),
            objects: Vec::new(),
            leaves: Vec::new(),
            events: None,
            presumed_troubles: Trouble::empty(),
            has_proofs: true,
            proof_nodes: 0,
            watched_calls: FxHashSet::default(),
            constants: FxHashMap::default(),
            replacements: SecondaryMap::new(),
            has_replacements: false,
        };
        graph.new_block(1.0);
        graph
    }

    pub fn new_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData {
            params: Vec::new(),
            nodes: Vec::new(),
            end: End::Return(None),
            frequency,
            counter: None,
            is_brief: false,
        })
    }

    /// A node that is in no block yet.
    pub fn new_node(&mut self, op: Op, ty: Type, inputs: &[Value], site: SiteId) -> Value {
        let facts = Facts::of_node(self, op, inputs);
        self.proof_nodes += usize::from(matches!(op, Op::Anchor | Op::Refine(_)));
        let inputs = Values::from_slice(inputs);
        self.nodes.push(Node {
            op,
            ty,
            inputs,
            proof: None,
            state: None,
            site,
            facts,
            is_fused: false,
            is_truth: false,
        })
    }

    pub fn new_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.new_node(Op::Param, ty, &[], Graph::ROOT);
        self[block].params.push(param);
        param
    }

    /// A parameter, of no block yet, that stands for this value or for copies of it.
    pub fn new_param_like(&mut self, value: Value) -> Value {
        let param = self.new_node(Op::Param, self[value].ty, &[], Graph::ROOT);
        (self[param].facts, self[param].is_truth) = (self[value].facts, self.is_truth(value));
        param
    }

    /// A block that runs less often than this is not worth copies of its code.
    pub fn least_hot_frequency(&self) -> f32 {
        const HOT_SHARE: f32 = 0.1;
        // Counts of trips are rough, so those of nested loops must not multiply in full.
        HOT_SHARE * self.blocks.values().map(|block| block.frequency).fold(1.0, f32::max).sqrt()
    }

    /// How often one of a block's edges is taken.
    pub fn edge_frequency(&self, block: Block, edge: usize) -> f32 {
        self[block].frequency
            * match self[block].end {
                End::Branch { probability, .. } => [probability, 1.0 - probability][edge],
                ref end => 1.0 / end.edges().len() as f32,
            }
    }

    pub fn constant(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&known) = self.constants.get(&(op, ty)) {
            return known;
        }
        let value = self.new_node(op, ty, &[], Graph::ROOT);
        self.constants.insert((op, ty), value);
        value
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(Op::Const(0), ty)
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The value of an `Int` or `Long` constant.
    pub fn integer(&self, value: Value) -> Option<i64> {
        match (self[value].op, self[value].ty) {
            (Op::Const(bits), Type::Int) => Some((bits as i32).into()),
            (Op::Const(bits), Type::Long) => Some(bits as i64),
            _ => None,
        }
    }

    pub fn class(&self, value: Value) -> Option<&'static Class> {
        if let Op::Class(class) = self[value].op { Some(class) } else { None }
    }

    pub fn object(&self, value: Value) -> Option<&ObjectConstant> {
        if let Op::Object(index) = self[value].op { Some(&self.objects[index as usize]) } else { None }
    }

    /// A value's operation and inputs, to match on.
    pub fn parts(&self, value: Value) -> (Op, &[Value]) {
        (self[value].op, &self[value].inputs)
    }

    /// Whether a value is always zero or one.
    pub fn is_truth(&self, value: Value) -> bool {
        match self[value].op {
            Op::Const(bits) => bits <= 1 && self[value].ty == Type::Int,
            Op::Param => self[value].is_truth,
            // Every store to a boolean field keeps only the lowest bit.
            Op::Load(access) => access.kind == Kind::Boolean && !access.alias.is_unsafes(),
            op => matches!(op, Op::Compare(_) | Op::Not | Op::IsSubtype | Op::InstanceOf { .. }),
        }
    }

    /// A condition without its negations, and whether they cancel out.
    pub fn peel_not(&self, mut condition: Value) -> (Value, bool) {
        let mut is_same = true;
        while let (Op::Not, &[inner]) = self.parts(condition) {
            (condition, is_same) = (inner, !is_same);
        }
        (condition, is_same)
    }

    /// Makes every use of `old` a use of `new`, by the time that the pass ends.
    pub fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            self.replacements[old] = new.into();
            self.has_replacements = true;
        }
    }

    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.replacements, value)
    }

    /// Brings a node's inputs up to date with the replacements so far.
    pub fn resolve_inputs(&mut self, node: Value) {
        let replacements = &self.replacements;
        self.nodes[node].update_dependencies(&mut |input| *input = resolve(replacements, *input));
    }

    pub fn apply_replacements(&mut self) {
        if !std::mem::take(&mut self.has_replacements) {
            return;
        }
        let replacements = &self.replacements;
        let mut update = |value: &mut Value| *value = resolve(replacements, *value);
        for block in self.blocks.values_mut() {
            block.nodes.iter().for_each(|&node| self.nodes[node].update_dependencies(&mut update));
            block.end.update_values(&mut update);
        }
        self.states.values_mut().for_each(|state| state.update_values(&mut update));
    }

    /// Runs `change`, which alters no existing state, and undoes it if it fails.
    pub fn attempt<E>(&mut self, change: impl FnOnce(&mut Graph) -> Result<(), E>) -> Result<(), E> {
        let before = (self.nodes.clone(), self.blocks.clone(), self.constants.clone(), self.replacements.clone());
        let (state_count, event_count) = (self.states.len(), self.events.as_ref().map_or(0, Vec::len));
        change(self).inspect_err(|_| {
            (self.nodes, self.blocks, self.constants, self.replacements) = before;
            self.events.iter_mut().for_each(|events| events.truncate(event_count));
            for abandoned in self.states.values_mut().skip(state_count) {
                (abandoned.registers, abandoned.removed) = Default::default();
            }
        })
    }

    /// A table with room for every block. One that grows as it is filled costs several times as much.
    pub fn per_block<T: Clone>(&self, default: T) -> SecondaryMap<Block, T> {
        let mut table = SecondaryMap::with_default(default);
        table.resize(self.blocks.len());
        table
    }

    /// The same for every value.
    pub fn per_value<T: Clone>(&self, default: T) -> SecondaryMap<Value, T> {
        let mut table = SecondaryMap::with_default(default);
        table.resize(self.nodes.len());
        table
    }

    /// Empties a block that a pass will fill again.
    pub fn take_nodes(&mut self, block: Block) -> Vec<Value> {
        let room = Vec::with_capacity(self[block].nodes.len());
        std::mem::replace(&mut self[block].nodes, room)
    }

    /// How much has been built, without the nodes that only carry proofs.
    pub fn weight(&self) -> usize {
        self.nodes.len().saturating_sub(self.proof_nodes)
    }

    /// How many of these nodes become code.
    pub fn work(&self, nodes: impl IntoIterator<Item = Value>) -> usize {
        nodes.into_iter().filter(|&node| !self[node].op.is_free()).count()
    }

    /// The nodes in its blocks.
    pub fn size(&self) -> usize {
        self.order().iter().map(|&block| self[block].nodes.len()).sum()
    }

    /// The instruction at a site, as its method's code and its place there.
    pub fn code_at(&self, site: SiteId) -> Option<(&'static Code, Pc)> {
        let &Site { code, pc, .. } = self.sites.get(site)?;
        Some((code, pc))
    }

    pub fn has_trouble(&self, site: SiteId, trouble: Trouble) -> bool {
        self.presumed_troubles.intersects(trouble)
            || self.code_at(site).is_some_and(|(code, pc)| code.note(pc).has(trouble))
    }

    pub fn report(&mut self, site: SiteId, decision: impl FnOnce() -> Decision) {
        if let Some(events) = &mut self.events {
            let Site { code, pc, caller } = self.sites[site];
            let depth = std::iter::successors(caller, |&outer| self.sites[outer].caller).count();
            events.push(Event { position: Position { code, pc }, depth, decision: decision() });
        }
    }
}

fn resolve(replacements: &SecondaryMap<Value, PackedOption<Value>>, mut value: Value) -> Value {
    while let Some(new) = replacements[value].expand() {
        value = new;
    }
    value
}

macro_rules! index_graph {
    ($($key:ty => $field:ident: $data:ty;)*) => {$(
        impl Index<$key> for Graph {
            type Output = $data;

            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    )*};
}

index_graph! { Value => nodes: Node; Block => blocks: BlockData; }
