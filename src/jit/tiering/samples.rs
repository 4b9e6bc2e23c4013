//! Measuring, in compiled code, the calls that it left in because they seemed rare.
//!
//! The interpreter's profile covers a method's first milliseconds, and the program may since have moved on. So the code
//! counts such calls down in its thread, and one in some thousands reports here. The samples are taken in windows, and
//! a window's length in time tells how often each call is really made.

use crate::jit::build::{HotCall, Place};
use crate::jit::ir::{Graph, Op, Site};
use bromo_runtime::object::Fingerprint;
use bromo_runtime::object::compiled::{CompiledCode, SampledCall};
use rustc_hash::FxHashMap;
use std::time::Instant;

const WINDOW: u32 = 32;
/// A call costs a few nanoseconds, so one that comes less often than this costs under a percent.
const LONGEST_GAP_NANOS: f32 = 400.0;
/// No processor runs the graph's nodes faster.
const NANOS_PER_NODE: f32 = 0.04;
/// A call needs this share of all the hot calls' samples, and a callee this share of its call's.
const LEAST_CALL_SHARE: f32 = 0.02;
const LEAST_CALLEE_SHARE: f32 = 0.2;

#[derive(Default)]
pub struct Samples {
    /// For each watched call, the nodes that the profile expects to run from one time to the next.
    expected_gaps: Vec<(Place, f32)>,
    window_start: Option<Instant>,
    window: Vec<Sample>,
    /// Those of the windows in which their calls were hot, counted, and whether the call was underrated there.
    hot: FxHashMap<Sample, (u32, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sample {
    scope: u32,
    place: Place,
    callee: usize,
    receiver: Option<Fingerprint>,
}

impl Samples {
    pub fn new(expected_gaps: Vec<(Place, f32)>) -> Samples {
        Samples { expected_gaps, ..Samples::default() }
    }

    pub fn expected_gaps(graph: &Graph) -> Vec<(Place, f32)> {
        if graph.watched_calls.is_empty() {
            return Vec::new();
        }
        let (mut work, mut frequencies) = (0.0, FxHashMap::<Place, f32>::default());
        for block in graph.order().iter().map(|&block| &graph[block]) {
            work += block.frequency * block.nodes.len() as f32;
            let calls = block.nodes.iter().map(|&node| &graph[node]).filter(|node| matches!(node.op, Op::Call { .. }));
            for call in calls.filter(|call| graph.watched_calls.contains(&call.site)) {
                let Site { code, pc, .. } = graph.sites[call.site];
                *frequencies.entry(Place::new(code.method, pc)).or_default() += block.frequency;
            }
        }
        frequencies.into_iter().map(|(place, frequency)| (place, work / frequency)).collect()
    }

    /// Takes a sample that stands for `period` calls. When that ends a window, gives the number of hot calls so far.
    /// A call may be `eagerness` times rarer than usual, and still count.
    pub fn add(&mut self, call: &SampledCall, period: u32, eagerness: usize) -> Option<usize> {
        let start = *self.window_start.get_or_insert_with(Instant::now);
        let (place, callee) = (Place::new(call.scope.code.method, call.scope.pc), call.callee.address());
        self.window.push(Sample {
            scope: call.scope_index,
            place,
            callee,
            receiver: call.receiver.map(|it| it.fingerprint),
        });
        if self.window.len() < WINDOW as usize {
            return None;
        }
        let (nanos, window) = (start.elapsed().as_nanos() as f32, std::mem::take(&mut self.window));
        self.window_start = None;
        for sample in &window {
            let gap =
                nanos / (window.iter().filter(|other| other.place == sample.place).count() as u32 * period) as f32;
            let expected = self.expected_gaps.iter().find(|it| it.0 == sample.place).map_or(0.0, |it| it.1);
            if gap <= LONGEST_GAP_NANOS * eagerness as f32 {
                let (count, is_underrated) = self.hot.entry(*sample).or_default();
                *count += 1;
                *is_underrated |= gap < expected * NANOS_PER_NODE;
            }
        }
        Some(self.hot.values().map(|it| it.0 as usize * period as usize).sum())
    }

    /// The hot calls that have a frequent callee, and those through which an underrated one was inlined. Starts afresh.
    pub fn take_hot_calls(&mut self, code: &CompiledCode) -> Vec<HotCall> {
        let hot = std::mem::take(&mut self.hot);
        let count =
            |picks: &dyn Fn(&Sample) -> bool| hot.iter().filter(|it| picks(it.0)).map(|it| it.1.0 as f32).sum::<f32>();
        let (all, mut calls) = (count(&|_| true), Vec::new());
        for (sample, &(_, is_underrated)) in &hot {
            let of_call = count(&|other| other.place == sample.place);
            let of_callee = count(&|other| other.place == sample.place && other.callee == sample.callee);
            if of_call >= all * LEAST_CALL_SHARE && of_callee >= of_call * LEAST_CALLEE_SHARE {
                calls.push(HotCall { place: sample.place, is_underrated, receivers: Vec::from_iter(sample.receiver) });
                let callers = code.scopes(sample.scope).skip(1).filter(|_| is_underrated);
                calls.extend(callers.map(|it| HotCall {
                    place: Place::new(it.code.method, it.pc),
                    is_underrated,
                    receivers: Vec::new(),
                }));
            }
        }
        calls
    }
}
