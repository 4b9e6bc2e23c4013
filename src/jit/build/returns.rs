//! Leaving a method, and going on after a call that has returned on several paths.

use super::merges::Arrival;
use super::{Builder, Dead, Outcome, Step};
use crate::jit::ir::{Emit, End, Op, Type, Value};
use bromo_runtime::arch::ORDERED_STORES;
use bromo_runtime::code::Operation;

/// The instruction after a call is built once for each path on which that returns, up to this many.
const MOST_PATHS_KEPT_APART: usize = 8;

impl Builder {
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

    /// At the end of a constructor, which freezes the final fields and all that they lead to.
    fn freeze_final_fields(&mut self) {
        let (code, class) = (self.code(), self.code().method.class);
        let has_finals = || class.fields().iter().any(|field| field.is_final() && !field.is_static());
        if ORDERED_STORES || code.method.name != "<init>" || !has_finals() {
            return;
        }
        let keeps_receiver = (0..code.instructions.len()).all(|pc| code.result_register(pc as _) != Some(0));
        match self.frame().registers[0].filter(|_| keeps_receiver) {
            Some(receiver) => self.append(Op::Publish, Type::Void, &[receiver]),
            None => self.append(Op::Fence { full: false }, Type::Void, &[]),
        };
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
        let (stays_apart, mut arrivals) = (self.next_instruction_tells_apart(&outcomes), Vec::new());
        let next = if stays_apart { self.code().past_probes(self.frame().pc + 1) } else { self.frame().pc + 1 };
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
        let next = code.past_probes(frame.pc + 1);
        frame.plan.blocks[frame.planned].pcs.contains(&next)
            && outcomes.len() <= MOST_PATHS_KEPT_APART
            && match code.operation(next) {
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
