//! Saving the VM's memory in a file, and taking it over from there.
//!
//! Reading the whole file for its checksum would take as long as a short program's run. So that is done once, and
//! again whenever the file's change time moves, which every write causes and no program can prevent.

use super::folder::{self, CHECKED, Folder, SNAPSHOT};
use super::format::{self, Layout};
use super::key::{self, Key};
use super::properties;
use super::relocation::{self, Shift};
use crate::{class, heap, saved};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// File times move in ticks shorter than this. Within the tick of its last change, a file could change unseen.
const TICK: Duration = Duration::from_millis(20);

/// An undamaged snapshot with this run's key.
pub struct Snapshot {
    pub path: PathBuf,
    file: File,
    layout: Layout,
    shift: Shift,
    /// See [`properties::used_names`].
    used_names: String,
}

/// Ends the recording and publishes the VM's memory. A full collection has just ended, and no Java code runs again.
pub fn write(folder: &Folder, key: &Key) -> io::Result<()> {
    let arena = saved::arena::stop_recording();
    let (base, constants) = (saved::executable::base().to_ne_bytes(), relocation::constants()?);
    let label = [key.hashes.map(u64::to_ne_bytes).as_flattened(), &base, properties::used_names().as_bytes()].concat();
    let landmarks: Vec<u8> = heap::saved::landmarks().iter().flatten().flat_map(|word| word.to_ne_bytes()).collect();
    // SAFETY: all three are mapped, and this process's one thread does not write to them any more.
    let parts = unsafe { [&label[..], &*saved::statics(), &landmarks, &*heap::saved::objects(), constants, &*arena] };
    let partial = folder.work().join(SNAPSHOT);
    let file = folder::create(&partial)?;
    format::write(&file, parts)?;
    file.sync_data()?;
    fs::rename(partial, folder.path(key, SNAPSHOT))?;
    // The first check, so that no program has to wait for it.
    std::thread::sleep(TICK);
    Snapshot::open(folder, key).map(drop).map_err(io::Error::other)
}

impl Snapshot {
    /// The error says why there is no snapshot to use.
    pub fn open(folder: &Folder, key: &Key) -> Result<Snapshot, String> {
        let path = folder.path(key, SNAPSHOT);
        let open = || {
            let file = File::open(&path)?;
            let state = file.metadata()?;
            check(&file, &state, folder.path(key, CHECKED))?;
            let layout = Layout::read(&file, state.size() as usize)?;
            let has_same_statics = layout.statics.len() == saved::statics().len();
            let label = format::read(&file, layout.key.clone())?;
            let rest = label.strip_prefix(key.hashes.map(u64::to_ne_bytes).as_flattened()).filter(|_| has_same_statics);
            let Some((&base, names)) = rest.and_then(<[u8]>::split_first_chunk) else {
                return Err(io::Error::other("it was made for other settings"));
            };
            let (shift, used_names) = (Shift::since(usize::from_ne_bytes(base)), String::from_utf8_lossy(names).into());
            Ok(Snapshot { path: path.clone(), file, layout, shift, used_names })
        };
        open().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "there is no snapshot for this build, JDK and settings".to_owned(),
            _ => format!("{}: {error}", path.display()),
        })
    }

    /// Fails if its boot has looked for a property that this run would add too late.
    pub(super) fn suits(self, key: &Key) -> Result<Snapshot, String> {
        match properties::first_missed(&key.added, &self.used_names) {
            Some(name) => Err(format!("the boot depends on {name}")),
            None => Ok(self),
        }
    }

    /// The heap is reserved and empty, and no class is loaded. After a failure, that is still so.
    pub(super) fn restore(&self) -> io::Result<()> {
        key::check_heap(heap::max_memory()).map_err(io::Error::other)?;
        if class::image_bytes().as_ptr().addr() != saved::LIBRARY_ADDRESS {
            return Err(io::Error::other("the JDK's classes are not at their usual address"));
        }
        let Layout { statics, landmarks, objects, constants, arena, .. } = &self.layout;
        let tables = format::read(&self.file, statics.start..landmarks.end)?;
        let (statics, landmarks) = tables.split_at(statics.len());
        self.shift.stand_in_for_maker(&self.file, constants.clone())?;
        saved::arena::restore(&self.file, arena.start, arena.len())?;
        let landmarks: Vec<usize> = landmarks.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect();
        let read_objects = |heap: &mut [u8]| self.file.read_exact_at(heap, objects.start as u64);
        heap::saved::restore(landmarks.as_chunks().0, objects.len(), read_objects)?;
        // SAFETY: nothing has used the statics yet. This same executable saved these values, with no lock held,
        // and all that they point to is now in place.
        self.shift.restore_statics(unsafe { &mut *saved::statics() }, statics);
        Ok(())
    }
}

/// Makes sure that the file is as it was written. `note` remembers the state in which it was last found so.
fn check(file: &File, state: &Metadata, note: PathBuf) -> io::Result<()> {
    if !state.is_file() || !folder::is_private(state) {
        return Err(io::Error::other("it is not this user's alone"));
    }
    let description = format!("{} {} {}.{:09}\n", state.ino(), state.size(), state.ctime(), state.ctime_nsec());
    if fs::read(&note).is_ok_and(|noted| noted == description.as_bytes()) {
        return Ok(());
    }
    let changed = SystemTime::UNIX_EPOCH + Duration::new(state.ctime().max(0) as u64, state.ctime_nsec() as u32);
    let is_settled = changed.elapsed().is_ok_and(|age| age >= TICK);
    format::verify(file, state.size() as usize)?;
    if is_settled {
        // Without the note, the next run only checks again.
        _ = folder::create(&note).and_then(|mut note| note.write_all(description.as_bytes()));
    }
    Ok(())
}
