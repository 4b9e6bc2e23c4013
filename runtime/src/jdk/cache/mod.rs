//! The start-up cache: a snapshot of the booted VM, which later runs map instead of booting.
//!
//! | Step | File |
//! |---|---|
//! | Decide what a snapshot must have in common with this run | `key`, `properties` |
//! | Look for one in the user's cache folder | `folder`, `snapshot`, `format` |
//! | If there is none, fork a process that makes one while this run boots as usual | `limits`, `maker` |
//! | There, exercise the class library and check that the result suits any run | `Warmup.java`, `rehearsal`, `audit` |
//! | In a later run, take the memory over and fill in what is this run's own | `snapshot`, `relocation`, `resume` |
//!
//! [`crate::saved`] tells why a plain copy of the memory works.

mod audit;
mod folder;
pub mod format;
mod key;
mod limits;
mod maker;
mod properties;
mod rehearsal;
mod relocation;
mod resume;
mod snapshot;

pub use folder::{Folder, is_private};
pub use key::of_build_and_jdk;
pub use maker::{is_leftover, make_here};
pub use resume::resume;
pub use snapshot::Snapshot;

use crate::log;
use crate::options::Options;
use key::Key;

/// Finds this run's snapshot, or has one made for the next. It may fork, so the process must have only one thread.
pub fn prepare(options: &Options) -> Option<Snapshot> {
    find(options).inspect_err(|reason| log!(STARTUP, Info, "cache not used: {reason}")).ok()
}

fn find(options: &Options) -> Result<Snapshot, String> {
    let key = Key::new(options)?;
    let folder = Folder::open()?;
    let problem = match Snapshot::open(&folder, &key) {
        Ok(snapshot) => return snapshot.suits(&key),
        Err(problem) => problem,
    };
    if let Some(reason) = folder.refusal(&key) {
        return Err(format!("no snapshot can be made with these settings: {reason}"));
    }
    Err(match maker::start(&folder, &key, options) {
        Ok(()) => format!("{problem}; making one"),
        Err(error) => format!("{problem}; not making one: {error}"),
    })
}

/// Takes over the snapshot's memory, after which [`resume`] must follow. If it says no, the VM boots as usual.
pub fn restore(snapshot: Snapshot) -> bool {
    match snapshot.restore() {
        Ok(()) => log!(STARTUP, Info, "cache used: {}", snapshot.path.display()),
        Err(error) => {
            log!(STARTUP, Info, "cache not used: {error}");
            return false;
        }
    }
    true
}
