//! Calling a Java method from Rust or from compiled code.

use super::calls;
use super::{debugger, dispatch, errands};
use crate::arch::{self, ArgumentRegisters, FramePointer};
use crate::class::{self, exceptions};
use crate::code::{self, Source};
use crate::heap::metaspace;
use crate::hooks::COMPILER;
use crate::object::compiled::{self, SampledCall};
use crate::object::{Body, Code, Errand, Frame, Handle, JResult, Kind, Method, Obj, Value, known};
use crate::thread::stack::{Privilege, Run};
use crate::thread::{self, Thread};
use smallvec::SmallVec;

/// What is behind `class::call`.
pub fn call(t: &'static Thread, method: &'static Method, arguments: &[Value]) -> JResult<Value> {
    assert_eq!(arguments.len(), method.parameters.len(), "arguments for {method:?}");
    let is_of_kind = |(argument, &kind)| matches!(argument, &Value::Ref(_)) == (kind == Kind::Reference);
    debug_assert!(arguments.iter().zip(&method.parameters).all(is_of_kind), "arguments for {method:?}");
    let arguments: SmallVec<[u64; 16]> = arguments.iter().map(|argument| argument.bits()).collect();
    let result = t.anchored(Run::Called, || invoke(t, method, &arguments))?;
    // SAFETY: verified code returns what its descriptor says.
    Ok(unsafe { t.value(method.result, result) })
}

/// Calls the `run` method of a privileged action. Unlike [`call`], this does not pin a continuation.
///
/// # Safety
/// The caller is `executePrivileged`, which has nothing to drop, and only returns the result. `action` has that method.
pub(crate) unsafe fn call_privileged(
    t: &'static Thread,
    run: &'static Method,
    action: Handle,
    privilege: Privilege,
) -> JResult<Value> {
    let result =
        t.anchored(Run::Privileged(&raw const privilege), || invoke(t, run, &[action.obj().address() as u64]))?;
    // SAFETY: verified code returns what its descriptor says.
    Ok(unsafe { t.value(run.result, result) })
}

/// Where the stub that stands in for an uncompiled method arrives. An exception stays pending, and
/// the caller finds it at its watermark.
#[unsafe(export_name = "bromo_call_from_compiled")]
extern "C" fn call_from_compiled(
    method: &'static Method,
    registers: &ArgumentRegisters,
    stub: FramePointer,
    t: &'static Thread,
) -> u64 {
    // A call that meets many classes gets here for each that inherits this method, which needs no frame.
    if method.body == Body::Native
        && method.name == "hashCode"
        && known::OBJECT.is(method.class)
        && !debugger::is_present()
        && t.stack.calls_until_sample.get() >= 0
    {
        // SAFETY: compiled code passes a receiver, and has tested it for null.
        return thread::identity_hash(t, unsafe { Obj::at(registers.integers[0] as usize) }) as u32 as u64;
    }
    if let Some(arguments) = registers.integers.get(..method.parameters.len())
        && !method.parameters.iter().any(|kind| kind.is_floating())
        && t.stack.calls_until_sample.get() >= 0
    {
        return t.anchored(Run::Compiled(stub), || invoke(t, method, arguments)).unwrap_or(0);
    }
    let (mut integers, mut floats) = (registers.integers.iter(), registers.floats.iter());
    let mut stack = stub.caller_stack_pointer() as *const u64;
    let next = |&kind: &Kind| {
        let register = if kind.is_floating() { floats.next() } else { integers.next() };
        register.copied().unwrap_or_else(|| {
            stack = stack.wrapping_add(1);
            // SAFETY: the caller put each argument that found no register in a word of the stack.
            unsafe { *stack.sub(1) }
        })
    };
    calls::with_words::<12, _>(method.parameters.len(), |arguments| {
        arguments.iter_mut().zip(method.parameters.iter().map(next)).for_each(|(word, bits)| *word = bits);
        let call = || {
            if t.stack.calls_until_sample.get() < 0 {
                sample(t, stub, method, arguments);
            }
            invoke(t, method, arguments)
        };
        t.anchored(Run::Compiled(stub), call).unwrap_or(0)
    })
}

/// Tells the compiler of a call that its code is about to make. A safepoint.
#[cold]
fn sample(t: &'static Thread, stub: FramePointer, callee: &'static Method, arguments: &mut [u64]) {
    t.stack.calls_until_sample.set(0);
    let Some((compiler, caller)) = COMPILER.get().zip(compiled::containing(stub.return_address())) else { return };
    let scope_index = caller.safepoint(stub.return_address()).scope;
    let scope = &caller.tables.scopes[scope_index as usize];
    t.scope(|| {
        let _stays_loaded = t.handle(callee.class.mirror().obj());
        // SAFETY: the arguments are of the parameters' kinds.
        let values: SmallVec<[Value; 8]> =
            callee.parameters.iter().zip(&*arguments).map(|(&kind, &bits)| unsafe { t.value(kind, bits) }).collect();
        let site = scope.code.call_site(scope.pc).filter(|site| site.selects);
        let receiver = site.map(|site| {
            let class = values[0].handle().class();
            if site.receivers().all(|(known, _)| known != class) {
                site.remember(class, callee);
            }
            class
        });
        t.stack.calls_until_sample.set(compiler.sampled(
            t,
            caller,
            SampledCall { scope, scope_index, callee, receiver },
        ));
        arguments.iter_mut().zip(values).for_each(|(bits, value)| *bits = value.bits());
    });
}

/// Runs any kind of method, in whichever tier it is, and gives its result's bits.
#[inline]
pub(super) fn invoke(t: &'static Thread, method: &'static Method, arguments: &[u64]) -> JResult<u64> {
    if t.overflows_native_stack(arch::stack_pointer()) {
        return Err(exceptions::throw_stack_overflow(t));
    }
    let (method, arguments) = calls::follow_handles(t, method, arguments)?;
    match method.body {
        Body::Native => calls::native(t, method, arguments),
        Body::Bytecode if method.is_compiled() && !t.debugged.interprets() => {
            calls::compiled(t, method, arguments.iter().copied())
        }
        Body::Bytecode => {
            let (code, start, floor) = (prepare(t, method)?, t.stack.free(), t.stack.top.get());
            if t.overflows_interpreter_stack(start + Frame::size(code)) {
                return Err(exceptions::throw_stack_overflow(t));
            }
            // SAFETY: the frame fits, and `run` pops it.
            let frame = unsafe { Frame::push(start, floor, code) };
            // SAFETY: the arguments are the frame's first registers.
            unsafe { frame.registers().cast_mut().copy_from(arguments.as_ptr(), arguments.len()) };
            dispatch::run(t, frame, floor, dispatch::Start::Call)
        }
        // SAFETY: that is its body.
        Body::Errand => errands::run(t, unsafe { Errand::of(method) }, &method.parameters, arguments),
        _ => Err(calls::failed(t, method, arguments)),
    }
}

/// The register code of a method that has bytecode. A safepoint only if it throws.
#[inline]
pub fn prepare(t: &Thread, method: &'static Method) -> JResult<&'static Code> {
    match method.code.get() {
        Some(code) => Ok(code),
        None => translate(t, method),
    }
}

#[cold]
fn translate(t: &Thread, method: &'static Method) -> JResult<&'static Code> {
    if method.is_dropped() || method.is_obsolete() {
        let gone = class::describe_method(method.class, method.name, method.descriptor);
        return Err(t.throw("java/lang/NoSuchMethodError", format_args!("'{gone}'")));
    }
    make_code(method).map_err(|code::TooLarge| {
        let limits = "65535 values at once, 65535 calls, 1048576 instructions and as many edges to handlers";
        t.throw("java/lang/InternalError", format_args!("{method:?} is too large: the limits are {limits}"))
    })
}

/// The register code of any method, if it can have some now. No safepoint.
pub fn translated(method: &'static Method) -> Option<&'static Code> {
    let is_ready = || method.class.is_linked() && !method.is_obsolete() && method.bytecode().is_some();
    method.code.get().or_else(|| is_ready().then(|| make_code(method).ok())?)
}

fn make_code(method: &'static Method) -> Result<&'static Code, code::TooLarge> {
    let (class, edition) = (method.class, method.edition().expect("a method with bytecode has a class file"));
    let source = Source {
        class: class.name,
        name: method.name,
        descriptor: method.descriptor,
        pool: &edition.file.pool,
        code: method.bytecode().expect("the method has bytecode"),
        parameters: &method.parameters,
        result: method.result,
        is_static: method.is_static(),
        // A class's initialiser is exempt from every flag but `static`.
        is_synchronized: method.is_synchronized() && method.name != "<clinit>",
        is_trusted: class.is_boot() && !method.is_rewritten(),
        is_traced: super::trace::is_wanted(method),
        is_probed: debugger::is_present(),
        may_finalize: class.has_finalizer || !class.is_final(),
    };
    let registers = code::translate(&source)?;
    Ok(method.code.get_or_init(|| {
        let code = Code::new(method, edition, registers);
        let footprint = code.footprint();
        if class.unit.is_permanent && !class.is_redefined() {
            metaspace::allow_for(footprint);
        }
        metaspace::add(footprint);
        debugger::get().inspect(|debugger| debugger.translated(&code));
        code
    }))
}
