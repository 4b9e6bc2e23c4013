//! The symbols that the JDK's native libraries expect of `libjvm.so`, which this executable stands in for.
//!
//! Most of them serve only natives that the VM binds straight to Rust; those are in [`unreached`].

mod printf;
mod unreached;

pub use unreached::throw_unsupported;

use super::machine;
use crate::jni::library::Library;
use crate::jni::{self, Env, Text};
use crate::thread::Thread;
use crate::{heap, log};
use parking_lot::{Condvar, Mutex};
use std::ffi::{CStr, c_char};

/// Throws `UnsatisfiedLinkError` on failure, if asked to. The first updates of release 17 pass no such flag, so
/// its bits can be anything.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throw: u8) -> Library {
    // SAFETY: the JDK passes a terminated string.
    let path = unsafe { CStr::from_ptr(path) };
    // Its one native is the VM's own. Linking it, with the C++ library, would take a millisecond and 2 MB.
    let home = &crate::options::get().java_home;
    let opened = match path.to_bytes() == home.join("lib/libjimage.so").as_os_str().as_encoded_bytes() {
        true => Library::open_path(&home.join("lib/libjava.so")),
        false => Library::open(path),
    };
    opened.unwrap_or_else(|reason| {
        if throw != 0 {
            let message = format!("{}: {reason}", path.to_string_lossy());
            jni::enter::<()>(Env::of(Thread::current()), |t| Err(t.throw("java/lang/UnsatisfiedLinkError", message)));
        }
        Library::NONE
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Library {
    Library::open_path(&crate::options::get().java_home.join("lib/libzip.so")).unwrap_or(Library::NONE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: the JDK unloads a library once its loader is unreachable.
    unsafe { library.close() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: Library, symbol: *const c_char) -> usize {
    // SAFETY: the JDK passes a terminated string.
    library.find(unsafe { CStr::from_ptr(symbol) }).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    jni::is_supported_version(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    crate::options::get().heeds_container
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    machine::is_containerized()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    machine::processor_count()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    machine::monotonic_nanos()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    machine::epoch_millis()
}

/// The milliseconds since the last full collection. RMI asks for another when that is too long ago.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    let last = heap::last_collection(heap::Collector::Full).map(|collection| collection.end);
    log::uptime().saturating_sub(last.unwrap_or_default()).as_millis() as i64
}

/// `jps` asks this just before it lists the JVMs, and should find no dead ones.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> crate::object::Handle {
    super::counters::remove_stale_files();
    jni::enter(env, |t| t.new_string(super::tool_files::FOLDER))
}

/// A path needs no conversion on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: Text) -> Text {
    path
}

/// A lock that is entered and left by separate calls.
#[derive(Default)]
struct RawMonitor {
    is_held: Mutex<bool>,
    released: Condvar,
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMonitor> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Box<RawMonitor>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMonitor) -> i32 {
    let mut is_held = monitor.is_held.lock();
    monitor.released.wait_while(&mut is_held, |is_held| *is_held);
    *is_held = true;
    0
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorExit(monitor: &RawMonitor) {
    let mut is_held = monitor.is_held.lock();
    *is_held = false;
    monitor.released.notify_one();
}
