//! Where the old generation has room: in free regions, and in the holes that dead objects have left in the others.
//!
//! Whoever takes a region from here has it to themselves, with its words of the bitmaps, until they put it back.

use super::mapping::{self, HUGE_PAGE};
use rangemap::RangeSet;
use std::collections::VecDeque;
use std::ops::Range;

pub const REGION: usize = 32 << 10;
const FLOORS: usize = 16;

/// Which objects the holes of a region suit.
#[derive(Clone, Copy, PartialEq)]
pub enum Holes {
    Narrow,
    Wide,
}

pub struct Vacancies {
    all: Range<usize>,
    free: RangeSet<usize>,
    /// No run of more than `index` free regions lies below each of these, so a search does not pass short runs again and again.
    floors: [usize; FLOORS],
    /// The bytes of the regions that are not free.
    footprint: usize,
    /// By the kind of their holes, an address in each region from which to look for them.
    holed: [VecDeque<usize>; 2],
    /// All else is zero, and costs nothing.
    touched: RangeSet<usize>,
    touched_bytes: usize,
}

impl Vacancies {
    pub fn new(all: Range<usize>) -> Vacancies {
        let (holed, touched) = Default::default();
        Vacancies {
            free: RangeSet::from([all.clone()]),
            floors: [all.start; FLOORS],
            all,
            footprint: 0,
            holed,
            touched,
            touched_bytes: 0,
        }
    }

    pub fn footprint(&self) -> usize {
        self.footprint
    }

    /// The end of the last region that is not free.
    pub fn top(&self) -> usize {
        self.free.last().filter(|last| last.end == self.all.end).map_or(self.all.end, |last| last.start)
    }

    /// The runs of regions that are not free.
    pub fn taken(&self) -> RangeSet<usize> {
        self.free.gaps(&self.all).collect()
    }

    /// The lowest free regions that hold `size` bytes.
    pub fn find(&mut self, size: usize) -> Option<Range<usize>> {
        let count = size.div_ceil(REGION);
        let floor = &mut self.floors[count.min(FLOORS) - 1];
        let start = self.free.overlapping(*floor..self.all.end).find(|run| run.len() >= size)?.start;
        if count <= FLOORS {
            *floor = start;
        }
        Some(start..start + count * REGION)
    }

    pub fn is_free(&self, range: &Range<usize>) -> bool {
        self.free.get(&range.start).is_some_and(|run| range.end <= run.end)
    }

    pub fn is_touched(&self, range: &Range<usize>) -> bool {
        self.touched.gaps(range).next().is_none()
    }

    pub fn take(&mut self, regions: Range<usize>) {
        assert!(self.is_free(&regions));
        self.footprint += regions.len();
        self.free.remove(regions);
    }

    pub fn release(&mut self, regions: Range<usize>) {
        debug_assert!(!self.free.overlaps(&regions));
        self.footprint -= regions.len();
        self.floors = self.floors.map(|floor| floor.min(regions.start));
        self.free.insert(regions);
    }

    /// Makes everything free, for a full collection to say anew what is not.
    pub fn release_all(&mut self) {
        (self.free, self.footprint) = (RangeSet::from([self.all.clone()]), 0);
        self.floors = [self.all.start; FLOORS];
        self.forget_holes();
    }

    pub fn take_holed(&mut self, holes: Holes) -> Option<usize> {
        self.holed[holes as usize].pop_front()
    }

    /// It will be taken last.
    pub fn add_holed(&mut self, holes: Holes, from: usize) {
        self.holed[holes as usize].push_back(from);
    }

    /// It will be taken first.
    pub fn put_back(&mut self, holes: Holes, from: usize) {
        self.holed[holes as usize].push_front(from);
    }

    pub fn forget_holes(&mut self) {
        self.holed = Default::default();
    }

    pub fn note_touched(&mut self, regions: Range<usize>) {
        self.touched_bytes += self.touched.gaps(&regions).map(|gap| gap.len()).sum::<usize>();
        self.touched.insert(regions);
    }

    /// The parts of `range` that may not be zero.
    pub fn touched_in(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.touched.overlapping(range.clone()).map(move |run| run.start.max(range.start)..run.end.min(range.end))
    }

    /// The first part of the lowest `size` free bytes that the system has yet to provide, or a huge page of it. Short
    /// runs do not count, since larger objects pass them by.
    pub fn next_untouched(&self, mut size: usize) -> Option<Range<usize>> {
        let mut lowest = self.free.iter().filter(|run| run.len() >= FLOORS * REGION).map_while(|run| {
            let part = run.start..run.end.min(run.start + size);
            size -= part.len();
            (!part.is_empty()).then_some((part, run.end))
        });
        let (gap, end) = lowest.find_map(|(part, end)| Some((self.touched.gaps(&part).next()?, end)))?;
        Some(gap.start..end.min((gap.start + 1).next_multiple_of(HUGE_PAGE)))
    }

    pub fn touched_bytes(&self) -> usize {
        self.touched_bytes
    }

    /// Returns free memory to the system, the highest first, until about `size` bytes are left or none of them is free.
    pub fn give_back_beyond(&mut self, size: usize) {
        if self.touched_bytes <= size + HUGE_PAGE {
            return;
        }
        for run in self.idle().into_iter().rev() {
            let excess = self.touched_bytes.saturating_sub(size);
            if excess > 0 {
                self.give_back((run.end.saturating_sub(excess) & !(HUGE_PAGE - 1)).max(run.start)..run.end);
            }
        }
    }

    /// Sees to it that no more than about `size` bytes are resident for as long as the regions in use take no more. The lowest
    /// free regions are the next to be taken, resident or not, so only those may stay.
    pub fn keep_within(&mut self, size: usize) {
        if self.touched.last().is_some_and(|last| last.end > self.all.start + size + HUGE_PAGE) {
            let end = self.end_of_lowest(size.saturating_sub(self.footprint)).next_multiple_of(HUGE_PAGE);
            for run in self.idle().into_iter().filter(|run| run.end > end) {
                self.give_back(run.start.max(end)..run.end);
            }
        }
    }

    /// Where the lowest `size` free bytes end.
    fn end_of_lowest(&self, mut size: usize) -> usize {
        let end_in = |run: &Range<usize>| {
            let end = Some(run.start + size).filter(|&end| end <= run.end);
            size = size.saturating_sub(run.len());
            end
        };
        self.free.iter().find_map(end_in).unwrap_or(self.all.end)
    }

    /// The free runs that may be resident.
    fn idle(&self) -> Vec<Range<usize>> {
        self.free.intersection(&self.touched).collect()
    }

    fn give_back(&mut self, idle: Range<usize>) {
        let page = mapping::page_size().max(REGION);
        let pages = idle.start.next_multiple_of(page)..idle.end - idle.end % page;
        if !pages.is_empty() {
            assert!(self.is_free(&pages));
            // The system has provided the rest of a huge page too.
            let whole = pages.start..pages.end.next_multiple_of(HUGE_PAGE);
            // SAFETY: the regions are free.
            unsafe { mapping::discard(if self.is_free(&whole) { whole } else { pages.clone() }) };
            self.touched_bytes -= pages.len();
            self.touched.remove(pages);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_run_that_is_long_enough_is_found() {
        const COUNT: usize = 400;
        let (mut vacancies, mut is_free) = (Vacancies::new(0..COUNT * REGION), [true; COUNT]);
        let (mut dice, mut taken) = (fastrand::Rng::with_seed(1), Vec::<Range<usize>>::new());
        for _ in 0..5000 {
            let count = dice.usize(1..2 * FLOORS);
            let lowest = is_free.windows(count).position(|run| run.iter().all(|&it| it));
            let found = vacancies.find(count * REGION - 8);
            assert_eq!(found, lowest.map(|first| first * REGION..(first + count) * REGION));
            let (regions, is_released) = match found.filter(|_| taken.is_empty() || dice.bool()) {
                Some(regions) => (regions, false),
                None => (taken.swap_remove(dice.usize(..taken.len())), true),
            };
            is_free[regions.start / REGION..regions.end / REGION].fill(is_released);
            if is_released {
                vacancies.release(regions);
            } else {
                vacancies.take(regions.clone());
                taken.push(regions);
            }
            assert_eq!(vacancies.footprint(), taken.iter().map(Range::len).sum());
        }
    }
}
