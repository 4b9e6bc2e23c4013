//! `jdk.internal.perf.Perf`: the class library's own counters, and reading those of another JVM.
//!
//! The library makes counters while it boots, so they are in the start-up cache. They lie in private memory, and are
//! copied to the file with the VM's figures.

use super::buffer::{self, Buffer, Nature};
use super::folder;
use crate::jdk::field_named;
use crate::jdk::values::{illegal_argument, non_null};
use crate::jni::{self, Natives};
use crate::log;
use crate::object::{JResult, Value, string_text};
use crate::thread::Thread;
use memmap2::Mmap;
use parking_lot::Mutex;
use std::io::ErrorKind;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub const NATIVES: &[Natives] = &[Natives {
    class: "jdk/internal/perf/Perf",
    methods: &[
        ("createLong", "", |t, args| create(t, args, &args[4].long().to_ne_bytes(), None)),
        ("createByteArray", "", create_text),
        ("highResCounter", "", |_, _| Ok(Value::Long(log::uptime().as_nanos() as i64))),
        ("highResFrequency", "", |_, _| Ok(Value::Long(1_000_000_000))),
        ("attach", "", |t, args| match args[3].int() {
            0 => attach(t, args[2].int()),
            _ => Err(illegal_argument(t, "Unsupported access mode")),
        }),
        ("attach0", "", |t, args| attach(t, args[1].int())),
        ("detach", "", detach),
    ],
}];

struct Counter {
    name: String,
    nature: Nature,
    /// Java writes to these through a direct buffer, for as long as the process lasts.
    words: &'static [AtomicU64],
    /// Of a text; none for a number.
    length: Option<usize>,
}

crate::saved! {
    static COUNTERS: Mutex<Vec<Counter>> = Mutex::new(Vec::new());
}
/// The files of other JVMs that Java is reading.
static ATTACHED: Mutex<Vec<Mmap>> = Mutex::new(Vec::new());

pub fn write_current(buffer: &mut Buffer) {
    for Counter { name, nature, words, length } in COUNTERS.lock().iter() {
        let bytes = || words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()).collect::<Vec<_>>();
        match *length {
            Some(length) => buffer.set_text(name, *nature, &bytes(), length),
            None => buffer.set_number(name, *nature, words[0].load(Relaxed)),
        }
    }
}

fn create(t: &'static Thread, args: &[Value], value: &[u8], length: Option<usize>) -> JResult<Value> {
    let name = string_text(non_null(t, args[1])?);
    let (variability @ 1..=3, units @ 1..=6) = (args[2].int(), args[3].int()) else {
        return Err(illegal_argument(t, "unknown units or variability"));
    };
    if COUNTERS.lock().iter().any(|counter| counter.name == name) {
        return Err(illegal_argument(t, &format!("the counter {name} exists already")));
    }
    let size = length.unwrap_or(value.len());
    let word = |index: usize| u64::from_ne_bytes(std::array::from_fn(|at| *value.get(index * 8 + at).unwrap_or(&0)));
    let words: &[AtomicU64] = Box::leak((0..size.div_ceil(8)).map(word).map(AtomicU64::new).collect());
    let nature = Nature { units: units as u8, variability: variability as u8 };
    COUNTERS.lock().push(Counter { name, nature, words, length });
    Ok(jni::new_direct_buffer(t, words.as_ptr() as usize, size as i64)?.into())
}

fn create_text(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let length = usize::try_from(args[5].int()).ok().filter(|length| (1..=buffer::SIZE).contains(length));
    if length.is_none() || args[3].int() != Nature::TEXT.units.into() {
        return Err(illegal_argument(t, "an array of bytes must be a text that fits the counter file"));
    }
    // The management agent tells its address this way, and a monitor may look for that at once.
    create(t, args, &non_null(t, args[4])?.to_vec(), length).inspect(|_| super::refresh())
}

/// Zero stands for this process.
fn attach(t: &'static Thread, process: i32) -> JResult<Value> {
    if process == 0 || process as u32 == std::process::id() {
        let address = super::refreshed_address().ok_or_else(|| t.throw_bare("java/lang/OutOfMemoryError"))?;
        return Ok(jni::new_direct_buffer(t, address, buffer::SIZE as i64)?.into());
    }
    // SAFETY: Rust never reads the mapping, and Java's reads survive a file that shrinks.
    let mapped = t.blocking(|| folder::open_file_of(process as u32).and_then(|file| unsafe { Mmap::map(&file) }));
    let memory = mapped.map_err(|error| match error.kind() {
        ErrorKind::NotFound => illegal_argument(t, "Process not found"),
        ErrorKind::PermissionDenied => illegal_argument(t, "Permission denied"),
        _ => t.throw("java/io/IOException", error),
    })?;
    let buffer = jni::new_direct_buffer(t, memory.as_ptr() as usize, memory.len() as i64)?;
    ATTACHED.lock().push(memory);
    Ok(buffer.into())
}

/// The library calls this once the buffer is unreachable.
fn detach(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let address: i64 =
        non_null(t, args[1])?.get(field_named(t, crate::class::load_boot(t, "java/nio/Buffer")?, "address")?);
    ATTACHED.lock().retain(|memory| memory.as_ptr() as i64 != address);
    Ok(Value::Void)
}
