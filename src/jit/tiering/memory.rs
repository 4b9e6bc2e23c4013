//! Whether this run uses [saved compilations](crate::jit::saved), with which runs it shares them, and what came of it.

use super::failure::is_stress_test;
use crate::jit::build::{Halt, Place};
use crate::jit::saved::Store;
use crate::jit::{events, lower};
use bromo_runtime::code::Pc;
use bromo_runtime::interpreter::debugger;
use bromo_runtime::jdk::cache;
use bromo_runtime::object::Code;
use bromo_runtime::{hooks, log, options};
use cranelift_codegen::isa::TargetIsa;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::{fmt, io};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
pub struct Memory {
    store: OnceLock<Option<Store>>,
    /// Kept only for the log.
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<Outcome, usize>,
    /// The entries for which nothing has fitted so far.
    unfit: FxHashMap<(Place, bool), Halt>,
    failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Reused,
    Recompiled,
    Unfit(Halt),
    Damaged,
    Saved,
    /// Why its code was not.
    ProfileSaved(&'static str),
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Reused => write!(out, "reused"),
            Outcome::Recompiled => write!(out, "compiled from a saved profile"),
            Outcome::Unfit(why) => write!(out, "not reused, because {}", why.words()),
            Outcome::Damaged => write!(out, "not reused, because the file is damaged or gone"),
            Outcome::Saved => write!(out, "saved"),
            Outcome::ProfileSaved(why) => write!(out, "saved as a profile, because {why}"),
        }
    }
}

/// Reused code has no decisions to show, so only those who ask for it get it then.
fn is_watched() -> bool {
    events::are_wanted() && options::get().jit.uses_saved_code != Some(true)
}

/// Why this run neither reads nor saves compilations.
fn obstacle() -> Option<&'static str> {
    let options @ options::Options { jit, .. } = options::get();
    let has_threshold = jit.threshold.is_some() && jit.uses_saved_code != Some(true);
    let is_steered = has_threshold || !jit.commands.is_empty() || !jit.disabled_passes.is_empty();
    let obstacles = [
        (!options.share, "-Xshare:off"),
        (jit.uses_saved_code == Some(false), "-XX:-UseSavedCode"),
        (is_steered || is_stress_test(), "a flag steers the compiler"),
        (is_watched(), "the compiler's decisions are to be shown"),
        (!options.traced.is_empty(), "methods are to be traced"),
    ];
    obstacles.into_iter().find(|obstacle| obstacle.0).map(|obstacle| obstacle.1)
}

/// All that code depends on besides its graph. The main class only keeps unlike programs' profiles apart.
fn key(isa: &dyn TargetIsa) -> Result<u64, String> {
    let (options, main) = (options::get(), hooks::MAIN_CLASS.get().map(|main| (main.name, main.source.get())));
    let features = Vec::from_iter(isa.isa_flags().iter().map(ToString::to_string));
    let machine = (features, options.jit.vector_bytes(), lower::fixed_card_table(), debugger::is_present());
    Ok(xxh3_64(format!("{:x?}\n{machine:?}\n{main:?}", cache::of_build_and_jdk(options)?).as_bytes()))
}

impl Memory {
    /// Whether it is time to [`open`](Memory::open) it.
    pub fn is_due(&self) -> bool {
        self.store.get().is_none() && hooks::MAIN_CLASS.get().is_some()
    }

    pub fn open(&self, isa: &dyn TargetIsa) -> Option<&Store> {
        let store = self.store.get_or_init(|| {
            let store = obstacle().map_or(Ok(()), |why| Err(why.to_owned())).and_then(|()| Store::open(key(isa)?));
            match &store {
                Ok(it) => log!(STARTUP, Info, "saved code: {} methods in {}", it.method_count(), it.path.display()),
                Err(why) => log!(STARTUP, Info, "saved code not used: {why}"),
            }
            store.ok()
        });
        store.as_ref()
    }

    /// A tool may begin to listen at any time.
    pub fn store(&self) -> Option<&Store> {
        self.store.get()?.as_ref().filter(|_| !is_watched())
    }

    pub fn note(&self, code: &Code, entry: Option<Pc>, outcome: Outcome) {
        if !log::enabled(log::Tags::STARTUP, log::Level::Info) {
            return;
        }
        log!(STARTUP, Debug, "saved code: {} {outcome}", code.place(entry.unwrap_or(0)));
        let (mut tally, entry) = (self.tally.lock(), (Place::new(code.method, entry.unwrap_or(0)), entry.is_some()));
        match outcome {
            Outcome::Unfit(why) => _ = tally.unfit.insert(entry, why),
            _ => *tally.outcomes.entry(outcome).or_default() += 1,
        }
        if matches!(outcome, Outcome::Reused | Outcome::Recompiled) {
            tally.unfit.remove(&entry);
        }
    }

    pub fn note_failure(&self, error: &io::Error) {
        self.tally.lock().failure.get_or_insert_with(|| error.to_string());
    }

    pub fn log_summary(&self) {
        let Tally { mut outcomes, unfit, failure } = std::mem::take(&mut *self.tally.lock());
        unfit.into_values().for_each(|why| *outcomes.entry(Outcome::Unfit(why)).or_default() += 1);
        outcomes.iter().for_each(|(outcome, count)| log!(STARTUP, Info, "saved code: {count} {outcome}"));
        failure.inspect(|why| log!(STARTUP, Info, "saved code: not all was saved: {why}"));
    }
}
