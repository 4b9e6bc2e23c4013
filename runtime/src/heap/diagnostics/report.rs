//! What the collectors tell: the `-Xlog:gc` lines, in the forms that HotSpot's have, and statistics.

use super::history::{self, Record};
use crate::heap::collectors::policy;
use crate::heap::spaces::eden::EDEN;
use crate::heap::spaces::metaspace;
use crate::heap::{Heap, KIB, MIB, Sizes, heap};
use crate::object::compiled;
use crate::options::Aim;
use crate::{log, options};
use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Collector {
    Young,
    Full,
    Concurrent,
}

impl Collector {
    pub const ALL: [Collector; 3] = [Collector::Young, Collector::Full, Collector::Concurrent];
}

#[derive(Default)]
pub struct Ledger {
    totals: [Totals; Collector::ALL.len()],
    /// The collections that have begun.
    begun: u64,
}

impl Ledger {
    fn next_number(&mut self) -> u64 {
        self.begun += 1;
        self.begun - 1
    }
}

/// In bytes. `capacity` is how far `used` may grow before the next collection.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub capacity: usize,
}

/// All the collections of one kind so far. The time is that for which they have stopped the program.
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
    totals: [Totals; Collector::ALL.len()],
}

/// One finished collection, with the bytes in use before and after it.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub collector: Collector,
    /// From its start to its end, which for a concurrent cycle is no pause.
    pub time: Duration,
    pub before: usize,
    pub after: usize,
}

pub fn statistics() -> Statistics {
    heap().statistics()
}

impl Heap {
    pub(in crate::heap) fn usage(&self) -> Usage {
        let planned = self.policy.old_limit() + self.policy.young.eden_size() + self.policy.young.survivor_size();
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
            old: Usage { used: self.old.bytes, capacity: rest.max(self.old.bytes) },
            metaspace: metaspace::usage(),
            classes: metaspace::usage_of_class_slots(),
            code: Usage { used: code_bytes, capacity: code_peak },
            survivor_space_in_use: usize::from(self.from.start > self.to.start),
            tenuring_age: self.policy.young.tenuring_age(),
            totals: self.ledger.totals,
        }
    }
}

pub fn describe(sizes: &Sizes) {
    let (heap, is_concurrent) = (&options::get().heap, policy::is_concurrent(sizes));
    let name = match heap.aim {
        _ if is_concurrent => "Concurrent",
        Aim::Serial => "Serial",
        _ => "Parallel",
    };
    log!(GC, Info, "Using {name}");
    if let Some(requested) = heap.requested_collector.filter(|&requested| requested != name) {
        log!(GC, Info, "Bromo's own collector runs in place of {requested}");
    }
    let old = if is_concurrent { "marked and swept concurrently" } else { "compacted in a pause" };
    log!(GC_INIT, Info, "Collector: Bromo's own (young generation copied, old generation {old})");
    log!(GC_INIT, Info, "Parallel Workers: {}", policy::pause_threads());
    if is_concurrent {
        log!(GC_INIT, Info, "Concurrent Workers: {}", policy::background_threads());
    }
    log!(
        GC_INIT,
        Info,
        "Compressed Oops: {}",
        if sizes.has_wide_references { "Disabled" } else { "Enabled (Zero based)" }
    );
    log!(GC_INIT, Info, "Heap Address: {:#x}", crate::heap::addresses().start);
    log!(GC_INIT, Info, "Heap Initial Capacity: {}M", sizes.initial / MIB);
    log!(GC_INIT, Info, "Heap Max Capacity: {}M", sizes.max / MIB);
    log!(GC_INIT, Info, "Young Generation: {}K to {}K", sizes.min_young / KIB, sizes.max_young / KIB);
}

/// A concurrent cycle under way.
pub struct Course {
    pub started: Instant,
    part_started: Instant,
    cause: &'static str,
    number: u64,
    before: Statistics,
}

impl Course {
    pub fn begin(heap: &mut Heap, cause: &'static str) -> Course {
        let (number, started) = (heap.ledger.next_number(), Instant::now());
        log!(GC, Info, "GC({number}) Concurrent Cycle ({cause})");
        Course { started, part_started: started, cause, number, before: heap.statistics() }
    }

    pub fn end_part(&mut self, name: &str) {
        let time = std::mem::replace(&mut self.part_started, Instant::now()).elapsed();
        log!(GC, Info, "GC({}) Concurrent {name} {:.3}ms", self.number, millis(time));
    }

    pub fn end(self, heap: &mut Heap) -> Collection {
        heap.ledger.totals[Collector::Concurrent as usize].count += 1;
        let (Course { number, cause, before, started, .. }, after) = (self, heap.statistics());
        let cycle = record(Collector::Concurrent, cause, started, before, after);
        log!(GC, Info, "GC({number}) Concurrent Cycle ({cause}) {}", outcome(cycle, &after));
        cycle
    }

    pub fn abandon(self) {
        log!(GC, Info, "GC({}) Concurrent Cycle Abort", self.number);
    }
}

fn record(
    collector: Collector,
    cause: &'static str,
    started: Instant,
    before: Statistics,
    after: Statistics,
) -> Collection {
    let (time, end) = (started.elapsed(), log::uptime());
    history::record(Record { collector, cause, start: end.saturating_sub(time), end, before, after });
    Collection { collector, time, before: before.heap.used, after: after.heap.used }
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// `4M->1M(377M) 1.502ms`
fn outcome(collection: Collection, after: &Statistics) -> String {
    let [from, to, capacity] = [collection.before, collection.after, after.heap.capacity].map(|bytes| bytes / MIB);
    format!("{from}M->{to}M({capacity}M) {:.3}ms", millis(collection.time))
}

/// A collection under way, for which the world is stopped.
pub struct Pause {
    pub started: Instant,
    collector: Collector,
    cause: &'static str,
    /// What it has done for a concurrent cycle, and the time that counts for that.
    favour: Option<(&'static str, Duration)>,
    number: u64,
    before: Statistics,
}

impl Pause {
    pub fn begin(heap: &mut Heap, collector: Collector, cause: &'static str, started: Instant) -> Pause {
        let number = heap.ledger.next_number();
        let pause = Pause { started, collector, cause, favour: None, number, before: heap.statistics() };
        log!(GC_START, Info, "GC({number}) Pause {collector:?} ({cause})");
        pause.describe_spaces("before", &pause.before);
        pause
    }

    pub fn for_cycle(&mut self, what: &'static str, time: Duration) {
        self.favour = Some((what, time));
    }

    pub fn end(self, heap: &mut Heap) -> Collection {
        let Pause { number, collector, cause, before, .. } = self;
        let (totals, for_cycle) = (&mut heap.ledger.totals, self.favour.unwrap_or_default().1);
        totals[collector as usize].count += 1;
        totals[collector as usize].time += self.started.elapsed() - for_cycle;
        totals[Collector::Concurrent as usize].time += for_cycle;
        let after = heap.statistics();
        let collection = record(collector, cause, self.started, before, after);
        let change = |part: fn(&Statistics) -> Usage| Change(part(&before), part(&after));
        let (young, eden, survivor) = (change(young_generation), change(|all| all.eden), change(|all| all.survivor));
        log!(GC_HEAP, Info, "GC({number}) DefNew: {young} Eden: {eden} From: {survivor}");
        log!(GC_HEAP, Info, "GC({number}) Tenured: {}", change(|all| all.old));
        log!(GC_METASPACE, Info, "GC({number}) Metaspace: {}", change(|all| all.metaspace));
        let favour = fmt::from_fn(|out| self.favour.map_or(Ok(()), |(what, _)| write!(out, "({what}) ")));
        log!(GC, Info, "GC({number}) Pause {collector:?} {favour}({cause}) {}", outcome(collection, &after));
        self.describe_spaces("after", &after);
        collection
    }

    fn describe_spaces(&self, when: &str, now: &Statistics) {
        if !log::enabled(log::Tags::GC_HEAP, log::Level::Debug) {
            return;
        }
        let number = self.number;
        let (young, full) = (now.totals(Collector::Young).count, now.totals(Collector::Full).count);
        log!(GC_HEAP, Debug, "GC({number}) Heap {when} GC invocations={} (full {full}):", young + full);
        now.lines().iter().for_each(|line| log!(GC_HEAP, Debug, "GC({number}) {line}"));
    }
}

impl Statistics {
    pub fn totals(&self, collector: Collector) -> Totals {
        self.totals[collector as usize]
    }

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
