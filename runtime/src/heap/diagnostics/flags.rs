//! The flags in force, for the management beans, `jcmd` and `jinfo`, and for the flags that print them.

use crate::heap::collectors::policy;
use crate::heap::{KIB, Sizes, sizes};
use crate::options::{self, Adjustable, Aim, Mode, Options, Setting};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Write as _};

pub struct Flag {
    pub name: &'static str,
    pub value: Setting,
    pub origin: Origin,
}

/// Who chose a flag's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Management,
    Attach,
}

impl Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&match self {
            Setting::Switch(on) => on.to_string(),
            Setting::Number(number) => number.to_string(),
            Setting::Percentage(share) => format!("{share:.6}"),
            Setting::Text(text) => text.clone(),
        })
    }
}

/// As it would be written on a command line.
impl Display for Flag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Setting::Switch(on) => write!(out, "-XX:{}{}", if *on { '+' } else { '-' }, self.name),
            value => write!(out, "-XX:{}={value}", self.name),
        }
    }
}

impl Flag {
    fn new(name: &'static str, value: Setting, is_given: bool) -> Flag {
        Flag { name, value, origin: if is_given { Origin::CommandLine } else { Origin::Default } }
    }

    /// Whether it can be changed while the program runs.
    pub fn is_manageable(&self) -> bool {
        SETTERS.iter().any(|&(name, _)| name == self.name)
    }
}

fn number<T>(name: &'static str, value: usize, given: Option<T>) -> Flag {
    Flag::new(name, Setting::Number(value as u64), given.is_some())
}

fn percentage(name: &'static str, given: Option<f64>, default: f64) -> Flag {
    Flag::new(name, Setting::Percentage(given.unwrap_or(default)), given.is_some())
}

fn switch(name: &'static str, value: bool, default: bool) -> Flag {
    Flag::new(name, Setting::Switch(value), value != default)
}

/// One that says how Bromo works, whatever the command line asks for.
fn fact(name: &'static str, value: bool) -> Flag {
    switch(name, value, value)
}

fn text(name: &'static str, given: Option<impl Display>) -> Flag {
    let is_given = given.is_some();
    Flag::new(name, Setting::Text(given.map(|it| it.to_string()).unwrap_or_default()), is_given)
}

/// In order of name.
pub fn in_force(sizes: &Sizes) -> Vec<Flag> {
    let (options, usual, adjustable) = (options::get(), Options::default(), options::adjustable());
    let (heap, jit, tools) = (&options.heap, &options.jit, &options.tools);
    let unless_usual = |value: usize, usual: usize| Some(value).filter(|&value| value != usual);
    let (direct_memory, soft_millis) = (heap.max_direct_memory_size, heap.soft_reference_millis_per_megabyte);
    let (trace_depth, compression) = (options.max_stack_trace_depth, usize::from(adjustable.dump_compression));
    let is_concurrent = policy::is_concurrent(sizes);
    let mut flags = vec![
        number("InitialHeapSize", sizes.initial, heap.initial_size),
        number("MaxHeapSize", sizes.max, heap.max_size),
        number("NewSize", sizes.min_young, heap.new_size),
        number("MaxNewSize", sizes.max_young, heap.max_new_size),
        number("NewRatio", sizes.new_ratio, heap.new_ratio),
        number("SurvivorRatio", sizes.survivor_ratio, heap.survivor_ratio),
        number("MaxTenuringThreshold", sizes.max_tenuring_threshold as usize, heap.max_tenuring_threshold),
        number("PretenureSizeThreshold", heap.pretenure_size_threshold.unwrap_or(0), heap.pretenure_size_threshold),
        percentage("InitialRAMPercentage", heap.initial_ram_percentage, 100.0 / 64.0),
        percentage("MaxRAMPercentage", heap.max_ram_percentage, 25.0),
        percentage("MinRAMPercentage", heap.min_ram_percentage, 50.0),
        number("MaxDirectMemorySize", direct_memory.unwrap_or(sizes.max), direct_memory),
        number("MetaspaceSize", sizes.metaspace_size, heap.metaspace_size),
        number("MaxMetaspaceSize", sizes.max_metaspace_size, heap.max_metaspace_size),
        number("MinMetaspaceFreeRatio", sizes.min_metaspace_free_ratio, heap.min_metaspace_free_ratio),
        number("MaxMetaspaceFreeRatio", sizes.max_metaspace_free_ratio, heap.max_metaspace_free_ratio),
        number("SoftRefLRUPolicyMSPerMB", sizes.soft_reference_millis_per_megabyte as usize, soft_millis),
        number("ThreadStackSize", options.stack_size / KIB, unless_usual(options.stack_size, usual.stack_size)),
        number("ReservedCodeCacheSize", jit.code_cache_bytes(), jit.code_cache_size),
        // HotSpot's number for locks that are kept in a list of each thread's, and do not pin a virtual thread.
        number("LockingMode", 2, None::<usize>),
        number("ObjectAlignmentInBytes", crate::object::layout::ALIGNMENT, None::<usize>),
        number("MaxVectorSize", jit.vector_bytes(), None::<usize>),
        number("HeapDumpGzipLevel", compression, unless_usual(compression, 0)),
        number(
            "MaxJavaStackTraceDepth",
            unless_usual(trace_depth, usize::MAX).unwrap_or(0),
            unless_usual(trace_depth, usual.max_stack_trace_depth),
        ),
        number("SoftMaxHeapSize", sizes.soft_max, heap.soft_max_size),
        number("HeapBaseMinAddress", sizes.lowest_address, heap.lowest_address),
        number("ParallelGCThreads", policy::pause_threads(), heap.pause_threads),
        number("ConcGCThreads", if is_concurrent { policy::background_threads() } else { 0 }, heap.background_threads),
        number(
            "MaxGCPauseMillis",
            policy::pause_goal().map_or(usize::MAX, |it| it.as_millis() as usize),
            heap.pause_goal,
        ),
        switch("UseSerialGC", heap.aim == Aim::Serial, false),
        switch("UseParallelGC", heap.aim == Aim::Throughput, false),
        fact("UseG1GC", false),
        fact("UseZGC", false),
        fact("UseShenandoahGC", false),
        fact("UseCompressedOops", !sizes.has_wide_references),
        fact("UseCompressedClassPointers", true),
        fact("UseCompactObjectHeaders", true),
        fact("CompactStrings", true),
        fact("UseTLAB", true),
        fact("UseLargePages", false),
        fact("UseNUMA", false),
        fact("UseStringDeduplication", false),
        fact("OmitStackTraceInFastThrow", false),
        fact("TieredCompilation", false),
        fact("EnableJVMCI", false),
        fact("UseJVMCICompiler", false),
        switch("DisableExplicitGC", heap.disable_explicit_gc, false),
        switch("ExplicitGCInvokesConcurrent", heap.explicit_gc_is_concurrent, false),
        switch("AlwaysPreTouch", heap.pretouches, false),
        switch("ConcurrentGCALot", heap.concurrent_a_lot, false),
        switch("ClassUnloading", !heap.keep_classes, true),
        switch("ScavengeALot", heap.scavenge_a_lot, false),
        switch("VerifyAfterGC", heap.verify_after_gc, false),
        switch("HeapDumpOnOutOfMemoryError", adjustable.dumps_on_out_of_memory, false),
        text("HeapDumpPath", adjustable.dump_path.as_ref().map(|path| path.display())),
        text("OnOutOfMemoryError", heap.on_out_of_memory.as_ref()),
        switch("ExitOnOutOfMemoryError", heap.exit_on_out_of_memory, false),
        switch("CrashOnOutOfMemoryError", heap.crash_on_out_of_memory, false),
        text("OnError", options.crash.commands.as_ref()),
        text("ErrorFile", options.crash.report_file.as_ref()),
        switch("ExplainOutOfMemoryError", !heap.quiet_out_of_memory, true),
        switch("UseCompiler", options.mode != Mode::Interpreted, true),
        switch("BackgroundCompilation", !jit.batch, true),
        switch("DeoptimizeALot", jit.deoptimize_a_lot, false),
        switch("PrintCompilation", jit.print_compilation, false),
        switch("ReduceSignalUsage", !options.handle_signals, false),
        switch("UseContainerSupport", options.heeds_container, true),
        switch("ShowCodeDetailsInExceptionMessages", adjustable.helpful_null_messages, true),
        switch("PrintConcurrentLocks", adjustable.prints_concurrent_locks, false),
        switch("PrintClassHistogram", adjustable.prints_class_histogram, false),
        switch("DisableAttachMechanism", !tools.allows_attach, false),
        switch("StartAttachListener", tools.listens_from_start, false),
        switch("EnableDynamicAgentLoading", tools.allows_late_agents != Some(false), true),
        switch("UsePerfData", tools.keeps_counters, true),
        switch("PerfDisableSharedMem", tools.hides_counters, false),
        switch("PrintVMOptions", options.echo_flags, false),
        switch("PrintCommandLineFlags", options.print_given_flags, false),
        switch("PrintFlagsFinal", options.print_flags, false),
        switch("ManagementServer", tools.serves_jmx, false),
    ];
    // Libraries ask for flags that only tune HotSpot. One that was given has at least that value to show.
    for given in given().into_values() {
        match flags.iter_mut().find(|flag| flag.name == given.name) {
            Some(flag) if flag.to_string() == given.to_string() => flag.origin = Origin::CommandLine,
            Some(_) => {}
            None => flags.push(given),
        }
    }
    let changed = CHANGED.lock();
    for flag in &mut flags {
        flag.origin = changed.get(flag.name).copied().unwrap_or(flag.origin);
    }
    flags.sort_by_key(|flag| flag.name);
    flags
}

/// The `-XX:` flags that the launcher took, each with its last value.
fn given() -> BTreeMap<&'static str, Flag> {
    let all = options::get().given_flags.iter();
    all.map(|(name, value)| (name.as_str(), Flag::new(name, value.clone(), true))).collect()
}

/// The error says what the value must be.
type Setter = fn(&mut Adjustable, &str) -> Result<(), &'static str>;

const SETTERS: &[(&str, Setter)] = &[
    ("HeapDumpOnOutOfMemoryError", |all, text| set_switch(&mut all.dumps_on_out_of_memory, text)),
    ("PrintConcurrentLocks", |all, text| set_switch(&mut all.prints_concurrent_locks, text)),
    ("PrintClassHistogram", |all, text| set_switch(&mut all.prints_class_histogram, text)),
    ("ShowCodeDetailsInExceptionMessages", |all, text| set_switch(&mut all.helpful_null_messages, text)),
    ("HeapDumpGzipLevel", |all, text| {
        all.dump_compression = text.parse().ok().filter(|&level| level <= 9).ok_or("a number from 0 to 9")?;
        Ok(())
    }),
    ("HeapDumpPath", |all, text| {
        all.dump_path = Some(text.into());
        Ok(())
    }),
];

fn set_switch(switch: &mut bool, text: &str) -> Result<(), &'static str> {
    *switch = match text.to_lowercase().as_str() {
        "true" | "1" => true,
        "false" | "0" => false,
        _ => return Err("a boolean (1/0 or true/false)"),
    };
    Ok(())
}

/// Who last changed each flag that has been changed.
static CHANGED: Mutex<BTreeMap<&str, Origin>> = Mutex::new(BTreeMap::new());

/// Changes a manageable flag. The error is for the user to read.
pub fn set(name: &str, value: &str, origin: Origin) -> Result<(), String> {
    let Some(&(name, setter)) = SETTERS.iter().find(|(known, _)| *known == name) else {
        let all: Vec<_> = SETTERS.iter().map(|&(name, _)| name).collect();
        return Err(match in_force(&sizes()).iter().any(|flag| flag.name == name) {
            true => format!("flag '{name}' cannot be changed; only 'writeable' flags can be set: {}", all.join(", ")),
            false => format!("flag {name} does not exist"),
        });
    };
    options::adjust(|all| setter(all, value))
        .map_err(|wanted| format!("{name} must be {wanted}, and not '{value}'"))?;
    CHANGED.lock().insert(name, origin);
    Ok(())
}

/// Every flag, in HotSpot's columns.
pub fn table(sizes: &Sizes) -> String {
    let mut text = "[Global flags]\n".to_owned();
    for flag @ Flag { name, value, origin } in &in_force(sizes) {
        let kind = match value {
            Setting::Switch(_) => "bool",
            Setting::Number(_) => "size_t",
            Setting::Percentage(_) => "double",
            Setting::Text(_) => "ccstr",
        };
        let group = if flag.is_manageable() { "manageable" } else { "product" };
        let origin = ["default", "command line", "management", "attach"][*origin as usize];
        _ = writeln!(text, "{kind:>9} {name:<40} = {value:<30} {{{group}}} {{{origin}}}");
    }
    text
}

/// One line of the flags that were given or changed.
pub fn summary(sizes: &Sizes) -> String {
    /// HotSpot lists what it has chosen for itself too, and these are what scripts look for.
    const CHOSEN: [&str; 4] = ["InitialHeapSize", "MaxHeapSize", "UseCompressedClassPointers", "UseCompressedOops"];
    let is_shown = |flag: &Flag| flag.origin != Origin::Default || CHOSEN.contains(&flag.name);
    let mut by_name = given();
    by_name.extend(in_force(sizes).into_iter().filter(is_shown).map(|flag| (flag.name, flag)));
    by_name.values().map(|flag| format!("{flag} ")).collect::<String>() + "\n"
}

/// Does what the flags that print flags ask for.
pub(in crate::heap) fn print_if_asked(sizes: &Sizes) {
    let options = options::get();
    let mut text = String::new();
    if options.echo_flags {
        let given = options.vm_arguments.iter().filter_map(|word| word.strip_prefix("-XX:"));
        given.for_each(|flag| _ = writeln!(text, "VM option '{flag}'"));
    }
    text.extend(options.print_given_flags.then(|| summary(sizes)));
    text.extend(options.print_flags.then(|| table(sizes)));
    if !text.is_empty() {
        crate::console::write(&text);
    }
}
