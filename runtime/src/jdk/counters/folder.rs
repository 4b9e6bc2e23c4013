//! The folders `hsperfdata_<user>`, which hold a file for each JVM of a user's, HotSpot's among them.
//!
//! A JVM keeps its file locked. That tells it from a dead one's even where containers share `/tmp`, and the process
//! id in its name means nothing here.

use super::buffer;
use crate::jdk::machine;
use crate::jdk::tool_files::{self, ToolFile};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process;

const PREFIX: &str = "hsperfdata_";

/// Anybody can make a folder or a link of this name in `/tmp`. One that is ours, nobody else can replace or fill.
fn own_folder() -> io::Result<PathBuf> {
    let id = tool_files::owner().0;
    let name = machine::user().map_or_else(|| id.to_string(), |user| user.name.to_string_lossy().into_owned());
    let folder = Path::new(tool_files::FOLDER).join(format!("{PREFIX}{name}"));
    let found = fs::symlink_metadata(&folder).or_else(|_| {
        _ = DirBuilder::new().mode(0o755).create(&folder);
        fs::symlink_metadata(&folder)
    })?;
    let is_private = found.is_dir() && found.uid() == id && found.mode() & 0o022 == 0;
    if is_private { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

pub fn create_own_file() -> io::Result<File> {
    let path = own_folder()?.join(process::id().to_string());
    let create = || File::options().read(true).write(true).create_new(true).mode(0o600).open(&path);
    tool_files::create(ToolFile::Counters, &path, || {
        let mut file = create().or_else(|_| remove_unless_locked(&path).and_then(|()| create()))?;
        // Where the file system has no locks, the process id must do.
        _ = file.try_lock();
        let written = file.write_all(&buffer::first_header()).and_then(|()| file.set_len(buffer::SIZE as u64));
        written.map(|()| file).inspect_err(|_| _ = fs::remove_file(&path))
    })
}

/// It follows no link, and waits for no pipe.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn remove_unless_locked(path: &Path) -> io::Result<()> {
    let file = open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::ErrorKind::ResourceBusy.into()),
        _ => fs::remove_file(path),
    }
}

fn is_running(process: u32) -> bool {
    // SAFETY: no signal is sent.
    let status = unsafe { libc::kill(process as libc::pid_t, 0) };
    status == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Removes what this user's killed JVMs have left behind.
pub fn remove_stale_files() {
    for entry in own_folder().and_then(fs::read_dir).into_iter().flatten().flatten() {
        if let Some(process) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && !is_running(process)
            && remove_unless_locked(&entry.path()).is_ok()
        {
            _ = fs::remove_file(tool_files::socket_of(process));
        }
    }
}

/// The counter file of a running JVM of any user's.
pub fn open_file_of(process: u32) -> io::Result<File> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:")).unwrap_or_default();
    // A process in a container has another id there, and its own `/tmp`.
    let (temporary, name) = match ids.split_whitespace().skip(1).last() {
        Some(inner) => (format!("/proc/{process}/root{}", tool_files::FOLDER), inner.to_owned()),
        None => (tool_files::FOLDER.to_owned(), process.to_string()),
    };
    let folders = fs::read_dir(temporary)?.flatten().filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX));
    let files = folders.map(|folder| folder.path().join(&name));
    let newest = files.filter_map(|path| Some((fs::symlink_metadata(&path).ok()?.ctime(), path))).max();
    open(&newest.ok_or(io::ErrorKind::NotFound)?.1)
}
