//! The snapshot's file.
//!
//! ```text
//! | checksum | five lengths | key | saved statics | landmarks | Java objects | padding | arena |
//! ```
//!
//! Reading all of it for the checksum would take as long as a short program's whole run. So that is done once, and
//! again whenever the file's change time moves, which every write causes and no program can prevent.

use super::folder::{self, CHECKED, Folder, SNAPSHOT};
use super::key::{self, Key};
use crate::{class, heap, saved};
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const WORD: usize = size_of::<usize>();
const HEADER_SIZE: usize = 6 * WORD;
/// The arena is mapped, so it starts at a multiple of every page size.
const ARENA_ALIGNMENT: usize = 64 << 10;
/// File times move in ticks shorter than this. Within the tick of its last change, a file could change unseen.
const TICK: Duration = Duration::from_millis(20);

/// An undamaged snapshot with this run's key.
pub struct Snapshot {
    pub path: PathBuf,
    file: File,
    lengths: [usize; 5],
}

fn words(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word))
}

fn read(file: &File, offset: usize, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset as u64).map(|()| bytes)
}

/// Ends the recording and publishes the VM's memory. A full collection has just ended, and no Java code runs again.
pub fn write(folder: &Folder, key: &Key) -> io::Result<()> {
    let arena = saved::arena::stop_recording();
    let landmarks: Vec<u8> = heap::saved::landmarks().iter().flatten().flat_map(|word| word.to_ne_bytes()).collect();
    // SAFETY: all three are mapped, and this process's one thread does not write to them any more.
    let parts = unsafe { [key.text.as_bytes(), &*saved::statics(), &landmarks, &*heap::saved::objects(), &*arena] };
    let lengths: Vec<u8> = parts.iter().flat_map(|part| part.len().to_ne_bytes()).collect();
    let before_arena = HEADER_SIZE + parts[..4].iter().map(|part| part.len()).sum::<usize>();
    let padding = vec![0; before_arena.next_multiple_of(ARENA_ALIGNMENT) - before_arena];
    let contents = [&lengths, parts[0], parts[1], parts[2], parts[3], &padding, parts[4]];
    let mut checksum = DefaultHasher::new();
    contents.iter().for_each(|bytes| checksum.write(bytes));

    let partial = folder.work().join(SNAPSHOT);
    let mut file = folder::create(&partial)?;
    file.write_all(&checksum.finish().to_ne_bytes())?;
    contents.iter().try_for_each(|bytes| file.write_all(bytes))?;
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
            check(&file, &file.metadata()?, folder.path(key, CHECKED))?;
            let header = read(&file, 0, HEADER_SIZE + key.text.len())?;
            let lengths: Vec<usize> = words(&header[WORD..HEADER_SIZE]).collect();
            if lengths[..2] != [key.text.len(), saved::statics().len()] || !header.ends_with(key.text.as_bytes()) {
                return Err(io::Error::other("it was made for other settings"));
            }
            Ok(Snapshot { path: path.clone(), file, lengths: std::array::from_fn(|index| lengths[index]) })
        };
        open().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "there is no snapshot for this build, JDK and settings".to_owned(),
            _ => format!("{}: {error}", path.display()),
        })
    }

    /// The heap is reserved and empty, and no class is loaded. After a failure, that is still so.
    pub(super) fn restore(&self) -> io::Result<()> {
        key::check_heap(heap::max_memory()).map_err(io::Error::other)?;
        if class::image_bytes().as_ptr().addr() != saved::LIBRARY_ADDRESS {
            return Err(io::Error::other("the JDK's classes are not at their usual address"));
        }
        let [key, statics, landmarks, objects, arena] = self.lengths;
        let objects_offset = HEADER_SIZE + key + statics + landmarks;
        let tables = read(&self.file, HEADER_SIZE + key, statics + landmarks)?;
        let (statics, landmarks) = tables.split_at(statics);
        saved::arena::restore(&self.file, (objects_offset + objects).next_multiple_of(ARENA_ALIGNMENT), arena)?;
        let landmarks: Vec<usize> = words(landmarks).collect();
        let read_objects = |heap: &mut [u8]| self.file.read_exact_at(heap, objects_offset as u64);
        heap::saved::restore(landmarks.as_chunks().0, objects, read_objects)?;
        // SAFETY: nothing has used the statics yet. This same executable saved these values, with no lock held,
        // and all that they point to is now in place.
        unsafe { (*saved::statics()).copy_from_slice(statics) };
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
    if state.size() < HEADER_SIZE as u64 || read(file, 0, WORD)? != checksum(file, state.size() as usize)? {
        return Err(io::Error::other("it is damaged"));
    }
    if is_settled {
        // Without the note, the next run only checks again.
        _ = folder::create(&note).and_then(|mut note| note.write_all(description.as_bytes()));
    }
    Ok(())
}

/// Of all but the first word.
fn checksum(file: &File, length: usize) -> io::Result<[u8; WORD]> {
    const CHUNK: usize = 64 << 10;
    let mut checksum = DefaultHasher::new();
    for offset in (WORD..length).step_by(CHUNK) {
        checksum.write(&read(file, offset, CHUNK.min(length - offset))?);
    }
    Ok(checksum.finish().to_ne_bytes())
}
