//! The two files in `/tmp` through which the JDK's tools find this process, and their removal however it ends.

use parking_lot::Mutex;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The tools look here, whatever `java.io.tmpdir` and `TMPDIR` say.
pub const FOLDER: &str = "/tmp";

#[derive(Clone, Copy)]
pub enum ToolFile {
    Counters,
    Socket,
}

/// By [`ToolFile`], those that have been made.
static PATHS: [OnceLock<CString>; 2] = [const { OnceLock::new() }; 2];
/// The process that made them. A copy that C code has forked must leave them alone.
static MAKER: OnceLock<u32> = OnceLock::new();
/// Held while a file is made, so that the end of the process comes either before or after that.
static IS_TOO_LATE: Mutex<bool> = Mutex::new(false);

pub fn socket_of(process: u32) -> PathBuf {
    Path::new(FOLDER).join(format!(".java_pid{process}"))
}

/// The user that owns the files, and their group.
pub fn owner() -> (libc::uid_t, libc::gid_t) {
    // SAFETY: neither call has preconditions.
    unsafe { (libc::geteuid(), libc::getegid()) }
}

/// Lets `make` create the file at `path`, unless the process is ending.
pub fn create<R>(file: ToolFile, path: &Path, make: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
    extern "C" fn at_exit() {
        remove_for_good();
    }
    let name = CString::new(path.as_os_str().as_bytes())?;
    let is_too_late = IS_TOO_LATE.lock();
    if *is_too_late {
        return Err(io::Error::other("the process is ending"));
    }
    MAKER.get_or_init(|| {
        // SAFETY: the function lasts as long as the process. It serves C code that calls `exit` itself.
        unsafe { libc::atexit(at_exit) };
        std::process::id()
    });
    make().inspect(|_| _ = PATHS[file as usize].set(name))
}

/// For an orderly end.
pub fn remove_for_good() {
    if MAKER.get().is_none_or(|&maker| maker == std::process::id())
        && !std::mem::replace(&mut *IS_TOO_LATE.lock(), true)
    {
        remove();
    }
}

/// A signal's handler may call this.
pub fn remove() {
    for path in PATHS.iter().filter_map(OnceLock::get).filter(|_| MAKER.get() == Some(&std::process::id())) {
        // SAFETY: the path is terminated.
        unsafe { libc::unlink(path.as_ptr()) };
    }
}
