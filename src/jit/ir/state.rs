//! Frame states: what the interpreter needs to take over from compiled code.
//!
//! Compiled code keeps no interpreter frames, and may have no trace of an inlined call or a removed object. A node
//! that may exit therefore names an instruction, and for each live register the value that it would hold there. An
//! inlined method's state leads to its caller's, so that one exit makes a frame for each. Lowering turns the values
//! into places in the machine frame, from which the runtime copies them.
//!
//! A state uses its values like any other user: they stay computed, and available, up to the node. The instruction
//! may lie some way before the node, provided that nothing in between has had an effect, for the interpreter will do
//! all of that again. So a node with a state must not move past an effect, unless it takes another state.

use super::{Access, Graph, SiteId, StateId, Value};
use bromo_runtime::code::Register;
use bromo_runtime::object::Class;
use smallvec::SmallVec;

/// One interpreter frame, which leads to its callers'.
#[derive(Clone)]
pub struct State {
    pub site: SiteId,
    pub caller: Option<StateId>,
    pub registers: SmallVec<[(Register, Value); 6]>,
    /// In the innermost state, what each [`Op::Removed`] in any of the frames stands for.
    pub removed: Vec<(Value, Presence)>,
}

#[derive(Clone, PartialEq)]
pub enum Presence {
    /// By now it has been allocated after all.
    Allocated(Value),
    Virtual(VirtualObject),
}

/// An object that exists only as the values of its fields.
#[derive(Clone, PartialEq)]
pub struct VirtualObject {
    pub class: &'static Class,
    pub length: Option<u32>,
    pub shared_boxes: Option<Value>,
    /// Every field or element.
    pub fields: SmallVec<[(Access, Value); 2]>,
    pub locks: u32,
}

impl State {
    /// Visits the values of this frame alone.
    pub fn for_each_value(&self, mut visit: impl FnMut(Value)) {
        self.registers.iter().for_each(|&(_, value)| visit(value));
        for (_, presence) in &self.removed {
            match presence {
                Presence::Allocated(value) => visit(*value),
                Presence::Virtual(object) => object.fields.iter().for_each(|&(_, value)| visit(value)),
            }
        }
    }

    pub(super) fn update_values(&mut self, update: &mut impl FnMut(&mut Value)) {
        self.registers.iter_mut().for_each(|(_, value)| update(value));
        for (_, presence) in &mut self.removed {
            match presence {
                Presence::Allocated(value) => update(value),
                Presence::Virtual(object) => object.fields.iter_mut().for_each(|(_, value)| update(value)),
            }
        }
    }
}

impl Graph {
    /// A state and its callers', innermost first.
    pub fn frames(&self, id: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(id), |&inner| self.states[inner].caller)
    }
}
