//! Reading and changing local variables. [`inspect`](crate::interpreter::inspect) says how, in compiled frames.

use super::frames::{activation_at, leave_compiled_code};
use super::table::{Function, functions};
use super::threads::{self, Held};
use super::{Capabilities, Environment, Error, Out, Outcome, state};
use crate::code::Register;
use crate::interpreter::inspect::{Activation, Home, InCompiled, Rewrite};
use crate::object::{Class, Handle, Kind, Value};
use crate::thread::Thread;

pub(super) const FUNCTIONS: &[Function] = functions![
    21 => get::<Handle>, 22 => get::<i32>, 23 => get::<i64>, 24 => get::<f32>, 25 => get::<f64>,
    26 => set::<Handle>, 27 => set::<i32>, 28 => set::<i64>, 29 => set::<f32>, 30 => set::<f64>, 155 => get_receiver,
];

/// A type in which agents give and take values.
pub(super) trait FromAgent: Into<Value> {
    const KIND: Kind;

    fn of(value: Value) -> Self;
}

macro_rules! types {
    ($($type:ty, $kind:ident, $accessor:ident;)*) => {$(
        impl FromAgent for $type {
            const KIND: Kind = Kind::$kind;

            fn of(value: Value) -> Self {
                value.$accessor()
            }
        }
    )*};
}

types! { Handle, Reference, handle; i32, Int, int; i64, Long, long; f32, Float, float; f64, Double, double; }

/// Whether null or this object can be of the type. It goes by names, since a class loader may be suspended.
pub(super) fn is_instance(object: Handle, descriptor: &str) -> bool {
    object.is_null() || is_subtype(object.class(), descriptor)
}

fn is_subtype(class: &'static Class, descriptor: &str) -> bool {
    match (descriptor.strip_prefix('['), class.component) {
        (Some(element), Some(component)) => is_subtype(component, element),
        _ => class.ancestry().chain(class.all_interfaces.iter().copied()).any(|it| it.descriptor() == descriptor),
    }
}

struct Local {
    activation: Activation,
    height: usize,
    register: Register,
    /// If the class file says.
    descriptor: Option<&'static str>,
}

fn with_local<R>(held: Held, depth: i32, slot: i32, kind: Kind, body: impl FnOnce(Local) -> Outcome<R>) -> Outcome<R> {
    let (activation, height) = activation_at(held, depth)?;
    activation.unparked(|activation| body(find(activation, height, slot, kind)?))
}

fn find(activation: Activation, height: usize, slot: i32, kind: Kind) -> Outcome<Local> {
    let (code, pc) = activation.place.ok_or(Error::OPAQUE_FRAME)?;
    let (slot, locals) = (slot as usize, &code.probed.as_ref().ok_or(Error::OPAQUE_FRAME)?.locals);
    let (found, register) = locals.find(code, pc, slot).ok_or(Error::INVALID_SLOT)?;
    Error::TYPE_MISMATCH.unless(found == kind)?;
    let bytecode = code.bytecode();
    let mut variables = bytecode.variables(&code.edition.file.pool);
    let declared =
        variables.find(|(scope, its_slot, _)| *its_slot == slot && scope.contains(&code.note(pc).bci.into()));
    Ok(Local { activation, height, register, descriptor: declared.map(|it| it.2) })
}

impl Local {
    /// Runs `body` on the frame's rewrite if it has one, or else says so.
    fn rewritten<R>(&self, held: Held, home: InCompiled, body: impl FnOnce(&mut Rewrite) -> R) -> Option<R> {
        state::with(held.object, |state| state.rewrites.get_mut(&(self.height - home.level - 1)).map(body))
    }

    fn start_rewrite(&self, t: &'static Thread, held: Held, home: InCompiled) -> Outcome {
        if self.rewritten(held, home, |_| ()).is_none() {
            let rewrite = home.rewrite(t)?;
            leave_compiled_code(t, &[self.activation]);
            state::with(held.object, |state| _ = state.rewrites.entry(self.height - home.level - 1).or_insert(rewrite));
        }
        Ok(())
    }

    fn get(&self, t: &'static Thread, held: Held, kind: Kind) -> Outcome<Value> {
        match self.activation.home {
            // SAFETY: the register holds a value of this kind on every path, so the collector keeps it up to date.
            Home::Interpreted(frame) => Ok(unsafe { t.value(kind, frame.get(self.register)) }),
            Home::Compiled(home) => {
                let rewritten = || self.rewritten(held, home, |it| it.get(t, home.level, self.register, kind));
                match rewritten().or_else(|| home.peek(t, self.register, kind)) {
                    Some(value) => Ok(value),
                    None => self.start_rewrite(t, held, home).and_then(|()| rewritten().ok_or(Error::INTERNAL)),
                }
            }
            Home::Native | Home::Parked { .. } => Err(Error::OPAQUE_FRAME),
        }
    }

    fn set(&self, t: &'static Thread, held: Held, value: Value) -> Outcome {
        if let (Value::Ref(object), Some(descriptor)) = (value, self.descriptor) {
            Error::TYPE_MISMATCH.unless(is_instance(object, descriptor))?;
        }
        match self.activation.home {
            Home::Interpreted(frame) => {
                frame.set(self.register, value.bits());
                held.carrier.into_iter().for_each(Thread::note_changed_frames);
            }
            Home::Compiled(home) => {
                self.start_rewrite(t, held, home)?;
                self.rewritten(held, home, |rewrite| rewrite.set(home.level, self.register, value));
            }
            Home::Native | Home::Parked { .. } => return Err(Error::OPAQUE_FRAME),
        }
        Ok(())
    }
}

extern "C" fn get<V: FromAgent>(env: &Environment, thread: Handle, depth: i32, slot: i32, out: Out<V>) -> Outcome {
    env.enter_with(Capabilities::ACCESS_LOCAL_VARIABLES, |t| {
        threads::holding(t, thread, |held| {
            out.set(V::of(with_local(held, depth, slot, V::KIND, |it| it.get(t, held, V::KIND))?))
        })
    })
}

extern "C" fn set<V: FromAgent>(env: &Environment, thread: Handle, depth: i32, slot: i32, value: V) -> Outcome {
    env.enter_with(Capabilities::ACCESS_LOCAL_VARIABLES, |t| {
        threads::holding(t, thread, |held| with_local(held, depth, slot, V::KIND, |it| it.set(t, held, value.into())))
    })
}

extern "C" fn get_receiver(env: &Environment, thread: Handle, depth: i32, out: Out<Handle>) -> Outcome {
    env.enter_with(Capabilities::ACCESS_LOCAL_VARIABLES, |t| {
        threads::holding(t, thread, |held| {
            let Activation { method, home, .. } = activation_at(held, depth)?.0;
            Error::INVALID_SLOT.unless(!method.is_static())?;
            if let (Home::Native, 0, Some(runner)) = (home, depth, held.runner()) {
                return out.set(t.handle(runner.debugged.native_receiver.get()));
            }
            out.set(with_local(held, depth, 0, Kind::Reference, |it| it.get(t, held, Kind::Reference))?.handle())
        })
    })
}
