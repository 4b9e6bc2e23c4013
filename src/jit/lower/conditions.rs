//! Conditions: as branches where their user is a guard or a branch, and as values elsewhere.

use super::{Lowerer, Symbol};
use crate::jit::ir::{Comparison, Op, Value};
use bromo_runtime::interpreter::services;
use bromo_runtime::object::{Class, DISPLAY_DEPTH, InterfaceEntry, Kind, State, known, layout};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use std::mem::offset_of;

impl Lowerer<'_> {
    /// Ends the block with a branch `away` if the condition's truth is `holds`, and else to `next`.
    pub(super) fn branch_on(&mut self, condition: Value, holds: bool, away: clif::Block, next: clif::Block) {
        if self.graph[condition].is_fused {
            return self.compute_and_branch(condition, holds, away, next);
        }
        let truth = self.get(condition);
        let is_away = self.f.ins().icmp_imm_s(if holds { IntCC::NotEqual } else { IntCC::Equal }, truth, 0);
        self.f.ins().brif(is_away, away, &[], next, &[]);
    }

    fn compute_and_branch(&mut self, condition: Value, holds: bool, away: clif::Block, next: clif::Block) {
        if let Some(is_away) = self.flag(condition, holds) {
            self.f.ins().brif(is_away, away, &[], next, &[]);
            return;
        }
        let (yes, no) = if holds { (away, next) } else { (next, away) };
        match self.graph.parts(condition) {
            (Op::IsInitialized(class), _) => {
                let address = self.symbol(Symbol::Class(class));
                let state = self.acquire(types::I8, address, offset_of!(Class, state));
                let is_ready = self.f.ins().icmp_imm_s(IntCC::Equal, state, State::Initialized as i64);
                self.leave_if(is_ready, yes);
                let (initializer, thread) = (
                    self.read(types::I64, address, offset_of!(Class, initializer)),
                    self.f.ins().get_pinned_reg(types::I64),
                );
                let is_other = self.f.ins().icmp(IntCC::NotEqual, initializer, thread);
                self.f.ins().brif(is_other, no, &[], yes, &[]);
            }
            (Op::InstanceOf { null }, &[object, wanted]) => {
                let (object, wanted) = (self.get(object), (self.graph.class(wanted), self.get(wanted)));
                let is_null = self.f.ins().icmp_imm_s(IntCC::Equal, object, 0);
                self.leave_if(is_null, if null { yes } else { no });
                let class = self.read(types::I32, object, layout::CLASS);
                self.subtype_test(class, wanted, [yes, no], next);
            }
            (Op::IsSubtype, &[class, wanted]) => {
                let (class, wanted) = (self.get(class), (self.graph.class(wanted), self.get(wanted)));
                self.subtype_test(class, wanted, [yes, no], next);
            }
            (_, inputs) => self.branch_on(inputs[0], !holds, away, next),
        }
    }

    /// Whether the condition's truth is `holds`, if one comparison tells.
    fn flag(&mut self, condition: Value, holds: bool) -> Option<clif::Value> {
        match self.graph.parts(condition) {
            (Op::EndedAbruptly, _) => Some(self.is_interrupted(holds)),
            (Op::Not, &[inner]) if self.graph[inner].is_fused => self.flag(inner, !holds),
            (Op::Not, &[inner]) => {
                let inner = self.get(inner);
                Some(self.f.ins().icmp_imm_s(if holds { IntCC::Equal } else { IntCC::NotEqual }, inner, 0))
            }
            (Op::Compare(comparison), &[left, right]) => {
                let (is_float, left, right) =
                    (self.graph[left].ty.uses_float_register(), self.get(left), self.get(right));
                let (integer, float) = match comparison {
                    Comparison::Eq => (IntCC::Equal, FloatCC::Equal),
                    Comparison::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
                    Comparison::Le | Comparison::Below => (IntCC::UnsignedLessThan, FloatCC::LessThanOrEqual),
                };
                Some(match is_float {
                    true => self.f.ins().fcmp(if holds { float } else { float.complement() }, left, right),
                    false => self.f.ins().icmp(if holds { integer } else { integer.complement() }, left, right),
                })
            }
            _ => None,
        }
    }

    /// Computes a condition, as a byte.
    pub(super) fn truth_of(&mut self, condition: Value) -> clif::Value {
        self.flag(condition, true).unwrap_or_else(|| {
            let [yes, no, done] = [(); 3].map(|()| self.new_block());
            self.compute_and_branch(condition, false, no, yes);
            for (block, truth) in [(yes, 1), (no, 0)] {
                self.f.switch_to_block(block);
                let truth = self.f.ins().iconst(types::I8, truth);
                self.jump(done, &[truth]);
            }
            self.f.switch_to_block(done);
            self.f.append_block_param(done, types::I8)
        })
    }

    fn branch_if_equal(&mut self, a: clif::Value, b: clif::Value, [yes, no]: [clif::Block; 2], next: clif::Block) {
        let (condition, away) = if next == yes { (IntCC::NotEqual, no) } else { (IntCC::Equal, yes) };
        let is_away = self.f.ins().icmp(condition, a, b);
        self.f.ins().brif(is_away, away, &[], next, &[]);
    }

    /// Tests read only what never changes, so threads never contend for a cache line.
    fn subtype_test(
        &mut self,
        class: clif::Value,
        (known, wanted): (Option<&'static Class>, clif::Value),
        ways: [clif::Block; 2],
        next: clif::Block,
    ) {
        let ([yes, no], address) = (ways, self.f.ins().uextend(types::I64, class));
        match known {
            Some(known) if known.is_final() => self.branch_if_equal(class, wanted, ways, next),
            Some(known) if (known.depth as usize) < DISPLAY_DEPTH => {
                let ancestor = self.read(
                    types::I32,
                    address,
                    offset_of!(Class, display) + size_of::<u32>() * known.depth as usize,
                );
                self.branch_if_equal(ancestor, wanted, ways, next);
            }
            Some(known) if known.is_interface() => {
                self.find_interface(address, known, no);
                self.jump(yes, &[]);
            }
            Some(known) if known.component.is_some_and(|component| known::OBJECT.is(component)) => {
                let element = self.read(types::I8, address, offset_of!(Class, element));
                let reference = self.f.ins().iconst(types::I8, Kind::Reference as i64);
                self.branch_if_equal(element, reference, ways, next);
            }
            Some(&Class { component: Some(wanted_component), .. }) => {
                let is_same = self.f.ins().icmp(IntCC::Equal, class, wanted);
                self.leave_if(is_same, yes);
                let component = self.read(types::I32, address, offset_of!(Class, component));
                let is_no_array = self.f.ins().icmp_imm_u(IntCC::Equal, component, 0);
                self.leave_if(is_no_array, no);
                let wanted = self.class_word(wanted_component);
                self.subtype_test(component, (Some(wanted_component), wanted), ways, next);
            }
            _ => {
                let (is_same, distant) = (self.f.ins().icmp(IntCC::Equal, class, wanted), self.new_cold_block());
                self.leave_if(is_same, yes);
                let wanted_address = self.f.ins().uextend(types::I64, wanted);
                let depth = self.read(types::I32, wanted_address, offset_of!(Class, depth));
                let is_distant =
                    self.f.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, depth, DISPLAY_DEPTH as i64);
                self.leave_if(is_distant, distant);
                let entry = self.indexed(address, depth, size_of::<u32>().ilog2() as u8);
                let ancestor = self.read(types::I32, entry, offset_of!(Class, display));
                self.branch_if_equal(ancestor, wanted, ways, next);

                self.f.switch_to_block(distant);
                // Most are interfaces, and lie where the search of the table would start.
                let hash = self.read(types::I32, wanted_address, offset_of!(Class, interface_hash));
                let mask = self.read(types::I32, address, offset_of!(Class, interface_mask));
                let table = self.read(types::I64, address, offset_of!(Class, interface_table));
                let index = self.f.ins().band(hash, mask);
                let entry = self.indexed(table, index, size_of::<InterfaceEntry>().ilog2() as u8);
                let first = self.read(types::I32, entry, offset_of!(InterfaceEntry, interface));
                let (is_first, elsewhere) = (self.f.ins().icmp(IntCC::Equal, first, wanted), self.new_cold_block());
                self.f.ins().brif(is_first, yes, &[], elsewhere, &[]);
                self.f.switch_to_block(elsewhere);
                self.call_preserving(services::is_subtype, &[class, wanted]);
                let answer = self.answer(types::I32);
                self.f.ins().brif(answer, yes, &[], no, &[]);
            }
        }
    }

    /// Searches a class's table of interfaces. Goes on with the entry's address, or goes to `missing`.
    pub(super) fn find_interface(
        &mut self,
        class: clif::Value,
        interface: &'static Class,
        missing: clif::Block,
    ) -> clif::Value {
        let (search, collided, found) = (self.new_block(), self.new_block(), self.new_block());
        let table = self.read(types::I64, class, offset_of!(Class, interface_table));
        let mask = self.read(types::I32, class, offset_of!(Class, interface_mask));
        let first = self.f.ins().band_imm_u(mask, i64::from(interface.interface_hash));
        self.jump(search, &[first]);

        let index = self.f.append_block_param(search, types::I32);
        self.f.switch_to_block(search);
        let entry = self.indexed(table, index, size_of::<InterfaceEntry>().ilog2() as u8);
        let word = self.read(types::I32, entry, offset_of!(InterfaceEntry, interface));
        let wanted = self.class_word(interface);
        let is_other = self.f.ins().icmp(IntCC::NotEqual, word, wanted);
        self.f.ins().brif(is_other, collided, &[], found, &[]);

        self.f.switch_to_block(collided);
        self.f.set_cold_block(collided);
        let following = self.f.ins().iadd_imm_s(index, 1);
        let following = self.f.ins().band(following, mask);
        self.f.ins().brif(word, search, &[following.into()], missing, &[]);
        self.f.switch_to_block(found);
        entry
    }
}
