//! `-Xbench`: timing methods one at a time. `BromoBench.java` does the calling, in fresh processes.

mod harness;
pub mod screen;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use bromo_runtime::options::MethodPattern;

use super::report::{Benchmark, CallTimes, Interval, Report, SCHEMA_VERSION, milliseconds};
use super::statistics::{median, typical};
use super::{Result, Tools, account, tell};
use crate::jit::events::Decision;
use harness::{Harness, Subject, Timing};

const CONFIDENCE: f64 = 0.95;
const COMPILED_PROCESSES: usize = 5;
const INTERPRETED_PROCESSES: usize = 3;
/// After this long in one mode, two processes are enough.
const PATIENCE: Duration = Duration::from_secs(10);
/// A call that takes longer has not been folded away, even on a busy machine, so the compiler need not be asked.
const SLOWEST_FOLDED_NS: f64 = 200.0;

/// What the command line asks to time.
#[derive(Default)]
pub struct Benchmarks {
    pub patterns: Vec<MethodPattern>,
    pub class_path: String,
    /// To be compiled first.
    pub source_file: Option<String>,
}

pub fn run(tools: &Tools, wanted: &Benchmarks) -> Result<ExitCode> {
    let (start, mut harness) = (Instant::now(), Harness::new(&tools.command, wanted)?);
    let (mut benchmarks, mut accounts) = (Vec::new(), String::new());
    for subject in harness.subjects(&wanted.patterns)? {
        let mut benchmark = Benchmark { name: subject.to_string(), ..Benchmark::default() };
        benchmark.failure = measure(&mut harness, &subject, &mut benchmark).err();
        let is_suspect = benchmark.compiled.as_ref().is_some_and(|it| it.call_ns.estimate < SLOWEST_FOLDED_NS);
        if benchmark.failure.is_none()
            && (is_suspect || tools.explain.is_some())
            && let Some(report) = harness.profile(&subject)
        {
            benchmark.is_folded = is_folded(&report, &subject);
            accounts.extend(tools.explain.as_ref().map(|_| account::render(&report, &[subject.pattern()])));
        }
        if harness.runner.interruption().is_some() {
            break;
        }
        benchmarks.push(benchmark);
    }
    let _ = io::stdout().write_all(screen::render(&benchmarks, tools.command.kind_of_start()).as_bytes());
    tell(&accounts);
    let has_failed = benchmarks.iter().any(|benchmark| benchmark.failure.is_some());
    let status = harness.runner.interruption().unwrap_or(has_failed.into());
    let patterns: Vec<String> = wanted.patterns.iter().map(|pattern| format!("-Xbench:{pattern}")).collect();
    tools.write_reports(&Report {
        schema_version: SCHEMA_VERSION,
        program: patterns.join(" "),
        status: status.into(),
        duration_ms: milliseconds(start.elapsed()),
        benchmarks,
        ..Report::default()
    })?;
    Ok(status.into())
}

fn measure(harness: &mut Harness, subject: &Subject, benchmark: &mut Benchmark) -> Result {
    let compiled = benchmark.compiled.insert(time(harness, subject, false)?);
    // A time that keeps changing is nothing to compare with.
    if compiled.has_settled {
        let interpreted = benchmark.interpreted.insert(time(harness, subject, true)?);
        benchmark.speed_up = Some(interpreted.call_ns.estimate / compiled.call_ns.estimate);
    }
    Ok(())
}

fn time(harness: &mut Harness, subject: &Subject, interprets: bool) -> Result<CallTimes> {
    let (start, mut timings) = (Instant::now(), Vec::<Timing>::new());
    let most = if interprets { INTERPRETED_PROCESSES } else { COMPILED_PROCESSES };
    // On a busy machine, one process may fail to settle by chance.
    let has_settled = |timings: &[Timing]| timings.iter().filter(|it| !it.has_settled).count() < 2;
    while timings.len() < 2 || timings.len() < most && has_settled(&timings) && start.elapsed() < PATIENCE {
        timings.push(harness.time(subject, interprets, timings.len() + 1)?);
    }
    let middle = |figure: fn(&Timing) -> f64| median(timings.iter().map(figure)).unwrap_or(0.0);
    let processes_ns: Vec<f64> = timings.iter().map(|it| it.nanoseconds).collect();
    let call_ns: Interval = typical(&processes_ns, CONFIDENCE).ok_or("it gave no time")?;
    let (bytes, warm_up_calls) = (middle(|it| it.bytes), middle(|it| it.warm_up_calls) as u64);
    Ok(CallTimes { processes_ns, call_ns, bytes, warm_up_calls, has_settled: has_settled(&timings) })
}

fn is_folded(report: &Report, subject: &Subject) -> bool {
    let (pattern, words) = (subject.pattern(), Decision::Folded.to_string());
    let lines = report.methods.iter().filter(|method| method.matches(&pattern)).flat_map(|method| &method.lines);
    lines.flat_map(|line| &line.notes).any(|note| note.text == words)
}
