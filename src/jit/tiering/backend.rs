//! From a finished graph, through Cranelift, to machine code in the cache.

use super::budget;
use super::cache::{CodeCache, Piece};
use super::failure::{self, Failure, is_stress_test};
use super::output::print;
use super::placement;
use crate::jit::events;
use crate::jit::ir::Graph;
use crate::jit::listings::MachineCode;
use crate::jit::lower::{self, Finished};
use bromo_runtime::object::compiled::Tables;
use bromo_runtime::object::{Method, Root};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use std::error::Error;

/// A frame may overrun the stack's limit before it is checked, so it must fit the reserve beyond.
const LARGEST_FRAME: usize = 32 << 10;
/// From this many of Cranelift's instructions, a compilation leaves megabytes behind, and takes far longer than freeing them.
const LARGE_FUNCTION: usize = 3000;

pub struct Backend {
    isa: OwnedTargetIsa,
    pub cache: &'static CodeCache,
    /// It keeps its buffers for the next compilation.
    context: Context,
    has_large_buffers: bool,
}

/// Machine code that nothing can reach yet.
pub struct Emitted {
    pub piece: Piece,
    /// Where it will find each of the graph's constant objects. All are still null.
    pub constants: Box<[Root]>,
    pub tables: Tables,
    pub slots_below_frame: usize,
    /// Cranelift's input and output, for a listener that wants them.
    pub listed: Option<(Function, MachineCode)>,
}

impl Backend {
    pub fn new(cache: &'static CodeCache) -> Result<Backend, Box<dyn Error>> {
        Ok(Backend { isa: host_isa()?, cache, context: Context::new(), has_large_buffers: false })
    }

    pub fn emit(&mut self, graph: &Graph, method: &Method, prints: bool) -> Result<Emitted, Failure> {
        let (Backend { isa, cache, context, has_large_buffers }, listener) = (self, events::listener());
        failure::begin("lowering");
        if budget::has_too_many_values(graph) {
            return Err(Failure::OverBudget(budget::TOO_MANY_VALUES));
        }
        let constants: Box<[Root]> = graph.objects.iter().map(|_| Root::default()).collect();
        context.clear();
        let lowered = lower::lower(graph, method, &constants, &**isa, &mut context.func, listener.is_some());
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

        let Finished { bytes, is_aligned, mut tables, slots_below_frame } =
            lower::finish(lowered, graph, &parameters, output)
                .ok_or_else(|| Failure::Refused("this processor lacks an instruction that it needs".into()))?;
        tables.shrink_to_fit();
        if prints && cfg!(target_arch = "x86_64") {
            print(format_args!("--- and as it is installed\n{}", MachineCode(bytes.clone())));
        }
        let piece = cache.install(isa.clone(), &bytes, if is_aligned { 0 } else { placement::padding(output) })?;
        let bytes = listener.is_some_and(|it| it.wants_listings()).then_some(bytes);
        // Source locations would push every line of the listing to the right.
        context.func.srclocs.clear();
        let listed = bytes.map(|bytes| (std::mem::replace(&mut context.func, Function::new()), MachineCode(bytes)));
        Ok(Emitted { piece, constants, tables, slots_below_frame, listed })
    }

    /// Gives the system back what a large compilation has taken.
    pub fn release_memory(&mut self) {
        if std::mem::take(&mut self.has_large_buffers) {
            self.context = Context::new();
            // SAFETY: `malloc_trim` has no preconditions.
            unsafe { libc::malloc_trim(0) };
        }
    }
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
