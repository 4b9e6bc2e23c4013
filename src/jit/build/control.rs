//! Branches, merges, loops and returns.

use super::{Builder, Dead, Outcome, Path, Step};
use crate::jit::ir::{Block, Edge, Emit, End, Facts, Op, Type, Value, Values};
use bromo_runtime::code::{Operation, Pc, Register, Switch};
use bromo_runtime::object::compiled::Reason;

/// A path that waits for the others that lead to the same place.
pub(super) struct Arrival {
    pub path: Path,
    pub registers: Vec<Option<Value>>,
}

/// A loop's first block, and the registers that its parameters stand for.
pub(super) struct Header {
    block: Block,
    registers: Vec<Register>,
}

impl Builder {
    pub(super) fn continue_on(&mut self, path: Path) {
        self.here = path;
        self.known.path.enter(path.block);
    }

    fn new_block(&mut self, dominator: Block, frequency: f32) -> Block {
        let block = self.graph.new_block(frequency);
        self.known.path.add(block, Some(dominator));
        block
    }

    fn arm(&mut self, from: Path, probability: f32) -> Path {
        let frequency = from.frequency * probability;
        Path { block: self.new_block(from.block, frequency), frequency, ..from }
    }

    /// Gives the paths on which the condition holds and fails, as far as they are possible.
    pub(super) fn split(&mut self, condition: Value, probability: f32) -> [Option<Path>; 2] {
        let from = self.here;
        if let Some(bits) = self.graph.bits(condition) {
            return [bits != 0, bits == 0].map(|is_possible| is_possible.then_some(from));
        }
        let arms = [(true, probability), (false, 1.0 - probability)].map(|(holds, share)| {
            let arm = self.arm(from, share);
            self.continue_on(arm);
            self.known.assume(&self.graph, condition, holds);
            arm
        });
        self.graph[from.block].end = End::Branch { condition, edges: arms.map(|arm| Edge::to(arm.block)), probability };
        arms.map(Some)
    }

    /// Builds on `path` with `body`, which ends it, and leaves the frame as it was.
    pub(super) fn aside(&mut self, path: Option<Path>, body: impl FnOnce(&mut Builder) -> Step) {
        if let Some(path) = path {
            let (pc, registers) = (self.frame().pc, self.frame().registers.clone());
            self.continue_on(path);
            let _ = body(self);
            self.set_pc(pc);
            self.frame_mut().registers = registers;
        }
    }

    /// The share of a way out of the current block; `None` if it is left out.
    pub(super) fn planned_share(&self, target: Pc) -> Option<f32> {
        let frame = self.frame();
        Some(frame.plan.blocks[frame.planned].successor(target)?.probability)
    }

    pub(super) fn branch(&mut self, is_taken: Value, target: Pc) -> Step {
        let next = self.frame().pc + 1;
        match (self.planned_share(target), self.planned_share(next)) {
            (None, None) => self.exit(Reason::Unreached),
            _ if target == next => self.go_to(next),
            (Some(_), None) => self.guard(is_taken, Reason::Unreached).and_then(|()| self.go_to(target)),
            (None, Some(_)) => {
                let is_not_taken = self.not(is_taken);
                self.guard(is_not_taken, Reason::Unreached).and_then(|()| self.go_to(next))
            }
            (Some(taken), Some(not_taken)) => {
                let [yes, no] = self.split(is_taken, taken / (taken + not_taken));
                self.aside(yes, |builder| builder.go_to(target));
                self.continue_on(no.ok_or(Dead)?);
                self.go_to(next)
            }
        }
    }

    pub(super) fn switch(&mut self, key: Value, switch: &Switch) -> Step {
        if let Some(key) = self.graph.integer(key) {
            let target = switch.case(key as i32).target;
            return if self.planned_share(target).is_some() {
                self.go_to(target)
            } else {
                self.exit(Reason::Unreached)
            };
        }
        // The cases that are left out share one edge, and the default's edge comes last.
        let way = |index: usize| Some(switch.cases[index].target).filter(|&pc| self.planned_share(pc).is_some());
        let default = way(switch.keys.len());
        let mut ways: Vec<Option<Pc>> = (0..switch.keys.len()).map(way).filter(|&it| it != default).collect();
        ways.sort_unstable();
        ways.dedup();
        let edge_of = |(index, &key): (usize, &i32)| Some((key, ways.binary_search(&way(index)).ok()?));
        let cases = switch.keys.iter().enumerate().filter_map(edge_of).collect();
        ways.push(default);
        let (from, mut edges) = (self.here, Vec::new());
        for way in ways {
            let arm = self.arm(from, way.and_then(|pc| self.planned_share(pc)).unwrap_or(0.0));
            edges.push(Edge::to(arm.block));
            self.aside(Some(arm), |builder| match way {
                Some(target) => builder.go_to(target),
                None => builder.exit(Reason::Unreached),
            });
        }
        self.graph[from.block].end = End::Switch { key, cases, edges };
        Err(Dead)
    }

    /// Ends the path by a jump to a successor in the plan.
    pub(super) fn go_to(&mut self, target: Pc) -> Step {
        let (plan, current) = (self.frame().plan.clone(), self.frame().planned);
        self.set_pc(target);
        let Some(index) = plan.blocks[current].successor(target).map(|successor| successor.block) else {
            return self.exit(Reason::Unlinked);
        };
        // Returning from each path keeps their results apart for the caller to branch on.
        if matches!(self.code().operation(target), Operation::Return(_)) {
            return self.instruction();
        }
        if index > current {
            self.arrive(index);
            return Err(Dead);
        }
        self.allow_allocation();
        let Some(header) = self.frame().headers.get(&index) else { return self.exit(Reason::Unreached) };
        let edge = Edge { target: header.block, args: header.registers.iter().map(|&it| self.get(it)).collect() };
        Err(self.end_block(End::Jump(edge)))
    }

    pub(super) fn arrive(&mut self, index: usize) {
        let arrival = Arrival { path: self.here, registers: self.frame().registers.clone() };
        self.frame_mut().arrivals[index].push(arrival);
    }

    pub(super) fn enter_planned(&mut self, index: usize) -> Step {
        let plan = self.frame().plan.clone();
        let (planned, arrivals) = (&plan.blocks[index], std::mem::take(&mut self.frame_mut().arrivals[index]));
        self.frame_mut().planned = index;
        self.set_pc(*planned.pcs.start());
        self.merge(arrivals)?;
        let Some(heads) = &planned.heads else { return Ok(()) };

        self.allow_allocation();
        let live = self.code().live_before(self.frame().pc);
        let varies = |&register: &Register| heads.assigned.as_ref().is_none_or(|assigned| assigned.contains(register));
        let registers: Vec<Register> = live.iter().filter(varies).collect();
        let dominator = if heads.assigned.is_some() { self.here.block } else { self.frame().entry };
        let frequency = self.here.frequency * heads.trips;
        let block = self.new_block(dominator, frequency);
        let args: Values = registers.iter().map(|&register| self.get(register)).collect();
        for (&register, &arg) in registers.iter().zip(&args) {
            let param = self.graph.new_param(block, self.graph[arg].ty);
            self.set(register, param);
        }
        self.end_block(End::Jump(Edge { target: block, args }));
        self.continue_on(Path { block, frequency, resume: None });
        self.frame_mut().headers.insert(index, Header { block, registers });
        self.pausing(Op::Poll { is_entry: false }, Type::Void, &[]);
        Ok(())
    }

    /// Joins paths that have reached the frame's pc.
    pub(super) fn merge(&mut self, mut arrivals: Vec<Arrival>) -> Step {
        if self.has_allocated && arrivals.len() > 1 {
            for arrival in &mut arrivals {
                self.here = arrival.path;
                self.frame_mut().registers.clone_from(&arrival.registers);
                self.allow_allocation();
                arrival.path = self.here;
            }
        }
        let Arrival { path: first, mut registers } = arrivals.pop().ok_or(Dead)?;
        if arrivals.is_empty() {
            self.continue_on(first);
            self.frame_mut().registers = registers;
            return Ok(());
        }
        arrivals.push(Arrival { path: first, registers: registers.clone() });
        let paths = || arrivals.iter().map(|arrival| arrival.path);
        let dominator = paths().fold(first.block, |common, path| self.known.path.common_dominator(common, path.block));
        let frequency = paths().map(|path| path.frequency).sum();
        let block = self.new_block(dominator, frequency);
        let mut edges = vec![Edge::to(block); arrivals.len()];
        let live = self.code().live_before(self.frame().pc);
        for (register, merged) in registers.iter_mut().enumerate() {
            let values: Option<Values> = match live.contains(register as Register) {
                true => arrivals.iter().map(|arrival| arrival.registers[register]).collect(),
                false => None,
            };
            *merged = values.map(|values| {
                if values.iter().all(|&value| value == values[0]) {
                    return values[0];
                }
                edges.iter_mut().zip(&values).for_each(|(edge, &value)| edge.args.push(value));
                let param = self.graph.new_param(block, self.graph[values[0]].ty);
                let objects = || values.iter().filter(|&&value| self.graph.bits(value).is_none());
                let facts = objects().map(|&value| self.graph[value].facts).reduce(Facts::or).unwrap_or_default();
                let is_non_null = facts.is_non_null && objects().count() == values.len();
                self.graph[param].facts = Facts { is_non_null, ..facts };
                param
            });
        }
        paths().zip(edges).for_each(|(path, edge)| self.graph[path.block].end = End::Jump(edge));
        let resume = first.resume.filter(|_| paths().all(|path| path.resume == first.resume));
        self.continue_on(Path { block, frequency, resume });
        self.frame_mut().registers = registers;
        Ok(())
    }

    pub(super) fn leave_method(&mut self, result: Option<Value>) -> Step {
        self.freeze_final_fields();
        if self.frames.len() == 1 {
            self.allow_escape(result.as_slice());
            return Err(self.end_block(End::Return(result)));
        }
        let path = self.here;
        self.frame_mut().returns.push(Outcome { path, result });
        Err(Dead)
    }

    /// Goes on after the call at the frame's pc, which ran `frequency` times.
    pub(super) fn after_call(&mut self, mut outcomes: Vec<Outcome>, frequency: f32) -> Step {
        let total: f32 = outcomes.iter().map(|outcome| outcome.path.frequency).sum();
        let even_share = 1.0 / outcomes.len() as f32;
        for Outcome { path, .. } in &mut outcomes {
            path.frequency = frequency * if total > 0.0 { path.frequency / total } else { even_share };
            self.graph[path.block].frequency = path.frequency;
        }
        if let [only] = &outcomes[..] {
            self.continue_on(only.path);
            self.set_result(only.result);
            return Ok(());
        }
        let next = self.frame().pc + 1;
        let (stays_apart, mut arrivals) = (self.next_instruction_tells_apart(&outcomes), Vec::new());
        let waiting: Vec<usize> = self.frame().arrivals.iter().map(Vec::len).filter(|_| stays_apart).collect();
        for outcome in outcomes {
            self.aside(Some(outcome.path), |builder| {
                builder.set_result(outcome.result);
                builder.set_pc(next);
                if stays_apart {
                    return builder.instruction();
                }
                arrivals.push(Arrival { path: builder.here, registers: builder.frame().registers.clone() });
                Ok(())
            });
        }
        if stays_apart {
            self.restore_planned_frequencies(&waiting, frequency);
        }
        self.set_pc(next);
        self.merge(arrivals)
    }

    /// Whether the next instruction returns, or branches on a result that is sometimes a constant.
    fn next_instruction_tells_apart(&self, outcomes: &[Outcome]) -> bool {
        let (code, frame) = (self.code(), self.frame());
        let is_constant = |outcome: &Outcome| outcome.result.is_some_and(|it| self.graph.bits(it).is_some());
        frame.plan.blocks[frame.planned].pcs.contains(&(frame.pc + 1))
            && outcomes.len() <= 8
            && match code.operation(frame.pc + 1) {
                Operation::Return(_) => true,
                Operation::If { left, .. } => {
                    code.result_register(frame.pc) == Some(left) && outcomes.iter().any(is_constant)
                }
                _ => false,
            }
    }

    /// The callee's profile mixes all its callers, so this method's own branch counts are better.
    fn restore_planned_frequencies(&mut self, waiting: &[usize], frequency: f32) {
        let Some(frame) = self.frames.last_mut() else { return };
        let forward = || frame.plan.blocks[frame.planned].successors.iter().filter(|it| it.block > frame.planned);
        if forward().all(|successor| frame.arrivals[successor.block].len() > waiting[successor.block]) {
            for successor in forward() {
                let new = &mut frame.arrivals[successor.block][waiting[successor.block]..];
                let total = new.iter().map(|arrival| arrival.path.frequency).sum::<f32>().max(f32::MIN_POSITIVE);
                for Arrival { path, .. } in new {
                    path.frequency = path.frequency / total * frequency * successor.probability;
                    self.graph[path.block].frequency = path.frequency;
                }
            }
        }
    }
}
