//! The cache folder.
//!
//! | Name | Contents |
//! |---|---|
//! | `KEY.snapshot` | A snapshot. It gets this name only once it is complete. |
//! | `KEY.checked` | Which state of that file was found undamaged. |
//! | `KEY-LIMITS.refused` | Why no snapshot could be made for the key, by a process with those limits. |
//! | `KEY.code` | One program's saved compilations, which the compiler looks after. |
//! | `lock` | Nothing. The one process that is making a snapshot holds it. |
//! | `work/` | That process's files. |

use super::key::{self, Key};
use super::limits;
use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The folder holds at most this many keys, of some twenty megabytes each.
const MOST_KEYS: usize = 12;
/// The cause of a refusal may pass, so there is a new attempt after this long.
const REFUSAL_LIFE: Duration = Duration::from_secs(60 * 60);

pub const SNAPSHOT: &str = "snapshot";
pub const CHECKED: &str = "checked";
const REFUSED: &str = "refused";

pub struct Folder(PathBuf);

/// Whether nobody but this user can have written the file. A snapshot is as powerful as an executable.
pub fn is_private(file: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

/// Makes or empties a file that only this user can read.
pub fn create(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

impl Folder {
    /// Makes the folder if need be.
    pub fn open() -> Result<Folder, String> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let path = caches.ok_or("neither XDG_CACHE_HOME nor HOME names a folder")?.join("bromo");
        let found = path.metadata().or_else(|_| {
            // Under `sudo`, HOME may still be another user's, who could not use or remove a folder made there.
            let parent = path.ancestors().find_map(|folder| folder.metadata().ok());
            // SAFETY: `geteuid` has no preconditions.
            if parent.is_some_and(|parent| ![0, unsafe { libc::geteuid() }].contains(&parent.uid())) {
                return Err(io::Error::other("it would be in another user's folder"));
            }
            DirBuilder::new().recursive(true).mode(0o700).create(&path).and_then(|()| path.metadata())
        });
        match found {
            Ok(found) if is_private(&found) => Ok(Folder(path)),
            Ok(_) => Err(format!("{} is not this user's alone", path.display())),
            Err(error) => Err(format!("cannot make {}: {error}", path.display())),
        }
    }

    pub fn path(&self, key: &Key, extension: &str) -> PathBuf {
        self.0.join(format!("{:016x}.{extension}", key.hashes[0]))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// A failure under tight limits must not keep a process without them from trying.
    fn refusal_path(&self, key: &Key) -> PathBuf {
        self.0.join(format!("{:016x}-{:016x}.{REFUSED}", key.hashes[0], key::hash(limits::current())))
    }

    pub fn refusal(&self, key: &Key) -> Option<String> {
        let path = self.refusal_path(key);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let reason = fs::read_to_string(path).ok().filter(|_| age < REFUSAL_LIFE)?;
        Some(if reason.is_empty() { format!("{} is full", self.0.display()) } else { reason })
    }

    /// Notes how an attempt has ended, so that later runs do not repeat a failure and can say why. The caller holds
    /// the lock.
    pub fn note(&self, key: &Key, outcome: &io::Result<()>) -> io::Result<()> {
        match outcome {
            Ok(()) => fs::remove_file(self.refusal_path(key)),
            Err(reason) => create(&self.refusal_path(key))?.write_all(reason.to_string().as_bytes()),
        }
    }

    pub fn check_limits(&self) -> io::Result<()> {
        limits::check(&self.0)
    }

    /// The lock lasts until every process that has the file closes it or ends.
    pub fn lock(&self) -> io::Result<File> {
        let lock = create(&self.0.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(fs::TryLockError::WouldBlock) => Err(io::Error::other("another process is at work in the folder")),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// For whoever holds the lock.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// Leaves room for one more key, by removing those that were read longest ago. The caller holds the lock.
    pub fn make_room(&self) -> io::Result<()> {
        let mut keys = Vec::new();
        for path in fs::read_dir(&self.0)?.flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == SNAPSHOT || extension == REFUSED)
                && let Ok(file) = path.symlink_metadata()
            {
                keys.push((Reverse((file.atime(), file.atime_nsec()).max((file.mtime(), file.mtime_nsec()))), path));
            }
        }
        keys.sort();
        for (_, path) in keys.iter().skip(MOST_KEYS - 1) {
            _ = fs::remove_file(path.with_extension(CHECKED));
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
