//! Takes a long loop's first iterations one by one, until its widest store is aligned.
//!
//! An array's elements start anywhere in a cache line, and a vector that straddles two lines is stored at half the speed.
//! Only speed depends on this.

use super::kernel::{Kernel, Stream, Work};
use super::{narrow, wide};
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::Condition;

/// For each lane, so many vectors must be to come. Fewer do not repay the single iterations.
const FEWEST_VECTORS: usize = 4;
/// A profile counts no further, so it may stand for any longer loop.
const MOST_TRIPS_MEASURED: usize = 900;

pub(super) fn prepend(graph: &mut Graph, counted: &mut Counted, kernel: &Kernel, is_allowed: Value) {
    let (lanes, entries, iterations) =
        (kernel.lanes(wide::BYTES), graph[counted.preheader].frequency, graph[counted.header].frequency);
    let stores = kernel.steps.values().filter_map(|step| if let Work::Store(it) = step.work { Some(it) } else { None });
    let Some(Stream { base, access }) = stores.max_by_key(|store| store.access.shift) else { return };
    let fewest = FEWEST_VECTORS * lanes * lanes;
    if iterations < entries * fewest.min(MOST_TRIPS_MEASURED) as f32 {
        return;
    }
    let first = counted.first(graph);
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
    let origin = e.long(-i64::from(access.offset));
    let below_zero = e.append(Op::Distance, Type::Long, &[origin, base]);
    let aligned_index = e.binary_with(LShr, below_zero, access.shift.into());
    let gap = e.binary(LSub, aligned_index, first);
    let singles = e.binary_with(LAnd, gap, lanes as i64 - 1);
    let (stop, count) = (e.binary(LAdd, first, singles), e.binary(LSub, counted.end, first));
    let is_long = e.compare_with(Condition::Ge, count, fewest as i64);
    let is_worthwhile = e.binary(IAnd, is_allowed, is_long);

    // A loop that is put ahead leaves the last iteration before the end.
    let end = std::mem::replace(&mut counted.end, e.binary_with(LAdd, stop, 1));
    graph[counted.header].frequency = entries * (lanes / 2) as f32;
    narrow::prepend(graph, counted, kernel, [1, 1], is_worthwhile);
    (counted.end, graph[counted.header].frequency) = (end, iterations);
}
