//! The benchmarks as text.

use super::CONFIDENCE;
use crate::explain::report::{Benchmark, CallTimes, Interval};
use crate::explain::words::{count, printable, short_duration, size, table};

pub const HEADINGS: [&str; 5] = ["interpreted", "compiled", "speed-up", "allocated", "warm-up"];

pub fn render(benchmarks: &[Benchmark], kind_of_start: &str) -> String {
    let heading = [""].into_iter().chain(HEADINGS).map(String::from).collect();
    let row = |benchmark: &Benchmark| [printable(&benchmark.name)].into_iter().chain(cells(benchmark)).collect();
    let rows: Vec<Vec<String>> = [heading].into_iter().chain(benchmarks.iter().map(row)).collect();
    let remarks: String =
        benchmarks.iter().filter_map(|it| Some(format!("{} {}\n", printable(&it.name), remark(it)?))).collect();
    format!("{}\n{kind_of_start}\n\n{}{}{remarks}", title(), table(&rows), if remarks.is_empty() { "" } else { "\n" })
}

pub fn title() -> String {
    format!("Wall time of one warm call, with its {:.0}% confidence interval", 100.0 * CONFIDENCE)
}

/// One for each of the [`HEADINGS`].
pub fn cells(benchmark: &Benchmark) -> [String; 5] {
    let (interpreted, compiled) = (benchmark.interpreted.as_ref(), benchmark.compiled.as_ref());
    let warm_up =
        |it: &CallTimes| if it.has_settled { count(it.warm_up_calls as usize, "call") } else { "never".into() };
    [
        interpreted.map(|it| time(it.call_ns)),
        compiled.map(|it| time(it.call_ns)),
        benchmark.speed_up.map(|ratio| format!("{ratio:.1}x")),
        compiled.map(|it| size(it.bytes)),
        compiled.map(warm_up),
    ]
    .map(|cell| cell.unwrap_or("-".into()))
}

fn time(Interval { low, estimate, high }: Interval) -> String {
    let margin = (high - low) / 2.0 / estimate;
    let margin = if margin < 0.995 { format!("± {:2.0}%", (100.0 * margin).ceil()) } else { "± >99%".into() };
    format!("{} {margin}", short_duration(estimate))
}

/// What follows the method's name, if its figures cannot be taken at face value.
pub fn remark(benchmark: &Benchmark) -> Option<String> {
    let is_unsettled = |times: &Option<CallTimes>| times.as_ref().is_some_and(|it| !it.has_settled);
    Some(match &benchmark.failure {
        Some(cause) => format!("could not be timed: {cause}"),
        None if benchmark.is_folded => "was folded to a constant, so its compiled time is only the harness's. \
            Let it read its input from a field that is not final, and return its result."
            .into(),
        None if is_unsettled(&benchmark.compiled) || is_unsettled(&benchmark.interpreted) => {
            "never settles: its time was still changing after seconds. Does each call leave more work for the next?"
                .into()
        }
        None => return None,
    })
}
