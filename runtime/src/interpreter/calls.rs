//! The less common halves of a call: selection, method handles, native and compiled callees.

use super::entry;
use super::exceptions::Fault;
use super::natives;
use crate::arch::{self, ArgumentRegisters};
use crate::class::{self, exceptions};
use crate::code::{Op, Pc};
use crate::log;
use crate::object::{Body, CallSite, Class, Code, Frame, JResult, Kind, Method, Obj, Thrown, Value, bump, known};
use crate::thread::Thread;
use crate::thread::stack::Run;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Acquire;

/// For the log, by the number of classes that a site had met before.
const CACHE_STATES: [&str; CallSite::CACHE_ROWS + 1] =
    ["monomorphic", "bimorphic", "polymorphic", "polymorphic", "megamorphic"];

/// Gives `body` `count` words for a call's arguments. They are on the native stack however many they are, because a
/// continuation that yields drops the frames of these crossings, and must not lose memory with them. Up to `FEW` are quick.
#[inline(always)]
pub(super) fn with_words<const FEW: usize, R>(count: usize, body: impl FnOnce(&mut [u64]) -> R) -> R {
    /// A method has at most 255 parameters, and a call may add an appendix.
    const MOST: usize = 256;

    #[cold]
    #[inline(never)]
    fn with_many<R>(count: usize, body: impl FnOnce(&mut [u64]) -> R) -> R {
        body(&mut [0; MOST][..count])
    }
    if count <= FEW { body(&mut [0; FEW][..count]) } else { with_many(count, body) }
}

fn reference(bits: u64) -> Obj {
    // SAFETY: used only on arguments whose descriptor says that they are references.
    unsafe { Obj::at(bits as usize) }
}

/// Selects the target of the call at `pc` for a class that its inline cache does not have.
pub(super) fn select_and_cache(
    t: &'static Thread,
    code: &Code,
    pc: Pc,
    site: &CallSite,
    class: &'static Class,
) -> JResult<&'static Method> {
    if let Some(row) = site.overflow_row_for(class.word()) {
        row.count();
        return Ok(row.target());
    }
    let target = select(t, site, class)?;
    let row = site.remember(class, target);
    if row.is_none() {
        bump(&site.count);
    }
    if let Some(&state) = row.and_then(|row| CACHE_STATES.get(row)) {
        log!(JIT, Info, "cache {} call to {} is {state}, having met {class}", code.place(pc), site.method);
    }
    Ok(target)
}

#[inline]
fn select(t: &'static Thread, site: &CallSite, class: &'static Class) -> JResult<&'static Method> {
    if let Some(interface) = site.receiver_check.filter(|interface| !class.is_subtype_of(interface)) {
        return Err(exceptions::throw_not_implemented(t, class, interface));
    }
    if !site.selects {
        return Ok(site.method);
    }
    class.select(site.method).ok_or_else(|| exceptions::throw_not_implemented(t, class, site.method.class))
}

/// Readies a static call whose class was still being initialised when the call was linked.
#[cold]
pub(super) fn initialize_callee(t: &'static Thread, code: &Code, pc: Pc, site: &CallSite) -> JResult<()> {
    t.debugged.without_steps(|| class::initialize(t, site.method.class))?;
    if site.method.class.is_initialized() {
        code.instruction(pc).link(Op::CallStatic, code.instruction(pc).data());
        code.fuse_around(pc);
    }
    Ok(())
}

/// The method that `invokeBasic` or a `linkTo` method stands for, with its arguments.
#[inline(always)]
pub(super) fn follow_handles<'a>(
    t: &'static Thread,
    mut method: &'static Method,
    mut arguments: &'a [u64],
) -> JResult<(&'static Method, &'a [u64])> {
    loop {
        let member = match (method.body, arguments) {
            (Body::InvokeBasic | Body::LinkToSelected, [0, ..]) => return Err(Fault::Null.throw(t)),
            (Body::InvokeBasic, &[handle, ..]) => {
                reference(handle).get(&known::METHOD_HANDLE_FORM).get(&known::LAMBDA_FORM_VMENTRY)
            }
            (Body::LinkToDirect | Body::LinkToSelected, [rest @ .., member]) => {
                arguments = rest;
                reference(*member)
            }
            _ => return Ok((method, arguments)),
        };
        let selects = method.body == Body::LinkToSelected;
        method = Method::of_member_name(member);
        if !method.is_static() && arguments[0] == 0 {
            return Err(Fault::Null.throw(t));
        }
        if selects {
            let class = reference(arguments[0]).class();
            method = class.select(method).ok_or_else(|| exceptions::throw_not_implemented(t, class, method.class))?;
        }
    }
}

/// What became of a call that [`general`] was given.
pub(super) enum Called {
    Returned(u64),
    /// The callee is interpreted, and this is its frame.
    Pushed(Frame),
}

/// Makes the linked call at the frame's pc, whatever the callee. Its handler has checked the receiver for null.
#[inline(always)]
pub(super) fn general(t: &'static Thread, frame: Frame, profiles: bool) -> JResult<Called> {
    let op = frame.instruction().op();
    // SAFETY: the call is linked.
    let site = unsafe { CallSite::of(frame.instruction()) };
    let method = if op == Op::CallSelected {
        let class = frame.obj(site.first_arguments[0]).class();
        match site.row_for(class.word()) {
            Some(row) => {
                profiles.then(|| row.count());
                row.target()
            }
            None => select_and_cache(t, frame.code(), frame.pc(), site, class)?,
        }
    } else {
        if op == Op::CallGeneral {
            t.scope(|| initialize_callee(t, frame.code(), frame.pc(), site))?;
        }
        profiles.then(|| bump(&site.count));
        site.method
    };

    let start = frame.end();
    if t.overflows_interpreter_stack(start) {
        return Err(exceptions::throw_stack_overflow(t));
    }
    // The arguments go where an interpreted callee wants them. Any other reads them before it pushes a frame.
    let (first, count) = ((start + Frame::HEADER_SIZE) as *mut u64, site.arguments.len());
    // SAFETY: the stack has room beyond its limit for the longest list of arguments.
    let arguments = unsafe {
        site.arguments.iter().enumerate().for_each(|(place, &register)| first.add(place).write(frame.get(register)));
        first.add(count).write(site.appendix.map_or(0, |appendix| appendix.get().address() as u64));
        std::slice::from_raw_parts(first, count + usize::from(site.appendix.is_some()))
    };
    let (method, arguments) = follow_handles(t, method, arguments)?;
    match method.body {
        Body::Native => native(t, method, arguments).map(Called::Returned),
        Body::Bytecode if method.is_compiled() && !t.debugged.interprets() => {
            compiled(t, method, arguments.iter().copied()).map(Called::Returned)
        }
        Body::Bytecode => {
            let code = entry::prepare(t, method)?;
            if t.overflows_interpreter_stack(start + Frame::size(code)) {
                return Err(exceptions::throw_stack_overflow(t));
            }
            // SAFETY: the frame fits above the youngest one.
            Ok(Called::Pushed(unsafe { Frame::push(start, frame, code) }))
        }
        _ => Err(failed(t, method, arguments)),
    }
}

#[inline]
pub(super) fn compiled(
    t: &'static Thread,
    method: &'static Method,
    arguments: impl Iterator<Item = u64>,
) -> JResult<u64> {
    enter(t, method, method.entry.load(Acquire), method.parameters.iter().copied().zip(arguments))
}

/// [`compiled`] for a simple call site, which needs no look at the method's parameters.
#[inline(never)]
pub(super) fn compiled_simply(t: &'static Thread, frame: Frame, site: &CallSite, method: &Method) -> JResult<u64> {
    let argument = |place: usize| site.first_arguments.get(place).map_or(0, |&register| frame.get(register));
    let registers = ArgumentRegisters { integers: std::array::from_fn(argument), floats: [0; _] };
    let entry = method.entry.load(Acquire);
    // SAFETY: all the arguments of a simple site travel in integer registers.
    let result = t.anchored(Run::Entered, || unsafe {
        arch::into_compiled(method.address(), entry, t.address(), &registers, std::ptr::null(), 0)
    });
    if t.has_pending() { Err(Thrown) } else { Ok(result.integer) }
}

/// Calls machine code of `method`.
#[inline]
pub(super) fn enter(
    t: &'static Thread,
    method: &'static Method,
    entry: usize,
    arguments: impl Iterator<Item = (Kind, u64)>,
) -> JResult<u64> {
    let result = with_words::<2, _>(method.parameters.len().saturating_sub(arch::INTEGER_ARGUMENTS), |stack| {
        let (mut registers, mut stacked) = (ArgumentRegisters::default(), 0);
        let (mut integers, mut floats) = (registers.integers.iter_mut(), registers.floats.iter_mut());
        for (kind, bits) in arguments {
            match if kind.is_floating() { floats.next() } else { integers.next() } {
                Some(register) => *register = bits,
                None => (stack[stacked], stacked) = (bits, stacked + 1),
            }
        }
        // SAFETY: the arguments are placed as the method's own parameters say.
        t.anchored(Run::Entered, || unsafe {
            arch::into_compiled(method.address(), entry, t.address(), &registers, stack.as_ptr(), stacked)
        })
    });
    match t.has_pending() {
        true => Err(Thrown),
        false if method.result.is_floating() => Ok(result.float.to_bits()),
        false => Ok(result.integer),
    }
}

pub(super) fn native(t: &'static Thread, method: &'static Method, arguments: &[u64]) -> JResult<u64> {
    let result = t.scope(|| {
        let mut values = SmallVec::<[Value; 8]>::new();
        // SAFETY: the arguments are of the parameters' kinds.
        method.parameters.iter().zip(arguments).for_each(|(&kind, &bits)| values.push(unsafe { t.value(kind, bits) }));
        t.anchored(Run::Native(method), || {
            if !method.is_synchronized() {
                return natives::call(t, method, &values).map(Value::bits);
            }
            let monitor = if method.is_static() { method.class.mirror() } else { values[0].handle() };
            t.lock(monitor);
            let result = natives::call(t, method, &values);
            t.unlock(monitor.obj());
            result.map(Value::bits)
        })
    })?;
    t.check_lost_pages().map(|()| result)
}

/// Throws what a call to an abstract method, or to a failed selection, throws.
#[cold]
pub(super) fn failed(t: &'static Thread, method: &'static Method, arguments: &[u64]) -> Thrown {
    let receiver = arguments.first().filter(|_| !method.is_static()).map(|&bits| reference(bits).class());
    exceptions::throw_failed_call(t, method, receiver)
}
