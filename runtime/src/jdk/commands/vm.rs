//! The commands that describe the VM: its version, flags, properties, class loaders and compiled code.

use super::{Access, Arguments, Command, Parameter, Source};
use crate::heap::flags::{self, Origin};
use crate::heap::{self, Pool};
use crate::jdk::properties::VM_NAME;
use crate::object::{Class, JResult, Unit, Value, compiled, string_text};
use crate::thread::{self, Thread};
use crate::{class, log, options};
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::atomic::Ordering::Relaxed;

/// What the commands that take nothing and cost little have in common.
const fn query(
    name: &'static str,
    description: &'static str,
    run: fn(&'static Thread, &Arguments) -> JResult<String>,
) -> Command {
    Command { name, description, impact: "Low", access: Access::Monitor, parameters: &[], run }
}

pub const COMMANDS: &[Command] = &[
    query("VM.version", "Prints the versions of the VM and the JDK.", version),
    query("VM.command_line", "Prints the flags, the program and the class path that the VM was given.", command_line),
    query("VM.system_properties", "Prints the system properties.", |t, _| {
        properties(t, "serializePropertiesToByteArray")
    }),
    query("VM.dynlibs", "Prints the process's mappings, which name its native libraries.", |t, _| {
        let maps = std::fs::read("/proc/self/maps").map_err(|error| t.throw("java/io/IOException", error))?;
        Ok(String::from_utf8_lossy(&maps).into_owned())
    }),
    query("VM.classloader_stats", "Prints each class loader's number of classes, and their size.", loaders),
    query("Compiler.codecache", "Prints how full the code cache is.", code_cache),
    query("Compiler.codelist", "Lists the machine code that is in use.", code_list),
    Command {
        parameters: &[Parameter::switch("-date", "Put the date first")],
        ..query("VM.uptime", "Prints how long the VM has been running.", uptime)
    },
    Command {
        parameters: &[Parameter::switch("-all", "List the other flags too")],
        ..query("VM.flags", "Prints the flags that were given or changed, and the heap's size.", |_, arguments| {
            let sizes = heap::sizes();
            Ok(if arguments.is_on("-all") { flags::table(&sizes) } else { flags::summary(&sizes) })
        })
    },
    Command {
        access: Access::Control,
        parameters: &[Parameter::required("flag name", "The flag"), Parameter::optional("string value", "Its value")],
        ..query("VM.set_flag", "Changes one of the flags that `VM.flags -all` calls manageable.", set_flag)
    },
];

fn version(t: &'static Thread, _: &Arguments) -> JResult<String> {
    let (vm, key) = (class::load_boot(t, "jdk/internal/misc/VM")?, t.new_string("java.version")?.into());
    let jdk = class::call_static(t, vm, "getSavedProperty", "(Ljava/lang/String;)Ljava/lang/String;", &[key])?;
    Ok(format!("{VM_NAME} version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), string_text(jdk.handle())))
}

fn command_line(_: &'static Thread, _: &Arguments) -> JResult<String> {
    let options = options::get();
    let mut text = "VM Arguments:\n".to_owned();
    if !options.vm_arguments.is_empty() {
        _ = writeln!(text, "jvm_args: {} ", options.vm_arguments.join(" "));
    }
    _ = writeln!(text, "java_command: {}", options.property("sun.java.command").unwrap_or("<unknown>"));
    _ = writeln!(text, "java_class_path (initial): {}", options.class_path.as_deref().unwrap_or("<not set>"));
    _ = writeln!(text, "Launcher Type: {}", options.property("sun.java.launcher").unwrap_or("generic"));
    Ok(text)
}

/// The text of an array of bytes that one of the JDK's helpers for the VM has returned.
pub fn text_of(bytes: Value) -> String {
    String::from_utf8_lossy(&bytes.handle().to_vec()).into_owned()
}

/// In the form of a `.properties` file, which this method of the JDK's writes.
pub fn properties(t: &'static Thread, method: &str) -> JResult<String> {
    class::call_static(t, class::load_boot(t, "jdk/internal/vm/VMSupport")?, method, "()[B", &[]).map(text_of)
}

fn uptime(_: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let date = arguments.is_on("-date").then(|| chrono::Local::now().format("%Y-%m-%dT%H:%M:%S%.3f%z: ").to_string());
    Ok(format!("{}{:.3} s\n", date.unwrap_or_default(), log::uptime().as_secs_f64()))
}

/// As on HotSpot, a refusal shows only in the text.
fn set_flag(_: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let [name, value] = ["flag name", "string value"].map(|name| arguments.text(name).unwrap_or_default());
    let origin = if arguments.source == Source::Attach { Origin::Attach } else { Origin::Management };
    Ok(flags::set(name, value, origin).err().map(|refusal| refusal + "\n").unwrap_or_default())
}

fn loaders(t: &'static Thread, _: &Arguments) -> JResult<String> {
    // No unit is unloaded meanwhile. Hidden classes have units of their own, and are counted with their loader's.
    let rows = thread::with_threads(t, |_| {
        let mut rows = BTreeMap::<usize, (usize, usize, String)>::new();
        for unit in Unit::all() {
            let name = || {
                if unit.loader().is_null() { "<boot class loader>".into() } else { unit.loader().class().to_string() }
            };
            let (count, bytes, _) = rows.entry(unit.loader().obj().address()).or_insert_with(|| (0, 0, name()));
            let classes: Vec<&Class> = unit.classes();
            *count += classes.len();
            *bytes += classes.iter().map(|class| class.footprint).sum::<usize>();
        }
        rows
    });
    let mut text = format!("{:<18} {:>8} {:>10}  Type\n", "ClassLoader", "Classes", "Bytes");
    for (address, (count, bytes, name)) in &rows {
        _ = writeln!(text, "{address:#018x} {count:>8} {bytes:>10}  {name}");
    }
    let (count, bytes) = rows.values().fold((0, 0), |sums, row| (sums.0 + row.0, sums.1 + row.1));
    Ok(text + &format!("Total = {:<10} {count:>8} {bytes:>10}\n", rows.len()))
}

fn code_cache(_: &'static Thread, _: &Arguments) -> JResult<String> {
    let (usage, size) = (heap::statistics().code, Pool::Code.max_size().unwrap_or(0));
    let [size, used, peak, free] =
        [size, usage.used, usage.capacity, size.saturating_sub(usage.used)].map(|it| it >> 10);
    Ok(format!("CodeCache: size={size}Kb used={used}Kb max_used={peak}Kb free={free}Kb\n"))
}

fn code_list(t: &'static Thread, _: &Arguments) -> JResult<String> {
    let mut text = String::new();
    thread::with_threads(t, |_| {
        compiled::for_each(|code| {
            if !code.retired.load(Relaxed) {
                _ = writeln!(text, "{} [{:#018x} - {:#018x}]", code.place(), code.range.start, code.range.end);
            }
        });
    });
    Ok(text)
}
