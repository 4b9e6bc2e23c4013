//! Reading and changing the registers of a frame in either tier, for a debugger.
//!
//! In a VM that has one, each safepoint of compiled code names the same state as the exit that follows it, so the slots
//! can be read as deoptimization would. They cannot be written: a value may be a constant, or serve several variables,
//! and an object may have been removed. So a change, or a look at such an object, does the first half of a deoptimization
//! ahead of time. Its result is a [`Rewrite`], which the frame takes up when it next runs and finds its code invalid.

use super::deoptimize;
use crate::arch::FramePointer;
use crate::code::{Pc, Register};
use crate::object::compiled::{CompiledCode, Location, REGISTER_ARRAYS, Scope};
use crate::object::{Code, Frame, Handle, Hints, JResult, Kind, Method, Obj, Value};
use crate::thread::stack::Physical;
use crate::thread::{Global, Thread, continuation};
use std::ops::ControlFlow::{self, Break, Continue};

/// A method in progress, in the current thread or in one that is held.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub method: &'static Method,
    /// None if the method is native.
    pub place: Option<(&'static Code, Pc)>,
    pub home: Home,
}

#[derive(Clone, Copy)]
pub(crate) enum Home {
    Interpreted(Frame),
    Compiled(InCompiled),
    Native,
    /// In a continuation that has yielded, beneath so many others. Good until the next safepoint.
    Parked {
        continuation: Obj,
        depth: usize,
        code: Option<&'static CompiledCode>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct InCompiled {
    pub code: &'static CompiledCode,
    frame: FramePointer,
    innermost: u32,
    scope: &'static Scope,
    /// How many of the frame's methods are its callers.
    pub level: usize,
}

/// A register's value, which may outlast safepoints and go to another thread.
pub(crate) enum Kept {
    Bits(u64),
    Object(Global),
}

/// The interpreter frames that a compiled frame is to become.
pub(crate) struct Rewrite {
    /// Outermost first.
    pub(super) frames: Vec<Vec<(Register, Kept)>>,
    /// An entry for each lock that was removed with its object.
    pub(super) locks: Vec<Global>,
}

impl Kept {
    pub fn new(value: Value) -> Kept {
        match value {
            Value::Ref(object) if !object.is_null() => Kept::Object(Global::new(object)),
            value => Kept::Bits(value.bits()),
        }
    }

    /// Good until the next safepoint.
    pub fn bits(&self) -> u64 {
        match self {
            Kept::Bits(bits) => *bits,
            Kept::Object(object) => object.handle().obj().address() as u64,
        }
    }

    pub fn value(&self, t: &Thread, kind: Kind) -> Value {
        match self {
            Kept::Object(object) => t.handle(object.handle().obj()).into(),
            Kept::Bits(_) if kind == Kind::Reference => Handle::NULL.into(),
            Kept::Bits(bits) => Value::primitive(kind, *bits),
        }
    }
}

impl Activation {
    /// The machine code that it is part of.
    pub fn compiled_code(&self) -> Option<&'static CompiledCode> {
        match self.home {
            Home::Compiled(home) => Some(home.code),
            Home::Parked { code, .. } => code,
            _ => None,
        }
    }

    /// Gives `body` the activation in a frame that is not parked. It may reach a safepoint only in making a [`Rewrite`].
    pub fn unparked<R>(self, body: impl FnOnce(Activation) -> R) -> R {
        let Home::Parked { continuation, depth, .. } = self.home else { return body(self) };
        let (mut body, mut result, mut depths) = (Some(body), None, 0..);
        let mut find = |it| {
            result = body.take_if(|_| depths.next() == Some(depth)).map(|body| body(it));
            if result.is_some() { Break(()) } else { Continue(()) }
        };
        _ = continuation::lend_parked(continuation, |physical| walk_frame(physical, &mut find));
        result.expect("the continuation has not run since the walk")
    }

    /// As JVMTI has it: -1 in a native method.
    pub fn bci(&self) -> i64 {
        self.place.map_or(-1, |(code, pc)| code.note(pc).bci.into())
    }
}

/// Whose activations are meant.
#[derive(Clone, Copy)]
pub(crate) enum Stack<'a> {
    /// Those of the virtual thread that it carries, or else its own.
    Running(&'a Thread),
    /// Those of a platform thread that is carrying a virtual one.
    Carrier(&'a Thread),
    /// A continuation's.
    Parked(Obj),
}

type Visit<'a> = &'a mut dyn FnMut(Activation) -> ControlFlow<()>;

impl Stack<'_> {
    /// Youngest first. `visit` reaches no safepoint.
    fn walk(self, visit: Visit) {
        let mut is_wanted = matches!(self, Stack::Running(_));
        _ = match self {
            Stack::Parked(continuation) => walk_parked(continuation, visit),
            Stack::Running(thread) | Stack::Carrier(thread) => thread.walk_physical(|physical| {
                let ends_virtual_thread = matches!(physical, Physical::Entry(entry) if entry.is_virtual);
                if is_wanted {
                    walk_frame(physical, visit)?;
                }
                is_wanted ^= ends_virtual_thread;
                if ends_virtual_thread && !is_wanted { Break(()) } else { Continue(()) }
            }),
        };
    }

    /// The youngest ones, up to `most`.
    pub fn activations(self, most: usize) -> Vec<Activation> {
        let mut all = Vec::new();
        self.walk(&mut |it| {
            all.extend((all.len() < most).then_some(it));
            if all.len() < most { Continue(()) } else { Break(()) }
        });
        all
    }
}

/// How many activations the thread is running.
pub(crate) fn depth(t: &Thread) -> usize {
    let mut count = 0;
    Stack::Running(t).walk(&mut |_| {
        count += 1;
        Continue(())
    });
    count
}

fn walk_parked(continuation: Obj, visit: Visit) -> ControlFlow<()> {
    let mut depths = 0..;
    let mut parked = |it: Activation| {
        let code = if let Home::Compiled(home) = it.home { Some(home.code) } else { None };
        visit(Activation { home: Home::Parked { continuation, depth: depths.next().unwrap_or(0), code }, ..it })
    };
    continuation::lend_parked(continuation, |physical| walk_frame(physical, &mut parked))
}

fn walk_frame(physical: Physical, visit: Visit) -> ControlFlow<()> {
    let of = |code: &'static Code, pc, home| Activation { method: code.shown_method(), place: Some((code, pc)), home };
    match physical {
        Physical::Entry(entry) => walk_parked(entry.continuation(), visit),
        Physical::Interpreted { frame, .. } => visit(of(frame.code(), frame.pc(), Home::Interpreted(frame))),
        Physical::Compiled { code, callee } => {
            let (frame, innermost) = (callee.caller(), code.safepoint(callee.return_address()).scope);
            code.scopes(innermost).zip((0..code.scopes(innermost).count()).rev()).try_for_each(|(scope, level)| {
                visit(of(scope.code, scope.pc, Home::Compiled(InCompiled { code, frame, innermost, scope, level })))
            })
        }
        // It stands in for a loop of the library's, and is no method of any class.
        Physical::Native(method) if method.hints.contains(Hints::HIDDEN) => Continue(()),
        Physical::Native(method) => visit(Activation { method, place: None, home: Home::Native }),
    }
}

impl InCompiled {
    /// The value of a register of this kind, if it can be had without a [`Rewrite`]. A dead one is zero.
    pub fn peek(&self, t: &'static Thread, register: Register, kind: Kind) -> Option<Value> {
        let registers =
            &self.code.tables.registers[self.scope.registers.start as usize..self.scope.registers.end as usize];
        match registers.iter().find(|it| it.0 == register || REGISTER_ARRAYS.contains(&it.0)) {
            Some(&(found, location)) if found == register && !matches!(location, Location::Removed(_)) => {
                Some(Kept::new(deoptimize::read(t, self.code, self.frame, location)).value(t, kind))
            }
            Some(_) => None,
            None => Some(Kept::Bits(0).value(t, kind)),
        }
    }

    /// Makes the frame's removed objects. Its code must not run any further. A safepoint.
    pub fn rewrite(&self, t: &'static Thread) -> JResult<Rewrite> {
        t.scope(|| deoptimize::read_ahead(t, self.code, self.frame, self.innermost))
    }
}

impl Rewrite {
    fn find(&self, level: usize, register: Register) -> Option<&Kept> {
        self.frames[level].iter().find(|it| it.0 == register).map(|it| &it.1)
    }

    pub fn get(&self, t: &Thread, level: usize, register: Register, kind: Kind) -> Value {
        match (self.find(level, register), self.find(level, REGISTER_ARRAYS[usize::from(kind == Kind::Reference)])) {
            (Some(kept), _) => kept.value(t, kind),
            (None, Some(Kept::Object(array))) if usize::from(register) < array.handle().length() => {
                Kept::new(t.load(array.handle().obj().element(register.into()))).value(t, kind)
            }
            _ => Kept::Bits(0).value(t, kind),
        }
    }

    pub fn set(&mut self, level: usize, register: Register, value: Value) {
        self.frames[level].retain(|it| it.0 != register);
        self.frames[level].push((register, Kept::new(value)));
    }
}
