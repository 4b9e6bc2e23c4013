//! `-Xexplain`: the hot methods and what the compiler made of them, a fact to a line.

use bromo_runtime::options::MethodPattern;

use super::report::{Line, Method, Report, Topic};
use super::words::{self, percentage, printable};

/// Without a pattern, the account is cut down to this.
const MOST_METHODS: usize = 5;
const MOST_LINES: usize = 5;
/// On a line with less of the time, even with its callees, what was not optimised does not matter.
const LEAST_LINE_SHARE: f64 = 0.01;
const LEAST_SHARE_FOR_CHECKS: f64 = 0.05;
const MOST_SOURCE_CHARACTERS: usize = 100;

pub const NEWER: &str = "is newer than its class file, so its lines may not be the ones that ran";

pub fn render(report: &Report, patterns: &[MethodPattern]) -> String {
    let is_brief = patterns.is_empty();
    let methods = match is_brief {
        true => report.hot_methods(true).into_iter().take(MOST_METHODS).collect(),
        false => report.by_heat(|method| patterns.iter().any(|pattern| method.matches(pattern))),
    };
    let time = words::duration(report.sampled_ms);
    let mut text =
        format!("\nWhere {time} of processor time went ({}):\n", words::count(report.samples as usize, "sample"));
    for &method in &methods {
        text += "\n";
        text.extend(explain(report, &report.methods[method], is_brief).iter().map(|line| printable(line) + "\n"));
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
    for source in report.sources.iter().filter(|source| source.is_newer) {
        text += &format!("Warning: {} {NEWER}.\n", printable(&source.path));
    }
    for pattern in patterns.iter().filter(|pattern| !report.methods.iter().any(|method| method.matches(pattern))) {
        text += &words::unmatched("-Xexplain", pattern, "was sampled or compiled");
    }
    text
}

fn explain(report: &Report, method: &Method, is_brief: bool) -> Vec<String> {
    let width = format!("{}:{}", method.file, method.last_line).chars().count();
    let at = |line: u16, text: String| format!("{:width$} {text}", format!("{}:{line}", method.file));
    let share = |time: f64| percentage(report.share(time));
    let mut text = vec![at(method.first_line, format!("{}: {}", method.full_name(), summary(report, method)))];

    let matters = |line: &&Line| {
        let is_news = |topic, optimised| topic <= Topic::Deoptimization || (optimised && topic != Topic::Check);
        let is_hot = report.share(line.total_ms) >= LEAST_LINE_SHARE.min(report.share(method.own_ms) / 4.0);
        ((is_hot || !is_brief) && (line.own_ms > 0.0 || !line.notes.is_empty()))
            || line.notes.iter().any(|note| is_news(note.topic, note.optimised))
    };
    let mut lines: Vec<&Line> = method.lines.iter().filter(matters).collect();
    lines.sort_by(|a, b| b.own_ms.total_cmp(&a.own_ms).then(b.total_ms.total_cmp(&a.total_ms)));
    let rest = lines.split_off(if is_brief { lines.len().min(MOST_LINES) } else { lines.len() });
    for line in lines {
        let source = report.source_line(method, line.line).map(|source| source.trim().replace('\t', " "));
        let source = words::shortened(&source.unwrap_or_default(), MOST_SOURCE_CHARACTERS);
        text.push(at(line.line, format!("{:>7}  {source}", share(line.own_ms))).trim_end().into());
        let shows_checks = !is_brief || report.share(line.own_ms) >= LEAST_SHARE_FOR_CHECKS;
        let notes = line.notes.iter().filter(|note| shows_checks || note.topic != Topic::Check);
        text.extend(notes.map(|note| at(line.line, format!("{:11}{}", "", note.sentence()))));
    }
    if let Some(next) = rest.first() {
        let more = words::count(rest.len(), "more line");
        text.push(at(next.line, format!("{:9}({more}: see -Xexplain:{})", "", method.full_name())));
    }
    text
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
        form += "; most of that time is in the library or the collector";
    } else if root.is_some() && method.interpreted_ms > method.own_ms / 4.0 {
        form += &format!(", but interpreted for {:.0}% of that time", 100.0 * method.interpreted_ms / method.own_ms);
    }
    format!("{} of the time{callees}, {form}", percentage(own))
}
