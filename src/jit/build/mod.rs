//! Turns register code into the SSA form, inlining on the way.
//!
//! The builder runs a method in the abstract: its registers hold [`Value`]s. It folds and numbers
//! values as it goes, because a constant or a class found now decides what a later call inlines.
//! What the profile has never seen becomes a guard.
#![forbid(unsafe_code)]

mod calls;
mod constants;
mod control;
mod copies;
mod entry;
mod errands;
mod exceptions;
mod handles;
mod inlining;
mod intrinsics;
mod merges;
mod objects;
mod plan;
mod profile;
mod receivers;
mod register_arrays;
mod returns;
mod run_data;
mod stand_ins;
mod states;
mod tape;
mod terms;
mod texts;
mod unsafe_access;
mod vectors;

pub use constants::Dependencies;
pub use tape::{Halt, Tape};
pub use terms::{Effort, Guess, HotCall, Place, Terms};

use super::ir::{Alias, Block, Emit, End, Expression, Graph, Known, Op, Site, SiteId, StateId, Type, Value};
use bromo_runtime::code::{Condition, Operand, Operation, Pc, Register, Trouble};
use bromo_runtime::interpreter;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Code, Kind};
use bromo_runtime::thread::Thread;
use exceptions::Exception;
use merges::{Arrival, Header};
use plan::Plan;
use profile::Profile;
use register_arrays::RegisterArrays;
use rustc_hash::{FxHashMap, FxHashSet};
use states::Resume;
use std::rc::Rc;

/// The path that was being built has ended.
struct Dead;

type Step<T = ()> = Result<T, Dead>;

struct Builder {
    t: &'static Thread,
    graph: Graph,
    known: Known,
    dependencies: Dependencies,
    plans: FxHashMap<*const Code, Rc<Plan>>,
    /// The code whose profile is on the tape.
    taped_profiles: FxHashSet<*const Code>,
    tape: Tape,
    /// The method being compiled, and then each one that is being inlined.
    frames: Vec<Activation>,
    here: Path,
    terms: Terms,
    /// Whether escape analysis will have work.
    has_allocated: bool,
    /// What was last stored in each field of a new object, and what each load of one probably gives.
    stored_in_new: FxHashMap<(Value, i32), Value>,
    likely_values: FxHashMap<Value, Value>,
}

/// An open block, at whose end building can go on.
#[derive(Clone, Copy)]
struct Path {
    block: Block,
    frequency: f32,
    resume: Option<Resume>,
}

/// A path on which a call has returned.
struct Outcome {
    path: Path,
    result: Option<Value>,
}

struct Activation {
    code: &'static Code,
    plan: Rc<Plan>,
    entry: Block,
    /// The frequency at which a call in it counts as hot enough for most callees.
    usual_frequency: f32,
    /// The block of the plan that is being built.
    planned: usize,
    pc: Pc,
    registers: Vec<Option<Value>>,
    arrays: Option<RegisterArrays>,
    caller: Option<SiteId>,
    /// Made for `pc` when first needed.
    site: Option<SiteId>,
    during_call: Option<StateId>,
    /// By block of the plan.
    arrivals: Vec<Vec<Arrival>>,
    headers: FxHashMap<usize, Header>,
    returns: Vec<Outcome>,
    throws: Vec<(Path, Exception)>,
}

pub struct Built {
    pub graph: Graph,
    pub dependencies: Dependencies,
    pub tape: Tape,
}

/// Only a tape that is played back can make it fail.
/// Reads the heap, so the thread is running; the handles in the result belong to its current scope.
pub fn build(
    t: &'static Thread,
    code: &'static Code,
    loop_entry: Option<Pc>,
    terms: &Terms,
    tape: Tape,
    wants_events: bool,
) -> Result<Built, Halt> {
    let mut builder = Builder {
        t,
        graph: Graph::new(code, loop_entry.unwrap_or(0), wants_events),
        known: Known::default(),
        dependencies: Dependencies::default(),
        plans: FxHashMap::default(),
        taped_profiles: FxHashSet::default(),
        tape,
        frames: Vec::new(),
        here: Path { block: Graph::ENTRY, frequency: 1.0, resume: None },
        terms: terms.clone(),
        has_allocated: false,
        stored_in_new: FxHashMap::default(),
        likely_values: FxHashMap::default(),
    };
    builder.known.path.enter(Graph::ENTRY);
    builder.graph.presumed_troubles = terms.troubles();
    let profile = builder.taped_profile(code, |_| Profile::of(code)).ok_or(Halt::Changed)?;
    builder.push_frame(code, Rc::new(Plan::new(code, loop_entry, terms, profile)), None);
    match loop_entry {
        None => builder.take_parameters(code.method),
        Some(pc) => builder.take_over_frame(pc),
    }
    builder.pausing(Op::Poll { is_entry: true }, Type::Void, &[]);
    loop_entry.into_iter().for_each(|header| builder.expect_arrays(header));
    if terms.effort == Effort::RegistersInArrays {
        builder.move_registers_to_arrays();
    }
    builder.run();
    let Builder { graph, dependencies, tape, .. } = builder;
    tape.outcome().map(|()| Built { graph, dependencies, tape })
}

/// The instructions that a compilation on these terms would build.
pub fn planned_instructions(code: &Code, loop_entry: Option<Pc>, terms: &Terms) -> impl Iterator<Item = Pc> {
    Plan::new(code, loop_entry, terms, Profile::of(code)).blocks.into_iter().flat_map(|block| block.pcs)
}

impl Builder {
    fn prunes(&self) -> bool {
        self.terms.allow(Guess::Branches)
    }

    fn push_frame(&mut self, code: &'static Code, plan: Rc<Plan>, caller: Option<SiteId>) {
        let usual_frequency = self.frames.last().map_or(plan.peak.sqrt(), |caller| caller.usual_frequency);
        self.frames.push(Activation {
            code,
            entry: self.here.block,
            usual_frequency,
            planned: 0,
            pc: *plan.blocks[0].pcs.start(),
            registers: vec![None; code.register_count],
            arrays: None,
            caller,
            site: None,
            during_call: None,
            arrivals: plan.blocks.iter().map(|_| Vec::new()).collect(),
            headers: FxHashMap::default(),
            returns: Vec::new(),
            throws: Vec::new(),
            plan,
        });
    }

    /// Builds the whole of the youngest frame's method.
    fn run(&mut self) {
        self.arrive(0);
        let plan = self.frame().plan.clone();
        for (index, planned) in plan.blocks.iter().enumerate() {
            // The collector must not wait for a whole compilation.
            self.t.poll();
            let _: Step = self.enter_planned(index).and_then(|()| {
                for pc in planned.pcs.clone() {
                    self.set_pc(pc);
                    self.instruction()?;
                }
                self.go_to(planned.pcs.end() + 1)
            });
        }
    }

    fn instruction(&mut self) -> Step {
        let (code, pc) = (self.code(), self.frame().pc);
        if matches!(code.operation(pc), Operation::Probe) {
            return Ok(());
        }
        if self.tape.is_playing() && self.is_linked() && !interpreter::link_ahead(self.t, code, pc) {
            self.tape.halt(Halt::Unlinked);
        }
        if self.tape.is_halted() {
            return Err(Dead);
        }
        self.load_input_registers();
        if self.is_errand() {
            return self.errand();
        }
        if let Operation::NewArray { length } = code.operation(pc) {
            self.check_array_length(self.get(length))?;
        }
        let result = match code.operation(pc) {
            Operation::Move(register) => self.get(register),
            Operation::Const(bits) => {
                // Only a dynamic constant names an entry of the pool.
                self.dependencies.has_run_data |= code.instruction(pc).c != 0;
                self.operand(Operand::Constant(bits), code.note(pc).result)
            }
            Operation::Unary(unary, input) => self.unary(unary, self.get(input)),
            Operation::Binary(binary, left, right) => {
                let right = self.operand(right, binary.right_operand());
                if binary.is_division() {
                    let is_not_zero = self.compare_with(Condition::Ne, right, 0);
                    self.check(is_not_zero, Reason::ZeroDivisor, &[])?;
                }
                self.binary(binary, self.get(left), right)
            }
            Operation::If { condition, kind, left, right, target } => {
                let right = self.operand(right, kind);
                let is_taken = self.compare(condition, self.get(left), right);
                return self.branch(is_taken, target);
            }
            Operation::Goto(target) => return self.go_to(target),
            Operation::Switch(key, switch) => return self.switch(self.get(key), switch),
            Operation::Return(register) => return self.leave_method(register.map(|register| self.get(register))),
            Operation::Throw(register) => return self.throw(self.get(register)),
            Operation::Invoke(arguments) => return self.invoke(arguments),
            other => match self.object_instruction(other)? {
                Some(result) => result,
                None => return Ok(()),
            },
        };
        self.set_result(Some(result));
        Ok(())
    }

    fn frame(&self) -> &Activation {
        &self.frames[self.frames.len() - 1]
    }

    fn frame_mut(&mut self) -> &mut Activation {
        self.frames.last_mut().expect("the root frame is never popped")
    }

    fn code(&self) -> &'static Code {
        self.frame().code
    }

    fn has_trouble(&self, trouble: Trouble) -> bool {
        (self.graph.presumed_troubles | self.frame().plan.profile.troubles(self.frame().pc)).intersects(trouble)
    }

    /// Whether the current instruction was, when its profile was taken.
    fn is_linked(&self) -> bool {
        self.frame().plan.profile.is_linked(self.frame().pc)
    }

    fn set_pc(&mut self, pc: Pc) {
        let frame = self.frame_mut();
        (frame.pc, frame.site, frame.during_call) = (pc, None, None);
    }

    fn get(&self, register: Register) -> Value {
        self.frame().registers[usize::from(register)].expect("verified code writes a register before it reads it")
    }

    fn set(&mut self, register: Register, value: Value) {
        self.frame_mut().registers[usize::from(register)] = Some(value);
    }

    fn set_result(&mut self, result: Option<Value>) {
        if let Some((register, value)) = self.code().result_register(self.frame().pc).zip(result) {
            self.set(register, value);
            self.store_register(register, value);
        }
    }

    fn operand(&mut self, operand: Operand, kind: Kind) -> Value {
        match operand {
            Operand::Register(register) => self.get(register),
            Operand::Constant(bits) if kind.size() == 8 => self.bits(Type::of(kind), bits),
            Operand::Constant(bits) => self.bits(Type::of(kind), (bits as u32).into()),
        }
    }

    fn site(&mut self) -> SiteId {
        self.site_of(self.frames.len() - 1)
    }

    fn site_of(&mut self, depth: usize) -> SiteId {
        let frame = &mut self.frames[depth];
        let site = Site { code: frame.code, pc: frame.pc, caller: frame.caller };
        *frame.site.get_or_insert_with(|| self.graph.sites.push(site))
    }

    fn push_node(&mut self, op: Op, ty: Type, inputs: &[Value], state: Option<StateId>) -> Value {
        let site = self.site();
        let node = self.graph.new_node(op, ty, inputs, site);
        self.graph[node].state = state;
        self.known.place(&mut self.graph, self.here.block, node);
        node
    }

    fn end_block(&mut self, end: End) -> Dead {
        self.graph[self.here.block].end = end;
        Dead
    }
}

impl Emit for Builder {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn view(&self, value: Value) -> Value {
        self.known.view(&self.graph, value)
    }

    fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let is_immutable = matches!(op, Op::Load(access) if matches!(access.alias, Alias::Final(_)))
            && self.frames.iter().all(|frame| frame.code.method.name != "<init>");
        if !op.is_pure() && !is_immutable {
            return self.push_node(op, ty, inputs, None);
        }
        let expression = Expression::new(&self.graph, op, inputs, 0);
        match self.known.find(&expression) {
            Some(found) => self.known.truth(found).map_or(found, |holds| self.int(holds.into())),
            None => {
                let node = self.push_node(op, ty, inputs, None);
                self.known.remember(expression, node);
                node
            }
        }
    }
}
