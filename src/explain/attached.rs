//! `jcmd PID Bromo.explain` and `Bromo.report`: the next few seconds of a process that was started with no flag.
//!
//! Its machine code has no map from addresses to lines, and the compiler's decisions are long gone. So a short census
//! first finds the hot code, which is compiled again while it goes on running. Only then does the recording start.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bromo_runtime::jdk::commands::{self, Access, Arguments, Command, Kind, Parameter};
use bromo_runtime::object::{JResult, compiled};
use bromo_runtime::options::MethodPattern;
use bromo_runtime::thread::Thread;
use bromo_runtime::{hooks, log, sampling};

use super::profile::Profile;
use super::recorder::{RECORDER, Recording};
use super::report::{Report, milliseconds, totals};
use super::{ReportFile, Result, account};

const USUAL_SECONDS: f64 = 5.0;
const MOST_SECONDS: f64 = 3600.0;
const CENSUS: Duration = Duration::from_millis(400);
const MOST_RECOMPILED: usize = 40;
const LONGEST_RECOMPILING: Duration = Duration::from_secs(3);
/// For the loops that were running to find their way into the new code.
const SETTLING: Duration = Duration::from_millis(50);

const IMPACT: &str = "Low: the hottest methods are compiled again, and threads are sampled";
const DURATION: Parameter =
    Parameter::option("duration", Kind::Text, "How long to record, as in 10s or 2m; 5s by default");

static COMMANDS: [Command; 2] = [
    Command {
        name: "Bromo.explain",
        description: "Says where the next few seconds' time, memory and waiting go, as -Xexplain does.",
        impact: IMPACT,
        access: Access::Attached,
        parameters: &[Parameter::optional("pattern", "Class.method, for all about those methods alone"), DURATION],
        run: |t, arguments| answer(t, explain(t, arguments)),
    },
    Command {
        name: "Bromo.report",
        description: "Writes a page or JSON of the next few seconds, as -Xreport does.",
        impact: IMPACT,
        access: Access::Attached,
        parameters: &[
            Parameter::optional(
                "filename",
                "A .html or .json file, from the program's working folder; bromo-PID.html by default",
            ),
            DURATION,
        ],
        run: |t, arguments| answer(t, report(t, arguments)),
    },
];

pub fn offer_commands() {
    COMMANDS.iter().for_each(commands::add);
}

fn answer(t: &Thread, outcome: Result<String>) -> JResult<String> {
    outcome.map_err(|message| t.throw("java/lang/IllegalArgumentException", message))
}

fn explain(t: &'static Thread, arguments: &Arguments) -> Result<String> {
    let parse = |text| MethodPattern::parse(text).ok_or(format!("{text}: expected Class.method, or duration=10s"));
    let patterns = Vec::from_iter(arguments.text("pattern").map(parse).transpose()?);
    let report = record(t, duration(arguments)?, &patterns, false)?;
    Ok(account::render(&report, &patterns).trim_start().into())
}

fn report(t: &'static Thread, arguments: &Arguments) -> Result<String> {
    let name = arguments.text("filename").unwrap_or("bromo-%p.html").replace("%p", &std::process::id().to_string());
    let (file, duration) = (ReportFile::new(&name).map_err(|cause| format!("{name}: {cause}"))?, duration(arguments)?);
    t.blocking(|| file.check())?;
    let report = record(t, duration, &[], true)?;
    t.blocking(|| file.write(&report))?;
    Ok(format!("Wrote {}\n", std::path::absolute(&file.path).unwrap_or(file.path).display()))
}

fn duration(arguments: &Arguments) -> Result<Duration> {
    let read = |text: &str| {
        let with_unit = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("", 1.0)].into_iter();
        with_unit.filter_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds)).next()
    };
    let seconds = arguments.text("duration").map_or(Some(USUAL_SECONDS), |text| read(&text.to_lowercase()));
    let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= MOST_SECONDS);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected a duration such as 500ms, 10s or 2m, of at most an hour".into())
}

fn record(t: &'static Thread, duration: Duration, patterns: &[MethodPattern], wants_listings: bool) -> Result<Report> {
    let mut profile = Profile::default();
    (profile.ignored_thread, profile.census) = (Some(t.activity.os_id.load(Relaxed)), Some(Default::default()));
    // Until the real start, every moment counts as that start.
    profile.report.attached_ms = Some(f64::MAX);
    if !RECORDER.begin(profile, wants_listings) {
        return Err("this process is being recorded already, for -Xexplain or -Xreport".into());
    }
    sample(t, CENSUS);
    let census = RECORDER.drained().as_mut().and_then(|it| it.profile.census.take()).unwrap_or_default();
    let hottest = totals(census.into_iter().map(|(method, count)| (method, count.into())));
    compile_again(t, &hottest.into_iter().take(MOST_RECOMPILED).map(|(method, _)| method).collect::<Vec<_>>());

    if let Some(Recording { profile: Profile { report, .. }, decisions }) = &mut *RECORDER.drained() {
        (report.attached_ms, report.started_ms) = (Some(milliseconds(log::uptime())), Some(0.0));
        (report.reached_main, report.collecting_ms, report.compiling_ms) = (true, 0.0, 0.0);
        report.collections.clear();
        report.concurrent_cycles.clear();
        report.deoptimizations.clear();
        decisions.forget_deoptimizations();
    }
    sample(t, duration);
    t.blocking(|| RECORDER.finish(patterns, drop)).ok_or("the recording was lost".into())
}

fn sample(t: &Thread, duration: Duration) {
    sampling::start(Some(t), &RECORDER);
    let start = Instant::now();
    t.blocking(|| RECORDER.sample_until(|| start.elapsed() >= duration));
    sampling::stop(t);
}

/// Code may be freed at any safepoint, so it is known here by its address, as the `methods` are.
fn compile_again(t: &'static Thread, methods: &[usize]) {
    let mut starts = Vec::new();
    compiled::for_each(|code| starts.extend(methods.contains(&code.method.address()).then_some(code.range.start)));
    let in_use = |&start: &usize| compiled::containing(start + 1).filter(|code| !code.retired.load(Relaxed));
    let Some(compiler) = hooks::COMPILER.get() else { return };
    starts.iter().filter_map(in_use).for_each(|old| compiler.replace(t, old));
    let start = Instant::now();
    loop {
        let is_done = starts.iter().filter_map(in_use).next().is_none() || start.elapsed() > LONGEST_RECOMPILING;
        t.blocking(|| std::thread::sleep(SETTLING));
        if is_done {
            break;
        }
    }
}
