//! Giving loaded classes new files. Each is checked first, and then all take effect in one pause, or none does.

use super::compatibility::{self, Refusal};
use super::transform::{self, Occasion, Transformed};
use super::{define, link};
use crate::classfile::{Access, Member};
use crate::code::Elided;
use crate::object::{Body, Class, Edition, Hints, Method, Revision, Thrown, Unit, known, versions};
use crate::thread::{self, Thread};
use crate::{log, options, sampling};
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Looking for old versions to free reads all compiled code's tables, so it waits for this many bytes of new ones.
const BYTES_BETWEEN_SWEEPS: usize = 256 << 10;

/// A class, and its new file. Without one, the agents transform its present file afresh.
pub type Request = (&'static Class, Option<Vec<u8>>);

impl From<Thrown> for Refusal {
    fn from(_: Thrown) -> Refusal {
        Refusal::Thrown
    }
}

/// Array classes and primitive types have no file, and nobody can name a hidden class in one.
pub fn is_modifiable(class: &Class) -> bool {
    class.first_edition.is_some() && !class.is_hidden && !known::CONTINUATION.is(class)
}

/// The classes are modifiable, and the caller keeps them loaded. `pause` runs with the change, while the world is stopped.
pub fn redefine(
    t: &'static Thread,
    requests: Vec<Request>,
    pause: impl FnOnce(&[&'static Thread]),
) -> Result<(), Refusal> {
    let classes: Vec<_> = requests.iter().map(|request| request.0).collect();
    let _exclusive = Claim::take(t, &classes);
    let mut editions = Vec::new();
    for (class, bytes) in requests {
        editions.push(t.scope(|| prepare(t, class, bytes))?);
    }
    // Of two files for one class, the later counts.
    let mut seen = FxHashSet::default();
    let editions: Vec<_> = editions.into_iter().rev().filter(|edition| seen.insert(edition.owner)).collect();
    let editions: Vec<_> = editions.into_iter().filter(|edition| !changes_nothing(edition)).collect();
    let size = editions.iter().map(footprint).sum();
    thread::recount_parked_frames(t);
    t.reserve_metaspace(size)?;
    thread::stop_the_world(t, |threads| {
        pause(threads);
        install(threads, editions);
        count_redefinition(&classes);
        static UNSWEPT: AtomicUsize = AtomicUsize::new(0);
        if UNSWEPT.fetch_add(size, Relaxed) + size >= BYTES_BETWEEN_SWEEPS {
            // The profiler reads code and class files without stopping for safepoints.
            sampling::before_unloading(&|_| false);
            thread::free_old_versions(threads);
            UNSWEPT.store(0, Relaxed);
        }
    });
    classes.iter().for_each(|class| log!(CLASS_LOAD, Info, "{class} source: __VM_RedefineClasses__"));
    Ok(())
}

/// While a thread has a class, no other redefines it. So none builds on a file that is out of date.
struct Claim(Vec<(u32, usize)>);

/// The word of each class that is claimed, with the address of the thread that has it.
static CLAIMED: Mutex<Vec<(u32, usize)>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

impl Claim {
    fn take(t: &Thread, classes: &[&Class]) -> Claim {
        let (own, words): (_, FxHashSet<_>) = (t.address(), classes.iter().map(|class| class.word()).collect());
        t.blocking(|| {
            let mut claimed = CLAIMED.lock();
            RELEASED.wait_while(&mut claimed, |all| all.iter().any(|(word, by)| *by != own && words.contains(word)));
            // An agent may redefine a class while it transforms one.
            let new: Vec<_> = words.iter().map(|&word| (word, own)).filter(|it| !claimed.contains(it)).collect();
            claimed.extend(&new);
            Claim(new)
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let own: FxHashSet<_> = self.0.iter().collect();
        CLAIMED.lock().retain(|claim| !own.contains(claim));
        RELEASED.notify_all();
    }
}

fn current(class: &'static Class) -> &'static Edition {
    class.edition().expect("a modifiable class has a file")
}

fn prepare(t: &'static Thread, class: &'static Class, bytes: Option<Vec<u8>>) -> Result<Edition, Refusal> {
    let occasion = if bytes.is_some() { Occasion::Redefinition(class) } else { Occasion::Retransformation(class) };
    let Edition { before_retransformation, file, .. } = current(class);
    let bytes = bytes.unwrap_or_else(|| before_retransformation.as_deref().unwrap_or(file.bytes).to_vec());
    transform::let_agents_in(t, class)?;
    let Transformed { bytes, before_retransformation, .. } = transform::apply(t, occasion, bytes.into());
    let bytes = bytes.into_owned();
    // SAFETY: the bytes move into the edition along with the file that borrows them, and are never changed.
    let file = define::parse(t, class.unit, unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) }, false)?;
    let mut edition = Edition::new(file, Some(bytes));
    (edition.owner, edition.before_retransformation) = (class.word(), before_retransformation);
    compatibility::check(&current(class).file, &edition.file)?;
    for member in edition.file.methods.iter().filter(|_| options::get().redefinition_adds_methods) {
        // A method that was dropped comes back as it was.
        let signature = (member.name(&edition.file.pool), member.descriptor(&edition.file.pool));
        let is_changed = |it: &Method| (it.name, it.descriptor) == signature && it.access != member.access;
        if member.access.contains(Access::PRIVATE) && class.is_redefined() && class.existing_methods().any(is_changed) {
            return Err(Refusal::MethodModifiers);
        }
    }
    link::link(t, class).map_err(|Thrown| Refusal::Unlinkable)?;
    if edition.file.bytes != current(class).file.bytes && !known::MAGIC_ACCESSOR.is_supertype_of(class) {
        link::verify_bytecode(t, &edition)?;
    }
    Ok(edition)
}

/// Agents often retransform many classes, and change few.
fn changes_nothing(new: &Edition) -> bool {
    let old = current(new.class());
    old.file.bytes == new.file.bytes && old.before_retransformation == new.before_retransformation
}

fn footprint(edition: &Edition) -> usize {
    let file = &edition.file;
    size_of::<Edition>()
        + file.bytes.len()
        + edition.before_retransformation.as_ref().map_or(0, |bytes| bytes.len())
        + file.pool.len() * (size_of::<usize>() + size_of::<u32>())
        + (file.methods.len() + file.fields.len()) * size_of::<Member>()
}

/// Finds each of the class's methods in the new file, and makes those that are new.
fn revision(edition: &Edition) -> Revision {
    let (class, file) = (edition.class(), &edition.file);
    let signature = |member: &Member| (member.name(&file.pool), member.descriptor(&file.pool));
    let mut unclaimed: FxHashMap<_, u16> = file.methods.iter().map(signature).zip(0..=u16::MAX).collect();
    let earlier = current(class).revision.as_deref();
    let mut added = earlier.map(|revision| revision.added.clone()).unwrap_or_default();
    let all = class.methods().iter().chain(added.iter().copied());
    let mut places: Vec<_> = all.map(|method| unclaimed.remove(&(method.name, method.descriptor))).collect();
    let mut new: Vec<_> = unclaimed.into_iter().collect();
    new.sort_by_key(|&(_, place)| place);
    for ((name, descriptor), place) in new {
        let access = file.methods[usize::from(place)].access;
        let body = if access.contains(Access::NATIVE) { Body::Native } else { Body::Bytecode };
        let [name, descriptor] = [name, descriptor].map(|text| &*text.to_owned().leak());
        added.push(class.adopt(Method::new(
            class,
            name,
            descriptor,
            access,
            places.len() as u16,
            body,
            Hints::empty(),
        )));
        places.push(Some(place));
    }
    let literals = earlier.map(|revision| revision.literals.clone()).unwrap_or_default();
    Revision { places: places.into(), added, literals, roots: Mutex::default(), footprint: footprint(edition) }
}

fn install(threads: &[&'static Thread], editions: Vec<Edition>) {
    let classes: Vec<_> = editions.iter().map(Edition::class).collect();
    thread::replace_code(threads, &Vec::from_iter(classes.iter().flat_map(|class| class.existing_methods())));
    for mut edition in editions {
        edition.revision = Some(Box::new(revision(&edition)));
        edition.pool.set_class(edition.file.this_class, edition.class());
        versions::publish(Box::new(edition));
    }
    let of_library = classes.iter().filter(|class| class.is_boot()).flat_map(|class| class.existing_methods());
    for method in of_library.filter(|method| method.is_rewritten()) {
        transform::note_changed_library();
        if let Some(elided) = Elided::of(method.class.name, method.name, method.descriptor).filter(|it| it.is_allowed())
        {
            elided.forbid();
            let all = Unit::all().into_iter().flat_map(Unit::classes).flat_map(Class::existing_methods);
            thread::replace_code(threads, &Vec::from_iter(all));
        }
    }
}

/// The JDK keeps what reflection has found, with inherited members too, until this count changes.
fn count_redefinition(redefined: &[&'static Class]) {
    let Some(field) = known::CLASS.get().field_named("classRedefinedCount") else { return };
    let mut classes = redefined.to_vec();
    if redefined.iter().any(|class| !class.no_subclass.holds()) {
        let words: FxHashSet<_> = redefined.iter().map(|class| class.word()).collect();
        let all = Unit::all().into_iter().flat_map(Unit::classes).filter(|class| !class.is_array());
        classes.extend(all.filter(|class| class.ancestry().skip(1).any(|above| words.contains(&above.word()))));
    }
    for count in classes.into_iter().map(|class| class.mirror().obj().field(field).typed::<i32>()) {
        count.set(count.get().wrapping_add(1));
    }
}
