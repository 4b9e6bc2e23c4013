//! One worker's copying.
//!
//! It goes depth first, with a stack of slots that still point to an original, so that objects end up beside those that
//! refer to them. A copied object's header is replaced by the address of its copy. Of workers that race, the one that
//! replaces the header makes the copy; the others need only the address.

use super::{Findings, Job, MAX_AGE};
use crate::arch::prefetch;
use crate::heap::collectors::crew::Hand;
use crate::heap::collectors::grey::{Grey, older_half};
use crate::heap::collectors::references::{Discovered, Tracer};
use crate::heap::shape::{LOOK_AHEAD, Shapes, Slot, reference_fields};
use crate::heap::spaces::bitmap::Bitmap;
use crate::heap::spaces::filler::Filler;
use crate::heap::spaces::roles::{Role, Roles};
use crate::heap::spaces::space::plug;
use crate::object::layout::{AGE_MASK, AGE_SHIFT, FIELDS, FORWARDED, MARK, STATE_MASK};
use crate::object::references::young_start;
use crate::object::{self, Class, Kind, Obj, Strength, known};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// What a worker takes of the survivor space at a time, if there are others.
const SURVIVOR_BUFFER: usize = 16 << 10;
/// A worker looks whether another is idle after so many slots.
const SHARING_PERIOD: usize = 16;
/// Replacing a header atomically waits for the stores before it, so the memory for later copies is fetched this far ahead.
const COPY_AHEAD: usize = 384;

/// `SHARES` says whether there are other workers, and `WATCHES` whether references to old objects matter.
pub struct Scavenger<'a, const SHARES: bool, const WATCHES: bool> {
    pub job: &'a Job<'a>,
    hand: Option<&'a Hand<'a, Vec<Slot>>>,
    condemned_start: usize,
    condemned_size: usize,
    pub young_start: usize,
    survivor: Range<usize>,
    tenuring_age: u32,
    filler: Filler<'a>,
    pub shapes: Shapes,
    pub roles: &'a Roles,
    /// Whether any region has one.
    pub has_roles: bool,
    /// While a cycle is marking.
    pub marks: Option<&'a Bitmap>,
    /// Old objects that are grey unless they are marked.
    pub untested: Vec<Obj>,
    pub stack: Vec<Slot>,
    /// The old slots that the next collection must see again. Other workers may have yet to clean their cards.
    pub still_dirty: Vec<Slot>,
    pub grey: Grey,
    pub found: Findings,
}

/// The mark and the class word together.
#[inline(always)]
pub fn header_of(object: Obj) -> object::Slot<u64> {
    // SAFETY: it is used only on condemned objects and their copies, and the world is stopped.
    unsafe { object::Slot::at(object.address() + MARK) }
}

/// The copy that a header names, if it has been replaced.
#[inline(always)]
fn forwardee(header: u64) -> Option<Obj> {
    // SAFETY: `copy` wrote the copy's address there.
    (header as u32 & STATE_MASK == FORWARDED).then(|| unsafe { Obj::at((header - u64::from(FORWARDED)) as usize) })
}

/// Copies a multiple of eight bytes. Most objects take a few moves, which may overlap, and no call.
///
/// # Safety
/// As for `copy_nonoverlapping`.
#[inline(always)]
unsafe fn copy_words(from: usize, to: usize, size: usize) {
    // SAFETY: the caller's promise.
    let part =
        |at: usize, size| unsafe { ((to + at) as *mut u8).copy_from_nonoverlapping((from + at) as *const u8, size) };
    match size {
        0 => {}
        1..=16 => [0, size - 8].into_iter().for_each(|at| part(at, 8)),
        17..=32 => [0, size - 16].into_iter().for_each(|at| part(at, 16)),
        33..=64 => [0, size - 32].into_iter().for_each(|at| part(at, 32)),
        _ => part(0, size),
    }
}

impl<'a, const SHARES: bool, const WATCHES: bool> Scavenger<'a, SHARES, WATCHES> {
    pub fn new(job: &'a Job<'a>, hand: Option<&'a Hand<'a, Vec<Slot>>>) -> Self {
        Scavenger {
            job,
            hand,
            condemned_start: job.condemned.start,
            condemned_size: job.condemned.len(),
            young_start: young_start(),
            survivor: 0..0,
            tenuring_age: job.tenuring_age,
            filler: Filler::new(job.old),
            shapes: Shapes::new(),
            roles: job.old.roles,
            marks: job.orders.marking.map(|_| job.old.marks),
            has_roles: job.has_roles,
            untested: Vec::new(),
            stack: Vec::with_capacity(512),
            still_dirty: Vec::new(),
            grey: Grey::default(),
            found: Findings::default(),
        }
    }

    /// Takes work from the others until there is none.
    pub fn help(&mut self) {
        while let Some(mut packet) = self.hand.and_then(Hand::next) {
            self.stack.append(&mut packet);
            self.drain();
        }
    }

    /// What has been promoted while a cycle is marking counts as marked, since the watcher has seen its slots.
    pub fn finish(mut self) -> Findings {
        self.retire_survivor_buffer();
        self.test_shaded();
        self.found.promoted = self.filler.finish(self.marks);
        self.still_dirty.into_iter().for_each(Slot::dirty_card);
        self.found.grey.extend(Some(self.grey).filter(|grey| !grey.is_empty()));
        self.found
    }

    #[inline(always)]
    fn is_young_and_condemned(&self, object: Obj) -> bool {
        object.address().wrapping_sub(self.condemned_start) < self.condemned_size
    }

    #[inline(always)]
    pub fn is_condemned(&self, object: Obj) -> bool {
        self.is_young_and_condemned(object)
            || WATCHES && self.has_roles && object.is_old() && self.roles.of(object.address()) == Role::CONDEMNED
    }

    /// `is_scanned` says whether the marking, if there is one, is done with the slot.
    #[inline(always)]
    pub fn meet(&mut self, slot: Slot, target: Obj, is_scanned: bool) {
        if self.is_young_and_condemned(target) || WATCHES && target.is_old() && self.watch(slot, target, is_scanned) {
            prefetch(target.address());
            self.stack.push(slot);
        }
    }

    #[inline(never)]
    pub fn drain(&mut self) {
        let mut until_sharing = 1;
        while let Some(slot) = self.stack.pop() {
            let original = slot.get();
            // A remembered slot may come twice.
            if WATCHES && !self.is_condemned(original) {
                continue;
            }
            let copy = self.evacuate(original);
            slot.redirect(copy);
            if slot.address() < self.young_start && copy.address() >= self.young_start {
                self.keep_dirty(slot);
            }
            until_sharing -= 1;
            if until_sharing == 0 {
                until_sharing = SHARING_PERIOD;
                if SHARES {
                    self.share();
                }
            }
        }
    }

    #[inline(always)]
    pub fn keep_dirty(&mut self, slot: Slot) {
        let card = |slot: &Slot| slot.address() / crate::heap::spaces::cards::CARD_SIZE;
        if self.still_dirty.last().map(card) != Some(card(&slot)) {
            self.still_dirty.push(slot);
        }
    }

    fn share(&mut self) {
        if let Some(hand) = self.hand.filter(|hand| hand.is_wanted())
            && let Some(half) = older_half(&mut self.stack)
        {
            hand.share(half);
        }
    }

    /// The copy of a condemned object, which is made if need be.
    #[inline(always)]
    pub fn evacuate(&mut self, original: Obj) -> Obj {
        let header: u64 = header_of(original).get();
        if let Some(copy) = forwardee(header) {
            return copy;
        }
        prefetch(original.address() + LOOK_AHEAD);
        // SAFETY: this is the class word, and an object keeps its class loaded.
        let (class, shapes) = (unsafe { Class::from_word((header >> u32::BITS) as u32) }, self.shapes);
        let is_plain = shapes.is_plain(class);
        let size = if is_plain { class.instance_size as usize } else { shapes.size(original, class) };
        let copy = match self.copy(original, header, size) {
            Ok(copy) => copy,
            Err(theirs) => return theirs,
        };
        if WATCHES && self.marks.is_some() {
            shapes.for_each_unit(copy, class, |unit| self.grey.reach_unit(unit));
        }
        if is_plain {
            for field in reference_fields(original, class).rev() {
                // SAFETY: the copy has the same fields.
                let copied = unsafe { Slot::at(copy.address() + (field.address() - original.address())) };
                // The original's field can be read without waiting for the copy.
                self.meet(copied, field.get(), true);
            }
        } else if matches!(class.element, Kind::Void | Kind::Reference) {
            self.scan_other(copy, class);
        }
        copy
    }

    #[inline(never)]
    fn scan_other(&mut self, copy: Obj, class: &Class) {
        let deferred = class.reference_strength.filter(|&strength| strength != Strength::Soft).and_then(|strength| {
            let referent = copy.slot(&known::REFERENCE_REFERENT);
            (self.is_condemned(referent.get()) && self.found.discovered.add(copy, strength)).then_some(referent)
        });
        self.shapes.for_each_slot(copy, class, |slot| {
            if Some(slot) != deferred {
                self.meet(slot, slot.get(), true);
            }
        });
    }

    /// The error is another worker's copy.
    #[inline(always)]
    fn copy(&mut self, original: Obj, header: u64, size: usize) -> Result<Obj, Obj> {
        let (age, was_young) = ((header as u32 & AGE_MASK) >> AGE_SHIFT, !WATCHES || !original.is_old());
        let stays_young = was_young
            && age < self.tenuring_age
            && (self.survivor.start + size <= self.survivor.end || self.refill(size));
        let (address, aged) = if stays_young {
            self.survivor.start += size;
            (self.survivor.start - size, header + (u64::from(age < MAX_AGE) << AGE_SHIFT))
        } else {
            (self.filler.allocate(size), header)
        };
        prefetch(address + COPY_AHEAD);
        let forwarding = address as u64 | u64::from(FORWARDED);
        if SHARES {
            // SAFETY: all workers treat the header as atomic.
            let word = unsafe { AtomicU64::from_ptr(header_of(original).address() as *mut u64) };
            if let Err(theirs) = word.compare_exchange(header, forwarding, Relaxed, Relaxed) {
                std::hint::cold_path();
                if stays_young {
                    self.survivor.start = address
                } else {
                    self.filler.undo(address, size)
                }
                return Err(forwardee(theirs).expect("only a worker changes a header"));
            }
        } else {
            header_of(original).set(forwarding);
        }
        if was_young {
            self.found.survivors[age as usize] += size;
        }
        // SAFETY: the memory was just taken, and with its header it is an object.
        let copy = unsafe {
            copy_words(original.address() + FIELDS, address + FIELDS, size - FIELDS);
            Obj::at(address)
        };
        header_of(copy).set(aged);
        Ok(copy)
    }

    /// Takes more of the survivor space, if it has room for `size` bytes.
    #[cold]
    fn refill(&mut self, size: usize) -> bool {
        let (limit, wanted) = (self.job.survivor_limit, if SHARES { SURVIVOR_BUFFER.max(size) } else { usize::MAX });
        let end_from = |top: usize| (top + size <= limit).then(|| limit.min(top.saturating_add(wanted)));
        let Ok(start) = self.job.survivor_top.fetch_update(Relaxed, Relaxed, end_from) else {
            // The last bytes are not worth another try for each object.
            if size < SURVIVOR_BUFFER / 16 {
                self.tenuring_age = 0;
            }
            return false;
        };
        if start != self.survivor.end {
            self.retire_survivor_buffer();
            self.survivor.start = start;
        }
        self.survivor.end = end_from(start).unwrap_or(start);
        true
    }

    fn retire_survivor_buffer(&mut self) {
        let rest = std::mem::take(&mut self.survivor);
        if self.job.survivor_top.compare_exchange(rest.end, rest.start, Relaxed, Relaxed).is_err() {
            // SAFETY: the buffer was this worker's.
            unsafe { plug(rest) };
        }
    }
}

impl<const WATCHES: bool> Tracer for Scavenger<'_, false, WATCHES> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.found.discovered
    }

    fn survivor(&self, object: Obj) -> Obj {
        if self.is_condemned(object) { forwardee(header_of(object).get()).unwrap_or(Obj::NULL) } else { object }
    }

    fn keep_alive(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.meet(slot, slot.get(), true));
        self.drain();
    }
}
