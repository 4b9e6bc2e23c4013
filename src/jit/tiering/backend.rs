//! From a finished graph, through Cranelift, to machine code in the cache.

use super::budget;
use super::cache::{CodeCache, Piece};
use super::failure::{self, Failure, is_stress_test};
use super::output::print;
use super::placement;
use super::samples::Samples;
use crate::jit::events;
use crate::jit::ir::{Graph, Op};
use crate::jit::lower::{self, Finished};
use crate::jit::saved::Image;
use bromo_runtime::object::{Class, Method, Root};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use rustc_hash::FxHashSet;
use std::error::Error;

/// A frame may overrun the stack's limit before it is checked, so it must fit the reserve beyond.
const LARGEST_FRAME: usize = 32 << 10;
/// From this many of Cranelift's instructions, a compilation leaves megabytes behind, and takes far longer than freeing them.
const LARGE_FUNCTION: usize = 3000;

pub struct Backend {
    pub isa: OwnedTargetIsa,
    pub cache: &'static CodeCache,
    /// It keeps its buffers for the next compilation.
    context: Context,
    has_large_buffers: bool,
}

pub struct Emitted {
    pub image: Image,
    /// Whether another run could use it.
    pub is_relocatable: bool,
    /// Cranelift's input, for a listener that wants it.
    pub listed: Option<Function>,
}

/// Machine code in the cache, which nothing can reach yet.
pub struct Placed {
    pub piece: Piece,
    /// Where it will find each of the graph's constant objects. All are still null.
    pub constants: Box<[Root]>,
    pub image: Image,
}

impl Backend {
    pub fn new(cache: &'static CodeCache) -> Result<Backend, Box<dyn Error>> {
        Ok(Backend { isa: host_isa()?, cache, context: Context::new(), has_large_buffers: false })
    }

    pub fn emit(&mut self, graph: &Graph, method: &Method, prints: bool) -> Result<Emitted, Failure> {
        let (Backend { isa, context, has_large_buffers, .. }, listener) = (self, events::listener());
        failure::begin("lowering");
        if budget::has_too_many_values(graph) {
            return Err(Failure::OverBudget(budget::TOO_MANY_VALUES));
        }
        context.clear();
        let lowered = lower::lower(graph, method, &**isa, &mut context.func, listener.is_some());
        *has_large_buffers |= context.func.dfg.num_insts() >= LARGE_FUNCTION;
        if prints {
            print(format_args!("--- {method:?} as Cranelift IR\n{}", context.func));
        }

        failure::begin("Cranelift");
        context.set_disasm(prints);
        let parameters = context.func.params.clone();
        let output = context.compile(&**isa, &mut ControlPlane::default()).map_err(|error| match error.inner {
            CodegenError::Verifier(faults) => panic!("{faults}\n{}", error.func),
            other => Failure::Refused(other.to_string()),
        })?;
        if let Some(machine_code) = &output.vcode {
            print(format_args!("--- and as machine code\n{machine_code}"));
        }
        if output.buffer.frame_layout().is_some_and(|layout| layout.frame_to_fp_offset as usize > LARGEST_FRAME) {
            return Err(Failure::OverBudget("its frame would be too large"));
        }

        let Finished { bytes, symbols, relocations, is_relocatable, is_aligned, tables, slots_below_frame } =
            lower::finish(lowered, graph, &parameters, output)
                .ok_or_else(|| Failure::Refused("this processor lacks an instruction that it needs".into()))?;
        let padding = if is_aligned { 0 } else { placement::padding(output) };
        let (classes, nodes, expected_gaps) = (named_classes(graph), graph.size(), Samples::expected_gaps(graph));
        let image =
            Image { bytes, padding, symbols, relocations, tables, slots_below_frame, classes, nodes, expected_gaps };
        // Source locations would push every line of the listing to the right.
        context.func.srclocs.clear();
        let is_listed = listener.is_some_and(|it| it.wants_listings());
        let listed = is_listed.then(|| std::mem::replace(&mut context.func, Function::new()));
        Ok(Emitted { image, is_relocatable, listed })
    }

    /// For the code of a graph with so many constant objects.
    pub fn place(&self, mut image: Image, objects: usize) -> Result<Placed, Failure> {
        let constants: Box<[Root]> = (0..objects).map(|_| Root::default()).collect();
        lower::link(&mut image.bytes, &image.relocations, &image.symbols, &constants);
        image.tables.shrink_to_fit();
        Ok(Placed { piece: self.cache.install(self.isa.clone(), &image.bytes, image.padding)?, constants, image })
    }

    /// Gives the system back what a large compilation has taken, or what any have if no more are coming.
    pub fn release_memory(&mut self, is_idle: bool) {
        if std::mem::take(&mut self.has_large_buffers) || is_idle {
            self.context = Context::new();
            // SAFETY: `malloc_trim` has no preconditions.
            unsafe { libc::malloc_trim(0) };
        }
    }
}

/// The classes that may be unloaded, and whose addresses or methods' the code or its tables hold.
fn named_classes(graph: &Graph) -> Vec<&'static Class> {
    let in_nodes = graph.nodes.values().filter_map(|node| match node.op {
        Op::Class(class) | Op::New(class) | Op::IsInitialized(class) => Some(class),
        Op::Method(method) | Op::Dispatch(method) => Some(method.class),
        Op::Removed => node.facts.class,
        _ => None,
    });
    let all = in_nodes.chain(graph.sites.values().map(|site| site.code.method.class));
    all.filter(|class| !class.unit.is_boot()).collect::<FxHashSet<_>>().into_iter().collect()
}

fn host_isa() -> Result<OwnedTargetIsa, Box<dyn Error>> {
    let mut flags = settings::builder();
    flags.set("opt_level", "none")?;
    flags.set("enable_verifier", if is_stress_test() { "true" } else { "false" })?;
    flags.set("unwind_info", "false")?;
    flags.enable("enable_pinned_reg")?;
    flags.enable("machine_code_cfg_info")?;
    flags.enable("preserve_frame_pointers")?;
    let mut host = isa::lookup(target_lexicon::Triple::host())?;
    cranelift_native::infer_native_flags(&mut host)?;
    Ok(host.finish(settings::Flags::new(flags))?)
}
