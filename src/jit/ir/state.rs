//! Frame states: what the interpreter needs to take over from compiled code.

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
    pub removed: Vec<(Value, Snapshot)>,
}

#[derive(Clone, PartialEq)]
pub enum Snapshot {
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
        for (_, snapshot) in &self.removed {
            match snapshot {
                Snapshot::Allocated(value) => visit(*value),
                Snapshot::Virtual(object) => object.fields.iter().for_each(|&(_, value)| visit(value)),
            }
        }
    }

    pub(super) fn update_values(&mut self, update: &mut impl FnMut(&mut Value)) {
        self.registers.iter_mut().for_each(|(_, value)| update(value));
        for (_, snapshot) in &mut self.removed {
            match snapshot {
                Snapshot::Allocated(value) => update(value),
                Snapshot::Virtual(object) => object.fields.iter_mut().for_each(|(_, value)| update(value)),
            }
        }
    }
}

impl Graph {
    /// A state and its callers', innermost first.
    pub fn frames(&self, id: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(id), |&inner| self.states[inner].caller)
    }

    /// A state like `id`, with other values.
    pub fn map_state(&mut self, id: StateId, map: &impl Fn(Value) -> Value) -> StateId {
        let mut state = self.states[id].clone();
        state.caller = state.caller.map(|caller| self.map_state(caller, map));
        state.update_values(&mut |value| *value = map(*value));
        self.states.push(state)
    }
}
