//! The natives of `java.lang.Class`.

mod nesting;

use super::reflect::{self, Declaration};
use super::values::{NULL, blank_instance, class_array, class_of, mirror_or_null, non_null};
use crate::jni::Natives;
use crate::object::{Class, Handle, JResult, Kind, Value, known, string_text};
use crate::thread::Thread;
use crate::{class, options};

pub const NATIVES: &[Natives] = &[Natives {
    class: "java/lang/Class",
    methods: &[
        ("forName0", "", for_name),
        ("getPrimitiveClass", "", primitive_class),
        ("desiredAssertionStatus0", "", desired_assertion_status),
        ("isInstance", "", is_instance),
        ("isAssignableFrom", "", |t, args| Ok(class_of(t, args[1])?.is_subtype_of(this(args)).into())),
        ("isInterface", "", |_, args| Ok(this(args).is_interface().into())),
        ("isArray", "", |_, args| Ok(this(args).is_array().into())),
        ("isPrimitive", "", |_, args| Ok(this(args).is_primitive().into())),
        ("isHidden", "", |_, args| Ok(this(args).is_hidden.into())),
        ("isRecord0", "", |_, args| Ok(this(args).is_record().into())),
        ("getModifiers", "", |_, args| Ok(Value::Int(args[0].handle().get(&known::CLASS_MODIFIERS).into()))),
        ("getClassAccessFlagsRaw0", "", |_, args| Ok(Value::Int(this(args).access.bits().into()))),
        ("getClassFileVersion0", "", |_, args| Ok(file_version(this(args)).into())),
        ("initClassName", "", |t, args| name_string(t, this(args)).map(Value::Ref)),
        ("getSuperclass", "", |t, args| Ok(t.field(args[0].handle(), &known::CLASS_SUPERCLASS).into())),
        ("getInterfaces0", "", |t, args| class_array(t, this(args).interfaces.iter().copied())),
        ("getSigners", "", signers),
        ("setSigners", "", set_signers),
        ("getProtectionDomain0", "", |t, args| Ok(protection_domain(t, this(args)).into())),
        ("getGenericSignature0", "", |t, args| Declaration::of_class(this(args)).generic_signature(t).map(Value::Ref)),
        ("getRawAnnotations", "", |t, args| attribute(t, args, "RuntimeVisibleAnnotations")),
        ("getRawTypeAnnotations", "", |t, args| attribute(t, args, "RuntimeVisibleTypeAnnotations")),
        ("getConstantPool", "", constant_pool),
        ("getDeclaredFields0", "", |t, args| members(t, args, reflect::declared_fields)),
        ("getDeclaredMethods0", "", |t, args| members(t, args, reflect::declared_methods)),
        ("getDeclaredConstructors0", "", |t, args| members(t, args, reflect::declared_constructors)),
        ("getRecordComponents0", "", |t, args| reflect::record_components(t, this(args)).map(Value::Ref)),
        ("getDeclaredClasses0", "", |t, args| class_array(t, nesting::member_classes(t, this(args))?)),
        ("getDeclaringClass0", "", |t, args| nesting::declaring_class(t, this(args)).map(mirror_or_null)),
        ("getSimpleBinaryName0", "", |t, args| nesting::simple_name(t, this(args))),
        ("getEnclosingMethod0", "", |t, args| nesting::enclosing_method(t, this(args))),
        ("getNestHost0", "", |t, args| Ok(class::nest_host(t, this(args))?.mirror().into())),
        ("getNestMembers0", "", |t, args| class_array(t, nesting::nest_members(t, this(args))?)),
        ("getPermittedSubclasses0", "", |t, args| nesting::permitted_subclasses(t, this(args))),
    ],
}];

#[inline]
fn this(args: &[Value]) -> &'static Class {
    Class::of_mirror(args[0].handle().obj())
}

/// The minor version above the major one. A primitive type has the newest.
fn file_version(class: &Class) -> i32 {
    let newest = crate::release::current().class_file_version().into();
    class.file().map_or(newest, |file| i32::from(file.minor) << 16 | i32::from(file.major))
}

fn attribute(t: &'static Thread, args: &[Value], name: &str) -> JResult<Value> {
    Declaration::of_class(this(args)).annotations(t, name).map(Value::Ref)
}

type ListMembers = fn(&'static Thread, &'static Class, bool) -> JResult<Handle>;

fn members(t: &'static Thread, args: &[Value], list: ListMembers) -> JResult<Value> {
    list(t, this(args), args[1].boolean()).map(Value::Ref)
}

fn is_instance(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let object = args[1].handle().obj();
    Ok((!object.is_null() && object.class().is_subtype_of(this(args))).into())
}

/// What `Class.getName` returns, which the mirror caches.
pub fn name_string(t: &'static Thread, class: &Class) -> JResult<Handle> {
    let mut name = t.field(class.mirror(), &known::CLASS_NAME);
    if name.is_null() {
        name = t.intern_str(&class.to_string())?;
        class.mirror().set_ref(&known::CLASS_NAME, name);
    }
    Ok(name)
}

pub fn protection_domain(t: &'static Thread, class: &Class) -> Handle {
    t.field(class.mirror(), &known::CLASS_PROTECTION_DOMAIN)
}

/// `forName0(String name, boolean initialize, ClassLoader, Class caller)`
fn for_name(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let given = string_text(non_null(t, args[0])?);
    if given.contains('/') {
        return Err(t.throw("java/lang/ClassNotFoundException", given));
    }
    let name = given.replace('.', "/");
    if !is_class_name(&name) {
        return Err(t.throw("java/lang/ClassNotFoundException", name));
    }
    let class = class::for_name(t, args[2].handle(), &name)?;
    if let Some(caller) = args.get(3).map(|caller| caller.handle()).filter(|caller| !caller.is_null()) {
        class::check_package_access(t, Class::of_mirror(caller.obj()), args[2].handle(), class)?;
    }
    if args[1].boolean() && !class.is_array() {
        class::initialize(t, class)?;
    }
    Ok(class.mirror().into())
}

/// Whether a class or an array class could have this internal name. Loaders are not asked about others.
pub fn is_class_name(name: &str) -> bool {
    let is_plain =
        |name: &str| !name.is_empty() && !name.starts_with('/') && !name.contains("//") && !name.contains([';', '[']);
    let element = name.trim_start_matches('[');
    match name.len() - element.len() {
        0 => is_plain(name),
        256.. => false,
        _ if element.len() == 1 => "ZBCSIJFD".contains(element),
        _ => element.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')).is_some_and(is_plain),
    }
}

fn primitive_class(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    use Kind::{Boolean, Byte, Char, Double, Float, Int, Long, Short, Void};
    let name = string_text(non_null(t, args[0])?);
    match [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void].into_iter().find(|it| it.java_name() == name) {
        Some(kind) => Ok(Class::primitive(kind).mirror().into()),
        None => Err(t.throw("java/lang/ClassNotFoundException", name)),
    }
}

fn desired_assertion_status(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let class = class_of(t, args[0])?;
    Ok((class.file().is_some() && options::get().assertion_status(class.name, class.is_boot())).into())
}

fn signers(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let signers = t.field(args[0].handle(), &known::CLASS_SIGNERS);
    if signers.is_null() { Ok(NULL) } else { t.clone_object(signers).map(Value::Ref) }
}

fn set_signers(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    if this(args).file().is_some() {
        args[0].handle().set_ref(&known::CLASS_SIGNERS, args[1].handle());
    }
    Ok(Value::Void)
}

fn constant_pool(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    if this(args).file().is_none() {
        return Ok(NULL);
    }
    let pool = blank_instance(t, &known::POOL)?;
    pool.set_ref(&known::POOL_OWNER, args[0].handle());
    Ok(pool.into())
}

#[test]
fn malformed_class_names_are_recognised() {
    for name in ["a/B", "int", "[I", "[[La/B;", "a-b"] {
        assert!(is_class_name(name), "{name}");
    }
    for name in ["", "/a", "a//b", "La/B;", "[", "[V", "[L;", "[La/B", "[II", "a[]"] {
        assert!(!is_class_name(name), "{name}");
    }
}
