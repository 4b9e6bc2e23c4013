//! The heap functions of the interface's first version, which many profilers still use.

use super::graph::{Detail, Edge, Reference};
use super::{TAGGED, Tag, UNTAGGED, Walk, walk};
use crate::jvmti::{Environment, Error, Outcome, class_of};
use crate::object::{Handle, Method, known};
use std::ops::ControlFlow::{self, Break, Continue};

const ABORT: i32 = 0;
const IGNORE: i32 = 2;

type OnObject = Option<extern "C" fn(i64, i64, Tag, usize) -> i32>;
type OnRoot = Option<extern "C" fn(i32, i64, i64, Tag, usize) -> i32>;
type OnStack = Option<extern "C" fn(i32, i64, i64, Tag, i64, i32, Option<&Method>, i32, usize) -> i32>;
type OnReference = Option<extern "C" fn(Edge, i64, i64, Tag, i64, i32, usize) -> i32>;

pub extern "C" fn over_heap(env: &Environment, which: i32, callback: OnObject, data: usize) -> Outcome {
    over_instances(env, Handle::of(known::OBJECT.get().mirror_root()), which, callback, data)
}

pub extern "C" fn over_instances(
    env: &Environment,
    of: Handle,
    which: i32,
    callback: OnObject,
    data: usize,
) -> Outcome {
    let filter = match which {
        1 => UNTAGGED,
        2 => TAGGED,
        3 => 0,
        _ => return Err(Error::ILLEGAL_ARGUMENT),
    };
    walk(env, filter, Handle::NULL, data, |walk| {
        let (class, callback) = (class_of(of)?, callback.ok_or(Error::NULL_POINTER)?);
        walk.each_object(|object| {
            let is_wanted = object.class().is_subtype_of(class) && walk.passes(object);
            let aborts = is_wanted && walk.show(object, |it| callback(it.class_tag, it.size, it.tag, data)) == ABORT;
            if aborts { Break(()) } else { Continue(()) }
        });
        Ok(())
    })
}

pub extern "C" fn from_object(env: &Environment, start: Handle, callback: OnReference, data: usize) -> Outcome {
    walk(env, 0, Handle::NULL, data, |walk| {
        Error::INVALID_OBJECT.unless(!start.is_null())?;
        Error::NULL_POINTER.unless(callback.is_some())?;
        walk.follow(start, |reference| report(&walk, reference, None, None, callback), |_| Continue(()));
        Ok(())
    })
}

pub extern "C" fn from_roots(
    env: &Environment,
    root: OnRoot,
    stack: OnStack,
    other: OnReference,
    data: usize,
) -> Outcome {
    walk(env, 0, Handle::NULL, data, |walk| {
        walk.follow(Handle::NULL, |reference| report(&walk, reference, root, stack, other), |_| Continue(()));
        Ok(())
    })
}

fn report(
    walk: &Walk,
    reference: Reference,
    root: OnRoot,
    stack: OnStack,
    other: OnReference,
) -> ControlFlow<(), bool> {
    let (Reference { edge, detail, from, to }, data) = (reference, walk.data);
    // This version numbers the kinds of roots from one, and counts a superclass as a class.
    let root_kind = edge as i32 - Edge::JniGlobal as i32 + 1;
    let edge = if edge == Edge::Superclass { Edge::Class } else { edge };
    let answer = walk.show(to, |it| match detail {
        Detail::Frame(place) => stack.map(|call| {
            call(root_kind, it.class_tag, it.size, it.tag, walk.tag(place.thread), place.depth, place.method, -1, data)
        }),
        _ if from.is_null() => root.map(|call| call(root_kind, it.class_tag, it.size, it.tag, data)),
        _ => {
            let index = if let Detail::Index(index) = detail { index } else { -1 };
            other.map(|call| call(edge, it.class_tag, it.size, it.tag, walk.tag(from), index, data))
        }
    });
    if answer == Some(ABORT) { Break(()) } else { Continue(answer != Some(IGNORE) && other.is_some()) }
}
