//! The table of `-XX:` flags.

use bromo_runtime::options::{CommandKind, CompileCommand, Mode};

use super::flags::{self, set};
use super::settings::Settings;
use super::values::{self, number, size};
use super::{Result, explain_flags, suggestion};
use crate::jit::pass_names;
use Action::{Boolean, Value};

#[derive(Clone, Copy)]
enum Action {
    /// `-XX:+Name` or `-XX:-Name`.
    Boolean(fn(&mut Settings, bool)),
    /// `-XX:Name=value`.
    Value(fn(&mut Settings, &str) -> Result),
}

const MAX_COUNT: usize = i32::MAX as usize;

const FLAGS: &[(&str, Action)] = &[
    // Sizes
    ("InitialHeapSize", Value(|s, v| set(&mut s.options.heap.initial_size, size(v)?))),
    ("MaxHeapSize", Value(|s, v| set(&mut s.options.heap.max_size, size(v)?))),
    ("NewSize", Value(|s, v| set(&mut s.options.heap.new_size, size(v)?))),
    ("MaxNewSize", Value(|s, v| set(&mut s.options.heap.max_new_size, size(v)?))),
    ("NewRatio", Value(|s, v| set(&mut s.options.heap.new_ratio, number(v, 1..=MAX_COUNT)?))),
    ("SurvivorRatio", Value(|s, v| set(&mut s.options.heap.survivor_ratio, number(v, 1..=MAX_COUNT)?))),
    ("MaxTenuringThreshold", Value(|s, v| set(&mut s.options.heap.max_tenuring_threshold, number(v, 0..=16)?))),
    ("PretenureSizeThreshold", Value(|s, v| set(&mut s.options.heap.pretenure_size_threshold, size(v)?))),
    ("MaxRAM", Value(|s, v| set(&mut s.options.heap.max_ram, size(v)?))),
    ("InitialRAMPercentage", Value(|s, v| set(&mut s.options.heap.initial_ram_percentage, number(v, 0.0..=100.0)?))),
    ("MaxRAMPercentage", Value(|s, v| set(&mut s.options.heap.max_ram_percentage, number(v, 0.0..=100.0)?))),
    ("MinRAMPercentage", Value(|s, v| set(&mut s.options.heap.min_ram_percentage, number(v, 0.0..=100.0)?))),
    ("MaxDirectMemorySize", Value(direct_memory_size)),
    ("MetaspaceSize", Value(|s, v| set(&mut s.options.heap.metaspace_size, size(v)?))),
    ("MaxMetaspaceSize", Value(|s, v| set(&mut s.options.heap.max_metaspace_size, size(v)?))),
    ("MinMetaspaceFreeRatio", Value(|s, v| set(&mut s.options.heap.min_metaspace_free_ratio, number(v, 0..=99)?))),
    ("MaxMetaspaceFreeRatio", Value(|s, v| set(&mut s.options.heap.max_metaspace_free_ratio, number(v, 0..=100)?))),
    ("ThreadStackSize", Value(|s, v| flags::stack_size(s, size(v)?.saturating_mul(1024)))),
    // The collector
    ("UseSerialGC", Boolean(|s, on| choose_collector(s, "Serial", on))),
    ("UseParallelGC", Boolean(|s, on| choose_collector(s, "Parallel", on))),
    ("UseG1GC", Boolean(|s, on| choose_collector(s, "G1", on))),
    ("UseConcMarkSweepGC", Boolean(|s, on| choose_collector(s, "ConcMarkSweep", on))),
    ("UseZGC", Boolean(|s, on| choose_collector(s, "Z", on))),
    ("UseShenandoahGC", Boolean(|s, on| choose_collector(s, "Shenandoah", on))),
    ("DisableExplicitGC", Boolean(|s, on| s.options.heap.disable_explicit_gc = on)),
    ("ClassUnloading", Boolean(|s, on| s.options.heap.keep_classes = !on)),
    (
        "SoftRefLRUPolicyMSPerMB",
        Value(|s, v| set(&mut s.options.heap.soft_reference_millis_per_megabyte, number(v, 0..=MAX_COUNT as u64)?)),
    ),
    ("PrintGC", Boolean(|s, on| s.print_gc = on)),
    ("PrintGCDetails", Boolean(|s, on| s.print_gc_details = on)),
    ("ScavengeALot", Boolean(|s, on| s.options.heap.scavenge_a_lot = on)),
    ("VerifyAfterGC", Boolean(|s, on| s.options.heap.verify_after_gc = on)),
    // Running out of memory
    ("HeapDumpOnOutOfMemoryError", Boolean(|s, on| s.options.heap.dump_on_out_of_memory = on)),
    ("HeapDumpPath", Value(|s, v| set(&mut s.options.heap.dump_path, v.into()))),
    ("OnOutOfMemoryError", Value(on_out_of_memory)),
    ("ExitOnOutOfMemoryError", Boolean(|s, on| s.options.heap.exit_on_out_of_memory = on)),
    ("ExplainOutOfMemoryError", Boolean(|s, on| s.options.heap.quiet_out_of_memory = !on)),
    // The compiler
    ("BackgroundCompilation", Boolean(|s, on| s.options.jit.batch = !on)),
    ("CompileThreshold", Value(|s, v| set(&mut s.options.jit.threshold, number(v, 0..=MAX_COUNT as u32)?))),
    ("ReservedCodeCacheSize", Value(|s, v| set(&mut s.options.jit.code_cache_size, size(v)?))),
    ("CompileCommand", Value(compile_command)),
    ("CompileCommandFile", Value(compile_command_file)),
    ("CompileOnly", Value(compile_only)),
    ("TieredStopAtLevel", Value(stop_at_level)),
    ("DisablePass", Value(disable_passes)),
    ("PrintCompilation", Boolean(|s, on| s.options.jit.print_compilation = on)),
    ("PerfMap", Boolean(|s, on| s.options.jit.perf_map = on)),
    ("OmitStackTraceInFastThrow", Boolean(|s, on| s.options.jit.keeps_traces = !on)),
    ("DeoptimizeALot", Boolean(|s, on| s.options.jit.deoptimize_a_lot = on)),
    // The tools that explain a run
    ("SourcePath", Value(explain_flags::source_path)),
    ("ReportListings", Boolean(|s, on| s.tools.omits_listings = !on)),
    ("CompiledMethodsFile", Value(|s, v| set(&mut s.tools.compiled_methods_file, v.into()))),
    // The rest
    ("ActiveProcessorCount", Value(processor_count)),
    ("AutoBoxCacheMax", Value(shared_boxes)),
    ("MaxJavaStackTraceDepth", Value(stack_trace_depth)),
    ("ShowCodeDetailsInExceptionMessages", Boolean(|s, on| s.options.helpful_null_messages = on)),
    ("ReduceSignalUsage", Boolean(|s, on| s.options.handle_signals = !on)),
    ("PrintFlagsFinal", Boolean(|s, on| s.options.print_flags = on)),
    ("IgnoreUnrecognizedVMOptions", Boolean(|s, on| s.ignore_unrecognized = on)),
];

/// Switches, common in start-up scripts, that tune parts of HotSpot which Bromo does not have.
const IGNORED_BOOLEANS: &str = "AggressiveHeap AlwaysActAsServerClassMachine AlwaysPreTouch AutoCreateSharedArchive \
    CMSClassUnloadingEnabled CMSParallelRemarkEnabled CMSScavengeBeforeRemark CreateCoredumpOnCrash DebugNonSafepoints \
    DisableAttachMechanism DoEscapeAnalysis EliminateAllocations EliminateLocks EnableDynamicAgentLoading \
    ExplicitGCInvokesConcurrent ExplicitGCInvokesConcurrentAndUnloadsClasses G1UseAdaptiveIHOP \
    OptimizeStringConcat ParallelRefProcEnabled PerfDisableSharedMem PreserveFramePointer \
    PrintGCDateStamps PrintGCTimeStamps PrintWarnings ResizePLAB ResizeTLAB ScavengeBeforeFullGC SegmentedCodeCache \
    TieredCompilation UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UseAdaptiveSizePolicy UseBiasedLocking \
    UseCMSInitiatingOccupancyOnly UseCodeCacheFlushing UseCompactObjectHeaders UseCompressedClassPointers \
    UseCompressedOops UseContainerSupport UseCountedLoopSafepoints UseDynamicNumberOfCompilerThreads \
    UseDynamicNumberOfGCThreads UseFMA UseGCOverheadLimit UseLargePages UseNUMA UseParNewGC UsePerfData \
    UseSharedSpaces UseSplitVerifier UseStringDeduplication UseSuperWord UseTLAB UseThreadPriorities \
    UseTransparentHugePages ZGenerational ZUncommit";

/// The same, for flags with a value.
const IGNORED_VALUES: &str = "AdaptiveSizePolicyWeight CICompilerCount CMSInitiatingOccupancyFraction \
    CompileThresholdScaling CompressedClassSpaceSize ConcGCThreads ErrorFile FreqInlineSize G1ConcRefinementThreads \
    G1HeapRegionSize G1HeapWastePercent G1MaxNewSizePercent G1MixedGCCountTarget G1MixedGCLiveThresholdPercent \
    G1NewSizePercent G1PeriodicGCInterval G1RSetUpdatingPauseTimePercent G1ReservePercent GCHeapFreeLimit \
    GCPauseIntervalMillis GCTimeLimit GCTimeRatio InitialCodeCacheSize InitialTenuringThreshold \
    InitiatingHeapOccupancyPercent InlineSmallCode LargePageSizeInBytes LoopUnrollLimit MaxGCPauseMillis \
    MaxHeapFreeRatio MaxInlineLevel MaxInlineSize MaxPermSize MaxTrivialSize MinHeapFreeRatio MinHeapSize \
    NonProfiledCodeHeapSize ParallelGCThreads PermSize ProfiledCodeHeapSize \
    SharedArchiveFile SoftMaxHeapSize StringTableSize TLABSize TargetSurvivorRatio ThreadPriorityPolicy \
    Tier3InvocationThreshold Tier4InvocationThreshold TypeProfileLevel UseAVX ZCollectionInterval";

/// Flags that ask for a feature which Bromo lacks. Switching one off is fine.
const MISSING: &[(&str, &str)] = &[
    ("StartFlightRecording FlightRecorder FlightRecorderOptions", "Flight Recorder"),
    ("NativeMemoryTracking", "native memory tracking"),
    ("ArchiveClassesAtExit", "class data archives"),
    ("EnableJVMCI UseJVMCICompiler", "JVMCI"),
    ("UseEpsilonGC", "running without a collector"),
    ("CrashOnOutOfMemoryError OnError", "acting on a crash"),
    ("PrintAssembly PrintInlining LogCompilation", "HotSpot's compiler logs; see -Xlog:jit"),
    ("Flags VMOptionsFile", "these files; use an @argument file"),
];

/// Applies what follows `-XX:`.
pub fn apply(settings: &mut Settings, text: &str) -> Result {
    let (sign, text) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
    let is_in = |list: &str| list.split(' ').any(|known| known == name);
    if let Some((_, feature)) = MISSING.iter().find(|(names, _)| is_in(names)) {
        return if sign == "-" { Ok(()) } else { Err(format!("Bromo does not support {feature}")) };
    }
    let action = match FLAGS.iter().find(|(known, _)| *known == name) {
        Some(&(_, action)) => action,
        None if is_in(IGNORED_BOOLEANS) => Boolean(|_, _| {}),
        None if is_in(IGNORED_VALUES) => Value(|_, _| Ok(())),
        None => {
            let hint = suggestion(name, all_names(), &format!("-XX:{sign}"));
            settings.unrecognized.push(format!("unrecognized VM option -XX:{sign}{text}.{hint}"));
            return Ok(());
        }
    };
    match (action, sign, value) {
        (Boolean(apply), "+" | "-", None) => apply(settings, sign == "+"),
        (Value(apply), "", Some(value)) => apply(settings, value)?,
        (Boolean(_), ..) => return Err(format!("this is a switch: write -XX:+{name} or -XX:-{name}")),
        (Value(_), ..) => return Err(format!("this takes a value: write -XX:{name}=VALUE")),
    }
    Ok(())
}

pub fn all_names() -> impl Iterator<Item = &'static str> {
    let lists = [IGNORED_BOOLEANS, IGNORED_VALUES].into_iter().chain(MISSING.iter().map(|&(names, _)| names));
    FLAGS.iter().map(|&(name, _)| name).chain(lists.flat_map(|list| list.split(' ')))
}

fn choose_collector(settings: &mut Settings, name: &'static str, on: bool) {
    settings.collectors.retain(|&chosen| chosen != name);
    settings.collectors.extend(on.then_some(name));
}

/// The class library enforces this limit itself.
fn direct_memory_size(settings: &mut Settings, value: &str) -> Result {
    let bytes = size(value)?.min(i64::MAX as usize);
    settings.set_property("sun.nio.MaxDirectMemorySize", &bytes.to_string());
    set(&mut settings.options.heap.max_direct_memory_size, bytes)
}

/// Each use of the flag adds to the commands.
fn on_out_of_memory(settings: &mut Settings, command: &str) -> Result {
    let commands = &mut settings.options.heap.on_out_of_memory;
    let all = commands.take().map_or_else(|| command.into(), |earlier| format!("{earlier};{command}"));
    set(commands, all)
}

fn compile_command(settings: &mut Settings, command: &str) -> Result {
    // `quiet` stops HotSpot from echoing the commands, which Bromo never does.
    if command != "quiet" {
        settings.options.jit.commands.push(values::compile_command(command)?);
    }
    Ok(())
}

/// One command a line, as benchmark harnesses write them.
fn compile_command_file(settings: &mut Settings, path: &str) -> Result {
    let bytes = values::text_file(path.as_ref()).map_err(|cause| format!("cannot read the file: {cause}"))?;
    let text = String::from_utf8(bytes).map_err(|_| "cannot read the file: save it as UTF-8 text")?;
    let lines = text.lines().map(str::trim).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        compile_command(settings, line).map_err(|cause| format!("line {number}: {cause}"))?;
    }
    Ok(())
}

/// The class library keeps the boxes itself.
fn shared_boxes(settings: &mut Settings, highest: &str) -> Result {
    settings.set_property("java.lang.Integer.IntegerCache.high", &number(highest, 0..=MAX_COUNT)?.to_string());
    Ok(())
}

fn compile_only(settings: &mut Settings, patterns: &str) -> Result {
    for pattern in patterns.split(',') {
        let pattern = values::method_pattern(pattern)?;
        settings.options.jit.commands.push(CompileCommand { kind: CommandKind::CompileOnly, pattern });
    }
    Ok(())
}

/// Level 0 is the interpreter. Bromo has one compiler for all the others.
fn stop_at_level(settings: &mut Settings, level: &str) -> Result {
    if number(level, 0..=4)? == 0 {
        settings.options.mode = Mode::Interpreted;
    }
    Ok(())
}

fn disable_passes(settings: &mut Settings, names: &str) -> Result {
    for name in names.split(',').filter(|name| !name.is_empty()) {
        if !pass_names().any(|known| known == name) {
            let known = pass_names().collect::<Vec<_>>().join(", ");
            return Err(format!("the passes are {known}.{}", suggestion(name, pass_names(), "")));
        }
        settings.options.jit.disabled_passes.push(name.into());
    }
    Ok(())
}

/// Zero and -1 mean "as many as there are".
fn processor_count(settings: &mut Settings, count: &str) -> Result {
    settings.options.processor_count = usize::try_from(number(count, -1..=i32::MAX)?).ok().filter(|&count| count > 0);
    Ok(())
}

/// Zero and -1 mean "no limit".
fn stack_trace_depth(settings: &mut Settings, depth: &str) -> Result {
    let limit = usize::try_from(number(depth, -1..=i32::MAX)?).ok().filter(|&depth| depth > 0);
    settings.options.max_stack_trace_depth = limit.unwrap_or(usize::MAX);
    Ok(())
}
