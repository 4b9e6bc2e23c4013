//! Much of the class library cannot run before a snapshot is taken, since it would read files, clocks and
//! properties that belong to a run. But its classes can be loaded, linked and translated, and its lambdas made.
//! To learn which, a throwaway copy of the process runs `Warmup.main` and lists what that took.

use super::{maker, resume};
use crate::class::ahead;
use crate::jdk::{boot, launch};
use crate::object::{Edition, JResult, Unit};
use crate::thread::Thread;
use crate::{class, interpreter, saved};
use std::path::Path;
use std::{fs, io};

/// Gives the report for [`prepare`]. A snapshot without it would make every later run slower, so that is a failure.
pub fn hold(t: &'static Thread, class_path: &str, work: &Path) -> io::Result<String> {
    let [partial, report, failure] = ["partial report", "report", "failure"].map(|name| work.join(name));
    maker::in_child_process(|| {
        saved::arena::stop_recording();
        let run = || resume::set_class_path(t, t.new_string(class_path)?).and_then(|()| launch::run_class(t, "Warmup"));
        let rehearsed = t.scope(run).map_err(|_| io::Error::other(t.scope(|| boot::describe_pending(t))));
        let written = rehearsed.and_then(|()| {
            let classes = Unit::boot().classes().into_iter().filter(|class| !class.is_hidden);
            let editions = classes.filter_map(|class| class.first_edition.as_ref());
            fs::write(&partial, editions.filter(|edition| edition.bytes.is_none()).map(describe).collect::<String>())?;
            fs::rename(&partial, &report)
        });
        _ = written.or_else(|error| fs::write(&failure, error.to_string()));
    })?;
    fs::read_to_string(report).map_err(|_| {
        let cause = fs::read_to_string(failure).unwrap_or_default();
        io::Error::other(format!("the warm-up failed: {}", cause.lines().next().unwrap_or("its process ended early")))
    })
}

pub fn prepare(t: &'static Thread, report: &str) -> JResult<()> {
    let lines = report.lines().map(|line| line.split('|').collect::<Vec<_>>());
    let lines: Vec<[&str; 5]> = lines.filter_map(|line| line.try_into().ok()).collect();
    // One step at a time for all classes: a run writes only to register code, and so copies fewer pages.
    for (step, prepare) in STEPS.iter().enumerate() {
        for line in &lines {
            let numbers: Vec<u16> = line[step + 1].split(' ').filter_map(|number| number.parse().ok()).collect();
            t.scope(|| class::load_boot(t, line[0])?.edition().map_or(Ok(()), |it| prepare(t, it, &numbers)))?;
        }
    }
    Ok(())
}

/// A line with the class's name, and the numbers that each of [`STEPS`] takes.
fn describe(edition: &Edition) -> String {
    let class = edition.class();
    let translated = class.existing_methods().filter(|method| method.code.get().is_some());
    let lists: [Vec<u16>; 4] = [
        vec![class.is_linked().into()],
        ahead::resolved_entries(edition).collect(),
        ahead::linked_call_sites(edition).concat(),
        translated.map(|method| method.index).collect(),
    ];
    let lists = lists.map(|numbers| numbers.iter().map(|number| format!("{number} ")).collect::<String>());
    format!("{}|{}\n", class.name, lists.join("|"))
}

type Step = fn(&'static Thread, &Edition, &[u16]) -> JResult<()>;

const STEPS: [Step; 4] = [
    |t, it, is_linked| if is_linked == [1] { class::link(t, it.class()) } else { Ok(()) },
    |t, it, entries| entries.iter().try_for_each(|&index| ahead::resolve(t, it, index)),
    |t, it, sites| {
        let mut sites = sites.as_chunks().0.iter();
        sites.try_for_each(|&[method, bci]| {
            ahead::link_call_site(t, it, &it.class().methods()[usize::from(method)], bci)
        })
    },
    |t, it, methods| {
        methods
            .iter()
            .try_for_each(|&method| interpreter::prepare(t, &it.class().methods()[usize::from(method)]).map(drop))
    },
];
