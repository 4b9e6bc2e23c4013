//! The VM's own counters, under the names that `jps`, `jstat` and monitors know from HotSpot's serial collector.

use super::buffer::{Buffer, Nature};
use crate::heap::{self, Collector, Pool, Usage};
use crate::jdk::{management, properties, threads};
use crate::{class, hooks, log, options};
use std::time::Duration;

/// A command line may be longer than the whole file.
const LONGEST_CONSTANT: usize = 4096;
const LONGEST_VARIABLE: usize = 160;
const NO_COLLECTION: &str = "No GC";

pub fn write_constants(buffer: &mut Buffer) {
    let options = options::get();
    let mut text = |name: &str, text: &str| {
        buffer.set_text(name, Nature::FIXED_TEXT, text.as_bytes(), text.floor_char_boundary(LONGEST_CONSTANT) + 1);
    };
    text("sun.rt.javaCommand", options.property("sun.java.command").unwrap_or_default());
    text("java.rt.vmArgs", &options.vm_arguments.join(" "));
    text("java.rt.vmFlags", "");
    text("sun.rt.jvmCapabilities", &format!("{:0<64}", u8::from(options.tools.allows_attach)));
    // Only the first value of each, which is the VM's own and none of the user's.
    let all = properties::keys_and_values(options);
    let is_shown = |name: &str| name.starts_with("java.vm.") || ["java.home", "java.class.path"].contains(&name);
    for [name, value] in all.as_chunks().0.iter().filter(|[name, _]| is_shown(name)) {
        text(&format!("java.property.{name}"), value);
    }
    let parts = [
        ("collector.0", "Copy"),
        ("collector.1", "MSC"),
        ("collector.2", "Concurrent cycles"),
        ("generation.0", "new"),
        ("generation.0.space.0", "eden"),
        ("generation.0.space.1", "s0"),
        ("generation.0.space.2", "s1"),
        ("generation.1", "old"),
        ("generation.1.space.0", "old"),
    ];
    parts.into_iter().for_each(|(part, name)| text(&format!("sun.gc.{part}.name"), name));
    buffer.set_number("sun.os.hrt.frequency", Nature::HERTZ, 1_000_000_000);
    buffer.set_number("sun.rt.createVmBeginTime", Nature::NUMBER, management::start_time() as u64);
    // The classes that come from the start-up cache are counted with the others.
    for name in ["java.cls.sharedLoadedClasses", "java.cls.sharedUnloadedClasses"] {
        buffer.count(name, 0);
    }
    for name in ["sun.cls.sharedLoadedBytes", "sun.cls.sharedUnloadedBytes"] {
        buffer.size(name, 0);
    }
}

pub fn write_current(buffer: &mut Buffer) {
    write_memory(buffer);
    write_collections(buffer);
    write_compiler(buffer);
    let classes = class::totals();
    buffer.count("java.cls.loadedClasses", classes.loaded as u64);
    buffer.count("java.cls.unloadedClasses", classes.unloaded as u64);
    buffer.size("sun.cls.loadedBytes", classes.loaded_bytes);
    buffer.size("sun.cls.unloadedBytes", classes.unloaded_bytes);
    buffer.time("sun.cls.time", classes.time);
    let threads = threads::counts();
    buffer.count("java.threads.started", threads.started);
    buffer.set_number("java.threads.live", Nature::NUMBER, threads.live);
    buffer.set_number("java.threads.daemon", Nature::NUMBER, threads.daemons);
    buffer.set_number("java.threads.livePeak", Nature::NUMBER, threads.peak);
    buffer.time("sun.os.hrt.ticks", log::uptime());
}

fn write_memory(buffer: &mut Buffer) {
    let (now, sizes) = (heap::statistics(), heap::sizes());
    let mut space = |name: &str, pool: Pool, usage: Usage| {
        buffer.size(&format!("sun.gc.{name}.used"), usage.used);
        buffer.size(&format!("sun.gc.{name}.capacity"), usage.capacity);
        buffer.size(&format!("sun.gc.{name}.minCapacity"), pool.initial_size().min(usage.capacity));
        buffer.size(&format!("sun.gc.{name}.maxCapacity"), pool.max_size().unwrap_or(0).max(usage.capacity));
    };
    let mut survivors = [now.survivor, Usage { used: 0, ..now.survivor }];
    survivors.rotate_left(now.survivor_space_in_use);
    space("generation.0.space.0", Pool::Eden, now.eden);
    space("generation.0.space.1", Pool::Survivor, survivors[0]);
    space("generation.0.space.2", Pool::Survivor, survivors[1]);
    space("generation.1", Pool::Old, now.old);
    space("generation.1.space.0", Pool::Old, now.old);
    space("metaspace", Pool::Metaspace, now.metaspace);
    space("compressedclassspace", Pool::Classes, now.classes);
    buffer.size("sun.gc.generation.0.capacity", now.eden.capacity + 2 * now.survivor.capacity);
    buffer.size("sun.gc.generation.0.minCapacity", sizes.min_young);
    buffer.size("sun.gc.generation.0.maxCapacity", sizes.max_young);
    buffer.size("sun.gc.policy.desiredSurvivorSize", now.survivor.capacity / 2);
    buffer.set_number("sun.gc.policy.tenuringThreshold", Nature::NUMBER, now.tenuring_age.into());
    buffer.set_number("sun.gc.policy.maxTenuringThreshold", Nature::NUMBER, sizes.max_tenuring_threshold.into());
    for (index, totals) in Collector::ALL.map(|collector| now.totals(collector)).into_iter().enumerate() {
        buffer.count(&format!("sun.gc.collector.{index}.invocations"), totals.count);
        buffer.time(&format!("sun.gc.collector.{index}.time"), totals.time);
    }
}

fn write_collections(buffer: &mut Buffer) {
    let last = Collector::ALL.map(heap::last_collection);
    for (index, last) in last.iter().enumerate() {
        buffer.time(&format!("sun.gc.collector.{index}.lastEntryTime"), last.map_or(Duration::ZERO, |it| it.start));
        buffer.time(&format!("sun.gc.collector.{index}.lastExitTime"), last.map_or(Duration::ZERO, |it| it.end));
    }
    buffer.text("sun.gc.lastCause", last.iter().flatten().max_by_key(|it| it.end).map_or(NO_COLLECTION, |it| it.cause));
    // The heap's figures can be read only between collections.
    buffer.text("sun.gc.cause", NO_COLLECTION);
}

fn write_compiler(buffer: &mut Buffer) {
    let compilations = hooks::COMPILATIONS.lock().clone();
    buffer.count("sun.ci.totalCompiles", compilations.finished);
    buffer.count("sun.ci.totalBailouts", compilations.failed);
    buffer.count("sun.ci.totalInvalidates", compilations.outdated);
    buffer.time("java.ci.totalTime", compilations.time);
    buffer.size("sun.ci.lastSize", compilations.last.as_ref().map_or(0, |last| last.bytecode_size));
    for (name, attempt) in [("last", compilations.last), ("lastFailed", compilations.last_failed)] {
        let kind = attempt.as_ref().map_or(0, |it| if it.enters_loop { 2 } else { 1 });
        buffer.set_number(&format!("sun.ci.{name}Type"), Nature::NUMBER, kind);
        buffer.text(&format!("sun.ci.{name}Method"), attempt.as_ref().map_or("", |it| &it.method));
    }
}

impl Buffer {
    fn size(&mut self, name: &str, bytes: usize) {
        self.set_number(name, Nature::BYTES, bytes as u64);
    }

    fn count(&mut self, name: &str, count: u64) {
        self.set_number(name, Nature::EVENTS, count);
    }

    fn time(&mut self, name: &str, time: Duration) {
        self.set_number(name, Nature::NANOSECONDS, time.as_nanos() as u64);
    }

    fn text(&mut self, name: &str, text: &str) {
        self.set_text(name, Nature::TEXT, text.as_bytes(), LONGEST_VARIABLE);
    }
}
