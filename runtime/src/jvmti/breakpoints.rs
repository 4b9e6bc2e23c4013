//! Breakpoints and watched fields. Both arm probes, and keep the methods that have those out of compiled code.

use super::debugger::{for_c, location};
use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Outcome, events, field_of, method_of, threads};
use crate::classfile::opcode;
use crate::code::{Operation, Pc};
use crate::jni::Env as Jni;
use crate::object::compiled::Invalidation;
use crate::object::{Class, Code, Field, Frame, Handle, JResult, Method, Unit, Value, versions};
use crate::thread::{self, Global, Thread};
use crate::{class, interpreter};
use parking_lot::Mutex;

pub(super) const FUNCTIONS: &[Function] = functions![
    38 => breakpoint::<true>, 39 => breakpoint::<false>,
    41 => watch::<false, true>, 42 => watch::<false, false>, 43 => watch::<true, true>, 44 => watch::<true, false>,
];

#[derive(Clone, Copy)]
enum Point {
    Bytecode(&'static Method, i64),
    Field { field: &'static Field, writes: bool },
}

struct Request {
    env: &'static Environment,
    point: Point,
    /// Keeps the point's class loaded.
    _mirror: Global,
}

/// It changes only while the world is stopped.
static REQUESTS: Mutex<Vec<Request>> = Mutex::new(Vec::new());

impl Point {
    fn class(self) -> &'static Class {
        match self {
            Point::Bytecode(method, _) => method.class,
            Point::Field { field, .. } => field.class,
        }
    }

    fn is(self, other: Point) -> bool {
        match (self, other) {
            (Point::Bytecode(one, here), Point::Bytecode(other, there)) => one == other && here == there,
            (Point::Field { field: one, writes }, Point::Field { field: other, writes: also }) => {
                std::ptr::eq(one, other) && writes == also
            }
            _ => false,
        }
    }

    /// Whether the probe at `pc` may be at this point. Only resolving tells which class's field an instruction means.
    fn may_be_at(self, code: &Code, pc: Pc) -> bool {
        match self {
            Point::Bytecode(method, bci) => code.shown_method() == method && bci == code.note(pc).bci.into(),
            Point::Field { field, writes } => access_after(code, pc).is_some_and(|access| {
                let named = code.edition.file.pool.member(access.entry);
                access.value.is_some() == writes && (named.name, named.descriptor) == (field.name, field.descriptor)
            }),
        }
    }

    fn subscribers(self) -> Vec<&'static Environment> {
        REQUESTS.lock().iter().filter(|request| request.point.is(self)).map(|request| request.env).collect()
    }
}

/// A field instruction's pool entry and registers.
struct Access {
    opcode: u8,
    entry: u16,
    object: Option<u16>,
    value: Option<u16>,
}

fn access_after(code: &Code, probe: Pc) -> Option<Access> {
    let (opcode, entry, object, value) = match code.operation(probe + 1) {
        Operation::GetField { object, entry } => (opcode::GETFIELD, entry, Some(object), None),
        Operation::PutField { object, entry, value } => (opcode::PUTFIELD, entry, Some(object), Some(value)),
        Operation::GetStatic { entry } => (opcode::GETSTATIC, entry, None, None),
        Operation::PutStatic { entry, value } => (opcode::PUTSTATIC, entry, None, Some(value)),
        _ => return None,
    };
    Some(Access { opcode, entry, object, value })
}

/// Brings the code's probes into line with the requests.
pub(super) fn arm(code: &Code) {
    let requests = REQUESTS.lock();
    let concerns = |point: &Point| !matches!(point, Point::Bytecode(method, _) if *method != code.shown_method());
    let points: Vec<_> = requests.iter().map(|request| request.point).filter(concerns).collect();
    if !points.is_empty() || code.is_armed() {
        code.arm(|pc| points.iter().any(|point| point.may_be_at(code, pc)));
    }
}

/// After a change to the requests that concerns one class's methods, or any class's. The world is stopped.
fn rearm(threads: &[&Thread], only: Option<&'static Class>) {
    let classes = only.map_or_else(|| Unit::all().into_iter().flat_map(Unit::classes).collect(), |class| vec![class]);
    let mut armed = Vec::new();
    let mut visit = |code: &Code| {
        arm(code);
        armed.extend(code.is_armed().then_some(code.method));
    };
    classes.into_iter().flat_map(Class::existing_methods).filter_map(|it| it.code.get()).for_each(&mut visit);
    versions::for_each_superseded(|code| {
        if only.is_none_or(|class| class == code.method.class) {
            visit(code);
        }
    });
    thread::invalidate(threads, |code| armed.iter().any(|method| code.contains(method)), Invalidation::Replaced);
}

/// A redefinition ends the breakpoints in a class. The world is stopped.
pub(super) fn forget_classes(threads: &[&Thread], classes: &[&'static Class]) {
    for &class in classes {
        let is_in_class = |it: &mut Request| matches!(it.point, Point::Bytecode(method, _) if method.class == class);
        if REQUESTS.lock().extract_if(.., is_in_class).count() > 0 {
            rearm(threads, Some(class));
        }
    }
}

pub(super) fn cancel_all(t: &Thread, env: &Environment) {
    if REQUESTS.lock().iter().any(|request| std::ptr::eq(request.env, env)) {
        thread::stop_the_world(t, |threads| {
            REQUESTS.lock().retain(|request| !std::ptr::eq(request.env, env));
            rearm(threads, None);
        });
    }
}

fn change(t: &Thread, env: &'static Environment, point: Point, sets: bool) -> Outcome {
    thread::stop_the_world(t, |threads| {
        let mut requests = REQUESTS.lock();
        match (requests.iter().position(|it| std::ptr::eq(it.env, env) && it.point.is(point)), sets) {
            (Some(_), true) => return Err(Error::DUPLICATE),
            (None, false) => return Err(Error::NOT_FOUND),
            (Some(index), false) => drop(requests.remove(index)),
            (None, true) => requests.push(Request { env, point, _mirror: Global::new(point.class().mirror()) }),
        }
        drop(requests);
        rearm(threads, matches!(point, Point::Bytecode(..)).then(|| point.class()));
        Ok(())
    })
}

extern "C" fn breakpoint<const SETS: bool>(
    env: &'static Environment,
    id: Option<&'static Method>,
    bci: i64,
) -> Outcome {
    env.enter_with(Capabilities::GENERATE_BREAKPOINT_EVENTS, |t| {
        let method = method_of(id)?;
        let bytecode = method.bytecode().ok_or(Error::INVALID_LOCATION)?.bytecode;
        let next = |&at: &usize| Some(at + opcode::length(bytecode, at)?).filter(|&next| next < bytecode.len());
        Error::INVALID_LOCATION.unless(std::iter::successors(Some(0), next).any(|start| start as i64 == bci))?;
        // Compiled code may do an intrinsic's work though the method has never run. Only verified code is translated.
        if SETS && method.class.is_linked() && !method.is_obsolete() {
            t.scope(|| interpreter::prepare(t, method).map(drop))?;
        }
        change(t, env, Point::Bytecode(method, bci), SETS)
    })
}

extern "C" fn watch<const WRITES: bool, const SETS: bool>(
    env: &'static Environment,
    class: Handle,
    id: Option<&'static Field>,
) -> Outcome {
    let needed = match WRITES {
        true => Capabilities::GENERATE_FIELD_MODIFICATION_EVENTS,
        false => Capabilities::GENERATE_FIELD_ACCESS_EVENTS,
    };
    env.enter_with(needed, |t| change(t, env, Point::Field { field: field_of(class, id)?, writes: WRITES }, SETS))
}

/// Tells of a breakpoint at the frame's probe, if there is one.
pub(super) fn reached(t: &'static Thread, frame: Frame) {
    let (method, bci) = location(frame);
    for env in Point::Bytecode(method, bci).subscribers() {
        let thread = threads::current(t);
        events::BREAKPOINT.post_to(t, env, |callback| callback(env, Jni::of(t), thread, method, bci));
    }
}

/// Tells of the access that follows the frame's probe, if its field is watched.
pub(super) fn report_access(t: &'static Thread, frame: Frame) -> JResult<()> {
    let Some(access) = access_after(frame.code(), frame.pc()) else { return Ok(()) };
    let field = t.debugged.without_steps(|| {
        let field = class::resolve_field(t, frame.code(), access.entry, access.opcode)?;
        if field.is_static() { class::initialize(t, field.class).map(|()| field) } else { Ok(field) }
    })?;
    let object = access.object.map_or(Handle::NULL, |register| t.handle(frame.obj(register)));
    // SAFETY: verified code stores a value of the field's kind.
    let value = access.value.map(|register| unsafe { t.value(field.kind, frame.get(register)) });
    if field.is_static() || !object.is_null() {
        post_access(t, location(frame), field, object, value);
    }
    Ok(())
}

/// `value` is what is about to be written, if anything.
pub(super) fn post_access(
    t: &'static Thread,
    (method, bci): (&'static Method, i64),
    field: &'static Field,
    object: Handle,
    value: Option<Value>,
) {
    for env in (Point::Field { field, writes: value.is_some() }).subscribers() {
        let (jni, thread, class) = (Jni::of(t), threads::current(t), t.handle(field.class.mirror().obj()));
        // An array counts as any other object.
        let letter = if field.descriptor.starts_with('[') { b'L' } else { field.descriptor.as_bytes()[0] };
        match value.map(for_c) {
            None => events::FIELD_ACCESS.post_to(t, env, |it| it(env, jni, thread, method, bci, class, object, field)),
            Some(value) => events::FIELD_MODIFICATION
                .post_to(t, env, |it| it(env, jni, thread, method, bci, class, object, field, letter, value)),
        }
    }
}
