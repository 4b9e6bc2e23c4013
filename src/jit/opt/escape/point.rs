//! What the pass knows at one place: which objects are still virtual, and what they hold.

use crate::jit::ir::*;
use bromo_runtime::object::Class;
use std::rc::Rc;

/// The objects at one place in a block, each under the value that allocated or merged it.
#[derive(Clone, Default)]
pub(super) struct Point {
    pub block: Option<Block>,
    pub objects: Vec<(Value, Rc<Presence>)>,
    /// Where an allocation that is put here would resume.
    pub resume: Option<StateId>,
    /// The last state that was described, and its description, while no object has changed.
    pub described: Option<(StateId, StateId)>,
}

impl Point {
    pub fn get(&self, id: Value) -> Option<&Presence> {
        self.objects.iter().find(|object| object.0 == id).map(|object| &*object.1)
    }

    pub fn get_virtual(&self, id: Value) -> Option<&VirtualObject> {
        if let Presence::Virtual(object) = self.get(id)? { Some(object) } else { None }
    }

    pub fn set(&mut self, id: Value, presence: Presence) {
        self.described = None;
        self.objects.retain(|object| object.0 != id);
        self.objects.push((id, Rc::new(presence)));
    }

    pub fn block(&self) -> Block {
        self.block.unwrap_or(Graph::ENTRY)
    }

    /// The value itself or, for an object that has been allocated by now, the allocation.
    pub fn settled(&self, value: Value) -> Value {
        if let Some(&Presence::Allocated(allocation)) = self.get(value) { allocation } else { value }
    }

    pub fn leads_to_final_fields(&self, root: Value) -> bool {
        let has_finals = |class: &'static Class| class.instance_fields().any(|field| field.is_final());
        let reached = self.reachable_from([root].into_iter());
        reached.iter().any(|(_, it)| matches!(&**it, Presence::Virtual(object) if has_finals(object.class)))
    }

    /// The objects among `roots`, and all that they refer to.
    pub fn reachable_from(&self, roots: impl Iterator<Item = Value>) -> Vec<(Value, Rc<Presence>)> {
        let mut found: Vec<(Value, Rc<Presence>)> = Vec::new();
        let reach = |found: &mut Vec<(Value, Rc<Presence>)>, value: Value| {
            let object = self.objects.iter().find(|object| object.0 == value);
            found.extend(object.filter(|_| found.iter().all(|earlier| earlier.0 != value)).cloned());
        };
        roots.for_each(|root| reach(&mut found, root));
        let mut next = 0;
        while let Some((_, presence)) = found.get(next).cloned() {
            if let Presence::Virtual(object) = &*presence {
                object.fields.iter().for_each(|&(_, inner)| reach(&mut found, inner));
            }
            next += 1;
        }
        found
    }
}
