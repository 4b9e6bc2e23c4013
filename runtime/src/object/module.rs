//! A module, as far as access checks need to know it.

use super::{Handle, Obj, Root, Unit, known};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Owned by its loader's unit. Modules name each other by number, so unloading one leaves nothing dangling.
pub struct Module {
    /// None for a loader's unnamed module.
    pub name: Option<Box<str>>,
    pub(crate) id: u64,
    pub(crate) description: OnceLock<ModuleDescription>,
    pub(crate) object: OnceLock<&'static Root>,
    pub(crate) edges: Mutex<Edges>,
    /// Whether an agent has touched one of its classes.
    pub(crate) reads_agents: AtomicBool,
}

#[derive(Default)]
pub struct ModuleDescription {
    pub version: Option<String>,
    pub location: Option<String>,
    /// Whether it exports every package to everyone.
    pub is_open: bool,
}

#[derive(Default)]
pub(crate) struct Edges {
    pub reads: Audience,
    pub exports: FxHashMap<Box<str>, Audience>,
}

/// A set of modules.
#[derive(Default)]
pub(crate) struct Audience {
    pub everyone: bool,
    pub all_unnamed: bool,
    pub modules: FxHashSet<u64>,
}

impl Audience {
    fn contains(&self, module: &Module) -> bool {
        self.everyone || (self.all_unnamed && module.name.is_none()) || self.modules.contains(&module.id)
    }
}

impl Module {
    pub(crate) fn new(name: Option<&str>) -> Module {
        crate::saved! {
            static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        }
        Module {
            name: name.map(Box::from),
            id: NEXT_ID.fetch_add(1, Relaxed),
            description: OnceLock::new(),
            object: OnceLock::new(),
            edges: Mutex::default(),
            reads_agents: AtomicBool::new(false),
        }
    }

    /// The module that a `java.lang.Module` stands for, unless it has not been defined to the VM.
    pub fn of_object(object: Obj) -> Option<&'static Module> {
        // SAFETY: the field is zero or a module's address, and the object keeps that module's loader alive.
        unsafe { (object.get(&known::MODULE_VM_MODULE) as *const Module).as_ref() }
    }

    /// Ties this to its `java.lang.Module`.
    pub(crate) fn bind(&self, unit: &Unit, object: Obj) {
        // SAFETY: a module lives as long as its unit, which the object keeps.
        unsafe { object.set_vm_word(&known::MODULE_VM_MODULE, std::ptr::from_ref(self) as u64) };
        self.object.get_or_init(|| unit.add_root(object));
    }

    /// The `java.lang.Module`; null early in the boot.
    pub fn object(&self) -> Handle {
        self.object.get().map_or(Handle::NULL, |root| root.handle())
    }

    pub fn version(&self) -> Option<&str> {
        self.description.get()?.version.as_deref()
    }

    pub fn location(&self) -> Option<&str> {
        self.description.get()?.location.as_deref()
    }

    pub fn reads(&self, other: &Module) -> bool {
        self == other
            || self.name.is_none()
            || other.name.as_deref() == Some("java.base")
            || self.edges.lock().reads.contains(other)
    }

    /// `package` is in internal form.
    pub fn exports(&self, package: &str, to: &Module) -> bool {
        self == to
            || self.name.is_none()
            || self.description.get().is_some_and(|description| description.is_open)
            || self.edges.lock().exports.get(package).is_some_and(|audience| audience.contains(to))
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Module) -> bool {
        self.id == other.id
    }
}

/// `module java.base` or `unnamed module`
impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(out, "module {name}"),
            None => out.write_str("unnamed module"),
        }
    }
}
