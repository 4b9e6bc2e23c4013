//! What agents ask about fields and methods.

use super::classes::{generic_signature, local};
use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Out, Outcome, field_of, give_text, method_of};
use crate::classfile::{Access, ClassFile, CodeAttribute, Member};
use crate::object::{Field, Handle, Method};
use std::ffi::c_char;

pub(super) const FUNCTIONS: &[Function] = functions![
    60 => field_name, 61 => field_class, 62 => field_modifiers, 63 => is_field_synthetic, 64 => method_name,
    65 => method_class, 66 => method_modifiers, 68 => max_locals, 69 => arguments_size, 70 => lines, 71 => extent,
    72 => variables, 75 => bytecodes, 76 => is_native, 77 => is_method_synthetic, 91 => is_obsolete,
];

type FieldId = Option<&'static Field>;
type MethodId = Option<&'static Method>;
type OutText = Out<*mut c_char>;

/// A member's entry in its class file. Good until the next safepoint.
struct Declared(&'static ClassFile<'static>, &'static Member<'static>);

impl Declared {
    fn field(field: &Field) -> Option<Declared> {
        field.class.file().zip(field.index).map(|(file, index)| Declared(file, &file.fields[usize::from(index)]))
    }

    fn method(method: &Method) -> Option<Declared> {
        method.edition().and_then(|edition| Some(Declared(&edition.file, edition.member(method)?)))
    }

    fn generic_signature(self) -> Option<&'static str> {
        generic_signature(self.0, self.1.attributes)
    }

    fn is_synthetic(&self) -> bool {
        self.1.access.contains(Access::SYNTHETIC) || self.1.attributes.find(&self.0.pool, "Synthetic").is_some()
    }
}

extern "C" fn field_name(
    env: &Environment,
    mirror: Handle,
    id: FieldId,
    name: OutText,
    descriptor: OutText,
    generic: OutText,
) -> Outcome {
    env.enter(|_| {
        let field = field_of(mirror, id)?;
        name.set_optional_text(Some(field.name))?;
        descriptor.set_optional_text(Some(field.descriptor))?;
        generic.set_optional_text(Declared::field(field).and_then(Declared::generic_signature))
    })
}

extern "C" fn field_class(env: &Environment, mirror: Handle, id: FieldId, out: Out<Handle>) -> Outcome {
    env.enter(|t| out.set(local(t, field_of(mirror, id)?.class)))
}

extern "C" fn field_modifiers(env: &Environment, mirror: Handle, id: FieldId, out: Out<i32>) -> Outcome {
    env.enter(|_| out.set(field_of(mirror, id)?.access.bits().into()))
}

extern "C" fn is_field_synthetic(env: &Environment, mirror: Handle, id: FieldId, out: Out<bool>) -> Outcome {
    env.enter_with(Capabilities::GET_SYNTHETIC_ATTRIBUTE, |_| {
        out.set(Declared::field(field_of(mirror, id)?).is_some_and(|it| it.is_synthetic()))
    })
}

extern "C" fn method_name(
    env: &Environment,
    id: MethodId,
    name: OutText,
    descriptor: OutText,
    generic: OutText,
) -> Outcome {
    env.enter(|_| {
        let method = method_of(id)?;
        name.set_optional_text(Some(method.name))?;
        descriptor.set_optional_text(Some(method.descriptor))?;
        generic.set_optional_text(Declared::method(method).and_then(Declared::generic_signature))
    })
}

extern "C" fn method_class(env: &Environment, id: MethodId, out: Out<Handle>) -> Outcome {
    env.enter(|t| out.set(local(t, method_of(id)?.class)))
}

extern "C" fn method_modifiers(env: &Environment, id: MethodId, out: Out<i32>) -> Outcome {
    env.enter(|_| out.set(method_of(id)?.access.bits().into()))
}

extern "C" fn is_native(env: &Environment, id: MethodId, out: Out<bool>) -> Outcome {
    env.enter(|_| out.set(method_of(id)?.access.contains(Access::NATIVE)))
}

extern "C" fn is_method_synthetic(env: &Environment, id: MethodId, out: Out<bool>) -> Outcome {
    env.enter_with(Capabilities::GET_SYNTHETIC_ATTRIBUTE, |_| {
        out.set(Declared::method(method_of(id)?).is_some_and(|it| it.is_synthetic()))
    })
}

extern "C" fn is_obsolete(env: &Environment, id: MethodId, out: Out<bool>) -> Outcome {
    env.enter(|_| out.set(method_of(id)?.is_obsolete()))
}

fn not_native(id: MethodId) -> Outcome<&'static Method> {
    let method = method_of(id)?;
    Error::NATIVE_METHOD.unless(!method.access.contains(Access::NATIVE)).map(|()| method)
}

/// None for an abstract method.
fn body(id: MethodId) -> Outcome<Option<(&'static ClassFile<'static>, CodeAttribute<'static>)>> {
    Ok(Declared::method(not_native(id)?).and_then(|Declared(file, member)| Some((file, member.code()?))))
}

extern "C" fn max_locals(env: &Environment, id: MethodId, out: Out<i32>) -> Outcome {
    env.enter(|_| out.set(body(id)?.map_or(0, |(_, code)| code.max_locals.into())))
}

extern "C" fn arguments_size(env: &Environment, id: MethodId, out: Out<i32>) -> Outcome {
    env.enter(|_| out.set(not_native(id)?.parameters.iter().map(|kind| kind.slots() as i32).sum()))
}

extern "C" fn extent(env: &Environment, id: MethodId, first: Out<i64>, last: Out<i64>) -> Outcome {
    env.enter(|_| {
        let [start, end] = body(id)?.map_or([-1, -1], |(_, code)| [0, code.bytecode.len() as i64 - 1]);
        first.set(start).and(last.set(end))
    })
}

extern "C" fn bytecodes(env: &Environment, id: MethodId, size: Out<i32>, out: Out<*mut u8>) -> Outcome {
    env.enter_with(Capabilities::GET_BYTECODES, |_| {
        out.set_array(&size, body(id)?.map(|(_, code)| code.bytecode.to_vec()).unwrap_or_default())
    })
}

#[repr(C)]
struct Line {
    start: i64,
    number: i32,
}

extern "C" fn lines(env: &Environment, id: MethodId, count: Out<i32>, out: Out<*mut Line>) -> Outcome {
    env.enter_with(Capabilities::GET_LINE_NUMBERS, |_| {
        let (file, code) = body(id)?.ok_or(Error::ABSENT_INFORMATION)?;
        let rows = code.rows(&file.pool, "LineNumberTable");
        let lines: Vec<_> = rows.map(|[start, number]| Line { start: start.into(), number: number.into() }).collect();
        Error::ABSENT_INFORMATION.unless(!lines.is_empty())?;
        out.set_array(&count, lines)
    })
}

#[repr(C)]
struct Variable {
    start: i64,
    length: i32,
    name: *mut c_char,
    descriptor: *mut c_char,
    generic: *mut c_char,
    slot: i32,
}

extern "C" fn variables(env: &Environment, id: MethodId, count: Out<i32>, out: Out<*mut Variable>) -> Outcome {
    const TABLE: &str = "LocalVariableTable";
    env.enter_with(Capabilities::ACCESS_LOCAL_VARIABLES, |_| {
        let (ClassFile { pool, .. }, code) = body(id)?.ok_or(Error::ABSENT_INFORMATION)?;
        // A class that has such tables leaves out the empty ones.
        let has_table = |member: &Member| member.code().is_some_and(|it| it.attributes.find(pool, TABLE).is_some());
        let file = method_of(id)?.edition().map(|edition| &edition.file);
        Error::ABSENT_INFORMATION.unless(file.is_some_and(|file| file.methods.iter().any(has_table)))?;
        let describe = |[start, length, name, descriptor, slot]: [u16; 5]| {
            let mut generics = code.rows::<5>(pool, "LocalVariableTypeTable");
            let generic = generics.find(|row| [row[0], row[1], row[4]] == [start, length, slot]);
            Ok(Variable {
                start: start.into(),
                length: length.into(),
                name: give_text(pool.utf8(name))?,
                descriptor: give_text(pool.utf8(descriptor))?,
                generic: generic.map_or(Ok(std::ptr::null_mut()), |row| give_text(pool.utf8(row[3])))?,
                slot: slot.into(),
            })
        };
        out.set_array(&count, code.rows(pool, TABLE).map(describe).collect::<Outcome<_>>()?)
    })
}
