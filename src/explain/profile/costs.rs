//! Adding up what was allocated, and how long threads were blocked.

use bromo_runtime::sampling::{Holder, Lock};
use rustc_hash::FxHashMap;

use super::threads::Threads;
use crate::explain::report::{Allocation, Block, Report, Site};

/// Past this many entries, further locks and their holders are not told apart.
const MOST_BLOCKS: usize = 50_000;
/// The report keeps the largest entries of each kind.
const MOST_REPORTED: usize = 2000;

#[derive(Default)]
pub struct Costs {
    /// Bytes and objects, by class.
    allocated: FxHashMap<(Site, String), [f64; 2]>,
    /// By lock and holder.
    blocked: FxHashMap<(Site, String, Option<Holder>), f64>,
}

impl Costs {
    pub fn allocated(&mut self, site: Site, class: String, bytes: f64, objects: f64) {
        let sums = self.allocated.entry((site, class)).or_default();
        *sums = [sums[0] + bytes, sums[1] + objects];
    }

    pub fn blocked(&mut self, site: Site, Lock { name, holder }: Lock, time: f64) {
        let key = Some((site, name, holder));
        let key = key.filter(|key| self.blocked.len() < MOST_BLOCKS || self.blocked.contains_key(key));
        *self.blocked.entry(key.unwrap_or((site, "other locks".into(), None))).or_default() += time;
    }

    pub fn finish(self, report: &mut Report, threads: &Threads) {
        let allocation = |((site, class), [bytes, objects]): (_, [f64; 2])| Allocation {
            site,
            class,
            bytes: bytes.round() as u64,
            objects: objects.round() as u64,
        };
        report.allocations = self.allocated.into_iter().map(allocation).collect();
        report.allocated_bytes = report.allocations.iter().map(|it| it.bytes).sum();
        report.allocations.sort_by_key(|it| std::cmp::Reverse(it.bytes));
        report.allocations.truncate(MOST_REPORTED);

        let block = |((site, lock, holder), wall_ms): ((_, _, Option<Holder>), _)| Block {
            site,
            lock,
            holder: holder.map(|holder| threads.name(holder)),
            wall_ms,
        };
        report.blocks = self.blocked.into_iter().map(block).collect();
        report.blocked_ms = report.blocks.iter().fold(0.0, |sum, it| sum + it.wall_ms);
        report.blocks.sort_by(|a, b| b.wall_ms.total_cmp(&a.wall_ms));
        report.blocks.truncate(MOST_REPORTED);
        for site in report.costly_sites() {
            report.methods[site.method].line_mut(site.line);
        }
    }
}
