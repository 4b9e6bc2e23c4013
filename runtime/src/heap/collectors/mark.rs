//! The first half of a full collection: finds the live objects and the live units of classes.
//!
//! Every word of a live object gets its bit, so that counting bits later gives the object's new address.

use super::references::{self, Discovered, Tracer};
use crate::arch::prefetch;
use crate::heap::shape::{LOOK_AHEAD, Shapes, Slot, reference_fields};
use crate::heap::spaces::bitmap::Bitmap;
use crate::heap::spaces::islands::Islands;
use crate::heap::{Extent, PENDING_REFERENCES, World};
use crate::object::compiled::{self, CompiledCode};
use crate::object::{Class, Kind, Obj, Root, Strength, Unit, known, versions};
use crate::options;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// In bytes.
const ARRAY_PIECE: usize = 512;

struct Marker<'a> {
    bitmap: &'a Bitmap,
    shapes: Shapes,
    loader_class: u32,
    /// Objects that have their first bit and have not been scanned.
    stack: Vec<Obj>,
    /// Long arrays are scanned a piece at a time, so that the stack stays small. These are the slots still to do.
    unscanned: Vec<(Obj, Range<usize>)>,
    /// A soft reference that has been used since this stamp counts as strong.
    oldest_soft_stamp: i64,
    kept_soft_references: bool,
    discovered: Discovered,
}

/// Marks, settles references and weak roots, and discards the code that names anything dead. Returns whether
/// some soft reference was spared.
pub fn mark(bitmap: &Bitmap, world: &dyn World, pinned: &Islands, oldest_soft_stamp: i64) -> bool {
    let mut marker = Marker {
        bitmap,
        shapes: Shapes::new(),
        loader_class: known::LOADER.try_get().map_or(u32::MAX, Class::word),
        stack: Vec::new(),
        unscanned: Vec::new(),
        oldest_soft_stamp,
        kept_soft_references: false,
        discovered: Discovered::default(),
    };
    let units = Unit::all();
    units.iter().for_each(|unit| unit.marked.store(false, Relaxed));
    for unit in units.iter().filter(|unit| unit.is_permanent || options::get().heap.keep_classes) {
        marker.mark_unit(unit);
    }
    marker.push(PENDING_REFERENCES.get());
    pinned.arrays().for_each(|array| marker.push(array));
    world.visit_roots(Extent::Full, &mut |root| marker.push(root.get()));
    world.visit_running_classes(&mut |class| marker.mark_unit(class.unit));
    world.visit_running_code(&mut |code| {
        code.constants.iter().for_each(|root| marker.push(root.get()));
        code.classes.iter().for_each(|class| marker.mark_unit(class.unit));
    });
    marker.drain();
    references::process(&mut marker);

    let mut clear_if_dead = |root: &Root| root.set(marker.survivor(root.get()));
    world.visit_weak_roots(Extent::Full, &mut clear_if_dead);
    let is_dead_object = |root: &Root| marker.survivor(root.get()) != root.get();
    let is_dead_class = |class: &Class| is_dead(class.unit);
    world.discard_code(&|code: &CompiledCode| {
        is_dead_class(code.method.class)
            || code.classes.iter().any(|class| is_dead_class(class))
            || code.constants.iter().any(is_dead_object)
    });
    compiled::for_each(|code| code.constants.iter().for_each(&mut clear_if_dead));
    if units.iter().any(|unit| is_dead(unit)) {
        for class in units.iter().filter(|unit| !is_dead(unit)).flat_map(|unit| unit.classes()) {
            let translated = class.existing_methods().filter_map(|method| method.code.get());
            translated.for_each(|code| code.forget_classes(&is_dead_class));
        }
        versions::for_each_superseded(|code| code.forget_classes(&is_dead_class));
    }
    marker.kept_soft_references
}

/// Whether the last marking left the unit unreached.
pub fn is_dead(unit: &Unit) -> bool {
    !unit.marked.load(Relaxed)
}

impl Marker<'_> {
    #[inline(always)]
    fn push(&mut self, object: Obj) {
        if !object.is_null() && self.bitmap.claim(object.address()) {
            prefetch(object.address());
            self.stack.push(object);
        }
    }

    #[inline(always)]
    fn mark_unit(&mut self, unit: &Unit) {
        if is_dead(unit) {
            self.scan_unit(unit);
        }
    }

    #[cold]
    fn scan_unit(&mut self, unit: &Unit) {
        unit.marked.store(true, Relaxed);
        unit.visit_roots(&mut |root| self.push(root.get()));
    }

    fn drain(&mut self) {
        loop {
            while let Some(object) = self.stack.pop() {
                self.scan(object);
            }
            let Some((array, rest)) = self.unscanned.pop() else { return };
            self.scan_piece(array, rest);
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Obj) {
        prefetch(object.address() + LOOK_AHEAD);
        let (class, shapes) = (object.class(), self.shapes);
        self.mark_unit(class.unit);
        if shapes.is_plain(class) && class.display[1] != self.loader_class {
            self.bitmap.set_all(object.address(), class.instance_size as usize);
            return reference_fields(object, class).rev().for_each(|slot| self.push(slot.get()));
        }
        let size = shapes.size(object, class);
        self.bitmap.set_all(object.address(), size);
        if class.element == Kind::Reference {
            return self.scan_piece(object, object.address()..object.address() + size);
        } else if let Some(mirrored) = shapes.mirrored(object, class) {
            self.mark_unit(mirrored.unit);
        } else if class.display[1] == self.loader_class {
            Unit::of_loader(object).into_iter().for_each(|unit| self.mark_unit(unit));
        }
        match class.reference_strength {
            None => shapes.for_each_slot(object, class, |slot| self.push(slot.get())),
            Some(strength) => self.scan_reference(object, class, strength),
        }
    }

    fn scan_piece(&mut self, array: Obj, rest: Range<usize>) {
        let (piece, shapes) = (rest.start..rest.end.min(rest.start + ARRAY_PIECE), self.shapes);
        if piece.end < rest.end {
            self.unscanned.push((array, piece.end..rest.end));
        }
        shapes.for_each_slot_in(array, array.class(), &piece, |slot| self.push(slot.get()));
    }

    #[cold]
    fn scan_reference(&mut self, reference: Obj, class: &Class, strength: Strength) {
        let referent = reference.slot(&known::REFERENCE_REFERENT);
        let unreached = !referent.get().is_null() && self.survivor(referent.get()).is_null();
        let spared = unreached
            && strength == Strength::Soft
            && reference.get(&known::SOFT_REFERENCE_TIMESTAMP) >= self.oldest_soft_stamp;
        self.kept_soft_references |= spared;
        let deferred = unreached && !spared && self.discovered.add(reference, strength);
        self.shapes.for_each_slot(reference, class, |slot| {
            if !(deferred && slot == referent) {
                self.push(slot.get());
            }
        });
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, object: Obj) -> Obj {
        if !object.is_null() && self.bitmap.is_set(object.address()) { object } else { Obj::NULL }
    }

    fn keep_alive(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|slot| self.push(slot.get()));
        self.drain();
    }
}
