//! What the flags add up to, and the checks that need all of them.

use std::path::{Path, PathBuf};

use bromo_runtime::log::Output;
use bromo_runtime::options::{Aim, HeapOptions, Launch, Options, Stream};

use super::{Result, flags, logging};
use crate::explain::{Driver, Tools};

/// The smallest heap in which the class library can boot.
const MIN_HEAP_SIZE: usize = 2 << 20;

pub const ONLY_FOR_LAUNCHER: &str =
    "an embedded VM takes only the VM's flags: no program, and none such as -version, --help or -Xcompare";

/// The percentages that the `RAMFraction` flags come to. A `RAMPercentage` flag overrides each, wherever it stands.
#[derive(Default)]
pub struct Fractions {
    pub initial: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub tools: Tools,
    /// The values of `-Xversus`, which mean something only beside the whole command.
    pub versus: Vec<String>,
    pub logs: Vec<Output>,
    /// These add to `logs` only at the end, because a later flag may switch them off.
    pub print_gc: bool,
    pub print_gc_details: bool,
    /// Lines for standard error that do not stop the launch.
    pub notes: Vec<String>,
    /// More such lines, which `-XX:-PrintWarnings` omits.
    pub warnings: Vec<String>,
    pub omits_warnings: bool,
    /// `-XX:CompileCommand=quiet`.
    pub omits_echo: bool,
    /// The flags that ask for something which will not come. They share one warning.
    pub unmet: Vec<String>,
    /// The answer to a flag such as `--help`.
    pub text_to_print: Option<String>,
    pub full_version: Option<Stream>,
    pub home_to_make: Option<PathBuf>,
    /// The program, or a request such as `-version` that stands in its place. It ends the flags.
    pub launch: Option<Launch>,
    /// A request such as `--list-modules`, which more flags may follow.
    pub query: Option<Launch>,
    /// The flags are those of `JNI_CreateJavaVM`.
    pub is_for_host: bool,
    pub expects_jar: bool,
    pub expects_source: bool,
    pub argument_files_disabled: bool,
    /// Complaints about unknown flags, kept because `-XX:+IgnoreUnrecognizedVMOptions` may come after them.
    pub unrecognized: Vec<String>,
    pub ignore_unrecognized: bool,
    pub collectors: Vec<&'static str>,
    pub fractions: Fractions,
    /// `-XX:MinHeapSize`.
    pub least_heap_size: Option<usize>,
    /// `-XX:-StackTraceInThrowable`.
    pub omits_traces: bool,
    /// How many files of flags are being read, one within another.
    pub open_files: usize,
}

impl Settings {
    pub fn ends_flags(&self) -> bool {
        self.launch.is_some() || self.needs_no_vm()
    }

    pub fn needs_no_vm(&self) -> bool {
        self.text_to_print.is_some() || self.full_version.is_some() || self.home_to_make.is_some()
    }

    pub fn leave_unmet(&mut self, flag: String) {
        if !self.unmet.contains(&flag) {
            self.unmet.push(flag);
        }
    }

    pub fn set_property(&mut self, key: &str, value: &str) {
        self.options.properties.push((key.into(), value.into()));
    }

    /// Sets the first unused one of `PREFIX0`, `PREFIX1`, ...: how the JDK receives a flag that may be repeated.
    pub fn add_numbered_property(&mut self, prefix: &str, value: &str) {
        let count = self.options.properties.iter().filter(|(key, _)| key.starts_with(prefix)).count();
        self.set_property(&format!("{prefix}{count}"), value);
    }

    /// Takes the first word that is not a flag as the program.
    pub fn name_program(&mut self, name: String) {
        self.launch = Some(if self.expects_jar {
            Launch::Jar(name)
        } else if self.expects_source || (name.ends_with(".java") && Path::new(&name).exists()) {
            Launch::Source(name)
        } else {
            Launch::Class(name)
        });
    }

    pub fn take_launch(&mut self) -> Result<Launch> {
        let needs_none = matches!(self.tools.driver, Some(Driver::Bench(_))) && !self.expects_jar;
        let program = self.launch.take().or(needs_none.then_some(Launch::Nothing));
        if self.is_for_host {
            return program.or(self.query.take()).map_or(Ok(Launch::Nothing), |_| Err(ONLY_FOR_LAUNCHER.into()));
        }
        let missing = || format!("no program to run.\n\n{}", flags::HELP.trim_end());
        match (self.query.take().or(program), self.unrecognized.first()) {
            (Some(launch), _) => Ok(launch),
            (_, Some(complaint)) if !self.ignore_unrecognized => Err(complaint.clone()),
            _ if self.expects_jar => Err("-jar needs the name of a jar file".into()),
            _ if self.options.agents.is_empty() || self.tools.driver.is_some() => Err(missing()),
            // As in `-agentlib:jdwp=help`.
            _ => Ok(Launch::Refusal(missing())),
        }
    }

    pub fn finish(&mut self, launch: Launch) -> Result {
        if !self.ignore_unrecognized && !self.unrecognized.is_empty() {
            return Err(self.unrecognized.swap_remove(0));
        }
        if let [first, second, ..] = self.collectors[..] {
            return Err(format!("-XX:+Use{first}GC and -XX:+Use{second}GC contradict each other"));
        }
        self.options.heap.requested_collector = self.collectors.pop();
        self.options.heap.aim = match self.options.heap.requested_collector {
            None => Aim::Balance,
            Some("Serial" | "Epsilon") => Aim::Serial,
            Some("Parallel") => Aim::Throughput,
            Some(_) => Aim::ShortPauses,
        };
        self.options.heap.concurrent_a_lot &= matches!(self.options.heap.aim, Aim::Balance | Aim::ShortPauses);
        self.reconcile_sizes();
        check_sizes(&self.options.heap)?;
        if self.omits_traces {
            self.options.max_stack_trace_depth = 0;
        }
        if !self.unmet.is_empty() {
            self.warnings.push(format!("Bromo runs without what these flags ask for: {}", self.unmet.join(" ")));
        }
        if !self.omits_warnings {
            self.notes.extend(self.warnings.iter().map(|warning| format!("Warning: {warning}")));
        }
        if self.print_gc || self.print_gc_details {
            logging::print(self, if self.print_gc_details { logging::GC_DETAILS } else { &["gc"] });
        }
        if self.options.tools.serves_jmx {
            self.add_numbered_property("jdk.module.addmods.", "jdk.management.agent");
        }
        if !self.is_for_host {
            self.describe_launch(&launch);
        }
        self.options.launch = launch;
        Ok(())
    }

    /// Where sizes disagree and HotSpot starts all the same, one of them gives way.
    fn reconcile_sizes(&mut self) {
        let heap = &mut self.options.heap;
        heap.initial_ram_percentage = heap.initial_ram_percentage.or(self.fractions.initial);
        heap.min_ram_percentage = heap.min_ram_percentage.or(self.fractions.min);
        heap.max_ram_percentage = heap.max_ram_percentage.or(self.fractions.max);
        heap.initial_size = heap.initial_size.or(self.least_heap_size);
        if heap.new_size.zip(heap.max_new_size).is_some_and(|(least, most)| least > most) {
            heap.max_new_size = heap.new_size;
            self.warnings.push("-XX:MaxNewSize is raised to -XX:NewSize".into());
        }
        if let Some(whole) = heap.max_size.filter(|&whole| heap.new_size >= Some(whole)) {
            (heap.new_size, heap.max_new_size) = (Some(whole / 2), Some(whole / 2));
            self.warnings.push("the young generation (-Xmn) would fill the heap (-Xmx), and gets half of it".into());
        }
    }

    /// Sets the class path and the properties that depend on how the program is started.
    fn describe_launch(&mut self, launch: &Launch) {
        let mut command = match launch {
            Launch::Class(name) => {
                self.options.class_path.get_or_insert_with(|| ".".into());
                name.clone()
            }
            Launch::Jar(path) => self.options.class_path.insert(path.clone()).clone(),
            Launch::Module(name) => {
                self.set_property("jdk.module.main", name.split_once('/').map_or(name, |(module, _)| module));
                name.clone()
            }
            Launch::Source(path) => {
                self.add_numbered_property("jdk.module.addmods.", "ALL-DEFAULT");
                self.options.vm_arguments.push("--add-modules=ALL-DEFAULT".into());
                format!("jdk.compiler/com.sun.tools.javac.launcher.Main {path}")
            }
            Launch::Version(_)
            | Launch::ListModules
            | Launch::DescribeModule(_)
            | Launch::Refusal(_)
            | Launch::Nothing => String::new(),
        };
        for argument in &self.options.arguments {
            command.push(' ');
            command.push_str(&argument.to_string_lossy());
        }
        self.set_property("sun.java.command", &command);
        self.set_property("sun.java.launcher", "SUN_STANDARD");
    }
}

fn check_sizes(heap: &HeapOptions) -> Result {
    let exceeds = |low: Option<usize>, high: Option<usize>| low.zip(high).is_some_and(|(low, high)| low > high);
    let problems = [
        (exceeds(Some(MIN_HEAP_SIZE), heap.max_size), "the maximum heap size (-Xmx) is too small; the least is 2m"),
        (exceeds(heap.initial_size, heap.max_size), "the initial heap size (-Xms) is larger than the maximum (-Xmx)"),
        (
            exceeds(heap.min_metaspace_free_ratio, heap.max_metaspace_free_ratio),
            "-XX:MinMetaspaceFreeRatio is larger than -XX:MaxMetaspaceFreeRatio",
        ),
    ];
    problems.into_iter().find(|&(found, _)| found).map_or(Ok(()), |(_, problem)| Err(problem.into()))
}
