//! Compaction in bounded steps: emptying sparse regions, a small group in each young collection.
//!
//! The regions are chosen before a marking, and from then on the marker and the young collections remember every slot that
//! points into them. With those slots as further roots, a young collection can treat a group just like Eden.
//!
//! A region drops out if a root points into it that young collections do not visit, and a group if too many slots do.

use crate::heap::shape::Slot;
use crate::heap::spaces::old::Old;
use crate::heap::spaces::roles::Role;
use crate::heap::spaces::vacancies::REGION;
use crate::heap::{KIB, MIB};
use crate::options;
use std::ops::Range;

/// The most that one pause moves, and the most slots that it updates for that.
const GROUP_BYTES: usize = 512 * KIB;
const GROUP_SLOTS: usize = 64 << 10;
/// One cycle moves up to this part of the old generation, as the emptied regions stay taken until it ends.
const MOVED_PART: usize = 8;
const LEAST_WASTE: usize = 16 * MIB;
/// Under `-XX:+ConcurrentGCALot`, one region in so many is chosen, however full it is.
const STRESS_PART: usize = 8;

#[derive(Default)]
pub struct Evacuation {
    /// The last is emptied first.
    groups: Vec<Group>,
    chosen_bytes: usize,
    condemned: Vec<usize>,
    /// A remembered slot may lie in these, and it is known to be stale only for as long as they stay empty.
    emptied: Vec<usize>,
    has_emptied_regions: bool,
}

#[derive(Default)]
struct Group {
    regions: Vec<usize>,
    bytes: usize,
    slots: Vec<Slot>,
    is_too_popular: bool,
}

/// When a cycle starts, objects have filled the holes that they could. So these are too narrow, or are not needed.
pub fn is_worth_it(bytes: usize, footprint: usize) -> bool {
    footprint.saturating_sub(bytes) > (footprint / 4).max(LEAST_WASTE) || options::get().heap.concurrent_a_lot
}

impl Evacuation {
    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn has_emptied_regions(&self) -> bool {
        self.has_emptied_regions
    }

    pub fn choose(&mut self, old: &Old, part: Range<usize>) {
        let (is_stress, mut dice) = (options::get().heap.concurrent_a_lot, fastrand::Rng::with_seed(old.bytes as u64));
        let is_crossed = |border: usize| old.used.is_set(border) && old.cards.first_object(border) != border;
        let most = if is_stress { old.bytes } else { (old.bytes / MOVED_PART).max(LEAST_WASTE) };
        for region in part.step_by(REGION) {
            let bytes = old.used.bytes_in(region..region + REGION);
            let is_sparse = if is_stress { dice.usize(..STRESS_PART) == 0 } else { bytes <= REGION / 2 };
            let is_apart = || !is_crossed(region) && !is_crossed(region + REGION);
            if bytes == 0
                || !is_sparse
                || self.chosen_bytes > most
                || old.roles.of(region) != Role::PLAIN
                || !is_apart()
            {
                continue;
            }
            if self.groups.last().is_none_or(|group| group.bytes + bytes > GROUP_BYTES) {
                if self.groups.len() == Role::MOST_GROUPS {
                    return;
                }
                self.groups.push(Group::default());
            }
            let index = self.groups.len() - 1;
            old.roles.set(region, Role::in_group(index));
            self.groups[index].regions.push(region);
            self.groups[index].bytes += bytes;
            self.chosen_bytes += bytes;
        }
    }

    pub fn remember(&mut self, slots: Vec<(usize, Slot)>) {
        for (index, slot) in slots {
            if let Some(group) = self.groups.get_mut(index).filter(|group| !group.is_too_popular) {
                group.slots.push(slot);
                if group.slots.len() > GROUP_SLOTS {
                    (group.slots, group.is_too_popular) = (Vec::new(), true);
                }
            }
        }
    }

    /// Takes the next group whose copies fit `room`, and gives its slots.
    pub fn condemn_next(&mut self, old: &Old, room: usize) -> Vec<Slot> {
        while let Some(group) = self.groups.pop() {
            let can_move = !group.is_too_popular && 2 * (group.bytes + REGION) <= room;
            let own = Role::in_group(self.groups.len());
            for &region in group.regions.iter().filter(|&&region| old.roles.of(region) == own) {
                old.roles.set(region, if can_move { Role::CONDEMNED } else { Role::PLAIN });
                self.condemned.extend(can_move.then_some(region));
            }
            if !self.condemned.is_empty() {
                return group.slots;
            }
        }
        Vec::new()
    }

    /// After the collection that has moved the condemned objects.
    pub fn vacate(&mut self, old: &mut Old) {
        for region in self.condemned.drain(..) {
            old.bytes = old.bytes.saturating_sub(old.used.bytes_in(region..region + REGION));
            old.used.clear_range(region..region + REGION);
            old.roles.set(region, Role::PLAIN);
            self.emptied.push(region);
            self.has_emptied_regions = true;
        }
    }

    /// Once no group is left.
    pub fn release(&mut self, old: &mut Old) {
        self.emptied.drain(..).for_each(|region| old.vacancies.get_mut().release(region..region + REGION));
    }

    /// Leaves the remaining groups where they are.
    pub fn end(mut self, old: &mut Old) {
        self.condemn_next(old, 0);
        self.release(old);
    }
}
