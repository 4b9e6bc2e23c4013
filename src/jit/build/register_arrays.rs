//! Keeping a method's registers in memory, when it has too many values alive to compile as usual.
//!
//! Each safepoint and guard costs the compiler something for every value that lives across it, which for a huge method
//! is the square of its length. Here the method starts by allocating two arrays, one for references and one for
//! primitives, and all but its busiest registers live in those. Every write stores and every read loads, so only the
//! arrays are alive between instructions, and a frame state names them in place of the registers. Deoptimization
//! unpacks them. The accesses have no alias, so that no pass forwards a store and brings the long lives back.
//!
//! The builder's own table still has a value for such a register, but only that value's type means anything.

use super::Builder;
use crate::jit::events::Decision;
use crate::jit::ir::{Access, Alias, Emit, Facts, Op, Type, Value};
use bromo_runtime::code::{Register, RegisterSet};
use bromo_runtime::object::compiled::REGISTER_ARRAYS;
use bromo_runtime::object::{Class, Kind, known};
use bromo_runtime::options;

/// So many registers stay values.
const KEPT_REGISTERS: usize = 16;
/// And so many under `-XX:+DeoptimizeALot`, so that small methods test the arrays.
const KEPT_UNDER_STRESS: usize = 1;

pub(super) struct RegisterArrays {
    primitives: Value,
    references: Value,
    members: RegisterSet,
}

impl RegisterArrays {
    pub fn hold(&self, register: Register) -> bool {
        self.members.contains(register)
    }

    /// What a frame state has in place of the registers that they hold.
    pub fn in_state(&self) -> impl Iterator<Item = (Register, Value)> {
        REGISTER_ARRAYS.into_iter().zip([self.primitives, self.references])
    }
}

impl Builder {
    /// Comes at the start of the method, once its registers have their first values.
    pub(super) fn move_registers_to_arrays(&mut self) {
        let code = self.code();
        let Some(objects) = known::OBJECT.get().known_array_class() else { return };
        if code.register_count > usize::from(REGISTER_ARRAYS[0]) {
            return;
        }
        let mut uses: Vec<(usize, Register)> = (0..code.register_count).map(|it| (0, it as Register)).collect();
        for pc in self.frame().plan.blocks.iter().flat_map(|block| block.pcs.clone()) {
            code.operation(pc).for_each_input(|register| uses[usize::from(register)].0 += 1);
        }
        uses.sort_unstable_by(|a, b| b.cmp(a));
        let kept = if options::get().jit.deoptimize_a_lot { KEPT_UNDER_STRESS } else { KEPT_REGISTERS };
        // An exception reaches its register between two instructions, where nothing may have an effect.
        let rest = uses.iter().skip(kept).map(|it| it.1).filter(|&it| it != code.first_stack_register);
        let mut members = RegisterSet::empty(code);
        rest.for_each(|register| members.set(register, true));
        let Some(last) = members.iter().last() else { return };

        let site = self.site();
        self.graph.report(site, || Decision::VariablesInMemory);
        let length = self.int(i32::from(last) + 1);
        let primitives = self.new_array(Class::primitive_array(Kind::Long), length);
        let references = self.new_array(objects, length);
        self.frame_mut().arrays = Some(RegisterArrays { primitives, references, members });
        for (register, value) in (0..).zip(self.frame().registers.clone()) {
            value.into_iter().for_each(|value| self.store_register(register, value));
        }
    }

    /// Comes before each instruction.
    pub(super) fn load_input_registers(&mut self) {
        if self.frame().arrays.is_some() {
            self.code().operation(self.frame().pc).for_each_input(|register| {
                if let Some((access, place)) = self.place_of(register, self.graph[self.get(register)].ty) {
                    let value = self.load(access, &place, Facts::default());
                    self.frame_mut().registers[usize::from(register)] = Some(value);
                }
            });
        }
    }

    pub(super) fn store_register(&mut self, register: Register, value: Value) {
        if let Some((access, [array, index])) = self.place_of(register, self.graph[value].ty) {
            // The instruction has had its effect, so there is no state at which escape analysis could allocate.
            self.push_node(Op::Store(access), Type::Void, &[array, index, value], None);
            self.here.resume = None;
        }
    }

    fn place_of(&mut self, register: Register, ty: Type) -> Option<(Access, [Value; 2])> {
        let arrays = self.frame().arrays.as_ref().filter(|arrays| arrays.hold(register))?;
        let (array, element) =
            if ty == Type::Ref { (arrays.references, Kind::Reference) } else { (arrays.primitives, Kind::Long) };
        let access = Access { kind: ty.kind(), alias: Alias::Any, ..Access::element(element) };
        Some((access, [array, self.int(register.into())]))
    }
}
