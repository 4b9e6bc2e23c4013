//! Bringing values to the same places on all the edges that enter a block.
//!
//! Where paths meet, the hot ones decide, and the others load and store on their way in. A loop keeps
//! in registers what it uses, and leaves the rest in slots, where its exits want them anyway.

use super::{LEAST_FREQUENCY, Lowerer, machine_type};
use crate::jit::ir::{Block, Edge, Loop, StateId, Type, Value};
use cranelift_codegen::ir as clif;
use rustc_hash::FxHashMap;

/// How many registers of each kind, integer and floating-point, a loop may spend on what it does not change.
const LOOP_REGISTERS: [usize; 2] = [11, 12];
/// In a loop that calls this often for each iteration, nothing stays in a register.
const MANY_CALLS: f32 = 0.3;
/// A value is worth a register if the loop uses it in this share of its iterations.
const OFTEN: f32 = 0.1;
/// A loop with fewer iterations would cost the values that it does not use a trip through memory. So a few of
/// those stay where they are, as long as some registers are left to spare.
const SHORT_LOOP: f32 = 16.0;
const MOST_BYSTANDERS: usize = 3;
const SPARE_REGISTERS: usize = 2;
/// After a merge, a value is in a register, or in its slot, if it is on paths with this share of the runs.
const REGISTER_SHARE: f32 = 0.7;
const SLOT_SHARE: f32 = 0.9;
/// So many constants may stay in registers from one block to the next.
const MOST_CONSTANTS: usize = 16;

#[derive(Clone, Copy)]
struct Place {
    value: Value,
    register: Option<clif::Value>,
    is_stored: bool,
}

/// An edge whose block is made, and is filled in when its target is reached.
#[derive(Clone)]
pub(super) struct Arrival {
    block: clif::Block,
    frequency: f32,
    /// In the order of the target's live values, and of its parameters.
    live: Vec<Place>,
    args: Vec<Place>,
    constants: Vec<Place>,
    exit_stub: Option<(StateId, clif::Block)>,
}

/// What a block with several ways in expects of each. It takes its own parameters, then `passed`.
pub(super) struct Shape {
    block: clif::Block,
    passed: Vec<Value>,
    stored: Vec<Value>,
}

impl Shape {
    pub fn keeps(&self, value: Value) -> bool {
        self.passed.contains(&value)
    }
}

impl Lowerer<'_> {
    fn place(&self, value: Value) -> Place {
        Place { value, register: self.places.register(value), is_stored: self.places.stored.contains(value) }
    }

    fn restore<'p>(&mut self, places: impl Iterator<Item = &'p Place>) {
        self.places.clear();
        for place in places {
            place.register.into_iter().for_each(|register| self.define(place.value, register));
            if place.is_stored {
                self.places.stored.insert(place.value);
            }
        }
    }

    fn resume(&mut self, arrival: &Arrival) {
        self.f.switch_to_block(arrival.block);
        self.restore(arrival.live.iter().chain(&arrival.args).chain(&arrival.constants));
    }

    pub(super) fn enter_block(&mut self) {
        let (arrivals, params) = (std::mem::take(&mut self.arrivals[self.block]), &self.graph[self.block].params);
        let is_header = self.flow.is_header(self.block);
        if let ([only], [], false) = (&arrivals[..], &params[..], is_header) {
            self.resume(only);
            self.places.exit_stub = only.exit_stub;
            return;
        }
        let (shape, common) =
            if is_header { (self.loop_shape(&arrivals[0]), Vec::new()) } else { self.merge_shape(&arrivals) };
        for &value in params.iter().chain(&shape.passed) {
            self.f.append_block_param(shape.block, machine_type(self.graph[value].ty));
        }
        for arrival in &arrivals {
            self.resume(arrival);
            self.conform(&shape, arrival.args.iter().map(|arg| arg.value));
        }
        self.f.switch_to_block(shape.block);
        self.restore(common.iter());
        let registers = self.f.block_params(shape.block).to_vec();
        params.iter().chain(&shape.passed).zip(registers).for_each(|(&value, register)| self.define(value, register));
        shape.stored.iter().for_each(|&value| _ = self.places.stored.insert(value));
        if is_header {
            self.headers.insert(self.block, shape);
        }
    }

    fn conform(&mut self, shape: &Shape, args: impl Iterator<Item = Value>) {
        shape.stored.iter().for_each(|&value| self.store_aside(value));
        let registers: Vec<clif::Value> =
            args.chain(shape.passed.iter().copied()).map(|value| self.get(value)).collect();
        self.jump(shape.block, &registers);
    }

    /// Also gives the values that are in one register on every path.
    fn merge_shape(&mut self, arrivals: &[Arrival]) -> (Shape, Vec<Place>) {
        let (mut shape, mut common) =
            (Shape { block: self.new_block(), passed: Vec::new(), stored: Vec::new() }, Vec::new());
        let weight = |arrival: &Arrival| arrival.frequency.max(LEAST_FREQUENCY);
        let total: f32 = arrivals.iter().map(weight).sum();
        for (index, first) in arrivals[0].live.iter().enumerate() {
            let share = |has: &dyn Fn(&Place) -> bool| {
                arrivals.iter().filter(|it| has(&it.live[index])).map(weight).sum::<f32>() / total
            };
            let has_register = share(&|place| place.register.is_some()) > REGISTER_SHARE;
            if !has_register || share(&|place| place.is_stored) > SLOT_SHARE {
                shape.stored.push(first.value);
            }
            if first.register.is_some() && arrivals.iter().all(|arrival| arrival.live[index].register == first.register)
            {
                common.push(Place { is_stored: false, ..*first });
            } else if has_register {
                shape.passed.push(first.value);
            }
        }
        let is_everywhere = |constant: &&Place| {
            arrivals.iter().all(|arrival| arrival.constants.iter().any(|it| it.register == constant.register))
        };
        common.extend(arrivals[0].constants.iter().filter(is_everywhere));
        (shape, common)
    }

    fn loop_shape(&mut self, entry: &Arrival) -> Shape {
        let tight = self.loops.headed_by(self.block).filter(|looped| self.is_tight(looped));
        let passed = tight.map_or(Vec::new(), |looped| self.worth_registers(looped, entry));
        let mut shape = Shape { block: self.new_block(), passed, stored: Vec::new() };
        for place in &entry.live {
            if place.is_stored || !shape.keeps(place.value) {
                shape.stored.push(place.value);
            }
        }
        shape
    }

    /// Whether a register would usually last from one iteration to the next.
    fn is_tight(&self, looped: &Loop) -> bool {
        let graph = self.graph;
        let calls_in = |&block: &Block| {
            graph[block].nodes.iter().filter(|&&node| graph[node].op.is_call()).count() as f32 * graph[block].frequency
        };
        looped.is_innermost
            && looped.blocks.iter().map(calls_in).sum::<f32>() < MANY_CALLS * graph[looped.header].frequency
    }

    /// The values from outside a tight loop that stay in registers while it runs.
    fn worth_registers(&self, looped: &Loop, entry: &Arrival) -> Vec<Value> {
        let (graph, mut room) = (self.graph, LOOP_REGISTERS);
        let mut takes_register = |value: Value| {
            let left = &mut room[usize::from(graph[value].ty.uses_float_register())];
            left.checked_sub(1).map(|rest| *left = rest).is_some()
        };
        graph[looped.header].params.iter().for_each(|&param| _ = takes_register(param));
        let mut kept = self.invariants_by_use(looped, entry);
        kept.retain(|&value| takes_register(value));
        if looped.trips(graph) < SHORT_LOOP && !looped.nodes(graph).any(|node| graph[node].op.is_safepoint()) {
            let unstored = entry.live.iter().filter(|place| !place.is_stored).map(|place| place.value);
            let bystanders = unstored.filter(|value| !kept.contains(value) && graph[*value].ty != Type::Ref);
            let count = room[0].saturating_sub(SPARE_REGISTERS).min(MOST_BYSTANDERS);
            kept.extend(bystanders.take(count).collect::<Vec<_>>());
        }
        kept
    }

    /// What the loop's code often uses and does not change, the most used first.
    fn invariants_by_use(&self, looped: &Loop, entry: &Arrival) -> Vec<Value> {
        let mut uses: FxHashMap<Value, f32> = FxHashMap::default();
        for data in looped.blocks.iter().map(|&block| &self.graph[block]) {
            let inputs = data.nodes.iter().flat_map(|&node| self.graph[node].inputs.iter().copied());
            inputs.chain(data.end.input()).for_each(|input| *uses.entry(input).or_default() += data.frequency);
        }
        let is_invariant = |value: Value| {
            self.is_costly_constant(value) || entry.live.binary_search_by_key(&value, |place| place.value).is_ok()
        };
        let often = OFTEN * self.graph[looped.header].frequency;
        let mut used: Vec<_> =
            uses.into_iter().filter(|&(value, count)| count >= often && is_invariant(value)).collect();
        used.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        used.into_iter().map(|(value, _)| value).collect()
    }

    /// Notes where the values are on each edge of the block, whose code has just gone to `blocks`.
    pub(super) fn follow_edges(&mut self, blocks: Vec<clif::Block>, shares: Vec<f32>) {
        let graph = self.graph;
        let (end, frequency) = (&graph[self.block].end, graph[self.block].frequency);
        let costly = self.places.in_register.members().iter().filter(|&&value| graph[value].op.is_constant());
        let constants: Vec<Place> = costly.take(MOST_CONSTANTS).map(|&value| self.place(value)).collect();
        let arrivals: Vec<Arrival> = (end.edges().iter().zip(blocks).zip(shares))
            .map(|((edge, block), share)| Arrival {
                block,
                frequency: frequency * share,
                live: self.liveness.live_in[edge.target].iter().map(|&value| self.place(value)).collect(),
                args: edge.args.iter().map(|&value| self.place(value)).collect(),
                constants: constants.clone(),
                exit_stub: self.places.exit_stub,
            })
            .collect();
        for (edge, arrival) in end.edges().iter().zip(arrivals) {
            if self.headers.contains_key(&edge.target) {
                self.resume(&arrival);
                self.jump_back(edge);
            } else {
                self.arrivals[edge.target].push(arrival);
            }
        }
    }

    pub(super) fn jump_back(&mut self, edge: &Edge) {
        if let Some(shape) = self.headers.remove(&edge.target) {
            self.conform(&shape, edge.args.iter().copied());
            self.headers.insert(edge.target, shape);
        }
    }
}
