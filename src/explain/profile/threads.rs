//! What each thread did with its life, and how much of its processor time each of its samples stands for.
//!
//! The time between two samples goes half to each. If it all went to the later one, then in a thread that works in short
//! bursts, the end of a burst would weigh more than its start.

use bromo_runtime::sampling::{Holder, Summary};
use rustc_hash::FxHashMap;

use super::Place;
use crate::explain::report::{Report, Site, ThreadTimes, milliseconds, totals};

/// Those that end after so many share one row.
const MOST_THREADS: usize = 1000;
const MOST_NAMES: usize = 100_000;
/// A thread that has never run the user's code is shown if it has this much of the processor time.
const LEAST_SHARE: f64 = 0.01;
const LEAST_MS: f64 = 10.0;

/// A sample of processor time.
pub struct Work {
    pub places: Vec<Place>,
    pub is_collecting: bool,
    pub time: f64,
}

#[derive(Default)]
pub struct Threads {
    live: FxHashMap<i32, Life>,
    /// Each with whether it has run the user's code.
    ended: Vec<(ThreadTimes, bool)>,
    names: FxHashMap<i64, String>,
    /// The time of threads that ended before any sample came. The next such thread that does get one stands for them.
    unclaimed: f64,
}

#[derive(Default)]
struct Life {
    /// The last sample, which has yet to get its share of the time after it.
    last: Option<Work>,
    processor_ms: f64,
    waits: FxHashMap<Site, f64>,
    is_users: bool,
}

impl Threads {
    pub fn has_run(&mut self, thread: i32, users_code: bool) {
        self.live.entry(thread).or_default().is_users |= users_code;
    }

    /// Gives the sample before, which is now complete.
    pub fn worked(&mut self, thread: i32, mut work: Work, is_users: bool) -> Option<Work> {
        let life = self.live.entry(thread).or_default();
        life.processor_ms += work.time;
        life.is_users |= is_users;
        match &mut life.last {
            Some(last) => (last.time, work.time) = (last.time + work.time / 2.0, work.time / 2.0),
            None => work.time += std::mem::take(&mut self.unclaimed),
        }
        life.last.replace(work)
    }

    pub fn worked_outside_java(&mut self, thread: i32, time: f64) {
        self.live.entry(thread).or_default().processor_ms += time;
    }

    pub fn waited(&mut self, thread: i32, site: Site, time: f64) {
        *self.live.entry(thread).or_default().waits.entry(site).or_default() += time;
    }

    /// Gives its last sample. `in_native` is where it has called native code, if it is there now.
    pub fn left(&mut self, thread: i32, summary: Summary, wall_ms: f64, in_native: Option<Site>) -> Option<Work> {
        let mut life = self.live.remove(&thread).unwrap_or_default();
        let [unsampled, blocked_ms, waiting_ms] =
            [summary.unsampled, summary.blocked, summary.waiting].map(|time| milliseconds(time).min(wall_ms));
        *life.last.as_mut().map_or(&mut self.unclaimed, |last| &mut last.time) += unsampled;
        if self.names.len() < MOST_NAMES {
            self.names.insert(summary.id, summary.name.clone());
        }
        let processor_ms = (life.processor_ms + unsampled).min(wall_ms);
        let is_much = |time: f64| time >= wall_ms / 10.0;
        let longest = totals(life.waits).first().filter(|_| is_much(waiting_ms)).map(|longest| longest.0);
        let waits_at = longest.or(in_native.filter(|_| !is_much(processor_ms + blocked_ms)));
        let times = ThreadTimes { name: summary.name, wall_ms, processor_ms, blocked_ms, waiting_ms, waits_at };
        match self.ended.get_mut(MOST_THREADS) {
            Some((rest, is_users)) => {
                (rest.name, *is_users) = ("(all further threads)".into(), true);
                rest.wall_ms += wall_ms;
                rest.processor_ms += processor_ms;
                rest.blocked_ms += blocked_ms;
                rest.waiting_ms += waiting_ms;
            }
            None => self.ended.push((times, life.is_users)),
        }
        life.last
    }

    /// Of the threads that nobody has summed up.
    pub fn unfinished_work(&mut self) -> Vec<Work> {
        self.live.drain().filter_map(|(_, life)| life.last).collect()
    }

    pub fn name(&self, holder: Holder) -> String {
        match holder {
            Holder::Platform(id) => self.names.get(&id).map_or_else(|| format!("#{id}"), String::clone),
            Holder::Virtual(name) if name.is_empty() => "(virtual)".into(),
            Holder::Virtual(name) => name,
        }
    }

    pub fn finish(mut self, report: &mut Report) {
        let least = LEAST_MS.max(LEAST_SHARE * report.sampled_ms);
        self.ended.retain(|(times, is_users)| *is_users || times.processor_ms >= least);
        report.threads = self.ended.into_iter().map(|(times, _)| times).collect();
        for thread in &mut report.threads {
            thread.waits_at.take_if(|site| !report.methods[site.method].is_user);
        }
        let busy = |times: &ThreadTimes| times.processor_ms + times.blocked_ms;
        report.threads.sort_by(|a, b| busy(b).total_cmp(&busy(a)));
    }
}
