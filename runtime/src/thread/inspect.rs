//! Stopping the world to describe the heap: in a dump, or in an account of what fills it.

use super::collect::{collecting, visit_shared_roots};
use super::{Thread, stop_the_world};
use crate::heap::{self, Extent, HeldBy, ThreadRecord};
use crate::object::{Method, Obj, Root, known, string_text};
use parking_lot::Mutex;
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

impl Thread {
    /// Collects, then writes the heap in HPROF format to a file that must not exist. Returns its size.
    pub fn dump_heap(&self, path: &Path) -> io::Result<u64> {
        let file = self.blocking(|| File::options().write(true).create_new(true).mode(0o600).open(path))?;
        stop_the_world(self, |threads| {
            collecting(threads, |world| heap::collect_fully(world, "Heap Dump Initiated GC", false));
            let java_threads = threads.iter().filter(|thread| !thread.object.get().is_null());
            let record = |thread: &&Thread| ThreadRecord {
                object: thread.object.get(),
                frames: thread.frames(),
                roots: objects_of(|visit| thread.visit_roots(visit)),
            };
            let globals = objects_of(|visit| visit_shared_roots(Extent::Full, visit));
            heap::dump(&mut BufWriter::new(&file), &java_threads.map(record).collect::<Vec<_>>(), &globals)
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
            let account = heap::name_culprit(&roots);
            *last = Some((account.clone(), Instant::now() + started.elapsed() * ACCOUNT_LIFE_IN_COSTS));
            account
        })
    }

    fn frames(&self) -> Vec<(&'static Method, u32)> {
        let mut frames = Vec::new();
        self.walk(|frame| {
            frames.push((frame.method, frame.bci));
            ControlFlow::Continue(())
        });
        frames
    }

    fn as_holder(&self) -> HeldBy {
        let name = self.object.get().get(&known::THREAD_NAME);
        let name = if name.is_null() { String::new() } else { string_text(name) };
        HeldBy::Thread(name, self.frames().into_iter().map(|(method, _)| method).find(|method| !method.class.is_boot()))
    }
}

fn objects_of(visit_roots: impl FnOnce(&mut dyn FnMut(&Root))) -> Vec<Obj> {
    let mut objects = Vec::new();
    visit_roots(&mut |root| objects.extend(Some(root.get()).filter(|object| !object.is_null())));
    objects
}
