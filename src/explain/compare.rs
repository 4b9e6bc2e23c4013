//! `-Xcompare`: the same program interpreted and tiered, in fresh processes, timed and checked.

use std::fs;
use std::io::{self, Write};
use std::process::ExitCode;

use super::report::{self, ComparedMethod, Comparison, ModeTimes, Report, Verdict, milliseconds};
use super::runs::{CommandLine, Ending, Run, Runner};
use super::words::{count, duration, printable, shortened};
use super::{Result, Tools};

const MOST_METHODS: usize = 8;
const MOST_NAME_CHARACTERS: usize = 60;

struct Mode {
    name: &'static str,
    command: CommandLine,
    runs: Vec<(Run, Report)>,
}

pub fn run(tools: &Tools, runs: usize) -> Result<ExitCode> {
    let mut runner = Runner::new()?;
    let mut tiered = Mode { name: "tiered", command: tools.command.with(&recording_flags(tools)), runs: Vec::new() };
    let interpreted = tools.command.interpreted().with(&["-XX:-ReportListings"]);
    let mut interpreted = Mode { name: "interpreted", command: interpreted, runs: Vec::new() };
    // Taking turns spreads the machine's moods over both modes.
    for round in 1..=runs.max(2) {
        // After a single run of each, only a second tells a fault from a program that varies.
        if round > runs && judge(&interpreted, &tiered)?.0 == Verdict::Identical {
            break;
        }
        for mode in [&mut tiered, &mut interpreted] {
            if runner.interruption().is_none() {
                mode.run(&mut runner, &format!("Run {round} of {}, {}", runs.max(round), mode.name))?;
            }
        }
        if runner.interruption().is_some() {
            break;
        }
    }
    let (Some(slow), Some(fast)) = (interpreted.median(), tiered.median()) else {
        super::tell("Interrupted before the program had run in both modes.\n");
        tiered.runs.last().map_or(Ok(()), |(_, report)| tools.deliver(report))?;
        return Ok(runner.interruption().unwrap_or(1).into());
    };
    let (verdict, finding) = match runner.interruption() {
        Some(_) => (Verdict::Interrupted, "interrupted: the last run was cut short, so output was not compared".into()),
        None => judge(&interpreted, &tiered)?,
    };
    let methods = hottest(&interpreted.runs[slow].1, &tiered.runs[fast].1);
    let times = [interpreted.times(slow), tiered.times(fast)];
    let speed_up = times[0].median_ms / times[1].median_ms;
    let [interpreted, tiered_times] = times;
    let mut report = tiered.runs.swap_remove(fast).1;
    let comparison = Comparison { verdict, finding, speed_up, interpreted, tiered: tiered_times, methods };
    let _ = io::stdout().write_all(screen(&report.program, &comparison).as_bytes());
    report.comparison = Some(comparison);
    tools.deliver(&report)?;
    Ok(ExitCode::from(runner.interruption().unwrap_or(match verdict {
        Verdict::Identical => 0,
        Verdict::NotRepeatable => 2,
        Verdict::Different | Verdict::Interrupted => 1,
    })))
}

/// A tiered run's report is the one that the user gets, so it must hold what the user asked for.
fn recording_flags(tools: &Tools) -> Vec<String> {
    let patterns = tools.explain.iter().flatten().map(|it| format!("-Xexplain:{}::{}", it.class, it.method));
    patterns.chain(tools.reports.is_empty().then(|| "-XX:-ReportListings".into())).collect()
}

impl Mode {
    fn run(&mut self, runner: &mut Runner, activity: &str) -> Result {
        let file = runner.scratch_file("run.json");
        let run = runner.run(&self.command.with(&[format!("-Xreport:{}", file.display())]), &|| false, activity)?;
        let report = match fs::read(file).ok().and_then(|text| serde_json::from_slice::<Report>(&text).ok()) {
            Some(report) if report.reached_main || runner.interruption().is_some() => report,
            // A crash leaves no report, and is a result like any other.
            None if !matches!(run.ending, Ending::Exited(0 | 1)) => Report {
                schema_version: report::SCHEMA_VERSION,
                duration_ms: milliseconds(run.time),
                ..Report::default()
            },
            _ => {
                return Err(format!(
                    "there is nothing to compare, since no main method ran:\n{}",
                    run.errors().trim_end()
                ));
            }
        };
        // A run that was cut short is worth showing only if there is no other.
        if runner.interruption().is_none() || self.runs.is_empty() {
            self.runs.push((run, report));
        }
        Ok(())
    }

    /// The index of the median run; of two, the faster.
    fn median(&self) -> Option<usize> {
        let mut order: Vec<usize> = (0..self.runs.len()).collect();
        order.sort_by(|&a, &b| self.runs[a].1.duration_ms.total_cmp(&self.runs[b].1.duration_ms));
        order.get(order.len().checked_sub(1)? / 2).copied()
    }

    fn times(&self, median: usize) -> ModeTimes {
        let Report { duration_ms, started_ms, warm_up_ms, compiling_ms, collecting_ms, .. } = self.runs[median].1;
        let runs_ms = self.runs.iter().map(|(_, report)| report.duration_ms).collect();
        ModeTimes { runs_ms, median_ms: duration_ms, started_ms, warm_up_ms, compiling_ms, collecting_ms }
    }

    /// The first run that differs from `expected`, with the difference in words.
    fn first_unlike(&self, expected: &Run, expected_name: &str) -> Result<Option<(&Run, String)>> {
        for (number, (run, _)) in (1..).zip(&self.runs) {
            if let Some(difference) = expected.difference(run)? {
                return Ok(Some((run, difference.describe([expected_name, &format!("{} run {number}", self.name)]))));
            }
        }
        Ok(None)
    }
}

fn judge(interpreted: &Mode, tiered: &Mode) -> Result<(Verdict, String)> {
    let (first, name) = (&interpreted.runs[0].0, "interpreted run 1");
    let with_errors = |text: String, run: &Run| match run.errors() {
        errors if run.ending == Ending::Exited(0) || errors.is_empty() => text,
        errors => format!("{text}\nStandard error began:\n{}", errors.trim_end()),
    };
    Ok(if let Some((_, difference)) = interpreted.first_unlike(first, name)? {
        (Verdict::NotRepeatable, format!("not repeatable: the program differs from itself {difference}"))
    } else if let Some((run, difference)) = tiered.first_unlike(first, name)? {
        let advice = match tiered.first_unlike(&tiered.runs[0].0, "")? {
            Some(_) => "The tiered runs are not repeatable either, so the program may depend on time or on a race.",
            None => "-Xbisect in place of -Xcompare finds the method and the pass responsible.",
        };
        (Verdict::Different, with_errors(format!("different {difference}"), run) + "\n" + advice)
    } else {
        (
            Verdict::Identical,
            with_errors(format!("identical in every run (standard output, and {})", first.ending), first),
        )
    })
}

/// The user's methods that take the largest share of the time in either mode.
fn hottest(interpreted: &Report, tiered: &Report) -> Vec<ComparedMethod> {
    let time = |report: &Report, name: &str| {
        let named = report.methods.iter().filter(|method| method.own_ms > 0.0 && method.full_name() == name);
        named.fold(0.0, |sum, method| sum + method.own_ms)
    };
    let names = [interpreted, tiered].into_iter();
    let names = names.flat_map(|report| report.hot_methods(true).into_iter().map(|it| report.methods[it].full_name()));
    let mut methods: Vec<ComparedMethod> = Vec::new();
    for name in names {
        if methods.iter().all(|known| known.name != name) {
            methods.push(ComparedMethod {
                interpreted_ms: time(interpreted, &name),
                tiered_ms: time(tiered, &name),
                name,
            });
        }
    }
    let share = |method: &ComparedMethod| interpreted.share(method.interpreted_ms).max(tiered.share(method.tiered_ms));
    methods.sort_by(|a, b| share(b).total_cmp(&share(a)));
    methods.truncate(MOST_METHODS);
    methods
}

fn screen(program: &str, comparison: &Comparison) -> String {
    let modes = [&comparison.interpreted, &comparison.tiered];
    let row = |label: &str, cell: &dyn Fn(&ModeTimes) -> Option<String>| {
        let [slow, fast] = modes.map(|mode| cell(mode).unwrap_or("-".into()));
        [label.into(), slow, fast, String::new()]
    };
    let heading = |label: &str| [label, "interpreted", "tiered", "speed-up"].map(String::from);
    let ratio =
        |slow: f64, fast: f64| if slow > 0.0 && fast > 0.0 { format!("{:.1}x", slow / fast) } else { "-".into() };
    let spread = |mode: &ModeTimes| {
        let (least, most) =
            (mode.runs_ms.iter().copied().reduce(f64::min)?, mode.runs_ms.iter().copied().reduce(f64::max)?);
        (mode.runs_ms.len() > 1).then(|| format!("{} to {}", duration(least), duration(most)))
    };
    let mut rows = vec![
        heading(""),
        row(&format!("Time (median of {})", count(modes[1].runs_ms.len(), "run")), &|mode| {
            Some(duration(mode.median_ms))
        }),
        row("  spread", &spread),
        row("  starting up", &|mode| mode.started_ms.map(duration)),
        row("  warming up", &|mode| mode.warm_up_ms.map(duration)),
        row("  compiling", &|mode| (mode.compiling_ms > 0.0).then(|| duration(mode.compiling_ms))),
        row("  collecting", &|mode| Some(duration(mode.collecting_ms))),
    ];
    rows[1][3] = ratio(modes[0].median_ms, modes[1].median_ms);
    if !comparison.methods.is_empty() {
        rows.extend([Default::default(), ["Hottest methods", "", "", ""].map(String::from)]);
    }
    rows.extend(comparison.methods.iter().map(|ComparedMethod { name, interpreted_ms: slow, tiered_ms: fast }| {
        let name = format!("  {}", shortened(&printable(name), MOST_NAME_CHARACTERS));
        [name, duration(*slow), duration(*fast), ratio(*slow, *fast)]
    }));
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |[label, slow, fast, ratio]: &[String; 4]| format!("{label:a$}   {slow:>b$}   {fast:>c$}   {ratio:>d$}");
    let table: String = rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect();
    format!("{}\n\n{table}\nOutput: {}\n", shortened(&printable(program), 100), comparison.finding)
}
