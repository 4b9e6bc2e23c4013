//! Where the first values come from: a call's arguments, or the frame that on-stack replacement takes over.

use super::Builder;
use super::tape::{Answer, NamedClass};
use crate::jit::ir::{Emit, Facts, Graph, Op, Type};
use bromo_runtime::classfile::descriptor;
use bromo_runtime::code::{Pc, Trouble};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Code, Kind, Method};

impl Builder {
    pub(super) fn take_parameters(&mut self, method: &'static Method) {
        let receiver = (!method.is_static()).then(|| match method.class.is_interface() {
            true => Facts::NON_NULL,
            false => Facts::instance_or_null(method.class).and(Facts::NON_NULL),
        });
        let declared = descriptor::parameters(method.descriptor);
        let facts =
            Vec::from_iter(receiver.into_iter().chain(declared.map(|it| self.declared_facts(method.class, it))));
        for (register, (&kind, facts)) in (0..).zip(method.parameters.iter().zip(facts)) {
            let param = self.graph.new_param(Graph::ENTRY, Type::of(kind));
            self.graph[param].facts = facts;
            self.set(register, param);
        }
    }

    pub(super) fn take_over_frame(&mut self, header: Pc) {
        let (code, frame) = (self.code(), self.graph.new_param(Graph::ENTRY, Type::Long));
        let kinds = register_kinds(code, header);
        for register in code.live_before(header).iter() {
            let value = self.append(Op::Register(register), Type::of(kinds[usize::from(register)]), &[frame]);
            self.set(register, value);
        }
    }

    /// A frame's registers have no declared classes. Copies and vectors need an array's, so it is guessed.
    pub(super) fn expect_arrays(&mut self, header: Pc) {
        let Answer::Arrays(arrays) = self.ask(|builder| {
            let may_guess = !builder.has_trouble(Trouble::WRONG_GUESS);
            let held = builder.terms.arrays_at.iter().filter(|seen| seen.0 == header && may_guess).flat_map(|it| &it.1);
            Answer::Arrays(held.map(|&(register, class)| (register, NamedClass::new(class))).collect())
        }) else {
            return;
        };
        for (register, class) in arrays {
            let Some(class) = self.named(class) else { return };
            let (array, class) = (self.get(register), self.class(class));
            let is_such = self.add(Op::InstanceOf { null: true }, Type::Int, &[array, class]);
            // Nothing is known of a register, so the guard is not one that must fail.
            let _ = self.guard(is_such, Reason::Class);
            self.set(register, self.view(array));
        }
    }
}

/// The kind of each register at `goal`. Verified code agrees with itself, so any one path there tells.
fn register_kinds(code: &Code, goal: Pc) -> Vec<Kind> {
    let mut came_from: Vec<Option<(Pc, bool)>> = vec![None; code.instructions.len()];
    let mut pending = vec![0];
    while let Some(pc) = pending.pop() {
        let mut reach = |next: Pc, by_exception| {
            if next != 0 && came_from[next as usize].is_none() {
                came_from[next as usize] = Some((pc, by_exception));
                pending.push(next);
            }
        };
        code.for_each_successor(pc, |next| reach(next, false));
        code.handlers(pc).iter().for_each(|handler| reach(handler.target, true));
    }
    let mut kinds = vec![Kind::Void; code.register_count];
    let writes = std::iter::successors(came_from[goal as usize], |&(pc, _)| came_from[pc as usize]).filter_map(
        |(pc, by_exception)| match by_exception {
            true => Some((code.first_stack_register, Kind::Reference)),
            false => Some((code.result_register(pc)?, code.note(pc).result)),
        },
    );
    for (register, kind) in writes.chain((0..).zip(code.method.parameters.iter().copied())) {
        let latest = &mut kinds[usize::from(register)];
        *latest = if *latest == Kind::Void { kind } else { *latest };
    }
    kinds
}
