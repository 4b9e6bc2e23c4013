//! Partial escape analysis: allocates an object only on the paths on which it escapes, and only there.
//!
//! Until then the object is *virtual*: the pass tracks its fields and locks, answers its loads and
//! type tests, and describes it in frame states so that deoptimization can build it. No other thread
//! and no callee can have a reference to it, so nothing else can tell that it does not exist.
//!
//! At a loop the pass hopes that objects stay virtual all the way round. Where that turns out
//! wrong it *pins* the object, undoes everything and starts again.

mod merge;

use super::number::as_loaded;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::object::{Class, Kind};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const MOST_FIELDS: usize = 24;
const LONGEST_ARRAY: i64 = 16;
const MOST_ATTEMPTS: usize = 8;

/// An object that must exist from its allocation on or, with a block, when that loop is entered.
type Pins = FxHashSet<(Option<Block>, Value)>;

/// The objects at one place in a block, each under the value that allocated or merged it.
#[derive(Clone, Default)]
struct Point {
    block: Option<Block>,
    objects: Vec<(Value, Rc<Snapshot>)>,
    /// Where an allocation that is put here would resume.
    resume: Option<StateId>,
    /// The last state that was described, and its description, while no object has changed.
    described: Option<(StateId, StateId)>,
}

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
    ends: SecondaryMap<Block, Point>,
    headers: FxHashMap<Block, merge::Header>,
    fates: FxHashMap<Value, Fate>,
    /// The objects that each merged one stands for.
    sources: FxHashMap<Value, Values>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let mut nodes = flow.order.iter().flat_map(|&block| &graph[block].nodes);
    let allocates = nodes.any(|&node| matches!(graph[node].op, Op::New(_) | Op::NewArray(_) | Op::Box(_)));
    if allocates && !Loops::of(graph, &flow).has_irreducible {
        let (liveness, mut pins) = (Liveness::of(graph, &flow, |value| graph[value].ty == Type::Ref), Pins::default());
        (0..MOST_ATTEMPTS).any(|_| graph.attempt(|graph| analyse(graph, &flow, &liveness, &mut pins)).is_ok());
    }
    for block in flow.order {
        graph.blocks[block].nodes.retain(|&node| graph.nodes[node].op != Op::Resume);
    }
}

fn analyse(graph: &mut Graph, flow: &Flow, liveness: &Liveness, pins: &mut Pins) -> Result<(), ()> {
    let (ends, headers, fates, sources) = Default::default();
    let mut analysis = Analysis { graph, flow, liveness, pins, must_retry: false, ends, headers, fates, sources };
    for &block in &flow.order {
        let mut point = analysis.enter(block);
        for node in std::mem::take(&mut analysis.graph[block].nodes) {
            analysis.visit(&mut point, node);
        }
        analysis.leave(block, &mut point);
        analysis.ends[block] = point;
    }
    for (&allocation, fate) in &analysis.fates {
        let class = fate.class;
        analysis.graph.report(analysis.graph[allocation].site, || match fate.escapes {
            None => Decision::AllocationRemoved { class },
            Some((often, reason)) if often < 0.9 * fate.frequency => Decision::AllocationSunk { class, reason },
            Some((_, reason)) => Decision::AllocationKept { class, reason },
        });
    }
    if analysis.must_retry { Err(()) } else { Ok(()) }
}

impl Point {
    fn get(&self, id: Value) -> Option<&Snapshot> {
        self.objects.iter().find(|object| object.0 == id).map(|object| &*object.1)
    }

    fn get_virtual(&self, id: Value) -> Option<&VirtualObject> {
        if let Snapshot::Virtual(object) = self.get(id)? { Some(object) } else { None }
    }

    fn set(&mut self, id: Value, snapshot: Snapshot) {
        self.described = None;
        self.objects.retain(|object| object.0 != id);
        self.objects.push((id, Rc::new(snapshot)));
    }

    fn block(&self) -> Block {
        self.block.unwrap_or(Graph::ENTRY)
    }

    /// The value itself or, for an object that has been allocated by now, the allocation.
    fn settled(&self, value: Value) -> Value {
        if let Some(&Snapshot::Allocated(allocation)) = self.get(value) { allocation } else { value }
    }
}

impl Analysis<'_> {
    fn pin(&mut self, place: Option<Block>, id: Value) {
        self.pins.insert((place, id));
        self.must_retry = true;
    }

    fn visit(&mut self, point: &mut Point, node: Value) {
        self.graph.resolve_inputs(node);
        let Node { op, ty, inputs, state, site, .. } = self.graph[node].clone();
        if matches!(op, Op::Resume | Op::Guard(_) | Op::Poll { .. } | Op::New(_) | Op::NewArray(_) | Op::Box(_)) {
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
            self.graph[point.block()].nodes.push(node);
        }
        if op.changes().is_some() || matches!(op, Op::Unlock | Op::Catch) {
            point.resume = None;
        }
    }

    /// Makes an allocation virtual, if it can be.
    fn begin_virtual(&mut self, point: &mut Point, node: Value) -> bool {
        let graph = &mut *self.graph;
        let inputs = graph[node].inputs.clone();
        let (class, length, accesses): (_, _, Vec<Access>) = match graph[node].op {
            Op::New(class) | Op::Box(FieldRef(&bromo_runtime::object::Field { class, .. })) => {
                let fields = class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static());
                (class, None, fields.map(Access::field).collect())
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
        point.set(node, Snapshot::Virtual(object));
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
        let removed: Vec<_> = reached.into_iter().map(|(id, snapshot)| (id, (*snapshot).clone())).collect();
        let described = match removed.is_empty() {
            true => state,
            false => self.graph.states.push(State { removed, ..self.graph.states[state].clone() }),
        };
        point.described.insert((state, described)).1
    }

    /// A value for code to use: a virtual object is allocated here, with all that it refers to.
    fn real(&mut self, point: &mut Point, value: Value, reason: &'static str) -> Value {
        if point.get_virtual(value).is_none() {
            return point.settled(value);
        }
        let Some(resume) = point.resume else {
            self.pin(None, value);
            return value;
        };
        let (state, mut later) = (self.describe(point, resume), Vec::new());
        // The fence of a constructor that set final fields went with its object.
        let needs_fence = !bromo_runtime::arch::ORDERED_STORES && point.leads_to_final_fields(value);
        self.allocate(point, value, state, &mut Vec::new(), &mut later);
        later.extend(needs_fence.then_some((value, Op::Publish, None)));
        for (id, op, stored) in later {
            let inputs: Values = [id].into_iter().chain(stored).map(|input| point.settled(input)).collect();
            let site = self.graph[id].site;
            Appender { graph: self.graph, block: point.block(), site }.append(op, Type::Void, &inputs);
        }
        self.note_escape(value, self.graph[point.block()].frequency, reason);
        point.settled(value)
    }

    /// Inner objects come first, so that each one's stores follow its allocation and need no barrier.
    /// What must wait until all exist goes to `later`.
    fn allocate(
        &mut self,
        point: &mut Point,
        id: Value,
        state: StateId,
        open: &mut Vec<Value>,
        later: &mut Vec<(Value, Op, Option<Value>)>,
    ) {
        let Some(object) = point.get_virtual(id).filter(|_| !open.contains(&id)).cloned() else { return };
        open.push(id);
        for &(_, inner) in &object.fields {
            if point.get_virtual(inner).is_some() {
                self.note_escape(inner, self.graph[point.block()].frequency, "it is stored in the heap");
                self.allocate(point, inner, state, open, later);
            }
        }
        let mut e = Appender { block: point.block(), site: self.graph[id].site, graph: self.graph };
        let allocation = match (object.length, object.shared_boxes, object.fields.first()) {
            (Some(length), ..) => {
                let inputs = [e.class(object.class), e.int(length as i32)];
                e.append(Op::NewArray(object.class.element), Type::Ref, &inputs)
            }
            (_, Some(shared), Some(&(Access { alias: Alias::Final(field), .. }, number))) => {
                e.append(Op::Box(field), Type::Ref, &[number, shared])
            }
            _ => e.append(Op::New(object.class), Type::Ref, &[]),
        };
        e.graph[allocation].state = Some(state);
        point.set(id, Snapshot::Allocated(allocation));
        for &(access, value) in object.fields.iter().filter(|_| object.shared_boxes.is_none()) {
            let store = Op::Store(Access { order: Order::Plain, ..access });
            if point.get_virtual(value).is_some() {
                later.push((id, store, Some(value)));
            } else if e.graph.bits(value) != Some(0) {
                e.append(store, Type::Void, &[allocation, point.settled(value)]);
            }
        }
        later.extend((0..object.locks).map(|_| (id, Op::Lock, None)));
    }

    fn note_escape(&mut self, id: Value, frequency: f32, reason: &'static str) {
        if let Some(fate) = self.fates.get_mut(&id) {
            fate.escapes.get_or_insert((0.0, reason)).0 += frequency;
        }
        for source in self.sources.remove(&id).unwrap_or_default() {
            self.note_escape(source, frequency, reason);
        }
    }
}

impl Point {
    fn leads_to_final_fields(&self, root: Value) -> bool {
        let has_finals = |class: &'static Class| {
            class.ancestry().flat_map(Class::fields).any(|field| field.is_final() && !field.is_static())
        };
        let reached = self.reachable_from([root].into_iter());
        reached.iter().any(|(_, it)| matches!(&**it, Snapshot::Virtual(object) if has_finals(object.class)))
    }

    /// The objects among `roots`, and all that they refer to.
    fn reachable_from(&self, roots: impl Iterator<Item = Value>) -> Vec<(Value, Rc<Snapshot>)> {
        let mut found: Vec<(Value, Rc<Snapshot>)> = Vec::new();
        let reach = |found: &mut Vec<(Value, Rc<Snapshot>)>, value: Value| {
            let object = self.objects.iter().find(|object| object.0 == value);
            found.extend(object.filter(|_| found.iter().all(|earlier| earlier.0 != value)).cloned());
        };
        roots.for_each(|root| reach(&mut found, root));
        let mut next = 0;
        while let Some((_, snapshot)) = found.get(next).cloned() {
            if let Snapshot::Virtual(object) = &*snapshot {
                object.fields.iter().for_each(|&(_, inner)| reach(&mut found, inner));
            }
            next += 1;
        }
        found
    }
}

fn remove(graph: &mut Graph, id: Value) {
    let node = &mut graph[id];
    (node.op, node.inputs, node.state) = (Op::Removed, Values::new(), None);
}

fn element_at(access: Access, index: i64) -> Access {
    Access { offset: access.offset.wrapping_add((index << access.shift) as i32), shift: 0, ..access }
}

/// Does a node's work on its input number `at`, which is virtual. False if that needs the real object.
fn use_virtual(e: &mut Appender, point: &mut Point, node: Value, at: usize) -> bool {
    let (op, inputs) = (e.graph[node].op, e.graph[node].inputs.clone());
    let Some(mut object) = point.get_virtual(inputs[at]).cloned() else { return false };
    let field = |e: &Appender, access: Access, place: &[Value]| {
        let index =
            place.get(1).map_or(Some(0), |&index| e.graph.integer(index).filter(|it| (0..1 << 16).contains(it)))?;
        let wanted = element_at(access, index);
        let is_wanted = |field: &(Access, Value)| (field.0.offset, field.0.kind) == (wanted.offset, wanted.kind);
        object.fields.iter().position(is_wanted).filter(|_| at == 0)
    };
    let answer = match (op, &inputs[..]) {
        (Op::Load(access), place) if let Some(index) = field(e, access, place) => object.fields[index].1,
        (Op::Store(access), [place @ .., value]) if let Some(index) = field(e, access, place) => {
            let kind = if access.kind == Kind::Boolean { Kind::Int } else { access.kind };
            object.fields[index].1 = as_loaded(e, kind, *value);
            point.set(inputs[at], Snapshot::Virtual(object));
            return true;
        }
        // Such a method looks at the thread's list of locks.
        (Op::Lock, _) if e.graph.sites[e.site].method.code.get().is_some_and(|code| code.counts_locks) => return false,
        (Op::Lock | Op::Unlock, _) if object.shared_boxes.is_none() && (op == Op::Lock || object.locks > 0) => {
            object.locks = if op == Op::Lock { object.locks + 1 } else { object.locks - 1 };
            point.set(inputs[at], Snapshot::Virtual(object));
            if op == Op::Lock {
                e.graph.report(e.site, || Decision::LockRemoved);
            }
            return true;
        }
        (Op::Publish | Op::KeepAlive, _) => return true,
        (Op::ClassOf, _) => e.class(object.class),
        (Op::Length, _) if let Some(length) = object.length => e.int(length as i32),
        (Op::InstanceOf { .. }, &[_, wanted]) => {
            let class = e.class(object.class);
            e.add(Op::IsSubtype, Type::Int, &[class, wanted])
        }
        // A box may be a shared one, and so be equal to another.
        (Op::Compare(_), &[left, right])
            if left == right || object.shared_boxes.is_none() || e.graph.bits(inputs[1 - at]).is_some() =>
        {
            e.int((left == right).into())
        }
        _ => return false,
    };
    e.graph.replace(node, answer);
    true
}
