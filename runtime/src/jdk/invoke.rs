//! The natives of `java.lang.invoke`: resolving a `MemberName`, and retargeting a call site.
//!
//! A resolved `MemberName` holds the address of its [`Method`] or [`Field`] in a field that the VM adds.
//! Its `clazz` keeps that member loaded.

use super::reflect::{field_of, is_trusted_final, method_of};
use super::values::{NULL, array_from, non_null};
use crate::class::{self, exceptions};
use crate::classfile::{Access, opcode};
use crate::jni::Natives;
use crate::object::{Body, Class, Field, Handle, Hints, JResult, Kind, Method, Thrown, Value, known, string_text};
use crate::thread::{self, Thread};

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "java/lang/invoke/MethodHandleNatives",
        methods: &[
            ("init", "", init),
            ("expand", "", expand),
            ("resolve", "", resolve),
            ("objectFieldOffset", "", field_offset),
            ("staticFieldOffset", "", field_offset),
            ("staticFieldBase", "", |t, args| Ok(resolved_field(t, args[0])?.class.mirror().into())),
            ("getMemberVMInfo", "", describe),
            ("setCallSiteTargetNormal", "", retarget),
            ("setCallSiteTargetVolatile", "", retarget),
            // The VM keeps nothing in a call site's context, and has no constants for the JDK to cross-check.
            ("clearCallSiteContext", "", |_, _| Ok(Value::Void)),
            ("getNamedCon", "", |_, _| Ok(Value::Int(0))),
        ],
    },
    Natives {
        class: "java/lang/invoke/MethodHandle",
        methods: &[("invoke", "", |t, _| refuse(t, "invoke")), ("invokeExact", "", |t, _| refuse(t, "invokeExact"))],
    },
];

// `MemberName.flags` holds the member's modifiers, these bits and a reference kind.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
pub const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const REFERENCE_KIND_SHIFT: i32 = 24;

// The reference kinds of JVMS 5.4.3.5.
const GET_FIELD: i32 = 1;
const GET_STATIC: i32 = 2;
const PUT_FIELD: i32 = 3;
const PUT_STATIC: i32 = 4;
const INVOKE_VIRTUAL: i32 = 5;
const INVOKE_STATIC: i32 = 6;
const INVOKE_SPECIAL: i32 = 7;
const INVOKE_INTERFACE: i32 = 9;

/// The mode of `MethodHandles.publicLookup`.
const UNCONDITIONAL: i32 = 0x20;

/// A `java.lang.invoke.MemberName`.
#[derive(Clone, Copy)]
pub struct MemberName(pub Handle);

impl MemberName {
    fn flags(self) -> i32 {
        self.0.get(&known::MEMBER_NAME_FLAGS)
    }

    fn reference_kind(self) -> i32 {
        (self.flags() >> REFERENCE_KIND_SHIFT) & 0xf
    }

    fn target(self) -> usize {
        self.0.get(&known::MEMBER_NAME_VM_TARGET) as usize
    }

    pub fn method(self) -> Option<&'static Method> {
        // SAFETY: without the tag, `bind` stored a method's address.
        (self.target() & Field::TARGET_TAG == 0).then(|| unsafe { (self.target() as *const Method).as_ref() })?
    }

    fn field(self) -> Option<&'static Field> {
        let address = Some(self.target() ^ Field::TARGET_TAG).filter(|address| address & Field::TARGET_TAG == 0)?;
        // SAFETY: with the tag, `bind` stored a field's address.
        unsafe { (address as *const Field).as_ref() }
    }

    fn bind(self, class: &Class, access: Access, flags: i32, reference_kind: i32, target: usize) {
        let flags = i32::from(access.bits()) | flags | (reference_kind << REFERENCE_KIND_SHIFT);
        self.0.set(&known::MEMBER_NAME_FLAGS, flags);
        // SAFETY: the target is a member of the class that the next line keeps loaded.
        unsafe { self.0.obj().set_vm_word(&known::MEMBER_NAME_VM_TARGET, target as u64) };
        self.0.set_ref(&known::MEMBER_NAME_CLASS, class.mirror());
    }

    /// Makes this name `method`, as found in `named`. The reference kind says how the method is really
    /// called, which for a final one is directly, whatever was asked.
    pub fn bind_method(self, method: &'static Method, named: &'static Class, may_dispatch: bool) {
        let is_fixed = method.access.intersects(Access::PRIVATE | Access::FINAL) || method.class.is_final();
        let (class, sort, reference_kind) = match () {
            () if method.is_static() => (method.class, IS_METHOD, INVOKE_STATIC),
            () if method.name == "<init>" => (method.class, IS_CONSTRUCTOR, INVOKE_SPECIAL),
            () if is_fixed || !may_dispatch => (method.class, IS_METHOD, INVOKE_SPECIAL),
            () if !method.class.is_interface() => (method.class, IS_METHOD, INVOKE_VIRTUAL),
            () if named.is_interface() => (method.class, IS_METHOD, INVOKE_INTERFACE),
            // To the JDK, a method that a class inherits from an interface is that class's.
            () => (named, IS_METHOD, INVOKE_VIRTUAL),
        };
        let sensitive = if method.hints.contains(Hints::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
        self.bind(class, method.access, sort | sensitive, reference_kind, method.address());
    }

    fn bind_field(self, field: &'static Field, is_setter: bool) {
        let reference_kind = match (is_setter, field.is_static()) {
            (false, false) => GET_FIELD,
            (false, true) => GET_STATIC,
            (true, false) => PUT_FIELD,
            (true, true) => PUT_STATIC,
        };
        let trusted = if is_trusted_final(field) { TRUSTED_FINAL } else { 0 };
        self.bind(
            field.class,
            field.access,
            IS_FIELD | trusted,
            reference_kind,
            std::ptr::from_ref(field) as usize | Field::TARGET_TAG,
        );
    }
}

/// `init(MemberName, Object reflected)`
fn init(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (name, reflected) = (MemberName(non_null(t, args[0])?), non_null(t, args[1])?);
    if known::FIELD.is(reflected.class()) {
        name.bind_field(field_of(reflected), false);
    } else if known::METHOD.is(reflected.class()) || known::CONSTRUCTOR.is(reflected.class()) {
        let method = method_of(reflected);
        // The JDK makes an invoker for a signature-polymorphic method when it finds the name unbound.
        if !is_polymorphic_declaration(method) {
            class::link(t, method.class)?;
            name.bind_method(method, method.class, true);
        }
    }
    Ok(Value::Void)
}

fn is_polymorphic_declaration(method: &Method) -> bool {
    method.body == Body::Native
        && method.access.contains(Access::VARARGS)
        && (known::METHOD_HANDLE.is(method.class) || known::VAR_HANDLE.is(method.class))
}

/// Fills in the name and the type, which a stack walk leaves out.
fn expand(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let member = MemberName(non_null(t, args[0])?);
    let Some(method) = member.method() else { return Ok(Value::Void) };
    for (field, text) in [(&known::MEMBER_NAME_NAME, method.name), (&known::MEMBER_NAME_TYPE, method.descriptor)] {
        if t.field(member.0, field).is_null() {
            member.0.set_ref(field, t.intern_str(text)?);
        }
    }
    Ok(Value::Void)
}

/// `resolve(MemberName, Class caller, int lookupMode, boolean speculative)`
fn resolve(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (member, caller) = (MemberName(non_null(t, args[0])?), args[1].handle());
    let caller = (!caller.is_null()).then(|| Class::of_mirror(caller.obj()));
    let is_speculative = args[3].boolean();
    match look_up(t, member, caller, args[2].int(), is_speculative) {
        Ok(true) => Ok(member.0.into()),
        Ok(false) if is_speculative => Ok(NULL),
        Ok(false) if member.flags() & IS_FIELD != 0 => {
            Err(t.throw("java/lang/NoSuchFieldError", "field resolution failed"))
        }
        Ok(false) => Err(t.throw("java/lang/NoSuchMethodError", "method resolution failed")),
        Err(Thrown) if is_speculative && exceptions::pending_is(t, &known::LINKAGE_ERROR) => {
            t.take_pending();
            Ok(NULL)
        }
        Err(Thrown) => Err(Thrown),
    }
}

/// Binds `member`, or says that no member could have its name.
fn look_up(
    t: &'static Thread,
    member: MemberName,
    caller: Option<&'static Class>,
    mode: i32,
    is_speculative: bool,
) -> JResult<bool> {
    if member.method().is_some() {
        return Ok(true);
    }
    let [class, name, member_type] = [&known::MEMBER_NAME_CLASS, &known::MEMBER_NAME_NAME, &known::MEMBER_NAME_TYPE]
        .map(|field| t.field(member.0, field));
    if class.is_null() || name.is_null() || member_type.is_null() {
        return Err(t.throw("java/lang/IllegalArgumentException", "nothing to resolve"));
    }
    let (class, name) = (Class::of_mirror(class.obj()), string_text(name));
    let class = if class.is_array() { known::OBJECT.get() } else { class };
    let Some(descriptor) = descriptor_of(t, member_type).filter(|_| !class.is_primitive() && name != "<clinit>") else {
        return Ok(false);
    };
    if member.flags() & IS_FIELD != 0 {
        // The JDK checks access to fields, and that their types agree, by itself.
        let field = class::link_field(t, None, class, &name, &descriptor)?;
        member.bind_field(field, matches!(member.reference_kind(), PUT_FIELD | PUT_STATIC));
        return Ok(true);
    }
    // The JDK probes for many lambda forms that were never generated; a miss must not cost an exception.
    if is_speculative && !known::METHOD_HANDLE.is(class) && class::find_method(class, &name, &descriptor).is_none() {
        return Ok(false);
    }
    let opcode = match member.reference_kind() {
        INVOKE_VIRTUAL => opcode::INVOKEVIRTUAL,
        INVOKE_STATIC => opcode::INVOKESTATIC,
        INVOKE_INTERFACE => opcode::INVOKEINTERFACE,
        _ => opcode::INVOKESPECIAL,
    };
    // The public lookup belongs to no loader, so finding a public method must leave no loader constraint.
    let is_public =
        || class::find_method(class, &name, &descriptor).is_some_and(|it| it.access.contains(Access::PUBLIC));
    let caller = caller.filter(|_| mode & UNCONDITIONAL == 0 || !is_public());
    let method = class::link_method(t, caller, class, &name, &descriptor, opcode)?.method;
    if is_polymorphic_declaration(method) {
        return Ok(false);
    }
    member.bind_method(method, class, opcode != opcode::INVOKESPECIAL);
    Ok(true)
}

/// The descriptor that a `MethodType`, a `Class` or a `String` stands for.
fn descriptor_of(t: &'static Thread, member_type: Handle) -> Option<String> {
    let of_mirror = |mirror: Handle| Class::of_mirror(mirror.obj()).descriptor();
    match member_type.class() {
        class if known::CLASS.is(class) => Some(of_mirror(member_type)),
        class if known::STRING.is(class) => Some(string_text(member_type)),
        class if known::METHOD_TYPE.is(class) => {
            let types = t.field(member_type, &known::METHOD_TYPE_PARAMETERS);
            let parameters: String = (0..types.length()).map(|index| of_mirror(t.element(types, index))).collect();
            Some(format!("({parameters}){}", of_mirror(t.field(member_type, &known::METHOD_TYPE_RESULT))))
        }
        _ => None,
    }
}

fn resolved_field(t: &'static Thread, member: Value) -> JResult<&'static Field> {
    MemberName(non_null(t, member)?).field().ok_or_else(|| t.throw("java/lang/InternalError", "mname not resolved"))
}

fn field_offset(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    Ok(Value::Long(resolved_field(t, args[0])?.offset.into()))
}

/// For the JDK's assertions: a field's offset and class, or a method's slot (negative for a direct call) and name.
fn describe(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let member = MemberName(non_null(t, args[0])?);
    let (index, target) = match (member.field(), member.method()) {
        (Some(field), _) => (field.offset.into(), field.class.mirror()),
        (_, Some(method)) if matches!(member.reference_kind(), INVOKE_VIRTUAL | INVOKE_INTERFACE) => {
            (method.slot.load(std::sync::atomic::Ordering::Relaxed).into(), member.0)
        }
        _ => (-1, member.0),
    };
    let parts = [class::box_value(t, Kind::Long, Value::Long(index))?, target];
    array_from(t, known::OBJECT.get(), parts, Ok).map(Value::Ref)
}

fn retarget(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    thread::retarget_call_site(t, non_null(t, args[0])?, args[1].handle());
    Ok(Value::Void)
}

fn refuse(t: &'static Thread, name: &str) -> JResult<Value> {
    Err(t.throw(
        "java/lang/UnsupportedOperationException",
        format!("MethodHandle.{name} cannot be invoked reflectively"),
    ))
}
