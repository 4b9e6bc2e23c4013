//! All that compiled code knows of how the heap holds a reference: its encoding, and the barriers around it.
//!
//! A young collection does not scan the old generation, so each write of a reference *dirties the card* that holds the
//! slot, and the collector scans the dirty cards. Two kinds of write need no barrier: null points to nothing young, and
//! the object that was allocated last is itself young until the next safepoint.

use super::Lowerer;
use super::memory::heap;
use crate::jit::ir::{Access, Block, Flow, Graph, Op, Type, Value};
use bromo_runtime::object::Kind;
use bromo_runtime::object::references::{CARD_SHIFT, DIRTY_CARD, REFERENCE_SHIFT, card_table};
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
                fresh = matches!(op, Op::New(_) | Op::NewArray(_)).then_some(node);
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

impl Lowerer<'_> {
    pub(super) fn barrier(&mut self, access: Access, place: &[Value]) {
        let slot = self.address(access, place);
        let slot = self.whole_address(slot);
        let (card, table) = (self.f.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT)), card_table() as i64);
        let (address, dirty) =
            (self.f.ins().iadd_imm_s(card, table), self.f.ins().iconst(types::I8, i64::from(DIRTY_CARD)));
        self.f.ins().store(heap(), dirty, address, 0);
    }

    /// A plain load of the reference in a field or an element.
    pub(super) fn load_reference(&mut self, address: clif::Value, offset: i32) -> clif::Value {
        let stored = self.f.ins().uload32(heap(), address, offset);
        self.decode_reference(stored)
    }

    /// From the integer in memory to the object's address.
    pub(super) fn decode_reference(&mut self, stored: clif::Value) -> clif::Value {
        let wide = self.as_word(stored);
        self.f.ins().ishl_imm_u(wide, i64::from(REFERENCE_SHIFT))
    }

    pub(super) fn encode_reference(&mut self, address: clif::Value) -> clif::Value {
        let dfg = &self.f.func.dfg;
        // An address that is still in the register that it was decoded into has not moved since.
        let narrow = match dfg.value_def(address).inst().map(|inst| dfg.insts[inst]) {
            Some(clif::InstructionData::Binary { opcode: clif::Opcode::Ishl, args: [stored, _] }) => stored,
            _ => self.f.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT)),
        };
        self.f.ins().ireduce(types::I32, narrow)
    }
}
