//! Entering and leaving a monitor that no other thread wants: its mark changes, and so does the thread's lock list.

use super::Lowerer;
use crate::jit::ir::Value;
use bromo_runtime::interpreter::services;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::layout;
use bromo_runtime::thread::{LockList, Thread};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use std::mem::offset_of;

const RECURSIVE: i64 = LockList::RECURSIVE as i64;
const WORD: i64 = size_of::<usize>() as i64;

impl Lowerer<'_> {
    pub(super) fn lock(&mut self, node: Value) {
        let object = self.get(self.graph[node].inputs[0]);
        if self.graph[node].state.is_none() {
            return self.call_preserving(services::lock, &[object]);
        }
        let live = self.take_live();
        let (rejoin, slow) = (self.new_rejoin(&live, None), self.new_cold_block());
        let [top, end] =
            [offset_of!(Thread, locks.top), offset_of!(Thread, locks.end)].map(|it| self.thread_field(types::I64, it));
        let is_full = self.f.ins().icmp(IntCC::Equal, top, end);
        self.leave_if(is_full, slow);
        let (youngest, held, push) = (self.youngest_lock(top), self.new_block(), self.new_block());
        let (untagged, entry) =
            (self.f.ins().band_imm_s(youngest, !RECURSIVE), self.f.append_block_param(push, types::I64));
        let is_held = self.f.ins().icmp(IntCC::Equal, untagged, object);
        self.leave_if(is_held, held);
        self.change_state(object, [layout::UNLOCKED, layout::LOCKED], slow);
        self.jump(push, &[object]);
        self.f.switch_to_block(held);
        let again = self.f.ins().bor_imm_s(object, RECURSIVE);
        self.jump(push, &[again]);
        self.f.switch_to_block(push);
        self.write(entry, top, 0);
        let above = self.f.ins().iadd_imm_s(top, WORD);
        self.set_thread_field(offset_of!(Thread, locks.top), above);
        self.rejoin(&rejoin, None, false);
        self.f.switch_to_block(slow);
        self.slow_path(node, (&live, &rejoin), (services::lock, &[object]), Reason::AfterCall);
        self.continue_after(rejoin);
    }

    pub(super) fn unlock(&mut self, node: Value) {
        let (object, slow, done) = (self.get(self.graph[node].inputs[0]), self.new_cold_block(), self.new_block());
        let top = self.thread_field(types::I64, offset_of!(Thread, locks.top));
        let (youngest, again, pop) =
            (self.youngest_lock(top), self.f.ins().bor_imm_s(object, RECURSIVE), self.new_block());
        let is_inner = self.f.ins().icmp(IntCC::Equal, youngest, again);
        self.leave_if(is_inner, pop);
        let is_other = self.f.ins().icmp(IntCC::NotEqual, youngest, object);
        self.leave_if(is_other, slow);
        self.change_state(object, [layout::LOCKED, layout::UNLOCKED], slow);
        self.jump(pop, &[]);
        self.f.switch_to_block(pop);
        let below = self.f.ins().iadd_imm_s(top, -WORD);
        self.set_thread_field(offset_of!(Thread, locks.top), below);
        self.jump(done, &[]);

        self.f.switch_to_block(slow);
        self.call_preserving(services::unlock, &[object]);
        let (was_held, unbalanced) = (self.answer(types::I32), self.new_cold_block());
        self.f.ins().brif(was_held, done, &[], unbalanced, &[]);
        self.f.switch_to_block(unbalanced);
        self.exit(self.state_of(node), Reason::Unbalanced, self.graph[node].site, None);
        self.f.switch_to_block(done);
    }

    /// Changes the state in an object's mark, or goes to `slow` if it is not `from`.
    fn change_state(&mut self, object: clif::Value, [from, to]: [u32; 2], slow: clif::Block) {
        let mark = self.read(types::I32, object, layout::MARK);
        let rest = self.f.ins().band_imm_u(mark, i64::from(!layout::STATE_MASK));
        let [expected, new] = [from, to].map(|state| self.f.ins().bor_imm_u(rest, i64::from(state)));
        // Looking first spares a contended lock the exchange.
        let is_other = self.f.ins().icmp(IntCC::NotEqual, mark, expected);
        self.leave_if(is_other, slow);
        let found = self.f.ins().atomic_cas(MemFlagsData::trusted(), object, expected, new);
        let has_changed = self.f.ins().icmp(IntCC::NotEqual, found, expected);
        self.leave_if(has_changed, slow);
    }

    fn youngest_lock(&mut self, top: clif::Value) -> clif::Value {
        self.f.ins().load(types::I64, MemFlagsData::trusted(), top, -WORD as i32)
    }
}
