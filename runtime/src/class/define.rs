//! From a class file to a class (JVMS 5.3.5).

use super::boot_path::{self, Found};
use super::layout::Layout;
use super::transform::{self, Occasion, Transformed};
use super::{LINKAGE, NO_CLASS_DEFINITION, constraints, describe, exceptions};
use super::{load, mirror, modules, nest_host, supertypes, totals};
use crate::classfile::{Access, ClassFile, ParseOptions};
use crate::heap::metaspace;
use crate::object::known::{self, KnownClass};
use crate::object::{Class, Edition, Field, Fingerprint, Handle, JResult, Method, Strength, Thrown, Unit, package_of};
use crate::saved::arena;
use crate::thread::{self, Thread};
use crate::{log, options};
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

/// A request from Java or JNI code to define a class.
pub struct Definition<'a> {
    /// The internal name that the file must have. For a hidden class, the name to give it.
    pub name: Option<&'a str>,
    pub bytes: Vec<u8>,
    pub loader: Handle,
    pub protection_domain: Handle,
    /// Where the bytes came from, for the log.
    pub source: Option<&'a str>,
    pub hidden: Option<Hidden>,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    pub lookup: &'static Class,
    pub nestmate: bool,
    /// Whether it lives as long as its loader.
    pub strong: bool,
    /// Whether the JDK's internal annotations count in it.
    pub privileged: bool,
    pub class_data: Handle,
}

/// Loads the class and its supertypes, without linking. Its mirror is left in the caller's handle scope, which
/// is all that keeps a weak hidden class loaded.
pub fn define(t: &'static Thread, definition: Definition) -> JResult<&'static Class> {
    let Definition { name, bytes, loader, protection_domain, source, hidden } = definition;
    let unit = load::unit_of(loader);
    // A built-in loader's copy of a class in the image needs neither checking nor keeping.
    let original = source.and_then(|source| source.strip_prefix("jrt:/")).zip(name).filter(|_| unit.is_permanent);
    let original = original.and_then(|(module, name)| boot_path::find_in_image(module, name));
    let bytes = original.filter(|original| *original == bytes).unwrap_or(Cow::Owned(bytes));
    let bytes = match hidden {
        Some(_) => Transformed::unchanged(bytes),
        None => transform::apply(t, Occasion::Definition { name, loader, protection_domain }, bytes),
    };

    let class = derive(t, unit, name, bytes, hidden)?;
    class.mirror().set_ref(&known::CLASS_PROTECTION_DOMAIN, protection_domain);
    if let Some(hidden) = hidden {
        class.mirror().set_ref(&known::CLASS_DATA, hidden.class_data);
        let host = if hidden.nestmate { nest_host(t, hidden.lookup)? } else { class };
        class.unit.depend_on(host);
        class.nest_host.get_or_init(|| (host, None));
    } else if class.give_way_to(constraints::record(t, unit, class)?) != class {
        return Err(throw_duplicate(t, unit, class.name));
    }
    match (source, hidden) {
        (Some(source), _) => announce(t, class, source, is_read_by_the_jdk(t)),
        (None, Some(hidden)) => announce(t, class, hidden.lookup, false),
        (None, None) if loader.is_null() => announce(t, class, "the boot loader", false),
        (None, None) => announce(t, class, loader.class(), false),
    }
    Ok(class)
}

/// When threads race to load a boot class, all get the first one's.
pub(super) fn define_for_boot_loader(t: &'static Thread, name: &str, found: Found) -> JResult<&'static Class> {
    let occasion = Occasion::Definition { name: Some(name), loader: Handle::NULL, protection_domain: Handle::NULL };
    let own = derive(t, Unit::boot(), Some(name), transform::apply(t, occasion, found.bytes), None)?;
    let class = own.give_way_to(constraints::record(t, Unit::boot(), own)?);
    if class == own {
        match found.path {
            Some(path) => announce(t, class, path.display(), true),
            None => announce(t, class, format_args!("jrt:/{}", class.module.name.as_deref().unwrap_or_default()), true),
        }
    }
    Ok(class)
}

/// Defines a class with the loader and the protection domain of `precedent`.
pub(super) fn define_beside(
    t: &'static Thread,
    precedent: &'static Class,
    name: &str,
    bytes: Cow<'static, [u8]>,
    source: impl Display,
) -> JResult<&'static Class> {
    let class = derive(t, precedent.unit, Some(name), Transformed::unchanged(bytes), None)?;
    let domain = &known::CLASS_PROTECTION_DOMAIN;
    class.mirror().set_ref(domain, t.field(precedent.mirror(), domain));
    if class.give_way_to(constraints::record(t, precedent.unit, class)?) != class {
        return Err(throw_duplicate(t, precedent.unit, name));
    }
    announce(t, class, source, true);
    Ok(class)
}

/// Whether one of the JDK's loaders has just read the class that is being defined. The source that a definition names says
/// nothing of that, since a generator of classes may give any.
fn is_read_by_the_jdk(t: &Thread) -> bool {
    const READERS: [&str; 3] =
        ["java/net/URLClassLoader", "jdk/internal/loader/BuiltinClassLoader", "jdk/internal/loader/Loader"];
    let mut is_read = false;
    t.walk(|frame| {
        is_read = READERS.contains(&frame.method.class.name);
        let is_on_the_way = frame.method.class.is_boot() && frame.method.name.starts_with("defineClass");
        if is_on_the_way && !is_read { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    is_read
}

fn announce(t: &'static Thread, class: &'static Class, source: impl Display, is_from_file: bool) {
    totals::LOADED.add(class);
    prepare_for_more_classes();
    if !class.is_boot() {
        totals::LOADED_BY_OTHERS.fetch_add(1, Relaxed);
        let source = source.to_string();
        if source.trim_end_matches(['!', '/']).ends_with(".jar") {
            // The JDK's loaders and ours spell a folder in different ways, but agree on the file's name.
            _ = class.jar.set(FxBuildHasher.hash_one(source.rsplit('/').find(|part| !part.is_empty())) as u32);
        }
        if is_from_file {
            _ = class.source.set(FxBuildHasher.hash_one(&source));
        }
    } else if is_from_file {
        _ = class.source.set(0);
    }
    log!(CLASS_LOAD, Info, "{class} source: {source}");
    (super::calls::needs().loaded)(t, class);
}

/// A thread that has defined some classes is likely to define many, and each takes about ten kilobytes once it runs.
fn prepare_for_more_classes() {
    const FIRST: u32 = 48;
    const PERIOD: u32 = 400;
    thread_local! {
        static DEFINED: Cell<u32> = const { Cell::new(0) };
    }
    if DEFINED.replace(DEFINED.get().wrapping_add(1)) % PERIOD == FIRST {
        arena::extend_malloc();
    }
}

fn throw_duplicate(t: &'static Thread, unit: &'static Unit, name: &str) -> Thrown {
    let existing = load::recorded(unit, name);
    let kind = existing.map_or("class", describe::kind);
    let place = existing.map(|class| format!(" ({})", describe::place_with_parent(class))).unwrap_or_default();
    let (loader, name) = (describe::describe_loader(unit), name.replace('/', "."));
    t.throw(LINKAGE, format_args!("loader {loader} attempted duplicate {kind} definition for {name}.{place}"))
}

/// Makes the class, which no name leads to yet.
fn derive(
    t: &'static Thread,
    loader: &'static Unit,
    expected_name: Option<&str>,
    Transformed { bytes, is_changed, before_retransformation }: Transformed,
    hidden: Option<Hidden>,
) -> JResult<&'static Class> {
    let _timed = totals::Stopwatch::start();
    // SAFETY: owned bytes move into the class along with the file that borrows them, and are never changed.
    let borrowed: &'static [u8] = unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) };
    let is_trusted = matches!(bytes, Cow::Borrowed(_)) || (loader.is_boot() && hidden.is_some());
    let file = parse(t, loader, borrowed, is_trusted)?;
    let name = expected_name.unwrap_or(file.name());
    check_name(t, loader, &file, name, hidden.is_some())?;
    let module = modules::module_of(loader, package_of(name));

    let mut class = Class::blank(name.to_owned(), file.access, loader, module);
    class.is_hidden = hidden.is_some();
    class.is_privileged = loader.is_boot()
        || known::PLATFORM_LOADER.is(loader.loader().class())
        || hidden.is_some_and(|hidden| hidden.privileged);
    supertypes::load(t, &mut class, &file)?;
    if !is_trusted {
        supertypes::check(t, &class, &file)?;
    }
    let known = KnownClass::named(class.name).filter(|_| loader.is_boot() && !class.is_hidden);
    let layout = Layout::of(&file, class.superclass, known);
    layout.apply_to(&mut class);
    class.reference_strength = reference_strength(&class, known);
    class.has_finalizer = crate::options::get().finalization && has_finalizer(&class, &file);
    let bytes = if let Cow::Owned(bytes) = bytes { Some(bytes) } else { None };
    class.footprint += footprint(&file) + bytes.as_ref().map_or(0, Vec::len);
    let is_weak = hidden.is_some_and(|hidden| !hidden.strong);
    if !loader.has_classes() || is_weak {
        class.footprint += Unit::FOOTPRINT;
    }
    if loader.is_permanent && !is_weak {
        metaspace::allow_for(class.footprint);
    }
    let edition = class.first_edition.insert(Edition::new(file, bytes));
    class.footprint += before_retransformation.as_ref().map_or(0, |bytes| bytes.len());
    (edition.is_transformed, edition.before_retransformation) = (is_changed, before_retransformation);
    if let Some(superclass) = class.superclass.filter(|_| !class.is_interface()) {
        thread::break_assumption(t, &superclass.no_subclass);
        for ancestor in superclass.ancestry().filter(|_| class.has_finalizer) {
            thread::break_assumption(t, &ancestor.no_finalizable_subclass);
        }
    }

    let finish = |class: &mut Class| {
        let word = class.word();
        class.first_edition.iter_mut().for_each(|edition| edition.owner = word);
        if class.is_hidden {
            class.rename(format!("{}+{:#018x}", class.name, class.word()));
            if is_weak {
                class.unit = Unit::for_hidden_class(loader);
            }
        }
    };
    let class = install(t, class, layout.mirror_size, finish, |class| {
        class.fields.get_or_init(|| layout.into_fields(class, known));
        // This is the only way in which a hidden class can name itself.
        class.first_edition.iter().for_each(|edition| _ = edition.pool.set_class(edition.file.this_class, class));
    })?;
    if is_changed {
        if loader.is_boot() {
            transform::note_changed_library();
        }
        transform::let_agents_in(t, class)?;
    }
    Ok(class)
}

/// Installs an array class or a primitive type.
pub(super) fn install_without_file(t: &'static Thread, class: Class) -> JResult<&'static Class> {
    install(t, class, mirror::base_size(), |_| {}, |_| {})
}

/// Moves a class into the metaspace and gives it a mirror, which stays in the caller's handle scope. `finish` runs
/// once the class has its address, and there is no safepoint from then on. `furnish` adds what points back to it.
/// Only when it is whole is it listed, where other threads find it.
fn install(
    t: &'static Thread,
    class: Class,
    mirror_size: usize,
    finish: impl FnOnce(&mut Class),
    furnish: impl FnOnce(&'static Class),
) -> JResult<&'static Class> {
    t.reserve_metaspace(class.footprint)?;
    let mirror = known::CLASS.try_get().map(|_| mirror::allocate(t, mirror_size)).transpose();
    let placed = mirror.and_then(|mirror| match metaspace::allocate_class_slot() {
        Some(slot) => Ok((mirror, slot)),
        None => Err(exceptions::throw_out_of_memory(t, "Compressed class space")),
    });
    let (mirror, slot) = placed.inspect_err(|_| metaspace::release(class.footprint))?;
    // SAFETY: the slot is vacant and fits a class, and only `unload` frees it.
    let class = unsafe {
        slot.write(class);
        &mut *slot
    };
    finish(class);
    class.fingerprint = Fingerprint::of(class);
    class.index_supertypes();
    let class = &*class;
    furnish(class);
    if let Some(mirror) = mirror {
        mirror::attach(class, mirror);
    }
    class.unit.add_class(class);
    class.list_fingerprint();
    Ok(class)
}

pub(super) fn parse(
    t: &'static Thread,
    loader: &Unit,
    bytes: &'static [u8],
    is_trusted: bool,
) -> JResult<ClassFile<'static>> {
    let options = options::get();
    let parse_options = ParseOptions {
        check: !is_trusted,
        strict_names: !loader.is_permanent,
        max_major: crate::release::current().class_file_version(),
        preview: options.preview || is_trusted,
    };
    ClassFile::parse(bytes, parse_options).map_err(|error| t.throw(error.class, error.message))
}

fn check_name(t: &'static Thread, loader: &'static Unit, file: &ClassFile, name: &str, is_hidden: bool) -> JResult<()> {
    if !is_hidden && name != file.name() {
        return Err(t.throw(NO_CLASS_DEFINITION, format_args!("{name} (wrong name: {})", file.name())));
    }
    if loader.is_boot() {
        return Ok(());
    }
    if name.starts_with("java/") && !known::PLATFORM_LOADER.is(loader.loader().class()) {
        let package = package_of(name).replace('/', ".");
        return Err(t.throw("java/lang/SecurityException", format_args!("Prohibited package name: {package}")));
    }
    if !is_hidden && load::recorded(loader, name).is_some() {
        return Err(throw_duplicate(t, loader, name));
    }
    Ok(())
}

fn reference_strength(class: &Class, known: Option<&KnownClass>) -> Option<Strength> {
    let roots = [
        (&known::SOFT_REFERENCE, Strength::Soft),
        (&known::WEAK_REFERENCE, Strength::Weak),
        (&known::FINAL_REFERENCE, Strength::Final),
        (&known::PHANTOM_REFERENCE, Strength::Phantom),
    ];
    let own = known.and_then(|known| roots.into_iter().find(|(root, _)| root.name == known.name));
    own.map(|(_, strength)| strength).or(class.superclass?.reference_strength)
}

/// A `finalize` that only returns, like `Object`'s, is not worth running.
fn has_finalizer(class: &Class, file: &ClassFile) -> bool {
    let finalize = file.methods.iter().find(|method| {
        file.pool.raw_utf8(method.name_index) == b"finalize"
            && method.descriptor(&file.pool) == "()V"
            && !method.access.contains(Access::STATIC)
    });
    match finalize {
        Some(method) => method.code().is_none_or(|code| code.bytecode.len() > 1),
        None => class.superclass.is_some_and(|superclass| superclass.has_finalizer),
    }
}

/// About how many bytes the class's metadata takes once it is linked.
fn footprint(file: &ClassFile) -> usize {
    let member = size_of::<crate::classfile::Member>();
    file.pool.len() * (size_of::<usize>() + size_of::<u32>())
        + file.methods.len() * (size_of::<Method>() + member)
        + file.fields.len() * (size_of::<Field>() + member)
}
