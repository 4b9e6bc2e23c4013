//! The flame graph: nested boxes, each as wide as its share of its caller. The style sheet does the zooming.

use super::{text, tier_name};
use crate::explain::report::{Report, Tier};
use crate::explain::words::{count, duration, percentage};

/// Browsers stop nesting elements at a few hundred levels.
const MOST_DEPTH: usize = 200;

pub fn render(report: &Report) -> String {
    // The last list is of the frames without a parent.
    let mut children = vec![Vec::new(); report.frames.len() + 1];
    for (index, frame) in report.frames.iter().enumerate() {
        children[frame.parent.unwrap_or(report.frames.len())].push(index);
    }
    for list in &mut children {
        list.sort_by(|&a, &b| report.frames[b].total_ms.total_cmp(&report.frames[a].total_ms));
    }
    let all =
        format!("all: {} of processor time, {}", duration(report.sampled_ms), count(report.samples as usize, "sample"));
    let mut html = format!(r#"<div class="flame"><div class="frame"><span class="all">{all}</span>"#);
    add_frames(&mut html, report, &children, report.frames.len(), 0);
    html + "</div></div>"
}

fn add_frames(html: &mut String, report: &Report, children: &[Vec<usize>], parent: usize, depth: usize) {
    let whole = report.frames.get(parent).map_or(report.sampled_ms, |frame| frame.total_ms);
    for &index in children[parent].iter().filter(|_| depth < MOST_DEPTH && whole > 0.0) {
        let frame = &report.frames[index];
        let (method, tier) = (&report.methods[frame.method], tier_name(frame.tier));
        let label = match frame.tier {
            Tier::Collector => "collector".into(),
            _ => method.short_name(),
        };
        let (time, share) = (duration(frame.total_ms), percentage(report.share(frame.total_ms)));
        let title = format!("{} ({tier}): {time}, {share}", method.full_name());
        // Rounded down, so that a row never overflows.
        let width = (frame.total_ms / whole * 1e4).floor() / 100.0;
        *html += &format!(
            r#"<div class="frame" tabindex="-1" style="width:{width}%"><span class="{tier}" title="{}">{}</span>"#,
            text(&title),
            text(&label)
        );
        add_frames(html, report, children, index, depth + 1);
        *html += "</div>";
    }
}
