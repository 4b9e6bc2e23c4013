//! Putting objects into the old generation's holes, by bumping a pointer through one after the other.
//!
//! Small objects take the holes as they come, however narrow. A larger one that does not fit would waste many of those in
//! its search, so it has a second cursor, which keeps to wide holes and free regions.
//!
//! The bitmap learns of the new objects only in [`Filler::finish`]. Until then, a worker that scans a card does not see
//! what another is copying into it.

use super::bitmap::Bitmap;
use super::old::Old;
use super::roles::Role;
use super::vacancies::{Holes, REGION};
use std::ops::Range;

/// An object of this size fits most holes, so it may as well move on to the next.
const TINY: usize = 32;
/// One of up to this size does so once the present hole has been too narrow several times.
const SMALL: usize = 256;
const MOST_MISSES: u32 = 3;
/// A larger object looks for a hole in so many regions, before it takes a free one.
const MOST_SEARCHED: usize = 3;

#[derive(Default)]
struct Cursor {
    /// The hole has been filled from `start` to `top`.
    start: usize,
    top: usize,
    end: usize,
    /// That of the regions which the cursor has taken.
    limit: usize,
}

pub struct Filler<'a> {
    old: &'a Old,
    fine: Cursor,
    coarse: Cursor,
    misses: u32,
    filled: Vec<Range<usize>>,
    /// The regions that were free.
    taken: Vec<Range<usize>>,
    /// Regions that have room left. Nobody else may have them before `filled` is in the bitmap.
    leftovers: Vec<(Holes, usize)>,
}

impl Cursor {
    /// One that has yet to find a hole in the region of `address`.
    fn before(address: usize) -> Cursor {
        Cursor { start: address, top: address, end: address, limit: (address + 1).next_multiple_of(REGION) }
    }

    #[inline(always)]
    fn bump(&mut self, size: usize) -> Option<usize> {
        let address = self.top;
        (address + size <= self.end).then(|| {
            self.top += size;
            address
        })
    }

    #[inline(always)]
    fn leave_hole(&mut self, filled: &mut Vec<Range<usize>>) {
        if self.start < self.top {
            filled.push(self.start..self.top);
            self.start = self.top;
        }
    }

    /// Moves to its region's next hole of at least this size, if there is one.
    #[inline(always)]
    fn advance(&mut self, size: usize, used: &Bitmap, filled: &mut Vec<Range<usize>>) -> bool {
        self.leave_hole(filled);
        let hole = used.runs(self.end..self.limit, false).find(|hole| hole.len() >= size);
        hole.map(|hole| (self.start, self.top, self.end) = (hole.start, hole.start, hole.end)).is_some()
    }
}

impl<'a> Filler<'a> {
    pub fn new(old: &'a Old) -> Filler<'a> {
        let (fine, coarse, filled, taken, leftovers) = Default::default();
        Filler { old, fine, coarse, misses: 0, filled, taken, leftovers }
    }

    /// The memory holds anything. The heap has seen to it that there is room.
    #[inline(always)]
    pub fn allocate(&mut self, size: usize) -> usize {
        let address = self.fine.bump(size).unwrap_or_else(|| self.allocate_elsewhere(size));
        self.old.cards.record_object(address, size);
        address
    }

    /// Takes back the last allocation.
    pub fn undo(&mut self, address: usize, size: usize) {
        let cursor = if self.fine.top == address + size && self.fine.start <= address {
            &mut self.fine
        } else {
            &mut self.coarse
        };
        cursor.top = address;
    }

    #[inline(never)]
    fn allocate_elsewhere(&mut self, size: usize) -> usize {
        if size <= SMALL {
            self.misses += 1;
            if size <= TINY || self.fine.end - self.fine.top < TINY / 2 || self.misses > MOST_MISSES {
                self.misses = 0;
                while !self.fine.advance(size.min(TINY), self.old.used, &mut self.filled) {
                    let holed = self.take_holed(Holes::Narrow).or_else(|| self.take_holed(Holes::Wide));
                    self.fine = Cursor::before(holed.unwrap_or_else(|| self.take_free(REGION, None).start));
                }
                if let Some(address) = self.fine.bump(size) {
                    return address;
                }
            }
        }
        self.coarse.bump(size).unwrap_or_else(|| self.allocate_in_wider_hole(size))
    }

    fn allocate_in_wider_hole(&mut self, size: usize) -> usize {
        for _ in 0..MOST_SEARCHED {
            if self.coarse.advance(size, self.old.used, &mut self.filled) {
                return self.allocate_coarsely(size);
            }
            let Some(from) = (size < REGION).then(|| self.take_holed(Holes::Wide)).flatten() else { break };
            self.replace_coarse(Cursor::before(from), Holes::Narrow);
        }
        // If the present hole reaches free regions, the object can begin in it.
        let begun = (self.coarse.end == self.coarse.limit).then_some(self.coarse.top..self.coarse.end);
        let regions = self.take_free(size, begun.clone());
        if begun.is_some_and(|begun| begun.end == regions.start) {
            (self.coarse.end, self.coarse.limit) = (regions.end, regions.end);
        } else {
            let cursor = Cursor { end: regions.end, limit: regions.end, ..Cursor::before(regions.start) };
            self.replace_coarse(cursor, Holes::Narrow);
        }
        self.allocate_coarsely(size)
    }

    fn allocate_coarsely(&mut self, size: usize) -> usize {
        self.coarse.bump(size).expect("the hole was chosen for this size")
    }

    fn replace_coarse(&mut self, next: Cursor, holes: Holes) {
        let mut last = std::mem::replace(&mut self.coarse, next);
        last.leave_hole(&mut self.filled);
        // After `undo`, a cursor may have more than one region left.
        let starts = std::iter::successors(Some(last.top), |&from| Some((from + 1).next_multiple_of(REGION)));
        self.leftovers.extend(starts.take_while(|&from| from + SMALL < last.limit).map(|from| (holes, from)));
    }

    fn take_holed(&self, holes: Holes) -> Option<usize> {
        let mut vacancies = self.old.vacancies.lock();
        std::iter::from_fn(|| vacancies.take_holed(holes)).find(|&from| self.old.roles.of(from) == Role::PLAIN)
    }

    fn take_free(&mut self, size: usize, begun: Option<Range<usize>>) -> Range<usize> {
        let mut vacancies = self.old.vacancies.lock();
        let rest = begun.map(|begun| begun.end..(begun.start + size).next_multiple_of(REGION));
        let lowest = vacancies.find(size);
        // Or else a cursor could run on through fresh pages for ever, while lower ones lie idle.
        let is_cheap = |rest: &Range<usize>| {
            vacancies.is_touched(rest) || lowest.as_ref().is_none_or(|lowest| rest.start <= lowest.start)
        };
        let regions = rest.filter(|rest| vacancies.is_free(rest) && is_cheap(rest)).or(lowest);
        let regions = regions.expect("the heap keeps enough addresses free");
        vacancies.take(regions.clone());
        match self.taken.last_mut() {
            Some(last) if last.end == regions.start => last.end = regions.end,
            _ => self.taken.push(regions.clone()),
        }
        regions
    }

    /// Enters the new objects in the bitmap of used words, and in `marks`. Gives their bytes. Other workers may be
    /// finishing too, but none scans or allocates any more.
    pub fn finish(mut self, marks: Option<&Bitmap>) -> usize {
        self.replace_coarse(Cursor::default(), Holes::Wide);
        self.coarse = std::mem::take(&mut self.fine);
        let holes = if self.coarse.end - self.coarse.top > SMALL { Holes::Wide } else { Holes::Narrow };
        self.replace_coarse(Cursor::default(), holes);
        for bitmap in [self.old.used].into_iter().chain(marks) {
            self.filled.iter().for_each(|range| bitmap.set_range(range.clone()));
        }
        let mut vacancies = self.old.vacancies.lock();
        self.taken.into_iter().for_each(|regions| vacancies.note_touched(regions));
        self.leftovers.into_iter().for_each(|(holes, from)| vacancies.put_back(holes, from));
        self.filled.iter().map(Range::len).sum()
    }
}
