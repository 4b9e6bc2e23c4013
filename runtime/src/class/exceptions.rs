//! The exceptions that the VM itself throws.

pub use super::trace::{backtrace, backtrace_frames, fill_in_stack_trace, top_frame};
use super::{ABSTRACT_METHOD, ILLEGAL_ACCESS, INCOMPATIBLE_CHANGE};
use super::{describe, dispatch, initialize, load_boot, load_known, trace};
use crate::classfile::opcode::{INVOKEINTERFACE, INVOKEVIRTUAL};
use crate::object::known::{self, KnownClass};
use crate::object::{Body, Class, Handle, JResult, Method, Root, Signature, Thrown, Unit};
use crate::thread::Thread;
use parking_lot::{Mutex, RwLock};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

const HEAP_SPACE: &str = "Java heap space";
/// So many errors can have a stack trace when the heap is full, of so many frames. Later ones share one without.
const SPARE_ERRORS: usize = 4;
const SPARE_FRAMES: usize = 256;
/// The state in which a `NullPointerException` works out its message from its trace, when someone asks.
const HAS_ITS_FIRST_TRACE: i32 = 1;

/// A failed cast's message takes longer to word than the rest of its exception to make. These are the latest, for
/// classes that are never unloaded, by the classes' words.
static CAST_MESSAGES: RwLock<BTreeMap<[u32; 2], Arc<str>>> = RwLock::new(BTreeMap::new());
const MOST_CAST_MESSAGES: usize = 256;

crate::saved! {
    static SHARED_ERROR: OnceLock<&'static Root> = OnceLock::new();
    /// Each an `OutOfMemoryError` and the room for its backtrace.
    static SPARES: Mutex<Vec<(&'static Root, &'static Root)>> = Mutex::new(Vec::new());
}

thread_local! {
    static IS_MAKING_MEMORY_ERROR: Cell<bool> = const { Cell::new(false) };
}

pub fn pending_is(t: &Thread, class: &KnownClass) -> bool {
    t.has_pending() && class.is_supertype_of(t.pending().class())
}

/// Throws a new instance of a boot class. If making it fails, that failure is thrown instead.
pub fn throw(t: &'static Thread, class_name: &str, message: Option<&str>) -> Thrown {
    throw_with_cause(t, class_name, message, Handle::NULL)
}

#[cold]
pub fn throw_with_cause(t: &'static Thread, class_name: &str, message: Option<&str>, cause: Handle) -> Thrown {
    if t.has_pending() {
        t.take_pending();
    }
    t.scope(|| {
        let error = create(t, class_name, message);
        if let Ok(error) = error {
            if !cause.is_null() {
                error.set_ref(&known::THROWABLE_CAUSE, cause);
            }
            t.set_pending(error.obj());
        }
        Thrown
    })
}

pub(super) fn create(t: &'static Thread, class_name: &str, message: Option<&str>) -> JResult<Handle> {
    if !known::STRING.try_get().is_some_and(Class::is_initialized) {
        give_up(class_name, message.unwrap_or_default());
    }
    let class = load_boot(t, class_name)?;
    match message {
        Some(message) => super::construct(t, class, "(Ljava/lang/String;)V", &[t.new_string(message)?.into()]),
        None => super::construct(t, class, "()V", &[]),
    }
}

/// For an error so early in the boot that no exception can be made.
fn give_up(class_name: &str, message: &str) -> ! {
    eprintln!("Error occurred during initialization of VM\n{}: {message}", class_name.replace('/', "."));
    std::process::exit(1)
}

/// Makes the errors that must be at hand when the heap or the stack is full.
pub fn preallocate(t: &'static Thread) -> JResult<()> {
    t.scope(|| {
        initialize(t, load_known(t, &known::STACK_OVERFLOW_ERROR)?)?;
        initialize(t, load_known(t, &known::OUT_OF_MEMORY_ERROR)?)?;
        let keep = |object: Handle| Unit::boot().add_root(object.obj());
        for _ in 0..SPARE_ERRORS {
            let error = keep(without_constructor(t, known::OUT_OF_MEMORY_ERROR.get(), Some(HEAP_SPACE))?);
            let backtrace = keep(trace::allocate(t, SPARE_FRAMES, SPARE_FRAMES)?);
            SPARES.lock().push((error, backtrace));
        }
        // With these fields null, a throwable ignores every attempt to change it.
        let shared = t.new_instance(known::OUT_OF_MEMORY_ERROR.get())?;
        shared.set_ref(&known::THROWABLE_MESSAGE, t.intern_str(HEAP_SPACE)?);
        SHARED_ERROR.get_or_init(|| keep(shared));
        Ok(())
    })
}

/// Makes an error as `Throwable`'s constructor would, but for the stack trace, without running Java code.
fn without_constructor(t: &'static Thread, class: &'static Class, message: Option<&str>) -> JResult<Handle> {
    let error = t.new_instance(class)?;
    if let Some(message) = message {
        error.set_ref(&known::THROWABLE_MESSAGE, t.new_string(message)?);
    }
    let no_trace = t.field(known::THROWABLE.get().mirror(), &known::THROWABLE_UNASSIGNED_STACK);
    error.set_ref(&known::THROWABLE_STACK_TRACE, no_trace);
    error.set_ref(&known::THROWABLE_CAUSE, error);
    reset_suppressed(error);
    if known::NULL_POINTER.is(class)
        && let Some(state) = class.field_named("extendedMessageState")
    {
        error.obj().field(state).typed().set(HAS_ITS_FIRST_TRACE);
    }
    Ok(error)
}

pub(super) fn reset_suppressed(error: Handle) {
    let none = known::THROWABLE.get().mirror().obj().get(&known::THROWABLE_SUPPRESSED_SENTINEL);
    error.obj().set(&known::THROWABLE_SUPPRESSED, none);
}

fn throw_without_constructor(t: &'static Thread, class: &'static Class, message: Option<&str>) -> Thrown {
    t.scope(|| {
        if let Ok(error) = without_constructor(t, class, message) {
            fill_in_stack_trace(t, error);
            t.set_pending(error.obj());
        }
        Thrown
    })
}

/// Throws the exception of a failed check. Some programs fail millions, so this does the constructor's work itself.
pub fn throw_for_check(t: &'static Thread, thrown: &KnownClass, message: Option<&str>) -> Thrown {
    match thrown.try_get().filter(|class| class.is_initialized() && !super::transform::is_library_changed()) {
        Some(class) => throw_without_constructor(t, class, message),
        None => throw(t, thrown.name, message),
    }
}

/// Works however full the heap is, and runs no Java code.
#[cold]
pub fn throw_out_of_memory(t: &'static Thread, message: &str) -> Thrown {
    let Some(shared) = SHARED_ERROR.get() else { give_up(known::OUT_OF_MEMORY_ERROR.name, message) };
    if IS_MAKING_MEMORY_ERROR.get() {
        return t.set_pending(shared.get());
    }
    let spare = if message == HEAP_SPACE { SPARES.lock().pop() } else { None };
    if let Some((error, backtrace)) = spare {
        trace::fill_in_place(t, error.handle(), backtrace.handle());
        let thrown = t.set_pending(error.get());
        // The backtrace must not keep classes loaded once the program has dropped the error.
        error.set(Default::default());
        backtrace.set(Default::default());
        return thrown;
    }
    IS_MAKING_MEMORY_ERROR.set(true);
    let thrown = throw_without_constructor(t, known::OUT_OF_MEMORY_ERROR.get(), Some(message));
    IS_MAKING_MEMORY_ERROR.set(false);
    thrown
}

/// Runs no Java code.
#[cold]
pub fn throw_stack_overflow(t: &'static Thread) -> Thrown {
    match known::STACK_OVERFLOW_ERROR.try_get().filter(|class| class.is_initialized()) {
        Some(class) => throw_without_constructor(t, class, None),
        None => give_up(known::STACK_OVERFLOW_ERROR.name, "the stack is too small to start the JDK"),
    }
}

/// For the VM's own recursions whose depth a class file decides.
pub(super) fn check_stack(t: &'static Thread) -> JResult<()> {
    let marker = 0u8;
    if t.overflows_native_stack(&raw const marker as usize) { Err(throw_stack_overflow(t)) } else { Ok(()) }
}

#[cold]
pub fn throw_class_cast(t: &'static Thread, from: &Class, to: &Class) -> Thrown {
    let key = [from.word(), to.word()];
    let known = CAST_MESSAGES.read().get(&key).cloned();
    let message = known.unwrap_or_else(|| {
        let message = format!("class {from} cannot be cast to class {to} ({})", describe::places(from, to));
        let (message, mut kept) = (Arc::<str>::from(message), CAST_MESSAGES.write());
        if kept.len() == MOST_CAST_MESSAGES {
            kept.clear();
        }
        if from.unit.is_permanent && to.unit.is_permanent {
            kept.insert(key, message.clone());
        }
        message
    });
    throw_for_check(t, &known::CLASS_CAST, Some(&message))
}

#[cold]
pub fn throw_not_implemented(t: &'static Thread, receiver: &Class, interface: &Class) -> Thrown {
    let message = format!("Class {receiver} does not implement the requested interface {interface}");
    throw(t, INCOMPATIBLE_CHANGE, Some(&message))
}

/// For a call that selected an abstract method, or a dispatch table's stand-in.
#[cold]
pub fn throw_failed_call(t: &'static Thread, method: &'static Method, receiver: Option<&Class>) -> Thrown {
    let (opcode, resolved) = call_in_progress(t, method).unwrap_or((INVOKEVIRTUAL, method));
    let abstractness = |method: &Method| if method.body == Body::Abstract { "abstract " } else { "" };
    let (class, message) = match (method.body, receiver) {
        (Body::Conflict, _) if opcode != INVOKEINTERFACE || crate::release::current().names_interface_conflicts => {
            return throw_conflict(t, method.class, method);
        }
        (Body::Inaccessible, _) => {
            let method = describe::describe_method(receiver.unwrap_or(method.class), method.name, method.descriptor);
            (ILLEGAL_ACCESS, format!("'{method}'"))
        }
        (_, None) => (ABSTRACT_METHOD, format!("'{}'", describe::method(method))),
        (_, Some(receiver)) => {
            let mut message = format!(
                "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
                 '{}{}' of {} {}.",
                abstractness(resolved),
                describe::signature(method.name, method.descriptor),
                describe::kind(resolved.class),
                resolved.class
            );
            if resolved != method && !method.class.is_interface() && method.body == Body::Abstract {
                message += &format!(" Selected method is 'abstract {}'.", describe::method(method));
            }
            (ABSTRACT_METHOD, message)
        }
    };
    throw(t, class, Some(&message))
}

/// The opcode and the resolved method of the youngest frame's instruction, if that is a call like `selected`.
fn call_in_progress(t: &'static Thread, selected: &Method) -> Option<(u8, &'static Method)> {
    let mut youngest = None;
    t.walk(|frame| {
        youngest = frame.code.zip(Some(frame.bci as usize));
        ControlFlow::Break(())
    });
    let (caller, bci) = youngest?;
    let &[opcode, high, low] = caller.bytecode().bytecode.get(bci..)?.first_chunk()?;
    let resolved = caller.edition.pool.method(u16::from_be_bytes([high, low]))?;
    let is_same = resolved.name == selected.name && resolved.descriptor == selected.descriptor;
    (matches!(opcode, INVOKEVIRTUAL | INVOKEINTERFACE) && is_same).then_some((opcode, resolved))
}

/// For a class that inherits several default methods like `method`.
pub(super) fn throw_conflict(t: &'static Thread, class: &'static Class, method: &Method) -> Thrown {
    let candidates = dispatch::maximally_specific(class, Signature::new(method.name, method.descriptor));
    let names: Vec<_> = candidates.iter().map(|it| format!("{}.{}", it.class.name, it.name)).collect();
    throw(t, INCOMPATIBLE_CHANGE, Some(&format!("Conflicting default methods: {}", names.join(" "))))
}
