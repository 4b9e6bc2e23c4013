//! Machine code that is not yet at an address, with all that installing it takes.

use crate::jit::build::Place;
use crate::jit::ir::Inventory;
use crate::jit::lower::{Relocation, Symbol};
use bromo_runtime::object::compiled::Tables;
use bromo_runtime::object::{Class, Code, Method};
use bromo_runtime::saved::executable;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Image<C = &'static Code, K = &'static Class, M = &'static Method> {
    pub bytes: Vec<u8>,
    /// How many bytes of its first cache line to leave empty.
    pub padding: usize,
    pub symbols: Vec<Symbol<K, M>>,
    pub relocations: Vec<Relocation>,
    pub tables: Tables<C, K>,
    pub slots_below_frame: usize,
    /// Those that may be unloaded, and that it names.
    pub classes: Vec<K>,
    /// The size of its graph.
    pub nodes: usize,
    /// For each watched call, the nodes that the profile expects to run from one time to the next.
    pub expected_gaps: Vec<(Place, f32)>,
}

/// It names everything by its place in the [`Inventory`] of a graph with this digest.
#[derive(Serialize, Deserialize)]
pub struct SavedImage {
    digest: u128,
    image: Image<usize, usize, SavedMethod>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SavedMethod {
    Listed(usize),
    /// One that a pass has selected.
    Declared {
        class: usize,
        index: u16,
    },
}

impl<C, K, M> Image<C, K, M> {
    fn renamed<D, L, N>(
        self,
        code: impl Fn(C) -> Option<D>,
        class: impl Fn(K) -> Option<L>,
        method: impl Fn(M) -> Option<N>,
        native: impl Fn(usize) -> Option<usize>,
    ) -> Option<Image<D, L, N>> {
        let Image { bytes, padding, symbols, relocations, tables, slots_below_frame, classes, nodes, expected_gaps } =
            self;
        let symbol = |symbol| match symbol {
            Symbol::Class(own) => class(own).map(Symbol::Class),
            Symbol::Method(own) => method(own).map(Symbol::Method),
            Symbol::Native(own) => native(own).map(Symbol::Native),
            Symbol::Root(index) => Some(Symbol::Root(index)),
            Symbol::InterpreterEntry => Some(Symbol::InterpreterEntry),
            Symbol::CardTable => Some(Symbol::CardTable),
            Symbol::StripeTable => Some(Symbol::StripeTable),
        };
        let symbols = symbols.into_iter().map(symbol).collect::<Option<_>>()?;
        let (tables, classes) =
            (tables.renamed(code, &class)?, classes.into_iter().map(&class).collect::<Option<_>>()?);
        Some(Image { bytes, padding, symbols, relocations, tables, slots_below_frame, classes, nodes, expected_gaps })
    }
}

impl SavedImage {
    /// None if it names something that a later run could not find, such as a function of the JDK's.
    pub fn new(image: Image, inventory: &Inventory) -> Option<SavedImage> {
        let (executable, class) = (executable::extent(), |class: &Class| inventory.classes.get_index_of(class));
        let method = |method: &'static Method| {
            inventory.methods.get_index_of(method).map(SavedMethod::Listed).or_else(|| {
                method.class.methods().get(usize::from(method.index)).filter(|&declared| declared == method)?;
                Some(SavedMethod::Declared { class: class(method.class)?, index: method.index })
            })
        };
        let image = image.renamed(
            |code| inventory.codes.get_index_of(&std::ptr::from_ref(code)),
            class,
            method,
            |address| executable.contains(&address).then(|| address - executable.start),
        )?;
        Some(SavedImage { digest: inventory.digest, image })
    }

    /// None if it is the code of another graph.
    pub fn for_graph(self, inventory: &Inventory) -> Option<Image> {
        let class = |number| inventory.classes.get_index(number).copied();
        let method = |method| match method {
            SavedMethod::Listed(number) => inventory.methods.get_index(number).copied(),
            SavedMethod::Declared { class: number, index } => class(number)?.methods().get(usize::from(index)),
        };
        let code = |number| inventory.codes.get_index(number).map(|entry| *entry.1);
        let image = (self.digest == inventory.digest).then_some(self.image)?;
        image.renamed(code, class, method, |offset| executable::base().checked_add(offset))
    }
}
