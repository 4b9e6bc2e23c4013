//! A loaded class, interface, array class or primitive type.

mod fingerprint;
mod index;
mod members;
mod subtyping;

pub use fingerprint::Fingerprint;
pub(crate) use index::{List, key_of};
pub(crate) use members::Signature;
pub use subtyping::InterfaceEntry;
pub(crate) use subtyping::Tables;

use super::{Assumption, Edition, Field, Handle, HeldEdition, Kind, Method, Module, Obj, Root, Unit, known};
use crate::classfile::{Access, ClassFile};
use parking_lot::Mutex;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

/// How many superclasses, from `Object` down, a subtype test finds with one load.
pub const DISPLAY_DEPTH: usize = 8;

/// Compiled code reads the fields down to `mirror`.
#[repr(C)]
pub struct Class {
    /// The class words of the superclasses by depth, itself included, then zeros. Interfaces and arrays have
    /// just `Object`.
    pub display: [u32; DISPLAY_DEPTH],
    /// Null until the class is linked.
    pub vtable: AtomicPtr<&'static Method>,
    /// A hash table of every superinterface, at most half full. A search starts at the interface's
    /// `interface_hash & interface_mask` and steps by one.
    pub interface_table: *const InterfaceEntry,
    pub interface_mask: u32,
    pub interface_hash: u32,
    /// The number of superclasses; `u32::MAX` for an interface, an array class or a primitive type.
    pub depth: u32,
    /// In bytes, aligned. Zero for an array class.
    pub instance_size: u32,
    /// `Void` unless this is an array class.
    pub element: Kind,
    /// A [`State`].
    pub state: AtomicU8,
    /// The address of the thread that is running the static initialiser, or zero.
    pub initializer: AtomicUsize,
    pub component: Option<&'static Class>,
    pub mirror: AtomicPtr<Root>,

    /// In internal form: `java/lang/String`, `[I`, `int`, or `a/Hidden+0x0000000012345678`.
    pub name: &'static str,
    pub access: Access,
    pub superclass: Option<&'static Class>,
    pub unit: &'static Unit,
    pub module: &'static Module,
    /// The offsets of all reference fields of an instance, ascending, `Reference.referent` included.
    pub references: Box<[u32]>,
    /// The offsets of the static reference fields in the mirror.
    pub static_references: Box<[u32]>,
    pub reference_strength: Option<Strength>,
    pub has_finalizer: bool,
    pub is_hidden: bool,
    /// Which primitive type this is, if it is one.
    pub primitive: Option<Kind>,
    pub no_subclass: Assumption,
    pub no_finalizable_subclass: Assumption,
    /// The direct superinterfaces, in the class file's order.
    pub interfaces: Box<[&'static Class]>,
    /// Every superinterface, inherited ones first.
    pub all_interfaces: Box<[&'static Class]>,
    /// The file that the class was defined from. A redefinition keeps the members, the supertypes and the nest that it
    /// declares. Array classes and primitive types have none.
    pub first_edition: Option<Edition>,
    /// A number that stands for the jar that it came from, if it came from one.
    pub jar: OnceLock<u32>,
    /// If it was read from a file, a hash of the jar's or the folder's whole path. Zero for the boot loader's.
    pub source: OnceLock<u64>,
    pub fingerprint: Fingerprint,

    /// Where the last instance field ends, and a subclass's may start.
    pub(crate) fields_end: u32,
    /// Whether the JDK's internal annotations count here.
    pub(crate) is_privileged: bool,
    pub(crate) fields: OnceLock<Box<[Field]>>,
    pub(crate) tables: OnceLock<Tables>,
    /// Its word, or zero until it is made.
    array_class: AtomicU32,
    /// The host and, if the class claims another, what is wrong with that claim.
    pub(crate) nest_host: OnceLock<(&'static Class, Option<Box<str>>)>,
    /// The cause to give each `NoClassDefFoundError` once initialisation has failed.
    pub(crate) initialization_error: OnceLock<&'static Root>,
    /// Null until the class is redefined.
    pub(super) later_edition: AtomicPtr<Edition>,
    /// What the class counts for in the metaspace.
    pub(crate) footprint: usize,
    methods: OnceLock<members::Methods>,
    indexes: OnceLock<Box<index::Indexes>>,
    stand_ins: Mutex<Vec<std::pin::Pin<Box<Method>>>>,
    interface_entries: Vec<InterfaceEntry>,
    name_text: String,
}

// SAFETY: `interface_table` points into `interface_entries`, which changes only through atomics once shared.
unsafe impl Sync for Class {}
// SAFETY: as above.
unsafe impl Send for Class {}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[repr(u8)]
pub enum State {
    Loaded,
    Linked,
    Initializing,
    Initialized,
    Failed,
}

/// The kinds of `java.lang.ref.Reference`, in the order in which the collector decides their fate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

crate::saved! {
    pub(crate) static PRIMITIVES: [OnceLock<&'static Class>; Kind::Void as usize + 1] =
        [const { OnceLock::new() }; Kind::Void as usize + 1];
}

impl Class {
    /// For compiled code, which reads the field.
    pub const ARRAY_CLASS_OFFSET: usize = std::mem::offset_of!(Class, array_class);

    /// A class with nothing in it, for the definer to fill in.
    pub(crate) fn blank(name_text: String, access: Access, unit: &'static Unit, module: &'static Module) -> Class {
        Class {
            display: [0; DISPLAY_DEPTH],
            vtable: AtomicPtr::new(null_mut()),
            interface_table: null(),
            interface_mask: 0,
            interface_hash: 0,
            depth: u32::MAX,
            instance_size: 0,
            element: Kind::Void,
            state: AtomicU8::new(State::Loaded as u8),
            initializer: AtomicUsize::new(0),
            component: None,
            mirror: AtomicPtr::new(null_mut()),
            // SAFETY: `name_text` is never changed, and lives as long as the class.
            name: unsafe { &*std::ptr::from_ref(name_text.as_str()) },
            access,
            superclass: None,
            unit,
            module,
            references: Box::default(),
            static_references: Box::default(),
            reference_strength: None,
            has_finalizer: false,
            is_hidden: false,
            primitive: None,
            no_subclass: Assumption::default(),
            no_finalizable_subclass: Assumption::default(),
            interfaces: Box::default(),
            all_interfaces: Box::default(),
            first_edition: None,
            jar: OnceLock::new(),
            source: OnceLock::new(),
            fingerprint: Fingerprint::default(),
            fields_end: 0,
            is_privileged: false,
            fields: OnceLock::new(),
            tables: OnceLock::new(),
            array_class: AtomicU32::new(0),
            nest_host: OnceLock::new(),
            initialization_error: OnceLock::new(),
            later_edition: AtomicPtr::default(),
            footprint: size_of::<Class>(),
            methods: OnceLock::new(),
            indexes: OnceLock::new(),
            stand_ins: Mutex::default(),
            interface_entries: Vec::new(),
            name_text,
        }
    }

    pub(crate) fn rename(&mut self, name: String) {
        // SAFETY: as in `blank`.
        self.name = unsafe { &*std::ptr::from_ref(name.as_str()) };
        self.name_text = name;
    }

    /// # Safety
    /// `word` is the [`word`](Class::word) of a class that is still loaded.
    #[inline(always)]
    pub unsafe fn from_word(word: u32) -> &'static Class {
        // SAFETY: the caller's promise.
        let class = unsafe { &*(word as usize as *const Class) };
        debug_assert!(class.display[0] != u32::MAX, "the class at {word:#x} has been unloaded");
        class
    }

    /// What the header of each instance holds: the class's address.
    #[inline(always)]
    pub fn word(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    /// The class that a `java.lang.Class` object stands for.
    #[inline]
    pub fn of_mirror(mirror: Obj) -> &'static Class {
        let word = mirror.get(&known::CLASS_VM_CLASS) as u32;
        assert!(word != 0, "the mirror of a class that was defined");
        // SAFETY: the field is set as the mirror is made, and a mirror keeps its class loaded.
        unsafe { Class::from_word(word) }
    }

    /// `int.class` and the like, `void.class` included.
    pub fn primitive(kind: Kind) -> &'static Class {
        PRIMITIVES[kind as usize].get().expect("a primitive kind, after bootstrap")
    }

    pub fn primitive_array(kind: Kind) -> &'static Class {
        Class::primitive(kind).known_array_class().expect("a primitive kind, after bootstrap")
    }

    /// The class of arrays of this class, if it has been made.
    pub fn known_array_class(&self) -> Option<&'static Class> {
        let word = self.array_class.load(Acquire);
        // SAFETY: only a class's word is stored there, and an array's class lives as long as its component.
        (word != 0).then(|| unsafe { Class::from_word(word) })
    }

    /// Gives the one that was first, if several threads have made it.
    pub(crate) fn settle_array_class(&self, made: &'static Class) -> &'static Class {
        let _ = self.array_class.compare_exchange(0, made.word(), Release, Acquire);
        self.known_array_class().unwrap_or(made)
    }

    #[inline]
    pub fn mirror_root(&self) -> &'static Root {
        // SAFETY: the root belongs to the class's unit.
        unsafe { self.mirror.load(Acquire).as_ref() }.expect("a class has its mirror before anything can find it")
    }

    /// The `java.lang.Class` object, which also holds the static fields.
    #[inline]
    pub fn mirror(&self) -> Handle {
        Handle::of(self.mirror_root())
    }

    /// The current edition. Good until the next safepoint, where a redefinition may free it.
    #[inline]
    pub fn edition(&self) -> Option<&Edition> {
        // SAFETY: it is null, or an edition that is kept while it is current.
        unsafe { self.later_edition.load(Acquire).as_ref() }.or(self.first_edition.as_ref())
    }

    /// The current edition, for use across safepoints.
    pub fn hold_edition(&'static self) -> Option<HeldEdition> {
        self.edition().map(Edition::hold)
    }

    /// The current edition's class file. Good until the next safepoint.
    pub fn file(&self) -> Option<&ClassFile<'static>> {
        self.edition().map(|edition| &edition.file)
    }

    #[inline]
    pub fn is_redefined(&self) -> bool {
        !self.later_edition.load(Acquire).is_null()
    }

    pub fn first_file(&self) -> Option<&ClassFile<'static>> {
        self.first_edition.as_ref().map(|edition| &edition.file)
    }

    /// The defining loader; null for the boot loader.
    pub fn loader(&self) -> Handle {
        self.unit.loader()
    }

    /// In internal form; empty for the unnamed package.
    pub fn package(&self) -> &'static str {
        package_of(self.innermost().name)
    }

    /// An array class's element type with every dimension removed; any other class itself.
    pub fn innermost(&self) -> &Class {
        self.component.map_or(self, Class::innermost)
    }

    /// The class itself, then its superclasses up to `Object`.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Class> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.access.contains(Access::INTERFACE)
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.element != Kind::Void
    }

    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.primitive.is_some()
    }

    /// Whether it can have no other subtype than itself. `String[]` is final and `Object[]` is not.
    pub fn is_final(&self) -> bool {
        self.innermost().access.contains(Access::FINAL)
    }

    pub fn is_record(&self) -> bool {
        self.access.contains(Access::FINAL)
            && self.superclass.is_some_and(|superclass| superclass.name == "java/lang/Record")
            && self.file().is_some_and(|file| file.attributes.find(&file.pool, "Record").is_some())
    }

    /// Whether its file may hold data of this run: the program, the JDK or an agent has made it.
    pub fn is_generated(&self) -> bool {
        self.first_edition
            .as_ref()
            .is_some_and(|it| it.is_transformed || it.bytes.is_some() && self.source.get().is_none())
    }

    pub fn is_boot(&self) -> bool {
        self.unit.is_boot()
    }

    pub fn state(&self) -> State {
        [State::Loaded, State::Linked, State::Initializing, State::Initialized, State::Failed]
            [usize::from(self.state.load(Acquire))]
    }

    pub(crate) fn set_state(&self, state: State) {
        self.state.store(state as u8, Release);
    }

    #[inline]
    pub fn is_linked(&self) -> bool {
        self.state.load(Acquire) != State::Loaded as u8
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state.load(Acquire) == State::Initialized as u8
    }

    /// The field descriptor of this type: `I`, `[I` or `Ljava/lang/String;`.
    pub fn descriptor(&self) -> String {
        match self.primitive {
            Some(kind) => kind.letter().into(),
            None if self.is_array() => self.name.into(),
            None => format!("L{};", self.name),
        }
    }
}

/// The package of a class's internal name.
pub fn package_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(package, _)| package)
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Class) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl Hash for Class {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word().hash(state);
    }
}

/// As `Class.getName` has it.
impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dotted = self.name_text.replace('/', ".");
        match dotted.rsplit_once('+').filter(|_| self.innermost().is_hidden) {
            Some((name, suffix)) => write!(out, "{name}/{suffix}"),
            None => out.pad(&dotted),
        }
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
