//! `-Xexplain`: the hot methods and what the compiler made of them, a fact to a line.

pub mod costs;

use bromo_runtime::options::MethodPattern;

use super::report::{Callee, Line, Method, Note, Report, Site, Topic};
use super::words::{self, percentage, printable};

/// Without a pattern, the account is cut down to this.
const MOST_METHODS: usize = 5;
const MOST_CALLERS: usize = 3;
const MOST_LINES: usize = 5;
const MOST_NOTES: usize = 8;
const MOST_CALLEES: usize = 3;
/// On a line with less of the time, even with its callees, what was not optimised does not matter.
const LEAST_LINE_SHARE: f64 = 0.01;
const LEAST_SHARE_FOR_CHECKS: f64 = 0.05;
const FEW_SAMPLES: u64 = 50;
const MOST_SOURCE_CHARACTERS: usize = 100;

pub fn render(report: &Report, patterns: &[MethodPattern]) -> String {
    let is_brief = patterns.is_empty();
    let mut methods = match is_brief {
        true => report.ranked(MOST_METHODS, MOST_CALLERS),
        false => report.by_heat(|method| patterns.iter().any(|pattern| method.matches(pattern))),
    };
    if !is_brief {
        methods.sort_by(|&a, &b| report.methods[b].total_ms.total_cmp(&report.methods[a].total_ms));
    }
    let time = words::duration(report.sampled_ms);
    let mut text =
        format!("\nWhere {time} of processor time went ({}):\n", words::count(report.samples as usize, "sample"));
    for &method in &methods {
        text += "\n";
        text.extend(explain(report, method, is_brief).iter().map(|line| printable(line) + "\n"));
    }
    let rest: Vec<String> = report
        .hot_methods(true)
        .into_iter()
        .filter(|it| is_brief && !methods.contains(it))
        .map(|it| format!("{} {}", report.methods[it].full_name(), percentage(report.share(report.methods[it].own_ms))))
        .collect();
    if !rest.is_empty() {
        text += &format!("\nAlso hot, for -Xexplain:Class.method: {}\n", printable(&rest.join(", ")));
    }
    if is_brief && methods.is_empty() {
        text += "No method of the program's ran for long enough to be sampled.\n";
    }
    if is_brief && !methods.is_empty() && report.samples < FEW_SAMPLES {
        text += "\nShares from so few samples are rough. A longer run gives better ones.\n";
    }
    if is_brief {
        text += &costs::render(report);
    }
    for source in &report.sources {
        text.extend(source.doubt().map(|doubt| format!("Warning: {} {doubt}.\n", printable(&source.path))));
    }
    for pattern in patterns.iter().filter(|pattern| !report.methods.iter().any(|method| method.matches(pattern))) {
        text += &words::unmatched("-Xexplain", pattern, "was sampled or compiled");
    }
    text
}

fn explain(report: &Report, index: usize, is_brief: bool) -> Vec<String> {
    let method = &report.methods[index];
    let width = format!("{}:{}", method.file, method.last_line).chars().count();
    let at = |line: u16, text: String| format!("{:width$} {text}", format!("{}:{line}", method.file));
    let mut text = vec![at(method.first_line, format!("{}: {}", method.full_name(), summary(report, method)))];

    let least_share = LEAST_LINE_SHARE.min(report.share(method.total_ms) / 4.0);
    // The compiler's work on a method that only calls others is beside the point.
    let has_notes = !is_brief || method.self_ms >= method.total_ms / 10.0;
    let facts = |line: &Line| {
        let mut facts = Vec::from_iter(callees(report, method, line));
        facts.extend(costs::of_site(report, Site { method: index, line: line.line }).filter(|_| !is_brief));
        let notes = if is_brief { chief_notes(report, line) } else { line.notes.iter().collect() };
        facts
            .extend(notes.into_iter().filter(|note| has_notes || note.topic == Topic::Compilation).map(Note::sentence));
        facts
    };
    let matters = |line: &&Line| {
        let is_news = |note: &Note| note.topic <= Topic::Deoptimization || note.optimised && note.topic != Topic::Check;
        let is_hot = report.share(line.total_ms) >= least_share;
        ((is_hot || !is_brief) && (line.total_ms > 0.0 || !facts(line).is_empty()))
            || has_notes && line.notes.iter().any(is_news)
    };
    let mut lines: Vec<&Line> = method.lines.iter().filter(matters).collect();
    lines.sort_by(|a, b| b.total_ms.total_cmp(&a.total_ms));
    let rest = lines.split_off(if is_brief { lines.len().min(MOST_LINES) } else { lines.len() });
    for line in lines {
        let (share, source) = (percentage(report.share(line.total_ms)), source(report, method, line.line));
        text.push(at(line.line, format!("{share:>7}  {source}")).trim_end().into());
        text.extend(facts(line).iter().map(|fact| at(line.line, format!("{:11}{fact}", ""))));
    }
    if let Some(next) = rest.first() {
        let more = words::count(rest.len(), "more line");
        text.push(at(next.line, format!("{:9}({more}: see -Xexplain:{})", "", method.full_name())));
    }
    text
}

/// Empty if it was not found.
fn source(report: &Report, method: &Method, line: u16) -> String {
    let source = report.source_line(method, line).map(|source| source.trim().replace('\t', " "));
    words::shortened(&source.unwrap_or_default(), MOST_SOURCE_CHARACTERS)
}

/// Checks come last, and are the first to go.
fn chief_notes<'a>(report: &Report, line: &'a Line) -> Vec<&'a Note> {
    let shows_checks = report.share(line.own_ms) >= LEAST_SHARE_FOR_CHECKS;
    line.notes.iter().filter(|note| shows_checks || note.topic != Topic::Check).take(MOST_NOTES).collect()
}

/// `calls HashMap.get (12.0%), ...`, if that is where much of the line's time goes, and the source does not say it all.
pub fn callees(report: &Report, method: &Method, line: &Line) -> Option<String> {
    let least = (line.total_ms / 10.0).max(report.sampled_ms * LEAST_LINE_SHARE);
    let chief: Vec<_> = line.callees.iter().filter(|callee| callee.total_ms >= least).take(MOST_CALLEES).collect();
    let (first, text) = (&report.methods[chief.first()?.method], report.source_line(method, line.line).unwrap_or(""));
    let is_plain =
        chief[0].total_ms >= 0.9 * line.total_ms && text.contains(&first.name) && text.matches('(').count() < 3;
    let named = |it: &&Callee| {
        format!("{} ({})", report.methods[it.method].short_name(), percentage(report.share(it.total_ms)))
    };
    (!(is_plain && first.is_user)).then(|| format!("calls {}", chief.iter().map(named).collect::<Vec<_>>().join(", ")))
}

/// `71.2% of the time (93.0% with its callees), compiled`
pub fn summary(report: &Report, method: &Method) -> String {
    let [own, total] = [method.own_ms, method.total_ms].map(|time| report.share(time));
    let callees =
        if total - own >= 0.005 { format!(" ({} with its callees)", percentage(total)) } else { String::new() };
    let compilation = method.compilation.map(|index| &report.compilations[index]).filter(|it| it.failure.is_none());
    let root = compilation.map(|compilation| &report.methods[compilation.method]);
    let mut form = match root {
        None if method.bytecode.is_empty() => "no machine code of its own".into(),
        None => "interpreted".into(),
        Some(root) if std::ptr::eq(root, method) => "compiled".into(),
        Some(root) => format!("compiled as part of {}", root.full_name()),
    };
    if method.self_ms < method.own_ms / 2.0 {
        form += "; most of that time is in libraries or the collector";
    } else if root.is_some() && method.interpreted_ms > method.own_ms / 4.0 {
        form += &format!(", but interpreted for {:.0}% of that time", 100.0 * method.interpreted_ms / method.own_ms);
    }
    format!("{} of the time{callees}, {form}", percentage(own))
}
