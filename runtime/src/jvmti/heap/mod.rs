//! Showing an agent the heap: all of it, or what can be reached. The agent's callbacks run while the world is stopped,
//! and know objects only by their tags.

mod graph;
mod old_style;

use super::table::{Function, functions};
use super::tags::{self, Tags};
use super::{Environment, Error, Outcome, class_of};
use crate::heap::size_of;
use crate::object::layout::ELEMENTS;
use crate::object::{Class, Handle, Kind, Method, Obj, known, string_utf16};
use crate::thread::{Thread, stop_the_world};
use graph::{Detail, Edge, Reference};
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ptr::{null, null_mut};

pub(super) const FUNCTIONS: &[Function] = functions![
    109 => old_style::from_object, 110 => old_style::from_roots, 111 => old_style::over_heap,
    112 => old_style::over_instances, 115 => follow_references, 116 => iterate,
];

// The bits of a callback's answer.
const VISIT_OBJECTS: i32 = 0x100;
const VISIT_ABORT: i32 = 0x8000;

// The bits of a filter, each of which leaves objects out.
const TAGGED: i32 = 4;
const UNTAGGED: i32 = 8;
const CLASS_TAGGED: i32 = 0x10;
const CLASS_UNTAGGED: i32 = 0x20;

type Tag = *mut i64;

/// `jvmtiHeapCallbacks`. The first number is always the tag of the object's class, and the last the agent's own data.
#[repr(C)]
struct Callbacks {
    object: Option<extern "C" fn(i64, i64, Tag, i32, usize) -> i32>,
    reference: Option<extern "C" fn(Edge, *const Info, i64, i64, i64, Tag, Tag, i32, usize) -> i32>,
    field: Option<extern "C" fn(Edge, *const Info, i64, Tag, u64, i32, usize) -> i32>,
    array: Option<extern "C" fn(i64, i64, Tag, i32, i32, usize, usize) -> i32>,
    string: Option<extern "C" fn(i64, i64, Tag, *const u16, i32, usize) -> i32>,
}

/// `jvmtiHeapReferenceInfo`, which is an index or this.
#[derive(Default)]
#[repr(C)]
struct Info {
    index_or_thread_tag: i64,
    thread_id: i64,
    depth: i32,
    method: Option<&'static Method>,
    bci: i64,
    slot: i32,
    reserved: [i64; 2],
}

/// One agent's pass over the heap.
struct Walk<'a> {
    t: &'static Thread,
    env: &'a Environment,
    filter: i32,
    /// Only its direct instances are reported.
    class: Option<&'static Class>,
    data: usize,
}

/// What every callback is told of an object.
struct Shown {
    class_tag: i64,
    size: i64,
    tag: Tag,
    /// Minus one unless it is an array.
    length: i32,
}

impl Walk<'_> {
    fn tag(&self, object: Obj) -> i64 {
        if object.is_null() { 0 } else { Tags::of(self.env).get(object) }
    }

    fn class_tag(&self, object: Obj) -> i64 {
        if object.is_null() { 0 } else { self.tag(object.class().mirror().obj()) }
    }

    /// Lets `call` change the object's tag.
    fn show<R>(&self, object: Obj, call: impl FnOnce(Shown) -> R) -> R {
        let (before, length) = (self.tag(object), object.class().is_array().then(|| object.length() as i32));
        let (class_tag, size, mut tag) = (self.class_tag(object), size_of(object) as i64, before);
        let answer = call(Shown { class_tag, size, tag: &raw mut tag, length: length.unwrap_or(-1) });
        if tag != before {
            Tags::of(self.env).set(self.t, object, tag);
        }
        answer
    }

    fn passes(&self, object: Obj) -> bool {
        let own = if self.tag(object) == 0 { UNTAGGED } else { TAGGED };
        let of_class = || if self.class_tag(object) == 0 { CLASS_UNTAGGED } else { CLASS_TAGGED };
        self.class.is_none_or(|class| object.class() == class) && self.filter & (own | of_class()) == 0
    }

    /// Shows an object that passes the filters to a callback, which may end the walk.
    fn offer(&self, object: Obj, call: impl FnOnce(Shown) -> i32) -> ControlFlow<(), i32> {
        let answer = if self.passes(object) { self.show(object, call) } else { VISIT_OBJECTS };
        if answer & VISIT_ABORT == 0 { Continue(answer) } else { Break(()) }
    }

    fn report_primitives(&self, callbacks: &Callbacks, object: Obj) -> ControlFlow<()> {
        let class = object.class();
        if let Some(callback) = callbacks.field {
            for (edge, number, field) in graph::fields(object).filter(|it| it.2.kind != Kind::Reference) {
                let info = Info { index_or_thread_tag: number.into(), ..Info::default() };
                let (value, kind) = (object.bits(field), field.kind.letter() as i32);
                self.offer(object, |it| callback(edge, &info, it.class_tag, it.tag, value, kind, self.data))?;
            }
        }
        if let Some(callback) = callbacks.array.filter(|_| class.is_array() && class.element != Kind::Reference) {
            let (kind, elements) = (class.element.letter() as i32, object.address() + ELEMENTS);
            self.offer(object, |it| callback(it.class_tag, it.size, it.tag, it.length, kind, elements, self.data))?;
        }
        let is_text = known::STRING.is(class) && !object.get(&known::STRING_VALUE).is_null();
        if let Some(callback) = callbacks.string.filter(|_| is_text) {
            let text = self.t.scope(|| string_utf16(self.t.handle(object)));
            let length = text.len() as i32;
            self.offer(object, |it| callback(it.class_tag, it.size, it.tag, text.as_ptr(), length, self.data))?;
        }
        Continue(())
    }

    /// Says whether to go on from the object that the reference leads to.
    fn report_reference(&self, callbacks: &Callbacks, reference: Reference) -> ControlFlow<(), bool> {
        let (Reference { edge, detail, from, to }, Some(callback)) = (reference, callbacks.reference) else {
            return Continue(true);
        };
        let info = match detail {
            Detail::None => None,
            Detail::Index(index) => Some(Info { index_or_thread_tag: index.into(), ..Info::default() }),
            Detail::Frame(graph::Place { thread, depth, method, bci }) => {
                let thread_id = if thread.is_null() { 0 } else { thread.get(&known::THREAD_ID) };
                Some(Info {
                    index_or_thread_tag: self.tag(thread),
                    thread_id,
                    depth,
                    method,
                    bci,
                    slot: -1,
                    reserved: [0; 2],
                })
            }
        };
        let info = info.as_ref().map_or(null(), std::ptr::from_ref);
        let answer = self.offer(to, |it| {
            let call = |class_tag, tag| {
                callback(edge, info, it.class_tag, class_tag, it.size, it.tag, tag, it.length, self.data)
            };
            match from {
                _ if from.is_null() => call(0, null_mut()),
                _ if from == to => call(it.class_tag, it.tag),
                _ => self.show(from, |referrer| call(referrer.class_tag, referrer.tag)),
            }
        })?;
        Continue(answer & VISIT_OBJECTS != 0)
    }

    /// From `start`, or from the roots if that is null. `report` says whether to go on from a reference's target.
    fn follow(
        &self,
        start: Handle,
        mut report: impl FnMut(Reference) -> ControlFlow<(), bool>,
        mut visit: impl FnMut(Obj) -> ControlFlow<()>,
    ) {
        let _ = stop_the_world(self.t, |threads| {
            let (mut references, mut waiting) =
                if start.is_null() { (graph::roots(threads), Vec::new()) } else { (Vec::new(), vec![start.obj()]) };
            let mut reached: FxHashSet<usize> = waiting.iter().map(|object| object.address()).collect();
            loop {
                for reference in references {
                    if report(reference)? && reached.insert(reference.to.address()) {
                        waiting.push(reference.to);
                    }
                }
                let Some(object) = waiting.pop() else { return Continue(()) };
                visit(object)?;
                references = graph::references_from(object);
            }
        });
    }

    /// Only what is left by a full collection can be walked in order.
    fn each_object(&self, visit: impl Fn(Obj) -> ControlFlow<()>) {
        let has_ended = Cell::new(false);
        self.t.find_objects("Heap Inspection Initiated GC", |object| {
            let is_half_made = known::CLASS.is(object.class()) && graph::mirrored(object).is_none();
            has_ended.set(has_ended.get() || !is_half_made && visit(object).is_break());
            false
        });
    }
}

fn walk(env: &Environment, filter: i32, class: Handle, data: usize, body: impl FnOnce(Walk) -> Outcome) -> Outcome {
    tags::enter(env, |t| {
        let class = (!class.is_null()).then(|| class_of(class)).transpose()?;
        body(Walk { t, env, filter, class, data })
    })
}

extern "C" fn follow_references(
    env: &Environment,
    filter: i32,
    class: Handle,
    start: Handle,
    callbacks: Option<&Callbacks>,
    data: usize,
) -> Outcome {
    walk(env, filter, class, data, |walk| {
        let callbacks = callbacks.ok_or(Error::NULL_POINTER)?;
        walk.follow(start, |it| walk.report_reference(callbacks, it), |it| walk.report_primitives(callbacks, it));
        Ok(())
    })
}

extern "C" fn iterate(
    env: &Environment,
    filter: i32,
    class: Handle,
    callbacks: Option<&Callbacks>,
    data: usize,
) -> Outcome {
    walk(env, filter, class, data, |walk| {
        let callbacks = callbacks.ok_or(Error::NULL_POINTER)?;
        walk.each_object(|object| {
            if let Some(callback) = callbacks.object {
                walk.offer(object, |it| callback(it.class_tag, it.size, it.tag, it.length, data))?;
            }
            walk.report_primitives(callbacks, object)
        });
        Ok(())
    })
}
