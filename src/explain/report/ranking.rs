//! Which methods and lines are worth showing, and in what order.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Method, Report, Site};

/// A method with a smaller share of the time is not hot.
const HOT_SHARE: f64 = 0.01;
pub const MOST_HOT_METHODS: usize = 20;
/// With this share, a method is worth showing for its callees alone.
const CALLER_SHARE: f64 = 0.1;
const NEARLY_ALL: f64 = 0.9;

impl Report {
    /// The indices of the methods that `wanted` picks, with the most own time first.
    pub fn by_heat(&self, wanted: impl Fn(&Method) -> bool) -> Vec<usize> {
        let mut indices: Vec<usize> = (0..self.methods.len()).filter(|&index| wanted(&self.methods[index])).collect();
        indices.sort_by(|&a, &b| self.methods[b].own_ms.total_cmp(&self.methods[a].own_ms));
        indices
    }

    /// The hot methods of the user's or of the library's. A flat profile still has its few hottest.
    pub fn hot_methods(&self, of_user: bool) -> Vec<usize> {
        let mut hot = self.by_heat(|method| method.is_user == of_user && method.own_ms > 0.0);
        let hottest = hot.first().map_or(0.0, |&index| self.share(self.methods[index].own_ms));
        let least = if of_user { HOT_SHARE.min(hottest / 4.0) } else { HOT_SHARE };
        hot.retain(|&index| self.share(self.methods[index].own_ms) >= least);
        hot.truncate(MOST_HOT_METHODS);
        hot
    }

    /// Up to so many of the user's hot methods, and of those that are slow through their callees. They are in the order
    /// of their time with callees, but for those that only run all the others, which come last.
    pub fn ranked(&self, most_hot: usize, most_callers: usize) -> Vec<usize> {
        let rank = |indices: &mut Vec<usize>| {
            let key = |&index: &usize| (!self.is_outermost(&self.methods[index]), self.methods[index].total_ms);
            indices.sort_by(|a, b| key(b).partial_cmp(&key(a)).unwrap_or(std::cmp::Ordering::Equal));
        };
        let mut chosen = self.hot_methods(true);
        chosen.truncate(most_hot);
        let slow = self.by_heat(|method| method.is_user && self.share(method.total_ms) >= CALLER_SHARE);
        // The first of a chain of calls stands for the rest.
        let is_link = |index: usize| {
            slow.iter().map(|&caller| &self.methods[caller]).any(|caller| {
                !self.is_outermost(caller)
                    && sole_callee(caller) == Some(index)
                    && caller.total_ms >= NEARLY_ALL * self.methods[index].total_ms
            })
        };
        let tells_something = |&index: &usize| match &self.methods[index] {
            method if self.is_outermost(method) => sole_callee(method).is_none(),
            method => {
                // Such as a thread's `run`, where several threads do the same work.
                let is_one_of_many = |callee: &Method| callee.is_user && NEARLY_ALL * callee.total_ms > method.total_ms;
                !is_link(index) && !sole_callee(method).is_some_and(|callee| is_one_of_many(&self.methods[callee]))
            }
        };
        let mut callers: Vec<usize> =
            slow.iter().copied().filter(|it| !chosen.contains(it)).filter(tells_something).collect();
        rank(&mut callers);
        chosen.extend(callers.into_iter().take(most_callers));
        rank(&mut chosen);
        chosen
    }

    /// The lines that have allocated the most, each with its bytes.
    pub fn allocating_sites(&self) -> Vec<(Site, f64)> {
        chief(totals(self.allocations.iter().map(|it| (it.site, it.bytes as f64))), self.allocated_bytes as f64)
    }

    /// The lines that were blocked the longest, each with that time.
    pub fn blocked_sites(&self) -> Vec<(Site, f64)> {
        chief(totals(self.blocks.iter().map(|it| (it.site, it.wall_ms))), self.blocked_ms)
    }

    pub fn costly_sites(&self) -> Vec<Site> {
        self.allocating_sites().into_iter().chain(self.blocked_sites()).map(|(site, _)| site).collect()
    }

    /// Like `main`, it is nearly always on the stack, and does little itself.
    fn is_outermost(&self, method: &Method) -> bool {
        self.share(method.total_ms) >= NEARLY_ALL && self.share(method.own_ms) < CALLER_SHARE
    }
}

fn chief(sites: Vec<(Site, f64)>, whole: f64) -> Vec<(Site, f64)> {
    sites.into_iter().take_while(|&(_, amount)| amount >= HOT_SHARE * whole).take(MOST_HOT_METHODS).collect()
}

/// The method in which this one spends nearly all its time.
fn sole_callee(method: &Method) -> Option<usize> {
    let callees = method.lines.iter().flat_map(|line| &line.callees);
    let &(callee, time) = totals(callees.map(|it| (it.method, it.total_ms))).first()?;
    (time >= NEARLY_ALL * method.total_ms).then_some(callee)
}

/// The sum of the amounts for each key, largest first.
pub fn totals<K: Hash + Ord>(amounts: impl IntoIterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = FxHashMap::<K, f64>::default();
    amounts.into_iter().for_each(|(key, amount)| *sums.entry(key).or_default() += amount);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    sums
}
