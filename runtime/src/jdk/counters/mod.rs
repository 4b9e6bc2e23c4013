//! The counter file, `/tmp/hsperfdata_<user>/<pid>`, which is how `jps` lists a process and all that `jstat` reads.
//!
//! The process's first thread, which otherwise only waits for signals, does the work. While the VM boots, it makes
//! the file with a header that tells readers to wait. Only if the process outlives [`FIRST_DELAY`] does it fill in the
//! counters, and from then on it copies the VM's figures to them at every [`PERIOD`]. So no other thread ever touches
//! the file's pages, and a slow disk cannot lengthen a pause.

mod buffer;
mod figures;
mod folder;
mod library;

pub use folder::remove_stale_files;
pub use library::NATIVES;

use crate::options;
use buffer::Buffer;
use parking_lot::Mutex;
use std::fs::File;
use std::sync::OnceLock;
use std::time::Duration;

pub const FIRST_DELAY: Duration = Duration::from_millis(25);
pub const PERIOD: Duration = Duration::from_millis(50);

/// None if there is to be no file, or it cannot be made.
static FILE: OnceLock<Option<File>> = OnceLock::new();
static BUFFER: Mutex<Option<Buffer>> = Mutex::new(None);

fn file() -> Option<&'static File> {
    let tools = &options::get().tools;
    let is_wanted = tools.keeps_counters && !tools.hides_counters;
    FILE.get_or_init(|| is_wanted.then(|| folder::create_own_file().ok()).flatten()).as_ref()
}

/// Makes the file. Says whether there is one to keep up to date.
pub fn claim_file() -> bool {
    file().is_some()
}

/// The process is ending. A `jps` that has just opened the file must not wait for counters that will never come.
pub fn release_readers() {
    if let Some(Some(file)) = FILE.get() {
        buffer::publish_as_it_is(file);
    }
}

/// Brings the counters up to date, if anybody can read them. The VM has booted.
pub fn refresh() {
    if file().is_some() || BUFFER.lock().is_some() {
        refreshed_address();
    }
}

/// The counters stay at this address for good. Without a file they are in private memory, for this process to read.
fn refreshed_address() -> Option<usize> {
    let mut buffer = BUFFER.lock();
    if buffer.is_none() {
        *buffer = Buffer::new(file()).ok();
        figures::write_constants(buffer.as_mut()?);
    }
    let buffer = buffer.as_mut()?;
    figures::write_current(buffer);
    library::write_current(buffer);
    buffer.publish();
    Some(buffer.address())
}
