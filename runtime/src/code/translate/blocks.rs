//! Control flow during translation: which block comes next, jumps, handlers and subroutines.
//!
//! A block is a bytecode index in a *context*, the chain of `jsr` calls that led to it, so each call
//! gets its own copy of the subroutine. Jumps name blocks until all have their place.

use super::stack::{Entry, Place};
use super::{MOST_INSTRUCTIONS, TooLarge, Translator};
use crate::classfile::{Kind, opcode};
use crate::code::{Case, Handler, Op, Pc, Switch};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

type BlockId = u32;

/// The block that unlocks a synchronized method when an exception leaves it; no bytecode lies here.
const UNLOCK_BCI: usize = usize::MAX;

#[derive(Default)]
pub(super) struct Blocks {
    starts: Vec<bool>,
    all: Vec<Block>,
    by_place: FxHashMap<(usize, u32), BlockId>,
    waiting: BinaryHeap<Reverse<(usize, BlockId)>>,
    /// Context 0, the method's own, is not in the list.
    contexts: Vec<Context>,
    context_numbers: FxHashMap<Context, u32>,
    context: u32,
    return_addresses: Vec<(usize, u32)>,
    /// Blocks that only jump back to the block beside them, still to be emitted.
    back_edges: Vec<(BlockId, BlockId)>,
    jumps: Vec<Pc>,
    /// Summed over the blocks, since each has its own list.
    handler_count: usize,
    pub current_start: Pc,
}

#[derive(Default)]
struct Block {
    context: u32,
    stack: Vec<Entry>,
    /// The locals that hold return addresses.
    return_addresses: Vec<(usize, u32)>,
    pc: Option<Pc>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Context {
    outer: u32,
    call: usize,
    subroutine: usize,
}

impl Blocks {
    pub fn new(starts: Vec<bool>) -> Blocks {
        Blocks { starts, ..Blocks::default() }
    }

    pub fn starts_at(&self, bci: usize) -> bool {
        self.starts[bci]
    }

    pub fn keep_return_address(&mut self, local: usize, context: u32) {
        self.return_addresses.retain(|&(other, _)| other != local);
        self.return_addresses.push((local, context));
    }

    fn block(&mut self, bci: usize, context: u32, stack: &[Entry]) -> BlockId {
        *self.by_place.entry((bci, context)).or_insert_with(|| {
            let id = self.all.len() as BlockId;
            self.all.push(Block {
                context,
                stack: stack.to_vec(),
                return_addresses: self.return_addresses.clone(),
                pc: None,
            });
            self.waiting.push(Reverse((bci, id)));
            id
        })
    }

    fn is_placed(&self, block: BlockId) -> bool {
        self.all[block as usize].pc.is_some()
    }

    /// The context outside the outermost of the current ones that `is_left` picks.
    fn context_outside(&self, is_left: impl Fn(&Context) -> bool) -> u32 {
        let (mut found, mut context) = (self.context, self.context);
        while let Some(entry) = context.checked_sub(1).map(|index| &self.contexts[index as usize]) {
            context = entry.outer;
            if is_left(entry) {
                found = context;
            }
        }
        found
    }
}

impl Translator<'_> {
    pub(super) fn all_blocks(&mut self) -> Result<(), TooLarge> {
        self.blocks.block(0, 0, &[]);
        while let Some(Reverse((bci, id))) = self.blocks.waiting.pop() {
            if self.instructions.len().max(self.blocks.all.len()).max(self.blocks.handler_count) > MOST_INSTRUCTIONS {
                return Err(TooLarge);
            }
            self.drop_jump_to(id);
            let start = self.pc();
            let block = &mut self.blocks.all[id as usize];
            block.pc = Some(start);
            self.stack.clone_from(&block.stack);
            self.blocks.return_addresses.clone_from(&block.return_addresses);
            (self.blocks.context, self.blocks.current_start) = (block.context, start);
            if bci == UNLOCK_BCI {
                self.unlock_on_exit();
                self.emit(Op::Throw, [0, self.first_stack_register, 0], 0, Kind::Void);
            } else {
                self.one_block(bci);
            }
        }
        Ok(())
    }

    fn one_block(&mut self, start: usize) {
        let mut handlers: Option<SmallVec<[Handler; 4]>> = None;
        self.bci = start;
        loop {
            let (first, bytecode) = (self.pc(), self.source.code.bytecode[self.bci]);
            // Which locals hold return addresses can differ from the block's start, but no handler may use those.
            let handlers = handlers.get_or_insert_with(|| self.handlers_here());
            self.trace_step();
            self.probe_bytecode();
            let next = self.bytecode();
            // A return's own failure to unlock goes to the caller.
            if !(opcode::IRETURN..=opcode::RETURN).contains(&bytecode) {
                self.protect(first, handlers);
            }
            match next {
                Some(next) if self.blocks.starts_at(next) => break self.jump(next),
                Some(next) => self.bci = next,
                None => break,
            }
        }
        self.blocks.handler_count += handlers.map_or(0, |handlers| handlers.len());
        for (block, target) in std::mem::take(&mut self.blocks.back_edges) {
            self.blocks.all[block as usize].pc = Some(self.pc());
            self.jump_to(target);
        }
    }

    fn handlers_here(&mut self) -> SmallVec<[Handler; 4]> {
        let caught = [Entry { kind: Kind::Reference, place: Place::Register(self.first_stack_register) }];
        let mut handlers = SmallVec::new();
        for entry in self.source.code.handlers() {
            let covers = |bci: usize| (entry.start.into()..entry.end.into()).contains(&bci);
            if covers(self.bci) {
                // A handler that also covers a `jsr` lies outside that subroutine.
                let context = self.blocks.context_outside(|context| covers(context.call));
                let target = self.blocks.block(entry.handler.into(), context, &caught);
                handlers.push(Handler { class: entry.catch_type, target });
                if entry.catch_type == 0 {
                    return handlers;
                }
            }
        }
        if self.source.is_synchronized || self.lock_count.is_some() {
            handlers.push(Handler { class: 0, target: self.blocks.block(UNLOCK_BCI, 0, &caught) });
        }
        handlers
    }

    /// The block at `bci`, with the stack put where every block expects it.
    fn successor(&mut self, bci: usize) -> BlockId {
        self.settle(|_| true);
        self.blocks.block(bci, self.blocks.context, &self.stack)
    }

    /// A block that leads to `block` and lies ahead, since only `Loop` may jump back.
    fn ahead(&mut self, block: BlockId) -> BlockId {
        if !self.blocks.is_placed(block) {
            return block;
        }
        if let Some(&(known, _)) = self.blocks.back_edges.iter().find(|edge| edge.1 == block) {
            return known;
        }
        let detour = self.blocks.all.len() as BlockId;
        self.blocks.all.push(Block::default());
        self.blocks.back_edges.push((detour, block));
        detour
    }

    fn emit_jump(&mut self, op: Op, operands: [u16; 3], block: BlockId) {
        self.blocks.jumps.push(self.pc());
        self.emit(op, operands, block.into(), Kind::Void);
    }

    fn jump_to(&mut self, block: BlockId) {
        self.emit_jump(if self.blocks.is_placed(block) { Op::Loop } else { Op::Goto }, [0; 3], block);
    }

    /// Takes back a jump to the block that turns out to come next.
    fn drop_jump_to(&mut self, block: BlockId) {
        if self.instructions.last().is_some_and(|last| last.op() == Op::Goto && last.low() == block) {
            self.instructions.pop();
            self.notes.pop();
            self.blocks.jumps.pop();
            let end = self.pc();
            if let Some(last) = self.protected.last_mut() {
                last.range = last.range.start.min(end)..last.range.end.min(end);
            }
        }
    }

    pub(super) fn jump(&mut self, bci: usize) {
        let block = self.successor(bci);
        self.jump_to(block);
    }

    /// `op` jumps when the bytecode does, and `opposite` when it does not.
    pub(super) fn branch(&mut self, [op, opposite]: [Op; 2], operands: [u16; 3], target: usize, next: usize) {
        let (target, next) = (self.successor(target), self.successor(next));
        let (op, target, next) =
            if self.blocks.is_placed(target) { (opposite, next, target) } else { (op, target, next) };
        let target = self.ahead(target);
        self.emit_jump(op, operands, target);
        self.jump_to(next);
    }

    /// `targets` has one bytecode index for each key, then the default.
    pub(super) fn switch(&mut self, keys: Vec<i32>, targets: Vec<usize>) {
        let key = self.pop();
        let case = |bci| {
            let block = self.successor(bci);
            Case { target: self.ahead(block), count: Default::default() }
        };
        let cases = targets.into_iter().map(case).collect();
        self.emit(Op::Switch, [0, key, 0], self.switches.len() as u64, Kind::Void);
        self.switches.push(Switch { keys: keys.into(), cases });
    }

    pub(super) fn call_subroutine(&mut self, subroutine: usize) {
        // Subroutines do not recurse, so one that is still in the chain was left by a jump.
        let outer = self.blocks.context_outside(|context| context.subroutine == subroutine);
        let (context, contexts) = (Context { outer, call: self.bci, subroutine }, &mut self.blocks.contexts);
        self.blocks.context = *self.blocks.context_numbers.entry(context).or_insert_with(|| {
            contexts.push(context);
            contexts.len() as u32
        });
        self.push(Kind::Int, Place::ReturnAddress(self.blocks.context));
        self.jump(subroutine);
    }

    pub(super) fn return_from_subroutine(&mut self, local: usize) {
        let held = self.blocks.return_addresses.iter().find(|pair| pair.0 == local);
        let context = self.blocks.contexts[held.expect("verified code returns through an address").1 as usize - 1];
        self.blocks.context = context.outer;
        self.jump(context.call + if self.source.code.bytecode[context.call] == opcode::JSR { 3 } else { 5 });
    }

    /// Turns every block number into a distance or a pc.
    pub(super) fn resolve_targets(&mut self) {
        let place = |block: BlockId| self.blocks.all[block as usize].pc.expect("every block is placed");
        for &pc in &self.blocks.jumps {
            let data = self.instructions[pc as usize].data.get_mut();
            *data = place(*data as BlockId).wrapping_sub(pc).into();
        }
        let cases = self.switches.iter_mut().flat_map(|switch| &mut switch.cases).map(|case| &mut case.target);
        let handlers =
            self.protected.iter_mut().flat_map(|range| &mut range.handlers).map(|handler| &mut handler.target);
        cases.chain(handlers).for_each(|target| *target = place(*target));
    }
}
