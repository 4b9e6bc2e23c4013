//! What an object's header and class say.

use super::Lowerer;
use crate::jit::ir::{Op, Value};
use bromo_runtime::interpreter::services;
use bromo_runtime::object::{Class, InterfaceEntry, Method, known, layout};
use bromo_runtime::thread::Thread;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

impl Lowerer<'_> {
    pub(super) fn read_metadata(&mut self, op: Op, ty: clif::Type, inputs: &[Value]) -> clif::Value {
        let Some(&input) = inputs.first() else {
            let is_carrier = op == Op::ThreadNow { is_carrier: true };
            return self
                .thread_field(ty, if is_carrier { offset_of!(Thread, object) } else { offset_of!(Thread, current) });
        };
        let register = self.get(input);
        let address = self.as_word(register);
        match op {
            Op::Register(number) => self.read(ty, address, usize::from(number) * size_of::<u64>()),
            Op::ClassOf => self.read(ty, address, layout::CLASS),
            Op::Length => self.read(ty, address, layout::LENGTH),
            Op::Mirrored => self.read(ty, address, known::CLASS_VM_CLASS.offset()),
            Op::Component => {
                let class = self.class_address(address);
                self.read(ty, class, offset_of!(Class, component))
            }
            Op::ElementKind => {
                let kind = self.read(types::I8, address, offset_of!(Class, element));
                self.f.ins().uextend(ty, kind)
            }
            Op::ArrayClass => self.acquire(ty, address, Class::ARRAY_CLASS_OFFSET),
            Op::Mirror => {
                let root = self.read(ty, address, offset_of!(Class, mirror));
                self.read(ty, root, 0)
            }
            Op::Dispatch(method) => self.dispatch(address, method),
            _ => self.identity_hash(address),
        }
    }

    fn class_address(&mut self, object: clif::Value) -> clif::Value {
        let word = self.read(types::I32, object, layout::CLASS);
        self.as_word(word)
    }

    fn dispatch(&mut self, receiver: clif::Value, method: &'static Method) -> clif::Value {
        let class = self.class_address(receiver);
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
        let mark = self.read(types::I32, object, layout::MARK);
        let hash = self.f.ins().ushr_imm_u(mark, i64::from(layout::HASH_SHIFT));
        let is_unset = self.f.ins().icmp_imm_u(IntCC::Equal, hash, 0);
        self.ask_if(is_unset, services::identity_hash, object, hash)
    }
}
