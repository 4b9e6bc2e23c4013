//! The rules that follow from what is known of references and classes.

use super::truth;
use crate::jit::ir::{Alias, Comparison, Emit, Facts, Op, Type, Value};
use bromo_runtime::code::Condition;

pub(super) fn reference(e: &mut impl Emit, op: Op, inputs: &[Value]) -> Option<Value> {
    let graph = e.graph();
    match (op, inputs) {
        (Op::Refine(claim), &[reference]) => Some(e.view(reference)).filter(|&view| graph.shows(view, claim)),
        (Op::ClassOf, &[object]) => match graph.parts(graph.root(object)) {
            (Op::NewArray(_), &[class, _]) => Some(class),
            _ => e.facts(object).exact_class().map(|class| e.class(class)),
        },
        (Op::Length, &[array]) => match graph.parts(graph.root(array)) {
            (Op::NewArray(_), &[_, length]) => Some(length),
            _ => graph.object(array)?.length.map(|length| e.int(length as i32)),
        },
        (Op::Mirrored, &[mirror]) => match graph.parts(mirror) {
            (Op::Mirror, &[class]) => Some(class),
            _ => graph.object(mirror)?.mirrored.map(|class| e.class(class)),
        },
        (Op::Component, &[array]) => e.facts(array).exact_class()?.component.map(|class| e.class(class)),
        (Op::ElementKind, &[class]) => graph.class(class).map(|class| e.int(class.element as i32)),
        (Op::Dispatch(method), &[receiver]) => {
            let target = e.facts(receiver).exact_class()?.select(method)?;
            Some(e.graph_mut().constant(Op::Method(target), Type::Long))
        }
        (Op::IsSubtype, &[class, superclass]) if class == superclass => Some(truth(e, true)),
        (Op::IsSubtype, &[class, superclass]) => {
            let wanted = graph.class(superclass)?;
            let answer = match graph.parts(class) {
                (Op::Class(class), _) => Some(class.is_subtype_of(wanted)),
                (Op::ClassOf, &[object]) => e.facts(object).is_instance_of(wanted),
                _ => None,
            };
            match answer {
                Some(answer) => Some(truth(e, answer)),
                None => wanted.is_final().then(|| e.test(Comparison::Eq, class, superclass)),
            }
        }
        (Op::InstanceOf { null }, &[object, class]) => {
            let facts = e.facts(object);
            let answer = graph.class(class).and_then(|class| facts.is_instance_of(class));
            if graph.bits(object) == Some(0) || answer == Some(null) {
                Some(truth(e, null))
            } else if answer.is_some() {
                Some(e.compare_with(if null { Condition::Eq } else { Condition::Ne }, object, 0))
            } else if facts.is_non_null {
                let own = e.class_of(object);
                Some(e.add(Op::IsSubtype, Type::Int, &[own, class]))
            } else {
                None
            }
        }
        (Op::Load(access), &[object]) => match graph.parts(object) {
            (Op::Box(field), &[number, _]) if access.alias == Alias::Final(field) => Some(number),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn same_object(e: &mut impl Emit, left: Value, right: Value) -> Option<Value> {
    let (graph, a, b) = (e.graph(), e.facts(left), e.facts(right));
    let (left, right) = (graph.root(left), graph.root(right));
    let is_new = |value: Value| matches!(graph[value].op, Op::New(_) | Op::NewArray(_));
    let excludes = |a: Facts, b: Facts| {
        a.is_non_null && a.exact_class().zip(b.class).is_some_and(|(exact, bound)| !exact.is_subtype_of(bound))
    };
    if graph.bits(right) == Some(0) && a.is_non_null
        || is_new(left) && (is_new(right) || graph[right].op.is_constant())
        || excludes(a, b)
        || excludes(b, a)
    {
        return Some(truth(e, false));
    }
    let (Op::Mirror, &[class]) = graph.parts(left) else { return None };
    let other = match graph.parts(right) {
        (Op::Mirror, &[other]) => other,
        _ => graph.object(right)?.mirrored.map(|other| e.class(other))?,
    };
    Some(e.test(Comparison::Eq, class, other))
}
