//! The flags in force, for the management beans and, in HotSpot's columns, for `-XX:+PrintFlagsFinal`.

use crate::console;
use crate::heap::{KIB, Sizes};
use crate::options::{self, Options};
use std::fmt::Display;

pub struct Flag {
    kind: &'static str,
    pub name: &'static str,
    pub value: String,
    pub is_given: bool,
}

fn number<T>(name: &'static str, value: impl Display, given: Option<T>) -> Flag {
    Flag { kind: "size_t", name, value: value.to_string(), is_given: given.is_some() }
}

fn percentage(name: &'static str, given: Option<f64>, default: f64) -> Flag {
    Flag { kind: "double", name, value: format!("{:.6}", given.unwrap_or(default)), is_given: given.is_some() }
}

fn switch(name: &'static str, value: bool, default: bool) -> Flag {
    Flag { kind: "bool", name, value: value.to_string(), is_given: value != default }
}

fn text(name: &'static str, given: Option<impl Display>) -> Flag {
    Flag { kind: "ccstr", name, is_given: given.is_some(), value: given.map(|it| it.to_string()).unwrap_or_default() }
}

pub fn in_force(sizes: &Sizes) -> Vec<Flag> {
    let options = options::get();
    let (heap, jit) = (&options.heap, &options.jit);
    let stack_size = Some(options.stack_size).filter(|&size| size != Options::default().stack_size);
    let (direct_memory, soft_millis) = (heap.max_direct_memory_size, heap.soft_reference_millis_per_megabyte);
    vec![
        number("InitialHeapSize", sizes.initial, heap.initial_size),
        number("MaxHeapSize", sizes.max, heap.max_size),
        number("NewSize", sizes.min_young, heap.new_size),
        number("MaxNewSize", sizes.max_young, heap.max_new_size),
        number("NewRatio", sizes.new_ratio, heap.new_ratio),
        number("SurvivorRatio", sizes.survivor_ratio, heap.survivor_ratio),
        number("MaxTenuringThreshold", sizes.max_tenuring_threshold, heap.max_tenuring_threshold),
        number("PretenureSizeThreshold", heap.pretenure_size_threshold.unwrap_or(0), heap.pretenure_size_threshold),
        percentage("InitialRAMPercentage", heap.initial_ram_percentage, 100.0 / 64.0),
        percentage("MaxRAMPercentage", heap.max_ram_percentage, 25.0),
        percentage("MinRAMPercentage", heap.min_ram_percentage, 50.0),
        number("MaxDirectMemorySize", direct_memory.unwrap_or(sizes.max), direct_memory),
        number("MetaspaceSize", sizes.metaspace_size, heap.metaspace_size),
        number("MaxMetaspaceSize", sizes.max_metaspace_size, heap.max_metaspace_size),
        number("MinMetaspaceFreeRatio", sizes.min_metaspace_free_ratio, heap.min_metaspace_free_ratio),
        number("MaxMetaspaceFreeRatio", sizes.max_metaspace_free_ratio, heap.max_metaspace_free_ratio),
        number("SoftRefLRUPolicyMSPerMB", sizes.soft_reference_millis_per_megabyte, soft_millis),
        number("ThreadStackSize", options.stack_size / KIB, stack_size),
        switch("UseSerialGC", true, true),
        switch("UseParallelGC", false, false),
        switch("UseG1GC", false, false),
        switch("UseCompressedOops", true, true),
        switch("UseCompressedClassPointers", true, true),
        switch("CompactStrings", true, true),
        number("ObjectAlignmentInBytes", crate::object::layout::ALIGNMENT, None::<usize>),
        switch("DisableExplicitGC", heap.disable_explicit_gc, false),
        switch("ClassUnloading", !heap.keep_classes, true),
        switch("ScavengeALot", heap.scavenge_a_lot, false),
        switch("VerifyAfterGC", heap.verify_after_gc, false),
        switch("HeapDumpOnOutOfMemoryError", heap.dump_on_out_of_memory, false),
        text("HeapDumpPath", heap.dump_path.as_ref().map(|path| path.display())),
        text("OnOutOfMemoryError", heap.on_out_of_memory.as_ref()),
        switch("ExitOnOutOfMemoryError", heap.exit_on_out_of_memory, false),
        switch("CrashOnOutOfMemoryError", heap.crash_on_out_of_memory, false),
        text("OnError", options.crash.commands.as_ref()),
        text("ErrorFile", options.crash.report_file.as_ref()),
        switch("ExplainOutOfMemoryError", !heap.quiet_out_of_memory, true),
        switch("BackgroundCompilation", !jit.batch, true),
        switch("DeoptimizeALot", jit.deoptimize_a_lot, false),
        switch("PrintCompilation", jit.print_compilation, false),
        switch("ReduceSignalUsage", !options.handle_signals, false),
        switch("ShowCodeDetailsInExceptionMessages", options.helpful_null_messages, true),
    ]
}

pub fn print(sizes: &Sizes) {
    let mut flags = in_force(sizes);
    flags.sort_by_key(|flag| flag.name);
    console::say("[Global flags]");
    for Flag { kind, name, value, is_given } in flags {
        let origin = if is_given { "command line" } else { "default" };
        console::say(format_args!("{kind:>9} {name:<40} = {value:<30} {{product}} {{{origin}}}"));
    }
}
