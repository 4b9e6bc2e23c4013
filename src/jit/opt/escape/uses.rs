//! The operations that a virtual object can answer: loads, stores, locks and tests.

use super::Point;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use crate::jit::opt::number::as_loaded;
use bromo_runtime::object::Kind;

/// Far past any virtual object's end, and too small to wrap round to one of its fields.
const LARGEST_INDEX: i64 = 1 << 16;

/// Does a node's work on its input number `at`, which is virtual. False if that needs the real object.
pub(super) fn use_virtual(e: &mut Appender, point: &mut Point, node: Value, at: usize) -> bool {
    let (op, inputs) = (e.graph[node].op, e.graph[node].inputs.clone());
    let Some(mut object) = point.get_virtual(inputs[at]).cloned() else { return false };
    let place = op.access().filter(|_| at == 0).and_then(|access| {
        let index = op.place(&inputs).get(1).map_or(Some(0), |&index| e.graph.integer(index));
        Some(element_at(access, index.filter(|index| (0..LARGEST_INDEX).contains(index))?))
    });
    let field = |graph: &Graph, ty: Type| {
        let is_wanted = |&(access, value): &(Access, Value)| {
            place.is_some_and(|it| (access.offset, access.kind, graph[value].ty) == (it.offset, it.kind, ty))
        };
        object.fields.iter().position(is_wanted)
    };
    let answer = match (op, &inputs[..]) {
        (Op::Load(_), _) if let Some(index) = field(e.graph, e.graph[node].ty) => object.fields[index].1,
        (Op::Store(access), &[.., value]) => {
            let is_element = access.kind == Kind::Reference && object.length.is_some() && point.get(value).is_none();
            let found = field(e.graph, e.graph[value].ty);
            let Some(index) = found.or_else(|| join_elements(e.graph, &mut object, place?, value)) else {
                return false;
            };
            object.fields[index].1 = match e.graph[value].ty {
                Type::Vector(_) => value,
                _ if is_element => e.as_element(value, object.class),
                _ => as_loaded(e, access.kind, value),
            };
            point.set(inputs[at], Presence::Virtual(object));
            return true;
        }
        // Such a method looks at the thread's list of locks.
        (Op::Lock, _) if e.graph.sites[e.site].code.counts_locks => return false,
        (Op::Lock | Op::Unlock, _) if object.shared_boxes.is_none() && (op == Op::Lock || object.locks > 0) => {
            object.locks = if op == Op::Lock { object.locks + 1 } else { object.locks - 1 };
            point.set(inputs[at], Presence::Virtual(object));
            if op == Op::Lock {
                e.graph.report(e.site, || Decision::LockRemoved);
            }
            return true;
        }
        (Op::Publish | Op::KeepAlive, _) => return true,
        (Op::Refine(claim), _) if Facts::exactly(object.class).implies_class_of(claim) => inputs[0],
        // The claim is false, so this code never runs, and need not cost the object an allocation.
        (Op::Refine(_), _) => {
            e.graph[node].inputs[0] = e.null();
            e.graph.place(e.block, node);
            return true;
        }
        (Op::ClassOf, _) => e.class(object.class),
        (Op::Component, _) if let Some(component) = object.class.component => e.class(component),
        (Op::Dispatch(method), _) if let Some(target) = object.class.select(method) => {
            e.graph.constant(Op::Method(target), Type::Long)
        }
        (Op::Length, _) if let Some(length) = object.length => e.int(length as i32),
        (Op::InstanceOf { .. }, &[_, wanted]) => {
            let class = e.class(object.class);
            e.add(Op::IsSubtype, Type::Int, &[class, wanted])
        }
        // A box may be a shared one, and so be equal to another.
        (Op::Compare(_), &[left, right])
            if left == right || object.shared_boxes.is_none() || e.graph.bits(inputs[1 - at]).is_some() =>
        {
            e.int((left == right).into())
        }
        _ => return false,
    };
    e.graph.replace(node, answer);
    true
}

/// Makes one field of the elements that a store of several lanes covers, and gives its number.
fn join_elements(graph: &Graph, array: &mut VirtualObject, store: Access, stored: Value) -> Option<usize> {
    let end = |&(access, value): &(Access, Value)| {
        let is_vector = matches!(graph[value].ty, Type::Vector(_));
        access.offset + if is_vector { VECTOR_BYTES as i32 } else { access.kind.size() as i32 }
    };
    let first = array.fields.iter().position(|field| (field.0.offset, field.0.alias) == (store.offset, store.alias))?;
    let last = array.fields.iter().position(|field| end(field) == end(&(store, stored)))?;
    array.fields.drain(first + 1..=last);
    array.fields[first].0 = store;
    Some(first)
}

pub(super) fn element_at(access: Access, index: i64) -> Access {
    Access { offset: access.offset.wrapping_add((index << access.shift) as i32), shift: 0, ..access }
}
