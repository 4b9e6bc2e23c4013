//! Allocates a virtual object after all, at the place where it escapes.

use super::{Analysis, Point};
use crate::jit::ir::*;
use bromo_runtime::arch::ORDERED_STORES;

impl Analysis<'_> {
    /// A value for code to use: a virtual object is allocated here, with all that it refers to.
    pub(super) fn real(&mut self, point: &mut Point, value: Value, reason: &'static str) -> Value {
        if point.get_virtual(value).is_none() {
            return point.settled(value);
        }
        let Some(resume) = point.resume else {
            self.pin(None, value);
            return value;
        };
        let (state, mut later) = (self.describe(point, resume), Vec::new());
        // The fence of a constructor that set final fields went with its object, and any other now comes too early.
        let needs_fence = !ORDERED_STORES && (self.has_fence || point.leads_to_final_fields(value));
        self.allocate(point, value, state, &mut Vec::new(), &mut later);
        later.extend(needs_fence.then_some((value, Op::Publish, None)));
        for (id, op, stored) in later {
            let inputs: Values = [id].into_iter().chain(stored).map(|input| point.settled(input)).collect();
            let site = self.graph[id].site;
            Appender { graph: self.graph, block: point.block(), site }.append(op, Type::Void, &inputs);
        }
        self.note_escape(value, self.graph[point.block()].frequency, reason);
        point.settled(value)
    }

    /// Inner objects come first, so that each one's stores follow its allocation and need no barrier.
    /// What must wait until all exist goes to `later`.
    fn allocate(
        &mut self,
        point: &mut Point,
        id: Value,
        state: StateId,
        open: &mut Vec<Value>,
        later: &mut Vec<(Value, Op, Option<Value>)>,
    ) {
        let Some(object) = point.get_virtual(id).filter(|_| !open.contains(&id)).cloned() else { return };
        open.push(id);
        for &(_, inner) in &object.fields {
            if point.get_virtual(inner).is_some() {
                self.note_escape(inner, self.graph[point.block()].frequency, "it is stored in the heap");
                self.allocate(point, inner, state, open, later);
            }
        }
        let mut e = Appender { block: point.block(), site: self.graph[id].site, graph: self.graph };
        let allocation = match (object.length, object.shared_boxes, object.fields.first()) {
            (Some(length), ..) => {
                let inputs = [e.class(object.class), e.int(length as i32)];
                e.append(Op::NewArray(object.class.element), Type::Ref, &inputs)
            }
            (_, Some(shared), Some(&(Access { alias: Alias::Final(field), .. }, number))) => {
                e.append(Op::Box(field), Type::Ref, &[number, shared])
            }
            _ => e.append(Op::New(object.class), Type::Ref, &[]),
        };
        e.graph[allocation].state = Some(state);
        point.set(id, Presence::Allocated(allocation));
        for &(access, value) in object.fields.iter().filter(|_| object.shared_boxes.is_none()) {
            let store = Op::Store(Access { order: Order::Plain, ..access });
            if point.get_virtual(value).is_some() {
                later.push((id, store, Some(value)));
            } else if e.graph.bits(value) != Some(0) {
                e.append(store, Type::Void, &[allocation, point.settled(value)]);
            }
        }
        later.extend((0..object.locks).map(|_| (id, Op::Lock, None)));
    }

    fn note_escape(&mut self, id: Value, frequency: f32, reason: &'static str) {
        if let Some(fate) = self.fates.get_mut(&id) {
            fate.escapes.get_or_insert((0.0, reason)).0 += frequency;
        }
        for source in self.sources.remove(&id).unwrap_or_default() {
            self.note_escape(source, frequency, reason);
        }
    }
}
