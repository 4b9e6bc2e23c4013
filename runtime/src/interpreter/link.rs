//! Linking an instruction, the first time that it runs, to what its pool entry names.

use crate::class::{self, unnoticed};
use crate::classfile::opcode;
use crate::code::{Elided, Instruction, Op, Pc};
use crate::object::{CallSite, Class, Code, Edition, Field, JResult, Kind, Root, Value, known};
use crate::thread::Thread;

/// Links the instruction at `pc`, so that the interpreter can run it again in its new form.
#[cold]
#[inline(never)]
pub(super) fn link(t: &'static Thread, code: &'static Code, pc: Pc) -> JResult<()> {
    let (instruction, method) = (code.instruction(pc), code.method);
    let (from, entry) = (code.edition, instruction.c);
    t.scope(|| {
        match instruction.op() {
            Op::Constant => constant(t, from, instruction)?,
            Op::GetField => field(instruction, class::resolve_field(t, code, entry, opcode::GETFIELD)?, false),
            Op::PutField => field(instruction, class::resolve_field(t, code, entry, opcode::PUTFIELD)?, true),
            op @ (Op::GetStatic | Op::PutStatic) => {
                let writes = op == Op::PutStatic;
                let resolved =
                    class::resolve_field(t, code, entry, if writes { opcode::PUTSTATIC } else { opcode::GETSTATIC })?;
                field(instruction, resolved, writes);
            }
            Op::Invoke => call(t, code, pc)?,
            Op::New => {
                let class = class::resolve_class(t, from, entry)?;
                if class.is_abstract() || class.is_interface() {
                    return Err(t.throw("java/lang/InstantiationError", class));
                } else if known::CLASS.is(class) {
                    return Err(t.throw("java/lang/IllegalAccessError", class));
                }
                instance(instruction, class);
            }
            Op::NewReferenceArray => array(instruction, class::array_of(t, class::resolve_class(t, from, entry)?)?),
            Op::NewPrimitiveArray => {
                let kind = Kind::of_array_code(entry as u8).expect("verified code names a primitive type");
                array(instruction, Class::primitive_array(kind));
            }
            op @ (Op::CheckCast | Op::InstanceOf) => {
                let class = class::resolve_class(t, from, entry)?;
                let linked = if op == Op::CheckCast { Op::CheckCastLinked } else { Op::InstanceOfLinked };
                instruction.link(linked, halves(class.word(), instruction.high()));
            }
            // Another thread has linked it.
            _ => {}
        }
        code.fuse_around(pc);
        if pc == 0 && !method.is_static() && code.is_current() {
            method.getter.recognize(code);
        }
        Ok(())
    })
}

/// Links the instruction before it runs, if the program cannot tell. Says whether it is linked. Runs no Java code.
pub fn link_ahead(t: &'static Thread, code: &'static Code, pc: Pc) -> bool {
    let (instruction, from) = (code.instruction(pc), code.edition);
    let (field, class) =
        (|opcode| unnoticed::field(t, code, instruction.c, opcode), || unnoticed::class(from, instruction.c));
    let is_unnoticed = || match instruction.op() {
        Op::Constant => unnoticed::constant(t, from, instruction.c),
        Op::GetField => field(opcode::GETFIELD),
        Op::PutField => field(opcode::PUTFIELD),
        Op::GetStatic => field(opcode::GETSTATIC),
        Op::PutStatic => field(opcode::PUTSTATIC),
        Op::Invoke => code
            .unlinked_call(pc)
            .is_none_or(|opcode| unnoticed::call(t, code, instruction.c, opcode, code.note(pc).bci)),
        Op::New => class().is_some_and(|it| !it.is_abstract() && !it.is_interface() && !known::CLASS.is(it)),
        Op::NewReferenceArray => class().and_then(Class::known_array_class).is_some(),
        Op::CheckCast | Op::InstanceOf => class().is_some(),
        _ => true,
    };
    instruction.is_linked() || t.scope(|| is_unnoticed() && link(t, code, pc).is_ok())
}

fn halves(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn constant(t: &'static Thread, from: &Edition, instruction: &Instruction) -> JResult<()> {
    let link_root = |root: &'static Root| instruction.link(Op::LoadRoot, std::ptr::from_ref(root) as u64);
    match class::resolve_constant(t, from, instruction.c)? {
        Value::Ref(object) if !object.is_null() => {
            let known =
                from.pool.class(instruction.c).map(Class::mirror_root).or_else(|| from.pool.constant(instruction.c));
            link_root(known.unwrap_or_else(|| from.add_root(object.obj())));
        }
        value => instruction.link(Op::Const, value.bits()),
    }
    Ok(())
}

/// Picks the quickest form that is right for the field as its class now stands.
pub(super) fn field(instruction: &Instruction, field: &Field, writes: bool) {
    use Op::*;
    let is_general = field.is_volatile() || field.is_static() && !field.class.is_initialized();
    let [get, put] = match (field.is_static(), field.kind) {
        (true, _) if is_general => [GetStaticGeneral, PutStaticGeneral],
        (true, Kind::Int | Kind::Float) => [GetStatic32, PutStatic32],
        (true, Kind::Long | Kind::Double) => [GetStatic64, PutStatic64],
        (true, Kind::Reference) => [GetStaticRef, PutStaticRef],
        (true, Kind::Boolean | Kind::Byte) => [GetStaticByte, PutStaticGeneral],
        (true, _) => [GetStaticGeneral, PutStaticGeneral],
        (false, _) if field.is_referent() => [GetFieldGeneral, PutFieldRef],
        // Every read acquires, which costs nothing where stores are ordered.
        (false, Kind::Int | Kind::Float) if is_general && crate::arch::ORDERED_STORES => [GetField32, PutFieldGeneral],
        (false, Kind::Reference) if is_general && crate::arch::ORDERED_STORES => [GetFieldRef, PutFieldGeneral],
        (false, _) if is_general => [GetFieldGeneral, PutFieldGeneral],
        (false, Kind::Boolean) => [GetFieldByte, PutFieldBoolean],
        (false, Kind::Byte) => [GetFieldByte, PutField8],
        (false, Kind::Char) => [GetFieldChar, PutField16],
        (false, Kind::Short) => [GetFieldShort, PutField16],
        (false, Kind::Int | Kind::Float) => [GetField32, PutField32],
        (false, Kind::Long | Kind::Double) => [GetField64, PutField64],
        (false, _) => [GetFieldRef, PutFieldRef],
    };
    instruction.link(if writes { put } else { get }, halves(field.offset, field.class.word()));
}

pub(super) fn instance(instruction: &Instruction, class: &Class) {
    let op = if class.is_initialized() { Op::NewInstance } else { Op::NewGeneral };
    instruction.link(op, halves(class.instance_size, class.word()));
}

fn array(instruction: &Instruction, class: &Class) {
    instruction.link(Op::NewArray, halves(class.element.shift(), class.word()));
}

fn call(t: &'static Thread, code: &'static Code, pc: Pc) -> JResult<()> {
    let instruction = code.instruction(pc);
    let Some(bytecode) = code.unlinked_call(pc) else { return Ok(()) };
    let linkage = match bytecode {
        opcode::INVOKEDYNAMIC => {
            class::resolve_call_site(t, code.edition, code.method, instruction.c, code.note(pc).bci.into())?
        }
        _ => class::resolve_call(t, code.edition, instruction.c, bytecode)?,
    };
    let method = linkage.method;
    let selects = linkage.dispatch && method.is_dispatched();
    let op = match bytecode {
        opcode::INVOKEVIRTUAL if linkage.appendix.is_some() => Op::CallWithReceiverAndAppendix,
        _ if linkage.appendix.is_some() => Op::CallWithAppendix,
        opcode::INVOKEVIRTUAL | opcode::INVOKESPECIAL | opcode::INVOKEINTERFACE => {
            if selects || linkage.receiver_check.is_some() { Op::CallSelected } else { Op::CallDirect }
        }
        opcode::INVOKESTATIC if !method.class.is_initialized() => Op::CallGeneral,
        _ if !Elided::Arithmetic.is_allowed() => Op::CallStatic,
        _ if method.name == "fma" && matches!(method.class.name, "java/lang/Math" | "java/lang/StrictMath") => {
            if method.result == Kind::Float { Op::CallFloatFma } else { Op::CallDoubleFma }
        }
        _ => Op::CallStatic,
    };
    let arguments = code.argument_list(instruction.b);
    code.link_call(pc, op, || CallSite::allocate(method, arguments, selects, linkage.appendix, linkage.receiver_check));
    Ok(())
}
