//! What a marking has reached and has yet to scan.

use crate::heap::spaces::cards::CARD_SIZE;
use crate::object::{Obj, Unit};
use rangemap::RangeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub struct Grey {
    /// An object may be here several times, and may have been marked since.
    pub objects: Vec<Obj>,
    /// Long arrays are scanned a piece at a time, so that the stack stays small and a worker can stop soon.
    pub rests: Vec<Rest>,
    pub units: Vec<&'static Unit>,
}

/// The end of an array, from the start of a card on.
pub struct Rest {
    pub range: Range<usize>,
    pub has_references: bool,
}

impl Grey {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.rests.is_empty() && self.units.is_empty()
    }

    #[inline(always)]
    pub fn reach_unit(&mut self, unit: &'static Unit) {
        if is_dead(unit) && !unit.marked.swap(true, Relaxed) {
            self.units.push(unit);
        }
    }

    /// About half of the work, for another worker. The oldest entries tend to lead to the most.
    pub fn split(&mut self) -> Option<Grey> {
        if let Some(Rest { range, has_references }) = self.rests.iter_mut().find(|it| it.range.len() > 32 * CARD_SIZE) {
            let middle = (range.start + range.len() / 2).next_multiple_of(CARD_SIZE);
            let rest =
                Rest { range: middle..std::mem::replace(&mut range.end, middle), has_references: *has_references };
            return Some(Grey { rests: vec![rest], ..Grey::default() });
        }
        older_half(&mut self.objects).map(|objects| Grey { objects, ..Grey::default() })
    }

    /// For arrays that a young collection has freed.
    pub fn forget(&mut self, freed: &RangeSet<usize>) {
        self.objects.retain(|object| !freed.contains(&object.address()));
        self.rests.retain(|rest| !freed.contains(&rest.range.start));
    }
}

/// Takes it from a stack that has more than one entry.
pub fn older_half<T>(stack: &mut Vec<T>) -> Option<Vec<T>> {
    (stack.len() > 1).then(|| stack.drain(..stack.len() / 2).collect())
}

/// Whether the last marking, or the one under way, has left the unit unreached.
#[inline(always)]
pub fn is_dead(unit: &Unit) -> bool {
    !unit.marked.load(Relaxed)
}
