//! The timeline, and the comparison's bars.

use super::{text, tier_name};
use crate::explain::report::{Comparison, Report, Tier};
use crate::explain::words::duration;

/// In the units of the timeline's view box.
const WIDTH: f64 = 1200.0;
const LABELS: f64 = 110.0;
const TIERS_HEIGHT: f64 = 130.0;
const LANE_HEIGHT: f64 = 24.0;
const LEAST_MARK: f64 = 1.2;
/// A lane with more events shows an even selection of them.
const MOST_MARKS: usize = 3000;

/// An event in one of the timeline's lanes.
struct Mark {
    at_ms: f64,
    duration_ms: f64,
    title: String,
}

pub fn timeline(report: &Report) -> String {
    let scale = (WIDTH - LABELS - 10.0) / report.duration_ms.max(1.0);
    let rectangle = |class: &str, [at_ms, duration_ms]: [f64; 2], [y, height]: [f64; 2], title: &str| {
        let (x, width, title) = (LABELS + at_ms * scale, (duration_ms * scale).max(LEAST_MARK), text(title));
        let place = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#);
        format!(r#"<rect class="{class}" {place}><title>{title}</title></rect>"#)
    };
    let label = |y: f64, label: &str| format!(r#"<text x="0" y="{y}">{label}</text>"#);

    let mut svg = label(TIERS_HEIGHT / 2.0, "Processor time");
    let (step_ms, steps) = (report.timeline.step_ms, &report.timeline.steps);
    for (index, step) in steps.iter().enumerate() {
        let (parts, at_ms, mut bottom) = (step.by_tier(), index as f64 * step_ms, TIERS_HEIGHT);
        let whole: f64 = parts.iter().map(|part| part.1).sum();
        for (tier, time) in parts.into_iter().filter(|part| part.1 > 0.0) {
            let height = TIERS_HEIGHT * time / whole;
            bottom -= height;
            let title = format!("{}: {} {}", duration(at_ms), duration(time), tier_name(tier));
            let length = step_ms.min(report.duration_ms - at_ms);
            svg += &rectangle(tier_name(tier), [at_ms, length], [bottom, height], &title);
        }
    }
    let mut top = TIERS_HEIGHT + 6.0;
    for (name, class, marks) in lanes(report) {
        svg += &label(top + 14.0, name);
        svg += &rectangle("lane", [0.0, report.duration_ms], [top, LANE_HEIGHT - 4.0], name);
        for mark in marks.iter().step_by(marks.len() / MOST_MARKS + 1) {
            let title = format!("{}: {}", duration(mark.at_ms), mark.title);
            svg += &rectangle(class, [mark.at_ms, mark.duration_ms], [top, LANE_HEIGHT - 4.0], &title);
        }
        top += LANE_HEIGHT;
    }
    for moment in ticks(report.duration_ms) {
        let (x, y) = (LABELS + moment * scale, top + 16.0);
        let name = if moment > 0.0 { duration(moment) } else { "0".into() };
        svg += &format!(r#"<path d="M{x:.1} {top}v4"/><text x="{x:.1}" y="{y}" text-anchor="middle">{name}</text>"#);
    }
    format!(r#"<svg viewBox="0 0 {} {}" role="img" aria-label="Timeline">{svg}</svg>"#, WIDTH + 15.0, top + 22.0)
}

fn lanes(report: &Report) -> [(&'static str, &'static str, Vec<Mark>); 3] {
    let name = |method: usize| report.methods[method].full_name();
    let compilations = report.compilations.iter().map(|it| {
        let entry = it.loop_line.map(|line| format!(", for the loop at line {line}")).unwrap_or_default();
        let outcome = it.failure.clone().unwrap_or_else(|| format!("{} bytes", it.code_bytes));
        let title = format!("{}{entry}: {outcome} in {}", name(it.method), duration(it.duration_ms));
        Mark { at_ms: it.at_ms, duration_ms: it.duration_ms, title }
    });
    let deoptimizations = report.deoptimizations.iter().map(|it| Mark {
        at_ms: it.at_ms,
        duration_ms: 0.0,
        title: format!("{} at line {}: {}", name(it.method), it.line, it.cause),
    });
    let collections = report.collections.iter().map(|it| {
        let (kind, time) = (if it.is_full { "full" } else { "young" }, duration(it.duration_ms));
        let title = format!("{kind}, from {} to {} MiB in {time}", it.bytes_before >> 20, it.bytes_after >> 20);
        Mark { at_ms: it.at_ms, duration_ms: it.duration_ms, title }
    });
    [
        ("Compilations", tier_name(Tier::Compiled), compilations.collect()),
        ("Deoptimizations", tier_name(Tier::Interpreted), deoptimizations.collect()),
        ("Collections", tier_name(Tier::Collector), collections.collect()),
    ]
}

/// Round moments, at most a dozen of them.
fn ticks(duration_ms: f64) -> impl Iterator<Item = f64> {
    let power = 10f64.powf((duration_ms.max(10.0) / 12.0).log10().floor());
    let step = [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|step| duration_ms / step <= 12.0);
    (0..).map(move |index| f64::from(index) * step.unwrap_or(10.0 * power)).take_while(move |&it| it <= duration_ms)
}

pub fn comparison(comparison: &Comparison) -> String {
    let whole = ("The whole run", comparison.interpreted.median_ms, comparison.tiered.median_ms);
    let methods = comparison.methods.iter().map(|it| (&*it.name, it.interpreted_ms, it.tiered_ms));
    let rows: Vec<_> = [whole].into_iter().chain(methods).collect();
    let longest = rows.iter().map(|row| row.1.max(row.2)).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |class: &str, mode: &str, time: f64| {
        let width = 80.0 * time / longest;
        format!(r#"<div class="bar"><i class="{class}" style="width:{width:.2}%"></i>{} {mode}</div>"#, duration(time))
    };
    let row = |&(name, slow, fast): &(&str, f64, f64)| {
        let bars = bar("interpreted", "interpreted", slow) + &bar("compiled", "tiered", fast);
        format!("<tr><th>{}</th><td>{bars}</td></tr>", text(name))
    };
    format!(
        r#"<section id="comparison"><h2>Tiered is {:.1} times as fast as interpreted</h2>
<pre class="finding">Output: {}</pre><table class="bars">{}</table></section>"#,
        comparison.speed_up,
        text(&comparison.finding),
        rows.iter().map(row).collect::<String>()
    )
}
