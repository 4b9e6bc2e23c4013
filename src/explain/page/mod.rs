//! `-Xreport:FILE.html`: a report as one page, which has no script and loads nothing.
//!
//! Every name, string and source line reaches the page through [`text`] or [`add_column`].

mod charts;
mod costs;
mod flame;

use std::borrow::Cow;

use super::account;
use super::report::{MOST_HOT_METHODS, Method, Report, Site, Tier};
use super::words::{count, duration, percentage, shortened};

/// Lines of source shown before a method's first statement, where its signature usually is.
const LEADING_LINES: u16 = 1;

pub fn render(report: &Report) -> String {
    let program = shortened(&report.program, 200);
    let (program, style) = (text(&program), include_str!("style.css"));
    let mut page = format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{program} on Bromo</title><style>{style}</style></head><body>
<h1>{program}</h1>"#
    );
    if report.benchmarks.is_empty() {
        add_run(&mut page, report)
    } else {
        page += &costs::benchmarks(&report.benchmarks)
    }
    page + "</body></html>\n"
}

fn add_run(page: &mut String, report: &Report) {
    let (figures, comparison) =
        (figures(report), report.comparison.as_ref().map(charts::comparison).unwrap_or_default());
    let (timeline, flame, costs) = (charts::timeline(report), flame::render(report), costs::render(report));
    let tiers = [Tier::Interpreted, Tier::Compiled, Tier::Inlined, Tier::Native, Tier::Collector].map(tier_name);
    let legend: String = tiers.iter().map(|name| format!(r#"<span><i class="{name}"></i>{name}</span>"#)).collect();
    *page += &format!(
        r#"{figures}{comparison}
<section id="timeline"><h2>Timeline, by the wall clock</h2><p class="legend">{legend}</p>{timeline}</section>
<section id="flame"><h2>Flame graph</h2>
<p class="hint">Callers are above their callees. Click a frame to widen it, and outside the graph to go back.</p>
<p class="legend">{legend}</p>{flame}</section>
{costs}"#
    );
    let mut listed = Vec::new();
    add_hot_methods(page, report, true, &mut listed);
    add_hot_methods(page, report, false, &mut listed);
}

/// Safe both between tags and in a quoted attribute.
fn text(raw: &str) -> Cow<'_, str> {
    html_escape::encode_quoted_attribute(raw)
}

/// Also its class in the style sheet.
fn tier_name(tier: Tier) -> &'static str {
    match tier {
        Tier::Interpreted => "interpreted",
        Tier::Compiled => "compiled",
        Tier::Inlined => "inlined",
        Tier::Native => "native",
        Tier::Collector => "collector",
    }
}

fn figures(report: &Report) -> String {
    let span = match report.attached_ms {
        Some(uptime) => format!("of wall time, from {} into the run", duration(uptime)),
        None => format!("of wall time, with exit status {}", report.status),
    };
    let figures = [
        (duration(report.duration_ms), span),
        (duration(report.sampled_ms), "of processor time in Java".into()),
        (report.warm_up_ms.map_or("not over".into(), duration), "warm-up (wall)".into()),
        (duration(report.compiling_ms), format!("in {} (wall)", count(report.compilations.len(), "compilation"))),
        (duration(report.collecting_ms), format!("in {} (wall)", count(report.collections.len(), "collection"))),
        (report.deoptimizations.len().to_string(), "deoptimizations".into()),
        (report.samples.to_string(), "samples".into()),
    ];
    let figures: String = figures.iter().map(|(figure, label)| format!("<li><b>{figure}</b> {label}</li>")).collect();
    format!(r#"<ul class="figures">{figures}</ul>"#)
}

/// `listed` has the compilations whose listings are on the page so far.
fn add_hot_methods(page: &mut String, report: &Report, of_user: bool, listed: &mut Vec<usize>) {
    let hot = if of_user { report.ranked(MOST_HOT_METHODS, MOST_HOT_METHODS) } else { report.hot_methods(false) };
    if hot.is_empty() {
        return;
    }
    let whose = if of_user { "" } else { " of the libraries" };
    *page += &format!(
        r#"<section><h2>Hot methods{whose}</h2><p class="hint">Shares are of processor time. A line's includes its callees.</p>"#
    );
    for (rank, index) in hot.into_iter().enumerate() {
        let (method, open) = (&report.methods[index], if of_user && rank < 3 { " open" } else { "" });
        let (name, summary) = (method.full_name(), account::summary(report, method));
        let (name, summary, descriptor) = (text(&name), text(&summary), text(&method.descriptor));
        *page += &format!(
            r#"<details class="method"{open}><summary><b title="{descriptor}">{name}</b> {summary}</summary>"#
        );
        *page += &annotated_source(report, index);
        add_listings(page, report, method, listed);
        *page += "</details>\n";
    }
    *page += "</section>";
}

/// The method's whole source if that was found, and otherwise the lines of which something is known.
fn annotated_source(report: &Report, index: usize) -> String {
    let method = &report.methods[index];
    let mut numbers: Vec<u16> = method.lines.iter().map(|line| line.line).collect();
    if method.source.is_some() && method.first_line > 0 {
        numbers.extend(method.first_line.saturating_sub(LEADING_LINES).max(1)..=method.last_line);
        numbers.sort_unstable();
        numbers.dedup();
    }
    let hottest = method.lines.iter().map(|line| line.total_ms).fold(f64::MIN_POSITIVE, f64::max);
    let row = |number: u16| {
        let line = method.lines.iter().find(|line| line.line == number);
        let time = line.map_or(0.0, |line| line.total_ms);
        let share = if time > 0.0 { percentage(report.share(time)) } else { String::new() };
        let notes = line.into_iter().flat_map(|line| &line.notes).map(|note| {
            format!(r#"<li class="{}">{}</li>"#, if note.optimised { "gain" } else { "cost" }, text(&note.sentence()))
        });
        let calls = line.and_then(|line| account::callees(report, method, line));
        let facts = calls.into_iter().chain(account::costs::of_site(report, Site { method: index, line: number }));
        let facts = facts.map(|fact| format!(r#"<li class="fact">{}</li>"#, text(&fact)));
        let (heat, notes) = (100.0 * time / hottest, facts.chain(notes).collect::<String>());
        let source = text(report.source_line(method, number).unwrap_or_default());
        format!(
            r#"<tr><td class="number">{number}</td><td class="share" style="--heat:{heat:.0}%">{share}</td>
<td><code>{source}</code><ul>{notes}</ul></td></tr>"#
        )
    };
    let path = match method.source.map(|index| &report.sources[index]) {
        Some(source) => source.doubt().map_or(source.path.clone(), |doubt| format!("{} {doubt}", source.path)),
        None => format!("{} was not found; -XX:SourcePath says where to look", method.file),
    };
    let rows: String = numbers.into_iter().map(row).collect();
    format!(r#"<table class="source"><caption>{}</caption>{rows}</table>"#, text(&path))
}

/// Many inlined methods share one compilation, which is listed with the hottest of them.
fn add_listings(page: &mut String, report: &Report, method: &Method, listed: &mut Vec<usize>) {
    let compiled = method.compilation.and_then(|index| Some((index, report.compilations[index].listings.as_ref()?)));
    let unlisted = compiled.filter(|(index, _)| !listed.contains(index));
    let id = unlisted.map_or(String::new(), |(index, _)| format!(r#" id="code{index}""#));
    *page += &format!(r#"<div class="listings"{id}>"#);
    if !method.bytecode.is_empty() {
        add_column(page, "Bytecode", &method.bytecode.join("\n"));
    }
    if let Some((index, all)) = unlisted {
        listed.push(index);
        add_column(page, "SSA", &all.ssa);
        add_column(page, "Cranelift IR", &all.cranelift);
        add_column(page, "Machine code", &all.machine_code);
    } else if let Some((index, _)) = compiled {
        let root = report.methods[report.compilations[index].method].full_name();
        *page += &format!(r##"<p>Its code is in <a href="#code{index}">the listings of {}</a>.</p>"##, text(&root));
    }
    *page += "</div>";
}

/// Listings are most of the page, so they are escaped straight into it.
fn add_column(page: &mut String, heading: &str, listing: &str) {
    *page += &format!("<div><h3>{heading}</h3><pre>");
    html_escape::encode_text_to_string(listing, page);
    *page += "</pre></div>";
}
