//! Allocation, locks, and what an object's header and class say.

use super::Lowerer;
use crate::jit::ir::{Op, Value};
use bromo_runtime::interpreter::services;
use bromo_runtime::object::compiled::{Reason, SMALLEST_SHARED_BOX};
use bromo_runtime::object::{Class, Field, InterfaceEntry, Kind, Method, known, layout};
use bromo_runtime::thread::{LockList, Thread};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

const RECURSIVE: i64 = LockList::RECURSIVE as i64;
const WORD: i64 = size_of::<usize>() as i64;

impl Lowerer<'_> {
    fn write(&mut self, value: clif::Value, address: clif::Value, offset: usize) {
        self.f.ins().store(MemFlagsData::trusted(), value, address, offset as i32);
    }

    pub(super) fn allocate(&mut self, node: Value) -> clif::Value {
        let live = self.live_across.pop().unwrap_or_default();
        let object = match self.graph.parts(node) {
            (Op::NewArray(kind), &[class, length]) => {
                let (class, count) = (self.get(class), self.get(length));
                // A negative length is far too large for the buffer.
                let size = match self.graph.integer(length) {
                    Some(length) => self.word(layout::array_size(length as u32 as usize, kind.shift())),
                    None => {
                        let rounding = self.word(layout::ELEMENTS + layout::ALIGNMENT - 1);
                        let unrounded = self.indexed(rounding, count, kind.shift() as u8);
                        self.f.ins().band_imm_s(unrounded, -(layout::ALIGNMENT as i64))
                    }
                };
                self.take_from_buffer(node, &live, size, &[class, count])
            }
            (Op::New(class), _) => self.new_instance(node, &live, class),
            (op, _) => unreachable!("{op} allocates nothing"),
        };
        self.places.fresh = Some(node);
        object
    }

    fn new_instance(&mut self, node: Value, live: &[Value], class: &Class) -> clif::Value {
        let (size, word) =
            (self.word(class.instance_size as usize), self.f.ins().iconst(types::I32, i64::from(class.word())));
        self.take_from_buffer(node, live, size, &[word])
    }

    /// `header` is the class word and, for an array, the length. The buffer is zeroed already.
    fn take_from_buffer(
        &mut self,
        node: Value,
        live: &[Value],
        size: clif::Value,
        header: &[clif::Value],
    ) -> clif::Value {
        let (rejoin, slow) = (self.new_rejoin(live, Some(types::I64)), self.new_cold_block());
        let thread = self.f.ins().get_pinned_reg(types::I64);
        let object = self.read(types::I64, thread, offset_of!(Thread, tlab.top));
        let (top, end) = (self.f.ins().iadd(object, size), self.read(types::I64, thread, offset_of!(Thread, tlab.end)));
        let is_full = self.f.ins().icmp(IntCC::UnsignedGreaterThan, top, end);
        self.leave_if(is_full, slow);
        self.write(top, thread, offset_of!(Thread, tlab.top));
        header.iter().zip([layout::CLASS, layout::LENGTH]).for_each(|(&word, offset)| self.write(word, object, offset));
        self.rejoin(&rejoin, Some(object), false);

        self.f.switch_to_block(slow);
        let operands: Vec<_> = header.iter().map(|&word| self.copy_if_constant(word)).collect();
        let service = if header.len() == 1 { services::new_instance } else { services::new_array };
        self.slow_path(node, (live, &rejoin), (service, &operands), Reason::AfterAllocation);
        let object = self.continue_after(rejoin).expect("an allocation has a result");
        self.fence(false);
        object
    }

    /// A constant that a cold block shared would be made, and held in a register, on the hot path.
    fn copy_if_constant(&mut self, value: clif::Value) -> clif::Value {
        let dfg = &self.f.func.dfg;
        match dfg.value_def(value).inst().map(|inst| dfg.insts[inst]) {
            Some(clif::InstructionData::UnaryImm { imm, .. }) => self.word(imm.bits() as usize),
            _ => value,
        }
    }

    pub(super) fn boxed(&mut self, node: Value, field: &Field) -> clif::Value {
        let (live, inputs) = (self.live_across.pop().unwrap_or_default(), &self.graph[node].inputs);
        let (number, count) =
            (self.get(inputs[0]), self.graph.object(inputs[1]).and_then(|boxes| boxes.length).unwrap_or(0));
        let (rejoin, shared) = (self.new_rejoin(&live, Some(types::I64)), self.new_block());
        let index = self.f.ins().iadd_imm_s(number, -SMALLEST_SHARED_BOX);
        let (is_shared, new) =
            (self.f.ins().icmp_imm_u(IntCC::UnsignedLessThan, index, i64::from(count)), self.new_block());
        self.f.ins().brif(is_shared, shared, &[], new, &[]);

        self.f.switch_to_block(shared);
        let boxes = self.fetch(inputs[1]);
        let element = self.indexed(boxes, index, Kind::Reference.shift() as u8);
        let stored = self.read(types::I32, element, layout::ELEMENTS);
        let object = self.decode(Kind::Reference, stored);
        self.rejoin(&rejoin, Some(object), false);

        self.f.switch_to_block(new);
        let object = self.new_instance(node, &live, field.class);
        self.write(number, object, field.offset as usize);
        self.fence(false);
        self.rejoin(&rejoin, Some(object), false);
        self.continue_after(rejoin).expect("a box is a result")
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

    pub(super) fn lock(&mut self, node: Value) {
        let object = self.get(self.graph[node].inputs[0]);
        if self.graph[node].state.is_none() {
            return self.call_preserving(services::lock, &[object]);
        }
        let live = self.live_across.pop().unwrap_or_default();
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

    pub(super) fn read_metadata(&mut self, op: Op, ty: clif::Type, inputs: &[Value]) -> clif::Value {
        let Some(&input) = inputs.first() else { return self.thread_field(ty, offset_of!(Thread, object)) };
        let register = self.get(input);
        let address = self.as_word(register);
        match op {
            Op::Register(number) => self.read(ty, address, usize::from(number) * size_of::<u64>()),
            Op::ClassOf => self.read(ty, address, layout::CLASS),
            Op::Length => self.read(ty, address, layout::LENGTH),
            Op::Mirrored => self.read(ty, address, known::CLASS_VM_CLASS.offset()),
            Op::Component => self.read(ty, address, offset_of!(Class, component)),
            Op::Mirror => {
                let root = self.read(ty, address, offset_of!(Class, mirror));
                self.read(ty, root, 0)
            }
            Op::Dispatch(method) => self.dispatch(address, method),
            _ => self.identity_hash(address),
        }
    }

    fn dispatch(&mut self, class: clif::Value, method: &Method) -> clif::Value {
        let offset = method.slot.load(Relaxed) as usize * size_of::<usize>();
        if !method.class.is_interface() {
            let table = self.read(types::I64, class, offset_of!(Class, vtable));
            return self.read(types::I64, table, offset);
        }
        let (missing, done) = (self.new_cold_block(), self.new_block());
        let entry = self.find_interface(class, method.class, missing);
        let table = self.read(types::I64, entry, offset_of!(InterfaceEntry, methods));
        let target = self.read(types::I64, table, offset);
        self.jump(done, &[target]);
        self.f.switch_to_block(missing);
        let none = self.word(0);
        self.jump(done, &[none]);
        self.f.switch_to_block(done);
        self.f.append_block_param(done, types::I64)
    }

    fn identity_hash(&mut self, object: clif::Value) -> clif::Value {
        let (slow, done, mark) = (self.new_cold_block(), self.new_block(), self.read(types::I32, object, layout::MARK));
        let hash = self.f.ins().ushr_imm_u(mark, i64::from(layout::HASH_SHIFT));
        let is_unset = self.f.ins().icmp_imm_u(IntCC::Equal, hash, 0);
        self.f.ins().brif(is_unset, slow, &[], done, &[hash.into()]);
        self.f.switch_to_block(slow);
        self.call_preserving(services::identity_hash, &[object]);
        let hash = self.answer(types::I32);
        self.jump(done, &[hash]);
        self.f.switch_to_block(done);
        self.f.append_block_param(done, types::I32)
    }
}
