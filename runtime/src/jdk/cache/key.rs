//! What a run must have in common with a snapshot: everything that the JDK looks at while it boots, except the few
//! things that `resume` fills in.

use super::properties;
use crate::jdk::properties::keys_and_values;
use crate::log::{self, Level, Tags};
use crate::options::{Options, Verify};
use crate::saved::executable;
use std::ffi::{CStr, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// In a smaller heap, a snapshot's objects would take a noticeable part of the program's room.
const SMALLEST_HEAP: usize = 32 << 20;

pub struct Key {
    /// Two hashes of all of it. The first names the file, and the snapshot holds both.
    pub hashes: [u64; 2],
    /// The properties that are part of it.
    pub properties: Vec<(String, String)>,
    /// The names of those that a run adds to the snapshot's.
    pub added: Vec<String>,
}

impl Key {
    /// The error says why this run can have no snapshot.
    pub fn new(options: &Options) -> Result<Key, String> {
        let all = keys_and_values(options);
        let all = all.as_chunks::<2>().0;
        check(options, all)?;
        let (saved, others): (Vec<_>, Vec<_>) = all.iter().partition(|[name, _]| properties::is_saved(name));
        let added = others.iter().map(|[name, _]| name).filter(|name| properties::is_added(name)).cloned().collect();
        let properties: Vec<_> = saved.iter().map(|[name, value]| (name.clone(), value.clone())).collect();
        let files = of_build_and_jdk(options)?;
        let flags = (
            &options.assertions,
            options.system_assertions,
            options.preview,
            options.handle_signals,
            options.finalization,
        );
        let text = format!("{files:x?}\n{flags:?}\n{properties:?}\n{:?}\n{:?}\n", terminals(), platform());
        Ok(Key { hashes: [0, 1].map(|salt| hash((salt, &text))), properties, added })
    }
}

/// Changes with Bromo's executable, and with the JDK's classes.
pub fn of_build_and_jdk(options: &Options) -> Result<impl std::fmt::Debug + use<>, String> {
    Ok((executable::notes(), identity(&options.java_home.join("lib/modules"))?))
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn check(options: &Options, given: &[[String; 2]]) -> Result<(), String> {
    let logs_classes = [Tags::CLASS_LOAD, Tags::CLASS_INIT].iter().any(|&tags| log::enabled(tags, Level::Info));
    let obstacles = [
        (!options.share, "-Xshare:off"),
        (options.verify == Verify::All, "the JDK's classes are to be verified"),
        (!options.traced.is_empty(), "methods are to be traced"),
        (options.has_java_agent(), "a Java agent is to see classes as they load"),
        (logs_classes, "class loading is to be logged"),
    ];
    if let Some((_, reason)) = obstacles.iter().find(|(applies, _)| *applies) {
        return Err((*reason).to_owned());
    }
    for [name, value] in given {
        // Later releases warn of a missing folder as they boot.
        let is_missing_folder = name == "java.io.tmpdir" && !Path::new(value).is_dir();
        if is_missing_folder || properties::is_unsuitable(name) {
            return Err(format!("the boot depends on {name}"));
        }
    }
    check_heap(options.heap.max_size.unwrap_or(usize::MAX))
}

pub fn check_heap(max_size: usize) -> Result<(), String> {
    if max_size < SMALLEST_HEAP { Err(format!("the heap is under {} MiB", SMALLEST_HEAP >> 20)) } else { Ok(()) }
}

/// Changes when the file is replaced or rewritten.
fn identity(path: &Path) -> Result<impl std::fmt::Debug + use<>, String> {
    // An emulator answers for `/proc/self/exe` only if it is opened.
    let file = std::fs::File::open(path).and_then(|file| file.metadata());
    let file = file.map_err(|error| format!("{}: {error}", path.display()))?;
    Ok((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

/// Which standard streams are terminals, which decides their encodings.
pub fn terminals() -> [bool; 3] {
    [std::io::stdin().is_terminal(), std::io::stdout().is_terminal(), std::io::stderr().is_terminal()]
}

/// What `libjava` makes its properties from: the locale, the kernel and the user.
fn platform() -> impl std::fmt::Debug {
    // SAFETY: the process has one thread. Each text is null or terminated, and is copied before the next call.
    unsafe {
        let text = |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text).to_owned());
        libc::setlocale(libc::LC_ALL, c"".as_ptr());
        let locales = [libc::LC_CTYPE, libc::LC_MESSAGES].map(|part| text(libc::setlocale(part, std::ptr::null())));
        let encoding = text(libc::nl_langinfo(libc::CODESET));
        let mut system: libc::utsname = std::mem::zeroed();
        libc::uname(&mut system);
        let user = crate::jdk::machine::user().map(|user| [&user.name, &user.home]);
        let kernel = (text(system.release.as_ptr()), libc::sysconf(libc::_SC_PAGESIZE));
        (locales, encoding, kernel, user, std::env::var_os("HOME"))
    }
}
