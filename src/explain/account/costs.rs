//! The account of allocation, of locks, and of each thread's wall time.

use crate::explain::report::{Report, Site, ThreadTimes, totals};
use crate::explain::words::{count, duration, percentage, printable, shortened, size, table, without_package};

const MOST_SITES: usize = 5;
const MOST_PARTS: usize = 3;
const MOST_THREADS: usize = 8;
const MOST_NAME_CHARACTERS: usize = 40;
/// Less than these is not worth a section.
const LEAST_BYTES: u64 = 1 << 20;
const LEAST_BLOCKED_SHARE: f64 = 0.01;
/// Nor is a lone thread that had a processor for this share of its life.
const BUSY_SHARE: f64 = 0.8;

pub fn render(report: &Report) -> String {
    let section = |heading: String, sites: Vec<(Site, f64)>, sentence: fn(&Report, Site) -> Option<String>| {
        let mut text = format!("\n{heading}:\n");
        for (site, _) in sites.into_iter().take(MOST_SITES) {
            let source = Some(super::source(report, &report.methods[site.method], site.line));
            let facts = [sentence(report, site), source.filter(|it| !it.is_empty()).map(|it| format!("    {it}"))];
            text.extend(facts.iter().flatten().map(|fact| printable(&format!("{} {fact}", report.place(site))) + "\n"));
        }
        text
    };
    let mut text = String::new();
    if report.allocated_bytes >= LEAST_BYTES {
        let heading = format!("Where {} of objects came from", size(report.allocated_bytes as f64));
        text += &section(heading, report.allocating_sites(), allocation);
        text += &format!(
            "By class: {}\n",
            printable(&parts(report.allocations.iter().map(|it| (it.class.clone(), it.bytes as f64))))
        );
    }
    let wall_ms = report.duration_ms - report.started_ms.unwrap_or(0.0);
    if report.blocked_ms > LEAST_BLOCKED_SHARE * wall_ms {
        let heading = format!("Where threads lost {} of wall time to locks", duration(report.blocked_ms));
        text += &section(heading, report.blocked_sites(), blocking);
    }
    if report.threads.len() > 1 || report.threads.iter().any(|it| it.processor_ms < BUSY_SHARE * it.wall_ms) {
        text += &threads(report);
    }
    text
}

/// What there is to say of a line's allocation and locks.
pub fn of_site(report: &Report, site: Site) -> impl Iterator<Item = String> {
    allocation(report, site).into_iter().chain(blocking(report, site))
}

/// `allocated 12.0 MiB (61.0%): byte[] 67%, String 25%`
pub fn allocation(report: &Report, site: Site) -> Option<String> {
    let here = || report.allocations.iter().filter(|it| it.site == site);
    let bytes = here().map(|it| it.bytes).reduce(|a, b| a + b)? as f64;
    let classes = parts(here().map(|it| (without_package(&it.class).into(), it.bytes as f64)));
    Some(format!("allocated {} ({}): {classes}", size(bytes), percentage(bytes / report.allocated_bytes as f64)))
}

/// `blocked 800 ms (66.0%) on Bank.class, held by "auditor"`
pub fn blocking(report: &Report, site: Site) -> Option<String> {
    let blocks = || report.blocks.iter().filter(|it| it.site == site);
    let time = blocks().map(|it| it.wall_ms).reduce(|a, b| a + b).filter(|&time| time > 0.0)?;
    let locks = parts(blocks().map(|it| (it.lock.clone(), it.wall_ms)));
    let holders = parts(blocks().filter_map(|it| Some((format!("\"{}\"", it.holder.as_ref()?), it.wall_ms))));
    let held = if holders.is_empty() { holders } else { format!(", held by {holders}") };
    Some(format!("blocked {} ({}) on {locks}{held}", duration(time), percentage(time / report.blocked_ms)))
}

/// The largest few with their shares, or only the name of one that is nearly all.
fn parts(amounts: impl Iterator<Item = (String, f64)>) -> String {
    let parts = totals(amounts);
    let percent = |amount: f64| 100.0 * amount / parts.iter().map(|part| part.1).sum::<f64>();
    if let Some((name, _)) = parts.first().filter(|first| percent(first.1) >= 99.0) {
        return name.clone();
    }
    let shown = parts.iter().take(MOST_PARTS).filter(|part| parts.len() > 100 || percent(part.1) >= 1.0);
    let shown: Vec<String> = shown.map(|(name, amount)| format!("{name} {:.0}%", percent(*amount))).collect();
    let rest =
        if parts.len() > shown.len() { format!(" and {} more", parts.len() - shown.len()) } else { String::new() };
    shown.join(", ") + &rest
}

/// A thread's wall time, in parts that add up to it.
pub fn states(thread: &ThreadTimes) -> [(&'static str, f64); 4] {
    [
        ("processor", thread.processor_ms),
        ("blocked", thread.blocked_ms),
        ("waiting", thread.waiting_ms),
        ("other", thread.other_ms()),
    ]
}

fn threads(report: &Report) -> String {
    let names = states(&ThreadTimes::default()).map(|(name, _)| name);
    let heading = ["Wall time by thread", "in all"].into_iter().chain(names).chain(["waits most at"]);
    let row = |thread: &ThreadTimes| {
        let name = format!("  {}", shortened(&printable(&thread.name), MOST_NAME_CHARACTERS));
        let times = states(thread).map(|(_, time)| if time >= 0.05 { duration(time) } else { "-".into() });
        let place = thread.waits_at.map(|site| printable(&report.place(site)));
        [name, duration(thread.wall_ms)].into_iter().chain(times).chain(place).collect()
    };
    let rows =
        [heading.map(String::from).collect()].into_iter().chain(report.threads.iter().take(MOST_THREADS).map(row));
    let rest = report.threads.len().saturating_sub(MOST_THREADS);
    let rest = if rest > 0 { format!("  ({}: see -Xreport)\n", count(rest, "more thread")) } else { String::new() };
    format!("\n{}{rest}", table(&rows.collect::<Vec<_>>()))
}
