//! `-Xreport:FILE.html`: a report as one page, which has no script and loads nothing.
//!
//! Every name, string and source line reaches the page through [`text`].

mod charts;
mod flame;

use std::borrow::Cow;

use super::account;
use super::report::{Method, Report, Tier};
use super::words::{count, duration, percentage, shortened};

/// Lines of source shown before a method's first statement, where its signature usually is.
const LEADING_LINES: u16 = 1;

pub fn render(report: &Report) -> String {
    let program = shortened(&report.program, 200);
    let (program, style) = (text(&program), include_str!("style.css"));
    let (figures, comparison) =
        (figures(report), report.comparison.as_ref().map(charts::comparison).unwrap_or_default());
    let (timeline, flame) = (charts::timeline(report), flame::render(report));
    let tiers = [Tier::Interpreted, Tier::Compiled, Tier::Inlined, Tier::Native, Tier::Collector].map(tier_name);
    let legend: String = tiers.iter().map(|name| format!(r#"<span><i class="{name}"></i>{name}</span>"#)).collect();
    let mut listed = Vec::new();
    let groups = [(true, "Hot methods"), (false, "Hot methods of the library")];
    let methods = groups.map(|(of_user, heading)| hot_methods(report, of_user, heading, &mut listed)).concat();
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{program} on Bromo</title><style>{style}</style></head><body>
<h1>{program}</h1>{figures}{comparison}
<section id="timeline"><h2>Timeline</h2><p class="legend">{legend}</p>{timeline}</section>
<section id="flame"><h2>Flame graph</h2>
<p class="hint">Callers are above their callees. Click a frame to widen it, and outside the graph to go back.</p>
<p class="legend">{legend}</p>{flame}</section>
{methods}</body></html>
"#
    )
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
    let figures = [
        (duration(report.duration_ms), format!("run, with exit status {}", report.status)),
        (report.warm_up_ms.map_or("not over".into(), duration), "warm-up".into()),
        (duration(report.compiling_ms), format!("in {}", count(report.compilations.len(), "compilation"))),
        (duration(report.collecting_ms), format!("in {}", count(report.collections.len(), "collection"))),
        (report.deoptimizations.len().to_string(), "deoptimizations".into()),
        (report.samples.to_string(), "samples".into()),
    ];
    let figures: String = figures.iter().map(|(figure, label)| format!("<li><b>{figure}</b> {label}</li>")).collect();
    format!(r#"<ul class="figures">{figures}</ul>"#)
}

/// `listed` has the compilations whose listings are on the page so far.
fn hot_methods(report: &Report, of_user: bool, heading: &str, listed: &mut Vec<usize>) -> String {
    let hot = report.hot_methods(of_user);
    let section = |(rank, &index): (usize, &usize)| {
        let (method, open) = (&report.methods[index], if of_user && rank < 3 { " open" } else { "" });
        let (name, summary) = (method.full_name(), account::summary(report, method));
        let (name, summary, descriptor) = (text(&name), text(&summary), text(&method.descriptor));
        let (source, listings) = (annotated_source(report, method), listings(report, method, listed));
        format!(
            r#"<details class="method"{open}><summary><b title="{descriptor}">{name}</b> {summary}</summary>
{source}{listings}</details>"#
        )
    };
    let sections: String = hot.iter().enumerate().map(section).collect();
    if hot.is_empty() { sections } else { format!("<section><h2>{heading}</h2>{sections}</section>") }
}

/// The method's whole source if that was found, and otherwise the lines of which something is known.
fn annotated_source(report: &Report, method: &Method) -> String {
    let mut numbers: Vec<u16> = method.lines.iter().map(|line| line.line).collect();
    if method.source.is_some() && method.first_line > 0 {
        numbers.extend(method.first_line.saturating_sub(LEADING_LINES).max(1)..=method.last_line);
        numbers.sort_unstable();
        numbers.dedup();
    }
    let hottest = method.lines.iter().map(|line| line.own_ms).fold(f64::MIN_POSITIVE, f64::max);
    let row = |number: u16| {
        let line = method.lines.iter().find(|line| line.line == number);
        let time = line.map_or(0.0, |line| line.own_ms);
        let share = if time > 0.0 { percentage(report.share(time)) } else { String::new() };
        let notes = line.into_iter().flat_map(|line| &line.notes).map(|note| {
            format!(r#"<li class="{}">{}</li>"#, if note.optimised { "gain" } else { "cost" }, text(&note.sentence()))
        });
        let (heat, notes) = (100.0 * time / hottest, notes.collect::<String>());
        let source = text(report.source_line(method, number).unwrap_or_default());
        format!(
            r#"<tr><td class="number">{number}</td><td class="share" style="--heat:{heat:.0}%">{share}</td>
<td><code>{source}</code><ul>{notes}</ul></td></tr>"#
        )
    };
    let path = match method.source.map(|index| &report.sources[index]) {
        Some(source) if source.is_newer => format!("{} {}", source.path, account::NEWER),
        Some(source) => source.path.clone(),
        None => format!("{} was not found; -XX:SourcePath says where to look", method.file),
    };
    let rows: String = numbers.into_iter().map(row).collect();
    format!(r#"<table class="source"><caption>{}</caption>{rows}</table>"#, text(&path))
}

/// Many inlined methods share one compilation, which is listed with the hottest of them.
fn listings(report: &Report, method: &Method, listed: &mut Vec<usize>) -> String {
    let column = |heading: &str, listing: &str| format!("<div><h3>{heading}</h3><pre>{}</pre></div>", text(listing));
    let mut columns =
        if method.bytecode.is_empty() { String::new() } else { column("Bytecode", &method.bytecode.join("\n")) };
    let mut id = String::new();
    if let Some(index) = method.compilation
        && let Some(all) = &report.compilations[index].listings
    {
        if listed.contains(&index) {
            let root = report.methods[report.compilations[index].method].full_name();
            columns +=
                &format!(r##"<p>Its code is in <a href="#code{index}">the listings of {}</a>.</p>"##, text(&root));
        } else {
            listed.push(index);
            id = format!(r#" id="code{index}""#);
            columns += &(column("SSA", &all.ssa) + &column("Cranelift IR", &all.cranelift));
            columns += &column("Machine code", &all.machine_code);
        }
    }
    format!(r#"<div class="listings"{id}>{columns}</div>"#)
}
