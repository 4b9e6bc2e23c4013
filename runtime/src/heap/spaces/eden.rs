//! Allocation without a lock: each thread takes a buffer from Eden and bumps a pointer through it.

use super::islands::Islands;
use super::space::Space;
use crate::heap::KIB;
use parking_lot::{Mutex, RwLock};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

const SMALLEST_BUFFER: usize = KIB;
/// A buffer is zeroed when it is taken, and should still be in the first-level cache when it is used.
const LARGEST_BUFFER: usize = 16 * KIB;

/// A shorter wait is not worth a system call, and a longer one would not be smooth.
const DELAYS: [Duration; 2] = [Duration::from_micros(200), Duration::from_millis(4)];

/// The part of Eden's state that threads share. Only `top` changes between collections.
pub struct Eden {
    top: AtomicUsize,
    limit: AtomicUsize,
    untouched: AtomicUsize,
    large_object_size: AtomicUsize,
    islands: RwLock<Islands>,
    /// Past this address, nobody needs to look at `islands`.
    islands_end: AtomicUsize,
    is_paced: AtomicBool,
    pace: Mutex<Option<Pace>>,
}

/// How fast Eden may be handed out.
#[derive(Clone, Copy)]
struct Pace {
    since: Instant,
    start: usize,
    seconds_per_byte: f64,
}

pub static EDEN: Eden = Eden {
    top: AtomicUsize::new(0),
    limit: AtomicUsize::new(0),
    untouched: AtomicUsize::new(0),
    large_object_size: AtomicUsize::new(0),
    islands: RwLock::new(Islands::NONE),
    islands_end: AtomicUsize::new(0),
    is_paced: AtomicBool::new(false),
    pace: Mutex::new(None),
};

impl Eden {
    pub fn open(&self, space: &Space, capacity: usize, large_object_size: usize) {
        self.top.store(space.start, Relaxed);
        self.limit.store(space.start + capacity, Relaxed);
        self.untouched.store(space.untouched, Relaxed);
        self.large_object_size.store(large_object_size, Relaxed);
        self.islands.write().clone_from(&space.islands);
        self.islands_end.store(space.islands.end(), Relaxed);
    }

    /// From now on, hands out no more than a byte in so many seconds.
    pub fn set_pace(&self, seconds_per_byte: Option<f64>) {
        let pace = |seconds_per_byte| Pace { since: Instant::now(), start: self.top(), seconds_per_byte };
        *self.pace.lock() = seconds_per_byte.map(pace);
        self.is_paced.store(seconds_per_byte.is_some(), Relaxed);
    }

    /// How long a thread should wait before it takes more, if the threads are ahead of the pace.
    #[inline]
    pub fn delay(&self) -> Option<Duration> {
        let pace = self.is_paced.load(Relaxed).then(|| *self.pace.lock())??;
        let due = Duration::try_from_secs_f64(self.top().saturating_sub(pace.start) as f64 * pace.seconds_per_byte);
        let ahead = due.unwrap_or(Duration::MAX).saturating_sub(pace.since.elapsed());
        (ahead >= DELAYS[0]).then(|| ahead.min(DELAYS[1]))
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    /// Whether an object of this size goes straight to the old generation.
    pub fn is_too_large(&self, size: usize) -> bool {
        size > self.large_object_size.load(Relaxed)
    }

    /// The start and end of at least `least` zeroed bytes, and `wanted` if there are that many.
    fn take(&self, least: usize, wanted: usize) -> Option<(usize, usize)> {
        let part_from = |top: usize| {
            let (mut start, mut limit) = (top, self.limit());
            if top < self.islands_end.load(Relaxed) {
                let islands = self.islands.read();
                start = islands.place(top, least);
                limit = limit.min(islands.next_from(start));
            }
            (start + least <= limit).then(|| (start, limit.min(start + wanted)))
        };
        let (start, end) = part_from(self.top.fetch_update(Relaxed, Relaxed, |top| Some(part_from(top)?.1)).ok()?)?;
        let dirty = end.min(self.untouched.load(Relaxed)).saturating_sub(start);
        // SAFETY: the exchange made these bytes ours alone.
        unsafe { (start as *mut u8).write_bytes(0, dirty) };
        Some((start, end))
    }
}

/// A thread's allocation buffer. The memory in `top..end` is zero.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    /// The last buffer's size. It doubles with each refill, so threads that allocate little waste little.
    size: Cell<usize>,
    /// The bytes that the thread has allocated, plus what is left of the buffer.
    taken: Cell<usize>,
    /// The bytes of the buffer that lie beyond `end`, because of [`Tlab::curb`].
    withheld: Cell<usize>,
}

impl Tlab {
    #[inline]
    pub fn bump(&self, size: usize) -> Option<usize> {
        let address = self.top.get();
        (address + size <= self.end.get()).then(|| {
            self.top.set(address + size);
            address
        })
    }

    pub(in crate::heap) fn refill(&self, size: usize) -> Option<usize> {
        let buffer_size = (self.size.get() * 2).clamp(SMALLEST_BUFFER, LARGEST_BUFFER);
        self.size.set(buffer_size);
        if size > buffer_size / 8 {
            // Too much of the present buffer might be left to abandon it.
            return EDEN.take(size, size).map(|(start, _)| start).inspect(|_| self.count_allocated(size));
        }
        let (start, end) = EDEN.take(size, buffer_size.min(EDEN.large_object_size.load(Relaxed) & !7).max(size))?;
        self.taken.set(self.allocated() + end - start);
        self.top.set(start + size);
        self.end.set(end);
        Some(start)
    }

    /// The bytes of all the objects that the thread has made.
    pub fn allocated(&self) -> usize {
        self.taken.get() - (self.end.get() - self.top.get())
    }

    /// Counts an object that lies outside the buffer.
    pub fn count_allocated(&self, size: usize) {
        self.taken.set(self.taken.get() + size);
    }

    /// Makes the allocation that goes beyond the next `room` bytes take the slow path, so that a profiler sees it.
    pub fn curb(&self, room: usize) {
        let excess = (self.end.get() - self.top.get()).saturating_sub(room);
        self.withheld.set(self.withheld.get() + excess);
        self.end.set(self.end.get() - excess);
        self.taken.set(self.taken.get() - excess);
    }

    pub fn uncurb(&self) {
        let withheld = self.withheld.take();
        self.end.set(self.end.get() + withheld);
        self.taken.set(self.taken.get() + withheld);
    }

    /// Gives the buffer up, before a collection.
    pub fn retire(&self) {
        self.uncurb();
        self.taken.set(self.allocated());
        self.top.set(0);
        self.end.set(0);
        self.size.set(self.size.get() / 4);
    }
}
