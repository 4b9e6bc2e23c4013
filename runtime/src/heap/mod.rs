//! The Java heap and its generational, moving collector.
//!
//! ```text
//! low addresses                                                          below 32 GiB
//! | old generation, as large as -Xmx | survivor space | Eden | survivor space |
//! ```
//!
//! Threads allocate in Eden. A young collection copies what is alive there and in one survivor space to the other, or
//! to the old generation. A full collection slides everything that is alive to the start of the old generation. All of
//! this is only address space until it is used: [`Heap::reopen_eden`] keeps the parts in use within `-Xmx`, together
//! with the copies that a collection may make.
//!
//! `spaces` has the memory, `collectors` what frees it, and `diagnostics` what describes it.

mod collectors;
mod diagnostics;
pub(crate) mod saved;
mod shape;
mod sizes;
mod spaces;

pub use collectors::references::PENDING_REFERENCES;
pub use collectors::{Extent, World, allocate_with_collection, collect_fully};
pub use diagnostics::culprit::{HeldBy, grouped, name_culprit};
pub use diagnostics::history::{
    Pool, Record, follow_collections, has_unfollowed_collections, last_collection, rouse_follower,
};
pub use diagnostics::hprof::{ThreadRecord, dump};
pub use diagnostics::report::{Collection, Statistics, Totals, Usage, statistics};
pub use diagnostics::{flags, gzip};
pub use shape::size_of;
pub use sizes::{Sizes, address_space_limit};
pub use spaces::eden::Tlab;
pub use spaces::mapping::page_size;
pub use spaces::metaspace;

use crate::object::{Obj, references};
use crate::options;
use collectors::policy::Policy;
use diagnostics::report;
use parking_lot::{Mutex, MutexGuard};
use spaces::bitmap::Bitmap;
use spaces::cards::Cards;
use spaces::eden::EDEN;
use spaces::mapping::{HUGE_PAGE, LOW_ADDRESSES, Mapping};
use spaces::space::{OVERRUN, Space};
use std::cell::Cell;
use std::sync::OnceLock;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// What [`with_spare_room`] lends beyond `-Xmx`.
const SPARE_ROOM: usize = 2 * MIB;

struct Heap {
    sizes: Sizes,
    old: Space,
    /// Its `top` is current only during a collection; threads allocate through [`EDEN`].
    eden: Space,
    /// The survivor space that is in use, and the empty one.
    from: Space,
    to: Space,
    /// What the next young collection may copy to `to`.
    survivor_capacity: usize,
    cards: Cards,
    bitmap: Bitmap,
    policy: Policy,
    young_totals: Totals,
    full_totals: Totals,
}

/// Never held across a safepoint.
static HEAP: OnceLock<Mutex<Heap>> = OnceLock::new();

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
        match Heap::reserve(sizes) {
            Some(heap) => break heap,
            None if options.max_size.is_none() && sizes.max > sizes.initial.max(16 * MIB) => {
                let smaller = Sizes::new(options, sizes.max / 2)?;
                sizes = Some(smaller).filter(|smaller| smaller.max < sizes.max).ok_or_else(|| no_room(&sizes))?;
            }
            None => return Err(no_room(&sizes)),
        }
    };
    heap.reopen_eden(0);
    // SAFETY: the heap goes into a static below.
    unsafe { heap.cards.install(heap.from.start) };
    metaspace::initialize(&sizes);
    report::describe(&sizes);
    flags::print_if_asked(&sizes);
    HEAP.set(Mutex::new(heap)).map_err(|_| "The heap is already initialised".to_owned())
}

fn no_room(sizes: &Sizes) -> String {
    format!("Could not reserve enough space for {}KB object heap", sizes.max / KIB)
}

impl Heap {
    fn reserve(sizes: Sizes) -> Option<Heap> {
        let lengths = [sizes.max + SPARE_ROOM, sizes.max_survivor, sizes.max_eden, sizes.max_survivor];
        let lengths = lengths.map(|length| (length + OVERRUN).next_multiple_of(HUGE_PAGE));
        let mapping = Mapping::within(LOW_ADDRESSES.end..references::ADDRESS_LIMIT, lengths.iter().sum())?;
        let (cards, bitmap) = (Cards::new(mapping.range(), lengths[0])?, Bitmap::new(mapping.range())?);
        let mut next = mapping.keep().start;
        let [old, from, eden, to] = lengths.map(|length| {
            next += length;
            Space::new(next - length..next)
        });
        let (young_totals, full_totals) = Default::default();
        Some(Heap {
            sizes,
            old,
            eden,
            from,
            to,
            survivor_capacity: 0,
            cards,
            bitmap,
            policy: Policy::new(&sizes),
            young_totals,
            full_totals,
        })
    }

    /// The bytes of the young objects that earlier collections have left.
    fn survivors(&self) -> usize {
        self.from.occupied() + self.to.islands.bytes() + self.eden.islands.bytes()
    }

    /// The bytes that objects may still take, if Eden is empty. A young object counts twice: while a collection moves
    /// it, it takes memory in both places. (And if it has to pass an island, the gap that it leaves is smaller than
    /// itself, so what is promoted always fits the old generation's addresses.)
    fn room(&self) -> usize {
        self.sizes.max.saturating_sub(self.old.occupied() + 2 * self.survivors())
    }

    /// The part of [`Heap::room`] that is promised to the young generation until the next collection.
    fn promised(&self) -> usize {
        2 * (EDEN.limit() - self.eden.start + self.survivor_capacity)
    }

    fn used(&self) -> usize {
        let passed = self.eden.islands.within(0..EDEN.top()).bytes();
        self.old.occupied() + self.survivors() + EDEN.top() - self.eden.start - passed
    }

    /// Hands the empty Eden to the threads, leaving room for an old object of `set_aside` bytes. Gives back the pages
    /// that would take the heap past `-Xmx` if every space were filled as far as it now may be.
    fn reopen_eden(&mut self, set_aside: usize) {
        let most = self.sizes.eden_within(self.room().saturating_sub(set_aside));
        let capacity = self.policy.eden_size().min(most) & !7;
        self.survivor_capacity = self.sizes.survivor_for(capacity);
        self.eden.top = self.eden.start;
        self.eden.give_back_beyond(capacity);
        self.from.give_back_beyond(self.survivor_capacity);
        self.to.give_back_beyond(self.survivor_capacity);
        let young = capacity + self.survivors() + 2 * self.survivor_capacity;
        self.old.give_back_beyond(self.sizes.max.saturating_sub(young));
        let widest_gap = self.eden.islands.gaps(self.eden.start..self.eden.start + capacity).map(|gap| gap.len()).max();
        EDEN.open(&self.eden, capacity, self.policy.large_object_size(widest_gap.unwrap_or(0)));
    }

    /// What an old object of this size takes of the room, with the gaps before the islands that it must pass.
    fn old_cost(&self, size: usize) -> usize {
        let address = self.old.islands.place(self.old.top, size);
        self.old.islands.gaps(self.old.top..address).map(|gap| gap.len()).sum::<usize>() + size
    }

    fn allocate_old(&mut self, request: Request) -> usize {
        self.old.pass_islands(self.old.islands.place(self.old.top, request.size), &self.cards);
        let address = self.old.allocate_zeroed(request.size);
        self.cards.record_object(address, request.size);
        if request.has_references {
            // SAFETY: this is the memory that was just taken.
            unsafe { references::note_born_old(address..address + request.size) };
        }
        address
    }

    /// Spare room is in the old generation, since anything added to Eden would go to whichever thread came first.
    fn try_borrow(&mut self, request: Request) -> Option<usize> {
        let taken = self.old.occupied() + 2 * self.survivors() + self.promised();
        let fits = self.room() < SPARE_ROOM && taken + self.old_cost(request.size) <= self.sizes.max + SPARE_ROOM;
        (fits && IS_BORROWING.get()).then(|| self.allocate_old(request))
    }

    fn try_allocate_old(&mut self, request: Request) -> Option<usize> {
        let cost = self.old_cost(request.size);
        let fits = cost + self.promised() <= self.room();
        (fits && self.old.used() + cost <= self.policy.old_limit()).then(|| self.allocate_old(request))
    }

    fn spaces_by_address(&self) -> [&Space; 4] {
        let mut spaces = [&self.old, &self.from, &self.eden, &self.to];
        spaces.sort_unstable_by_key(|space| space.start);
        spaces
    }

    /// Every object, alive or not, while Eden is empty.
    fn objects(&self) -> impl Iterator<Item = Obj> + use<> {
        let islands: Vec<_> = self.spaces_by_address().into_iter().flat_map(|space| space.islands.arrays()).collect();
        let shapes = shape::Shapes::new();
        self.old.objects(shapes).chain(self.from.objects(shapes)).chain(islands)
    }
}

/// Memory wanted for one object.
#[derive(Clone, Copy)]
pub struct Request {
    pub size: usize,
    pub has_references: bool,
}

/// Zeroed memory for an object that does not fit the buffer; none if it takes a collection.
pub fn allocate(tlab: &Tlab, request: Request) -> Option<usize> {
    let address = if EDEN.is_too_large(request.size) {
        heap().try_allocate_old(request).inspect(|_| tlab.count_allocated(request.size))
    } else {
        tlab.refill(request.size)
    };
    address.or_else(|| heap().try_borrow(request))
}

/// Straight after a full collection, and until the world goes on, these are all the objects.
pub fn objects() -> impl Iterator<Item = Obj> {
    heap().objects()
}

/// The sizes in force.
pub fn sizes() -> Sizes {
    heap().sizes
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
