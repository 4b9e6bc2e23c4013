//! The addresses in machine code. Each is a *symbol*, with a list of its places, so that the code can serve another run.
//!
//! Cranelift leaves room for a symbol, and says where. But on x86_64 a class's word fits into a comparison or a store,
//! where it puts only plain numbers. So there the word is one, and is found again among the immediates and the constants.

use super::Lowerer;
use crate::jit::polish::Polished;
use bromo_runtime::arch;
use bromo_runtime::object::references::{card_table, stripe_table};
use bromo_runtime::object::{Class, Method, Root};
use cranelift_codegen::ir::{self as clif, ExternalName, InstBuilder, InstructionData, types};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// Of Cranelift's names. The leaves have the other.
pub(super) const NAMESPACE: u32 = 1;
const HAS_IMMEDIATE_CLASSES: bool = cfg!(target_arch = "x86_64");

/// Saved code names classes and methods in another way.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol<K = &'static Class, M = &'static Method> {
    Class(K),
    Method(M),
    /// Where the code keeps the graph's constant object with this number.
    Root(u32),
    /// A function or a variable.
    Native(usize),
    InterpreterEntry,
    CardTable,
    StripeTable,
}

/// One use of a symbol.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Relocation {
    /// Where its bytes end.
    pub end: u32,
    pub is_wide: bool,
    /// In the list of symbols.
    pub symbol: u32,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub list: IndexSet<Symbol, FxBuildHasher>,
    /// How many of the function's integer constants are classes' words.
    immediate_classes: usize,
}

impl Symbol {
    fn address(self, roots: &[Root]) -> usize {
        match self {
            Symbol::Class(class) => class.word() as usize,
            Symbol::Method(method) => method.address(),
            Symbol::Root(index) => std::ptr::from_ref(&roots[index as usize]).addr(),
            Symbol::Native(address) => address,
            Symbol::InterpreterEntry => arch::interpreter_entry(),
            Symbol::CardTable => card_table(),
            Symbol::StripeTable => stripe_table(),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn symbol(&mut self, symbol: Symbol) -> clif::Value {
        let name = clif::UserExternalName::new(NAMESPACE, self.symbols.list.insert_full(symbol).0 as u32);
        let name = ExternalName::User(self.f.func.declare_imported_user_function(name));
        let data = clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let global = self.f.create_global_value(data);
        self.f.ins().symbol_value(types::I64, global)
    }

    pub(super) fn native(&mut self, address: usize) -> clif::Value {
        self.symbol(Symbol::Native(address))
    }

    pub(super) fn class_word(&mut self, class: &'static Class) -> clif::Value {
        if !HAS_IMMEDIATE_CLASSES {
            let address = self.symbol(Symbol::Class(class));
            return self.f.ins().ireduce(types::I32, address);
        }
        self.symbols.list.insert(Symbol::Class(class));
        self.symbols.immediate_classes += 1;
        self.f.ins().iconst(types::I32, i64::from(class.word()))
    }
}

impl Symbols {
    /// The classes that may be among the immediates, sorted by their words, with their places in the list.
    pub(super) fn words(&self) -> Vec<(u32, u32)> {
        let word = |(symbol, number): (&Symbol, u32)| match symbol {
            Symbol::Class(class) if HAS_IMMEDIATE_CLASSES => Some((class.word(), number)),
            _ => None,
        };
        let mut words = Vec::from_iter(self.list.iter().zip(0..).filter_map(word));
        words.sort_unstable();
        words
    }

    /// Whether the function has another number that could be taken for one of those words, even once it is negated.
    pub(super) fn are_ambiguous_in(&self, function: &clif::Function) -> bool {
        let words = self.words();
        let is_word = |number: i64| words.binary_search_by_key(&(number as u32), |word| word.0).is_ok();
        let instructions = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
        let numbers = instructions.filter_map(|instruction| match function.dfg.insts[instruction] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits()),
            InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits() as i64),
            _ => None,
        });
        let constants = function.dfg.constants.iter().map(|(_, bytes)| bytes).chain(function.dfg.immediates.values());
        let constants = constants.filter_map(|bytes| bytes.as_slice().first_chunk());
        let numbers = numbers.chain(constants.map(|&bytes| u32::from_le_bytes(bytes).into()));
        numbers.filter(|&it| is_word(it) || is_word(it.wrapping_neg())).count() != self.immediate_classes
    }
}

/// The places of the classes' words. None if one may lie elsewhere than in an immediate or a constant.
pub(super) fn find_words(words: &[(u32, u32)], polished: Option<&Polished>) -> Option<Vec<Relocation>> {
    if words.is_empty() {
        return Some(Vec::new());
    }
    let polished = polished?;
    let is_in_class = |number: u32| words.iter().any(|word| number.wrapping_sub(word.0) < size_of::<Class>() as u32);
    let place = |&(end, number): &(u32, u32)| {
        let found = words.binary_search_by_key(&number, |word| word.0).ok()?;
        Some(Relocation { end, is_wide: false, symbol: words[found].1 })
    };
    let has_others = polished.other_numbers.iter().any(|&number| is_in_class(number));
    (!has_others).then(|| polished.immediates.iter().filter_map(place).collect())
}

/// Puts this run's addresses into the code.
pub fn link(code: &mut [u8], relocations: &[Relocation], symbols: &[Symbol], roots: &[Root]) {
    for &Relocation { end, is_wide, symbol } in relocations {
        let (code, address) = (&mut code[..end as usize], symbols[symbol as usize].address(roots) as u64);
        let mut put = |bytes: &[u8]| code[end as usize - bytes.len()..].copy_from_slice(bytes);
        match is_wide {
            _ if cfg!(target_arch = "aarch64") => put_moves(code, address),
            true => put(&address.to_le_bytes()),
            false => put(&(address as u32).to_le_bytes()),
        }
    }
}

/// Cranelift has made a load, a jump and the eight bytes that they load and skip. Moves are quicker, and as long.
fn put_moves(code: &mut [u8], address: u64) {
    const MOVZ: u32 = 0xd280_0000;
    const MOVK: u32 = 0xf280_0000;
    const NOP: u32 = 0xd503_201f;
    let words = code.last_chunk_mut::<16>().expect("a symbol has its room").as_chunks_mut::<4>().0;
    let register = u32::from(words[0][0] & 31);
    for (part, word) in (0..).zip(words) {
        let bits = u32::from((address >> (16 * part)) as u16);
        let with = |opcode: u32| opcode | part << 21 | bits << 5 | register;
        *word = match (part, bits) {
            (0, _) => with(MOVZ),
            (_, 0) => NOP,
            _ => with(MOVK),
        }
        .to_le_bytes();
    }
}
