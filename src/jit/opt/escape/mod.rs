//! Partial escape analysis: allocates an object only on the paths on which it escapes, and only there.
//!
//! Until then the object is *virtual*: the pass tracks its fields and locks, answers its loads and
//! type tests, and describes it in frame states so that deoptimization can build it. No other thread
//! and no callee can have a reference to it, so nothing else can tell that it does not exist.
//!
//! At a loop the pass hopes that objects stay virtual all the way round. Where that turns out
//! wrong it *pins* the object, undoes everything and starts again.

mod allocate;
mod merge;
mod point;
mod uses;

use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::object::{Class, Field, Kind};
use cranelift_entity::SecondaryMap;
use point::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use uses::{element_at, use_virtual};

/// Each field of a virtual object may take a register, and a place in every frame state.
const MOST_FIELDS: usize = 24;
const LONGEST_ARRAY: i64 = 16;
/// After so many, the graph stays as it was.
const MOST_ATTEMPTS: usize = 8;
/// It also does once this much work is done. Each block and each state costs the square of the objects at hand.
const MOST_WORK: usize = 20_000_000;
/// For the events: an allocation that now happens less than this share of the time has been moved.
const SUNK_SHARE: f32 = 0.9;

/// An object that must exist from its allocation on or, with a block, when that loop is entered.
type Pins = FxHashSet<(Option<Block>, Value)>;

/// For the events: an allocation, and how often it happens now, for what reason.
struct Fate {
    class: &'static Class,
    frequency: f32,
    escapes: Option<(f32, &'static str)>,
}

struct Analysis<'a> {
    graph: &'a mut Graph,
    flow: &'a Flow,
    liveness: &'a Liveness,
    pins: &'a mut Pins,
    must_retry: bool,
    work: &'a mut usize,
    has_fence: bool,
    ends: SecondaryMap<Block, Point>,
    headers: FxHashMap<Block, merge::Header>,
    fates: FxHashMap<Value, Fate>,
    /// The objects that each merged one stands for.
    sources: FxHashMap<Value, Values>,
    /// For each parameter that may be a virtual vector, what stands for its payload.
    payloads: FxHashMap<Value, Value>,
    /// The arrays that are stored to a vector at a time.
    filled_by_vectors: FxHashSet<Value>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let nodes = || flow.order.iter().flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]);
    // An allocation that moves is a new safepoint, and a state can describe only one run's objects.
    let is_too_late =
        || nodes().any(|node| node.ty == Type::Address) || graph.nodes.values().any(|node| node.op == Op::Removed);
    if nodes().any(|node| node.op.is_allocation()) && !is_too_late() && !Loops::of(graph, &flow).has_irreducible {
        let (liveness, mut pins) = (Liveness::of(graph, &flow, |value| graph[value].ty == Type::Ref), Pins::default());
        let mut work = 0;
        (0..MOST_ATTEMPTS)
            .any(|_| graph.attempt(|graph| analyse(graph, &flow, &liveness, &mut pins, &mut work)).is_ok());
    }
    for block in flow.order {
        graph.blocks[block].nodes.retain(|&node| graph.nodes[node].op != Op::Resume);
    }
}

fn analyse(graph: &mut Graph, flow: &Flow, liveness: &Liveness, pins: &mut Pins, work: &mut usize) -> Result<(), ()> {
    let (ends, headers, fates, sources, payloads) = Default::default();
    let stores_vector = |node: &&Node| matches!((node.op, &node.inputs[..]), (Op::Store(_), &[_, value]) if matches!(graph[value].ty, Type::Vector(_)));
    let filled_by_vectors =
        graph.nodes.values().filter(stores_vector).map(|store| graph.root(store.inputs[0])).collect();
    let has_fence = graph.nodes.values().any(|node| matches!(node.op, Op::Fence { .. }));
    let mut analysis = Analysis {
        graph,
        flow,
        liveness,
        pins,
        must_retry: false,
        work,
        has_fence,
        ends,
        headers,
        fates,
        sources,
        payloads,
        filled_by_vectors,
    };
    for &block in &flow.order {
        let mut point = analysis.enter(block);
        for node in analysis.graph.take_nodes(block) {
            analysis.visit(&mut point, node);
            if *analysis.work > MOST_WORK {
                return Err(());
            }
        }
        *analysis.work += point.objects.len().pow(2);
        analysis.leave(block, &mut point);
        analysis.ends[block] = point;
    }
    for (&allocation, fate) in &analysis.fates {
        let class = fate.class;
        analysis.graph.report(analysis.graph[allocation].site, || match fate.escapes {
            None => Decision::AllocationRemoved { class },
            Some((often, reason)) if often < SUNK_SHARE * fate.frequency => Decision::AllocationSunk { class, reason },
            Some((_, reason)) => Decision::AllocationKept { class, reason },
        });
    }
    if analysis.must_retry { Err(()) } else { Ok(()) }
}

impl Analysis<'_> {
    fn pin(&mut self, place: Option<Block>, id: Value) {
        self.pins.insert((place, id));
        self.must_retry = true;
    }

    fn visit(&mut self, point: &mut Point, node: Value) {
        self.graph.resolve_inputs(node);
        let Node { op, ty, inputs, state, site, .. } = self.graph[node].clone();
        if op.is_allocation() || matches!(op, Op::Resume | Op::Guard(_) | Op::Poll { .. }) {
            point.resume = state;
        }
        if op == Op::Resume || self.begin_virtual(point, node) {
            return;
        }
        let mut e = Appender { graph: self.graph, block: point.block(), site };
        let is_done = match inputs.iter().position(|&input| point.get_virtual(input).is_some()) {
            Some(at) => use_virtual(&mut e, point, node, at),
            None => {
                let settled: Values = inputs.iter().map(|&input| point.settled(input)).collect();
                e.fold(op, ty, &settled).map(|simpler| e.graph.replace(node, simpler)).is_some()
            }
        };
        if !is_done {
            let reason = match op {
                Op::Call { .. } | Op::Service { .. } | Op::Routine(_) => "it is passed to a call that is not inlined",
                Op::Store(_) if point.get_virtual(inputs[0]).is_none() => "it is stored in the heap",
                Op::Load(_) | Op::Store(_) => "it is indexed by a variable",
                Op::Throw => "it is thrown",
                _ => "its identity is used",
            };
            self.graph[node].inputs = inputs.iter().map(|&input| self.real(point, input, reason)).collect();
            self.graph[node].state = state.map(|state| self.describe(point, state));
            self.graph.place(point.block(), node);
        }
        if op.writes().is_some() || matches!(op, Op::Unlock | Op::Catch) {
            point.resume = None;
        }
    }

    /// Makes an allocation virtual, if it can be.
    fn begin_virtual(&mut self, point: &mut Point, node: Value) -> bool {
        let graph = &mut *self.graph;
        let inputs = graph[node].inputs.clone();
        let (class, length, accesses): (_, _, Vec<Access>) = match graph[node].op {
            Op::New(class) | Op::Box(FieldRef(&Field { class, .. })) => {
                (class, None, class.instance_fields().map(Access::field).collect())
            }
            // Such an array may have more elements than are worth tracking one by one.
            Op::NewArray(kind)
                if self.filled_by_vectors.contains(&node)
                    && let (Some(class), Some(length)) = (graph.class(inputs[0]), graph.integer(inputs[1])) =>
            {
                let words = Access { kind: Kind::Long, shift: Kind::Long.shift() as u8, ..Access::element(kind) };
                let count = (length << kind.shift()) >> words.shift;
                (class, Some(length as u32), (0..count).map(|index| element_at(words, index)).collect())
            }
            Op::NewArray(kind) if let Some(class) = graph.class(inputs[0]) => {
                let length = graph.integer(inputs[1]).filter(|length| (0..=LONGEST_ARRAY).contains(length));
                let Some(length) = length else {
                    let reason = "its length is large or not a constant";
                    graph.report(graph[node].site, || Decision::AllocationKept { class, reason });
                    return false;
                };
                (
                    class,
                    Some(length as u32),
                    (0..length).map(|index| element_at(Access::element(kind), index)).collect(),
                )
            }
            _ => return false,
        };
        if accesses.len() > MOST_FIELDS || class.reference_strength.is_some() || self.pins.contains(&(None, node)) {
            let reason = if accesses.len() > MOST_FIELDS { "it has too many fields" } else { "its identity is used" };
            graph.report(graph[node].site, || Decision::AllocationKept { class, reason });
            return false;
        }
        let fields = accesses.into_iter().map(|access| (access, graph.zero(Type::of(access.kind)))).collect();
        let mut object = VirtualObject { class, length, shared_boxes: None, fields, locks: 0 };
        if let Op::Box(_) = graph[node].op {
            (object.fields[0].1, object.shared_boxes) = (inputs[0], Some(inputs[1]));
        }
        self.fates.insert(node, Fate { class, frequency: graph[point.block()].frequency, escapes: None });
        remove(graph, node);
        point.set(node, Presence::Virtual(object));
        true
    }

    fn leave(&mut self, block: Block, point: &mut Point) {
        match self.graph[block].end {
            End::Return(Some(result)) => {
                let result = self.real(point, self.graph.resolve(result), "it is returned");
                self.graph[block].end = End::Return(Some(result));
            }
            End::Exit { reason, state, site } => {
                self.graph[block].end = End::Exit { reason, state: self.describe(point, state), site };
            }
            End::Jump(_) => {}
            // An allocation here would be on every way out.
            _ => point.resume = None,
        }
        for index in 0..self.graph[block].end.edges().len() {
            if !self.flow.is_forward(block, self.graph[block].end.edges()[index].target) {
                self.come_back(point, index);
            }
        }
    }

    /// The state, with what its removed objects hold now.
    fn describe(&mut self, point: &mut Point, state: StateId) -> StateId {
        if point.objects.is_empty() {
            return state;
        } else if let Some((_, described)) = point.described.filter(|last| last.0 == state) {
            return described;
        }
        let registers = self.graph.frames(state).flat_map(|frame| &self.graph.states[frame].registers);
        let reached = point.reachable_from(registers.map(|&(_, value)| self.graph.resolve(value)));
        *self.work += reached.len() * point.objects.len();
        let removed: Vec<_> = reached.into_iter().map(|(id, presence)| (id, (*presence).clone())).collect();
        let described = match removed.is_empty() {
            true => state,
            false => self.graph.states.push(State { removed, ..self.graph.states[state].clone() }),
        };
        point.described.insert((state, described)).1
    }
}

fn remove(graph: &mut Graph, id: Value) {
    let node = &mut graph[id];
    (node.op, node.inputs, node.state) = (Op::Removed, Values::new(), None);
}
