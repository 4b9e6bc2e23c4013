//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.
//!
//! A member's `slot` is its place in the list of the class's first file.

use super::attributes::Declaration;
use crate::class;
use crate::classfile::{Access, Constant, Reader, descriptor};
use crate::jdk::values::{array_from, blank_instance, illegal_argument};
use crate::object::known::{self, KnownClass, KnownField};
use crate::object::{Class, Field, Handle, JResult, Method, Obj, Value};
use crate::thread::Thread;

const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// `Method` and `Constructor` each declare these fields.
struct ExecutableShape {
    known: &'static KnownClass,
    class: &'static KnownField<Obj>,
    slot: &'static KnownField<i32>,
    modifiers: &'static KnownField<i32>,
    signature: &'static KnownField<Obj>,
    annotations: &'static KnownField<Obj>,
    parameter_types: &'static KnownField<Obj>,
    exception_types: &'static KnownField<Obj>,
    parameter_annotations: &'static KnownField<Obj>,
}

static METHOD: ExecutableShape = ExecutableShape {
    known: &known::METHOD,
    class: &known::METHOD_CLASS,
    slot: &known::METHOD_SLOT,
    modifiers: &known::METHOD_MODIFIERS,
    signature: &known::METHOD_SIGNATURE,
    annotations: &known::METHOD_ANNOTATION_BYTES,
    parameter_types: &known::METHOD_PARAMETER_TYPES,
    exception_types: &known::METHOD_EXCEPTION_TYPES,
    parameter_annotations: &known::METHOD_PARAMETER_ANNOTATIONS,
};

static CONSTRUCTOR: ExecutableShape = ExecutableShape {
    known: &known::CONSTRUCTOR,
    class: &known::CONSTRUCTOR_CLASS,
    slot: &known::CONSTRUCTOR_SLOT,
    modifiers: &known::CONSTRUCTOR_MODIFIERS,
    signature: &known::CONSTRUCTOR_SIGNATURE,
    annotations: &known::CONSTRUCTOR_ANNOTATIONS,
    parameter_types: &known::CONSTRUCTOR_PARAMETER_TYPES,
    exception_types: &known::CONSTRUCTOR_EXCEPTION_TYPES,
    parameter_annotations: &known::CONSTRUCTOR_PARAMETER_ANNOTATIONS,
};

pub fn declared_fields(t: &'static Thread, class: &'static Class, public_only: bool) -> JResult<Handle> {
    link(t, class)?;
    let fields = class.fields().iter().filter(|field| field.index.is_some() && is_wanted(field.access, public_only));
    array_from(t, class::load_known(t, &known::FIELD)?, fields, |field| field_object(t, field))
}

pub fn declared_methods(t: &'static Thread, class: &'static Class, public_only: bool) -> JResult<Handle> {
    declared_executables(t, class, &known::METHOD, |it| !it.name.starts_with('<') && is_wanted(it.access, public_only))
}

pub fn declared_constructors(t: &'static Thread, class: &'static Class, public_only: bool) -> JResult<Handle> {
    declared_executables(t, class, &known::CONSTRUCTOR, |it| it.name == "<init>" && is_wanted(it.access, public_only))
}

fn declared_executables(
    t: &'static Thread,
    class: &'static Class,
    component: &'static KnownClass,
    select: impl Fn(&&Method) -> bool,
) -> JResult<Handle> {
    link(t, class)?;
    let methods = class.declared_methods().filter(select);
    array_from(t, class::load_known(t, component)?, methods, |method| method_object(t, method))
}

fn link(t: &'static Thread, class: &'static Class) -> JResult<()> {
    if class.file().is_some() { class::link(t, class) } else { Ok(()) }
}

fn is_wanted(access: Access, public_only: bool) -> bool {
    !public_only || access.contains(Access::PUBLIC)
}

/// Whether not even reflection may change the field.
pub fn is_trusted_final(field: &Field) -> bool {
    field.is_final() && (field.is_static() || field.class.is_hidden || field.class.is_record())
}

pub fn field_object(t: &'static Thread, field: &'static Field) -> JResult<Handle> {
    let (class, declared) = (field.class, Declaration::of_field(field));
    let slot = class.fields().element_offset(field).unwrap_or_default();
    let object = blank_instance(t, &known::FIELD)?;
    object.set_ref(&known::FIELD_CLASS, class.mirror());
    object.set(&known::FIELD_SLOT, slot as i32);
    object.set(&known::FIELD_MODIFIERS, i32::from(field.access.bits()));
    object.set(&known::FIELD_TRUSTED_FINAL, u8::from(is_trusted_final(field)));
    object.set_ref(&known::FIELD_NAME, t.intern_str(field.name)?);
    object.set_ref(&known::FIELD_TYPE, type_mirror(t, class, field.descriptor)?);
    object.set_ref(&known::FIELD_SIGNATURE, declared.generic_signature(t)?);
    object.set_ref(&known::FIELD_ANNOTATIONS, declared.annotations(t, ANNOTATIONS)?);
    Ok(object)
}

/// A `Constructor` for `<init>`, and a `Method` for anything else.
pub fn method_object(t: &'static Thread, method: &'static Method) -> JResult<Handle> {
    let (class, declared) = (method.class, Declaration::of_method(method));
    let is_constructor = method.name == "<init>";
    let shape = if is_constructor { &CONSTRUCTOR } else { &METHOD };
    let bytes = |name| declared.annotations(t, name);
    let parameters = descriptor::parameters(method.descriptor);
    let parameters = array_from(t, known::CLASS.get(), parameters, |it| type_mirror(t, class, it))?;
    let member = declared.edition.as_ref().and_then(|edition| Some((&edition.file.pool, edition.member(method)?)));
    let thrown = member.iter().flat_map(|(pool, member)| member.exceptions(pool).map(|index| pool.class_name(index)));
    let thrown = array_from(t, known::CLASS.get(), thrown, |name| Ok(class::load(t, class.loader(), name)?.mirror()))?;

    let object = blank_instance(t, shape.known)?;
    object.set_ref(shape.class, class.mirror());
    object.set(shape.slot, i32::from(method.index));
    object.set(shape.modifiers, i32::from(method.access.bits()));
    object.set_ref(shape.parameter_types, parameters);
    object.set_ref(shape.exception_types, thrown);
    object.set_ref(shape.signature, declared.generic_signature(t)?);
    object.set_ref(shape.annotations, bytes(ANNOTATIONS)?);
    object.set_ref(shape.parameter_annotations, bytes("RuntimeVisibleParameterAnnotations")?);
    if !is_constructor {
        let result = type_mirror(t, class, descriptor::result(method.descriptor))?;
        object.set_ref(&known::METHOD_RETURN_TYPE, result);
        object.set_ref(&known::METHOD_NAME, t.intern_str(method.name)?);
        object.set_ref(&known::METHOD_ANNOTATION_DEFAULT, bytes("AnnotationDefault")?);
    }
    Ok(object)
}

fn type_mirror(t: &'static Thread, from: &Class, descriptor: &str) -> JResult<Handle> {
    Ok(class::load_type(t, from.loader(), descriptor)?.mirror())
}

fn shape_of(executable: Handle) -> &'static ExecutableShape {
    if known::METHOD.is(executable.class()) { &METHOD } else { &CONSTRUCTOR }
}

/// The method behind a `Method` or a `Constructor`.
pub fn method_of(executable: Handle) -> &'static Method {
    let shape = shape_of(executable);
    let class = Class::of_mirror(executable.obj().get(shape.class));
    class.method_at(executable.get(shape.slot) as usize)
}

/// The `Class[]` of a `Method`'s or a `Constructor`'s parameters.
pub fn parameter_types(t: &'static Thread, executable: Handle) -> Handle {
    t.field(executable, shape_of(executable).parameter_types)
}

pub fn field_of(field: Handle) -> &'static Field {
    let class = Class::of_mirror(field.obj().get(&known::FIELD_CLASS));
    &class.fields()[field.get(&known::FIELD_SLOT) as usize]
}

pub fn method_type_annotations(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let method = method_of(args[0].handle());
    Declaration::of_method(method).annotations(t, TYPE_ANNOTATIONS).map(Value::Ref)
}

pub fn field_type_annotations(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let field = field_of(args[0].handle());
    Declaration::of_field(field).annotations(t, TYPE_ANNOTATIONS).map(Value::Ref)
}

/// What `MethodParameters` says, or null. Its indices are checked only now.
pub fn parameters(t: &'static Thread, executable: Handle) -> JResult<Handle> {
    let declared = Declaration::of_method(method_of(executable));
    let Some((edition, contents)) = declared.edition.as_ref().zip(declared.find("MethodParameters")) else {
        return Ok(Handle::NULL);
    };
    let file = &edition.file;
    let mut reader = Reader::new(contents);
    let rows = (0..reader.u8().unwrap_or(0)).map_while(|_| reader.u16().ok().zip(reader.u16().ok()));
    let parameter_class = class::load_known(t, &known::PARAMETER)?;
    array_from(t, parameter_class, (0..).zip(rows), |(position, (name, flags))| {
        let name = match file.pool.get(name) {
            _ if name == 0 => Handle::NULL,
            Constant::Utf8(bytes) => t.new_string_modified(bytes)?,
            _ if usize::from(name) >= file.pool.len() => {
                return Err(illegal_argument(t, "Constant pool index out of bounds"));
            }
            _ => return Err(illegal_argument(t, "Wrong type at constant pool index")),
        };
        let args = [name.into(), Value::Int(flags.into()), executable.into(), Value::Int(position)];
        class::construct(t, parameter_class, "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V", &args)
    })
}

/// Null for a class without a `Record` attribute.
pub fn record_components(t: &'static Thread, class: &'static Class) -> JResult<Handle> {
    let (edition, _held) = (class.edition(), class.hold_edition());
    let Some((file, components)) = class.file().and_then(|file| Some((file, file.record_components()?))) else {
        return Ok(Handle::NULL);
    };
    array_from(t, class::load_known(t, &known::COMPONENT)?, components, |component| {
        let (name, descriptor) = (file.pool.utf8(component.name_index), file.pool.utf8(component.descriptor_index));
        let declared = Declaration::new(edition, |_| Some(component.attributes));
        let bytes = |name| declared.annotations(t, name);
        let object = blank_instance(t, &known::COMPONENT)?;
        object.set_ref(&known::COMPONENT_CLASS, class.mirror());
        object.set_ref(&known::COMPONENT_NAME, t.intern_str(name)?);
        object.set_ref(&known::COMPONENT_TYPE, type_mirror(t, class, descriptor)?);
        if let Some(accessor) = class.declared_method(name, &format!("(){descriptor}")) {
            object.set_ref(&known::COMPONENT_ACCESSOR, method_object(t, accessor)?);
        }
        object.set_ref(&known::COMPONENT_SIGNATURE, declared.interned_signature(t)?);
        object.set_ref(&known::COMPONENT_ANNOTATIONS, bytes(ANNOTATIONS)?);
        object.set_ref(&known::COMPONENT_TYPE_ANNOTATIONS, bytes(TYPE_ANNOTATIONS)?);
        Ok(object)
    })
}
