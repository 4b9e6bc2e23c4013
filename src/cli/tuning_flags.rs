//! The table of the `-XX:` flags that Bromo acts on, and what becomes of the others.

use std::time::Duration;

use bromo_runtime::options::{Launch, Mode, Setting, Verify};

use super::flags::{self, set};
use super::hotspot_names::{self, TUNING_SWITCHES, TUNING_VALUES, UNMET_IF_OFF, UNMET_IF_ON, UNMET_IF_SET};
use super::settings::Settings;
use super::values::{integer, number, size};
use super::{Result, compile_commands, explain_flags, suggestion};
use crate::jit::optional_steps;
use Action::{Boolean, Refused, Value};

#[derive(Clone, Copy)]
enum Action {
    /// `-XX:+Name` or `-XX:-Name`.
    Boolean(fn(&mut Settings, bool)),
    /// `-XX:Name=value`.
    Value(fn(&mut Settings, &str) -> Result),
    /// Asks for this feature, which Bromo lacks. Switching it off is fine.
    Refused(&'static str),
}

const MAX_COUNT: usize = i32::MAX as usize;
const MOST_THREADS: usize = 256;

const FLAGS: &[(&str, Action)] = &[
    // Sizes
    ("InitialHeapSize", Value(|s, v| size_or_default(&mut s.options.heap.initial_size, v))),
    ("MinHeapSize", Value(|s, v| size_or_default(&mut s.least_heap_size, v))),
    ("MaxHeapSize", Value(|s, v| set(&mut s.options.heap.max_size, size(v)?))),
    ("NewSize", Value(|s, v| size_or_default(&mut s.options.heap.new_size, v))),
    ("MaxNewSize", Value(|s, v| set(&mut s.options.heap.max_new_size, size(v)?))),
    ("NewRatio", Value(|s, v| set(&mut s.options.heap.new_ratio, integer(v, 0..=MAX_COUNT)?.max(1)))),
    ("SurvivorRatio", Value(|s, v| set(&mut s.options.heap.survivor_ratio, integer(v, 1..=MAX_COUNT)?))),
    ("MaxTenuringThreshold", Value(|s, v| set(&mut s.options.heap.max_tenuring_threshold, integer(v, 0..=16)?))),
    ("PretenureSizeThreshold", Value(|s, v| set(&mut s.options.heap.pretenure_size_threshold, size(v)?))),
    ("MaxRAM", Value(|s, v| set(&mut s.options.heap.max_ram, size(v)?))),
    ("InitialRAMPercentage", Value(|s, v| set(&mut s.options.heap.initial_ram_percentage, number(v, 0.0..=100.0)?))),
    ("MinRAMPercentage", Value(|s, v| set(&mut s.options.heap.min_ram_percentage, number(v, 0.0..=100.0)?))),
    ("MaxRAMPercentage", Value(|s, v| set(&mut s.options.heap.max_ram_percentage, number(v, 0.0..=100.0)?))),
    ("InitialRAMFraction", Value(|s, v| set(&mut s.fractions.initial, fraction(v)?))),
    ("MinRAMFraction", Value(|s, v| set(&mut s.fractions.min, fraction(v)?))),
    ("MaxRAMFraction", Value(|s, v| set(&mut s.fractions.max, fraction(v)?))),
    ("DefaultMaxRAMFraction", Value(|s, v| set(&mut s.fractions.max, fraction(v)?))),
    ("MaxDirectMemorySize", Value(direct_memory_size)),
    ("MetaspaceSize", Value(|s, v| set(&mut s.options.heap.metaspace_size, size(v)?))),
    ("MaxMetaspaceSize", Value(|s, v| set(&mut s.options.heap.max_metaspace_size, size(v)?))),
    ("MinMetaspaceFreeRatio", Value(|s, v| set(&mut s.options.heap.min_metaspace_free_ratio, integer(v, 0..=99)?))),
    ("MaxMetaspaceFreeRatio", Value(|s, v| set(&mut s.options.heap.max_metaspace_free_ratio, integer(v, 0..=100)?))),
    ("SoftMaxHeapSize", Value(|s, v| size_or_default(&mut s.options.heap.soft_max_size, v))),
    ("HeapBaseMinAddress", Value(|s, v| size_or_default(&mut s.options.heap.lowest_address, v))),
    ("UseCompressedOops", Boolean(|s, on| s.options.heap.wide_references = !on)),
    ("AlwaysPreTouch", Boolean(|s, on| s.options.heap.pretouches = on)),
    ("ThreadStackSize", Value(|s, v| flags::stack_size(s, size(v)?.saturating_mul(1024)))),
    // The collector
    ("UseSerialGC", Boolean(|s, on| choose_collector(s, "Serial", on))),
    ("UseParallelGC", Boolean(|s, on| choose_collector(s, "Parallel", on))),
    ("UseG1GC", Boolean(|s, on| choose_collector(s, "G1", on))),
    ("UseConcMarkSweepGC", Boolean(|s, on| choose_collector(s, "ConcMarkSweep", on))),
    ("UseZGC", Boolean(|s, on| choose_collector(s, "Z", on))),
    ("UseShenandoahGC", Boolean(|s, on| choose_collector(s, "Shenandoah", on))),
    ("UseEpsilonGC", Boolean(|s, on| choose_collector(s, "Epsilon", on))),
    ("DisableExplicitGC", Boolean(|s, on| s.options.heap.disable_explicit_gc = on)),
    ("ExplicitGCInvokesConcurrent", Boolean(|s, on| s.options.heap.explicit_gc_is_concurrent = on)),
    ("ExplicitGCInvokesConcurrentAndUnloadsClasses", Boolean(|s, on| s.options.heap.explicit_gc_is_concurrent |= on)),
    (
        "MaxGCPauseMillis",
        Value(|s, v| {
            set(
                &mut s.options.heap.pause_goal,
                Duration::from_millis(integer(v, 0..=u64::MAX)?.clamp(1, MAX_COUNT as u64)),
            )
        }),
    ),
    ("ParallelGCThreads", Value(|s, v| thread_count(&mut s.options.heap.pause_threads, v))),
    ("ConcGCThreads", Value(|s, v| thread_count(&mut s.options.heap.background_threads, v))),
    ("ClassUnloading", Boolean(|s, on| s.options.heap.keep_classes = !on)),
    (
        "SoftRefLRUPolicyMSPerMB",
        Value(|s, v| set(&mut s.options.heap.soft_reference_millis_per_megabyte, integer(v, 0..=i64::MAX as u64)?)),
    ),
    ("PrintGC", Boolean(|s, on| s.print_gc = on)),
    ("PrintGCDetails", Boolean(|s, on| s.print_gc_details = on)),
    ("ScavengeALot", Boolean(|s, on| s.options.heap.scavenge_a_lot = on)),
    ("ConcurrentGCALot", Boolean(|s, on| s.options.heap.concurrent_a_lot = on)),
    ("VerifyAfterGC", Boolean(|s, on| s.options.heap.verify_after_gc = on)),
    // Running out of memory
    ("HeapDumpOnOutOfMemoryError", Boolean(|s, on| s.options.adjustable.dumps_on_out_of_memory = on)),
    ("HeapDumpPath", Value(|s, v| set(&mut s.options.adjustable.dump_path, v.into()))),
    ("HeapDumpGzipLevel", Value(dump_compression)),
    ("OnOutOfMemoryError", Value(|s, v| add_commands(&mut s.options.heap.on_out_of_memory, v))),
    ("CrashOnOutOfMemoryError", Boolean(|s, on| s.options.heap.crash_on_out_of_memory = on)),
    ("ExitOnOutOfMemoryError", Boolean(|s, on| s.options.heap.exit_on_out_of_memory = on)),
    ("ExplainOutOfMemoryError", Boolean(|s, on| s.options.heap.quiet_out_of_memory = !on)),
    // Crashes
    ("OnError", Value(|s, v| add_commands(&mut s.options.crash.commands, v))),
    ("ErrorFile", Value(|s, v| set(&mut s.options.crash.report_file, v.into()))),
    ("CreateCoredumpOnCrash", Boolean(|s, on| s.options.crash.avoids_core_dump = !on)),
    ("CreateMinidumpOnCrash", Boolean(|s, on| s.options.crash.avoids_core_dump = !on)),
    // The compiler
    ("UseCompiler", Boolean(|s, on| mode(s, Mode::Interpreted, !on))),
    ("UseInterpreter", Boolean(|s, on| mode(s, Mode::Eager, !on))),
    ("BackgroundCompilation", Boolean(|s, on| s.options.jit.batch = !on)),
    ("CICompilerCount", Value(|s, v| thread_count(&mut s.options.jit.threads, v))),
    ("CompileThreshold", Value(|s, v| set(&mut s.options.jit.threshold, integer(v, 0..=MAX_COUNT as u32)?))),
    ("ReservedCodeCacheSize", Value(|s, v| set(&mut s.options.jit.code_cache_size, size(v)?))),
    ("CompileCommand", Value(compile_commands::apply)),
    ("CompileCommandFile", Value(compile_commands::apply_file)),
    ("CompileOnly", Value(compile_commands::compile_only)),
    ("TieredStopAtLevel", Value(stop_at_level)),
    ("DisablePass", Value(disable_passes)),
    ("UseAVX", Value(|s, v| set(&mut s.options.jit.avx_level, integer(v, 0..=3)?))),
    ("PrintCompilation", Boolean(|s, on| s.options.jit.print_compilation = on)),
    ("UseSavedCode", Boolean(|s, on| s.options.jit.uses_saved_code = Some(on))),
    ("PerfMap", Boolean(|s, on| s.options.jit.perf_map = on)),
    ("DumpPerfMapAtExit", Boolean(|s, on| s.options.jit.perf_map = on)),
    ("RecheckAccesses", Boolean(|s, on| s.options.jit.rechecks_accesses = on)),
    ("ShufflePasses", Value(|s, v| set(&mut s.options.jit.shuffle_seed, number(v, 0..=u64::MAX)?))),
    ("DeoptimizeALot", Boolean(|s, on| s.options.jit.deoptimize_a_lot = on)),
    // The tools that explain a run
    ("SourcePath", Value(explain_flags::source_path)),
    ("OwnPackages", Value(explain_flags::own_packages)),
    ("ReportListings", Boolean(|s, on| s.tools.omits_listings = !on)),
    ("CompiledMethodsFile", Value(|s, v| set(&mut s.tools.compiled_methods_file, v.into()))),
    // The tools that look into a live process
    ("DisableAttachMechanism", Boolean(|s, on| s.options.tools.allows_attach = !on)),
    ("StartAttachListener", Boolean(|s, on| s.options.tools.listens_from_start = on)),
    ("EnableDynamicAgentLoading", Boolean(|s, on| s.options.tools.allows_late_agents = Some(on))),
    ("UsePerfData", Boolean(|s, on| s.options.tools.keeps_counters = on)),
    ("PerfDisableSharedMem", Boolean(|s, on| s.options.tools.hides_counters = on)),
    ("ManagementServer", Boolean(|s, on| s.options.tools.serves_jmx = on)),
    ("PrintConcurrentLocks", Boolean(|s, on| s.options.adjustable.prints_concurrent_locks = on)),
    ("PrintClassHistogram", Boolean(|s, on| s.options.adjustable.prints_class_histogram = on)),
    // The rest
    ("ActiveProcessorCount", Value(processor_count)),
    ("UseContainerSupport", Boolean(|s, on| s.options.heeds_container = on)),
    ("AutoBoxCacheMax", Value(shared_boxes)),
    ("MaxJavaStackTraceDepth", Value(stack_trace_depth)),
    ("StackTraceInThrowable", Boolean(|s, on| s.omits_traces = !on)),
    ("BytecodeVerificationLocal", Boolean(|s, on| verify(s, Verify::All, on))),
    ("BytecodeVerificationRemote", Boolean(|s, on| verify(s, Verify::Lenient, !on))),
    ("AllowRedefinitionToAddDeleteMethods", Boolean(|s, on| s.options.redefinition_adds_methods = on)),
    ("MaxFDLimit", Boolean(|s, on| s.options.raises_file_limit = on)),
    ("ShowHiddenFrames", Boolean(|s, on| s.options.shows_hidden_frames = on)),
    ("ShowCarrierFrames", Boolean(|s, on| s.options.shows_carrier_frames = on)),
    ("ShowCodeDetailsInExceptionMessages", Boolean(|s, on| s.options.adjustable.helpful_null_messages = on)),
    ("ReduceSignalUsage", Boolean(|s, on| s.options.handle_signals = !on)),
    ("PrintFlagsFinal", Boolean(|s, on| s.options.print_flags = on)),
    ("PrintFlagsInitial", Boolean(print_initial_flags)),
    ("PrintCommandLineFlags", Boolean(|s, on| s.options.print_given_flags = on)),
    ("PrintVMOptions", Boolean(|s, on| s.options.echo_flags = on)),
    ("PrintWarnings", Boolean(|s, on| s.omits_warnings = !on)),
    ("DisplayVMOutputToStderr", Boolean(|s, on| s.options.speaks_on_stderr = on)),
    ("DisplayVMOutputToStdout", Boolean(|s, on| s.options.speaks_on_stderr &= !on)),
    ("AOTMode", Value(ahead_of_time_mode)),
    ("hashCode", Value(hash_algorithm)),
    ("StartFlightRecording", Refused("Flight Recorder")),
    ("IgnoreUnrecognizedVMOptions", Boolean(|s, on| s.ignore_unrecognized = on)),
];

/// Applies what follows `-XX:`.
pub fn apply(settings: &mut Settings, text: &str) -> Result {
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    // Flight Recorder's flags have a colon before their value.
    let (name, value) = rest.split_once(['=', ':']).map_or((rest, None), |(name, value)| (name, Some(value)));
    let action = match FLAGS.iter().find(|(known, _)| *known == name) {
        Some(&(_, action)) => action,
        None if TUNING_SWITCHES.has(name) => Boolean(|_, _| {}),
        None if TUNING_VALUES.has(name) => Value(|_, _| Ok(())),
        None if UNMET_IF_ON.has(name) || UNMET_IF_OFF.has(name) => {
            note_use(settings, name, text, (sign == "+") == UNMET_IF_ON.has(name));
            Boolean(|_, _| {})
        }
        None if UNMET_IF_SET.has(name) => {
            note_use(settings, name, text, value.is_none_or(|it| !matches!(it, "" | "off") && it.parse() != Ok(0.0)));
            Value(|_, _| Ok(()))
        }
        None => {
            let known = all_names().chain(hotspot_names::FLAGS.into_iter().flat_map(|names| names.all()));
            let hint = suggestion(name, known, &format!("-XX:{sign}"));
            settings.unrecognized.push(format!("unrecognized VM option -XX:{text}.{hint}"));
            return Ok(());
        }
    };
    match (action, sign, value) {
        (Boolean(apply), "+" | "-", None) => apply(settings, sign == "+"),
        (Value(apply), "", Some(value)) => apply(settings, value)?,
        (Refused(_), "-", _) => {}
        (Refused(feature), ..) => return Err(format!("Bromo does not support {feature}")),
        (Boolean(_), ..) => return Err(format!("this is a switch: write -XX:+{name} or -XX:-{name}")),
        (Value(_), ..) => return Err(format!("this takes a value: write -XX:{name}=VALUE")),
    }
    let setting =
        value.map(|text| size(text).map_or_else(|_| Setting::Text(text.into()), |it| Setting::Number(it as u64)));
    settings.options.given_flags.push((name.into(), setting.unwrap_or(Setting::Switch(sign == "+"))));
    Ok(())
}

/// Notes whether this use of a flag, which replaces any earlier one, asks for something that will not come.
fn note_use(settings: &mut Settings, name: &str, text: &str, asks: bool) {
    let names_it = |flag: &str| flag.split(['+', '-', ':', '=']).filter(|part| !part.is_empty()).nth(1) == Some(name);
    settings.unmet.retain(|flag| !names_it(flag));
    settings.unmet.extend(asks.then(|| format!("-XX:{text}")));
}

pub fn all_names() -> impl Iterator<Item = &'static str> {
    FLAGS.iter().map(|&(name, _)| name)
}

/// A size for which zero leaves the choice to the VM.
pub fn size_or_default(option: &mut Option<usize>, text: &str) -> Result {
    *option = Some(size(text)?).filter(|&size| size > 0);
    Ok(())
}

/// The percentage that one Nth is.
fn fraction(text: &str) -> Result<f64> {
    Ok(100.0 / integer(text, 1..=u64::MAX)? as f64)
}

fn choose_collector(settings: &mut Settings, name: &'static str, on: bool) {
    settings.collectors.retain(|&chosen| chosen != name);
    settings.collectors.extend(on.then_some(name));
}

/// Zero leaves the choice to the VM.
fn thread_count(option: &mut Option<usize>, text: &str) -> Result {
    *option = Some(integer(text, 0..=MAX_COUNT)?.min(MOST_THREADS)).filter(|&count| count > 0);
    Ok(())
}

/// The class library enforces this limit itself.
fn direct_memory_size(settings: &mut Settings, value: &str) -> Result {
    let bytes = size(value)?.min(i64::MAX as usize);
    settings.set_property("sun.nio.MaxDirectMemorySize", &bytes.to_string());
    set(&mut settings.options.heap.max_direct_memory_size, bytes)
}

fn dump_compression(settings: &mut Settings, level: &str) -> Result {
    settings.options.adjustable.dump_compression = integer(level, 0..=9)?;
    Ok(())
}

/// Each use of such a flag adds to the commands.
fn add_commands(commands: &mut Option<String>, more: &str) -> Result {
    let all = commands.take().into_iter().chain([more.to_owned()]).filter(|command| !command.is_empty());
    *commands = all.reduce(|earlier, later| format!("{earlier};{later}"));
    Ok(())
}

/// Moves a setting between two values, and leaves a third, which another flag chose, alone.
fn switch_between<T: PartialEq>(setting: &mut T, [usual, other]: [T; 2], to_other: bool) {
    if to_other {
        *setting = other;
    } else if *setting == other {
        *setting = usual;
    }
}

fn mode(settings: &mut Settings, mode: Mode, is_chosen: bool) {
    switch_between(&mut settings.options.mode, [Mode::Tiered, mode], is_chosen);
}

fn verify(settings: &mut Settings, verify: Verify, is_chosen: bool) {
    switch_between(&mut settings.options.verify, [Verify::Remote, verify], is_chosen);
}

/// It stands in for the program, as on HotSpot.
fn print_initial_flags(settings: &mut Settings, on: bool) {
    if on {
        (settings.options.print_flags, settings.query) = (true, Some(Launch::Nothing));
    }
}

/// A training run is a run like any other, but the step that would make the cache from it runs no program.
fn ahead_of_time_mode(settings: &mut Settings, mode: &str) -> Result {
    if mode == "create" {
        settings.query = Some(Launch::Nothing);
    }
    if matches!(mode, "create" | "record") {
        settings.leave_unmet(format!("-XX:AOTMode={mode}"));
    }
    Ok(())
}

/// Five is HotSpot's usual, random one.
fn hash_algorithm(settings: &mut Settings, number: &str) -> Result {
    if number != "5" {
        settings.leave_unmet(format!("-XX:hashCode={number}"));
    }
    Ok(())
}

/// The class library keeps the boxes itself.
fn shared_boxes(settings: &mut Settings, highest: &str) -> Result {
    settings.set_property("java.lang.Integer.IntegerCache.high", &integer(highest, 0..=MAX_COUNT)?.to_string());
    Ok(())
}

/// Level 0 is the interpreter. Bromo has one compiler for all the others.
fn stop_at_level(settings: &mut Settings, level: &str) -> Result {
    if integer(level, 0..=4)? == 0 {
        settings.options.mode = Mode::Interpreted;
    }
    Ok(())
}

fn disable_passes(settings: &mut Settings, names: &str) -> Result {
    for name in names.split(',').filter(|name| !name.is_empty()) {
        if !optional_steps().any(|known| known == name) {
            let known = optional_steps().collect::<Vec<_>>().join(", ");
            return Err(format!("the passes are {known}.{}", suggestion(name, optional_steps(), "")));
        }
        settings.options.jit.disabled_passes.push(name.into());
    }
    Ok(())
}

/// Zero and -1 mean "as many as there are".
fn processor_count(settings: &mut Settings, count: &str) -> Result {
    settings.options.processor_count =
        usize::try_from(integer(count, i32::MIN..=i32::MAX)?).ok().filter(|&count| count > 0);
    Ok(())
}

/// Zero and -1 mean "no limit".
fn stack_trace_depth(settings: &mut Settings, depth: &str) -> Result {
    let limit = usize::try_from(integer(depth, -1..=i32::MAX)?).ok().filter(|&depth| depth > 0);
    settings.options.max_stack_trace_depth = limit.unwrap_or(usize::MAX);
    Ok(())
}
