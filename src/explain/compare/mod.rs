//! `-Xcompare` and `-Xversus`: the same program run in several ways, in fresh processes, timed and checked.

mod column;
mod judge;
pub mod screen;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::report::{ComparedMethod, Comparison, Interval, Pace, Report, Verdict, Versus};
use super::runs::{CommandLine, Runner};
use super::{Result, Tools};
use column::Column;

/// Of an interval. At 95%, one comparison in twenty would see a difference where there is none.
const CONFIDENCE: f64 = 0.99;
const USUAL_ROUNDS: usize = 3;
/// Unless the user says how many, rounds against a rival go on until the answer is clear or the time is up.
const ROUNDS_AGAINST_RIVALS: std::ops::RangeInclusive<usize> = 8..=48;
const PATIENCE: Duration = Duration::from_secs(60);
/// An interval is narrow enough once its high end is this multiple of its low end.
const NARROW: f64 = 1.08;
const MOST_METHODS: usize = 8;

/// What the command line asks to compare with the tiered runs.
#[derive(Default)]
pub struct Rivalry {
    pub interprets: bool,
    pub rounds: Option<usize>,
    /// Each with the text that named it.
    pub rivals: Vec<(String, Rival)>,
}

pub enum Rival {
    Command(CommandLine),
    Saved(Box<Report>),
}

struct Columns<'a> {
    tiered: Column<'a>,
    interpreted: Option<Column<'a>>,
    rivals: Vec<Column<'a>>,
}

pub fn run(tools: &Tools, rivalry: &Rivalry) -> Result<ExitCode> {
    let (mut runner, mut columns) = (Runner::new()?, Columns::new(tools, rivalry));
    columns.take_turns(&mut runner, rivalry.rounds)?;
    if columns.all().any(|column| column.wall_times().is_empty()) {
        super::tell("Interrupted before the program had run in every way.\n");
        columns.tiered.report().map_or(Ok(()), |report| tools.deliver(report))?;
        return Ok(runner.interruption().unwrap_or(1).into());
    }
    let (verdict, finding) = match runner.interruption() {
        Some(_) => (Verdict::Interrupted, "interrupted: the last run was cut short, so output was not compared".into()),
        None => judge::judge(&columns)?,
    };
    let comparison = columns.comparison(verdict, finding);
    let mut report = columns.tiered.into_report();
    let _ = io::stdout().write_all(screen::render(&report.program, &comparison).as_bytes());
    report.comparison = Some(comparison);
    tools.deliver(&report)?;
    Ok(ExitCode::from(runner.interruption().unwrap_or(match verdict {
        Verdict::Identical => 0,
        Verdict::NotRepeatable => 2,
        Verdict::Different | Verdict::Interrupted => 1,
    })))
}

impl<'a> Columns<'a> {
    /// A tiered run's report is the one that the user gets, so it must hold what the user asked for. To be fair, the
    /// rivals record as much.
    fn new(tools: &Tools, rivalry: &'a Rivalry) -> Columns<'a> {
        let patterns = tools.explain.iter().flatten().map(|it| format!("-Xexplain:{}::{}", it.class, it.method));
        let flags: Vec<_> = patterns.chain(tools.reports.is_empty().then(|| "-XX:-ReportListings".into())).collect();
        let interpreted = || Column::live("interpreted", tools.command.interpreted(), &["-XX:-ReportListings".into()]);
        let rival = |(name, rival): &'a (String, Rival)| match rival {
            Rival::Command(command) => Column::live(name, command.clone(), &flags),
            Rival::Saved(report) => Column::saved(name, report),
        };
        Columns {
            tiered: Column::live("tiered", tools.command.clone(), &flags),
            interpreted: rivalry.interprets.then(interpreted),
            rivals: rivalry.rivals.iter().map(rival).collect(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Column<'a>> {
        [&self.tiered].into_iter().chain(&self.interpreted).chain(&self.rivals)
    }

    /// Taking turns, in an order that changes, spreads the machine's moods over all.
    fn take_turns(&mut self, runner: &mut Runner, rounds: Option<usize>) -> Result {
        // Another `java` records nothing, so then no timed run does, and one more of each gives the details.
        let is_timed_apart = self.rivals.iter().any(Column::is_foreign);
        let (least, mut started) = (rounds.unwrap_or(USUAL_ROUNDS), Instant::now());
        for round in usize::from(!is_timed_apart).. {
            // After a single run of each, only a second tells a fault from a program that varies.
            let is_owed = round <= least || round == 2 && judge::judge(self)?.0 != Verdict::Identical;
            if !is_owed && (rounds.is_some() || !self.needs_round(round, started.elapsed())) {
                break;
            }
            let mut turns: Vec<_> = [&mut self.tiered].into_iter().chain(&mut self.rivals).collect();
            if round > 0 && round % 2 == 0 {
                turns.reverse();
            }
            for column in turns.into_iter().chain(self.interpreted.as_mut().filter(|_| is_owed)) {
                let start = Instant::now();
                match round {
                    0 => column.record_details(runner)?,
                    _ => column.time(runner, round, !is_timed_apart)?,
                }
                if runner.interruption().is_some() {
                    return Ok(());
                } else if column.name == "interpreted" {
                    started += start.elapsed();
                }
            }
            if round == 1 {
                judge::require_rivals_to_run(self)?;
            }
        }
        Ok(())
    }

    fn needs_round(&self, round: usize, elapsed: Duration) -> bool {
        // To stop as soon as an interval leaves out 1 would be to wait for a fluke. This stops only well beyond that.
        let is_clear =
            |Interval { low, estimate, high }| high / low <= NARROW || estimate.ln().abs() >= (high / low).ln();
        let is_open = |rival: &Column| rival.is_live() && !rival.wall_ratio(&self.tiered).is_some_and(is_clear);
        let is_wanted = round <= *ROUNDS_AGAINST_RIVALS.start() || self.rivals.iter().any(is_open);
        !self.rivals.is_empty() && is_wanted && round <= *ROUNDS_AGAINST_RIVALS.end() && elapsed < PATIENCE
    }

    fn comparison(&self, verdict: Verdict, finding: String) -> Comparison {
        let versus = |rival: &Column| {
            let (wall_ratio, processor_ratio) = (rival.wall_ratio(&self.tiered), rival.processor_ratio(&self.tiered));
            Versus {
                name: rival.name.into(),
                times: rival.times(),
                wall_ratio,
                processor_ratio,
                pace: Pace::of(wall_ratio),
            }
        };
        let (tiered, interpreted) = (self.tiered.times(), self.interpreted.as_ref().map(Column::times));
        let speed_up = interpreted.as_ref().map(|slow| slow.median_ms / tiered.median_ms);
        let (versus, methods) = (self.rivals.iter().map(versus).collect(), self.hottest());
        Comparison { verdict, finding, speed_up, interpreted, tiered, versus, methods }
    }

    /// The user's methods that rank highest in any column.
    fn hottest(&self) -> Vec<ComparedMethod> {
        // In version 1, a library's methods counted as the user's.
        let reports = self.all().filter_map(Column::report).filter(|report| report.schema_version > 1);
        let named = |report: &'_ Report| {
            let ranked = report.ranked(MOST_METHODS, MOST_METHODS / 2).into_iter();
            ranked.map(|index| report.methods[index].full_name()).enumerate().collect::<Vec<_>>()
        };
        let mut names: Vec<(usize, String)> = reports.flat_map(named).collect();
        names.sort_by_key(|&(rank, _)| rank);
        let mut methods: Vec<ComparedMethod> = Vec::new();
        for (_, name) in names {
            if methods.len() < MOST_METHODS && methods.iter().all(|known| known.name != name) {
                methods.push(ComparedMethod {
                    interpreted_ms: self.interpreted.as_ref().and_then(|column| column.time_in(&name)),
                    tiered_ms: self.tiered.time_in(&name).unwrap_or(0.0),
                    versus_ms: self.rivals.iter().map(|column| column.time_in(&name)).collect(),
                    name,
                });
            }
        }
        methods
    }
}
