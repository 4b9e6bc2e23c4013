//! Letting agents change a class file before the VM reads it.

use super::calls::needs;
use super::{call_static, load_boot};
use crate::object::{Class, Handle, JResult};
use crate::thread::Thread;
use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Definition { name: Option<&'a str>, loader: Handle, protection_domain: Handle },
    Redefinition(&'static Class),
    Retransformation(&'static Class),
}

pub struct Transformed {
    pub bytes: Cow<'static, [u8]>,
    pub is_changed: bool,
    /// What the first agent that can retransform was given, if such an agent has changed it.
    pub before_retransformation: Option<Box<[u8]>>,
}

static IS_LIBRARY_CHANGED: AtomicBool = AtomicBool::new(false);

impl Transformed {
    pub fn unchanged(bytes: Cow<'static, [u8]>) -> Transformed {
        Transformed { bytes, is_changed: false, before_retransformation: None }
    }
}

/// Any Java code may run.
pub(super) fn apply(t: &'static Thread, occasion: Occasion, bytes: Cow<'static, [u8]>) -> Transformed {
    if is_wanted() { (needs().transform)(t, occasion, bytes) } else { Transformed::unchanged(bytes) }
}

pub(super) fn is_wanted() -> bool {
    (needs().has_transformers)()
}

pub(super) fn note_changed_library() {
    IS_LIBRARY_CHANGED.store(true, Relaxed);
}

/// Whether an agent has changed a boot class, so that the VM must not do the work of the JDK's code itself.
pub(super) fn is_library_changed() -> bool {
    IS_LIBRARY_CHANGED.load(Relaxed)
}

/// What an agent adds to a class may call the agent, so a named module comes to read those where agents are.
pub(super) fn let_agents_in(t: &'static Thread, class: &Class) -> JResult<()> {
    let module = class.module;
    if module.name.is_none() || !(needs().is_booted)() || !is_wanted() || module.reads_agents.swap(true, Relaxed) {
        return Ok(());
    }
    let (helper, descriptor) = (load_boot(t, "jdk/internal/module/Modules")?, "(Ljava/lang/Module;)V");
    t.scope(|| call_static(t, helper, "transformedByAgent", descriptor, &[module.object().into()]).map(drop))
}
