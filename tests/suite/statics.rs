//! A static that the boot fills must be in the snapshot, or else a run that starts from one finds it empty.
//!
//! The test's own executable makes a snapshot, and compares each of the runtime's statics before and after the boot.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, ptr};

use bromo::cli::{self, Request};
use bromo_runtime::{jdk, saved};

use crate::jvm::{self, Result};

const VARIABLE: &str = "BROMO_LIST_STATICS";

/// The statics that the boot changes and that must start afresh all the same, by the end of their path.
const AFRESH: &[&str] = &[
    // They belong to the recording itself.
    "arena::BLOCKS",
    "arena::IS_RECORDING",
    // Each run reserves its own, and `heap::saved::restore` fills it. Saved classes do not count as metaspace.
    "::HEAP",
    "::EDEN",
    "::METASPACE",
    // They tell of this process: its clock, processors, collections and threads, which `resume` starts again.
    "log::START",
    "processor_count::COUNT",
    "::HISTORY",
    "::PENDING_EVENT",
    "::STOP_REQUESTED",
    "::NON_DAEMONS",
    "::LIVE",
    "::PEAK",
    "::STARTED",
    "::LOADING_NANOS",
    "phase::NOW",
    // They are filled on demand, from this run's paths.
    "::CLASS_PATHS",
    "::APPENDED",
    "::PATCHES",
];

pub fn those_that_the_boot_fills_are_saved() -> Result {
    let cache = tempfile::tempdir()?;
    let mut maker = jvm::command(&env::current_exe()?);
    let outcome = jvm::run(maker.env(VARIABLE, "").env("XDG_CACHE_HOME", cache.path()).arg("-version"))?.succeeded()?;
    let changed = fs::read_to_string(cache.path().join("changed"))?;
    let is_excused = |name: &&str| AFRESH.iter().any(|end| name.ends_with(end));
    let (excused, left_out): (Vec<&str>, Vec<&str>) = changed.lines().partition(is_excused);
    let advice = "Declare each with `saved!`, or add it to `AFRESH` with why a run does not need its value";
    outcome.require(left_out.is_empty(), &format!("the boot changes {}. {advice}", left_out.join(", ")))?;
    outcome.require(!excused.is_empty(), "no change was seen at all")
}

/// Makes the snapshot and lists what changed, if this process was started for that.
pub fn run_as_maker() -> Option<ExitCode> {
    env::var_os(VARIABLE)?;
    list_changes().expect("a snapshot and its list of changes");
    Some(ExitCode::SUCCESS)
}

fn list_changes() -> Result {
    let Request::Run(options, _) = cli::prepare()? else { return Err("expected a run".into()) };
    let statics = unsaved_statics()?;
    // SAFETY: the symbol table says that these bytes are mapped, and this process has one thread.
    let read = |address: usize| unsafe { ptr::with_exposed_provenance::<u8>(address).read_volatile() };
    let contents = || statics.iter().map(|it| (it.start..it.end).map(read).collect()).collect::<Vec<Vec<u8>>>();
    let mut before = Vec::new();
    jdk::cache::make_here(&options, || before = contents())?;
    let states = statics.iter().zip(before.iter().zip(contents()));
    let changed: String =
        states.filter(|(_, (old, new))| *old != new).map(|(it, _)| format!("{}\n", it.name)).collect();
    Ok(fs::write(Path::new(&env::var("XDG_CACHE_HOME")?).join("changed"), changed)?)
}

struct Static {
    name: String,
    start: usize,
    end: usize,
}

/// The executable's symbol table says where they are. Thread-locals are not among them.
fn unsaved_statics() -> Result<Vec<Static>> {
    let table = Command::new("nm").args(["--demangle", "--format=sysv"]).arg(env::current_exe()?).output()?;
    let saved = saved::statics().addr()..saved::statics().addr() + saved::statics().len();
    let parse = |row: &str| {
        let [name, start, _, "OBJECT", size, _, ".data" | ".bss"] =
            row.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [start, size] = [start, size].map(|hex| usize::from_str_radix(hex, 16).ok());
        // The optimiser adds suffixes as it splits a static or shares it between parts of the crate.
        let name = name.split(['.', ' ']).find(|part| part.contains("bromo_runtime::"))?.to_owned();
        let start = saved::executable::base() + start?;
        Some(Static { name, start, end: start + size? }).filter(|it| !saved.contains(&it.start))
    };
    Ok(String::from_utf8(table.stdout)?.lines().filter_map(parse).collect())
}
