//! All that compiled code knows of how the heap holds a reference: its encoding, and the barriers around it.
//!
//! A young collection does not scan the old generation, so each write of a reference *dirties the card* that holds the
//! slot, and the collector scans the dirty cards. Two kinds of write need no barrier: null points to nothing, and the
//! instance or short array that was allocated last is young or has dirty cards until the next safepoint.

use super::memory::heap;
use super::{Lowerer, Symbol};
use crate::jit::ir::{Access, Block, Flow, Graph, Op, Type, Value};
use bromo_runtime::heap::verdicts::DOOMING;
use bromo_runtime::interpreter::services;
use bromo_runtime::object::Kind;
use bromo_runtime::object::references::{
    CARD_SHIFT, DIRTY_CARD, LONGEST_UNGUARDED_ARRAY, REFERENCE_SHIFT, STRIPE_SHIFT, card_table, is_wide,
};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_entity::SecondaryMap;

/// The pass that puts an [`Op::Barrier`] after each write that needs one.
pub fn place_barriers(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let mut fresh_after: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    for &block in &flow.order {
        let mut ways_in = flow.predecessors[block].iter().map(|edge| fresh_after[edge.0]);
        let mut fresh = ways_in.next().flatten().filter(|&first| ways_in.all(|other| other == Some(first)));
        for node in graph.take_nodes(block) {
            graph[block].nodes.push(node);
            let (op, inputs) = graph.parts(node);
            if op.is_safepoint() {
                let is_short = |length| graph.integer(length).is_some_and(|it| it <= LONGEST_UNGUARDED_ARRAY as i64);
                let is_unguarded = matches!(op, Op::New(_)) || matches!(op, Op::NewArray(_)) && is_short(inputs[1]);
                fresh = is_unguarded.then_some(node);
            } else if let Some(access @ Access { kind: Kind::Reference, .. }) = op.access()
                && !matches!(op, Op::Load(_))
                && graph.bits(inputs[inputs.len() - 1]).is_none()
                && fresh != Some(inputs[0])
            {
                let place = op.place(inputs).to_vec();
                let barrier = graph.new_node(Op::Barrier(access), Type::Void, &place, graph[node].site);
                graph[block].nodes.push(barrier);
            }
        }
        fresh_after[block] = fresh;
    }
}

/// With narrow references the table lies low, where a store can name it, and at the same address from run to run.
pub fn fixed_card_table() -> Option<usize> {
    (!is_wide()).then(card_table)
}

impl Lowerer<'_> {
    pub(super) fn barrier(&mut self, access: Access, place: &[Value]) {
        let slot = self.address(access, place);
        let slot = self.whole_address(slot);
        let stripes = is_wide().then_some((Symbol::StripeTable, STRIPE_SHIFT));
        for (table, shift) in [(Symbol::CardTable, CARD_SHIFT)].into_iter().chain(stripes) {
            let index = self.f.ins().ushr_imm_u(slot, i64::from(shift));
            let table = match fixed_card_table() {
                Some(address) => self.word(address),
                None => self.symbol(table),
            };
            let (address, dirty) =
                (self.f.ins().iadd(index, table), self.f.ins().iconst(types::I8, i64::from(DIRTY_CARD)));
            self.f.ins().store(heap(), dirty, address, 0);
        }
    }

    /// The runtime has the last word while a concurrent cycle is clearing references.
    pub(super) fn referent(&mut self, reference: Value, loaded: Value) -> clif::Value {
        let (reference, loaded) = (self.get(reference), self.get(loaded));
        let flag = self.native(DOOMING.as_ptr() as usize);
        let is_dooming = self.read(types::I64, flag, 0);
        self.ask_if(is_dooming, services::referent, reference, loaded)
    }

    /// A plain load of the reference in a field or an element.
    pub(super) fn load_reference(&mut self, address: clif::Value, offset: i32) -> clif::Value {
        if is_wide() {
            return self.f.ins().load(types::I64, heap(), address, offset);
        }
        let stored = self.f.ins().uload32(heap(), address, offset);
        self.decode_reference(stored)
    }

    /// From the integer in memory to the object's address.
    pub(super) fn decode_reference(&mut self, stored: clif::Value) -> clif::Value {
        if is_wide() {
            return stored;
        }
        let wide = self.as_word(stored);
        self.f.ins().ishl_imm_u(wide, i64::from(REFERENCE_SHIFT))
    }

    pub(super) fn encode_reference(&mut self, address: clif::Value) -> clif::Value {
        if is_wide() {
            return address;
        }
        let dfg = &self.f.func.dfg;
        // An address that is still in the register that it was decoded into has not moved since.
        let narrow = match dfg.value_def(address).inst().map(|inst| dfg.insts[inst]) {
            Some(clif::InstructionData::Binary { opcode: clif::Opcode::Ishl, args: [stored, _] }) => stored,
            _ => self.f.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT)),
        };
        self.f.ins().ireduce(types::I32, narrow)
    }
}
