//! Paths, and the branches and jumps that divide and end them.

use super::{Builder, Dead, Path, Step};
use crate::jit::ir::{Block, Edge, Emit, End, Test, Value};
use bromo_runtime::code::{Operation, Pc, Switch};
use bromo_runtime::object::compiled::Reason;

impl Builder {
    pub(super) fn continue_on(&mut self, path: Path) {
        self.here = path;
        self.known.path.enter(path.block);
    }

    pub(super) fn new_block(&mut self, dominator: Block, frequency: f32) -> Block {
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
            self.known.assume(&mut self.graph, condition, holds, Test::Edge(arm.block));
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
        let first = self.code().past_probes(target);
        if matches!(self.code().operation(first), Operation::Return(_)) {
            self.set_pc(first);
            return self.instruction();
        }
        if index > current {
            self.arrive(index);
            return Err(Dead);
        }
        self.jump_back(index)
    }
}
