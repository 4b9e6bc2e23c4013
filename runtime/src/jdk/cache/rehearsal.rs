//! Much of the class library cannot run before a snapshot is taken, since it would read files, clocks and
//! properties that belong to a run. But its classes can be loaded, linked and translated. To learn which, a
//! throwaway copy of the process runs `Warmup.main` and lists what that took.

use super::{maker, resume};
use crate::jdk::launch;
use crate::object::{Class, JResult, Unit};
use crate::thread::Thread;
use crate::{class, interpreter, saved};
use std::fs;
use std::path::Path;

pub fn hold(t: &'static Thread, class_path: &str, report: &Path) -> JResult<()> {
    let rehearsed = maker::in_child_process(|| {
        saved::arena::stop_recording();
        let run = || resume::set_class_path(t, t.new_string(class_path)?).and_then(|()| launch::run_class(t, "Warmup"));
        if t.scope(run).is_ok() {
            let classes = Unit::boot().classes().into_iter().filter(|class| class.file.is_some() && !class.is_hidden);
            _ = fs::write(report, classes.filter(|class| class.bytes.is_none()).map(describe).collect::<String>());
        }
    });
    // Without a report, the snapshot is only less warm.
    let report = rehearsed.and_then(|()| fs::read_to_string(report)).unwrap_or_default();
    report.lines().try_for_each(|line| t.scope(|| prepare(t, line)))
}

/// `NAME|linked|METHODS|ENTRIES`, with the numbers of the methods that ran and of the pool's resolved entries.
fn describe(class: &'static Class) -> String {
    let translated = class.existing_methods().iter().filter(|method| method.code.get().is_some());
    let methods: String = translated.map(|method| format!("{} ", method.index)).collect();
    let entries: String = class::ahead::resolved_entries(class).map(|index| format!("{index} ")).collect();
    format!("{}|{}|{methods}|{entries}\n", class.name, class.is_linked())
}

fn prepare(t: &'static Thread, line: &str) -> JResult<()> {
    let [name, is_linked, methods, entries] = line.split('|').collect::<Vec<_>>()[..] else { return Ok(()) };
    let numbers = |list: &str| list.split(' ').filter_map(|number| number.parse().ok()).collect::<Vec<u16>>();
    let class = class::load_boot(t, name)?;
    if is_linked == "true" {
        class::link(t, class)?;
    }
    for index in numbers(methods) {
        interpreter::prepare(t, &class.methods()[usize::from(index)])?;
    }
    numbers(entries).into_iter().try_for_each(|index| class::ahead::resolve(t, class, index))
}
