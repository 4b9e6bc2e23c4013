//! Runs static initialisers, once, however many threads race (JVMS 5.5).

use super::{NO_CLASS_DEFINITION, describe, exceptions, link};
use crate::classfile::{Access, Constant};
use crate::log;
use crate::object::{Class, Handle, JResult, State, Thrown, Value, known};
use crate::thread::Thread;
use parking_lot::{Condvar, Mutex};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Guards every class's move into and out of `Initializing`. It is held only for that moment, so one will do.
static TRANSITION: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

const INITIALIZER_ERROR: &str = "java/lang/ExceptionInInitializerError";

/// Returns once the class is initialised, or at once if this thread is in the middle of initialising it.
#[inline]
pub fn initialize(t: &'static Thread, class: &'static Class) -> JResult<()> {
    if class.is_initialized() || class.initializer.load(Relaxed) == t.address() {
        return Ok(());
    }
    t.scope(|| initialize_now(t, class))
}

#[cold]
fn initialize_now(t: &'static Thread, class: &'static Class) -> JResult<()> {
    exceptions::check_stack(t)?;
    link(t, class)?;
    match claim(t, class) {
        State::Initialized => return Ok(()),
        State::Failed => {
            let cause = class.initialization_error.get().map_or(Handle::NULL, |root| root.handle());
            let message = format!("Could not initialize class {class}");
            return Err(exceptions::throw_with_cause(t, NO_CLASS_DEFINITION, Some(&message), cause));
        }
        _ => {}
    }
    let prepared = assign_constants(t, class).and_then(|()| initialize_supertypes(t, class));
    let result = prepared.and_then(|()| run_initializer(t, class));
    let error = result.err().map(|_| t.handle(t.take_pending()));
    if let Some(error) = error
        && remember_error(t, class, error).is_err()
    {
        t.take_pending();
    }
    {
        let _transition = TRANSITION.lock();
        class.initializer.store(0, Relaxed);
        class.set_state(if error.is_some() { State::Failed } else { State::Initialized });
    }
    FINISHED.notify_all();
    error.map_or(Ok(()), |error| Err(throw_failure(t, error)))
}

/// Waits out any other initialiser, and returns the state that it found. If `Linked`, the job is now this thread's.
fn claim(t: &'static Thread, class: &'static Class) -> State {
    loop {
        let transition = TRANSITION.lock();
        match class.state() {
            State::Initializing => drop(transition),
            State::Linked => {
                class.initializer.store(t.address(), Relaxed);
                class.set_state(State::Initializing);
                return State::Linked;
            }
            finished => return finished,
        }
        t.blocking(|| FINISHED.wait_while(&mut TRANSITION.lock(), |()| class.state() == State::Initializing));
    }
}

fn assign_constants(t: &'static Thread, class: &'static Class) -> JResult<()> {
    let Some(file) = class.first_file() else { return Ok(()) };
    for (field, member) in class.fields().iter().zip(&file.fields).filter(|(field, _)| field.is_static()) {
        let value = match member.constant_value(&file.pool).map(|index| file.pool.get(index)) {
            Some(Constant::Integer(value)) => Value::Int(value),
            Some(Constant::Long(value)) => Value::Long(value),
            Some(Constant::Float(value)) => Value::Float(value),
            Some(Constant::Double(value)) => Value::Double(value),
            Some(Constant::String(text)) => Value::Ref(t.intern_modified(file.pool.raw_utf8(text))?),
            _ => continue,
        };
        class.mirror().obj().field(field).set(value);
    }
    Ok(())
}

/// A class needs its superclass, and those superinterfaces that have code for it to inherit. An interface needs none.
fn initialize_supertypes(t: &'static Thread, class: &'static Class) -> JResult<()> {
    let Some(superclass) = class.superclass.filter(|_| !class.is_interface()) else { return Ok(()) };
    initialize(t, superclass)?;
    // The list has each interface after its own superinterfaces, which is the order that is specified.
    for &interface in class.interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct])) {
        let has_code = || interface.methods().iter().any(|it| !it.access.intersects(Access::ABSTRACT | Access::STATIC));
        if !interface.is_initialized() && has_code() {
            initialize(t, interface)?;
        }
    }
    Ok(())
}

fn run_initializer(t: &'static Thread, class: &'static Class) -> JResult<()> {
    static LOGGED: AtomicUsize = AtomicUsize::new(0);
    let initializer = class.declared_method("<clinit>", "()V");
    let (name, remark) = (class.name, if initializer.is_some() { "" } else { "(no method)" });
    log!(CLASS_INIT, Info, "{} Initializing '{name}'{remark} ({:#018x})", LOGGED.fetch_add(1, Relaxed), class.word());
    initializer.map_or(Ok(()), |method| super::call(t, method, &[]).map(drop))
}

fn throw_failure(t: &'static Thread, error: Handle) -> Thrown {
    if known::ERROR.is_supertype_of(error.class()) {
        return t.set_pending(error.obj());
    }
    let wrapped = super::load_boot(t, INITIALIZER_ERROR)
        .and_then(|wrapper| super::construct(t, wrapper, "(Ljava/lang/Throwable;)V", &[error.into()]));
    wrapped.map_or_else(|thrown| thrown, |wrapped| t.set_pending(wrapped.obj()))
}

/// Keeps the error's text and stack trace for later users of the class. Keeping the error itself would keep alive
/// all that it refers to.
fn remember_error(t: &'static Thread, class: &'static Class, error: Handle) -> JResult<()> {
    let thread = Some(t.current.get()).filter(|thread| !thread.is_null());
    let thread = thread.and_then(|thread| describe::text_field(thread, &known::THREAD_NAME)).unwrap_or_default();
    let message = format!("Exception {} [in thread \"{thread}\"]", describe::throwable(error.obj()));
    let summary = exceptions::create(t, INITIALIZER_ERROR, Some(&message))?;
    let trace = super::call_virtual(t, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[error.into()])?;
    summary.set_ref(&known::THROWABLE_STACK_TRACE, trace.handle());
    summary.set_ref(&known::THROWABLE_BACKTRACE, Handle::NULL);
    class.initialization_error.get_or_init(|| class.unit.add_root(summary.obj()));
    Ok(())
}
