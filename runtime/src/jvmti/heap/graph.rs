//! The heap as the specification describes it: roots, and references of named kinds. The world is stopped.

use crate::jvmti::classes::{declared_fields, is_defined};
use crate::object::{Class, Edition, Field, Kind, Method, Obj, Root, Unit, known};
use crate::thread::stack::Physical;
use crate::thread::{Global, Thread};
use std::ops::ControlFlow;

/// `jvmtiHeapReferenceKind`
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Edge {
    Class = 1,
    Field = 2,
    Element = 3,
    Loader = 4,
    Signers = 5,
    ProtectionDomain = 6,
    Interface = 7,
    StaticField = 8,
    ConstantPool = 9,
    Superclass = 10,
    JniGlobal = 21,
    SystemClass = 22,
    Monitor = 23,
    StackLocal = 24,
    JniLocal = 25,
    Thread = 26,
    Other = 27,
}

#[derive(Clone, Copy)]
pub enum Detail {
    None,
    Index(i32),
    Frame(Place),
}

#[derive(Clone, Copy)]
pub struct Place {
    pub thread: Obj,
    pub depth: i32,
    pub method: Option<&'static Method>,
    pub bci: i64,
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub edge: Edge,
    pub detail: Detail,
    /// Null for a root.
    pub from: Obj,
    pub to: Obj,
}

/// Collects references from one place, but for the null ones.
struct References {
    from: Obj,
    list: Vec<Reference>,
}

impl References {
    fn add(&mut self, edge: Edge, detail: Detail, to: Obj) {
        self.list.extend((!to.is_null()).then_some(Reference { edge, detail, from: self.from, to }));
    }

    fn add_root(&mut self, to: Obj) {
        self.list.extend((!to.is_null()).then_some(Reference {
            edge: Edge::Other,
            detail: Detail::None,
            from: Obj::NULL,
            to,
        }));
    }

    /// What the VM keeps for a loader's classes counts as a root, from when the loader is reached.
    fn add_unit(&mut self, unit: &Unit) {
        unit.visit_roots(&mut |root| {
            if !root.get().is_null() && !known::CLASS.is(root.get().class()) && root.get() != self.from {
                self.add_root(root.get());
            }
        });
    }

    fn add_thread(&mut self, thread: &Thread) {
        let mut place = Place { thread: thread.object.get(), depth: 0, method: None, bci: -1 };
        self.add(Edge::Thread, Detail::None, place.thread);
        thread.locks.objects().into_iter().for_each(|object| self.add(Edge::Monitor, Detail::None, object));
        thread.visit_handles(&mut |root| self.add(Edge::JniLocal, Detail::Frame(place), root.get()));
        // A compiled frame's references count as those of the youngest method that is inlined in it.
        let mut frames = Vec::new();
        thread.walk_all(|frame| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        let _ = thread.walk_physical(|physical| {
            if let Some(frame) = frames.get(place.depth as usize) {
                (place.method, place.bci) = (Some(frame.method), frame.bci.into());
            }
            physical.visit_roots(&mut |root: &Root| self.add(Edge::StackLocal, Detail::Frame(place), root.get()));
            place.depth += match physical {
                Physical::Compiled { code, callee } => {
                    code.scopes(code.safepoint(callee.return_address()).scope).count() as i32
                }
                _ => 1,
            };
            ControlFlow::Continue(())
        });
    }

    fn add_class(&mut self, class: &'static Class) {
        let superclass = class.superclass.filter(|superclass| superclass.superclass.is_some());
        superclass.into_iter().for_each(|it| self.add(Edge::Superclass, Detail::None, it.mirror().obj()));
        self.add(Edge::Loader, Detail::None, class.loader().obj());
        self.add(Edge::ProtectionDomain, Detail::None, self.from.get(&known::CLASS_PROTECTION_DOMAIN));
        self.add(Edge::Signers, Detail::None, self.from.get(&known::CLASS_SIGNERS));
        let Some(Edition { pool, file, .. }) = class.edition() else { return };
        for index in 1..file.pool.len() as u16 {
            let root = pool.class(index).map(Class::mirror_root).or_else(|| pool.constant(index));
            self.add(Edge::ConstantPool, Detail::Index(index.into()), root.map_or(Obj::NULL, Root::get));
        }
        class.interfaces.iter().for_each(|it| self.add(Edge::Interface, Detail::None, it.mirror().obj()));
    }
}

pub fn roots(threads: &[&Thread]) -> Vec<Reference> {
    let mut found = References { from: Obj::NULL, list: Vec::new() };
    Global::visit_all(&mut |root| found.add(Edge::JniGlobal, Detail::None, root.get()));
    let permanent = Unit::all().into_iter().filter(|unit| unit.is_permanent);
    for class in permanent.flat_map(Unit::classes).filter(|class| is_defined(class)) {
        found.add(Edge::SystemClass, Detail::None, class.mirror().obj());
    }
    found.add_unit(Unit::boot());
    threads.iter().for_each(|thread| found.add_thread(thread));
    found.list
}

/// The class that `object` stands for, if it is a mirror.
pub fn mirrored(object: Obj) -> Option<&'static Class> {
    (known::CLASS.is(object.class()) && object.get(&known::CLASS_VM_CLASS) != 0).then(|| Class::of_mirror(object))
}

/// An instance's fields, or the static ones of a mirror's class. Each has the number that the specification gives it:
/// the interfaces' fields come first, then those of `Object`, and so on down.
pub fn fields(object: Obj) -> impl Iterator<Item = (Edge, i32, &'static Field)> {
    let (class, edge) = mirrored(object).map_or((object.class(), Edge::Field), |class| (class, Edge::StaticField));
    let first: usize = class.all_interfaces.iter().map(|interface| declared_fields(interface).count()).sum();
    let ancestry: Vec<_> = class.ancestry().collect();
    let numbered = (first as i32..).zip(ancestry.into_iter().rev().flat_map(declared_fields));
    let is_there = move |field: &Field| match edge {
        Edge::Field => !field.is_static(),
        _ => field.is_static() && field.class == class,
    };
    numbered.filter(move |(_, field)| is_there(field)).map(move |(number, field)| (edge, number, field))
}

pub fn references_from(object: Obj) -> Vec<Reference> {
    let (class, mut found) = (object.class(), References { from: object, list: Vec::new() });
    match mirrored(object) {
        Some(mirrored) => found.add_class(mirrored),
        None => found.add(Edge::Class, Detail::None, class.mirror().obj()),
    }
    if class.element == Kind::Reference {
        (0..)
            .zip(object.elements().values())
            .for_each(|(index, to)| found.add(Edge::Element, Detail::Index(index), to));
    }
    for (edge, number, field) in fields(object).filter(|(_, _, field)| field.kind == Kind::Reference) {
        found.add(edge, Detail::Index(number), object.field(field).typed().get());
    }
    // The fields that the VM adds have no numbers. They lead to parked frames, among other things.
    let added = class.ancestry().flat_map(Class::fields).filter(|it| it.index.is_none() && it.kind == Kind::Reference);
    for field in added.filter(|_| !known::CLASS.is(class)) {
        found.add_root(object.field(field).typed().get());
    }
    if known::LOADER.is_supertype_of(class) {
        Unit::of_loader(object).into_iter().for_each(|unit| found.add_unit(unit));
    }
    found.list
}
