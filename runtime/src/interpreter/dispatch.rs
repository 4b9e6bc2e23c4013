//! The dispatch loop. A call between interpreted methods pushes a frame and stays in the loop.

use super::calls::{self, Called};
use super::exceptions::{self, Fault};
use super::{link, objects, trace};
use crate::code::{Binary, Condition, Instruction, Op, Pc, Unary, with_arithmetic};
use crate::hooks::COMPILER;
use crate::object::{CallSite, Class, Frame, JResult, Kind, Obj, Root, Thrown, bump, layout};
use crate::options::{self, Mode};
use crate::thread::Thread;
use crate::thread::stack::Run;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The compiler hears of a method after its first call, and then after each batch of these.
const CALL_BATCH: u32 = 32;
const ITERATION_BATCH: u32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// The frame is new, and its call is still to be counted.
    Call,
    /// At the frame's pc.
    Resume,
    /// By throwing the pending exception at the frame's pc.
    Throw,
}

/// Runs `frame` and its callers until the one above `floor` returns or throws.
#[inline]
pub(super) fn run(t: &'static Thread, frame: Frame, floor: Frame, start: Start) -> JResult<u64> {
    let result = t.anchored(Run::Interpreted(floor), || match COMPILER.get() {
        Some(_) => dispatch::<true>(t, frame, floor, start),
        None => dispatch::<false>(t, frame, floor, start),
    });
    t.stack.top.set(floor);
    result
}

/// Lets the compiler hear of a method's call or loop. If there is machine code for that place,
/// replaces the frame by it, and gives what the method returns.
#[cold]
#[inline(never)]
fn tier_up(t: &'static Thread, frame: Frame, loop_header: Option<Pc>) -> Option<JResult<u64>> {
    let (code, method) = (frame.code(), frame.code().method);
    if loop_header.is_some() {
        code.iterations.store(code.iterations.load(Relaxed).saturating_add(ITERATION_BATCH), Relaxed);
    } else if code.calls.load(Relaxed) == 1 && options::get().mode != Mode::Eager {
        return None;
    }
    COMPILER.get()?.notice(t, code, loop_header);
    // The code reads the registers before its first safepoint, so the frame can go at once.
    let Some(header) = loop_header else {
        return method.is_compiled().then(|| {
            t.stack.top.set(frame.caller());
            calls::compiled(t, method, (0..).map(|register| frame.get(register)))
        });
    };
    let entry = code.tier.lock().loop_entries.iter().find(|entry| entry.0 == header)?.1.range.start;
    t.stack.top.set(frame.caller());
    Some(calls::enter(t, method, entry, [(Kind::Long, frame.registers() as u64)].into_iter()))
}

/// With `PROFILE`, also counts what the compiler wants to know, and moves to compiled code.
#[inline(never)]
fn dispatch<const PROFILE: bool>(t: &'static Thread, mut frame: Frame, floor: Frame, start: Start) -> JResult<u64> {
    let mut next: *const Instruction = frame.instruction();

    // The state that Rust code, the collector and stack walks read.
    macro_rules! save {
        () => {{
            frame.set_instruction(next);
            t.stack.top.set(frame);
        }};
    }
    // Each of these ends an instruction, and is followed by a jump to the next one.
    macro_rules! unwind {
        () => {{
            frame = exceptions::unwind(t, floor).ok_or(Thrown)?;
            next = frame.instruction();
        }};
    }
    macro_rules! return_to_caller {
        ($bits:expr) => {{
            let bits = $bits;
            frame = frame.caller();
            t.stack.publish(frame);
            if frame == floor {
                return Ok(bits);
            }
            next = frame.instruction();
            frame.set(frame.instruction().a, bits);
            next = next.wrapping_add(1);
        }};
    }
    macro_rules! poll_and_tier_up {
        ($is_due:expr, $loop_header:expr) => {{
            let is_due = PROFILE && $is_due;
            if is_due || t.limit.load(Relaxed) == usize::MAX {
                save!();
                t.poll();
                let caller = frame.caller();
                match is_due.then(|| tier_up(t, frame, $loop_header)).flatten() {
                    Some(Ok(bits)) if caller == floor => return Ok(bits),
                    Some(Ok(bits)) => {
                        frame = caller;
                        frame.set(frame.instruction().a, bits);
                        next = std::ptr::from_ref(frame.instruction()).wrapping_add(1);
                    }
                    Some(Err(Thrown)) => unwind!(),
                    None => {}
                }
            }
        }};
    }
    macro_rules! begin_method {
        ($code:expr) => {{
            let code = $code;
            t.stack.publish(frame);
            next = code.instructions.as_ptr();
            poll_and_tier_up!(bump(&code.calls) % CALL_BATCH == 1, None);
        }};
    }

    match start {
        Start::Call => begin_method!(frame.code()),
        Start::Resume => t.stack.publish(frame),
        Start::Throw => {
            save!();
            unwind!();
        }
    }

    'next: loop {
        // SAFETY: every method's code ends in a jump, a return or a throw, so `next` stays within it.
        let it = unsafe { &*next };

        macro_rules! fail {
            ($fault:expr) => {{
                save!();
                $fault.throw(t);
                unwind!();
                continue 'next;
            }};
        }
        // Calls out to something that may be a safepoint, and may throw.
        macro_rules! attempt {
            ($step:expr) => {{
                save!();
                match $step {
                    Ok(value) => value,
                    Err(Thrown) => {
                        unwind!();
                        continue 'next;
                    }
                }
            }};
        }
        macro_rules! non_null {
            ($register:expr) => {{
                let object = frame.obj($register);
                if object.is_null() {
                    fail!(Fault::Null);
                }
                object
            }};
        }
        macro_rules! jump {
            () => {
                next = next.wrapping_offset(it.low() as i32 as isize)
            };
        }
        macro_rules! branch {
            ($is_taken:expr) => {{
                if $is_taken {
                    jump!();
                    if PROFILE {
                        it.count_branch(true);
                    }
                    continue 'next;
                } else if PROFILE {
                    it.count_branch(false);
                }
            }};
        }
        // The array in b, and the offset of its element c.
        macro_rules! element {
            ($size:expr) => {{
                let (array, index) = (non_null!(it.b), frame.int(it.c));
                if index as u32 as usize >= array.length() {
                    fail!(Fault::Bounds { index, length: array.length() as i32 });
                }
                (array, layout::ELEMENTS + index as u32 as usize * $size)
            }};
        }
        macro_rules! field {
            () => {
                (non_null!(it.b), it.low() as usize)
            };
        }
        macro_rules! static_field {
            () => {
                (class_in(it.high()).mirror_root().get(), it.low() as usize)
            };
        }
        macro_rules! get {
            ($kind:ident, $place:expr) => {{
                let (holder, offset) = $place;
                frame.set(it.a, holder.get_bits(offset, Kind::$kind))
            }};
        }
        macro_rules! put {
            ($kind:ident, $place:expr) => {{
                let (holder, offset) = $place;
                holder.set_bits(offset, Kind::$kind, frame.get(it.a))
            }};
        }
        macro_rules! site {
            () => {
                // SAFETY: used only for linked calls.
                unsafe { CallSite::of(it) }
            };
        }
        macro_rules! call_slowly {
            ($site:expr, $method:expr) => {{
                match attempt!(calls::general(t, frame, $site, $method)) {
                    Called::Returned(bits) => frame.set(it.a, bits),
                    Called::Pushed(callee) => {
                        frame = callee;
                        begin_method!(frame.code());
                        continue 'next;
                    }
                }
            }};
        }
        macro_rules! call {
            ($site:expr, $method:expr) => {{
                let (site, method, start) = ($site, $method, frame.end());
                if let Some(code) = method.code.get()
                    && !(PROFILE && method.is_compiled())
                    && start + Frame::size(code) <= t.stack.limit
                {
                    frame.set_instruction(next);
                    // SAFETY: the frame fits above the youngest one.
                    let callee = unsafe { Frame::push(start, frame, code) };
                    for (register, &argument) in site.arguments.iter().enumerate() {
                        callee.set(register as u16, frame.get(argument));
                    }
                    frame = callee;
                    begin_method!(code);
                    continue 'next;
                }
                call_slowly!(site, method)
            }};
        }
        macro_rules! count_call {
            () => {{
                if PROFILE {
                    bump(&site!().count);
                }
                site!()
            }};
        }

        macro_rules! execute {
            (
                unary { $($unary:ident |$u:ident: $ut:ty| -> $ur:ty $ub:block)* }
                binary { $($binary:ident $binary_constant:ident |$a:ident: $at:ty, $b:ident: $bt:ty| -> $br:ty $bb:block)* }
                division { $($division:ident $division_constant:ident |$c:ident: $ct:ty, $d:ident: $divisor:ty| -> $dr:ty $db:block)* }
                conditions { $($condition:ident $ints:ident $int_constant:ident $longs:ident)* }
            ) => {
                // SAFETY: only an `Op` is ever stored there.
                match unsafe { std::mem::transmute::<u16, Op>(it.op.load(Acquire)) } {
                    Op::Move => frame.set(it.a, frame.get(it.b)),
                    Op::Const => frame.set(it.a, it.data()),
                    Op::OwnClass => frame.set_obj(it.a, frame.code().method.class.mirror_root().get()),
                    // SAFETY: linking stored the address of a root that lives as long as the method.
                    Op::LoadRoot => frame.set_obj(it.a, unsafe { &*(it.data() as *const Root) }.get()),

                    $(Op::$unary => frame.set(it.a, Unary::$unary.apply(frame.get(it.b))),)*
                    $(
                        Op::$binary => frame.set(it.a, Binary::$binary.apply(frame.get(it.b), frame.get(it.c))),
                        Op::$binary_constant => frame.set(it.a, Binary::$binary.apply(frame.get(it.b), it.data())),
                    )*
                    $(
                        Op::$division if frame.get(it.c) as $divisor == 0 => fail!(Fault::ZeroDivisor),
                        Op::$division => frame.set(it.a, Binary::$division.apply(frame.get(it.b), frame.get(it.c))),
                        Op::$division_constant => frame.set(it.a, Binary::$division.apply(frame.get(it.b), it.data())),
                    )*

                    $(
                        Op::$ints => branch!(Condition::$condition.holds(frame.int(it.a), frame.int(it.b))),
                        Op::$int_constant => branch!(Condition::$condition.holds(frame.int(it.a), it.compared_constant())),
                        Op::$longs => branch!(Condition::$condition.holds(frame.get(it.a) as i64, frame.get(it.b) as i64)),
                    )*
                    Op::IfSame => branch!(frame.get(it.a) == frame.get(it.b)),
                    Op::IfNotSame => branch!(frame.get(it.a) != frame.get(it.b)),
                    Op::IfNull => branch!(frame.get(it.a) == 0),
                    Op::IfNotNull => branch!(frame.get(it.a) != 0),
                    Op::Goto => {
                        jump!();
                        continue 'next;
                    }
                    Op::Loop => {
                        jump!();
                        poll_and_tier_up!(it.count_iteration() % ITERATION_BATCH == 0, Some(frame.pc()));
                        continue 'next;
                    }
                    Op::Switch => {
                        let code = frame.code();
                        let case = code.switches[it.low() as usize].case(frame.int(it.b));
                        if PROFILE {
                            bump(&case.count);
                        }
                        next = code.instructions.as_ptr().wrapping_add(case.target as usize);
                        continue 'next;
                    }
                    Op::Return => {
                        return_to_caller!(frame.get(it.b));
                        continue 'next;
                    }
                    Op::ReturnVoid => {
                        return_to_caller!(0);
                        continue 'next;
                    }
                    Op::Throw => {
                        t.set_pending(non_null!(it.b));
                        save!();
                        unwind!();
                        continue 'next;
                    }
                    Op::MonitorEnter if t.try_lock_fast(non_null!(it.b)) => {}
                    Op::MonitorExit if t.unlock(non_null!(it.b)) => {}
                    Op::MonitorExit => fail!(Fault::NotOwner),
                    Op::CountLocks | Op::ExitOwnMonitor | Op::CheckLocks => attempt!(objects::keep_locks_structured(t, frame)),

                    Op::ArrayLength => frame.set(it.a, non_null!(it.b).length() as u64),
                    Op::LoadByte => get!(Byte, element!(1)),
                    Op::LoadChar => get!(Char, element!(2)),
                    Op::LoadShort => get!(Short, element!(2)),
                    Op::LoadInt | Op::LoadFloat => get!(Int, element!(4)),
                    Op::LoadLong | Op::LoadDouble => get!(Long, element!(8)),
                    Op::LoadRef => get!(Reference, element!(4)),
                    Op::StoreByte if non_null!(it.b).class().element == Kind::Boolean => put!(Boolean, element!(1)),
                    Op::StoreByte => put!(Byte, element!(1)),
                    Op::StoreChar | Op::StoreShort => put!(Char, element!(2)),
                    Op::StoreInt | Op::StoreFloat => put!(Int, element!(4)),
                    Op::StoreLong | Op::StoreDouble => put!(Long, element!(8)),
                    Op::StoreRef => {
                        let ((array, offset), value) = (element!(4), frame.obj(it.a));
                        if PROFILE {
                            it.see_class(array.class().word());
                        }
                        if !value.is_null() && !array.class().component.is_some_and(|component| value.class().is_subtype_of(component)) {
                            fail!(Fault::ArrayStore(value.class()));
                        }
                        array.set_ref(offset, value);
                    }

                    Op::GetFieldByte => get!(Byte, field!()),
                    Op::GetFieldChar => get!(Char, field!()),
                    Op::GetFieldShort => get!(Short, field!()),
                    Op::GetField32 => get!(Int, field!()),
                    Op::GetField64 => get!(Long, field!()),
                    Op::GetFieldRef => get!(Reference, field!()),
                    Op::PutFieldBoolean => put!(Boolean, field!()),
                    Op::PutField8 => put!(Byte, field!()),
                    Op::PutField16 => put!(Char, field!()),
                    Op::PutField32 => put!(Int, field!()),
                    Op::PutField64 => put!(Long, field!()),
                    Op::PutFieldRef => put!(Reference, field!()),
                    Op::GetStaticByte => get!(Byte, static_field!()),
                    Op::GetStatic32 => get!(Int, static_field!()),
                    Op::GetStatic64 => get!(Long, static_field!()),
                    Op::GetStaticRef => get!(Reference, static_field!()),
                    Op::PutStatic32 => put!(Int, static_field!()),
                    Op::PutStatic64 => put!(Long, static_field!()),
                    Op::PutStaticRef => put!(Reference, static_field!()),
                    Op::GetFieldGeneral | Op::GetStaticGeneral if objects::try_field(frame, it, false) => {}
                    Op::PutFieldGeneral | Op::PutStaticGeneral if objects::try_field(frame, it, true) => {}

                    Op::CallStatic => call!(count_call!(), site!().method),
                    Op::CallDirect => {
                        non_null!(site!().arguments[0]);
                        call!(count_call!(), site!().method)
                    }
                    Op::CallSelected => {
                        let site = site!();
                        let receiver = non_null!(site.arguments[0]);
                        let target = match site.cached(receiver.get(layout::CLASS), PROFILE) {
                            Some(target) => target,
                            None => attempt!(calls::select_and_cache(t, frame, site, receiver.class())),
                        };
                        call!(site, target)
                    }
                    Op::CallWithAppendix => call_slowly!(count_call!(), site!().method),
                    Op::CallWithReceiverAndAppendix => {
                        non_null!(site!().arguments[0]);
                        call_slowly!(count_call!(), site!().method)
                    }
                    Op::CallGeneral => {
                        attempt!(t.scope(|| calls::initialize_callee(t, frame, site!())));
                        call_slowly!(count_call!(), site!().method)
                    }

                    Op::NewInstance if let Some(object) = allocate(t, it.low() as usize, it.high()) => frame.set_obj(it.a, object),
                    Op::NewArray
                        if let Ok(length) = usize::try_from(frame.int(it.b))
                            && let Some(array) = allocate(t, layout::array_size(length, it.low()), it.high()) =>
                    {
                        array.set(layout::LENGTH, length as u32);
                        frame.set_obj(it.a, array);
                    }
                    Op::NewInstance | Op::NewGeneral | Op::NewArray | Op::NewMultiArray | Op::MonitorEnter | Op::GetFieldGeneral
                    | Op::PutFieldGeneral | Op::GetStaticGeneral | Op::PutStaticGeneral => attempt!(objects::execute(t, frame)),

                    // Null passes without the class being resolved.
                    Op::CheckCast | Op::CheckCastLinked | Op::InstanceOf | Op::InstanceOfLinked if frame.get(it.b) == 0 => {
                        if PROFILE {
                            it.see_class(0);
                        }
                        frame.set(it.a, 0);
                    }
                    Op::CheckCastLinked => {
                        let object = frame.obj(it.b);
                        if !is_instance::<PROFILE>(it, object) {
                            fail!(Fault::Cast { from: object.class(), to: class_in(it.low()) });
                        }
                        frame.set_obj(it.a, object);
                    }
                    Op::InstanceOfLinked => frame.set(it.a, is_instance::<PROFILE>(it, frame.obj(it.b)).into()),

                    Op::Trace => {
                        save!();
                        trace::step(t, frame);
                    }

                    Op::Constant | Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic | Op::Invoke | Op::New
                    | Op::NewReferenceArray | Op::NewPrimitiveArray | Op::CheckCast | Op::InstanceOf => {
                        attempt!(link::link(t, frame));
                        continue 'next;
                    }
                }
            };
        }
        with_arithmetic!(execute);
        next = next.wrapping_add(1);
    }
}

#[inline(always)]
fn class_in(word: u32) -> &'static Class {
    // SAFETY: used only on the words that linking stores, whose classes the method keeps loaded.
    unsafe { Class::from_word(word) }
}

#[inline(always)]
fn is_instance<const PROFILE: bool>(check: &Instruction, object: Obj) -> bool {
    let word = object.get(layout::CLASS);
    if PROFILE {
        check.see_class(word);
    }
    word == check.low() || object.class().is_subtype_of(class_in(check.low()))
}

/// Takes an object from the thread's buffer, if it fits.
#[inline(always)]
fn allocate(t: &Thread, size: usize, class: u32) -> Option<Obj> {
    // SAFETY: the buffer's memory is zeroed, so the class word makes it an object.
    let object = unsafe { Obj::at(t.tlab.bump(size)?) };
    object.set(layout::CLASS, class);
    Some(object)
}
