//! The Java heap and its generational collectors.
//!
//! ```text
//! low addresses
//! | old generation, somewhat larger than -Xmx | survivor space | Eden | survivor space |
//! ```
//!
//! Threads allocate in Eden. A young collection copies what is alive there and in one survivor space to the other, or to
//! holes in the old generation. A concurrent cycle makes holes of the dead old objects. A full collection slides everything
//! that is alive to the start of the old generation. All of this is only address space until it is used:
//! [`Heap::reopen_eden`] keeps the parts in use within `-Xmx`, together with the copies that a collection may make.
//!
//! `spaces` has the memory, `collectors` what frees it, and `diagnostics` what describes it.

mod collectors;
mod diagnostics;
pub(crate) mod saved;
mod shape;
mod sizes;
mod spaces;

pub use collectors::concurrent::{self, verdicts};
pub use collectors::policy::pause_threads;
pub use collectors::references::PENDING_REFERENCES;
pub use collectors::world::{Background, Extent, Mutator, Visit, World};
pub use collectors::{
    Allocation, allocate_with_collection, collect_concurrently, collect_for_cycle, collect_fully, unload_concurrently,
};
pub use collectors::{handover, prefault};
pub use diagnostics::culprit::{HeldBy, grouped, name_culprit};
pub use diagnostics::history::{
    Pool, Record, follow_collections, has_unfollowed_collections, last_collection, rouse_follower,
};
pub use diagnostics::hprof::{ThreadRecord, dump};
pub use diagnostics::report::{Collection, Collector, Statistics, Totals, Usage, statistics};
pub use diagnostics::{flags, gzip};
pub use shape::size_of;
pub use sizes::{Sizes, address_space_limit};
pub use spaces::eden::Tlab;
pub use spaces::mapping::page_size;
pub use spaces::metaspace;

use crate::object::{Class, Obj};
use crate::options;
use collectors::concurrent::Cycle;
use collectors::policy::Policy;
use diagnostics::report::{self, Ledger};
use parking_lot::{Mutex, MutexGuard};
use spaces::eden::EDEN;
use spaces::mapping::{HUGE_PAGE, Mapping};
use spaces::old::Old;
use spaces::space::Space;
use spaces::vacancies::REGION;
use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// What [`with_spare_room`] lends beyond `-Xmx`.
const SPARE_ROOM: usize = 2 * MIB;

struct Heap {
    sizes: Sizes,
    old: Old,
    /// Its `top` is current only during a collection; threads allocate through [`EDEN`].
    eden: Space,
    /// The survivor space that is in use, and the empty one.
    from: Space,
    to: Space,
    /// What the next young collection may copy to `to`.
    survivor_capacity: usize,
    policy: Policy,
    cycle: Cycle,
    /// The old references that the JDK's handler has been given since the last collection.
    handed_over: usize,
    /// So many free bytes should be resident before the next young collection.
    pages_wanted: usize,
    ledger: Ledger,
}

/// Never held across a safepoint.
static HEAP: OnceLock<Mutex<Heap>> = OnceLock::new();

/// Apart from the heap's lock, for a signal's handler.
static ADDRESSES: OnceLock<Range<usize>> = OnceLock::new();

thread_local! {
    static IS_BORROWING: Cell<bool> = const { Cell::new(false) };
}

fn heap() -> MutexGuard<'static, Heap> {
    HEAP.get().expect("the heap is initialised first").lock()
}

/// Sizes the heap from the options and reserves its address space.
pub fn initialize() -> Result<(), String> {
    let options = &options::get().heap;
    let mut sizes = Sizes::new(options, sizes::default_max_size(options))?;
    let mut heap = loop {
        match Heap::reserve(sizes, false).or_else(|| Heap::reserve(sizes, true)) {
            Some(heap) => break heap,
            None if options.max_size.is_none() && sizes.max > sizes.initial.max(16 * MIB) => {
                let smaller = Sizes::new(options, sizes.max / 2)?;
                sizes = Some(smaller).filter(|smaller| smaller.max < sizes.max).ok_or_else(|| no_room(&sizes))?;
            }
            None => return Err(no_room(&sizes)),
        }
    };
    if options.pretouches {
        heap.eden.touch(sizes.min_eden);
        [&mut heap.from, &mut heap.to].into_iter().for_each(|space| space.touch(sizes.survivor_for(sizes.min_eden)));
        heap.old.touch(sizes.initial.saturating_sub(sizes.min_young));
    }
    heap.reopen_eden(0);
    // SAFETY: nothing exists yet.
    unsafe { heap.old.cards.install(heap.from.start) };
    metaspace::initialize(&sizes);
    report::describe(&sizes);
    flags::print_if_asked(&sizes);
    HEAP.set(Mutex::new(heap)).map_err(|_| "The heap is already initialised".to_owned())
}

fn no_room(sizes: &Sizes) -> String {
    format!("Could not reserve enough space for {}KB object heap", sizes.max / KIB)
}

impl Heap {
    fn reserve(sizes: Sizes, is_tight: bool) -> Option<Heap> {
        let lengths = [sizes.old_addresses(is_tight), sizes.max_survivor, sizes.max_eden, sizes.max_survivor];
        let lengths = lengths.map(|length| (length + 1).next_multiple_of(HUGE_PAGE));
        let mapping = Mapping::within(sizes.addresses(), lengths.iter().sum())?;
        let mut next = mapping.start();
        let [old, from, eden, to] = lengths.map(|length| {
            next += length;
            next - length..next
        });
        let old = Old::new(old, mapping.range(), sizes.has_wide_references)?;
        ADDRESSES.set(mapping.keep()).ok()?;
        let [from, eden, to] = [from, eden, to].map(Space::new);
        let (policy, cycle) = (Policy::new(&sizes), Cycle::new());
        Some(Heap {
            sizes,
            old,
            eden,
            from,
            to,
            survivor_capacity: 0,
            policy,
            cycle,
            handed_over: 0,
            pages_wanted: 0,
            ledger: Ledger::default(),
        })
    }

    /// The bytes of the young objects that earlier collections have left.
    fn survivors(&self) -> usize {
        self.from.occupied() + self.to.islands.bytes() + self.eden.islands.bytes()
    }

    /// The bytes that objects may still take, if Eden is empty and none of them finds a hole. A young object counts twice:
    /// while a collection moves it, it takes memory in both places. (And the gap that it may leave is smaller than itself, so
    /// what is promoted always fits the old generation's addresses.)
    fn room(&self) -> usize {
        let addresses = (self.old.range.end - self.old.extent().end).saturating_sub(self.sizes.spare_addresses());
        self.sizes.max.saturating_sub(self.old.footprint()).min(addresses).saturating_sub(2 * self.survivors())
    }

    /// The part of [`Heap::room`] that is promised to the young generation until the next collection.
    fn promised(&self) -> usize {
        2 * (EDEN.limit() - self.eden.start + self.survivor_capacity)
    }

    fn used(&self) -> usize {
        let passed = self.eden.islands.within(0..EDEN.top()).bytes();
        self.old.bytes + self.survivors() + EDEN.top() - self.eden.start - passed
    }

    /// Hands the empty Eden to the threads, leaving room for an old object of `set_aside` bytes. Gives back the pages
    /// that would take the heap past `-Xmx` if every space were filled as far as it now may be.
    fn reopen_eden(&mut self, set_aside: usize) {
        let most = self.sizes.eden_within(self.room().saturating_sub(set_aside));
        let capacity = self.policy.young.eden_size().min(most) & !7;
        self.survivor_capacity = self.sizes.survivor_for(capacity);
        self.eden.top = self.eden.start;
        // The pause goal moves Eden's end to and fro.
        let kept = self.policy.young.wanted_eden().min(most);
        let kept_survivor = self.sizes.survivor_for(kept);
        self.eden.give_back_beyond(kept);
        self.from.give_back_beyond(kept_survivor);
        self.to.give_back_beyond(kept_survivor);
        let young = kept + self.survivors().saturating_sub(kept_survivor) + 2 * kept_survivor;
        self.old.vacancies.get_mut().keep_within(self.sizes.max.saturating_sub(young + set_aside));
        let widest_gap = self.eden.islands.gaps(self.eden.start..self.eden.start + capacity).map(|gap| gap.len()).max();
        EDEN.open(&self.eden, capacity, self.policy.young.large_object_size(widest_gap.unwrap_or(0)));
    }

    /// Whether the old generation has room for an object, and `more` bytes besides.
    fn fits_old(&self, size: usize, more: usize) -> bool {
        size.next_multiple_of(REGION) + more <= self.room()
    }

    /// Spare room is in the old generation, since anything added to Eden would go to whichever thread came first.
    fn try_borrow(&mut self, request: Request) -> Option<usize> {
        let taken = self.old.footprint() + 2 * self.survivors() + self.promised();
        let fits = self.room() < SPARE_ROOM && taken + request.size <= self.sizes.max + SPARE_ROOM;
        let has_addresses = || self.old.extent().end + request.size + self.promised() + MIB < self.old.range.end;
        (fits && IS_BORROWING.get() && has_addresses()).then(|| self.old.allocate_zeroed(request.size, request.class))
    }

    fn try_allocate(&mut self, tlab: &Tlab, request: Request) -> Option<usize> {
        if !EDEN.is_too_large(request.size) {
            return tlab.refill(request.size);
        }
        self.can_grow_old(request.size).then(|| {
            tlab.count_allocated(request.size);
            self.old.allocate_zeroed(request.size, request.class)
        })
    }

    /// The addresses among which each space's objects lie, in ascending order.
    fn extents(&self) -> [Range<usize>; 4] {
        let mut extents = [self.old.extent(), self.from.extent(), self.eden.extent(), self.to.extent()];
        extents.sort_unstable_by_key(|extent| extent.start);
        extents
    }

    /// Every object, alive or not, while Eden is empty.
    fn objects(&self) -> impl Iterator<Item = Obj> + use<> {
        let islands: Vec<_> =
            [&self.from, &self.eden, &self.to].into_iter().flat_map(|it| it.islands.arrays()).collect();
        // SAFETY: a collection leaves no gap in a survivor space.
        let survivors = unsafe { shape::Shapes::new().objects_in(self.from.start..self.from.top) };
        self.old.objects().chain(survivors).chain(islands)
    }
}

/// Memory wanted for one object.
#[derive(Clone, Copy)]
pub struct Request {
    pub size: usize,
    pub class: &'static Class,
}

/// Zeroed memory for an object that does not fit the buffer; none if it takes a collection.
pub fn allocate(tlab: &Tlab, request: Request) -> Option<usize> {
    let address =
        if EDEN.is_too_large(request.size) { heap().try_allocate(tlab, request) } else { tlab.refill(request.size) };
    address.or_else(|| heap().try_borrow(request))
}

/// How long a thread should sleep before it allocates, so that a concurrent cycle can keep up.
#[inline]
pub fn allocation_delay() -> Option<Duration> {
    EDEN.delay()
}

/// The addresses of the whole heap.
pub fn addresses() -> Range<usize> {
    ADDRESSES.get().cloned().unwrap_or_default()
}

/// Straight after a full collection, and until the world goes on, these are all the objects.
pub fn objects() -> impl Iterator<Item = Obj> {
    heap().objects()
}

/// The sizes in force.
pub fn sizes() -> Sizes {
    heap().sizes
}

pub fn has_concurrent_cycles() -> bool {
    collectors::policy::is_concurrent(&sizes())
}

pub fn max_memory() -> usize {
    heap().sizes.max
}

pub fn total_memory() -> usize {
    heap().usage().capacity
}

pub fn free_memory() -> usize {
    let usage = heap().usage();
    usage.capacity.saturating_sub(usage.used)
}

/// Runs `body` with a little more heap than `-Xmx` for this thread alone, so that an `OutOfMemoryError` can be reported.
pub fn with_spare_room<R>(body: impl FnOnce() -> R) -> R {
    let before = IS_BORROWING.replace(true);
    let result = body();
    IS_BORROWING.set(before);
    result
}
