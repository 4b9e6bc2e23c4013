//! Installing a compilation that an earlier run has saved, and saving one for later runs.

use super::backend::Emitted;
use super::compile::Compiler;
use super::failure::{self, Failure};
use super::memory::Outcome;
use super::policy;
use crate::jit::build::{Built, Dependencies, Effort, Tape, Terms, build};
use crate::jit::ir::Inventory;
use crate::jit::saved::{self, SavedImage, Store, Version};
use bromo_runtime::code::Pc;
use bromo_runtime::log;
use bromo_runtime::object::Code;
use bromo_runtime::saved::written;
use bromo_runtime::thread::{self, Thread};

/// The error says why the code must not or cannot be saved.
pub fn saveable(emitted: &Emitted, needs: &Dependencies, inventory: &Inventory) -> Result<SavedImage, &'static str> {
    if needs.has_run_data {
        return Err("its code has a number that the program may have computed");
    }
    let image = emitted.is_relocatable.then(|| SavedImage::new(emitted.image.clone(), inventory));
    image.flatten().ok_or("its code has an address that another run could not find")
}

impl Compiler {
    pub fn open_memory(&self, t: &Thread) {
        let Some(backend) = self.backend.as_ref().ok().filter(|_| self.shared.memory.is_due()) else { return };
        if t.blocking(|| self.shared.memory.open(&*backend.isa)).is_some_and(policy::is_large) {
            thread::stop_the_world(t, |_| written::copy_all());
        }
    }

    /// Gives each entry to the method its best saved code that fits, if that is better than what it has.
    pub fn reuse_all(&mut self, t: &'static Thread, code: &'static Code, includes_loops: bool) {
        let Some(store) = self.shared.memory.store() else { return };
        let mut entries = Vec::from_iter(policy::saved_versions(code, store).iter().map(|version| version.loop_entry));
        entries.sort_unstable();
        entries.dedup();
        for entry in entries.into_iter().filter(|entry| includes_loops || entry.is_none()) {
            self.reuse(t, code, entry);
        }
    }

    /// The same for one entry. Says whether it has new code.
    pub(super) fn reuse(&mut self, t: &'static Thread, code: &'static Code, entry: Option<Pc>) -> bool {
        let Some(store) = self.shared.memory.store() else { return false };
        let mut versions = policy::saved_versions(code, store).into_iter();
        versions.any(|version| version.loop_entry == entry && t.scope(|| self.try_version(t, store, code, version)))
    }

    fn try_version(&mut self, t: &'static Thread, store: &Store, code: &'static Code, version: Version) -> bool {
        let (memory, entry, started) = (&self.shared.memory, version.loop_entry, log::uptime());
        let mut record = Vec::new();
        let contents = t.blocking(|| store.read(code.method.fingerprint(), version, &mut record));
        let Some((terms, tape, image)) = contents.and_then(saved::decode) else {
            memory.note(code, entry, Outcome::Damaged);
            policy::give_up_version(code, version);
            return false;
        };
        let built = failure::contain("building", || build(t, code, entry, &terms, tape, false).map_err(Failure::Unfit));
        let had_code = policy::has_code(code, entry);
        let outcome = built.and_then(|Built { mut graph, dependencies, tape }| {
            let inventory = Inventory::of(&graph).ok_or(Failure::Outdated)?;
            let saved = image.read();
            let had_image = saved.is_some();
            let (image, outcome) = match saved.and_then(|saved| saved.for_graph(&inventory)) {
                Some(image) => (image, Outcome::Reused),
                None => {
                    let emitted = self.emit(t, code, entry, &mut graph)?;
                    let fresh = saveable(&emitted, &dependencies, &inventory);
                    if had_image || fresh.is_ok() {
                        t.blocking(|| self.save(code, entry, version.progress, &terms, &tape, fresh));
                    }
                    (emitted.image, Outcome::Recompiled)
                }
            };
            let installed = self.install(code, entry, &terms, image, dependencies, |_| ())?;
            memory.note(code, entry, outcome);
            Ok(installed)
        });
        match outcome {
            Ok(new) => {
                self.announce(code, entry, started, &outcome);
                policy::note_reused(code, version, terms);
                had_code.then(|| policy::replace_older_code(t, new));
            }
            Err(Failure::Unfit(why)) => memory.note(code, entry, Outcome::Unfit(why)),
            Err(_) => policy::give_up_version(code, version),
        }
        outcome.is_ok()
    }

    pub(super) fn save(
        &self,
        code: &Code,
        entry: Option<Pc>,
        progress: u32,
        terms: &Terms,
        tape: &Tape,
        image: Result<SavedImage, &'static str>,
    ) {
        let memory = &self.shared.memory;
        // Code that no longer measures its calls could never be corrected.
        let is_final = !terms.watches_calls && terms.effort == Effort::Full;
        let Some(store) = memory.store().filter(|_| !is_final) else { return };
        let Some(contents) = saved::encode(terms, tape, image.as_ref().ok()) else { return };
        match store.add(code.method.fingerprint(), entry, progress, &contents) {
            Ok(()) => memory.note(code, entry, image.map_or_else(Outcome::ProfileSaved, |_| Outcome::Saved)),
            Err(error) => memory.note_failure(&error),
        }
    }
}
