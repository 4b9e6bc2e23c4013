//! Where each value is: in a register, in its slot of the frame, or in both.
//!
//! The collector and deoptimization read slots only. A value is stored when something first needs it
//! there, and once only, since it never changes. No register survives a call; a value is loaded again
//! when code next uses it. A slow path stores what it must itself, so the fast path pays nothing.

use super::{Lowerer, Symbol, machine_type};
use crate::jit::ir::{Block, Flow, Graph, Liveness, Op, StateId, Type, Value, ValueSet};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// A slot has eight bytes. A vector takes two, of which the first is even, and the row is aligned for that.
const SLOT_SHIFT: u8 = 3;
pub(super) const ROW_SHIFT: u8 = SLOT_SHIFT + 1;
/// Nodes that are close together share frame states. A block's scan remembers this many, so as not to read them again.
const RECENT_STATES: usize = 32;

#[derive(Default)]
pub(super) struct Places {
    registers: SecondaryMap<Value, Option<clif::Value>>,
    pub in_register: ValueSet,
    pub stored: ValueSet,
    /// The code that stores a state's values and leaves, while those values stay where they are.
    pub exit_stub: Option<(StateId, clif::Block)>,
}

/// Values share a slot if their lives, as stretches of the blocks in order, do not overlap.
pub(super) struct Slots {
    row: clif::StackSlot,
    of_value: SecondaryMap<Value, Option<u16>>,
    lives: SecondaryMap<Value, (u32, u32)>,
    taken_until: Vec<u32>,
    vectors: ValueSet,
    block_ends: SecondaryMap<Block, u32>,
}

/// Where a fast path and a slow one meet again, and the references that the slow one loads anew.
pub(super) struct Rejoin {
    block: clif::Block,
    moved: SmallVec<[Value; 8]>,
    has_result: bool,
}

impl Places {
    pub fn register(&self, value: Value) -> Option<clif::Value> {
        self.registers[value].filter(|_| self.in_register.contains(value))
    }

    pub fn clear(&mut self) {
        self.in_register.clear();
        self.stored.clear();
        self.exit_stub = None;
    }
}

impl Slots {
    pub fn new(graph: &Graph, flow: &Flow, liveness: &Liveness, row: clif::StackSlot) -> Slots {
        let (mut lives, mut block_ends) = (SecondaryMap::with_capacity(graph.nodes.len()), SecondaryMap::new());
        let mut position = 0;
        for &block in &flow.order {
            let end = position + graph[block].nodes.len() as u32 + 1;
            graph[block].params.iter().for_each(|&param| lives[param] = (position, position));
            (position + 1..).zip(&graph[block].nodes).for_each(|(at, &node)| lives[node] = (at, at));
            liveness.live_in[block].iter().for_each(|&value| lives[value].1 = end);
            (block_ends[block], position) = (end, end + 1);
        }
        let vectors = graph.nodes.keys().filter(|&value| matches!(graph[value].ty, Type::Vector(_))).collect();
        Slots { row, of_value: SecondaryMap::new(), lives, taken_until: Vec::new(), vectors, block_ends }
    }

    pub fn of(&mut self, value: Value) -> u16 {
        *self.of_value[value].get_or_insert_with(|| {
            let ((start, end), count) = (self.lives[value], 1 + usize::from(self.vectors.contains(value)));
            let free = self.taken_until.chunks(count).position(|slots| slots.iter().all(|&until| until < start));
            let free = count * free.unwrap_or(self.taken_until.len().div_ceil(count));
            self.taken_until.resize(self.taken_until.len().max(free + count), 0);
            self.taken_until[free..free + count].fill(end);
            u16::try_from(free).expect("a frame has fewer than 65536 slots")
        })
    }

    fn offset(&mut self, value: Value) -> i32 {
        i32::from(self.of(value)) << SLOT_SHIFT
    }

    /// In bytes, of the whole row.
    pub fn size(&self) -> u32 {
        (self.taken_until.len() as u32) << SLOT_SHIFT
    }
}

impl Lowerer<'_> {
    /// Finds what is live across each safepoint of the current block, and where each life ends.
    pub(super) fn scan_block(&mut self) {
        let (graph, data) = (self.graph, &self.graph[self.block]);
        let (live, lives) = (&mut self.scratch, &mut self.slots.lives);
        let mut position = self.slots.block_ends[self.block];
        let mut need = |live: &mut ValueSet, value: Value, position: u32| {
            if !graph[value].op.is_constant() && live.insert(value) {
                lives[value].1 = lives[value].1.max(position);
            }
        };
        live.clear();
        for edge in data.end.edges() {
            self.liveness.live_in[edge.target].iter().for_each(|&value| need(live, value, position));
        }
        let mut read: SmallVec<[StateId; 16]> = SmallVec::new();
        let end = (None, data.end.state(), data.end.values().collect());
        let nodes = data.nodes.iter().rev().map(|&node| (Some(node), graph[node].state, graph[node].inputs.clone()));
        for (node, state, inputs) in [end].into_iter().chain(nodes) {
            node.into_iter().for_each(|node| live.remove(node));
            for frame in state.into_iter().flat_map(|state| graph.frames(state)) {
                if read.iter().rev().take(RECENT_STATES).any(|&earlier| earlier == frame) {
                    break;
                }
                read.push(frame);
                graph.states[frame].for_each_value(|value| need(live, value, position));
            }
            if state.is_some() && node.is_some_and(|node| graph[node].op.is_safepoint()) {
                self.live_across.push(live.members().to_vec());
            }
            for input in inputs {
                // A fused condition is computed by the node after it.
                need(live, input, position + 2);
                self.last_use[input] = self.last_use[input].max(position);
            }
            position -= 1;
        }
        self.position = position;
    }

    pub(super) fn define(&mut self, value: Value, register: clif::Value) {
        self.places.registers[value] = Some(register);
        self.places.in_register.insert(value);
    }

    /// Whether it is a constant that is worth a register, because making it takes a load or a move.
    pub(super) fn is_costly_constant(&self, value: Value) -> bool {
        let node = &self.graph[value];
        matches!(node.op, Op::Object(_)) || matches!(node.op, Op::Const(_)) && node.ty.uses_float_register()
    }

    /// The value in a register.
    pub(super) fn get(&mut self, value: Value) -> clif::Value {
        self.places.register(value).unwrap_or_else(|| {
            let register = self.fetch(value);
            if !self.graph[value].op.is_constant() || self.is_costly_constant(value) {
                self.define(value, register);
            }
            register
        })
    }

    /// Makes a constant, or loads a value from its slot, without noting that it is now in a register.
    pub(super) fn fetch(&mut self, value: Value) -> clif::Value {
        let ty = machine_type(self.graph[value].ty);
        match self.graph[value].op {
            Op::Const(bits) if ty == types::F32 => self.f.ins().f32const(Ieee32::with_bits(bits as u32)),
            Op::Const(bits) if ty == types::F64 => self.f.ins().f64const(Ieee64::with_bits(bits)),
            Op::Const(bits) => self.f.ins().iconst(ty, bits as i64),
            Op::Class(class) => self.class_word(class),
            Op::Method(method) => self.symbol(Symbol::Method(method)),
            Op::Object(index) => {
                let root = self.symbol(Symbol::Root(index));
                self.f.ins().load(ty, MemFlagsData::trusted(), root, 0)
            }
            _ => {
                let offset = self.slots.offset(value);
                self.f.ins().stack_load(types::I64, ty, self.slots.row, offset)
            }
        }
    }

    pub(super) fn write_slot(&mut self, value: Value, register: clif::Value) {
        let offset = self.slots.offset(value);
        self.f.ins().stack_store(types::I64, register, self.slots.row, offset);
    }

    /// Stores the value if it is not in its slot, on a path that will not come back or will forget it.
    pub(super) fn store_aside(&mut self, value: Value) {
        if !self.graph[value].op.is_constant() && !self.places.stored.contains(value) {
            let register = self.places.register(value).expect("a live value is in a register or in its slot");
            self.write_slot(value, register);
        }
    }

    /// What lives across the safepoint that is being lowered. Each asks once.
    pub(super) fn take_live(&mut self) -> Vec<Value> {
        self.live_across.pop().expect("the block's scan has found each of its safepoints")
    }

    /// Stores what lives across the call that is being lowered, and gives that.
    pub(super) fn store_for_call(&mut self) -> Vec<Value> {
        let live = self.take_live();
        for &value in &live {
            self.store_aside(value);
            self.places.stored.insert(value);
        }
        live
    }

    pub(super) fn forget_registers(&mut self) {
        self.places.in_register.clear();
        self.places.exit_stub = None;
    }

    /// Comes before the branch to a slow path across which `live` lives. Only the references that
    /// are in use keep their registers.
    pub(super) fn new_rejoin(&mut self, live: &[Value], result: Option<clif::Type>) -> Rejoin {
        let header = self.loops.around(self.block).and_then(|looped| self.headers.get(&looped.header));
        let (mut moved, graph) = (SmallVec::<[Value; 8]>::new(), self.graph);
        for value in self.places.in_register.members().to_vec().into_iter().filter(|&it| graph[it].ty == Type::Ref) {
            let is_in_use = self.last_use[value] > self.position || header.is_some_and(|shape| shape.keeps(value));
            let is_live = graph[value].op.is_constant() || live.contains(&value);
            let is_kept_elsewhere = graph[value].op.is_constant() || self.places.stored.contains(value);
            if is_live && (is_in_use || !is_kept_elsewhere) {
                moved.push(value);
            } else {
                self.places.in_register.remove(value);
            }
        }
        let block = self.new_block();
        result
            .into_iter()
            .chain(moved.iter().map(|_| types::I64))
            .for_each(|ty| _ = self.f.append_block_param(block, ty));
        self.places.exit_stub = None;
        Rejoin { block, moved, has_result: result.is_some() }
    }

    /// Jumps there from a path on which nothing has moved or, if `reloads`, from one on which it may have.
    pub(super) fn rejoin(&mut self, rejoin: &Rejoin, result: Option<clif::Value>, reloads: bool) {
        let register =
            |&value: &Value| self.places.register(value).filter(|_| !reloads).unwrap_or_else(|| self.fetch(value));
        let args: SmallVec<[clif::Value; 8]> = result.into_iter().chain(rejoin.moved.iter().map(register)).collect();
        self.jump(rejoin.block, &args);
    }

    pub(super) fn continue_after(&mut self, rejoin: Rejoin) -> Option<clif::Value> {
        self.f.switch_to_block(rejoin.block);
        let params = self.f.block_params(rejoin.block).to_vec();
        let (result, references) = params.split_at(rejoin.has_result.into());
        rejoin.moved.iter().zip(references).for_each(|(&value, &register)| self.define(value, register));
        self.places.exit_stub = None;
        result.first().copied()
    }
}
