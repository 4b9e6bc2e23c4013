//! Stopping the world to describe the heap: in a dump, or in an account of what fills it.

use super::collect::{collecting, visit_shared_roots};
use super::continuation::{ParkedCensus, unmounted_continuation, walk_parked};
use super::stack::JavaFrame;
use super::{Thread, stop_the_world};
use crate::heap::gzip::{self, Gzip};
use crate::heap::{self, Extent, HeldBy, ThreadRecord};
use crate::object::{Class, Method, Obj, Root, known, string_text};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Instant;

/// The last account of the heap, and until when it may be used again. A program that catches one error after
/// another then spends little of its time on accounts that nobody will read.
static LAST_ACCOUNT: Mutex<Option<(String, Instant)>> = Mutex::new(None);
const ACCOUNT_LIFE_IN_COSTS: u32 = 2;

/// The live objects of one class.
pub struct Population {
    pub class: &'static Class,
    pub count: usize,
    pub bytes: usize,
}

impl Thread {
    /// It takes a full collection, and `cause` is for the log. Handles in the caller's scope keep the classes loaded.
    pub fn count_objects(&self, cause: &'static str) -> Vec<Population> {
        stop_the_world(self, |threads| {
            collecting(threads, |world| heap::collect_fully(world, cause, false));
            let mut all = FxHashMap::default();
            for object in heap::objects() {
                let class = object.class();
                let population = all.entry(class.word()).or_insert(Population { class, count: 0, bytes: 0 });
                population.count += 1;
                population.bytes += heap::size_of(object);
            }
            all.into_values().inspect(|population| _ = self.handle(population.class.mirror().obj())).collect()
        })
    }

    /// As [`Self::dump_heap`], and `say` is given the lines that tell how it goes.
    pub fn dump_heap_aloud(&self, path: &Path, compression: u8, mut say: impl FnMut(String)) {
        say(format!("Dumping heap to {} ...", path.display()));
        let started = Instant::now();
        say(match self.dump_heap(path, compression) {
            Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", started.elapsed().as_secs_f64()),
            Err(error) => format!("Unable to create {}: {error}", path.display()),
        });
    }

    /// Collects, then writes the heap in HPROF format to a file that must not exist. Returns its size.
    /// `compression` is a level of gzip's, or zero.
    pub fn dump_heap(&self, path: &Path, compression: u8) -> io::Result<u64> {
        let file = self.blocking(|| File::options().write(true).create_new(true).mode(0o600).open(path))?;
        stop_the_world(self, |threads| {
            collecting(threads, |world| heap::collect_fully(world, "Heap Dump Initiated GC", false));
            let java_threads = threads.iter().filter(|thread| !thread.object.get().is_null());
            let mut records: Vec<_> = java_threads.flat_map(|thread| thread.records()).collect();
            records.extend(heap::objects().filter_map(parked_record));
            let globals = objects_of(|visit| visit_shared_roots(Extent::Full, visit));
            let mut out = BufWriter::with_capacity(gzip::MEMBER_SIZE, Gzip { out: &file, level: compression });
            heap::dump(&mut out, &records, &globals)
        })
        // Half a dump is of no use, and may have filled the disk.
        .inspect_err(|_| _ = std::fs::remove_file(path))?;
        Ok(file.metadata()?.len())
    }

    pub(super) fn account_for_heap(&self) -> String {
        stop_the_world(self, |threads| {
            let mut last = LAST_ACCOUNT.lock();
            if let Some((account, _)) = last.as_ref().filter(|(_, until)| Instant::now() < *until) {
                return account.clone();
            }
            let started = Instant::now();
            let java_threads = threads.iter().filter(|thread| !thread.object.get().is_null());
            let mut roots: Vec<_> = java_threads
                .map(|thread| (thread.as_holder(), objects_of(|visit| thread.visit_roots(visit))))
                .collect();
            roots.push((HeldBy::Native, objects_of(|visit| visit_shared_roots(Extent::Full, visit))));
            let mut parked = ParkedCensus::default();
            let account = heap::name_culprit(&roots, &mut |object| parked.count(object)) + &parked.to_string();
            *last = Some((account.clone(), Instant::now() + started.elapsed() * ACCOUNT_LIFE_IN_COSTS));
            account
        })
    }

    /// Its own, and that of a virtual thread which it carries.
    fn records(&self) -> impl Iterator<Item = ThreadRecord> {
        let mounted = self.is_in_virtual_thread().then(|| ThreadRecord {
            object: self.current.get(),
            frames: frames_of(|visit| self.walk(visit)),
            roots: Vec::new(),
        });
        let (frames, roots) =
            (frames_of(|visit| self.walk_carrier(visit)), objects_of(|visit| self.visit_roots(visit)));
        [ThreadRecord { object: self.object.get(), frames, roots }].into_iter().chain(mounted)
    }

    fn as_holder(&self) -> HeldBy {
        let name = self.current.get().get(&known::THREAD_NAME);
        let name = if name.is_null() { String::new() } else { string_text(name) };
        let mut methods = frames_of(|visit| self.walk(visit)).into_iter().map(|(method, _)| method);
        HeldBy::Thread(name, methods.find(|method| !method.class.is_boot()))
    }
}

/// None unless the object is a parked virtual thread. What its frames refer to is in the dump as its chunk's array.
fn parked_record(object: Obj) -> Option<ThreadRecord> {
    let continuation = unmounted_continuation(object)?;
    let frames = frames_of(|visit| _ = walk_parked(continuation, visit));
    (!frames.is_empty()).then_some(ThreadRecord { object, frames, roots: Vec::new() })
}

fn frames_of(walk: impl FnOnce(&mut dyn FnMut(JavaFrame) -> ControlFlow<()>)) -> Vec<(&'static Method, u32)> {
    let mut frames = Vec::new();
    walk(&mut |frame| {
        frames.push((frame.method, frame.bci));
        ControlFlow::Continue(())
    });
    frames
}

fn objects_of(visit_roots: impl FnOnce(&mut dyn FnMut(&Root))) -> Vec<Obj> {
    let mut objects = Vec::new();
    visit_roots(&mut |root| objects.extend(Some(root.get()).filter(|object| !object.is_null())));
    objects
}
