//! Where a young collection starts: the dirty cards, the threads, and the other roots.
//!
//! The frames of a thread that has not run since a collection found nothing of interest in them are passed over. So
//! thousands of sleeping threads cost little, however deep their stacks are.

use super::scavenger::Scavenger;
use crate::arch::prefetch;
use crate::heap::collectors::crew::Tickets;
use crate::heap::collectors::mark;
use crate::heap::collectors::references::{self, PENDING_REFERENCES};
use crate::heap::collectors::world::{Extent, Mutator};
use crate::heap::shape::{Slot, reference_fields};
use crate::heap::spaces::bitmap::{BLOCK, bit};
use crate::heap::spaces::cards::CARD_SIZE;
use crate::heap::spaces::roles::Role;
use crate::object::layout::ALIGNMENT;
use crate::object::references::span_within;
use crate::object::{Class, Obj, Root, Unit, compiled, known};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub const SLOTS_PER_TASK: usize = 1024;
/// Cards are scanned until this many objects are on their way into the cache.
const OBJECTS_AHEAD: usize = 32;
/// So many cards are on their way too, of those that have been gathered.
const CARDS_AHEAD: usize = 3;
const CARDS_GATHERED: usize = 64;
/// The stamp of frames that hold nothing of interest. If a marking has seen them too, it is that cycle's number.
const SETTLED: u32 = 1;
/// A pause shows sleeping threads' frames to the marking for no longer than this.
const STACK_TIME: Duration = Duration::from_millis(2);

const _: () = assert!(CARD_SIZE == BLOCK, "a card has one word in each bitmap");

pub struct Tasks {
    pub stripes: Tickets,
    pub remembered: Tickets,
    pub shared: Tickets,
    pub threads: Tickets,
}

impl<const SHARES: bool, const WATCHES: bool> Scavenger<'_, SHARES, WATCHES> {
    /// Does what no other worker has taken.
    pub fn scan_roots(&mut self) {
        let job = self.job;
        while let Some(index) = job.tickets.threads.take() {
            self.scan_thread(job.threads[index]);
            self.drain();
        }
        if job.tickets.shared.take().is_some() {
            self.scan_shared_roots();
        }
        while let Some(index) = job.tickets.remembered.take() {
            self.scan_remembered(job.orders.remembered.chunks(SLOTS_PER_TASK).nth(index).unwrap_or_default());
        }
        let mut cards = Vec::new();
        while let Some(index) = job.tickets.stripes.take() {
            job.old.cards.take_dirty(job.stripes[index], &mut cards);
            if cards.len() >= CARDS_GATHERED {
                self.scan_cards(&mut cards);
            }
        }
        self.scan_cards(&mut cards);
    }

    /// Says whether the next collection must visit the root too.
    fn update(&mut self, root: &Root, comes_again: bool) -> bool {
        if self.is_condemned(root.get()) {
            root.set(self.evacuate(root.get()));
        } else {
            self.meet_root(root.get(), comes_again);
        }
        !self.is_settled(root.get())
    }

    fn scan_thread(&mut self, thread: &dyn Mutator) {
        thread.visit_other_roots(&mut |root| _ = self.update(root, true));
        let (orders, stamp) = (self.job.orders, thread.stamp().load(Relaxed));
        let has_run = stamp == 0;
        if !has_run && orders.marking.is_none_or(|cycle| cycle == stamp) {
            return;
        }
        let started = Instant::now();
        if !has_run && started > self.job.started + STACK_TIME {
            self.found.has_unseen_stacks = true;
            return;
        }
        let mut is_settled = true;
        thread.visit_frames(&mut |root| is_settled &= !self.update(root, true));
        let seen_by = orders.marking.filter(|_| orders.is_closing || !has_run);
        if seen_by.is_some() {
            let marks = self.job.old.marks;
            mark::visit_running(thread, &mut self.grey, |grey, constant| {
                grey.objects.extend(marks.omits(constant).then_some(constant));
            });
        }
        thread.stamp().store(if is_settled { seen_by.unwrap_or(SETTLED) } else { 0 }, Relaxed);
        self.found.walking += started.elapsed();
    }

    fn scan_shared_roots(&mut self) {
        let world = self.job.world;
        self.update(&PENDING_REFERENCES, true);
        world.visit_shared_roots(Extent::Young, &mut |root| _ = self.update(root, false));
        compiled::visit_young_constants(&mut |root| self.update(root, true));
        Unit::visit_young_roots(&mut |root| self.update(root, true));
        self.drain();
    }

    /// A slot of an object that an earlier step has moved is no longer in use, and one that this step moves is met then.
    fn scan_remembered(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|slot| prefetch(slot.address()));
        for &slot in slots {
            if self.job.old.used.is_set(slot.address())
                && self.roles.of(slot.address()) != Role::CONDEMNED
                && slot.get().is_old()
                && self.is_condemned(slot.get())
            {
                self.stack.push(slot);
            }
        }
        self.drain();
    }

    fn scan_cards(&mut self, cards: &mut Vec<usize>) {
        let old = self.job.old;
        for (index, &card) in cards.iter().enumerate() {
            if let Some(&later) = cards.get(index + CARDS_AHEAD) {
                old.cards.prefetch(later);
                [old.used].into_iter().chain(self.marks).for_each(|bitmap| bitmap.prefetch(later));
            }
            if !WATCHES || self.roles.of(card) != Role::CONDEMNED {
                self.scan_card(card);
            }
            if self.stack.len() >= OBJECTS_AHEAD {
                self.drain();
            }
        }
        cards.clear();
        self.drain();
    }

    #[inline(always)]
    fn scan_card(&mut self, card: usize) {
        let (old, shapes) = (self.job.old, self.shapes);
        let (used, scanned) = (old.used.word(card), self.marks.map_or(u64::MAX, |marks| marks.word(card)));
        // Most of a card is of no interest, and its bits say so much sooner than its objects.
        let watches = WATCHES && (self.has_roles || scanned != 0);
        // SAFETY: the card is in the heap.
        let part = if watches { card..card + CARD_SIZE } else { unsafe { span_within(card, &self.job.condemned) } };
        let mut address = match used.trailing_zeros() {
            0 => old.cards.first_object(card),
            skipped => card + skipped as usize * ALIGNMENT,
        };
        while address < part.end && !part.is_empty() {
            // SAFETY: a run of used words starts with an object, and holds them side by side.
            let object = unsafe { Obj::at(address) };
            let class = object.class();
            let end = address + shapes.size(object, class);
            if end > part.start {
                // The marking takes an array a card at a time, and all else whole.
                let is_scanned = scanned >> bit(address.max(card)) & 1 != 0;
                if shapes.is_plain(class) && card <= address && end <= card + CARD_SIZE {
                    reference_fields(object, class).for_each(|slot| self.meet(slot, slot.get(), is_scanned));
                } else {
                    self.scan_part(object, class, part.clone(), is_scanned);
                }
            }
            address = end + (used >> bit(end)).trailing_zeros() as usize * ALIGNMENT;
        }
    }

    #[inline(always)]
    fn scan_part(&mut self, object: Obj, class: &Class, card: Range<usize>, is_scanned: bool) {
        let shapes = self.shapes;
        if !WATCHES || class.reference_strength.is_none() || !references::is_tagged(object) {
            return shapes.for_each_slot_in(object, class, &card, |slot| self.meet(slot, slot.get(), is_scanned));
        }
        // The marking has put off its verdict on the referent, and a neighbour's store must not decide it.
        let referent = object.slot(&known::REFERENCE_REFERENT);
        shapes
            .for_each_slot_in(object, class, &card, |slot| self.meet(slot, slot.get(), is_scanned && slot != referent));
    }
}
