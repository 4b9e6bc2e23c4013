//! Adding samples up: processor time by method, line, call path and moment, and the rest in the files beside this.

mod costs;
mod ownership;
mod threads;

pub use ownership::Ownership;

use std::time::Duration;

use bromo_runtime::classfile::listing;
use bromo_runtime::object::{self, Class, Hints, Unit};
use bromo_runtime::sampling::{Event, Form, SampledFrame, What};
use rustc_hash::{FxHashMap, FxHashSet};

use super::report::{self, Callee, Frame, Report, Site, Step, Tier, milliseconds};
use crate::jit::events::spelt;
use costs::Costs;
use threads::{Threads, Work};

const FIRST_STEP_MS: f64 = 5.0;
/// When the timeline has this many steps, they become twice as long.
const MOST_STEPS: usize = 400;
/// Once the call tree is this large, a sample adds only to the paths that it already has.
const MOST_FRAMES: usize = 1 << 20;
/// Call paths with a smaller share are left out of the report.
const LEAST_FRAME_SHARE: f64 = 0.0005;

/// Warm-up ends at the first stretch of this length in which the interpreter has less than this share.
const WARM_STRETCH_MS: f64 = 100.0;
const WARM_SHARE: f64 = 0.1;

/// Fills in the sampled parts of a report.
#[derive(Default)]
pub struct Profile {
    pub report: Report,
    pub ownership: Ownership,
    /// The kernel's number for a thread that is the tool's own.
    pub ignored_thread: Option<i32>,
    /// While it is there, samples only count toward the compiled methods on their stacks, by address.
    pub census: Option<FxHashMap<usize, u32>>,
    costs: Costs,
    threads: Threads,
    /// For each of the report's methods.
    extras: Vec<Extra>,
    by_name: FxHashMap<[String; 3], usize>,
    by_address: FxHashMap<usize, usize>,
    children: FxHashMap<(Option<usize>, usize, Tier), usize>,
}

#[derive(Default)]
struct Extra {
    loaded: Option<&'static object::Method>,
    lines: FxHashMap<u16, u16>,
    /// Its time in the machine code of each method, itself included.
    time_within: FxHashMap<usize, f64>,
}

/// A sampled frame, in the report's terms.
pub struct Place {
    method: usize,
    line: u16,
    tier: Tier,
}

impl Profile {
    fn index_of_name(&mut self, key: [String; 3]) -> usize {
        *self.by_name.entry(key).or_insert_with_key(|key| {
            let [class, name, descriptor] = key.clone();
            let outermost = class.rsplit('.').next().and_then(|name| name.split('$').next()).unwrap_or_default();
            let file = format!("{outermost}.java");
            self.report.methods.push(report::Method { class, name, descriptor, file, ..Default::default() });
            self.extras.push(Extra::default());
            self.extras.len() - 1
        })
    }

    pub fn index_of(&mut self, method: &'static object::Method) -> usize {
        if let Some(&index) = self.by_address.get(&method.address()) {
            return index;
        }
        let index = self.index_of_name([method.class.to_string(), method.name.into(), method.descriptor.into()]);
        self.by_address.insert(method.address(), index);
        self.extras[index].loaded = Some(method);
        let is_user = self.ownership.is_users(method.class);
        let known = &mut self.report.methods[index];
        known.is_user = is_user;
        if let Some(file) = source_file(method.class) {
            known.file = file.into();
        }
        known.first_line = method.line_at(0).unwrap_or(0);
        known.last_line = known.first_line;
        index
    }

    pub fn forget_classes(&mut self, is_dead: &dyn Fn(&Unit) -> bool) {
        self.by_address.clear();
        for extra in &mut self.extras {
            extra.loaded.take_if(|method| is_dead(method.class.unit));
        }
    }

    /// How long `method` was seen to run as a part of `root`'s machine code.
    pub fn time_within(&self, method: usize, root: usize) -> f64 {
        self.extras[method].time_within.get(&root).copied().unwrap_or(0.0)
    }

    /// A moment of the process's, as the report counts it.
    pub fn moment(&self, uptime: Duration) -> f64 {
        (milliseconds(uptime) - self.report.attached_ms.unwrap_or(0.0)).max(0.0)
    }

    pub fn add(&mut self, event: Event, frames: &[SampledFrame]) {
        if let (Some(census), What::Worked { .. }) = (&mut self.census, &event.what) {
            // The callers' frames are all at calls, whose lines are known in any case.
            let compiled = frames.iter().filter(|frame| frame.form == Form::Compiled);
            let users = compiled.clone().find(|frame| self.ownership.is_users(frame.method.class));
            compiled.take(1).chain(users).for_each(|frame| *census.entry(frame.method.address()).or_default() += 1);
        }
        if self.census.is_some() || self.ignored_thread == Some(event.thread) {
            return;
        }
        let moment = self.moment(event.time);
        if let (&What::Worked { time, is_collecting }, Some(youngest)) = (&event.what, frames.first()) {
            self.step_at(moment)
                .add(if is_collecting { Tier::Collector } else { tier(youngest.form) }, milliseconds(time));
        }
        let is_users = |frame: &SampledFrame| self.ownership.is_users(frame.method.class);
        if self.report.started_ms.is_none() && self.report.reached_main && frames.iter().any(is_users) {
            self.report.started_ms = Some(moment);
        }
        let Some(started) = self.report.started_ms.filter(|&started| started <= moment) else { return };
        let since_start = |time: Duration| milliseconds(time).min(moment - started);
        match event.what {
            What::Worked { time, is_collecting } if !frames.is_empty() => {
                let work = Work { places: self.places(frames), is_collecting, time: since_start(time) };
                let is_users = work.places.iter().any(|place| self.report.methods[place.method].is_user);
                self.report.samples += 1;
                let earlier = self.threads.worked(event.thread, work, is_users);
                earlier.into_iter().for_each(|work| self.add_work(&work));
            }
            What::Worked { time, .. } => self.threads.worked_outside_java(event.thread, since_start(time)),
            What::Allocated { class, size, bytes } => {
                if let Some(site) = self.site(event.thread, frames) {
                    self.costs.allocated(site, spelt(class), bytes, bytes / size as f64);
                }
            }
            What::Waited { time, lock } => match (self.site(event.thread, frames), lock) {
                (Some(site), Some(lock)) => self.costs.blocked(site, *lock, since_start(time)),
                (Some(site), None) => self.threads.waited(event.thread, site, since_start(time)),
                (None, _) => {}
            },
            What::Left(summary) => {
                let wall = moment - self.moment(summary.watched_since).max(started);
                let in_native = self.site(event.thread, frames).filter(|_| frames[0].form == Form::Native);
                let last = self.threads.left(event.thread, *summary, wall, in_native);
                last.into_iter().for_each(|work| self.add_work(&work));
            }
        }
    }

    fn places(&mut self, frames: &[SampledFrame]) -> Vec<Place> {
        // Hidden frames are left out as in a stack trace, unless they say whose machine code this is.
        let is_shown =
            |frame: &&SampledFrame| !frame.method.hints.contains(Hints::HIDDEN) || frame.form == Form::Compiled;
        frames.iter().filter(is_shown).map(|frame| self.place(frame)).collect()
    }

    fn site(&mut self, thread: i32, frames: &[SampledFrame]) -> Option<Site> {
        let users = frames.iter().find(|frame| {
            let known = self.by_address.get(&frame.method.address());
            known.map_or_else(|| self.ownership.is_users(frame.method.class), |&it| self.report.methods[it].is_user)
        });
        self.threads.has_run(thread, users.is_some());
        let Place { method, line, .. } = self.place(users.or(frames.first())?);
        Some(Site { method, line })
    }

    fn add_work(&mut self, &Work { ref places, is_collecting, time }: &Work) {
        self.report.sampled_ms += time;
        self.add_totals(places, time);
        self.add_callees(places, time);
        self.add_own(places, time, is_collecting);
        let collector = places.first().filter(|_| is_collecting).map(|place| (place.method, Tier::Collector));
        self.add_path(places.iter().rev().map(|place| (place.method, place.tier)).chain(collector), time);
    }

    fn place(&mut self, frame: &SampledFrame) -> Place {
        let method = self.index_of(frame.method);
        let line = self.extras[method].lines.entry(frame.bci);
        let line = *line.or_insert_with(|| frame.method.line_at(frame.bci.into()).unwrap_or(0));
        Place { method, line, tier: tier(frame.form) }
    }

    /// A recursive method, or line, counts once.
    fn add_totals(&mut self, places: &[Place], weight: f64) {
        let mut seen = FxHashSet::default();
        let mut root = None;
        for place in places.iter().rev() {
            let method = &mut self.report.methods[place.method];
            if seen.insert((place.method, Some(place.line))) {
                method.line_mut(place.line).total_ms += weight;
            }
            if seen.insert((place.method, None)) {
                method.total_ms += weight;
            }
            root =
                if place.tier == Tier::Inlined { root } else { (place.tier == Tier::Compiled).then_some(place.method) };
            if let Some(root) = root {
                *self.extras[place.method].time_within.entry(root).or_default() += weight;
            }
        }
    }

    /// Where a line is on the stack more than once, its youngest call counts.
    fn add_callees(&mut self, places: &[Place], weight: f64) {
        let mut seen = FxHashSet::default();
        for (index, place) in places.iter().enumerate() {
            let methods = &mut self.report.methods;
            if !methods[place.method].is_user || !seen.insert((place.method, place.line)) {
                continue;
            }
            let is_named = |callee: &&Place| !methods[callee.method].class.contains('/');
            let Some(callee) = places[..index].iter().rfind(is_named) else { continue };
            let callees = &mut methods[place.method].line_mut(place.line).callees;
            match callees.iter_mut().find(|known| known.method == callee.method) {
                Some(known) => known.total_ms += weight,
                None => callees.push(Callee { method: callee.method, total_ms: weight }),
            }
        }
    }

    /// Charges the youngest frame of the user's, and also the youngest of all if that is the library's.
    fn add_own(&mut self, places: &[Place], weight: f64, is_collecting: bool) {
        let methods = &mut self.report.methods;
        let users = places.iter().find(|place| methods[place.method].is_user);
        let librarys = places.first().filter(|place| !methods[place.method].is_user && !is_collecting);
        for place in users.into_iter().chain(librarys) {
            let method = &mut methods[place.method];
            method.own_ms += weight;
            method.line_mut(place.line).own_ms += weight;
        }
        if let Some(place) = places.first().filter(|_| !is_collecting) {
            methods[place.method].self_ms += weight;
            methods[place.method].interpreted_ms += if place.tier == Tier::Interpreted { weight } else { 0.0 };
        }
    }

    fn add_path(&mut self, path: impl Iterator<Item = (usize, Tier)>, weight: f64) {
        let (frames, mut parent) = (&mut self.report.frames, None);
        for (method, tier) in path {
            if frames.len() >= MOST_FRAMES && !self.children.contains_key(&(parent, method, tier)) {
                break;
            }
            let index = *self.children.entry((parent, method, tier)).or_insert_with(|| {
                frames.push(Frame { parent, method, tier, total_ms: 0.0 });
                frames.len() - 1
            });
            frames[index].total_ms += weight;
            parent = Some(index);
        }
    }

    fn step_at(&mut self, moment: f64) -> &mut Step {
        let timeline = &mut self.report.timeline;
        timeline.step_ms = timeline.step_ms.max(FIRST_STEP_MS);
        while moment / timeline.step_ms >= MOST_STEPS as f64 {
            timeline.steps = timeline.steps.chunks(2).map(sum).collect();
            timeline.step_ms *= 2.0;
        }
        let index = (moment / timeline.step_ms) as usize;
        timeline.steps.resize(timeline.steps.len().max(index + 1), Step::default());
        &mut timeline.steps[index]
    }

    /// Works out what needs the whole run.
    pub fn finish(&mut self) {
        self.threads.unfinished_work().iter().for_each(|work| self.add_work(work));
        let report = &mut self.report;
        std::mem::take(&mut self.costs).finish(report, &self.threads);
        std::mem::take(&mut self.threads).finish(report);
        report.warm_up_ms = warm_up(report);
        for line in report.methods.iter_mut().flat_map(|method| &mut method.lines) {
            line.callees.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
        }
        let mut new_indices = Vec::new();
        for mut frame in std::mem::take(&mut report.frames) {
            // A parent is at least as wide as its child, so it has been kept too.
            let is_kept = report.share(frame.total_ms) >= LEAST_FRAME_SHARE;
            new_indices.push(report.frames.len());
            frame.parent = frame.parent.map(|parent| new_indices[parent]);
            report.frames.extend(is_kept.then_some(frame));
        }
    }

    /// Lists a method's bytecode in the report, if its class is still loaded.
    pub fn add_bytecode(&mut self, index: usize) {
        let Some(method) = self.extras[index].loaded else { return };
        let (Some(code), Some(file)) = (method.bytecode(), method.class.file()) else { return };
        let known = &mut self.report.methods[index];
        let mut previous = None;
        for bci in listing::indices(code.bytecode) {
            let line = method.line_at(bci);
            if let Some(line) = line.filter(|_| line != previous) {
                known.bytecode.push(format!("; line {line}"));
                (known.first_line, known.last_line) = (known.first_line.min(line), known.last_line.max(line));
            }
            known.bytecode.push(format!("{bci:>4}: {}", listing::instruction(code.bytecode, &file.pool, bci)));
            previous = line;
        }
    }
}

fn source_file(class: &Class) -> Option<&str> {
    class.file()?.source_file()
}

fn tier(form: Form) -> Tier {
    match form {
        Form::Interpreted => Tier::Interpreted,
        Form::Compiled => Tier::Compiled,
        Form::Inlined => Tier::Inlined,
        Form::Native => Tier::Native,
    }
}

fn sum(steps: &[Step]) -> Step {
    let mut sum = Step::default();
    steps.iter().flat_map(Step::by_tier).for_each(|(tier, time)| sum.add(tier, time));
    sum
}

fn warm_up(report: &Report) -> Option<f64> {
    let (timeline, started) = (&report.timeline, report.started_ms?);
    let stretches = timeline.steps.get((started / timeline.step_ms) as usize..)?;
    let is_warm = |stretch: Step| stretch.interpreted_ms < WARM_SHARE * (stretch.interpreted_ms + stretch.compiled_ms);
    let mut stretches = stretches.windows((WARM_STRETCH_MS / timeline.step_ms).ceil() as usize);
    // A stretch that is warm on the whole may still begin with a cold step.
    let first = stretches.position(|stretch| is_warm(stretch[0]) && is_warm(sum(stretch)))?;
    Some(first as f64 * timeline.step_ms)
}
