//! From Cranelift's output to the bytes that are installed, and to tables that have their offsets.

use super::leaves::link_leaf;
use super::symbols::{self, Relocation, Symbol, Symbols};
use crate::jit::ir::Graph;
use crate::jit::polish::{self, Call, Polished};
use bromo_runtime::object::compiled::{Safepoint, Tables};
use bromo_runtime::options;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::function::FunctionParameters;
use cranelift_codegen::ir::{ExternalName, SourceLoc, StackSlot};
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};

/// An instruction's source location is a scope's index, or that of a safepoint or a call with one of these bits set.
pub(super) const SAFEPOINT: u32 = 1 << 30;
pub(super) const CALL: u32 = 1 << 29;

pub struct Lowered {
    /// The safepoints are in the order in which they were lowered, and have no addresses yet.
    pub(super) tables: Tables,
    pub(super) row: StackSlot,
    /// Each with the location that it would otherwise have.
    pub(super) calls: Vec<(Call, SourceLoc)>,
    pub(super) symbols: Symbols,
    pub(super) has_ambiguous_words: bool,
    pub(super) maps_positions: bool,
}

pub struct Finished {
    pub bytes: Vec<u8>,
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
    /// Whether those are all the places at which it depends on this run's addresses.
    pub is_relocatable: bool,
    /// Its loops are where they should be if it starts at a cache line.
    pub is_aligned: bool,
    pub tables: Tables,
    pub slots_below_frame: usize,
}

/// `None` if the code calls something that has no address.
pub fn finish(
    lowered: Lowered,
    graph: &Graph,
    parameters: &FunctionParameters,
    compiled: &CompiledCode,
) -> Option<Finished> {
    let call_before = |offset: u32| lowered.call(location_before(compiled, offset)?).map(|call| call.0);
    let polished = (cfg!(target_arch = "x86_64") && options::get().jit.runs_pass(polish::NAME))
        .then(|| polish::polish(compiled.code_buffer(), &compiled.bb_starts, &call_before))
        .flatten();
    let end_of = |end: u32| polished.as_ref().map_or(Some(end), |it| it.end_of(end));
    let layout = compiled.buffer.frame_layout().expect("Cranelift describes every frame");
    let slots_below_frame = (layout.frame_to_fp_offset - layout.stackslots[lowered.row].offset) as usize;
    let (safepoints, positions) =
        (lowered.safepoints(compiled, end_of), lowered.positions(compiled, polished.as_ref()));
    let mut tables = Tables { safepoints, positions, ..lowered.tables };
    let mut bytes = polished.as_ref().map_or(compiled.code_buffer(), |it| &it.bytes).to_vec();
    let words =
        symbols::find_words(&lowered.symbols.words(), polished.as_ref()).filter(|_| !lowered.has_ambiguous_words);
    let (is_relocatable, mut relocations, mut is_aligned) =
        (words.is_some(), words.unwrap_or_default(), polished.is_some());
    for place in compiled.buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = place.target else { return None };
        let name = &parameters.user_named_funcs()[name];
        match place.kind {
            Reloc::Abs8 if name.namespace == symbols::NAMESPACE => {
                let end = end_of(place.offset + size_of::<u64>() as u32);
                relocations.extend(end.map(|end| Relocation { end, is_wide: true, symbol: name.index }));
            }
            Reloc::X86CallPCRel4 => {
                let Some(end) = end_of(place.offset + size_of::<i32>() as u32) else { continue };
                link_leaf(&graph.leaves[name.index as usize], end, &mut bytes, &mut tables)?;
                is_aligned = true;
            }
            _ => return None,
        }
    }
    let symbols = Vec::from_iter(lowered.symbols.list);
    Some(Finished { bytes, symbols, relocations, is_relocatable, is_aligned, tables, slots_below_frame })
}

/// That of the instruction that ends at an offset.
fn location_before(compiled: &CompiledCode, offset: u32) -> Option<SourceLoc> {
    let stretches = compiled.buffer.get_srclocs_sorted();
    let stretch = stretches.get(stretches.partition_point(|stretch| stretch.end < offset));
    stretch.filter(|it| it.start < offset).map(|it| it.loc)
}

impl Lowered {
    fn call(&self, location: SourceLoc) -> Option<&(Call, SourceLoc)> {
        self.calls.get((location.bits() ^ CALL) as usize)
    }

    fn beneath_call(&self, location: SourceLoc) -> SourceLoc {
        self.call(location).map_or(location, |call| call.1)
    }

    fn safepoint(&self, location: SourceLoc) -> Option<&Safepoint> {
        self.tables.safepoints.get((self.beneath_call(location).bits() ^ SAFEPOINT) as usize)
    }

    fn safepoints(&self, compiled: &CompiledCode, end_of: impl Fn(u32) -> Option<u32>) -> Vec<Safepoint> {
        let placed = |end: u32| {
            let found = self.safepoint(location_before(compiled, end)?)?;
            Some(Safepoint { return_offset: end_of(end)?, references: found.references.clone(), ..*found })
        };
        compiled.buffer.call_sites().filter_map(|call| placed(call.ret_addr)).collect()
    }

    fn positions(&self, compiled: &CompiledCode, polished: Option<&Polished>) -> Vec<(u32, u32)> {
        let stretches = if self.maps_positions { compiled.buffer.get_srclocs_sorted() } else { &[] };
        let located = stretches.iter().map(|it| (it.start, self.beneath_call(it.loc))).filter(|it| !it.1.is_default());
        let position = |(start, location): (u32, SourceLoc)| {
            let scope = self.safepoint(location).map_or(location.bits(), |it| it.scope);
            (polished.map_or(start, |it| it.start_of(start)), scope)
        };
        located.map(position).collect()
    }
}
