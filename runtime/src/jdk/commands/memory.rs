//! The commands of the heap and its collector.

use super::{Access, Arguments, Command, Kind, Parameter};
use crate::jdk::field_named;
use crate::jdk::thread_dump::module_text;
use crate::object::{JResult, string_text};
use crate::thread::Thread;
use crate::{class, console, heap};
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

const COLLECTS: &str = "High: it stops the program for a full collection, and for one more pass over the heap";
/// Scripts pass these two, so they are taken.
const ALL: Parameter = Parameter::switch("-all", "No effect: only live objects can be listed");
const PARALLEL: Parameter = Parameter::option("-parallel", Kind::Number, "No effect: one thread does the work");

pub const COMMANDS: &[Command] = &[
    Command {
        name: "GC.class_histogram",
        description: "Prints the number and the size of each class's live objects.",
        impact: COLLECTS,
        access: Access::Monitor,
        parameters: &[ALL, PARALLEL],
        run: |t, _| Ok(histogram(t)),
    },
    Command {
        name: "GC.heap_dump",
        description: "Writes the live objects to a file in HPROF format.",
        impact: COLLECTS,
        access: Access::Attached,
        parameters: &[
            Parameter::required("filename", "The file, from the program's working folder; %p is the process id"),
            Parameter::option("-gz", Kind::Number, "Compress with gzip, at a level from 1 to 9"),
            Parameter::switch("-overwrite", "Replace the file if it exists"),
            ALL,
            PARALLEL,
        ],
        run: dump_to_file,
    },
    Command {
        name: "GC.heap_info",
        description: "Prints the size and the use of each part of the heap.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |_, _| Ok(heap::statistics().lines().map(|line| line + "\n").concat()),
    },
    Command {
        name: "GC.run",
        description: "Collects the whole heap, even under -XX:+DisableExplicitGC.",
        impact: "Medium: it stops the program for a full collection",
        access: Access::Control,
        parameters: &[],
        run: |t, _| {
            t.collect_explicitly("Diagnostic Command");
            Ok(String::new())
        },
    },
    Command {
        name: "GC.run_finalization",
        description: "Calls System.runFinalization.",
        impact: "Medium: it depends on the finalizers",
        access: Access::Control,
        parameters: &[],
        run: |t, _| {
            let system = class::load_boot(t, "java/lang/System")?;
            class::call_static(t, system, "runFinalization", "()V", &[]).map(|_| String::new())
        },
    },
    Command {
        name: "GC.finalizer_info",
        description: "Counts the objects that wait for their finalizer, by class.",
        impact: "Medium",
        access: Access::Monitor,
        parameters: &[],
        run: finalizers,
    },
];

pub fn histogram(t: &'static Thread) -> String {
    let mut rows = t.count_objects("Heap Inspection Initiated GC");
    rows.sort_by_key(|row| (std::cmp::Reverse(row.bytes), row.class.name));
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{:-<55}\n", "");
    for (rank, row) in (1..).zip(&rows) {
        let module = module_text(row.class).map(|module| format!(" ({module})")).unwrap_or_default();
        _ = writeln!(text, "{rank:>4}: {:>13} {:>14}  {}{module}", row.count, row.bytes, row.class);
    }
    let (count, bytes) = rows.iter().fold((0, 0), |sums, row| (sums.0 + row.count, sums.1 + row.bytes));
    text + &format!("Total {count:>13} {bytes:>14}\n")
}

fn dump_to_file(t: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let (name, level) = (arguments.text("filename").unwrap_or_default(), arguments.number("-gz").unwrap_or(0));
    Ok(dump(t, name, level, arguments.is_on("-overwrite")))
}

/// A level of zero asks for no compression. As on HotSpot, a failure shows only in the text.
pub fn dump(t: &'static Thread, name: &str, compression_level: u32, overwrites: bool) -> String {
    let path = console::with_process_id(name);
    if name.is_empty() {
        return "No dump file specified\n".into();
    } else if compression_level > 9 {
        return format!("Compression level out of range (1-9): {compression_level}\n");
    } else if overwrites && fs::symlink_metadata(&path).is_ok_and(|found| found.is_file()) {
        _ = fs::remove_file(&path);
    }
    let mut text = String::new();
    t.dump_heap_aloud(Path::new(&path), compression_level as u8, |line| _ = writeln!(text, "{line}"));
    text
}

fn finalizers(t: &'static Thread, _: &Arguments) -> JResult<String> {
    let (counter, descriptor) = ("java/lang/ref/FinalizerHistogram", "()[Ljava/lang/ref/FinalizerHistogram$Entry;");
    let rows = class::call_static(t, class::load_boot(t, counter)?, "getFinalizerHistogram", descriptor, &[])?.handle();
    if rows.length() == 0 {
        return Ok("No instances waiting for finalization found\n".into());
    }
    let mut text = format!("Unreachable instances waiting for finalization\n#instances  class name\n{:-<23}\n", "");
    for row in (0..rows.length()).map(|index| t.element(rows, index)) {
        let count: i32 = row.get(field_named(t, row.class(), "instanceCount")?);
        let name = t.field(row, field_named(t, row.class(), "className")?);
        _ = writeln!(text, "{count:>10}  {}", string_text(name));
    }
    Ok(text)
}
