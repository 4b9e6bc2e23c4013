//! What the user asked for, as plain data. The launcher fills it in once, before the VM starts.

use parking_lot::Mutex;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::OnceLock;

static OPTIONS: OnceLock<Options> = OnceLock::new();

/// The options of this run: the defaults if none were set, as in unit tests.
#[inline]
pub fn get() -> &'static Options {
    OPTIONS.get_or_init(Options::default)
}

pub fn are_set() -> bool {
    OPTIONS.get().is_some()
}

/// Fixes the options for the rest of the run. It must come before the first [`get`].
pub fn set(options: Options) {
    assert!(OPTIONS.set(options).is_ok(), "the options were read before they were set");
}

/// What [`adjust`] has made of [`Options::adjustable`].
static ADJUSTED: Mutex<Option<Adjustable>> = Mutex::new(None);

/// The options that can change during a run, as they are now.
pub fn adjustable() -> Adjustable {
    ADJUSTED.lock().as_ref().unwrap_or(&get().adjustable).clone()
}

pub fn adjust<R>(change: impl FnOnce(&mut Adjustable) -> R) -> R {
    change(ADJUSTED.lock().get_or_insert_with(|| get().adjustable.clone()))
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The JDK whose class library runs: the folder that holds `lib/modules`.
    pub java_home: PathBuf,
    /// That JDK's feature release, such as 17.
    pub jdk_version: u32,
    pub launch: Launch,
    /// What `main` receives, or for [`Launch::Source`] what follows the file's name.
    pub arguments: Vec<OsString>,
    /// The VM's own flags, as `RuntimeMXBean.getInputArguments` reports them.
    pub vm_arguments: Vec<String>,
    /// The names and values of the `-XX:` flags among them that Bromo knows, whether or not it acts on them.
    pub given_flags: Vec<(String, Setting)>,
    /// The value of `java.class.path`, with wildcards expanded. For [`Launch::Jar`] it is the jar.
    pub class_path: Option<String>,
    /// System properties, of which the last for a key counts: `-D`, `sun.java.command`, `sun.java.launcher`,
    /// and those through which the JDK reads the module flags and `-XX:MaxDirectMemorySize`.
    pub properties: Vec<(String, String)>,
    /// `-ea` and `-da` in the order given. [`Options::assertion_status`] applies them.
    pub assertions: Vec<Assertion>,
    /// `-esa`: the default for the boot loader's classes.
    pub system_assertions: bool,
    pub preview: bool,
    pub verify: Verify,
    /// `-Xbootclasspath/a`: folders and jars that the boot loader searches last.
    pub boot_append: Vec<PathBuf>,
    /// `--patch-module`: a module's name, and the folders and jars that come before its own classes.
    pub patch_modules: Vec<(String, Vec<PathBuf>)>,
    /// False under `-Xshare:off`.
    pub share: bool,
    /// `-Xss`, in bytes.
    pub stack_size: usize,
    /// False under `-Xrs`, which leaves SIGINT, SIGTERM, SIGHUP and SIGQUIT alone.
    pub handle_signals: bool,
    /// `-XX:MaxJavaStackTraceDepth`; `usize::MAX` for no limit.
    pub max_stack_trace_depth: usize,
    /// Whether stack traces show the methods that the JDK hides, and the carrier's beneath a virtual thread's.
    pub shows_hidden_frames: bool,
    pub shows_carrier_frames: bool,
    /// `-XX:ActiveProcessorCount`.
    pub processor_count: Option<usize>,
    /// `-showversion` and `--show-version`: print the version there, then launch.
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings[:WHAT]` flag, as the JDK's launcher class wants it.
    pub show_settings: Option<String>,
    /// `--dry-run`: load the main class, but do not call it.
    pub dry_run: bool,
    /// `-XX:+PrintFlagsFinal`: list the flags in force once the heap is sized.
    pub print_flags: bool,
    /// `-XX:+PrintCommandLineFlags`: list those that were given, and the heap's size, in one line.
    pub print_given_flags: bool,
    /// `-XX:+PrintVMOptions`: repeat each `-XX:` flag.
    pub echo_flags: bool,
    /// `-XX:+DisplayVMOutputToStderr`.
    pub speaks_on_stderr: bool,
    /// False under `-XX:-MaxFDLimit`.
    pub raises_file_limit: bool,
    /// False under `-XX:-UseContainerSupport`.
    pub heeds_container: bool,
    /// False under `--finalization=disabled`.
    pub finalization: bool,
    pub crash: CrashOptions,
    pub tools: ToolOptions,
    /// As they were at the start; [`adjustable`] gives them as they are.
    pub adjustable: Adjustable,
    pub traced: Vec<Tracing>,
    /// In the order given.
    pub agents: Vec<Agent>,
    /// `-XX:+AllowRedefinitionToAddDeleteMethods`.
    pub redefinition_adds_methods: bool,
    pub heap: HeapOptions,
    pub mode: Mode,
    pub jit: JitOptions,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            java_home: PathBuf::new(),
            jdk_version: 17,
            launch: Launch::Nothing,
            arguments: Vec::new(),
            vm_arguments: Vec::new(),
            given_flags: Vec::new(),
            class_path: None,
            properties: Vec::new(),
            assertions: Vec::new(),
            system_assertions: false,
            preview: false,
            verify: Verify::Remote,
            boot_append: Vec::new(),
            patch_modules: Vec::new(),
            share: true,
            stack_size: 1 << 20,
            handle_signals: true,
            shows_hidden_frames: false,
            shows_carrier_frames: false,
            max_stack_trace_depth: 1024,
            processor_count: None,
            show_version: None,
            show_settings: None,
            dry_run: false,
            print_flags: false,
            print_given_flags: false,
            echo_flags: false,
            speaks_on_stderr: false,
            raises_file_limit: true,
            heeds_container: true,
            finalization: true,
            crash: CrashOptions::default(),
            tools: ToolOptions { allows_attach: true, keeps_counters: true, ..ToolOptions::default() },
            adjustable: Adjustable { helpful_null_messages: true, ..Adjustable::default() },
            traced: Vec::new(),
            agents: Vec::new(),
            redefinition_adds_methods: false,
            heap: HeapOptions::default(),
            mode: Mode::Tiered,
            jit: JitOptions::default(),
        }
    }
}

impl Options {
    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Whether the flags enable assertions in a class. A class's own rule beats its nearest package's, and
    /// that beats the default; among equals the last one given counts.
    pub fn assertion_status(&self, class_internal_name: &str, is_boot: bool) -> bool {
        let precedence = |rule: &Assertion| match &rule.scope {
            AssertionScope::Default => (!is_boot).then_some(0),
            AssertionScope::Package(package) => {
                let inside = match class_internal_name.strip_prefix(package.as_str()) {
                    Some(rest) if package.is_empty() => !rest.contains('/'),
                    Some(rest) => rest.starts_with('/'),
                    None => false,
                };
                inside.then_some(1 + package.len())
            }
            AssertionScope::Class(name) => (name == class_internal_name).then_some(usize::MAX),
        };
        let applicable = self.assertions.iter().filter_map(|rule| Some((precedence(rule)?, rule.enabled)));
        applicable.max_by_key(|&(rank, _)| rank).map_or(is_boot && self.system_assertions, |(_, enabled)| enabled)
    }
}

/// The value of a `-XX:` flag.
#[derive(Clone, Debug)]
pub enum Setting {
    Switch(bool),
    Number(u64),
    Percentage(f64),
    Text(String),
}

/// What to do once the VM is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// A main class, as the user spelt it.
    Class(String),
    Jar(String),
    /// `module` or `module/class`.
    Module(String),
    /// A source file, which the JDK's compiler runs from memory.
    Source(String),
    /// `-version` prints to standard error, `--version` to standard output.
    Version(Stream),
    ListModules,
    DescribeModule(String),
    /// Print this complaint, and fail. The agents come first, since one may be all that the user has asked for.
    Refusal(String),
    /// Only boot, as for `--validate-modules`.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// A native agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// A file's path, or a name such as `jdwp` for `libjdwp.so`.
    pub library: String,
    pub is_path: bool,
    pub options: Option<String>,
}

impl Agent {
    /// The JDK's library behind `-javaagent`.
    pub const FOR_JAVA: &str = "instrument";
}

impl Options {
    pub fn has_java_agent(&self) -> bool {
        self.agents.iter().any(|agent| agent.library == Agent::FOR_JAVA)
    }
}

/// One `-ea` or `-da` flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assertion {
    pub scope: AssertionScope,
    pub enabled: bool,
}

/// Names here are in internal form, with slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssertionScope {
    /// Every class that the boot loader did not define.
    Default,
    /// A package and those below it; the empty name is the unnamed package alone.
    Package(String),
    Class(String),
}

/// Whose bytecode the user wants verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    /// All but the boot loader's.
    Remote,
    All,
    /// As `Remote`, but a class may have missing or wrong stack maps.
    Lenient,
}

/// One `-Xtrace` flag.
#[derive(Clone, Debug)]
pub struct Tracing {
    pub pattern: MethodPattern,
    /// The source lines whose bytecodes are shown.
    pub lines: Vec<std::ops::RangeInclusive<u16>>,
    /// The most lines to print.
    pub limit: u64,
}

/// What follows the report on a fatal signal. In the commands and the file's name, `%p` is the process id.
#[derive(Clone, Debug, Default)]
pub struct CrashOptions {
    /// `-XX:OnError`: shell commands, separated by `;`.
    pub commands: Option<String>,
    /// `-XX:ErrorFile`: where a copy of the report goes.
    pub report_file: Option<String>,
    /// `-XX:-CreateCoredumpOnCrash`: exit with status 1, and not by the signal.
    pub avoids_core_dump: bool,
}

/// What the JDK's tools and monitors may do with this process.
#[derive(Clone, Debug, Default)]
pub struct ToolOptions {
    /// False under `-XX:+DisableAttachMechanism`.
    pub allows_attach: bool,
    /// `-XX:+StartAttachListener`.
    pub listens_from_start: bool,
    /// `-XX:+EnableDynamicAgentLoading`. Without the flag they are allowed, but later releases warn of them.
    pub allows_late_agents: Option<bool>,
    /// False under `-XX:-UsePerfData`.
    pub keeps_counters: bool,
    /// `-XX:+PerfDisableSharedMem`.
    pub hides_counters: bool,
    /// `-XX:+ManagementServer`, or any `-Dcom.sun.management` property.
    pub serves_jmx: bool,
}

/// What `jinfo`, `jcmd` and `setVMOption` can change while the program runs.
#[derive(Clone, Debug, Default)]
pub struct Adjustable {
    pub dumps_on_out_of_memory: bool,
    pub dump_path: Option<PathBuf>,
    /// `-XX:HeapDumpGzipLevel`: at most 9, and zero for none.
    pub dump_compression: u8,
    /// These two add to what SIGQUIT prints.
    pub prints_concurrent_locks: bool,
    pub prints_class_histogram: bool,
    /// False under `-XX:-ShowCodeDetailsInExceptionMessages`.
    pub helpful_null_messages: bool,
}

/// The memory flags, sizes in bytes. `None` leaves the choice to the heap.
#[derive(Clone, Debug, Default)]
pub struct HeapOptions {
    /// `-Xms`.
    pub initial_size: Option<usize>,
    /// `-Xmx`.
    pub max_size: Option<usize>,
    /// `-XX:NewSize`; `-Xmn` sets this and the next.
    pub new_size: Option<usize>,
    pub max_new_size: Option<usize>,
    /// The old generation's size over the young one's; at least 1.
    pub new_ratio: Option<usize>,
    /// Eden's size over one survivor space's; at least 1.
    pub survivor_ratio: Option<usize>,
    /// At most 15, or 16 for "never by age".
    pub max_tenuring_threshold: Option<u8>,
    pub pretenure_size_threshold: Option<usize>,
    /// `-XX:MaxRAM`: stands in for the machine's memory.
    pub max_ram: Option<usize>,
    pub initial_ram_percentage: Option<f64>,
    /// Despite its name, the largest heap of a small machine.
    pub min_ram_percentage: Option<f64>,
    pub max_ram_percentage: Option<f64>,
    pub max_direct_memory_size: Option<usize>,
    pub metaspace_size: Option<usize>,
    pub max_metaspace_size: Option<usize>,
    pub min_metaspace_free_ratio: Option<usize>,
    pub max_metaspace_free_ratio: Option<usize>,
    /// `-XX:SoftRefLRUPolicyMSPerMB`.
    pub soft_reference_millis_per_megabyte: Option<u64>,
    /// `-XX:SoftMaxHeapSize`.
    pub soft_max_size: Option<usize>,
    /// `-XX:-UseCompressedOops`.
    pub wide_references: bool,
    /// `-XX:HeapBaseMinAddress`.
    pub lowest_address: Option<usize>,
    /// `-XX:+AlwaysPreTouch`.
    pub pretouches: bool,
    /// The HotSpot collector that was asked for, such as `G1`, and what that asks of Bromo's own.
    pub requested_collector: Option<&'static str>,
    pub aim: Aim,
    /// `-XX:MaxGCPauseMillis`.
    pub pause_goal: Option<std::time::Duration>,
    /// `-XX:ParallelGCThreads` and `-XX:ConcGCThreads`; at least 1.
    pub pause_threads: Option<usize>,
    pub background_threads: Option<usize>,
    /// `-XX:+ExplicitGCInvokesConcurrent`.
    pub explicit_gc_is_concurrent: bool,
    /// `-XX:+DisableExplicitGC`: `System.gc` does nothing.
    pub disable_explicit_gc: bool,
    /// `-Xnoclassgc` or `-XX:-ClassUnloading`.
    pub keep_classes: bool,
    /// Shell commands, separated by `;`, in which `%p` is the process id.
    pub on_out_of_memory: Option<String>,
    pub exit_on_out_of_memory: bool,
    pub crash_on_out_of_memory: bool,
    /// `-XX:-ExplainOutOfMemoryError`: do not say who holds the memory.
    pub quiet_out_of_memory: bool,
    pub scavenge_a_lot: bool,
    pub concurrent_a_lot: bool,
    pub verify_after_gc: bool,
}

/// What the collector is to be good at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aim {
    /// Throughput in a small heap, and short pauses in any other.
    #[default]
    Balance,
    /// Throughput, on one thread.
    Serial,
    Throughput,
    ShortPauses,
}

/// When methods are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `-Xint`: never.
    Interpreted,
    /// Once they are hot.
    Tiered,
    /// `-Xcomp`: at their first call.
    Eager,
}

#[derive(Clone, Debug, Default)]
pub struct JitOptions {
    pub deoptimize_a_lot: bool,
    /// `-XX:+RecheckAccesses`.
    pub rechecks_accesses: bool,
    /// `-XX:ShufflePasses`.
    pub shuffle_seed: Option<u64>,
    /// `-Xbatch`: a thread waits for the compilation that it asked for.
    pub batch: bool,
    /// `-XX:CompileThreshold`.
    pub threshold: Option<u32>,
    /// `-XX:CICompilerCount`; at least 1.
    pub threads: Option<usize>,
    /// `-XX:ReservedCodeCacheSize`, in bytes.
    pub code_cache_size: Option<usize>,
    pub commands: Vec<CompileCommand>,
    pub disabled_passes: Vec<String>,
    pub print_compilation: bool,
    pub perf_map: bool,
    /// `-XX:UseAVX`.
    pub avx_level: Option<u32>,
    /// `-XX:-UseSavedCode`, or its opposite.
    pub uses_saved_code: Option<bool>,
}

pub const CODE_CACHE_SIZES: RangeInclusive<usize> = 64 << 10..=2 << 30;

impl JitOptions {
    /// The default is HotSpot's.
    pub fn code_cache_bytes(&self) -> usize {
        self.code_cache_size.unwrap_or(240 << 20).clamp(*CODE_CACHE_SIZES.start(), *CODE_CACHE_SIZES.end())
    }

    /// Whether `-XX:DisablePass` has left it on.
    pub fn runs_pass(&self, name: &str) -> bool {
        !self.disabled_passes.iter().any(|disabled| disabled == name)
    }

    /// The size of the widest vectors that compiled code may use.
    pub fn vector_bytes(&self) -> usize {
        #[cfg(target_arch = "x86_64")]
        if self.avx_level.is_none_or(|level| level >= 2)
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
        {
            return 32;
        }
        16
    }

    /// Whether a command of this kind names the method.
    pub fn has_command(&self, kind: CommandKind, method: MethodName) -> bool {
        self.commands.iter().any(|command| command.kind == kind && command.pattern.matches(method))
    }

    /// Whether `exclude` and `compileonly` leave the method to the compiler.
    pub fn may_compile(&self, method: MethodName) -> bool {
        let restricted = self.commands.iter().any(|command| command.kind == CommandKind::CompileOnly);
        !self.has_command(CommandKind::Exclude, method)
            && (!restricted || self.has_command(CommandKind::CompileOnly, method))
    }
}

/// One `-XX:CompileCommand=KIND,PATTERN`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileCommand {
    pub kind: CommandKind,
    pub pattern: MethodPattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    Exclude,
    CompileOnly,
    DontInline,
    Inline,
    Print,
}

/// What a [`MethodPattern`] looks at. The class's name is in internal form.
#[derive(Clone, Copy)]
pub struct MethodName<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub descriptor: &'a str,
}

/// A set of methods: a class's name in internal form and a method's name, in which `*` is any run of characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodPattern {
    pub class: String,
    pub method: String,
    /// How their descriptors begin; empty for any.
    pub signature: String,
}

impl MethodPattern {
    /// Reads `Class.method` or `Class::method`, with dots or slashes in the package. A lone `*` is every method.
    /// A descriptor may follow, or the start of one.
    pub fn parse(text: &str) -> Option<MethodPattern> {
        let (text, signature) = text.split_at(text.find('(').unwrap_or(text.len()));
        let (class, method) =
            text.split_once("::").or_else(|| text.rsplit_once('.')).or((text == "*").then_some(("*", "*")))?;
        let is_name = |part: &str| !part.is_empty() && !part.contains([':', ',', ' ', '(', ')', ';', '[']);
        (is_name(class) && is_name(method) && !method.contains(['.', '/'])).then(|| MethodPattern {
            class: class.replace('.', "/"),
            method: method.to_owned(),
            signature: signature.replace('.', "/"),
        })
    }

    /// A name, with `*` for each character that a pattern cannot have.
    pub fn writable(name: &str) -> String {
        name.replace(|it: char| it.is_control() || ":, ();[".contains(it), "*")
    }

    pub fn matches(&self, method: MethodName) -> bool {
        wildcard_matches(&self.method, method.name)
            && wildcard_matches(&self.class, method.class)
            && method.descriptor.starts_with(&self.signature)
    }
}

/// As a user would write it.
impl std::fmt::Display for MethodPattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}{}", self.class.replace('/', "."), self.method, self.signature)
    }
}

fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_in_both_spellings() {
        let method = MethodName { class: "java/lang/String", name: "indexOf", descriptor: "(Ljava/lang/String;)I" };
        let check = |pattern: &str| MethodPattern::parse(pattern).unwrap().matches(method);
        assert!(check("*.indexOf(Ljava/lang/String;)I") && check("*::*(Ljava.lang.") && !check("*.indexOf(I)I"));
        for pattern in ["java.lang.String::indexOf", "java/lang/String.indexOf", "*String.index*", "j*l*g.*", "*"] {
            assert!(check(pattern), "{pattern}");
        }
        for pattern in ["String.indexOf", "*.index", "*.indexOf*f", "java.*.*x*x*"] {
            assert!(!check(pattern), "{pattern}");
        }
        for pattern in ["", "Main", "Main.", "::run", "A::b::c", "A(I)V"] {
            assert_eq!(MethodPattern::parse(pattern), None, "{pattern}");
        }
    }

    #[test]
    fn the_most_specific_assertion_rule_counts() {
        let rule = |scope, enabled| Assertion { scope, enabled };
        let assertions = vec![
            rule(AssertionScope::Class("a/b/On".into()), true),
            rule(AssertionScope::Package("a/b".into()), false),
            rule(AssertionScope::Package(String::new()), false),
            rule(AssertionScope::Default, false),
            rule(AssertionScope::Default, true),
        ];
        let options = Options { assertions, ..Options::default() };
        let expected = [("a/b/On", true), ("a/b/c/Off", false), ("a/bc/On", true), ("Off", false)];
        for (class, enabled) in expected {
            assert_eq!(options.assertion_status(class, false), enabled, "{class}");
        }
        assert!(!options.assertion_status("java/lang/String", true));
    }
}
