//! Turns the SSA form into Cranelift IR, and makes the tables through which the runtime reads a frame.
//!
//! The last few [passes](super::passes) are here too. After them, each node becomes its instructions and no more.
//!
//! Cranelift selects instructions and allocates registers. Its own optimiser is off: our passes have
//! put each operation where it belongs, and it knows nothing of a collector that moves objects.
#![forbid(unsafe_code)]

mod allocation;
mod arithmetic;
mod calls;
mod conditions;
mod edges;
mod ends;
mod erase;
mod exits;
mod finish;
mod fuse;
mod leaves;
mod locks;
mod memory;
mod metadata;
mod places;
mod recheck;
mod references;
mod switches;
mod symbols;
mod vectors;

pub use erase::erase_proofs;
pub use finish::{Finished, Lowered, finish};
pub use fuse::fuse_conditions;
pub use recheck::recheck_accesses;
pub use references::{fixed_card_table, place_barriers};
pub use symbols::{Relocation, Symbol, link};

use super::ir::{Block, End, Flow, Graph, Liveness, Loops, Op, StateId, Type, Value, ValueSet};
use super::polish::Call;
use bromo_runtime::object::compiled::{Reason, Tables};
use bromo_runtime::object::{Kind, Method};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_entity::{EntitySet, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The platform's argument registers, but none that a callee must keep: no register lives across a call.
const JAVA: CallConv = CallConv::Winch;

/// A block goes out of line if it runs this rarely, against its loop or the method.
const COLD_SHARE: f32 = 0.01;
/// The same, against its branch, for a block that is all of one way.
const RARE_ARM_SHARE: f32 = 0.25;
/// Keeps the shares of paths defined where none is expected to run.
const LEAST_FREQUENCY: f32 = 1e-9;

struct Lowerer<'a> {
    graph: &'a Graph,
    flow: &'a Flow,
    loops: &'a Loops,
    liveness: Liveness,
    is_cold: EntitySet<Block>,
    f: FunctionBuilder<'a>,
    symbols: symbols::Symbols,
    result: Type,
    maps_positions: bool,

    block: Block,
    places: places::Places,
    slots: places::Slots,
    /// What is live across each of the block's safepoints that are still to come, last first.
    live_across: Vec<Vec<Value>>,
    position: u32,
    /// The last place in the current block at which code, not a frame state, uses each value.
    last_use: SecondaryMap<Value, u32>,
    scratch: ValueSet,
    arrivals: SecondaryMap<Block, Vec<edges::Arrival>>,
    headers: FxHashMap<Block, edges::Shape>,

    tables: Tables,
    scopes: exits::Scopes,
    calls: Vec<(Call, clif::SourceLoc)>,
    /// The blocks that call the interpreter, without and with a call's result.
    exit_blocks: [Option<clif::Block>; 2],
    signatures: FxHashMap<(CallConv, SmallVec<[clif::Type; 8]>, Type), clif::SigRef>,
}

fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int | Type::Class => types::I32,
        Type::Float => types::F32,
        Type::Double => types::F64,
        Type::Void | Type::Proof | Type::Long | Type::Ref | Type::Address => types::I64,
        Type::Vector(Kind::Byte) => types::I8X16,
        Type::Vector(Kind::Short) => types::I16X8,
        Type::Vector(Kind::Int) => types::I32X4,
        Type::Vector(Kind::Float) => types::F32X4,
        Type::Vector(Kind::Double) => types::F64X2,
        Type::Vector(_) => types::I64X2,
    }
}

fn signature(convention: CallConv, params: impl IntoIterator<Item = clif::Type>, result: Type) -> Signature {
    let returns = (result != Type::Void).then(|| AbiParam::new(machine_type(result))).into_iter().collect();
    Signature { params: params.into_iter().map(AbiParam::new).collect(), returns, call_conv: convention }
}

/// Fills `function`, which is empty.
pub fn lower(
    graph: &Graph,
    method: &Method,
    isa: &dyn TargetIsa,
    function: &mut clif::Function,
    maps_positions: bool,
) -> Lowered {
    let (flow, result) = (Flow::of(graph), Type::of(method.result));
    let (loops, liveness) = (Loops::of(graph, &flow), Liveness::of(graph, &flow, |_| true));
    let params = graph[Graph::ENTRY].params.iter().map(|&param| machine_type(graph[param].ty));
    function.signature = signature(JAVA, [types::I64].into_iter().chain(params), result);
    let row = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, places::ROW_SHIFT));
    let mut context = FunctionBuilderContext::new();
    let mut lowerer = Lowerer {
        is_cold: cold_blocks(graph, &flow, &loops),
        slots: places::Slots::new(graph, &flow, &liveness, row),
        graph,
        flow: &flow,
        loops: &loops,
        liveness,
        f: FunctionBuilder::new(function, &mut context),
        symbols: Default::default(),
        result,
        maps_positions,
        block: Graph::ENTRY,
        places: Default::default(),
        live_across: Vec::new(),
        position: 0,
        last_use: SecondaryMap::new(),
        scratch: Default::default(),
        arrivals: SecondaryMap::new(),
        headers: Default::default(),
        tables: Tables::default(),
        scopes: Default::default(),
        calls: Vec::new(),
        exit_blocks: [None; 2],
        signatures: Default::default(),
    };
    lowerer.enter_function();
    for &block in &flow.order {
        lowerer.lower_block(block);
    }
    lowerer.fill_exit_blocks();
    lowerer.f.func.sized_stack_slots[row].size = lowerer.slots.size();
    lowerer.f.seal_all_blocks();
    lowerer.f.finalize(isa.frontend_config());
    let Lowerer { tables, calls, symbols, .. } = lowerer;
    Lowered { has_ambiguous_words: symbols.are_ambiguous_in(function), tables, row, calls, symbols, maps_positions }
}

fn cold_blocks(graph: &Graph, flow: &Flow, loops: &Loops) -> EntitySet<Block> {
    let mut cold = EntitySet::new();
    for &block in &flow.order[1..] {
        let usual = loops.around(block).map_or(1.0, |looped| graph[looped.header].frequency);
        if matches!(graph[block].end, End::Exit { .. })
            || graph[block].frequency < COLD_SHARE * usual
            || is_rare_arm(graph, flow, block)
            || flow.dominator(block).is_some_and(|above| {
                cold.contains(above) && loops.around(above).is_none_or(|it| loops.contains(it, block))
            })
        {
            cold.insert(block);
        }
    }
    cold
}

/// Whether it is the whole of a branch's unusual way, which the usual one would otherwise have to jump over.
fn is_rare_arm(graph: &Graph, flow: &Flow, block: Block) -> bool {
    let (&[(source, edge)], End::Jump(onward)) = (&flow.predecessors[block][..], &graph[block].end) else {
        return false;
    };
    matches!(graph[source].end, End::Branch { .. })
        && graph.edge_frequency(source, edge) < RARE_ARM_SHARE * graph[source].frequency
        && !flow.is_header(onward.target)
        && flow.dominator(onward.target) == Some(source)
}

impl Lowerer<'_> {
    fn enter_function(&mut self) {
        let entry = self.f.create_block();
        self.f.append_block_params_for_function_params(entry);
        self.f.switch_to_block(entry);
        // Cranelift stores locations relative to the first.
        self.f.func.params.ensure_base_srcloc(clif::SourceLoc::new(0));
        for (&param, register) in self.graph[Graph::ENTRY].params.iter().zip(self.f.block_params(entry)[1..].to_vec()) {
            self.define(param, register);
        }
    }

    fn lower_block(&mut self, block: Block) {
        self.block = block;
        if block != Graph::ENTRY {
            self.enter_block();
        }
        self.scan_block();
        for &node in &self.graph[block].nodes {
            self.position += 1;
            if self.maps_positions {
                self.locate(self.graph[node].site);
            }
            if !self.graph[node].is_fused
                && let Some(register) = self.node(node)
            {
                self.define(node, register);
            }
        }
        self.leave_block();
    }

    fn node(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        match node.op {
            Op::Guard(reason) => self.guard(value, reason),
            Op::Poll { is_entry } => self.poll(value, is_entry),
            Op::Lock => self.lock(value),
            Op::Unlock => self.unlock(value),
            Op::Store(access) => self.store(access, &node.inputs),
            Op::Fence { full } => self.fence(full),
            Op::Publish => self.fence(false),
            Op::Throw => self.throw(node.inputs[0]),
            Op::Barrier(access) => self.barrier(access, &node.inputs),
            Op::KeepAlive => {}
            Op::Call { catches } => return self.call(value, catches),
            Op::Service { service, catches } => return self.service(value, service, catches),
            _ => return Some(self.compute(value)),
        }
        None
    }

    fn compute(&mut self, value: Value) -> clif::Value {
        let (node, ty) = (&self.graph[value], machine_type(self.graph[value].ty));
        let inputs = &node.inputs[..];
        match node.op {
            Op::Unary(operation) => self.unary(operation, ty, inputs[0]),
            Op::Binary(operation) => self.binary(operation, ty, inputs[0], inputs[1]),
            Op::Lanes(operation, _) => self.lanewise(operation, ty, inputs),
            Op::Lane(number) => self.lane(inputs[0], number),
            Op::Leaf(index) => self.call_leaf(index, inputs),
            Op::Compare(_)
            | Op::Not
            | Op::IsSubtype
            | Op::InstanceOf { .. }
            | Op::IsInitialized(_)
            | Op::EndedAbruptly => {
                let truth = self.truth_of(value);
                self.f.ins().uextend(types::I32, truth)
            }
            Op::Load(access) => self.load(access, node.ty, inputs),
            Op::CompareAndSwap(access) | Op::GetAndAdd(access) | Op::GetAndSet(access) => {
                self.atomic(node.op, access, inputs)
            }
            Op::New(_) | Op::NewArray(_) => self.allocate(value),
            Op::Box(field) => self.boxed(value, field.0),
            Op::Routine(routine) => self.routine(value, routine),
            Op::Catch => self.catch(value),
            Op::Referent => self.referent(inputs[0], inputs[1]),
            Op::ClassOf
            | Op::Length
            | Op::Mirror
            | Op::Mirrored
            | Op::Component
            | Op::ElementKind
            | Op::ArrayClass
            | Op::Dispatch(_)
            | Op::CurrentThread
            | Op::ThreadNow { .. }
            | Op::IdentityHash
            | Op::Register(_) => self.read_metadata(node.op, ty, inputs),
            _ => self.simple(node.op, ty, inputs),
        }
    }

    fn state_of(&self, node: Value) -> StateId {
        self.graph[node].state.expect("the graph's checker requires a state here")
    }

    /// A new block, out of line if the current one is.
    fn new_block(&mut self) -> clif::Block {
        if self.is_cold.contains(self.block) { self.new_cold_block() } else { self.f.create_block() }
    }

    fn new_cold_block(&mut self) -> clif::Block {
        let block = self.f.create_block();
        self.f.set_cold_block(block);
        block
    }

    fn jump(&mut self, target: clif::Block, args: &[clif::Value]) {
        let args: SmallVec<[clif::BlockArg; 8]> = args.iter().map(|&arg| arg.into()).collect();
        self.f.ins().jump(target, &args);
    }

    /// Goes `away` if the condition holds, and otherwise on in a new block. Cranelift lays out a
    /// branch's second target first.
    fn leave_if(&mut self, condition: clif::Value, away: clif::Block) {
        let next = self.new_block();
        self.f.ins().brif(condition, away, &[], next, &[]);
        self.f.switch_to_block(next);
    }

    fn word(&mut self, value: usize) -> clif::Value {
        self.f.ins().iconst(types::I64, value as i64)
    }

    fn guard(&mut self, node: Value, reason: Reason) {
        let (fails, passes) = (self.new_cold_block(), self.new_block());
        self.branch_on(self.graph[node].inputs[0], false, fails, passes);
        self.f.switch_to_block(fails);
        self.exit(self.state_of(node), reason, self.graph[node].site, None);
        self.f.switch_to_block(passes);
        self.stress(node, reason, None);
    }
}
