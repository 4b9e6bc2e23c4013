//! The instructions on objects that are too rare, or too slow, for a handler.

use super::exceptions::Fault;
use super::machine::class_in;
use super::{link, trace};
use crate::arch;
use crate::class;
use crate::code::{Instruction, Op, Pc};
use crate::heap::verdicts;
use crate::object::{AnySlot, Class, Code, Field, Frame, Handle, JResult, Obj};
use crate::thread::Thread;
use smallvec::SmallVec;

/// Runs the linked instruction at the frame's pc. False if its handler must try again, because it has taken a
/// quicker form meanwhile.
#[inline(never)]
pub(super) fn execute(t: &'static Thread, frame: Frame) -> JResult<bool> {
    let (instruction, code) = (frame.instruction(), frame.code());
    let (a, b, from) = (instruction.a, instruction.b, code.edition);
    let op = instruction.op();
    t.scope(|| {
        match op {
            Op::NewInstance | Op::NewGeneral => frame.set_obj(a, new_instance(t, instruction)?.obj()),
            Op::NewArray => frame.set_obj(a, t.allocate_array(class_in(instruction.high()), frame.int(b))?),
            Op::NewMultiArray => {
                let class = class::resolve_class(t, from, instruction.c)?;
                let lengths: SmallVec<[i32; 4]> =
                    code.argument_list(b).iter().map(|&length| frame.int(length)).collect();
                frame.set_obj(a, new_multi_array(t, class, &lengths)?.obj());
            }
            Op::Constructed => t.make_finalizable(t.handle(frame.obj(b)))?,
            // SAFETY: the driver would only go on to the next instruction.
            Op::MonitorEnter => unsafe { t.lock_or_unmount(t.handle(frame.obj(b))) },
            Op::MonitorExit => return Err(Fault::NotOwner.throw(t)),
            Op::CountLocks | Op::ExitOwnMonitor | Op::CheckLocks => keep_locks_structured(t, frame)?,
            Op::Trace => trace::step(t, frame),
            // The handlers of these three have dealt with null.
            Op::StoreRef => {
                let (array, value) = (frame.obj(b), frame.obj(a));
                if !array.class().component.is_some_and(|component| value.class().is_subtype_of(component)) {
                    return Err(Fault::ArrayStore(value.class()).throw(t));
                }
                array.elements().set(frame.int(instruction.c) as usize, value);
            }
            Op::CheckCastLinked | Op::InstanceOfLinked => {
                let (from, to) = (frame.obj(b).class(), class_in(instruction.low()));
                match (op, from.is_subtype_of(to)) {
                    (Op::InstanceOfLinked, answer) => frame.set(a, answer.into()),
                    (_, true) => frame.set(a, frame.get(b)),
                    (_, false) => return Err(Fault::Cast { from, to }.throw(t)),
                }
            }
            Op::GetFieldGeneral | Op::PutFieldGeneral | Op::GetStaticGeneral | Op::PutStaticGeneral => {
                let field = from.pool.field(instruction.c).expect("a linked instruction's entry is resolved");
                let writes = matches!(op, Op::PutFieldGeneral | Op::PutStaticGeneral);
                let holder = if field.is_static() {
                    statics(t, code, frame.pc(), field, writes)?
                } else {
                    Some(frame.obj(b)).filter(|object| !object.is_null()).ok_or_else(|| Fault::Null.throw(t))?
                };
                if writes { put(holder, field, frame.get(a)) } else { frame.set(a, get(holder, field)) }
            }
            _ => return Ok(false),
        }
        Ok(true)
    })
}

pub(super) fn new_instance(t: &'static Thread, instruction: &Instruction) -> JResult<Handle> {
    let class = class_in(instruction.high());
    if instruction.op() == Op::NewGeneral {
        class::initialize(t, class)?;
        link::instance(instruction, class);
    }
    t.new_instance(class)
}

/// The object that holds the static field which the instruction at `pc` reads or `writes`.
pub(super) fn statics(t: &'static Thread, code: &Code, pc: Pc, field: &Field, writes: bool) -> JResult<Obj> {
    t.debugged.without_steps(|| class::initialize(t, field.class))?;
    link::field(code.instruction(pc), field, writes);
    code.fuse_around(pc);
    Ok(field.class.mirror_root().get())
}

/// Runs one of the instructions that keep a method to its own monitors.
#[cold]
#[inline(never)]
fn keep_locks_structured(t: &'static Thread, frame: Frame) -> JResult<()> {
    let (instruction, count) = (frame.instruction(), |register| frame.int(register) as usize);
    let is_structured = match instruction.op() {
        Op::CountLocks => {
            frame.set(instruction.a, t.locks.count() as u64);
            true
        }
        Op::ExitOwnMonitor => match frame.obj(instruction.b) {
            object if object.is_null() => return Err(Fault::Null.throw(t)),
            object => t.locks.has_entered_since(count(instruction.c), object) && t.unlock(object),
        },
        _ => {
            let holds_more = t.locks.youngest_since(count(instruction.b)).is_some();
            t.unlock_since(count(instruction.b));
            !holds_more
        }
    };
    if is_structured { Ok(()) } else { Err(t.throw_bare("java/lang/IllegalMonitorStateException")) }
}

/// Runs a general field instruction if that needs no safepoint, and says whether it did.
#[inline(never)]
pub(super) fn try_field(frame: Frame, instruction: &Instruction, writes: bool) -> bool {
    let Some(field) = frame.code().edition.pool.field(instruction.c) else { return false };
    let holder = match field.is_static() {
        true if !field.class.is_initialized() => return false,
        true if field.is_volatile() || writes && field.kind.size() < 4 || field.kind.size() == 2 => {
            field.class.mirror_root().get()
        }
        // The class has been initialised since linking, so there is a quicker form.
        true => return false,
        false if frame.obj(instruction.b).is_null() => return false,
        false => frame.obj(instruction.b),
    };
    if writes {
        put(holder, field, frame.get(instruction.a))
    } else {
        frame.set(instruction.a, get(holder, field))
    }
    true
}

/// Volatile fields are common enough to go without [`Obj::field`]'s check.
#[inline(always)]
fn slot(holder: Obj, field: &Field) -> AnySlot {
    debug_assert!(holder.has(field));
    // SAFETY: the verifier has checked the holder's class.
    unsafe { AnySlot::of(holder, field.offset as usize, field.kind) }
}

pub(super) fn get(holder: Obj, field: &Field) -> u64 {
    if field.is_referent() {
        return verdicts::referent_of(holder).address() as u64;
    }
    arch::volatile_load(|| slot(holder, field).bits())
}

pub(super) fn put(holder: Obj, field: &Field, bits: u64) {
    // SAFETY: the verifier has checked that the value is of the field's kind.
    let store = || unsafe { slot(holder, field).set_bits(bits) };
    if field.is_volatile() { arch::volatile_store(store) } else { store() }
}

pub fn new_multi_array(t: &Thread, class: &'static Class, lengths: &[i32]) -> JResult<Handle> {
    // Every length is checked, even those beneath a zero.
    if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(t.throw("java/lang/NegativeArraySizeException", negative));
    }
    let array = t.new_array(class, lengths[0])?;
    if let (Some(component), inner @ [_, ..]) = (class.component, &lengths[1..]) {
        for index in 0..array.length() {
            t.scope(|| new_multi_array(t, component, inner).map(|element| array.set_element(index, element)))?;
            t.poll();
        }
    }
    Ok(array)
}
