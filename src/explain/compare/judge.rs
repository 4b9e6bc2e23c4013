//! Whether all the runs did the same.

use super::Columns;
use super::column::Column;
use crate::explain::Result;
use crate::explain::report::Verdict;
use crate::explain::runs::{Ending, Run};
use crate::explain::words::printable;

/// The time that a rival takes to fail is nothing to compare with.
pub(super) fn require_rivals_to_run(columns: &Columns) -> Result {
    let ours = columns.tiered.runs[0].ending;
    for rival in &columns.rivals {
        if let Some(run) = rival.runs.first().filter(|run| ![ours, Ending::Exited(0)].contains(&run.ending)) {
            let text =
                format!("there is nothing to compare, since -Xversus:{} fails: {}", printable(rival.name), run.ending);
            return Err(with_errors(text, run));
        }
    }
    Ok(())
}

pub(super) fn judge(columns: &Columns) -> Result<(Verdict, String)> {
    let standard = columns.interpreted.as_ref().unwrap_or(&columns.tiered);
    if let Some((_, difference)) = first_unlike(standard, standard)? {
        return Ok((Verdict::NotRepeatable, format!("not repeatable: the program differs from itself {difference}")));
    } else if let Some((run, difference)) = first_unlike(&columns.tiered, standard)? {
        let advice = match first_unlike(&columns.tiered, &columns.tiered)? {
            Some(_) => "The tiered runs are not repeatable either, so the program may depend on time or on a race.",
            None => "-Xbisect in place of -Xcompare finds the method and the pass responsible.",
        };
        return Ok((Verdict::Different, with_errors(format!("different {difference}"), run) + "\n" + advice));
    }
    for rival in &columns.rivals {
        if let Some((run, difference)) = first_unlike(rival, &columns.tiered)? {
            return Ok((Verdict::Different, with_errors(format!("different {difference}"), run)));
        }
    }
    let first = &standard.runs[0];
    let mut finding = with_errors(format!("identical in every run (standard output, and {})", first.ending), first);
    for (rival, saved) in columns.rivals.iter().filter(|it| !it.is_live()).filter_map(|it| Some((it, it.report()?))) {
        finding += &format!("\n{} keeps no output to check.", printable(rival.name));
        if columns.tiered.report().is_some_and(|own| (&own.program, own.status) != (&saved.program, saved.status)) {
            finding +=
                &format!(" It is of another run: {}, with exit status {}.", printable(&saved.program), saved.status);
        }
    }
    Ok((Verdict::Identical, finding))
}

/// The first run that differs from the standard's first, with the difference in words.
fn first_unlike<'a>(column: &'a Column, standard: &Column) -> Result<Option<(&'a Run, String)>> {
    for (number, run) in (1..).zip(&column.runs) {
        if let Some(difference) = standard.runs[0].difference(run)? {
            let names =
                [(standard, 1), (column, number)].map(|(it, number)| format!("{} run {number}", printable(it.name)));
            return Ok(Some((run, difference.describe([&names[0], &names[1]]))));
        }
    }
    Ok(None)
}

fn with_errors(text: String, run: &Run) -> String {
    match run.errors() {
        errors if run.ending == Ending::Exited(0) || errors.is_empty() => text,
        errors => format!("{text}\nStandard error began:\n{}", errors.trim_end()),
    }
}
