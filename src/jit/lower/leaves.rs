//! Calls to a graph's [`Leaf`]s, which are then placed after the method's machine code.

use super::{Lowerer, signature};
use crate::jit::ir::{Leaf, Type, Value};
use bromo_runtime::object::compiled::{CODE_ALIGNMENT, Tables};
use cranelift_codegen::ir::{self as clif, ExternalName, InstBuilder, StackSlotData, StackSlotKind, types};
use cranelift_codegen::isa::CallConv;

/// `int3`
const PADDING: u8 = 0xcc;

impl Lowerer<'_> {
    /// Gives the address of the leaf's block.
    pub(super) fn call_leaf(&mut self, index: u32, inputs: &[Value]) -> clif::Value {
        let (leaf, (range, further)) = (&self.graph.leaves[index as usize], inputs.split_at(2));
        let size = leaf.result_bytes.max(Leaf::offset_of_argument(further.len()) as usize);
        let slot = self.f.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size as u32, 4));
        for (number, &input) in further.iter().enumerate().filter(|&(number, input)| !further[..number].contains(input))
        {
            let value = self.get(input);
            let is_float = self.graph[input].ty.uses_float_register();
            let word = if is_float { value } else { self.as_word(value) };
            self.f.ins().stack_store(types::I64, word, slot, Leaf::offset_of_argument(number));
        }
        let name =
            ExternalName::User(self.f.func.declare_imported_user_function(clif::UserExternalName::new(0, index)));
        let signature = self.f.import_signature(signature(CallConv::SystemV, [types::I64; 3], Type::Void));
        let leaf = self.f.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false });
        let args = [self.f.ins().stack_addr(types::I64, slot, 0), self.get(range[0]), self.get(range[1])];
        self.f.ins().call(leaf, &args);
        self.f.ins().stack_addr(types::I64, slot, 0)
    }
}

/// Appends a leaf, whose call ends at `end`.
pub(super) fn link_leaf(leaf: &Leaf, end: u32, code: &mut Vec<u8>, tables: &mut Tables) -> Option<()> {
    let start = code.len().next_multiple_of(CODE_ALIGNMENT);
    code.resize(start, PADDING);
    code.extend(&leaf.code);
    *code[..end as usize].last_chunk_mut()? = (start as u32 - end).to_le_bytes();
    // A profile counts the leaf's time at its call.
    let position = tables.positions.iter().rfind(|position| position.0 < end);
    tables.positions.extend(position.map(|position| (start as u32, position.1)));
    Some(())
}
