//! Where paths meet: the registers that differ between them become a block's parameters.

use super::plan::PlannedLoop;
use super::{Builder, Dead, Path, Step};
use crate::jit::ir::{Block, Edge, Emit, End, Facts, Op, Type, Value, Values};
use bromo_runtime::code::Register;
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
        if let Some(heads) = &planned.heads {
            self.start_loop(index, heads)?;
        }
        Ok(())
    }

    /// The paths that come back are not built yet, so every register that the loop writes becomes a parameter.
    fn start_loop(&mut self, index: usize, heads: &PlannedLoop) -> Step {
        let live = self.code().live_before(self.frame().pc);
        let varies = |&register: &Register| heads.assigned.as_ref().is_none_or(|assigned| assigned.contains(register));
        let registers: Vec<Register> = live.iter().filter(varies).collect();
        let args: Values = registers.iter().map(|&it| self.copy_of_vector(self.get(it))).collect::<Step<_>>()?;
        self.allow_allocation();
        let dominator = if heads.assigned.is_some() { self.here.block } else { self.frame().entry };
        let frequency = self.here.frequency * heads.trips;
        let block = self.new_block(dominator, frequency);
        for (&register, &arg) in registers.iter().zip(&args) {
            let param = self.graph.new_param(block, self.graph[arg].ty);
            self.set(register, param);
        }
        let first: Vec<(Register, Facts)> =
            registers.iter().zip(&args).map(|(&it, &arg)| (it, self.facts(arg))).collect();
        self.end_block(End::Jump(Edge { target: block, args }));
        self.continue_on(Path { block, frequency, resume: None });
        self.frame_mut().headers.insert(index, Header { block, registers });
        self.pausing(Op::Poll { is_entry: false }, Type::Void, &[]);
        first.into_iter().try_for_each(|(register, facts)| self.keep_species(register, facts))
    }

    /// Ends the path by a jump to the loop that the plan's block `index` heads.
    pub(super) fn jump_back(&mut self, index: usize) -> Step {
        self.allow_allocation();
        let Some(header) = self.frame().headers.get(&index) else { return self.exit(Reason::Unreached) };
        let edge = Edge { target: header.block, args: header.registers.iter().map(|&it| self.get(it)).collect() };
        Err(self.end_block(End::Jump(edge)))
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
            *merged = values.map(|values| self.merged_value(block, &values, &mut edges));
        }
        paths().zip(edges).for_each(|(path, edge)| self.graph[path.block].end = End::Jump(edge));
        let resume = first.resume.filter(|_| paths().all(|path| path.resume == first.resume));
        self.continue_on(Path { block, frequency, resume });
        self.frame_mut().registers = registers;
        Ok(())
    }

    /// One value for all of `values`, which come to `block` each by its edge.
    fn merged_value(&mut self, block: Block, values: &[Value], edges: &mut [Edge]) -> Value {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        // What a cast on only some of the paths has found out does not hold here.
        let root = self.graph.root(values[0]);
        if values.contains(&root) && values.iter().all(|&value| self.graph.root(value) == root) {
            return root;
        }
        edges.iter_mut().zip(values).for_each(|(edge, &value)| edge.args.push(value));
        let param = self.graph.new_param(block, self.graph[values[0]].ty);
        self.graph[param].facts = Facts::of_param(&self.graph, values);
        self.graph[param].is_truth = values.iter().all(|&value| self.graph.is_truth(value));
        param
    }
}
