//! Allocation: a few instructions take an object from the thread's buffer, and the runtime does the rest.

use super::Lowerer;
use crate::jit::ir::{Op, Value};
use bromo_runtime::interpreter::services;
use bromo_runtime::object::compiled::{Reason, SMALLEST_SHARED_BOX};
use bromo_runtime::object::{Class, Field, Kind, layout};
use bromo_runtime::thread::Thread;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use std::mem::offset_of;

impl Lowerer<'_> {
    pub(super) fn allocate(&mut self, node: Value) -> clif::Value {
        let live = self.take_live();
        match self.graph.parts(node) {
            (Op::NewArray(kind), &[class, length]) => {
                // Both paths need them in registers, unless they are constants.
                let (_, count) = (self.get(class), self.get(length));
                // A negative length is far too large for the buffer.
                let size = match self.graph.integer(length) {
                    Some(length) => self.word(layout::array_size(length as u32 as usize, kind.shift())),
                    None => {
                        let rounding = self.word(layout::ELEMENTS + layout::ALIGNMENT - 1);
                        let unrounded = self.indexed(rounding, count, kind.shift() as u8);
                        self.f.ins().band_imm_s(unrounded, -(layout::ALIGNMENT as i64))
                    }
                };
                self.take_from_buffer(node, &live, size, |it| [class, length].map(|word| it.get(word)).into())
            }
            (Op::New(class), _) => self.new_instance(node, &live, class),
            (op, _) => unreachable!("{op} allocates nothing"),
        }
    }

    fn new_instance(&mut self, node: Value, live: &[Value], class: &'static Class) -> clif::Value {
        let size = self.word(class.instance_size as usize);
        self.take_from_buffer(node, live, size, |it| vec![it.class_word(class)])
    }

    /// `header` makes the class word and, for an array, the length. It does so for each path, since a constant that the cold
    /// one shared would be held in a register on the hot one. The buffer is zeroed already.
    fn take_from_buffer(
        &mut self,
        node: Value,
        live: &[Value],
        size: clif::Value,
        header: impl Fn(&mut Self) -> Vec<clif::Value>,
    ) -> clif::Value {
        let (rejoin, slow) = (self.new_rejoin(live, Some(types::I64)), self.new_cold_block());
        let thread = self.f.ins().get_pinned_reg(types::I64);
        let object = self.read(types::I64, thread, offset_of!(Thread, tlab.top));
        let (top, end) = (self.f.ins().iadd(object, size), self.read(types::I64, thread, offset_of!(Thread, tlab.end)));
        let is_full = self.f.ins().icmp(IntCC::UnsignedGreaterThan, top, end);
        self.leave_if(is_full, slow);
        self.write(top, thread, offset_of!(Thread, tlab.top));
        header(self)
            .into_iter()
            .zip([layout::CLASS, layout::LENGTH])
            .for_each(|(word, offset)| self.write(word, object, offset));
        self.rejoin(&rejoin, Some(object), false);

        self.f.switch_to_block(slow);
        let operands = header(self);
        let service = if operands.len() == 1 { services::new_instance } else { services::new_array };
        self.slow_path(node, (live, &rejoin), (service, &operands), Reason::AfterAllocation);
        let object = self.continue_after(rejoin).expect("an allocation has a result");
        self.fence(false);
        object
    }

    pub(super) fn boxed(&mut self, node: Value, field: &Field) -> clif::Value {
        let (live, inputs) = (self.take_live(), &self.graph[node].inputs);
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
        let object = self.load_reference(element, layout::ELEMENTS as i32);
        self.rejoin(&rejoin, Some(object), false);

        self.f.switch_to_block(new);
        let object = self.new_instance(node, &live, field.class);
        self.write(number, object, field.offset as usize);
        self.fence(false);
        self.rejoin(&rejoin, Some(object), false);
        self.continue_after(rejoin).expect("a box is a result")
    }
}
