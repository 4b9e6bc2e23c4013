//! Bringing values to the same places on all the edges that enter a block.
//!
//! Where paths meet, the hot ones decide, and the others load and store on their way in. A loop keeps
//! in registers what it uses, and leaves the rest in slots, where its exits want them anyway.

use super::{Lowerer, machine_type};
use crate::jit::ir::{Block, Edge, End, Loop, StateId, Type, Value};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use rustc_hash::FxHashMap;

/// How many registers of each kind, integer and floating-point, a loop may spend on what it does not change.
const LOOP_REGISTERS: [usize; 2] = [11, 12];
/// In a loop that calls this often for each iteration, nothing stays in a register.
const MANY_CALLS: f32 = 0.3;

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
    fresh: Option<Value>,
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
            (self.places.fresh, self.places.exit_stub) = (only.fresh, only.exit_stub);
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
        let weight = |arrival: &Arrival| arrival.frequency.max(1e-9);
        let total: f32 = arrivals.iter().map(weight).sum();
        for (index, first) in arrivals[0].live.iter().enumerate() {
            let share = |has: &dyn Fn(&Place) -> bool| {
                arrivals.iter().filter(|it| has(&it.live[index])).map(weight).sum::<f32>() / total
            };
            let has_register = share(&|place| place.register.is_some()) > 0.7;
            if !has_register || share(&|place| place.is_stored) > 0.9 {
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
        let (graph, header) = (self.graph, self.block);
        let mut shape = Shape { block: self.new_block(), passed: Vec::new(), stored: Vec::new() };
        let calls = |looped: &Loop| -> f32 {
            let in_block = |&block: &Block| {
                graph[block].nodes.iter().filter(|&&node| graph[node].op.is_call()).count() as f32
                    * graph[block].frequency
            };
            looped.blocks.iter().map(in_block).sum()
        };
        let tight = self
            .loops
            .around(header)
            .filter(|it| it.header == header && it.is_innermost && calls(it) < MANY_CALLS * graph[header].frequency);
        if let Some(looped) = tight {
            let mut room = LOOP_REGISTERS;
            let mut takes_register = |value: Value| {
                let left = &mut room[usize::from(graph[value].ty.uses_float_register())];
                left.checked_sub(1).map(|rest| *left = rest).is_some()
            };
            graph[header].params.iter().for_each(|&param| _ = takes_register(param));
            let used = self.invariants_by_use(looped, entry);
            shape.passed.extend(used.into_iter().filter(|&value| takes_register(value)));
            // A few more stay where they are, so that a short loop does not cost them a trip through memory.
            let bystanders = entry.live.iter().filter(|it| !it.is_stored && !shape.passed.contains(&it.value));
            let bystanders: Vec<Value> = bystanders.map(|place| place.value).collect();
            let is_short = looped.trips(graph) < 16.0 && !looped.nodes(graph).any(|node| graph[node].op.is_safepoint());
            if is_short && (0..2).all(|_| room[0].checked_sub(1).map(|rest| room[0] = rest).is_some()) {
                shape
                    .passed
                    .extend(bystanders.into_iter().filter(|&it| graph[it].ty != Type::Ref).take(room[0].min(3)));
            }
        }
        for place in &entry.live {
            let is_vector = matches!(graph[place.value].ty, Type::Vector(_));
            if is_vector && !shape.keeps(place.value) {
                shape.passed.push(place.value);
            } else if place.is_stored || !shape.keeps(place.value) {
                shape.stored.push(place.value);
            }
        }
        shape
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
        let often = 0.1 * self.graph[looped.header].frequency;
        let mut used: Vec<_> =
            uses.into_iter().filter(|&(value, count)| count >= often && is_invariant(value)).collect();
        used.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        used.into_iter().map(|(value, _)| value).collect()
    }

    pub(super) fn leave_block(&mut self) {
        let (graph, frequency) = (self.graph, self.graph[self.block].frequency);
        let end = &graph[self.block].end;
        match *end {
            End::Return(value) => {
                let result = match value {
                    Some(value) => Some(self.get(value)),
                    None => (self.result != Type::Void).then(|| self.zero(machine_type(self.result))),
                };
                self.f.ins().return_(result.as_slice());
                return;
            }
            End::Exit { reason, state, site } => return self.exit(state, reason, site, None),
            End::Jump(ref edge) if self.headers.contains_key(&edge.target) => return self.jump_back(edge),
            _ => {}
        }
        let is_cold = |edge: &Edge| self.is_cold.contains(edge.target) || self.is_cold.contains(self.block);
        let coldness: Vec<bool> = end.edges().iter().map(is_cold).collect();
        let blocks: Vec<_> =
            coldness.iter().map(|&cold| if cold { self.new_cold_block() } else { self.f.create_block() }).collect();
        let mut shares = vec![1.0 / blocks.len() as f32; blocks.len()];
        match *end {
            End::Branch { condition, ref edges, probability } => {
                shares = vec![probability, 1.0 - probability];
                let stays =
                    |edge: &Edge| self.loops.around(self.block).is_none_or(|it| self.loops.contains(it, edge.target));
                let first_is_next =
                    if stays(&edges[0]) == stays(&edges[1]) { probability >= 0.5 } else { stays(&edges[0]) };
                self.branch_on(
                    condition,
                    !first_is_next,
                    blocks[usize::from(first_is_next)],
                    blocks[usize::from(!first_is_next)],
                );
            }
            End::Switch { key, ref cases, .. } => self.switch(key, cases, &blocks),
            _ => self.jump(blocks[0], &[]),
        }
        let costly = self.places.in_register.members().iter().filter(|&&value| graph[value].op.is_constant());
        let constants: Vec<Place> = costly.take(16).map(|&value| self.place(value)).collect();
        let arrivals: Vec<Arrival> = (end.edges().iter().zip(blocks).zip(shares))
            .map(|((edge, block), share)| Arrival {
                block,
                frequency: frequency * share,
                live: self.liveness.live_in[edge.target].iter().map(|&value| self.place(value)).collect(),
                args: edge.args.iter().map(|&value| self.place(value)).collect(),
                constants: constants.clone(),
                fresh: self.places.fresh,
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

    fn jump_back(&mut self, edge: &Edge) {
        if let Some(shape) = self.headers.remove(&edge.target) {
            self.conform(&shape, edge.args.iter().copied());
            self.headers.insert(edge.target, shape);
        }
    }

    /// The last of `blocks` is the default.
    fn switch(&mut self, key: Value, cases: &[(i32, usize)], blocks: &[clif::Block]) {
        let (mut switch, default, key) = (cranelift_frontend::Switch::new(), blocks[blocks.len() - 1], self.get(key));
        for (index, &(case, edge)) in cases.iter().enumerate() {
            switch.set_entry((case as u32).into(), blocks[edge]);
            // Filling a small gap keeps the cases on both sides in one jump table.
            let next =
                cases.get(index + 1).map(|next| next.0).filter(|&next| cases.len() > 3 && next.abs_diff(case) <= 8);
            next.into_iter()
                .flat_map(|next| case + 1..next)
                .for_each(|gap| switch.set_entry((gap as u32).into(), default));
        }
        switch.emit(&mut self.f, key, default);
    }
}
