//! Marking: finds the live objects and the live units of classes, for a full collection or a concurrent cycle.
//!
//! Every word of a live object gets its bit, so that the clear bits are the holes, and counting bits gives an object's
//! address after a compaction. A word gets its bit when it is scanned, and not before.
//!
//! A worker keeps the bits of the last block to itself until it moves on, which saves most atomic operations. So two workers
//! may both scan an object, and that does no harm.

use super::crew::{self, Hand};
use super::grey::{Grey, Rest, is_dead};
use super::references::Discovered;
use super::world::{Mutator, World};
use crate::arch::prefetch;
use crate::heap::shape::{LOOK_AHEAD, Shapes, Slot, reference_fields, slots_in};
use crate::heap::spaces::bitmap::{BLOCK, Bitmap, bit, for_each_part};
use crate::heap::spaces::cards::CARD_SIZE;
use crate::heap::spaces::roles::Roles;
use crate::object::compiled::{self, CompiledCode};
use crate::object::layout::{ALIGNMENT, ELEMENTS};
use crate::object::{Class, Kind, Obj, Root, Strength, Unit, known, versions};
use crate::options;
use std::sync::atomic::Ordering::Relaxed;

/// In bytes, for an array of references and for one of primitives.
const PIECE: usize = 2 * CARD_SIZE;
const PRIMITIVE_PIECE: usize = 512 * CARD_SIZE;
/// An object this close to the last is in the cache, or on its way...
const NEAR: usize = 2 * LOOK_AHEAD;
/// ...and so many others wait at once, for their bits and for themselves.
const AWAITED: usize = 8;
/// A worker looks up from its work after so many objects.
const BATCH: usize = 512;

/// What stays the same throughout a marking.
#[derive(Clone, Copy)]
pub struct Rules {
    pub marks: &'static Bitmap,
    /// Objects at and above this address are left alone.
    pub limit: usize,
    /// If some regions are to be emptied afterwards.
    pub roles: Option<&'static Roles>,
    /// A soft reference that has been used since this stamp counts as strong.
    pub oldest_soft_stamp: i64,
}

#[derive(Default)]
pub struct Progress {
    pub grey: Vec<Grey>,
    pub discovered: Discovered,
    /// The slots that point into the regions to be emptied, each with that region's group.
    pub remembered: Vec<(usize, Slot)>,
    pub bytes: usize,
    pub kept_soft_references: bool,
}

impl Progress {
    /// Begins a marking.
    pub fn new() -> Progress {
        let mut grey = Grey::default();
        for unit in Unit::all() {
            unit.marked.store(false, Relaxed);
            if unit.is_permanent || options::get().heap.keep_classes {
                grey.reach_unit(unit);
            }
        }
        Progress { grey: vec![grey], ..Progress::default() }
    }

    pub fn add(&mut self, grey: Grey) {
        self.grey.extend(Some(grey).filter(|grey| !grey.is_empty()));
    }

    /// Scans until nothing is grey, or until it `should_stop`.
    pub fn trace(&mut self, rules: Rules, threads: usize, should_stop: &(dyn Fn() -> bool + Sync)) {
        let work = |hand: &Hand<Grey>| Marker::new(rules, threads > 1).work(hand, should_stop);
        for mut more in crew::run(threads, &mut self.grey, work) {
            self.grey.append(&mut more.grey);
            self.discovered.append(more.discovered);
            self.remembered.append(&mut more.remembered);
            self.bytes += more.bytes;
            self.kept_soft_references |= more.kept_soft_references;
        }
    }
}

/// Shows what a thread's frames need, apart from the objects in their registers.
pub fn visit_running(thread: &dyn Mutator, grey: &mut Grey, mut visit: impl FnMut(&mut Grey, Obj)) {
    thread.visit_running_classes(&mut |class| grey.reach_unit(class.unit));
    thread.visit_running_code(&mut |code| {
        code.constants.iter().for_each(|root| visit(grey, root.get()));
        code.classes.iter().for_each(|class| grey.reach_unit(class.unit));
    });
}

/// When to look for code that can be freed, which walks every stack.
#[derive(PartialEq)]
pub enum Sweep {
    Always,
    IfAnyIsDead,
}

/// After a marking: discards the code, and clears the caches, that name anything dead.
pub fn forget_the_dead(world: &dyn World, is_dead_object: impl Fn(Obj) -> bool, sweep: Sweep) {
    let is_dead_constant = |root: &Root| is_dead_object(root.get());
    let is_dead_class = |class: &Class| is_dead(class.unit);
    let is_dead_code = |code: &CompiledCode| {
        is_dead_class(code.method.class)
            || code.classes.iter().any(|class| is_dead_class(class))
            || code.constants.iter().any(is_dead_constant)
    };
    let mut is_due = sweep == Sweep::Always;
    compiled::for_each(|code| is_due = is_due || is_dead_code(code));
    if is_due {
        world.discard_code(&is_dead_code);
        compiled::for_each(|code| {
            code.constants.iter().filter(|root| is_dead_constant(root)).for_each(|root| root.set(Obj::NULL));
        });
    }
    let units = Unit::all();
    if units.iter().any(|unit| is_dead(unit)) {
        for class in units.iter().filter(|unit| !is_dead(unit)).flat_map(|unit| unit.classes()) {
            let translated = class.existing_methods().filter_map(|method| method.code.get());
            translated.for_each(|code| code.forget_classes(&is_dead_class));
        }
        versions::for_each_superseded(|code| code.forget_classes(&is_dead_class));
    }
}

/// Objects or nulls.
#[derive(Default)]
struct Ring {
    objects: [Obj; AWAITED],
    turn: usize,
}

impl Ring {
    /// Gives the one that has waited longest.
    #[inline(always)]
    fn exchange(&mut self, object: Obj) -> Obj {
        self.turn += 1;
        std::mem::replace(&mut self.objects[self.turn % AWAITED], object)
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Obj> {
        (0..AWAITED).map(|_| self.exchange(Obj::NULL)).find(|object| !object.is_null())
    }
}

struct Marker {
    rules: Rules,
    shapes: Shapes,
    is_shared: bool,
    grey: Grey,
    /// The number of a block, and the bits that the bitmap has yet to get.
    block: usize,
    bits: u64,
    /// The objects whose bits are being fetched, and the grey ones that are.
    untested: Ring,
    unscanned: Ring,
    found: Progress,
}

impl Marker {
    fn new(rules: Rules, is_shared: bool) -> Marker {
        let (grey, untested, unscanned, found) = Default::default();
        Marker { rules, shapes: Shapes::new(), is_shared, grey, block: 0, bits: 0, untested, unscanned, found }
    }

    fn work(mut self, hand: &Hand<Grey>, should_stop: &dyn Fn() -> bool) -> Progress {
        while let Some(packet) = hand.next() {
            self.grey = packet;
            while self.scan_batch() && !hand.is_stopped() {
                if should_stop() {
                    hand.stop();
                } else if let Some(half) = hand.is_wanted().then(|| self.grey.split()).flatten() {
                    hand.share(half);
                }
            }
            self.flush();
            if should_stop() {
                hand.stop();
            }
        }
        self.grey.objects.extend(std::iter::from_fn(|| self.untested.pop().or_else(|| self.unscanned.pop())));
        self.found.add(self.grey);
        self.found
    }

    /// False if nothing is left.
    #[inline(never)]
    fn scan_batch(&mut self) -> bool {
        for _ in 0..BATCH {
            let object = match self.grey.objects.pop() {
                Some(object) if self.is_near(object) => object,
                Some(object) => {
                    prefetch(object.address());
                    prefetch(object.address() + 4 * ALIGNMENT);
                    self.unscanned.exchange(object)
                }
                None if let Some(object) = self.untested.pop() => {
                    self.push_if_unmarked(object);
                    continue;
                }
                None if let Some(object) = self.unscanned.pop() => object,
                None => return self.scan_other(),
            };
            if !object.is_null() && !self.is_marked(object) {
                self.scan(object);
            }
        }
        true
    }

    #[inline(always)]
    fn is_near(&self, object: Obj) -> bool {
        object.address().wrapping_sub(self.block * BLOCK).wrapping_add(NEAR / 4) < NEAR
    }

    fn scan_other(&mut self) -> bool {
        if let Some(rest) = self.grey.rests.pop() {
            self.scan_piece(rest);
        } else if let Some(unit) = self.grey.units.pop() {
            unit.visit_roots(&mut |root| {
                self.rules.roles.inspect(|roles| roles.hold(root.get()));
                self.push(root.get());
            });
        } else {
            return false;
        }
        true
    }

    #[inline(always)]
    fn is_marked(&self, object: Obj) -> bool {
        let own = if object.address() / BLOCK == self.block { self.bits } else { 0 };
        (self.rules.marks.word(object.address()) | own) >> bit(object.address()) & 1 != 0
    }

    #[inline(always)]
    fn mark(&mut self, start: usize, end: usize) {
        self.found.bytes += end - start;
        for_each_part(start..end, |address, bits| {
            if address / BLOCK != self.block {
                self.flush();
                self.block = address / BLOCK;
            }
            self.bits |= bits;
        });
    }

    #[inline(always)]
    fn flush(&mut self) {
        let (marks, address) = (self.rules.marks, self.block * BLOCK);
        match std::mem::take(&mut self.bits) {
            0 => {}
            bits if self.is_shared => marks.merge(address, bits),
            bits => marks.set_word(address, marks.word(address) | bits),
        }
    }

    /// False for null.
    #[inline(always)]
    fn is_ours(&self, object: Obj) -> bool {
        object.address().wrapping_sub(1) < self.rules.limit - 1
    }

    #[inline(always)]
    fn push(&mut self, mut object: Obj) {
        if self.is_ours(object) {
            if !self.is_near(object) {
                self.rules.marks.prefetch(object.address());
                object = self.untested.exchange(object);
            }
            self.push_if_unmarked(object);
        }
    }

    #[inline(always)]
    fn push_if_unmarked(&mut self, object: Obj) {
        if !object.is_null() && !self.is_marked(object) {
            self.grey.objects.push(object);
        }
    }

    #[inline(always)]
    fn follow(&mut self, slot: Slot) {
        let target = slot.get();
        self.remember(slot, target);
        self.push(target);
    }

    #[inline(always)]
    fn remember(&mut self, slot: Slot, target: Obj) {
        if let Some(roles) = self.rules.roles
            && self.is_ours(target)
            && let Some(group) = roles.of(target.address()).group()
        {
            self.found.remembered.push((group, slot));
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Obj) {
        prefetch(object.address() + LOOK_AHEAD);
        let (class, shapes, start) = (object.class(), self.shapes, object.address());
        shapes.for_each_unit(object, class, |unit| self.grey.reach_unit(unit));
        if shapes.is_plain(class) {
            self.mark(start, start + class.instance_size as usize);
            return reference_fields(object, class).rev().for_each(|slot| self.follow(slot));
        }
        let end = start + shapes.size(object, class);
        if class.element == Kind::Void {
            self.mark(start, end);
            return self.scan_special(object, class);
        }
        self.mark(start, start + ELEMENTS);
        if start + ELEMENTS < end {
            self.scan_piece(Rest { range: start + ELEMENTS..end, has_references: class.element == Kind::Reference });
        }
    }

    #[inline(always)]
    fn scan_piece(&mut self, Rest { range, has_references }: Rest) {
        let end =
            range.end.min((range.start & !(CARD_SIZE - 1)) + if has_references { PIECE } else { PRIMITIVE_PIECE });
        if end < range.end {
            self.grey.rests.push(Rest { range: end..range.end, has_references });
        }
        self.mark(range.start, end);
        if has_references {
            // SAFETY: this is a part of an array of references.
            unsafe { slots_in(range.start..end) }.for_each(|slot| self.follow(slot));
        }
    }

    /// A mirror or a `Reference`.
    #[inline(never)]
    fn scan_special(&mut self, object: Obj, class: &Class) {
        let deferred = class.reference_strength.and_then(|strength| self.defer(object, strength));
        self.shapes.for_each_slot(object, class, |slot| {
            if Some(slot) == deferred { self.remember(slot, slot.get()) } else { self.follow(slot) }
        });
    }

    /// The referent's slot, if it is not to be followed.
    fn defer(&mut self, reference: Obj, strength: Strength) -> Option<Slot> {
        let slot = reference.slot(&known::REFERENCE_REFERENT);
        let referent = slot.get();
        if !self.is_ours(referent) || self.is_marked(referent) {
            return None;
        }
        let is_spared = strength == Strength::Soft
            && reference.get(&known::SOFT_REFERENCE_TIMESTAMP) >= self.rules.oldest_soft_stamp;
        self.found.kept_soft_references |= is_spared;
        (!is_spared && self.found.discovered.add(reference, strength)).then_some(slot)
    }
}
