//! The old generation. Its objects lie anywhere, and a bitmap says which words they use.
//!
//! A marking sets the bits of every word of a live object in a second bitmap. When it ends the two change places, and all
//! dead objects are holes at once. Nothing has to read or write them.

use super::bitmap::Bitmap;
use super::cards::Cards;
use super::filler::Filler;
use super::mapping::{self, HUGE_PAGE};
use super::roles::{Role, Roles};
use super::vacancies::{Holes, REGION, Vacancies};
use crate::heap::shape::Shapes;
use crate::object::{Class, Kind, Obj, references};
use parking_lot::Mutex;
use rangemap::RangeSet;
use std::ops::Range;

/// A new array of primitives of this size gets regions to itself, and young collections can free it...
const LARGE_ARRAY: usize = 8 * REGION;
/// ...unless it has outlived so many.
const MOST_RECENT_AGE: u32 = 4;
/// To zero more than this, it is quicker to give the pages back.
const LARGEST_WRITTEN: usize = 8 * HUGE_PAGE;
/// A region whose holes are a smaller part of it than this is not worth filling.
const LEAST_FREE_PART: usize = 8;
const WIDE_HOLE: usize = 256;

pub struct Old {
    pub range: Range<usize>,
    pub used: &'static Bitmap,
    /// Clear unless a marking is under way or has just ended. It covers the young generation too.
    pub marks: &'static Bitmap,
    pub cards: &'static Cards,
    pub roles: &'static Roles,
    pub vacancies: Mutex<Vacancies>,
    /// Those of the objects, including the dead ones that no marking has found yet.
    pub bytes: usize,
    /// The regions whose holes are not known since the last marking.
    unswept: RangeSet<usize>,
    marked_top: usize,
    recent: Vec<RecentArray>,
    /// So many bytes at the start stay resident, as `-XX:+AlwaysPreTouch` asks.
    resident: usize,
}

struct RecentArray {
    place: Range<usize>,
    age: u32,
}

fn regions_of(place: &Range<usize>) -> Range<usize> {
    place.start & !(REGION - 1)..place.end.next_multiple_of(REGION)
}

impl Old {
    /// `heap` starts with `range`.
    pub fn new(range: Range<usize>, heap: Range<usize>, is_wide: bool) -> Option<Old> {
        let [used, marks] = [Bitmap::for_old(heap.clone(), range.len())?, Bitmap::for_old(heap.clone(), range.len())?];
        let (cards, roles) = (Cards::new(heap, range.len(), is_wide)?, Roles::new(range.clone())?);
        mapping::prefer_huge_pages_later(range.clone());
        Some(Old {
            used: Box::leak(Box::new(used)),
            marks: Box::leak(Box::new(marks)),
            cards: Box::leak(Box::new(cards)),
            roles: Box::leak(Box::new(roles)),
            vacancies: Mutex::new(Vacancies::new(range.clone())),
            range,
            bytes: 0,
            unswept: RangeSet::new(),
            marked_top: 0,
            recent: Vec::new(),
            resident: 0,
        })
    }

    /// The bytes of the regions that hold anything.
    pub fn footprint(&self) -> usize {
        self.vacancies.lock().footprint()
    }

    /// The addresses among which the objects lie.
    pub fn extent(&self) -> Range<usize> {
        self.range.start..self.vacancies.lock().top()
    }

    /// Every object, alive or not. The world is stopped.
    pub fn objects(&self) -> impl Iterator<Item = Obj> + use<> {
        let shapes = Shapes::new();
        // SAFETY: a run of used words starts with an object, and holds them side by side.
        self.used.runs(self.extent(), true).flat_map(move |run| unsafe { shapes.objects_in(run) })
    }

    /// Makes the system provide the first `size` bytes of the empty generation, for good.
    pub fn touch(&mut self, size: usize) {
        self.resident = size.next_multiple_of(REGION);
        let start = self.range.start..self.range.start + self.resident.max(REGION);
        // SAFETY: nothing is there yet.
        unsafe { mapping::touch(start.clone()) };
        self.vacancies.get_mut().note_touched(start);
    }

    /// Returns free memory to the system until `size` bytes are left, but no more than `most`. Says whether there may be more.
    pub fn trim(&mut self, size: usize, most: usize) -> bool {
        let (vacancies, size) = (self.vacancies.get_mut(), size.max(self.resident));
        let before = vacancies.touched_bytes();
        vacancies.give_back_beyond(size.max(before.saturating_sub(most)));
        vacancies.touched_bytes() < before
    }

    /// Memory for a new object. The caller has checked that there is room.
    pub fn allocate_zeroed(&mut self, size: usize, class: &Class) -> usize {
        let place = if size >= LARGE_ARRAY && !matches!(class.element, Kind::Void | Kind::Reference) {
            self.allocate_recent(size)
        } else {
            let mut filler = Filler::new(self);
            let address = filler.allocate(size);
            self.zero(address..address + size);
            filler.finish(None);
            address..address + size
        };
        self.bytes += size;
        // SAFETY: this is the memory that was just taken.
        unsafe { references::note_born_old(place.clone(), class) };
        place.start
    }

    fn allocate_recent(&mut self, size: usize) -> Range<usize> {
        let regions = self.vacancies.get_mut().find(size).expect("the caller has checked");
        let place = regions.start..regions.start + size;
        self.zero(place.clone());
        self.vacancies.get_mut().take(regions.clone());
        self.vacancies.get_mut().note_touched(regions.clone());
        regions.step_by(REGION).for_each(|region| self.roles.set(region, Role::RECENT));
        self.used.set_range(place.clone());
        self.cards.record_object(place.start, size);
        self.recent.push(RecentArray { place: place.clone(), age: 0 });
        place
    }

    fn zero(&self, place: Range<usize>) {
        for part in self.vacancies.lock().touched_in(place) {
            let is_large = part.len() > LARGEST_WRITTEN && part.start >= self.range.start + self.resident;
            let pages = part.start.next_multiple_of(HUGE_PAGE)..part.end - part.end % HUGE_PAGE;
            let pages = if is_large { pages } else { part.end..part.end };
            // SAFETY: the memory is the new object's.
            unsafe {
                for edge in [part.start..pages.start, pages.end..part.end] {
                    (edge.start as *mut u8).write_bytes(0, edge.len());
                }
                if is_large {
                    mapping::discard(pages);
                }
            }
        }
    }

    /// Those of the arrays that the next young collection may free.
    pub fn recent_bytes(&self) -> usize {
        self.recent.iter().map(|array| array.place.len()).sum()
    }

    /// Those of them that have met no collection yet.
    pub fn newest_bytes(&self) -> usize {
        self.recent.iter().filter(|array| array.age == 0).map(|array| array.place.len()).sum()
    }

    /// For the end of a young collection: frees the recent arrays that it has not met, and says where they were.
    pub fn free_unreached_arrays(&mut self) -> RangeSet<usize> {
        let mut freed = RangeSet::new();
        for RecentArray { place, age } in std::mem::take(&mut self.recent) {
            let role = self.roles.of(place.start);
            if role == Role::REACHED && age < MOST_RECENT_AGE {
                self.roles.set(place.start, Role::RECENT);
                self.recent.push(RecentArray { place, age: age + 1 });
                continue;
            }
            self.make_plain(&place);
            if role == Role::RECENT {
                self.used.clear_range(place.clone());
                self.bytes = self.bytes.saturating_sub(place.len());
                self.unswept.remove(regions_of(&place));
                self.vacancies.get_mut().release(regions_of(&place));
                freed.insert(place);
            }
        }
        freed
    }

    fn make_plain(&self, place: &Range<usize>) {
        regions_of(place).step_by(REGION).for_each(|region| self.roles.set(region, Role::PLAIN));
    }

    /// Ends a concurrent marking: only what it has marked is still there.
    pub fn keep_marked(&mut self, bytes: usize) {
        std::mem::swap(&mut self.used, &mut self.marks);
        self.bytes = bytes;
        let used = self.used;
        for dead in self.recent.extract_if(.., |array| !used.is_set(array.place.start)).collect::<Vec<_>>() {
            self.make_plain(&dead.place);
        }
        self.vacancies.get_mut().forget_holes();
        (self.unswept, self.marked_top) = (self.vacancies.get_mut().taken(), self.extent().end);
    }

    /// Finds the free regions and the holes that the last marking has left in a part of the generation.
    pub fn sweep(&mut self, part: Range<usize>) {
        let vacancies = self.vacancies.get_mut();
        for run in self.unswept.overlapping(&part) {
            for start in (run.start.max(part.start)..run.end.min(part.end)).step_by(REGION) {
                let region = start..start + REGION;
                let free = REGION - self.used.bytes_in(region.clone());
                if free == REGION {
                    self.roles.set(start, Role::PLAIN);
                    vacancies.release(region);
                } else if free >= REGION / LEAST_FREE_PART && self.roles.of(start) == Role::PLAIN {
                    let is_wide = free / self.used.gaps_in(region) >= WIDE_HOLE;
                    vacancies.add_holed(if is_wide { Holes::Wide } else { Holes::Narrow }, start);
                }
            }
        }
        self.unswept.remove(part);
    }

    /// The end of the objects when the last marking ended. Arrays that have been freed since still have their stale marks.
    pub fn marked_top(&self) -> usize {
        self.marked_top
    }

    /// For a full collection or a snapshot, after which the objects fill just these places, in ascending order.
    pub fn reset(&mut self, places: impl IntoIterator<Item = Range<usize>>) {
        std::mem::take(&mut self.recent).iter().for_each(|array| self.make_plain(&array.place));
        self.unswept.clear();
        self.bytes = 0;
        let (vacancies, mut taken) = (self.vacancies.get_mut(), RangeSet::new());
        vacancies.release_all();
        for place in places.into_iter().filter(|place| !place.is_empty()) {
            self.bytes += place.len();
            taken.insert(regions_of(&place));
            self.used.set_range(place);
        }
        for regions in taken {
            vacancies.take(regions.clone());
            vacancies.note_touched(regions.clone());
            vacancies.add_holed(Holes::Wide, regions.end - REGION);
        }
    }
}
