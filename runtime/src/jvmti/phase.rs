//! The stages of the VM's life, as agents see them.

use super::{Environment, Error, Outcome, events};
use crate::interpreter::debugger;
use crate::thread::Thread;
use crate::{class, jni};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

/// In the order of time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Phase {
    OnLoad,
    Primordial,
    Start,
    Live,
    Dead,
}

/// HotSpot has these from the start, and debuggers look for them among the loaded classes.
const EXPECTED_CLASSES: [&str; 6] = [
    "ArithmeticException",
    "ArrayStoreException",
    "ClassCastException",
    "IllegalArgumentException",
    "IllegalMonitorStateException",
    "NullPointerException",
];

static NOW: AtomicU8 = AtomicU8::new(Phase::OnLoad as u8);

impl Phase {
    pub fn now() -> Phase {
        use Phase::*;
        [OnLoad, Primordial, Start, Live, Dead][usize::from(NOW.load(SeqCst))]
    }

    pub fn require(allowed: &[Phase]) -> Outcome {
        Error::WRONG_PHASE.unless(allowed.contains(&Phase::now()))
    }

    pub(super) fn begin(self) {
        NOW.store(self as u8, SeqCst);
    }

    pub(super) fn number(self) -> i32 {
        [1, 2, 6, 4, 8][self as usize]
    }
}

impl Environment {
    /// Only an agent that asks for it sees the start phase begin before the module system is up.
    pub fn phase(&self) -> Phase {
        match Phase::now() {
            Phase::Start if !self.subscriptions.has_started.load(SeqCst) => Phase::Primordial,
            phase => phase,
        }
    }
}

/// JNI works from here on. Called twice: before the first class is initialised, and once the modules are there.
pub fn vm_starts(t: &'static Thread, is_early: bool) {
    Phase::Start.begin();
    for env in Environment::all() {
        let is_due = !is_early || env.capabilities().contains(super::Capabilities::GENERATE_EARLY_VMSTART);
        if is_due && !env.subscriptions.has_started.swap(true, SeqCst) {
            events::VM_START.post_to(t, env, |callback| callback(env, jni::Env::of(t)));
        }
    }
}

/// The program is about to be loaded.
pub fn vm_is_initialized(t: &'static Thread) {
    if debugger::is_present() {
        for name in EXPECTED_CLASSES {
            _ = class::load_boot(t, &format!("java/lang/{name}")).and_then(|class| class::initialize(t, class));
            t.take_pending();
        }
    }
    Phase::Live.begin();
    if debugger::is_present() {
        events::take_effect(t);
    }
    t.scope(|| {
        let thread = t.handle(t.object.get());
        events::VM_INIT.post(t, |env, callback| callback(env, jni::Env::of(t), thread));
    });
    super::thread_starts(t);
}

/// The process is about to end.
pub fn vm_ends() {
    static HAS_ENDED: parking_lot::Once = parking_lot::Once::new();
    let Some(t) = Thread::try_current().filter(|t| t.is_running() && Environment::any()) else { return };
    if HAS_ENDED.state() == parking_lot::OnceState::New {
        HAS_ENDED.call_once(|| {
            if Phase::now() == Phase::Live {
                super::tags::report_freed(t);
                events::VM_DEATH.post(t, |env, callback| callback(env, jni::Env::of(t)));
            }
            Phase::Dead.begin();
            super::loading::unload_all(t);
        });
    }
}
