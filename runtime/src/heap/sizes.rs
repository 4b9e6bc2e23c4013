//! From the memory flags and the machine to the limits in force.

use super::spaces::mapping::LOW_ADDRESSES;
use super::{GIB, KIB, MIB, SPARE_ROOM};
use crate::container::Container;
use crate::object::references::NARROW_LIMIT;
use crate::options::HeapOptions;
use std::ops::Range;
use std::sync::LazyLock;

/// The addresses that a narrow reference can reach must also hold the young generation and the low tables.
const LARGEST_NARROW_HEAP: usize = NARROW_LIMIT - 4 * GIB;
const NARROW_ADDRESSES: usize = NARROW_LIMIT - LOW_ADDRESSES.end - 16 * MIB;
const LARGEST_HEAP: usize = 16 << 40;
/// The system puts its own mappings above these.
const WIDE_ADDRESSES: Range<usize> = NARROW_LIMIT..64 << 40;
const SMALLEST_HEAP: usize = 2 * MIB;
/// As on HotSpot, the default heap is at least this large on any machine that can spare it.
const MODEST_HEAP: usize = 96 * MIB * 13 / 10;
const SMALLEST_YOUNG: usize = 192 * KIB;
/// Without a flag, the young generation is at most this large, and Eden starts at the next size.
const DEFAULT_MAX_YOUNG: usize = GIB;
const DEFAULT_MIN_EDEN: usize = 4 * MIB;
/// A pause goal may shrink it to this.
const LEAST_EDEN: usize = 256 * KIB;
const DEFAULT_METASPACE_SIZE: usize = 21 * MIB;

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub initial: usize,
    pub max: usize,
    /// The heap is collected early enough to stay within this, if the live data allows.
    pub soft_max: usize,
    pub has_wide_references: bool,
    /// The heap lies above this address.
    pub lowest_address: usize,
    pub min_young: usize,
    pub max_young: usize,
    pub min_eden: usize,
    /// What a pause goal must leave of it.
    pub least_eden: usize,
    pub max_eden: usize,
    pub max_survivor: usize,
    /// The old generation is not collected before it holds this much.
    pub min_old: usize,
    pub new_ratio: usize,
    pub survivor_ratio: usize,
    pub max_tenuring_threshold: u32,
    /// Whether the policy may skip the survivor spaces: not if the user has tuned them.
    pub adapts_tenuring: bool,
    pub pretenure_size: usize,
    pub soft_reference_millis_per_megabyte: u64,
    pub metaspace_size: usize,
    pub max_metaspace_size: usize,
    pub min_metaspace_free_ratio: usize,
    pub max_metaspace_free_ratio: usize,
}

impl Sizes {
    pub(super) fn new(options: &HeapOptions, default_max: usize) -> Result<Sizes, String> {
        let asked_for =
            options.initial_size.unwrap_or(0).max(options.new_size.map_or(0, |young| young.saturating_add(young / 2)));
        let max = options.max_size.unwrap_or(default_max.max(asked_for));
        if max > LARGEST_HEAP {
            return Err(format!("The heap can be at most {} TiB", LARGEST_HEAP >> 40));
        } else if max < SMALLEST_HEAP {
            return Err(format!("Too small maximum heap: it must be at least {} MiB", SMALLEST_HEAP / MIB));
        } else if options.initial_size.is_some_and(|initial| initial > max) {
            return Err("Initial heap size set to a larger value than the maximum heap size".to_owned());
        }
        let max = max.next_multiple_of(MIB);
        let initial =
            options.initial_size.unwrap_or_else(|| part_of_memory(options, options.initial_ram_percentage, 64));

        let (new_ratio, survivor_ratio) = (options.new_ratio.unwrap_or(2), options.survivor_ratio.unwrap_or(4));
        let by_ratio = max / new_ratio.saturating_add(1);
        let default_young = if options.new_ratio.is_some() { by_ratio } else { by_ratio.min(DEFAULT_MAX_YOUNG) };
        let max_young = options.max_new_size.unwrap_or(default_young.max(options.new_size.unwrap_or(0)));
        let lowest_address = options.lowest_address.unwrap_or(0).min(WIDE_ADDRESSES.end).next_multiple_of(GIB);
        let has_wide_references =
            options.wide_references || max + lowest_address.saturating_sub(LOW_ADDRESSES.end) > LARGEST_NARROW_HEAP;
        let lowest_address =
            lowest_address.max(if has_wide_references { WIDE_ADDRESSES.start } else { LOW_ADDRESSES.end });
        let left = (NARROW_ADDRESSES + LOW_ADDRESSES.end).saturating_sub(lowest_address + max);
        let max_young = if has_wide_references { max_young } else { max_young.min(left / 4 * 3) };
        let max_young = max_young.clamp(SMALLEST_YOUNG, max);
        let survivor_of = |young: usize| (young / survivor_ratio.saturating_add(2)) & !(KIB - 1);
        let eden_of = |young: usize| (young - 2 * survivor_of(young)) & !(KIB - 1);
        let initial_young = options.new_ratio.map(|ratio| initial.min(max) / ratio.saturating_add(1));
        let min_eden =
            options.new_size.or(initial_young).map_or(DEFAULT_MIN_EDEN, |young| eden_of(young.max(SMALLEST_YOUNG)));
        let min_eden = min_eden.min(eden_of(max_young));
        let min_young = (min_eden + 2 * (min_eden / survivor_ratio)).min(max_young);

        let max_metaspace_size = options.max_metaspace_size.unwrap_or(usize::MAX);
        let min_metaspace_free_ratio = options.min_metaspace_free_ratio.unwrap_or(40).min(99);
        Ok(Sizes {
            initial: initial.clamp(SMALLEST_HEAP, max).next_multiple_of(MIB),
            max,
            soft_max: options.soft_max_size.map_or(max, |soft| soft.min(max)),
            has_wide_references,
            lowest_address,
            least_eden: if options.new_size.or(initial_young).is_some() { min_eden } else { min_eden.min(LEAST_EDEN) },
            min_young,
            max_young,
            min_eden,
            max_eden: eden_of(max_young),
            max_survivor: survivor_of(max_young),
            min_old: options.initial_size.unwrap_or(0).saturating_sub(max_young),
            new_ratio,
            survivor_ratio,
            max_tenuring_threshold: options.max_tenuring_threshold.unwrap_or(15).into(),
            adapts_tenuring: options.max_tenuring_threshold.is_none() && options.survivor_ratio.is_none(),
            pretenure_size: options.pretenure_size_threshold.filter(|&size| size > 0).unwrap_or(usize::MAX),
            soft_reference_millis_per_megabyte: options.soft_reference_millis_per_megabyte.unwrap_or(1000),
            metaspace_size: options.metaspace_size.unwrap_or(DEFAULT_METASPACE_SIZE).min(max_metaspace_size),
            max_metaspace_size,
            min_metaspace_free_ratio,
            max_metaspace_free_ratio: options
                .max_metaspace_free_ratio
                .unwrap_or(70)
                .clamp(min_metaspace_free_ratio, 100),
        })
    }

    /// Where the heap may lie.
    pub(super) fn addresses(&self) -> Range<usize> {
        self.lowest_address..if self.has_wide_references { WIDE_ADDRESSES.end } else { NARROW_LIMIT }
    }

    /// The old generation has more addresses than bytes, since those between its objects may be too few for a large one.
    /// `is_tight` is for a system that counts addresses as memory.
    pub(super) fn old_addresses(&self, is_tight: bool) -> usize {
        let slack = if is_tight || [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().any(|it| limit_of(it).is_some()) {
            0
        } else {
            self.max / 2
        };
        let most = self.addresses().len().saturating_sub(self.max_young + 16 * MIB);
        (self.max + slack + self.spare_addresses()).min(most).max(self.max + self.spare_addresses())
    }

    /// Those of them that are kept for spare room, and for the regions that workers leave partly empty.
    pub(super) fn spare_addresses(&self) -> usize {
        2 * SPARE_ROOM + self.max_young / 16
    }

    /// The largest Eden that fits `room` with both survivor spaces and a copy of all its objects.
    pub(super) fn eden_within(&self, room: usize) -> usize {
        room / 2 - (room / 2).div_ceil(self.survivor_ratio.saturating_add(1))
    }

    /// The size of each survivor space beside an Eden of this size.
    pub(super) fn survivor_for(&self, eden: usize) -> usize {
        (eden / self.survivor_ratio).min(self.max_survivor)
    }
}

/// The heap's limit when there is no `-Xmx`.
pub(super) fn default_max_size(options: &HeapOptions) -> usize {
    // Under `ulimit -v`, most of the address space must be left for stacks, code and `malloc`.
    let most = address_space_limit().map_or(usize::MAX, |limit| limit / 4);
    let wanted = match part_of_memory(options, options.min_ram_percentage, 2) {
        small if small < MODEST_HEAP => small,
        _ => part_of_memory(options, options.max_ram_percentage, 4).max(MODEST_HEAP),
    };
    // As on HotSpot, wide references come only if a flag asks for the memory.
    let is_asked = options.wide_references || options.max_ram_percentage.is_some() || options.max_ram.is_some();
    wanted.min(most).clamp(4 * SMALLEST_HEAP, if is_asked { LARGEST_HEAP } else { LARGEST_NARROW_HEAP })
}

/// What `ulimit -v` has set, in bytes.
pub fn address_space_limit() -> Option<usize> {
    static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| limit_of(libc::RLIMIT_AS));
    *LIMIT
}

fn limit_of(resource: libc::__rlimit_resource_t) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit(resource, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

fn part_of_memory(options: &HeapOptions, percentage: Option<f64>, default_divisor: usize) -> usize {
    static MEMORY: LazyLock<usize> = LazyLock::new(available_memory);
    let memory = options.max_ram.unwrap_or_else(|| *MEMORY);
    percentage.map_or(memory / default_divisor, |percentage| (memory as f64 * percentage / 100.0) as usize)
}

/// The machine's memory, or the limit of a control group that the process is in if that is less.
fn available_memory() -> usize {
    // SAFETY: `sysconf` only reads.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize };
    Container::current().memory_limit().map_or(physical, |limit| limit.min(physical))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_young_generation_is_divided_as_the_flags_say() {
        let young = Some(8 * MIB);
        let options =
            HeapOptions { new_size: young, max_new_size: young, survivor_ratio: Some(6), ..Default::default() };
        let sizes = Sizes::new(&options, 32 * MIB).unwrap();
        assert_eq!((sizes.min_eden, sizes.max_eden, sizes.survivor_for(sizes.max_eden)), (6 * MIB, 6 * MIB, MIB));
    }

    #[test]
    fn impossible_heaps_are_refused() {
        for (initial_size, max_size) in
            [(Some(32 * MIB), Some(16 * MIB)), (None, Some(1 << 50)), (None, Some(KIB)), (Some(usize::MAX), None)]
        {
            assert!(Sizes::new(&HeapOptions { initial_size, max_size, ..Default::default() }, GIB).is_err());
        }
    }
}
