//! Verification by type inference (JVMS 4.10.2): a data-flow analysis for code without stack maps.
//!
//! A frame is kept wherever paths join, and the code after it is run again whenever a new path
//! widens it. Types only widen, so this ends. A subroutine is analysed once for all its callers;
//! `ret` then gives each caller back its own types for the locals that the subroutine left alone.

use super::effects::{Action, local_use};
use super::frame::{Frame, Subroutine};
use super::method::{Catches, Marks, MethodVerifier};
use super::types::{Type, Types};
use super::{MAX_STORED_TYPES, Verified, invalid, malformed, require};
use crate::classfile::opcode::{self, JSR, JSR_W};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Default)]
struct Flow {
    frames: FxHashMap<usize, Frame>,
    /// The joins whose frames have changed since the code after them was run.
    pending: BTreeSet<usize>,
    stored_types: usize,
    /// By a subroutine's entry: each `jsr` to it, with the instruction after that.
    callers: FxHashMap<usize, Vec<(usize, usize)>>,
    /// By a subroutine's entry: its one `ret`.
    exits: FxHashMap<usize, usize>,
}

impl MethodVerifier<'_, '_> {
    pub fn infer(&mut self) -> Verified {
        self.find_instructions()?;
        let mut flow = self.find_joins()?;
        if self.code.handlers().any(|row| row.handler == 0) {
            return Err(malformed("An exception handler is at the method's entry"));
        }
        let catches = self.read_catches()?;
        flow.merge(self.types, 0, &self.frame, None)?;
        // Sweeping forward visits most code after all the paths to it.
        while let Some(&start) = flow.pending.range(self.bci..).next().or(flow.pending.first()) {
            flow.pending.remove(&start);
            self.frame = Frame { changed: true, ..flow.frames[&start].clone() };
            self.bci = start;
            self.run_to_join(&mut flow, &catches)?;
        }
        Ok(())
    }

    /// Also checks every instruction's operands.
    fn find_joins(&mut self) -> Verified<Flow> {
        let code = self.code.bytecode;
        let mut flow = Flow::default();
        while self.bci < code.len() {
            let (bci, next) = (self.bci, self.next_bci());
            self.check_operands()?;
            for target in opcode::targets(code, bci) {
                require!(self.is_instruction(target), "Illegal target {} of a jump", target as isize);
                self.marks[target] |= Marks::JOIN;
                if matches!(code[bci], JSR | JSR_W) {
                    flow.callers.entry(target).or_default().push((bci, next));
                }
            }
            // What follows a subroutine depends on the frames at both its call and its return.
            if matches!(code[bci], JSR | JSR_W) || self.returning_subroutine_local().is_some() {
                self.marks[bci] |= Marks::JOIN;
            }
            self.bci = next;
        }
        self.code.handlers().for_each(|row| self.marks[usize::from(row.handler)] |= Marks::JOIN);
        self.bci = 0;
        Ok(flow)
    }

    /// The local that the current instruction returns through, if it is a `ret`.
    fn returning_subroutine_local(&self) -> Option<usize> {
        local_use(self.instruction()).filter(|local| local.action == Action::Return).map(|local| local.index)
    }

    fn run_to_join(&mut self, flow: &mut Flow, catches: &Catches) -> Verified {
        let code = self.code.bytecode;
        loop {
            self.flow_to_handlers(flow, catches)?;
            self.execute()?;
            if let Some(local) = self.returning_subroutine_local() {
                return self.leave_subroutine(flow, local);
            }
            for target in opcode::targets(code, self.bci) {
                if matches!(code[self.bci], JSR | JSR_W) {
                    self.enter_subroutine(flow, target)?;
                }
                flow.merge(self.types, target, &self.frame, None)?;
            }
            if !opcode::falls_through(code, self.bci) {
                return Ok(());
            }
            let next = self.next_bci();
            require!(next < code.len(), "Control flow falls off the end of the code");
            if self.marks[next].contains(Marks::JOIN) {
                return flow.merge(self.types, next, &self.frame, None);
            }
            self.bci = next;
        }
    }

    fn flow_to_handlers(&mut self, flow: &mut Flow, catches: &Catches) -> Verified {
        let has_news = self.take_news_for_handlers();
        // An object whose constructor has thrown is neither fresh nor initialised, so it is unusable.
        let spoiled = self.object_to_construct().filter(|object| self.frame.locals.contains(object)).map(|object| {
            let mut frame = self.frame.clone();
            frame.replace(object, Type::Top);
            frame
        });
        if has_news || spoiled.is_some() {
            for catch in catches.covering(self.bci) {
                require!(self.code.max_stack > 0, "Operand stack overflow in an exception handler");
                flow.merge(self.types, catch.handler, spoiled.as_ref().unwrap_or(&self.frame), Some(catch.exception))?;
            }
        }
        Ok(())
    }

    fn enter_subroutine(&mut self, flow: &mut Flow, entry: usize) -> Verified {
        require!(self.frame.subroutines.iter().all(|outer| outer.entry != entry), "Recursive call to a subroutine");
        forget_new_objects(&mut self.frame);
        self.frame.subroutines.push(Subroutine { entry, touched: Vec::new() });
        // This caller's frame is new, so the return must be redone even if the subroutine's is not.
        flow.pending.extend(flow.exits.get(&entry));
        Ok(())
    }

    fn leave_subroutine(&mut self, flow: &mut Flow, local: usize) -> Verified {
        let address = self.frame.local(local);
        let depth = self
            .frame
            .subroutines
            .iter()
            .position(|subroutine| address == Type::ReturnAddress(subroutine.entry as u32));
        let depth = depth.ok_or_else(|| invalid("Return from a subroutine that is not running"))?;
        forget_new_objects(&mut self.frame);
        let Subroutine { entry, touched } = self.frame.subroutines.swap_remove(depth);
        self.frame.subroutines.truncate(depth);
        require!(*flow.exits.entry(entry).or_insert(self.bci) == self.bci, "A subroutine has more than one ret");
        for (call, next) in flow.callers[&entry].clone() {
            require!(next < self.code.bytecode.len(), "Control flow falls off the end of the code");
            let Some(caller) = flow.frames.get(&call) else { continue };
            let source = |index| if touched.get(index) == Some(&true) { &self.frame } else { caller };
            let locals = (0..caller.locals.len().max(touched.len())).map(|index| source(index).local(index)).collect();
            let frame = Frame { locals, ..self.frame.clone() };
            flow.merge(self.types, next, &frame, None)?;
        }
        Ok(())
    }
}

/// An uninitialised object may not pass into or out of a subroutine, where its `new` could run again.
fn forget_new_objects(frame: &mut Frame) {
    let slots = frame.locals.iter_mut().chain(&mut frame.stack);
    slots.filter(|slot| matches!(slot, Type::Uninitialized(_))).for_each(|slot| *slot = Type::Top);
}

impl Flow {
    /// Widens the frame at `target` to hold one that arrives there. An exception replaces the stack.
    fn merge(&mut self, types: &mut Types<'_>, target: usize, arriving: &Frame, exception: Option<Type>) -> Verified {
        require!(self.stored_types <= MAX_STORED_TYPES, "The method is too large to verify");
        let stack = if exception.is_some() { exception.as_slice() } else { &arriving.stack };
        let Some(frame) = self.frames.get_mut(&target) else {
            self.stored_types += arriving.size();
            self.frames.insert(target, Frame { stack: stack.to_vec(), ..arriving.clone() });
            self.pending.insert(target);
            return Ok(());
        };
        require!(frame.stack.len() == stack.len(), "Inconsistent stack heights at {target}");
        let mut widened = arriving.this_uninitialized && !frame.this_uninitialized;
        frame.this_uninitialized |= arriving.this_uninitialized;
        for (slot, &arrives) in frame.stack.iter_mut().zip(stack) {
            let merged = types.merge(*slot, arrives)?;
            require!(merged != Type::Top || *slot == arrives, "Mismatched stack types at {target}");
            widened |= std::mem::replace(slot, merged) != merged;
        }
        for (index, slot) in frame.locals.iter_mut().enumerate() {
            if *slot != arriving.local(index) {
                let merged = types.merge(*slot, arriving.local(index))?;
                widened |= std::mem::replace(slot, merged) != merged;
            }
        }
        let size = frame.size();
        if merge_subroutines(&mut frame.subroutines, &arriving.subroutines) || widened {
            self.pending.insert(target);
        }
        self.stored_types += frame.size().saturating_sub(size);
        Ok(())
    }
}

/// Keeps the subroutines that both paths are in, with the locals that either touched. Returns whether that is news.
fn merge_subroutines(had: &mut Vec<Subroutine>, mut arriving: &[Subroutine]) -> bool {
    let count = had.len();
    let mut touched_more = false;
    had.retain_mut(|subroutine| {
        let Some(position) = arriving.iter().position(|other| other.entry == subroutine.entry) else { return false };
        for (index, _) in arriving[position].touched.iter().enumerate().filter(|&(_, &touched)| touched) {
            touched_more |= subroutine.touch(index);
        }
        arriving = &arriving[position + 1..];
        true
    });
    touched_more || had.len() != count
}
