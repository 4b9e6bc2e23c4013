//! The flags of the tools that explain a run.

use bromo_runtime::options::{CommandKind, CompileCommand, Mode};

use super::settings::Settings;
use super::{Result, values};
use crate::explain::{CommandLine, Driver, ReportFile};

const DEFAULT_RUNS: usize = 3;
const MOST_RUNS: usize = 100;

/// The flags that a driver acts on itself, and leaves out of the runs that it starts.
const DRIVER_FLAGS: [&str; 4] = ["-Xcompare", "-Xbisect", "-Xexplain", "-Xreport"];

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
    let runs = value(rest, "-Xcompare or -Xcompare:RUNS")?;
    drive(
        settings,
        Driver::Compare { runs: runs.map_or(Ok(DEFAULT_RUNS), |runs| values::number(runs, 1..=MOST_RUNS))? },
    )
}

pub fn bisect(settings: &mut Settings, rest: &str) -> Result {
    if rest.is_empty() { drive(settings, Driver::Bisect) } else { Err("-Xbisect takes no value".into()) }
}

fn drive(settings: &mut Settings, driver: Driver) -> Result {
    match settings.tools.driver.replace(driver) {
        Some(earlier) if (earlier == Driver::Bisect) != (driver == Driver::Bisect) => {
            Err("choose one of -Xcompare and -Xbisect".into())
        }
        _ => Ok(()),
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

pub fn trace(settings: &mut Settings, rest: &str) -> Result {
    let pattern = values::method_pattern(required(rest, "-Xtrace:Class.method")?)?;
    settings.options.jit.commands.push(CompileCommand { kind: CommandKind::Exclude, pattern: pattern.clone() });
    settings.options.traced.push(pattern);
    Ok(())
}

/// Keeps the command for a driver to run again. `words` are all those before the program's arguments.
pub fn finish(settings: &mut Settings, words: Vec<String>) -> Result {
    let (tools, options) = (&mut settings.tools, &settings.options);
    let Some(driver) = tools.driver else { return Ok(()) };
    let name = if driver == Driver::Bisect { "-Xbisect" } else { "-Xcompare" };
    let refusals = [
        (!words.iter().any(|word| word.starts_with(name)), "belongs on the command line, not in a variable"),
        (options.mode == Mode::Interpreted, "needs the compiler, and makes its own run with -Xint"),
        (!options.traced.is_empty(), "cannot be combined with -Xtrace"),
        (
            driver == Driver::Bisect && (tools.explain.is_some() || !tools.reports.is_empty()),
            "cannot be combined with -Xexplain or -Xreport",
        ),
    ];
    if let Some((_, refusal)) = refusals.iter().find(|(applies, _)| *applies) {
        return Err(format!("{name} {refusal}"));
    }
    let command = CommandLine { words, arguments: options.arguments.clone() };
    tools.command = command.without(|word| DRIVER_FLAGS.iter().any(|flag| word.starts_with(flag)));
    Ok(())
}
