//! `jdk.internal.reflect.ConstantPool`, through which the JDK's annotation parser reads a class's pool.

use super::members::{field_object, method_object};
use crate::class;
use crate::classfile::{Constant, ConstantPool};
use crate::jdk::values::{NULL, illegal_argument, mirror_or_null, string_array};
use crate::jni::Natives;
use crate::object::{Class, Edition, JResult, Value, known};
use crate::thread::Thread;

pub const NATIVES: Natives = Natives {
    class: "jdk/internal/reflect/ConstantPool",
    methods: &[
        ("getSize0", "", |_, args| Ok(Value::Int(owner(args).first_file().map_or(0, |file| file.pool.len() as i32)))),
        ("getTagAt0", "", |t, args| Ok(Value::Int(tag(Entry::of(t, args)?.constant)))),
        ("getIntAt0", "", |t, args| read(t, args, |it| if let Constant::Integer(n) = it { Some(n) } else { None })),
        ("getLongAt0", "", |t, args| read(t, args, |it| if let Constant::Long(n) = it { Some(n) } else { None })),
        ("getFloatAt0", "", |t, args| read(t, args, |it| if let Constant::Float(n) = it { Some(n) } else { None })),
        ("getDoubleAt0", "", |t, args| read(t, args, |it| if let Constant::Double(n) = it { Some(n) } else { None })),
        ("getClassRefIndexAt0", "", |t, args| read(t, args, |it| member_indices(it).map(|it| i32::from(it.0)))),
        ("getNameAndTypeRefIndexAt0", "", |t, args| read(t, args, name_and_type_index)),
        ("getUTF8At0", "", utf8),
        ("getStringAt0", "", string),
        ("getClassAt0", "", |t, args| class_entry(t, args, true)),
        ("getClassAtIfLoaded0", "", |t, args| class_entry(t, args, false)),
        ("getMethodAt0", "", |t, args| method(t, args, true)),
        ("getMethodAtIfLoaded0", "", |t, args| method(t, args, false)),
        ("getFieldAt0", "", |t, args| field(t, args, true)),
        ("getFieldAtIfLoaded0", "", |t, args| field(t, args, false)),
        ("getMemberRefInfoAt0", "", member_names),
        ("getNameAndTypeRefInfoAt0", "", name_and_type),
    ],
};

fn owner(args: &[Value]) -> &'static Class {
    Class::of_mirror(args[0].handle().obj().get(&known::POOL_OWNER))
}

struct Entry {
    owner: &'static Class,
    edition: &'static Edition,
    pool: &'static ConstantPool<'static>,
    index: u16,
    constant: Constant<'static>,
}

impl Entry {
    /// The pool is the receiver, and the index is the last argument.
    fn of(t: &'static Thread, args: &[Value]) -> JResult<Entry> {
        let owner = owner(args);
        match (&owner.first_edition, u16::try_from(args[args.len() - 1].int())) {
            (Some(edition @ Edition { file, .. }), Ok(index)) if (1..file.pool.len()).contains(&index.into()) => {
                Ok(Entry { owner, edition, pool: &file.pool, index, constant: file.pool.get(index) })
            }
            (Some(edition), Ok(index)) if let Some(constant) = owner.edition().and_then(|it| it.literal(index)) => {
                Ok(Entry { owner, edition, pool: &edition.file.pool, index, constant })
            }
            _ => Err(illegal_argument(t, "Constant pool index out of bounds")),
        }
    }

    /// The class that the entry at `index` names; none if it is not loaded and may not be.
    fn class(&self, t: &'static Thread, index: u16, load: bool) -> JResult<Option<&'static Class>> {
        if load {
            return class::resolve_class(t, self.edition, index).map(Some);
        }
        let resolved = self.edition.pool.class(index);
        Ok(resolved.or_else(|| class::find_loaded(self.owner.loader(), self.pool.class_name(index))))
    }
}

fn wrong_type<T>(t: &'static Thread) -> JResult<T> {
    Err(illegal_argument(t, "Wrong type at constant pool index"))
}

fn read<T: Into<Value>>(t: &'static Thread, args: &[Value], pick: fn(Constant) -> Option<T>) -> JResult<Value> {
    pick(Entry::of(t, args)?.constant).map_or_else(|| wrong_type(t), |value| Ok(value.into()))
}

fn member_indices(constant: Constant) -> Option<(u16, u16)> {
    match constant {
        Constant::Field { class, name_and_type }
        | Constant::Method { class, name_and_type }
        | Constant::InterfaceMethod { class, name_and_type } => Some((class, name_and_type)),
        _ => None,
    }
}

fn name_and_type_index(constant: Constant) -> Option<i32> {
    match constant {
        Constant::InvokeDynamic { name_and_type, .. } => Some(name_and_type.into()),
        _ => member_indices(constant).map(|(_, name_and_type)| name_and_type.into()),
    }
}

/// JVMS table 4.4-B.
fn tag(constant: Constant) -> i32 {
    match constant {
        Constant::Unusable => 0,
        Constant::Utf8(_) => 1,
        Constant::Integer(_) => 3,
        Constant::Float(_) => 4,
        Constant::Long(_) => 5,
        Constant::Double(_) => 6,
        Constant::Class(_) => 7,
        Constant::String(_) => 8,
        Constant::Field { .. } => 9,
        Constant::Method { .. } => 10,
        Constant::InterfaceMethod { .. } => 11,
        Constant::NameAndType { .. } => 12,
        Constant::MethodHandle { .. } => 15,
        Constant::MethodType(_) => 16,
        Constant::Dynamic { .. } => 17,
        Constant::InvokeDynamic { .. } => 18,
        Constant::Module(_) => 19,
        Constant::Package(_) => 20,
    }
}

fn utf8(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let Constant::Utf8(bytes) = Entry::of(t, args)?.constant else { return wrong_type(t) };
    t.new_string_modified(bytes).map(Value::Ref)
}

fn string(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let Constant::String(text) = entry.constant else { return wrong_type(t) };
    t.intern_modified(entry.pool.raw_utf8(text)).map(Value::Ref)
}

fn class_entry(t: &'static Thread, args: &[Value], load: bool) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let Constant::Class(_) = entry.constant else { return wrong_type(t) };
    entry.class(t, entry.index, load).map(mirror_or_null)
}

fn method(t: &'static Thread, args: &[Value], load: bool) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let (Constant::Method { .. } | Constant::InterfaceMethod { .. }) = entry.constant else { return wrong_type(t) };
    let member = entry.pool.member(entry.index);
    let Some(class) = entry.class(t, member.class_index, load)? else { return Ok(NULL) };
    let method = class.declared_method(member.name, member.descriptor);
    let missing = || t.throw("java/lang/RuntimeException", "Unable to look up method in target class");
    method_object(t, method.ok_or_else(missing)?).map(Value::Ref)
}

fn field(t: &'static Thread, args: &[Value], load: bool) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let Constant::Field { .. } = entry.constant else { return wrong_type(t) };
    let member = entry.pool.member(entry.index);
    let Some(class) = entry.class(t, member.class_index, load)? else { return Ok(NULL) };
    let field = class::find_field(class, member.name, member.descriptor);
    let missing = || t.throw("java/lang/RuntimeException", "Unable to look up field in target class");
    field_object(t, field.ok_or_else(missing)?).map(Value::Ref)
}

fn member_names(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let Some(_) = member_indices(entry.constant) else { return wrong_type(t) };
    let member = entry.pool.member(entry.index);
    string_array(t, [member.class, member.name, member.descriptor]).map(Value::Ref)
}

fn name_and_type(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let entry = Entry::of(t, args)?;
    let Constant::NameAndType { .. } = entry.constant else { return wrong_type(t) };
    string_array(t, <[&str; 2]>::from(entry.pool.name_and_type(entry.index))).map(Value::Ref)
}
