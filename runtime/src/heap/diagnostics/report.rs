//! What the collector tells: the `-Xlog:gc` lines, in the form of HotSpot's serial collector, and statistics.

use super::history::{self, Record};
use crate::heap::spaces::eden::EDEN;
use crate::heap::spaces::metaspace;
use crate::heap::{Extent, Heap, KIB, MIB, Sizes, heap};
use crate::object::compiled;
use crate::{log, options};
use std::fmt;
use std::time::{Duration, Instant};

/// In bytes. `capacity` is how far `used` may grow before the next collection.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub capacity: usize,
}

/// All the collections of one kind so far.
#[derive(Clone, Copy, Default, Debug)]
pub struct Totals {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub heap: Usage,
    pub eden: Usage,
    pub survivor: Usage,
    pub old: Usage,
    pub metaspace: Usage,
    pub classes: Usage,
    pub code: Usage,
    /// Zero for the one at the lower address, or one.
    pub survivor_space_in_use: usize,
    /// An object that has survived this many collections is promoted by the next.
    pub tenuring_age: u32,
    pub young_collections: Totals,
    pub full_collections: Totals,
}

/// One finished collection, with the bytes in use before and after it.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub extent: Extent,
    pub time: Duration,
    pub before: usize,
    pub after: usize,
}

pub fn statistics() -> Statistics {
    heap().statistics()
}

impl Heap {
    pub(in crate::heap) fn usage(&self) -> Usage {
        let planned = self.policy.old_limit() + self.policy.eden_size() + self.policy.survivor_size();
        Usage { used: self.used(), capacity: planned.max(self.used()).clamp(self.sizes.initial, self.sizes.max) }
    }

    fn statistics(&self) -> Statistics {
        let heap = self.usage();
        let eden = Usage { used: EDEN.top() - self.eden.start, capacity: EDEN.limit() - self.eden.start };
        let survivor = Usage { used: self.from.used(), capacity: self.survivor_capacity.max(self.from.used()) };
        let rest = heap.capacity.saturating_sub(eden.capacity + survivor.capacity);
        let (code_bytes, code_peak) = compiled::bytes_and_peak();
        Statistics {
            heap,
            eden,
            survivor,
            old: Usage { used: self.old.used(), capacity: rest.max(self.old.used()) },
            metaspace: metaspace::usage(),
            classes: metaspace::usage_of_class_slots(),
            code: Usage { used: code_bytes, capacity: code_peak },
            survivor_space_in_use: usize::from(self.from.start > self.to.start),
            tenuring_age: self.policy.tenuring_age(),
            young_collections: self.young_totals,
            full_collections: self.full_totals,
        }
    }
}

pub fn describe(sizes: &Sizes) {
    log!(GC, Info, "Using Serial");
    if let Some(requested) = options::get().heap.requested_collector {
        log!(GC, Info, "Bromo has one collector, serial and generational, which runs in place of {requested}");
    }
    log!(GC_INIT, Info, "Collector: Bromo's own (stop-the-world, copying young and compacting old generation)");
    log!(GC_INIT, Info, "Compressed Oops: Enabled (Zero based)");
    log!(GC_INIT, Info, "Heap Initial Capacity: {}M", sizes.initial / MIB);
    log!(GC_INIT, Info, "Heap Max Capacity: {}M", sizes.max / MIB);
    log!(GC_INIT, Info, "Young Generation: {}K to {}K", sizes.min_young / KIB, sizes.max_young / KIB);
}

/// A collection under way.
pub struct Pause {
    pub started: Instant,
    extent: Extent,
    number: u64,
    before: Statistics,
}

impl Pause {
    pub fn begin(heap: &Heap, extent: Extent, cause: &'static str, started: Instant) -> Pause {
        let number = heap.young_totals.count + heap.full_totals.count;
        let pause = Pause { started, extent, number, before: heap.statistics() };
        log!(GC_START, Info, "GC({number}) Pause {extent:?} ({cause})");
        pause.describe_spaces("before", &pause.before);
        pause
    }

    pub fn end(self, heap: &mut Heap, cause: &'static str) -> Collection {
        let Pause { number, extent, before, .. } = self;
        let time = self.started.elapsed();
        let totals = if extent == Extent::Young { &mut heap.young_totals } else { &mut heap.full_totals };
        *totals = Totals { count: totals.count + 1, time: totals.time + time };
        let after = heap.statistics();
        let end = log::uptime();
        history::record(Record { extent, cause, start: end.saturating_sub(time), end, before, after });
        let change = |part: fn(&Statistics) -> Usage| Change(part(&before), part(&after));
        let (young, eden, survivor) = (change(young_generation), change(|all| all.eden), change(|all| all.survivor));
        log!(GC_HEAP, Info, "GC({number}) DefNew: {young} Eden: {eden} From: {survivor}");
        log!(GC_HEAP, Info, "GC({number}) Tenured: {}", change(|all| all.old));
        log!(GC_METASPACE, Info, "GC({number}) Metaspace: {}", change(|all| all.metaspace));
        let [from, to, capacity] = [before.heap.used, after.heap.used, after.heap.capacity].map(|bytes| bytes / MIB);
        let millis = time.as_secs_f64() * 1000.0;
        log!(GC, Info, "GC({number}) Pause {extent:?} ({cause}) {from}M->{to}M({capacity}M) {millis:.3}ms");
        self.describe_spaces("after", &after);
        Collection { extent, time, before: before.heap.used, after: after.heap.used }
    }

    fn describe_spaces(&self, when: &str, now: &Statistics) {
        if !log::enabled(log::Tags::GC_HEAP, log::Level::Debug) {
            return;
        }
        let number = self.number;
        let (young, full) = (now.young_collections.count, now.full_collections.count);
        log!(GC_HEAP, Debug, "GC({number}) Heap {when} GC invocations={} (full {full}):", young + full);
        now.lines().iter().for_each(|line| log!(GC_HEAP, Debug, "GC({number}) {line}"));
    }
}

impl Statistics {
    /// A description of each space.
    pub fn lines(&self) -> [String; 6] {
        let total = |usage: Usage| format!("total {}K, used {}K", usage.capacity / KIB, usage.used / KIB);
        let part =
            |usage: Usage| format!("{}K, {:3}% used", usage.capacity / KIB, usage.used * 100 / usage.capacity.max(1));
        [
            format!(" def new generation   {}", total(young_generation(self))),
            format!("  eden space {}", part(self.eden)),
            format!("  from space {}", part(self.survivor)),
            format!("  to   space {}", part(Usage { used: 0, ..self.survivor })),
            format!(" tenured generation   {}", total(self.old)),
            format!(" Metaspace       {}", total(self.metaspace)),
        ]
    }
}

fn young_generation(all: &Statistics) -> Usage {
    Usage { used: all.eden.used + all.survivor.used, capacity: all.eden.capacity + all.survivor.capacity }
}

/// `4096K(4096K)->0K(8192K)`
struct Change(Usage, Usage);

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Change(before, after) = self;
        write!(
            out,
            "{}K({}K)->{}K({}K)",
            before.used / KIB,
            before.capacity / KIB,
            after.used / KIB,
            after.capacity / KIB
        )
    }
}
