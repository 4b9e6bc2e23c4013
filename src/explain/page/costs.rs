//! The page's tables of allocation, locks, threads and benchmarks.

use super::text;
use crate::explain::account::costs::{allocation, blocking, states};
use crate::explain::bench::screen;
use crate::explain::report::{Benchmark, Report, Site, ThreadTimes, totals};
use crate::explain::words::{count, duration, percentage, roughly, size};

const MOST_CLASSES: usize = 10;
const MOST_THREADS: usize = 50;

pub fn render(report: &Report) -> String {
    let mut html = String::new();
    if !report.allocations.is_empty() {
        let whole = report.allocated_bytes as f64;
        let (lines, classes) =
            (sites(report, report.allocating_sites(), whole, "collector", allocation), classes(report));
        html += &format!(
            r#"<section id="allocation"><h2>{} allocated</h2><h3>By line</h3>{lines}<h3>By class</h3>{classes}</section>"#,
            size(whole)
        );
    }
    if report.blocked_ms > 0.0 {
        let lines = sites(report, report.blocked_sites(), report.blocked_ms, "blocked", blocking);
        let time = duration(report.blocked_ms);
        html += &format!(r#"<section id="locks"><h2>{time} of wall time blocked on locks</h2>{lines}</section>"#);
    }
    if !report.threads.is_empty() {
        html += &threads(report);
    }
    html
}

fn bar(class: &str, share: f64, title: &str) -> String {
    format!(r#"<i class="{class}" style="width:{:.2}%" title="{}"></i>"#, 100.0 * share, text(title))
}

fn row(name: &str, bars: &str, html: &str) -> String {
    format!(r#"<tr><th>{}</th><td class="stack"><div>{bars}</div></td><td>{html}</td></tr>"#, text(name))
}

fn sites(
    report: &Report,
    sites: Vec<(Site, f64)>,
    whole: f64,
    class: &str,
    sentence: fn(&Report, Site) -> Option<String>,
) -> String {
    let rows = sites.into_iter().map(|(site, amount)| {
        let method = &report.methods[site.method];
        let source =
            report.source_line(method, site.line).map_or_else(|| method.full_name(), |line| line.trim().into());
        let words = format!("{}<br><code>{}</code>", text(&sentence(report, site).unwrap_or_default()), text(&source));
        row(&report.place(site), &bar(class, amount / whole, &percentage(amount / whole)), &words)
    });
    format!(r#"<table class="bars">{}</table>"#, rows.collect::<String>())
}

fn classes(report: &Report) -> String {
    let classes = totals(report.allocations.iter().map(|it| (&it.class, it.bytes as f64)));
    let rows = classes.into_iter().take(MOST_CLASSES).map(|(class, bytes)| {
        let objects: u64 = report.allocations.iter().filter(|it| it.class == *class).map(|it| it.objects).sum();
        let share = bytes / report.allocated_bytes as f64;
        let words = format!("{} ({}) in about {}", size(bytes), percentage(share), roughly(objects, "object"));
        row(class, &bar("collector", share, &percentage(share)), &words)
    });
    format!(r#"<table class="bars">{}</table>"#, rows.collect::<String>())
}

fn threads(report: &Report) -> String {
    let shown = || report.threads.iter().take(MOST_THREADS);
    let longest = shown().map(|thread| thread.wall_ms).fold(f64::MIN_POSITIVE, f64::max);
    let rows = shown().map(|thread| {
        let parts = || states(thread).into_iter().filter(|part| part.1 >= thread.wall_ms / 200.0);
        let named = |(name, time): (&str, f64)| format!("{} {name}", duration(time));
        let bars: String = parts().map(|part| bar(part.0, part.1 / longest, &named(part))).collect();
        let place = thread.waits_at.map(|site| format!("; waits most at {}", report.place(site))).unwrap_or_default();
        let words =
            format!("{}: {}{place}", duration(thread.wall_ms), parts().map(named).collect::<Vec<_>>().join(", "));
        row(&thread.name, &bars, &text(&words))
    });
    let key = |(name, _)| format!(r#"<span><i class="{name}"></i>{name}</span>"#);
    let (legend, rows) = (states(&ThreadTimes::default()).map(key).concat(), rows.collect::<String>());
    let rest = report.threads.len().saturating_sub(MOST_THREADS);
    let rest = if rest > 0 { format!(" The JSON has {}.", count(rest, "more thread")) } else { String::new() };
    format!(
        r#"<section id="threads"><h2>Wall time by thread</h2><p class="legend">{legend}</p><table class="bars">{rows}</table>
<p class="hint">Other is input and output, pauses for the collector, and time with no processor free.{rest}</p></section>"#
    )
}

pub fn benchmarks(benchmarks: &[Benchmark]) -> String {
    let headings = screen::HEADINGS.map(|heading| format!("<th>{heading}</th>")).concat();
    let rows = benchmarks.iter().map(|benchmark| {
        let cells = screen::cells(benchmark).map(|cell| format!("<td>{}</td>", text(&cell))).concat();
        let remark = screen::remark(benchmark).map(|remark| format!("It {remark}")).unwrap_or_default();
        format!(r#"<tr><th>{}</th>{cells}<td class="remark">{}</td></tr>"#, text(&benchmark.name), text(&remark))
    });
    format!(
        r#"<section id="benchmarks"><h2>{}</h2><table class="figures-table"><tr><th></th>{headings}<th></th></tr>{}</table></section>"#,
        screen::title(),
        rows.collect::<String>()
    )
}
