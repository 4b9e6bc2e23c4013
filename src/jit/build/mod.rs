//! Turns register code into the SSA form, inlining on the way.
//!
//! The builder runs a method in the abstract: its registers hold [`Value`]s. It folds and numbers
//! values as it goes, because a constant or a class found now decides what a later call inlines.
//! What the profile has never seen becomes a guard.
//!
//! Guards share a state until the next side effect. The interpreter then starts a little early and
//! repeats work that nobody can observe, and the machine code keeps far fewer values for it.
#![forbid(unsafe_code)]

mod calls;
mod constants;
mod control;
mod exceptions;
mod inlining;
mod intrinsics;
mod objects;
mod plan;
mod unsafe_access;

pub use constants::Dependencies;

use super::ir::{Block, Emit, End, Facts, Graph, Known, Op, Site, SiteId, State, StateId, Type, Value, Values};
use bromo_runtime::code::{Condition, Operand, Operation, Pc, Register, RegisterSet};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Code, Kind, Method};
use bromo_runtime::thread::Thread;
use control::{Arrival, Header};
use exceptions::Exception;
use plan::Plan;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// After this many failed compilations of a method, its branches' profiles are no longer trusted.
const SETBACKS_BEFORE_NO_PRUNING: u32 = 3;

/// The path that was being built has ended.
struct Dead;

type Step<T = ()> = Result<T, Dead>;

struct Builder {
    t: &'static Thread,
    graph: Graph,
    known: Known,
    dependencies: Dependencies,
    plans: FxHashMap<&'static Method, Rc<Plan>>,
    /// The method being compiled, and then each one that is being inlined.
    frames: Vec<Activation>,
    here: Path,
    setbacks: u32,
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

/// A state since which nothing has had a side effect.
#[derive(Clone, Copy, PartialEq)]
struct Resume {
    state: StateId,
    /// It cannot name an object that was allocated by this value or a later one.
    first_unseen: Value,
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
    /// The block of the plan that is being built.
    planned: usize,
    pc: Pc,
    registers: Vec<Option<Value>>,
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

/// Reads the heap, so the thread is running; the handles in the result belong to its current scope.
pub fn build(
    t: &'static Thread,
    code: &'static Code,
    loop_entry: Option<Pc>,
    wants_events: bool,
) -> (Graph, Dependencies) {
    let setbacks = code.tier.lock().setbacks;
    let mut builder = Builder {
        t,
        graph: Graph::new(code.method, loop_entry.unwrap_or(0), wants_events),
        known: Known::default(),
        dependencies: Dependencies::default(),
        plans: FxHashMap::default(),
        frames: Vec::new(),
        here: Path { block: Graph::ENTRY, frequency: 1.0, resume: None },
        setbacks,
        has_allocated: false,
        stored_in_new: FxHashMap::default(),
        likely_values: FxHashMap::default(),
    };
    builder.known.path.enter(Graph::ENTRY);
    let plan = Rc::new(Plan::new(code, loop_entry, builder.prunes()));
    builder.push_frame(code, plan, None);
    match loop_entry {
        None => builder.take_parameters(code.method),
        Some(pc) => builder.take_over_frame(pc),
    }
    builder.pausing(Op::Poll { is_entry: true }, Type::Void, &[]);
    builder.run();
    (builder.graph, builder.dependencies)
}

impl Builder {
    fn prunes(&self) -> bool {
        self.setbacks < SETBACKS_BEFORE_NO_PRUNING
    }

    fn push_frame(&mut self, code: &'static Code, plan: Rc<Plan>, caller: Option<SiteId>) {
        self.frames.push(Activation {
            code,
            entry: self.here.block,
            planned: 0,
            pc: *plan.blocks[0].pcs.start(),
            registers: vec![None; code.register_count],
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

    fn take_parameters(&mut self, method: &'static Method) {
        let receiver = (!method.is_static()).then(|| match method.class.is_interface() {
            true => Facts::NON_NULL,
            false => Facts::instance_or_null(method.class).and(Facts::NON_NULL),
        });
        let declared = bromo_runtime::classfile::descriptor::parameters(method.descriptor);
        let facts = receiver.into_iter().chain(declared.map(|it| constants::declared_facts(method.class, it)));
        for (register, (&kind, facts)) in (0..).zip(method.parameters.iter().zip(facts)) {
            let param = self.graph.new_param(Graph::ENTRY, Type::of(kind));
            self.graph[param].facts = facts;
            self.set(register, param);
        }
    }

    fn take_over_frame(&mut self, header: Pc) {
        let (code, frame) = (self.code(), self.graph.new_param(Graph::ENTRY, Type::Long));
        let kinds = register_kinds(code, header);
        for register in code.live_before(header).iter() {
            let value = self.append(Op::Register(register), Type::of(kinds[usize::from(register)]), &[frame]);
            self.set(register, value);
        }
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
        let ty = Type::of(code.note(pc).result);
        let result = match code.operation(pc) {
            Operation::Move(register) => self.get(register),
            Operation::Const(bits) => {
                self.bits(ty, if matches!(ty, Type::Int | Type::Float) { bits & 0xffff_ffff } else { bits })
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

    fn has_trouble(&self, trouble: bromo_runtime::code::Trouble) -> bool {
        self.code().note(self.frame().pc).has(trouble)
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
        }
    }

    fn operand(&mut self, operand: Operand, kind: Kind) -> Value {
        match operand {
            Operand::Register(register) => self.get(register),
            Operand::Constant(bits) if kind.size() == 8 => self.bits(Type::of(kind), bits),
            Operand::Constant(bits) => self.bits(Type::of(kind), bits & 0xffff_ffff),
        }
    }

    fn site(&mut self) -> SiteId {
        self.site_of(self.frames.len() - 1)
    }

    fn site_of(&mut self, depth: usize) -> SiteId {
        let frame = &mut self.frames[depth];
        let site = Site { method: frame.code.method, pc: frame.pc, caller: frame.caller };
        *frame.site.get_or_insert_with(|| self.graph.sites.push(site))
    }

    fn new_state(&mut self, depth: usize, live: RegisterSet) -> StateId {
        let (site, caller) = (self.site_of(depth), depth.checked_sub(1).map(|outer| self.state_during(outer)));
        let values = &self.frames[depth].registers;
        let registers = live.iter().filter_map(|register| Some((register, values[usize::from(register)]?))).collect();
        self.graph.states.push(State { site, caller, registers, removed: Vec::new() })
    }

    /// The state of a frame whose instruction has begun, and will return or throw.
    fn state_during(&mut self, depth: usize) -> StateId {
        let Activation { code, pc, during_call, .. } = self.frames[depth];
        let state = during_call.unwrap_or_else(|| self.new_state(depth, code.live_across(pc)));
        *self.frames[depth].during_call.insert(state)
    }

    /// A state from which the interpreter would get here. The current instruction has had no effect yet.
    fn resume_state(&mut self) -> StateId {
        let resume = self.here.resume.unwrap_or_else(|| {
            let state = self.new_state(self.frames.len() - 1, self.code().live_before(self.frame().pc));
            Resume { state, first_unseen: self.graph.nodes.next_key() }
        });
        self.here.resume.insert(resume).state
    }

    fn push_node(&mut self, op: Op, ty: Type, inputs: &[Value], state: Option<StateId>) -> Value {
        let site = self.site();
        let node = self.graph.new_node(op, ty, inputs, site);
        self.graph[node].state = state;
        self.graph[self.here.block].nodes.push(node);
        node
    }

    /// Lets escape analysis allocate here.
    fn allow_allocation(&mut self) {
        if self.has_allocated {
            let state = self.resume_state();
            self.push_node(Op::Resume, Type::Void, &[], Some(state));
        }
    }

    /// Comes before a node through which any of these might escape.
    fn allow_escape(&mut self, values: &[Value]) {
        let may_be_new = |node: &super::ir::Node| {
            node.ty == Type::Ref
                && matches!(node.op, Op::New(_) | Op::NewArray(_) | Op::Box(_) | Op::Param | Op::Load(_))
        };
        if values.iter().any(|&value| may_be_new(&self.graph[value])) {
            self.allow_allocation();
        }
    }

    /// Adds a node that may exit, after which the interpreter does its work again.
    fn pausing(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        self.has_allocated |= matches!(op, Op::New(_) | Op::NewArray(_) | Op::Box(_));
        let state = self.resume_state();
        self.push_node(op, ty, inputs, Some(state))
    }

    /// Adds a node that must not run twice.
    fn effect(&mut self, op: Op, ty: Type, inputs: &[Value], state: Option<StateId>) -> Value {
        self.allow_escape(inputs);
        self.here.resume = None;
        self.push_node(op, ty, inputs, state)
    }

    fn end_block(&mut self, end: End) -> Dead {
        self.graph[self.here.block].end = end;
        Dead
    }

    fn exit<T>(&mut self, reason: Reason) -> Step<T> {
        let (state, site) = (self.resume_state(), self.site());
        Err(self.end_block(End::Exit { reason, state, site }))
    }

    fn guard(&mut self, condition: Value, reason: Reason) -> Step {
        match self.graph.bits(condition) {
            Some(0) => return self.exit(reason),
            Some(_) => {}
            None => {
                self.pausing(Op::Guard(reason), Type::Void, &[condition]);
                self.known.assume(&self.graph, condition, true);
            }
        }
        Ok(())
    }
}

impl Emit for Builder {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn facts(&self, value: Value) -> Facts {
        self.known.facts(&self.graph, value)
    }

    fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let is_immutable = matches!(op, Op::Load(access) if matches!(access.alias, super::ir::Alias::Final(_)))
            && self.frames.iter().all(|frame| frame.code.method.name != "<init>");
        if !op.is_pure() && !is_immutable {
            return self.push_node(op, ty, inputs, None);
        }
        let expression = (op, Values::from_slice(inputs), 0);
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

/// The kind of each register at `goal`. Verified code agrees with itself, so any one path there tells.
fn register_kinds(code: &Code, goal: Pc) -> Vec<Kind> {
    let mut came_from: Vec<Option<(Pc, bool)>> = vec![None; code.instructions.len()];
    let mut pending = vec![0];
    while let Some(pc) = pending.pop() {
        let mut reach = |next: Pc, by_exception| {
            if next != 0 && came_from[next as usize].is_none() {
                came_from[next as usize] = Some((pc, by_exception));
                pending.push(next);
            }
        };
        code.for_each_successor(pc, |next| reach(next, false));
        code.handlers(pc).iter().for_each(|handler| reach(handler.target, true));
    }
    let mut kinds = vec![Kind::Void; code.register_count];
    let writes = std::iter::successors(came_from[goal as usize], |&(pc, _)| came_from[pc as usize]).filter_map(
        |(pc, by_exception)| match by_exception {
            true => Some((code.first_stack_register, Kind::Reference)),
            false => Some((code.result_register(pc)?, code.note(pc).result)),
        },
    );
    for (register, kind) in writes.chain((0..).zip(code.method.parameters.iter().copied())) {
        let latest = &mut kinds[usize::from(register)];
        *latest = if *latest == Kind::Void { kind } else { *latest };
    }
    kinds
}
