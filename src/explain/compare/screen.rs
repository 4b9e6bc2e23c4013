//! A comparison as one screen of text.

use super::CONFIDENCE;
use crate::explain::report::{Comparison, Interval, ModeTimes, Versus};
use crate::explain::words::{count, duration, printable, shortened, size, table};

const MOST_NAME_CHARACTERS: usize = 60;
const MOST_HEADING_CHARACTERS: usize = 24;

pub fn render(program: &str, comparison: &Comparison) -> String {
    let Comparison { interpreted, tiered, versus, .. } = comparison;
    let line = |label: &str, [slow, fast, speed_up]: [String; 3], rivals: Vec<String>| -> Vec<String> {
        let own = if interpreted.is_some() { vec![slow, fast, speed_up] } else { vec![fast] };
        [vec![label.into()], own, rivals].concat()
    };
    let row = |label: &str, speed_up: String, figure: &dyn Fn(&ModeTimes) -> Option<String>| {
        let cell = |times: Option<&ModeTimes>| times.and_then(figure).unwrap_or("-".into());
        let rivals = versus.iter().map(|it| cell(Some(&it.times))).collect();
        line(label, [cell(interpreted.as_ref()), cell(Some(tiered)), speed_up], rivals)
    };
    let plain = |label: &str, figure: &dyn Fn(&ModeTimes) -> Option<String>| row(label, String::new(), figure);
    let median = format!("Time (median of {})", count(tiered.runs_ms.len(), "run"));
    let own = ["interpreted", if interpreted.is_some() { "tiered" } else { "this run" }, "speed-up"].map(String::from);
    let mut rows = vec![
        line("Wall clock", own, versus.iter().map(heading).collect()),
        row(&median, ratio(interpreted.as_ref().map(|it| it.median_ms), tiered.median_ms), &|it| {
            Some(duration(it.median_ms))
        }),
        plain("  spread", &spread),
        plain("  starting up", &|it| it.started_ms.map(duration)),
        plain("  warming up", &|it| it.warm_up_ms.map(duration)),
        plain("  compiling", &|it| it.compiling_ms.filter(|&time| time > 0.0).map(duration)),
        plain("  collecting", &|it| it.collecting_ms.map(duration)),
        plain("  saved code", &|it| it.uses_saved_code.map(|is_used| if is_used { "used" } else { "unused" }.into())),
        Vec::new(),
        plain("Processor time", &|it| it.processor_ms.map(duration)),
        plain("Peak memory", &|it| it.peak_bytes.map(|bytes| size(bytes as f64))),
    ];
    if !comparison.methods.is_empty() {
        rows.extend([Vec::new(), vec!["Hottest methods".into()], vec!["(processor time, with callees)".into()]]);
    }
    rows.extend(comparison.methods.iter().map(|method| {
        let name = format!("  {}", shortened(&printable(&method.name), MOST_NAME_CHARACTERS));
        let cell = |time: &Option<f64>| time.map_or("-".into(), duration);
        let own =
            [cell(&method.interpreted_ms), duration(method.tiered_ms), ratio(method.interpreted_ms, method.tiered_ms)];
        line(&name, own, method.versus_ms.iter().map(cell).collect())
    }));
    let verdicts: String = versus.iter().map(|it| format!("{}\n{}\n", printable(&verdict(it)), changes(it))).collect();
    format!("{}\n\n{}\n{verdicts}Output: {}\n", shortened(&printable(program), 100), table(&rows), comparison.finding)
}

/// The end of a path says more than its start.
fn heading(versus: &Versus) -> String {
    let name = printable(&versus.name);
    match name.chars().count().saturating_sub(MOST_HEADING_CHARACTERS) {
        0 => name,
        excess => format!("...{}", name.chars().skip(excess + 3).collect::<String>()),
    }
}

fn ratio(slow: Option<f64>, fast: f64) -> String {
    slow.filter(|&slow| slow > 0.0 && fast > 0.0).map_or("-".into(), |slow| format!("{:.1}x", slow / fast))
}

fn spread(times: &ModeTimes) -> Option<String> {
    let runs = || times.runs_ms.iter().copied();
    let (least, most) = (runs().reduce(f64::min)?, runs().reduce(f64::max)?);
    (times.runs_ms.len() > 1).then(|| format!("{} to {}", duration(least), duration(most)))
}

pub fn verdict(versus: &Versus) -> String {
    format!("This run against {}: {}", versus.name, versus.pace.words())
}

/// A line for each kind of time.
pub fn changes(versus: &Versus) -> String {
    let change = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let line = |kind: &str, Interval { low, estimate, high }| {
        let [low, estimate, high] = [low, estimate, high].map(change);
        format!("  {kind:14} {estimate:>7}  ({:.0}% confidence interval: {low} to {high})\n", 100.0 * CONFIDENCE)
    };
    let wall = versus.wall_ratio.map_or("  A single run gives no interval.\n".into(), |it| line("wall time", it));
    wall + &versus.processor_ratio.map(|it| line("processor time", it)).unwrap_or_default()
}
