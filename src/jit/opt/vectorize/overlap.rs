//! Whether a loop's accesses may run side by side.
//!
//! A vector does one access for several iterations before it does the next access for any. That differs from the loop's
//! own order only where the later access of a pair touches what the earlier one would have touched in a later iteration:
//! where it lies ahead of it, by less than a vector. Accesses that move at different speeds must not meet at all.

use super::body::{Body, Touch};
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::{Condition, Unary};

const MOST_TESTS: usize = 16;
/// A load from this close behind a store must match it exactly, or it waits until the store has reached the cache.
const RECENT_BYTES: u32 = 128;

pub(super) struct Overlaps {
    /// As far as the distances are known.
    pub most_lanes: usize,
    /// The pairs, each in the loop's order, whose distance is known only when the loop starts.
    open: Vec<[Touch; 2]>,
}

impl Overlaps {
    pub fn of(graph: &Graph, body: &Body) -> Result<Overlaps, &'static str> {
        let mut overlaps = Overlaps { most_lanes: usize::MAX, open: Vec::new() };
        for (index, &later) in body.accesses.iter().enumerate() {
            for &earlier in body.accesses[..index].iter().filter(|earlier| earlier.is_store || later.is_store) {
                let (a, b) = (earlier.stream, later.stream);
                if a.access.alias.extent() != b.access.alias.extent() {
                    continue;
                } else if !keep_step([earlier, later]) || graph.root(a.base) != graph.root(b.base) {
                    overlaps.open.push([earlier, later]);
                } else if b.access.offset > a.access.offset {
                    let bytes = b.access.offset.abs_diff(a.access.offset);
                    let window = if bytes < RECENT_BYTES { 1 << bytes.trailing_zeros() } else { bytes };
                    overlaps.most_lanes = overlaps.most_lanes.min(window as usize >> a.access.shift);
                }
            }
        }
        if overlaps.open.len() > MOST_TESTS { Err("too many of its arrays may overlap") } else { Ok(overlaps) }
    }

    /// Whether so many lanes may run together.
    pub fn test(&self, e: &mut Appender, counted: &Counted, lanes: usize) -> Value {
        let mut are_apart = e.int(1);
        for &pair in &self.open {
            let [a, b] = pair.map(|touch| touch.stream);
            let between_bases = e.append(Op::Distance, Type::Long, &[b.base, a.base]);
            let distance = e.binary_with(LAdd, between_bases, i64::from(b.access.offset) - i64::from(a.access.offset));
            let is_apart = if keep_step(pair) {
                let (beyond_first, window) =
                    (e.binary_with(LSub, distance, 1), e.long(((lanes as i64) << a.access.shift) - 1));
                let is_just_ahead = e.test(Comparison::Below, beyond_first, window);
                e.not(is_just_ahead)
            } else {
                let ([a_start, a_end], b_extent) = (extent(e, counted, pair[0]), extent(e, counted, pair[1]));
                let [b_start, b_end] = b_extent.map(|bytes| e.binary(LAdd, bytes, distance));
                let (is_below, is_above) =
                    (e.compare(Condition::Le, b_end, a_start), e.compare(Condition::Le, a_end, b_start));
                e.binary(IOr, is_below, is_above)
            };
            are_apart = e.binary(IAnd, are_apart, is_apart);
        }
        are_apart
    }
}

fn keep_step([a, b]: [Touch; 2]) -> bool {
    !a.is_fixed && !b.is_fixed && a.stream.access.shift == b.stream.access.shift
}

/// Where the bytes that an access touches in the whole loop start and end, from its base and offset.
fn extent(e: &mut Appender, counted: &Counted, touch: Touch) -> [Value; 2] {
    let indices = if touch.is_fixed {
        let index = match e.graph[touch.node].inputs.get(1) {
            Some(&index) if e.graph[index].ty == Type::Int => e.unary(Unary::I2L, index),
            Some(&index) => index,
            None => e.long(0),
        };
        [index, e.binary_with(LAdd, index, 1)]
    } else {
        [counted.first(e.graph), counted.end]
    };
    indices.map(|index| e.binary_with(LShl, index, touch.stream.access.shift.into()))
}
