//! The timeline, and the comparison's bars.

use super::{text, tier_name};
use crate::explain::compare::screen;
use crate::explain::report::{Comparison, ModeTimes, Report, Tier};
use crate::explain::words::{duration, size};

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

fn lanes(report: &Report) -> impl Iterator<Item = (&'static str, &'static str, Vec<Mark>)> {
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
    let cycles = report.concurrent_cycles.iter().map(|it| {
        let title = format!("beside the program, for {}", duration(it.duration_ms));
        Mark { at_ms: it.at_ms, duration_ms: it.duration_ms, title }
    });
    let cycles = Some(("GC cycles", tier_name(Tier::Collector), cycles.collect::<Vec<_>>()));
    [
        ("Compilations", tier_name(Tier::Compiled), compilations.collect()),
        ("Deoptimizations", tier_name(Tier::Interpreted), deoptimizations.collect()),
        ("Collections", tier_name(Tier::Collector), collections.collect()),
    ]
    .into_iter()
    .chain(cycles.filter(|lane| !lane.2.is_empty()))
}

/// Round moments, at most a dozen of them.
fn ticks(duration_ms: f64) -> impl Iterator<Item = f64> {
    let power = 10f64.powf((duration_ms.max(10.0) / 12.0).log10().floor());
    let step = [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|step| duration_ms / step <= 12.0);
    (0..).map(move |index| f64::from(index) * step.unwrap_or(10.0 * power)).take_while(move |&it| it <= duration_ms)
}

pub fn comparison(comparison: &Comparison) -> String {
    let Comparison { interpreted, tiered, versus, .. } = comparison;
    let own = [("interpreted", "interpreted"), ("compiled", if interpreted.is_some() { "tiered" } else { "this run" })];
    let columns: Vec<(&str, &str)> = own.into_iter().chain(versus.iter().map(|it| ("native", &*it.name))).collect();
    let row = |name: &str, amounts: Vec<Option<f64>>, largest: f64, words: fn(f64) -> String| {
        let bar = |(&(class, column), amount): (&(&str, &str), &Option<f64>)| {
            let (width, amount) = (70.0 * (*amount)? / largest, words((*amount)?));
            Some(format!(
                r#"<div class="bar"><i class="{class}" style="width:{width:.2}%"></i>{amount} {}</div>"#,
                text(column)
            ))
        };
        format!(
            "<tr><th>{}</th><td>{}</td></tr>",
            text(name),
            columns.iter().zip(&amounts).filter_map(bar).collect::<String>()
        )
    };
    let all = [interpreted.as_ref(), Some(tiered)].into_iter().chain(versus.iter().map(|it| Some(&it.times)));
    let each = |figure: fn(&ModeTimes) -> Option<f64>| all.clone().map(|it| it.and_then(figure)).collect::<Vec<_>>();
    let largest = |amounts: &[Option<f64>]| amounts.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let (wall, processor) = (each(|it| Some(it.median_ms)), each(|it| it.processor_ms));
    let (memory, longest) = (each(|it| Some(it.peak_bytes? as f64)), largest(&wall).max(largest(&processor)));
    let mut rows = row("Wall time", wall, longest, duration);
    if processor.iter().any(Option::is_some) {
        rows += &row("Processor time", processor, longest, duration);
        rows += &row("Peak memory", memory.clone(), largest(&memory), size);
    }
    for method in &comparison.methods {
        let times = [&[method.interpreted_ms, Some(method.tiered_ms)], &method.versus_ms[..]].concat();
        rows += &row(&method.name, times.clone(), longest.max(largest(&times)), duration);
    }
    let speed_up = comparison.speed_up.map(|it| format!("<h2>Tiered is {it:.1} times as fast as interpreted</h2>"));
    let verdict = |it| format!("<h2>{}</h2><pre>{}</pre>", text(&screen::verdict(it)), screen::changes(it));
    format!(
        r#"<section id="comparison">{}<pre class="finding">Output: {}</pre><table class="bars">{rows}</table>
<p class="hint">A method's time is processor time.</p></section>"#,
        speed_up.into_iter().chain(versus.iter().map(verdict)).collect::<String>(),
        text(&comparison.finding),
    )
}
