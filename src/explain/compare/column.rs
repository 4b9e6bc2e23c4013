//! One way of running the program, with its runs so far.

use super::CONFIDENCE;
use crate::explain::Result;
use crate::explain::report::{Interval, ModeTimes, Report, SCHEMA_VERSION, milliseconds};
use crate::explain::runs::{CommandLine, Ending, Run, Runner};
use crate::explain::statistics::{median, paired_ratio, unpaired_ratio};
use crate::explain::words::printable;

pub struct Column<'a> {
    pub name: &'a str,
    kind: Kind<'a>,
    pub runs: Vec<Run>,
    /// One for each run, or a single one from a run that was not timed.
    reports: Vec<Report>,
    /// The runs as measured from within, where they recorded themselves. That leaves out the writing of the report.
    measures: Vec<Measure>,
}

enum Kind<'a> {
    Live { command: CommandLine, recording_flags: Vec<String> },
    Saved(&'a Report),
}

struct Measure {
    wall_ms: f64,
    processor_ms: f64,
    peak_bytes: u64,
}

impl<'a> Column<'a> {
    pub fn live(name: &'a str, command: CommandLine, recording_flags: &[String]) -> Column<'a> {
        Column::new(name, Kind::Live { command, recording_flags: recording_flags.into() })
    }

    pub fn saved(name: &'a str, report: &'a Report) -> Column<'a> {
        Column::new(name, Kind::Saved(report))
    }

    fn new(name: &'a str, kind: Kind<'a>) -> Column<'a> {
        Column { name, kind, runs: Vec::new(), reports: Vec::new(), measures: Vec::new() }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.kind, Kind::Live { .. })
    }

    pub fn is_foreign(&self) -> bool {
        matches!(&self.kind, Kind::Live { command, .. } if command.java.is_some())
    }

    pub fn record_details(&mut self, runner: &mut Runner) -> Result {
        if !self.is_foreign() {
            let run = self.run(runner, "A run for the details", true)?;
            self.reports.extend(run.and_then(|(_, report)| report));
        }
        Ok(())
    }

    pub fn time(&mut self, runner: &mut Runner, round: usize, records: bool) -> Result {
        let Some((run, report)) = self.run(runner, &format!("Round {round}"), records)? else { return Ok(()) };
        // A run that was cut short is worth showing only if there is no other.
        if runner.interruption().is_none() || self.runs.is_empty() {
            self.measures.push(Measure {
                wall_ms: report.as_ref().map_or(milliseconds(run.time), |report| report.duration_ms),
                processor_ms: report.as_ref().and_then(|report| report.processor_ms).unwrap_or(run.usage.processor_ms),
                peak_bytes: report.as_ref().and_then(|report| report.peak_bytes).unwrap_or(run.usage.peak_bytes),
            });
            self.runs.push(run);
            self.reports.extend(report);
        }
        Ok(())
    }

    fn run(&self, runner: &mut Runner, activity: &str, records: bool) -> Result<Option<(Run, Option<Report>)>> {
        let Kind::Live { command, recording_flags } = &self.kind else { return Ok(None) };
        let (file, activity) = (runner.scratch_file("run.json"), format!("{activity}, {}", printable(self.name)));
        if !records {
            return Ok(Some((runner.run(command, &|| false, &activity)?, None)));
        }
        let command = command.with(recording_flags).with(&[format!("-Xreport:{}", file.display())]);
        let run = runner.run(&command, &|| false, &activity)?;
        let report = match Report::open(&file).ok() {
            Some(report) if report.reached_main || runner.interruption().is_some() => report,
            // A crash leaves no report, and is a result like any other.
            None if !matches!(run.ending, Ending::Exited(0 | 1)) => {
                Report { schema_version: SCHEMA_VERSION, duration_ms: milliseconds(run.time), ..Report::default() }
            }
            _ => {
                let (name, errors) = (printable(self.name), run.errors());
                return Err(format!(
                    "there is nothing to compare, since no main method ran ({name}):\n{}",
                    errors.trim_end()
                ));
            }
        };
        Ok(Some((run, Some(report))))
    }

    pub fn wall_times(&self) -> Vec<f64> {
        match self.kind {
            Kind::Saved(Report { comparison: Some(comparison), .. }) => comparison.tiered.runs_ms.clone(),
            Kind::Saved(report) => vec![report.duration_ms],
            Kind::Live { .. } => self.measures.iter().map(|it| it.wall_ms).collect(),
        }
    }

    fn processor_times(&self) -> Vec<f64> {
        match self.kind {
            Kind::Saved(_) => Vec::from_iter(self.times().processor_ms),
            Kind::Live { .. } => self.measures.iter().map(|it| it.processor_ms).collect(),
        }
    }

    pub fn wall_ratio(&self, tiered: &Column) -> Option<Interval> {
        self.ratio(&tiered.wall_times(), &self.wall_times())
    }

    pub fn processor_ratio(&self, tiered: &Column) -> Option<Interval> {
        self.ratio(&tiered.processor_times(), &self.processor_times())
    }

    fn ratio(&self, tiered: &[f64], own: &[f64]) -> Option<Interval> {
        if self.is_live() { paired_ratio(tiered, own, CONFIDENCE) } else { unpaired_ratio(tiered, own, CONFIDENCE) }
    }

    fn median_index(&self) -> Option<usize> {
        let middle = median(self.reports.iter().map(|report| report.duration_ms))?;
        self.reports.iter().position(|report| report.duration_ms == middle)
    }

    /// That of the median run.
    pub fn report(&self) -> Option<&Report> {
        if let Kind::Saved(report) = self.kind { Some(report) } else { self.reports.get(self.median_index()?) }
    }

    pub fn into_report(mut self) -> Report {
        self.median_index().map(|index| self.reports.swap_remove(index)).unwrap_or_default()
    }

    /// The processor time of the methods with this name, and of their callees. The median of all recorded runs.
    pub fn time_in(&self, name: &str) -> Option<f64> {
        let time = |report: &Report| {
            let named = report.methods.iter().filter(|it| name.ends_with(&it.name) && it.full_name() == name);
            // Overloads often call each other, and then the outer one has all their time.
            let (own, most) = named.fold((0.0, 0.0), |(own, most), it| (own + it.own_ms, it.total_ms.max(most)));
            f64::max(own, most)
        };
        if self.is_live() { median(self.reports.iter().map(time)) } else { self.report().map(time) }
    }

    pub fn times(&self) -> ModeTimes {
        if let Kind::Saved(Report { comparison: Some(comparison), .. }) = self.kind {
            return comparison.tiered.clone();
        }
        let (report, runs_ms) = (self.report(), self.wall_times());
        let middle = |figure: fn(&Measure) -> f64| median(self.measures.iter().map(figure));
        ModeTimes {
            median_ms: median(runs_ms.iter().copied()).unwrap_or(0.0),
            runs_ms,
            processor_ms: middle(|it| it.processor_ms).or_else(|| report?.processor_ms),
            peak_bytes: middle(|it| it.peak_bytes as f64).map(|bytes| bytes as u64).or_else(|| report?.peak_bytes),
            started_ms: report.and_then(|it| it.started_ms),
            warm_up_ms: report.and_then(|it| it.warm_up_ms),
            compiling_ms: report.map(|it| it.compiling_ms),
            collecting_ms: report.map(|it| it.collecting_ms),
            uses_saved_code: match &self.kind {
                Kind::Live { command, .. } if !self.is_foreign() && !command.words.contains(&"-Xint".into()) => {
                    Some(command.uses_saved_code())
                }
                _ => None,
            },
        }
    }
}
