//! One agent's connection to the VM, and the way from its C code into the VM.

use super::events::Subscriptions;
use super::table::{Function, TABLE, functions};
use super::{Capabilities, Error, Out, Outcome, Phase};
use crate::interpreter::debugger;
use crate::object::Handle;
use crate::thread::Thread;
use crate::{jni, options};
use parking_lot::RwLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

pub(super) const FUNCTIONS: &[Function] =
    functions![88 => get_version, 127 => dispose, 147 => get_storage, 148 => set_storage];

/// The bits of a version that tell this interface from JNI.
const INTERFACE: i32 = 0x3000_0000;

/// What a `jvmtiEnv*` points to. It is never freed, since an event may be on its way to it.
#[repr(C)]
pub struct Environment {
    functions: &'static usize,
    pub(super) capabilities: AtomicU64,
    pub(super) subscriptions: Subscriptions,
    storage: AtomicUsize,
}

/// Oldest first.
static ALL: RwLock<Vec<&'static Environment>> = RwLock::new(Vec::new());

impl Environment {
    /// `GetEnv`'s answer, if `version` is one of this interface's.
    pub(crate) fn create(version: i32) -> Option<usize> {
        let is_known =
            version & 0x7000_0000 == INTERFACE && (INTERFACE + (1 << 16)..current() + (1 << 16)).contains(&version);
        (is_known && matches!(Phase::now(), Phase::OnLoad | Phase::Live)).then(|| {
            let (capabilities, subscriptions, storage) = Default::default();
            let env = Box::leak(Box::new(Environment { functions: &TABLE[0], capabilities, subscriptions, storage }));
            ALL.write().push(env);
            debugger::ON_CARRYING.get_or_init(|| super::virtual_threads::carried_has_changed);
            env.address()
        })
    }

    pub fn all() -> Vec<&'static Environment> {
        ALL.read().clone()
    }

    pub fn any() -> bool {
        !ALL.read().is_empty()
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities::from_bits_retain(self.capabilities.load(SeqCst))
    }

    pub fn require(&self, needed: Capabilities) -> Outcome {
        Error::MUST_POSSESS_CAPABILITY.unless(self.capabilities().contains(needed))
    }

    /// Runs VM code for the agent. The handles that `body` makes become the agent's local references, so those that
    /// are no results belong in a [`Thread::scope`]. What `body` throws is dropped.
    pub fn enter(&self, body: impl FnOnce(&'static Thread) -> Outcome) -> Outcome {
        Phase::require(&[Phase::Start, Phase::Live])?;
        let t = Thread::try_current().ok_or(Error::UNATTACHED_THREAD)?;
        // An agent's callback for a collection runs in the VM, and may call hardly anything.
        Error::WRONG_PHASE.unless(!t.is_running())?;
        jni::in_vm(jni::Env::of(t), |t| {
            let earlier = if t.has_pending() { t.handle(t.take_pending()) } else { Handle::NULL };
            let outcome = body(t);
            t.take_pending();
            if !earlier.is_null() {
                t.set_pending(earlier.obj());
            }
            outcome
        })
    }

    /// The same for a function that needs a capability.
    pub fn enter_with(&self, needed: Capabilities, body: impl FnOnce(&'static Thread) -> Outcome) -> Outcome {
        self.require(needed)?;
        self.enter(body)
    }
}

/// The JDK's own agents want the version of their JDK.
fn current() -> i32 {
    INTERFACE | (options::get().jdk_version as i32) << 16
}

extern "C" fn get_version(_: &Environment, out: Out<i32>) -> Outcome {
    out.set(current())
}

extern "C" fn dispose(env: &Environment) -> Outcome {
    ALL.write().retain(|other| !std::ptr::eq(*other, env));
    env.capabilities.store(0, SeqCst);
    super::events::cancel_all(env);
    if debugger::is_present() {
        // Before the VM has started, there is nothing of the kind to undo.
        _ = env.enter(|t| {
            super::breakpoints::cancel_all(t, env);
            super::state::refresh_all(t);
            Ok(())
        });
    }
    Ok(())
}

extern "C" fn get_storage(env: &Environment, out: Out<usize>) -> Outcome {
    out.set(env.storage.load(SeqCst))
}

extern "C" fn set_storage(env: &Environment, data: usize) -> Outcome {
    env.storage.store(data, SeqCst);
    Ok(())
}
