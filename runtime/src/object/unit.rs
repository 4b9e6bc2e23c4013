//! The unit of unloading: a class loader with its classes, or one weak hidden class.
//!
//! A unit is alive if it is permanent, or if the collector reaches its loader, a mirror or an instance of one of
//! its classes, or a frame of one of its methods. A live unit keeps its roots alive. A unit that points to
//! another's metadata has a root that leads there, so the collector needs to know no other edges.

use super::{Class, Handle, Module, Obj, Root, known};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

pub struct Unit {
    /// The boot, platform and application loaders are never unloaded.
    pub is_permanent: bool,
    /// For the collector. A new unit counts as reached by a marking that is under way.
    pub marked: AtomicBool,
    /// For a weak hidden class, its loader's unit.
    host: Option<&'static Unit>,
    loader: Option<&'static Root>,
    roots: Mutex<Roots>,
    classes: Mutex<Vec<&'static Class>>,
    /// The addresses of the units that this one keeps alive.
    dependencies: Mutex<FxHashSet<usize>>,
    namespace: OnceLock<Box<Namespace>>,
}

/// What names mean to one loader.
pub struct Namespace {
    /// Every class for which this is the initiating loader.
    pub(crate) classes: Mutex<FxHashMap<&'static str, &'static Class>>,
    /// The packages of its named modules, in internal form.
    pub(crate) packages: Mutex<FxHashMap<Box<str>, &'static Module>>,
    pub(crate) modules: Mutex<Vec<Pin<Box<Module>>>>,
    pub unnamed_module: Module,
}

/// Chunks that are never filled beyond their capacity, so a root never moves.
#[derive(Default)]
struct Roots {
    chunks: Vec<Vec<Root>>,
    vacant: Vec<&'static Root>,
}

const SMALLEST_CHUNK: usize = 4;
const LARGEST_CHUNK: usize = 512;

crate::saved! {
    static UNITS: Mutex<Vec<&'static Unit>> = Mutex::new(Vec::new());
    /// The roots of all units that may point into the young generation.
    static YOUNG_ROOTS: Mutex<Vec<&'static Root>> = Mutex::new(Vec::new());
}

impl Namespace {
    pub(crate) fn named_modules(&'static self) -> Vec<&'static Module> {
        // SAFETY: each box is dropped only with the unit.
        self.modules.lock().iter().map(|module| unsafe { &*std::ptr::from_ref::<Module>(module) }).collect()
    }

    /// Keeps a named module for as long as the loader.
    pub(crate) fn adopt(&self, module: Module) -> &'static Module {
        let module = Box::pin(module);
        let address = &raw const *module;
        self.modules.lock().push(module);
        // SAFETY: the box is dropped only with the unit.
        unsafe { &*address }
    }
}

impl Roots {
    fn push(&mut self, object: Obj) -> &'static Root {
        let root = self.vacant.pop().unwrap_or_else(|| self.grow());
        root.set(object);
        YOUNG_ROOTS.lock().push(root);
        root
    }

    fn grow(&mut self) -> &'static Root {
        if self.chunks.last().is_none_or(|chunk| chunk.len() == chunk.capacity()) {
            let size = self.chunks.last().map_or(SMALLEST_CHUNK, |chunk| (chunk.len() * 2).min(LARGEST_CHUNK));
            self.chunks.push(Vec::with_capacity(size));
        }
        let last = self.chunks.len() - 1;
        let chunk = &mut self.chunks[last];
        chunk.push(Root::default());
        // SAFETY: the chunk never grows, and is freed only with its unit.
        unsafe { &*chunk.as_ptr().add(chunk.len() - 1) }
    }
}

impl Unit {
    /// About how many bytes a unit takes with its first class: itself, its namespace, and the smallest form of each
    /// of their tables.
    pub(crate) const FOOTPRINT: usize = size_of::<Unit>() + size_of::<Namespace>() + 512;

    fn register(is_permanent: bool, host: Option<&'static Unit>, loader: Obj) -> &'static Unit {
        let mut roots = Roots::default();
        let unit = Box::leak(Box::new(Unit {
            is_permanent,
            marked: AtomicBool::new(true),
            host,
            loader: (!loader.is_null()).then(|| roots.push(loader)),
            roots: Mutex::new(roots),
            classes: Mutex::default(),
            dependencies: Mutex::default(),
            namespace: OnceLock::new(),
        }));
        UNITS.lock().push(unit);
        unit
    }

    pub fn boot() -> &'static Unit {
        crate::saved! {
            static BOOT: OnceLock<&'static Unit> = OnceLock::new();
        }
        BOOT.get_or_init(|| Unit::register(true, None, Obj::NULL))
    }

    pub(crate) fn for_loader(loader: Obj, is_permanent: bool) -> &'static Unit {
        let unit = Unit::register(is_permanent, None, loader);
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        // SAFETY: a unit lives as long as its loader.
        unsafe { loader.set_vm_word(&known::LOADER_VM_UNIT, unit.address() as u64) };
        unit
    }

    /// Until it has a root that something reaches, such as its class's mirror, the next collection may free it.
    pub(crate) fn for_hidden_class(host: &'static Unit) -> &'static Unit {
        Unit::register(false, Some(host), host.loader().obj())
    }

    /// The unit of a `java.lang.ClassLoader`, which has none until the VM first needs one.
    pub fn of_loader(loader: Obj) -> Option<&'static Unit> {
        // SAFETY: the field is zero or a unit's address, and a loader keeps its unit alive.
        unsafe { (loader.get(&known::LOADER_VM_UNIT) as *const Unit).as_ref() }
    }

    pub fn all() -> Vec<&'static Unit> {
        UNITS.lock().clone()
    }

    /// Null for the boot loader.
    pub fn loader(&self) -> Handle {
        self.loader.map_or(Handle::NULL, Handle::of)
    }

    pub fn is_boot(&self) -> bool {
        self.loader.is_none()
    }

    /// The unit of the loader: this one, unless it is a hidden class's.
    pub fn loader_unit(&'static self) -> &'static Unit {
        self.host.unwrap_or(self)
    }

    pub fn namespace(&'static self) -> &'static Namespace {
        self.loader_unit().namespace.get_or_init(|| {
            Box::new(Namespace {
                classes: Mutex::default(),
                packages: Mutex::default(),
                modules: Mutex::default(),
                unnamed_module: Module::new(None),
            })
        })
    }

    /// The classes that it owns: those it defined, hidden ones and array classes included.
    pub fn classes(&self) -> Vec<&'static Class> {
        self.classes.lock().clone()
    }

    pub(crate) fn has_classes(&self) -> bool {
        !self.classes.lock().is_empty()
    }

    pub(crate) fn add_class(&self, class: &'static Class) {
        self.classes.lock().push(class);
    }

    /// Keeps `object` alive with the unit. Only the collector may change the root afterwards.
    pub fn add_root(&self, object: Obj) -> &'static Root {
        self.roots.lock().push(object)
    }

    /// # Safety
    /// The world is stopped. The roots have come from [`Unit::add_root`], and nothing uses them any more.
    pub(super) unsafe fn remove_roots(&self, roots: &[&'static Root]) {
        if !roots.is_empty() {
            roots.iter().for_each(|root| root.set(Obj::NULL));
            YOUNG_ROOTS.lock().retain(|root| !root.get().is_null());
            self.roots.lock().vacant.extend(roots);
        }
    }

    /// Keeps `class` loaded for as long as this unit is.
    pub fn depend_on(&self, class: &Class) {
        let other = class.unit;
        if !other.is_permanent && other != self && self.dependencies.lock().insert(other.address()) {
            self.add_root(class.mirror().obj());
        }
    }

    pub fn visit_roots(&self, visit: &mut dyn FnMut(&'static Root)) {
        for root in self.roots.lock().chunks.iter().flatten() {
            // SAFETY: a root never moves, and is freed only with its unit.
            visit(unsafe { &*std::ptr::from_ref(root) });
        }
    }

    /// For a young collection. `visit` says whether the root still points into the young generation.
    pub fn visit_young_roots(visit: &mut dyn FnMut(&Root) -> bool) {
        YOUNG_ROOTS.lock().retain(|root| visit(root));
    }

    /// For a full collection, which makes every object old that is not pinned.
    pub(crate) fn set_young_roots(roots: Vec<&'static Root>) {
        *YOUNG_ROOTS.lock() = roots;
    }

    /// For the end of a marking: takes the dead units off the list, and hands them over.
    pub(crate) fn remove(is_dead: &dyn Fn(&Unit) -> bool) -> Vec<&'static Unit> {
        let dead: Vec<_> = UNITS.lock().extract_if(.., |unit| is_dead(unit)).collect();
        dead.iter().for_each(|unit| unit.visit_roots(&mut |root| root.set(Obj::NULL)));
        YOUNG_ROOTS.lock().retain(|root| !root.get().is_null());
        dead
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Unit) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Unit {}
