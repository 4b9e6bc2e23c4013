//! The flags of the tools that explain a run.

use bromo_runtime::options::{CommandKind, CompileCommand, Launch, Mode, Tracing};

use super::settings::Settings;
use super::{Result, suggestion, values, versus};
use crate::explain::{CommandLine, Driver, ReportFile, Rivalry};

const MOST_RUNS: usize = 100;

/// The flags that a driver acts on itself, and leaves out of the runs that it starts.
const DRIVER_FLAGS: [&str; 6] = ["-Xcompare", "-Xversus", "-Xbench", "-Xbisect", "-Xexplain", "-Xreport"];
const ONE_DRIVER: &str = "choose one of -Xcompare (with -Xversus), -Xbench and -Xbisect";

/// What follows the colon, if anything follows the flag's name.
fn value<'a>(rest: &'a str, form: &str) -> Result<Option<&'a str>> {
    match rest.strip_prefix(':') {
        None if rest.is_empty() => Ok(None),
        None => Err(format!("expected {form}")),
        value => Ok(value),
    }
}

fn required<'a>(rest: &'a str, form: &str) -> Result<&'a str> {
    value(rest, form)?.ok_or_else(|| format!("expected {form}"))
}

pub fn compare(settings: &mut Settings, rest: &str) -> Result {
    let runs =
        value(rest, "-Xcompare or -Xcompare:RUNS")?.map(|runs| values::number(runs, 1..=MOST_RUNS)).transpose()?;
    let rivalry = rivalry(settings)?;
    (rivalry.interprets, rivalry.rounds) = (true, runs);
    Ok(())
}

pub fn versus(settings: &mut Settings, rest: &str) -> Result {
    const FORM: &str = "-Xversus:'FLAGS', -Xversus:PATH/java or -Xversus:REPORT.json";
    let what = Some(required(rest, FORM)?.trim()).filter(|what| !what.is_empty());
    settings.versus.push(what.ok_or(format!("expected {FORM}"))?.into());
    rivalry(settings).map(drop)
}

fn rivalry(settings: &mut Settings) -> Result<&mut Rivalry> {
    match settings.tools.driver.get_or_insert_with(|| Driver::Compare(Rivalry::default())) {
        Driver::Compare(rivalry) => Ok(rivalry),
        _ => Err(ONE_DRIVER.into()),
    }
}

pub fn bench(settings: &mut Settings, rest: &str) -> Result {
    let pattern = values::method_pattern(required(rest, "-Xbench:Class.method")?)?;
    match settings.tools.driver.get_or_insert_with(|| Driver::Bench(Default::default())) {
        Driver::Bench(benchmarks) => benchmarks.patterns.push(pattern),
        _ => return Err(ONE_DRIVER.into()),
    }
    Ok(())
}

pub fn bisect(settings: &mut Settings, rest: &str) -> Result {
    match settings.tools.driver.get_or_insert(Driver::Bisect) {
        _ if !rest.is_empty() => Err("-Xbisect takes no value".into()),
        Driver::Bisect => Ok(()),
        _ => Err(ONE_DRIVER.into()),
    }
}

pub fn explain(settings: &mut Settings, rest: &str) -> Result {
    let pattern = value(rest, "-Xexplain or -Xexplain:Class.method")?.map(values::method_pattern).transpose()?;
    settings.tools.explain.get_or_insert_default().extend(pattern);
    Ok(())
}

pub fn report(settings: &mut Settings, rest: &str) -> Result {
    settings.tools.reports.push(ReportFile::new(required(rest, "-Xreport:FILE.html or -Xreport:FILE.json")?)?);
    Ok(())
}

pub fn source_path(settings: &mut Settings, path: &str) -> Result {
    settings.tools.source_path.extend(values::paths(path));
    Ok(())
}

pub fn own_packages(settings: &mut Settings, names: &str) -> Result {
    let names = names.split(',').map(|name| name.trim().trim_end_matches(['*', '.']).replace('.', "/"));
    settings.tools.own_packages.extend(names.filter(|name| !name.is_empty()));
    Ok(())
}

pub fn trace(settings: &mut Settings, rest: &str) -> Result {
    let mut parts = required(rest, "-Xtrace:Class.method")?.split(',').map(str::trim);
    let pattern = values::method_pattern(parts.next().unwrap_or_default())?;
    let (mut lines, mut limit) = (None::<Vec<_>>, u64::MAX);
    for part in parts {
        match part.split_once('=').unwrap_or((part, "")) {
            ("calls", "") => _ = lines.get_or_insert_default(),
            ("lines", range) => lines.get_or_insert_default().push(line_range(range)?),
            // As in `lines=3,7-9`.
            (range, "") if let (Some(lines), Ok(range)) = (&mut lines, line_range(range)) => lines.push(range),
            ("limit", count) => limit = values::number(count, 1..=u32::MAX.into())?,
            (other, _) => {
                let hint = suggestion(other, ["calls", "lines", "limit"], "");
                return Err(format!("expected calls, lines=FIRST-LAST or limit=LINES after the pattern.{hint}"));
            }
        }
    }
    settings.options.jit.commands.push(CompileCommand { kind: CommandKind::Exclude, pattern: pattern.clone() });
    settings.options.traced.push(Tracing { pattern, lines: lines.unwrap_or(vec![0..=u16::MAX]), limit });
    Ok(())
}

fn line_range(text: &str) -> Result<std::ops::RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.parse().and_then(|first| Ok(first..=last.parse()?)).ok().filter(|range| !range.is_empty());
    range.ok_or("expected a line or a range of them, as in lines=12-20".into())
}

/// Keeps the command for a driver to run again. `words` are all those before the program's arguments.
pub fn finish(settings: &mut Settings, words: Vec<String>) -> Result {
    let (tools, options) = (&mut settings.tools, &settings.options);
    let Some(driver) = &mut tools.driver else { return Ok(()) };
    let name = match driver {
        Driver::Compare(Rivalry { interprets: true, .. }) => "-Xcompare",
        Driver::Compare(_) => "-Xversus",
        Driver::Bench(_) => "-Xbench",
        Driver::Bisect => "-Xbisect",
    };
    let given = |name: &str| words.iter().filter(|word| word.starts_with(name)).count();
    let refusals = [
        (
            given(name) == 0 || given("-Xversus") < settings.versus.len(),
            "belongs on the command line, not in a variable",
        ),
        (
            options.mode == Mode::Interpreted && name != "-Xversus",
            "needs the compiler, and makes its own run with -Xint",
        ),
        (!options.traced.is_empty(), "cannot be combined with -Xtrace"),
        (
            name == "-Xbisect" && (tools.explain.is_some() || !tools.reports.is_empty()),
            "cannot be combined with -Xexplain or -Xreport",
        ),
        (name == "-Xbench" && matches!(options.launch, Launch::Module(_)), "needs the classes on the class path"),
    ];
    if let Some((_, refusal)) = refusals.iter().find(|(applies, _)| *applies) {
        return Err(format!("{name} {refusal}"));
    }
    let command = CommandLine { java: None, words, arguments: options.arguments.clone() };
    tools.command = command.without(|word| DRIVER_FLAGS.iter().any(|flag| word.starts_with(flag)));
    match driver {
        Driver::Compare(rivalry) => {
            for what in std::mem::take(&mut settings.versus) {
                let rival = versus::read(&what, &tools.command, options);
                rivalry.rivals.push((what.clone(), rival.map_err(|cause| format!("-Xversus:{what}: {cause}"))?));
            }
        }
        Driver::Bench(benchmarks) => {
            tools.command.words = versus::split(&tools.command.words, &options.launch).0;
            benchmarks.class_path = options.class_path.clone().unwrap_or(".".into());
            benchmarks.source_file = match &options.launch {
                Launch::Source(file) => Some(file.clone()),
                Launch::Class(file) if file.ends_with(".java") => return Err(format!("there is no file {file}")),
                Launch::Jar(file) if !std::path::Path::new(file).is_file() => {
                    return Err(format!("there is no file {file}"));
                }
                _ => None,
            };
        }
        Driver::Bisect => {}
    }
    Ok(())
}
