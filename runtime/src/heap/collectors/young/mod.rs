//! The young collection: copies what is reachable out of Eden and one survivor space.
//!
//! It also does the part of a concurrent cycle that needs a pause, and frees large arrays that have died young. For those it
//! *watches* references to old objects too.
//!
//! `roots` finds where to start, `scavenger` copies, and `watcher` deals with the old objects.

mod roots;
mod scavenger;
mod watcher;

use super::crew::{self, Hand, Tickets};
use super::grey::Grey;
use super::references::{self, Discovered};
use super::world::{Extent, Mutator, World};
use crate::heap::Heap;
use crate::heap::shape::Slot;
use crate::heap::spaces::islands::Islands;
use crate::heap::spaces::old::Old;
use crate::heap::spaces::space::Space;
use crate::object::layout::{AGE_MASK, AGE_SHIFT, FORWARDED};
use scavenger::{Scavenger, header_of};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

const MAX_AGE: u32 = AGE_MASK >> AGE_SHIFT;

/// The bytes that survived a collection, by the number of collections that they had survived before.
pub type Survivors = [usize; MAX_AGE as usize + 1];

/// What a concurrent cycle asks of one young collection.
#[derive(Default)]
pub struct Orders {
    /// The cycle's number, if it is marking.
    pub marking: Option<u32>,
    /// Whether the marking hopes to end in this pause, and so needs everything that the threads hold.
    pub is_closing: bool,
    /// Whether any region is condemned or in a group.
    pub has_groups: bool,
    /// The slots that may point into the condemned regions.
    pub remembered: Vec<Slot>,
    pub promotes_all: bool,
}

#[derive(Default)]
pub struct Findings {
    pub survivors: Survivors,
    /// The bytes that the old generation has gained.
    pub promoted: usize,
    /// The part of the pause that went into walking stacks, and that a smaller Eden would not shorten.
    pub walking: Duration,
    /// For the marking: the old objects that it may have missed, and whether some stack has yet to be searched for them.
    pub grey: Vec<Grey>,
    pub has_unseen_stacks: bool,
    /// The slots that point into a group's regions.
    pub remembered: Vec<(usize, Slot)>,
    discovered: Discovered,
}

/// What the workers of one collection share.
struct Job<'a> {
    world: &'a dyn World,
    threads: Vec<&'a dyn Mutator>,
    old: &'a Old,
    orders: &'a Orders,
    has_roles: bool,
    started: Instant,
    /// Eden and the survivor space in use, which are always neighbours. The other one too, if it has islands.
    condemned: Range<usize>,
    survivor_top: AtomicUsize,
    survivor_limit: usize,
    tenuring_age: u32,
    stripes: Vec<usize>,
    tickets: roots::Tasks,
}

pub fn collect(heap: &mut Heap, world: &dyn World, orders: &Orders, workers: usize) -> Findings {
    // A survivor space with islands is emptied rather than filled, and all that survives is promoted.
    let has_survivor_space = heap.to.islands.is_empty();
    let condemned = [&heap.eden, &heap.from].into_iter().chain((!has_survivor_space).then_some(&heap.to));
    let condemned =
        condemned.map(Space::extent).fold(heap.eden.extent(), |a, b| a.start.min(b.start)..a.end.max(b.end));
    let all_pinned = Islands::of(world.pinned_arrays());
    // A pinned array counts as its own copy.
    let pinned = all_pinned.within(condemned.clone());
    let headers: Vec<u64> = pinned.arrays().map(|array| header_of(array).get()).collect();
    pinned.arrays().for_each(|array| header_of(array).set(array.address() as u64 | u64::from(FORWARDED)));

    let (threads, stripes) = (world.threads(), heap.old.cards.take_stripes(heap.old.extent().end));
    let job = Job {
        world,
        tickets: roots::Tasks {
            stripes: Tickets::new(stripes.len()),
            remembered: Tickets::new(orders.remembered.len().div_ceil(roots::SLOTS_PER_TASK)),
            shared: Tickets::new(1),
            threads: Tickets::new(threads.len()),
        },
        threads,
        stripes,
        old: &heap.old,
        orders,
        has_roles: orders.has_groups || heap.old.recent_bytes() > 0,
        started: Instant::now(),
        condemned,
        survivor_top: AtomicUsize::new(heap.to.start),
        survivor_limit: heap.to.start + if has_survivor_space { heap.survivor_capacity } else { 0 },
        tenuring_age: if orders.promotes_all { 0 } else { heap.policy.young.tenuring_age() },
    };
    let findings = match orders.marking.is_some() || job.has_roles {
        true => job.run::<true>(workers, &all_pinned),
        false => job.run::<false>(workers, &all_pinned),
    };

    let survivor_top = job.survivor_top.into_inner();
    pinned.arrays().zip(headers).for_each(|(array, header)| header_of(array).set(header));
    for space in [&mut heap.eden, &mut heap.from, &mut heap.to] {
        space.empty_but_for(&pinned);
    }
    heap.to.set_top(survivor_top);
    std::mem::swap(&mut heap.from, &mut heap.to);
    heap.old.bytes += findings.promoted;
    findings
}

impl Job<'_> {
    fn run<const WATCHES: bool>(&self, workers: usize, pinned: &Islands) -> Findings {
        let mut findings = Findings::default();
        if workers > 1 {
            let work = |hand: &Hand<Vec<Slot>>| {
                let mut scavenger = Scavenger::<true, WATCHES>::new(self, Some(hand));
                scavenger.scan_roots();
                scavenger.help();
                scavenger.finish()
            };
            crew::run(workers, &mut Vec::new(), work).into_iter().for_each(|more| findings.add(more));
        }
        let mut last = Scavenger::<false, WATCHES>::new(self, None);
        last.scan_roots();
        pinned.arrays().for_each(|array| last.meet_root(array, true));
        last.found.discovered.append(std::mem::take(&mut findings.discovered));
        references::process(&mut last);
        self.world.visit_weak_roots(Extent::Young, &mut |root| last.update_weak(root));
        findings.add(last.finish());
        findings
    }
}

impl Findings {
    fn add(&mut self, mut more: Findings) {
        self.survivors.iter_mut().zip(more.survivors).for_each(|(sum, bytes)| *sum += bytes);
        self.promoted += more.promoted;
        self.walking = self.walking.max(more.walking);
        self.grey.append(&mut more.grey);
        self.has_unseen_stacks |= more.has_unseen_stacks;
        self.remembered.append(&mut more.remembered);
        self.discovered.append(more.discovered);
    }
}
