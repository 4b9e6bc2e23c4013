//! Arrays that a collection had to leave where they were.
//!
//! C code in a JNI critical section holds the address of an array's elements, and no collection waits for it. Such an
//! array is *pinned*. When the objects around it have moved away, it remains as an *island* in the free part of its
//! space, and whatever fills that space goes round it. An island holds no references, so nothing has to scan it. Once
//! it is released, the next collection of its space moves it like any other object. (The old generation has holes
//! anyway, and needs no list of islands.)

use crate::heap::shape::size_of;
use crate::object::Obj;
use std::ops::Range;

/// In the order of their addresses.
#[derive(Clone, Default)]
pub struct Islands(Vec<Range<usize>>);

impl Islands {
    pub const NONE: Islands = Islands(Vec::new());

    pub fn of(arrays: impl IntoIterator<Item = Obj>) -> Islands {
        let mut all: Vec<_> = arrays.into_iter().map(|it| it.address()..it.address() + size_of(it)).collect();
        all.sort_unstable_by_key(|island| island.start);
        all.dedup();
        Islands(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    pub fn arrays(&self) -> impl Iterator<Item = Obj> {
        // SAFETY: each range is that of an array which has not moved.
        self.0.iter().map(|island| unsafe { Obj::at(island.start) })
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    /// The end of the last, or zero.
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |island| island.end)
    }

    /// The start of the first that is not below `address`, or the largest address.
    pub fn next_from(&self, address: usize) -> usize {
        self.0.get(self.0.partition_point(|island| island.start < address)).map_or(usize::MAX, |island| island.start)
    }

    /// Those that start in `range`.
    pub fn within(&self, range: Range<usize>) -> Islands {
        Islands(self.ranges().filter(|island| range.contains(&island.start)).collect())
    }

    /// The first address from `top` on with `size` free bytes: `top` itself, or the end of an island.
    pub fn place(&self, top: usize, size: usize) -> usize {
        let overlaps = |address: usize, island: &Range<usize>| address < island.end && island.start < address + size;
        self.0.iter().fold(top, |address, island| if overlaps(address, island) { island.end } else { address })
    }

    /// The parts of `range` between the islands. Some may be empty.
    pub fn gaps(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.ranges().map(|island| island.end));
        let ends = self.ranges().map(|island| island.start).chain([usize::MAX]);
        starts.zip(ends).map(move |(start, end)| start.max(range.start)..end.min(range.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_goes_in_the_first_gap_that_holds_it() {
        let islands = Islands(vec![64..96, 112..128]);
        let places = [(0, 64), (56, 16), (56, 24), (96, 16), (200, 8)].map(|(top, size)| islands.place(top, size));
        assert_eq!(places, [0, 96, 128, 96, 200]);
        assert_eq!(islands.gaps(8..120).filter(|gap| !gap.is_empty()).collect::<Vec<_>>(), [8..64, 96..112]);
        assert_eq!([0, 64, 96, 128].map(|address| islands.next_from(address)), [64, 64, 112, usize::MAX]);
    }
}
