//! What the JDK's `MethodHandleNatives` links for the VM: call sites, dynamic constants, method types, method
//! handles (JVMS 5.4.3.5 and 5.4.3.6) and signature-polymorphic calls (JVMS 2.9.3).

use super::remembered::{attempt, throw_again};
use super::{INCOMPATIBLE_CHANGE, describe};
use super::{access, array_of, box_value, exceptions, load_known, load_type, lookup, resolve_class, unbox};
use crate::classfile::opcode::{INVOKEINTERFACE, INVOKESPECIAL, INVOKESTATIC, INVOKEVIRTUAL};
use crate::classfile::{Access, Constant, descriptor};
use crate::object::{Body, Class, Edition, Handle, Hints, JResult, Kind, Linkage, Method, Site, Value, known};
use crate::release;
use crate::thread::Thread;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

const REF_INVOKE_VIRTUAL: u8 = 5;
/// The instruction that each reference kind from that one on behaves as.
const CALLS: [u8; 5] = [INVOKEVIRTUAL, INVOKESTATIC, INVOKESPECIAL, INVOKESPECIAL, INVOKEINTERFACE];
const INTERNAL_ERROR: &str = "java/lang/InternalError";

crate::saved! {
    /// The made-up methods for `invokeBasic` and `linkTo*`, by name and erased descriptor.
    static SPECIALIZED: Mutex<FxHashMap<(&str, String), &'static Method>> =
        Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// The value of any `ldc`.
pub fn resolve_constant(t: &'static Thread, from: &Edition, index: u16) -> JResult<Value> {
    let pool = &from.file.pool;
    let constant = pool.get(index);
    Ok(match constant {
        Constant::Integer(value) => value.into(),
        Constant::Long(value) => value.into(),
        Constant::Float(value) => value.into(),
        Constant::Double(value) => value.into(),
        Constant::Class(_) => resolve_class(t, from, index)?.mirror().into(),
        _ => {
            let root = match from.pool.constant(index) {
                Some(root) => root,
                None => t.scope(|| {
                    let object = attempt(t, from, Site::Entry(index), || make_constant(t, from, index))?;
                    Ok(from.pool.set_constant(index, from.add_root(object.obj())))
                })?,
            };
            let is_boxed =
                matches!(constant, Constant::Dynamic { .. }) && Kind::of(pool.signature(index).1) != Kind::Reference;
            is_boxed.then(|| unbox(root.handle())).flatten().map_or(root.handle().into(), |(_, value)| value)
        }
    })
}

fn make_constant(t: &'static Thread, from: &Edition, index: u16) -> JResult<Handle> {
    let pool = &from.file.pool;
    match pool.get(index) {
        Constant::String(text) => t.intern_modified(pool.raw_utf8(text)),
        Constant::MethodType(text) => method_type(t, from.class(), pool.utf8(text)),
        Constant::MethodHandle { kind, member } => method_handle(t, from, index, kind, member),
        Constant::Dynamic { bootstrap, .. } => {
            let arguments = bootstrap_arguments(t, from, index, bootstrap)?;
            let value = upcall(t, "linkDynamicConstant", &arguments)?;
            let kind = Kind::of(pool.signature(index).1);
            match kind == Kind::Reference || unbox(value).is_some_and(|(boxed, _)| boxed == kind) {
                true => Ok(value),
                false => Err(t.throw(INTERNAL_ERROR, "a dynamic constant's value is not of its type")),
            }
        }
        _ => Err(t.throw(INTERNAL_ERROR, format_args!("entry {index} of {} is not a loadable constant", from.class()))),
    }
}

/// Calls the method of `MethodHandleNatives` with this name, whose descriptor differs between releases.
fn upcall(t: &'static Thread, name: &str, arguments: &[Value]) -> JResult<Handle> {
    let natives = load_known(t, &known::METHOD_HANDLE_NATIVES)?;
    super::initialize(t, natives)?;
    let method = natives.methods().iter().find(|it| it.name == name && it.parameters.len() == arguments.len());
    let method = method.ok_or_else(|| t.throw(INTERNAL_ERROR, format_args!("this JDK has no {natives}.{name}")))?;
    Ok(super::call(t, method, arguments)?.handle())
}

fn accessible_type(t: &'static Thread, from: &'static Class, field_descriptor: &str) -> JResult<Handle> {
    let class = load_type(t, from.loader(), field_descriptor)?;
    access::check_class(t, from, class)?;
    Ok(class.mirror())
}

/// The `MethodType` that a method descriptor means in `from`.
pub fn method_type(t: &'static Thread, from: &'static Class, method_descriptor: &str) -> JResult<Handle> {
    let parameters = descriptor::parameters(method_descriptor);
    let types = t.new_array(array_of(t, known::CLASS.get())?, parameters.clone().count() as i32)?;
    for (index, parameter) in parameters.enumerate() {
        types.set_element(index, accessible_type(t, from, parameter)?);
    }
    let result = accessible_type(t, from, descriptor::result(method_descriptor))?;
    upcall(t, "findMethodHandleType", &[result.into(), types.into()])
}

/// A `MethodType` for a method descriptor, and a `Class` for a field descriptor.
fn type_of(t: &'static Thread, from: &'static Class, descriptor: &str) -> JResult<Handle> {
    if descriptor.starts_with('(') { method_type(t, from, descriptor) } else { accessible_type(t, from, descriptor) }
}

fn method_handle(t: &'static Thread, from: &Edition, index: u16, kind: u8, member: u16) -> JResult<Handle> {
    let member = from.file.pool.member(member);
    let class = resolve_class(t, from, member.class_index)?;
    // The JDK would report every failure to link the method as one of access.
    if let Some(&opcode) = kind.checked_sub(REF_INVOKE_VIRTUAL).and_then(|nth| CALLS.get(usize::from(nth))) {
        if class.is_interface() != member.is_interface {
            let kinds = ["MethodRef", "InterfaceMethodRef"];
            let [found, wanted] = [member.is_interface, class.is_interface()].map(|it| kinds[usize::from(it)]);
            let message = format!(
                "Inconsistent constant pool data in classfile for class {}. Method '{}' at index {index} is \
                 CONSTANT_{found} and should be CONSTANT_{wanted}",
                class.name,
                describe::signature(member.name, member.descriptor)
            );
            return Err(t.throw(INCOMPATIBLE_CHANGE, message));
        }
        lookup::link_method(t, Some(from.class()), class, member.name, member.descriptor, opcode)?;
    }
    let (name, member_type) = (t.intern_str(member.name)?, type_of(t, from.class(), member.descriptor)?);
    let (caller, kind) = (from.class().mirror().into(), i32::from(kind).into());
    upcall(t, "linkMethodHandleConstant", &[caller, kind, class.mirror().into(), name.into(), member_type.into()])
}

/// The leading arguments of `linkCallSite` and `linkDynamicConstant`.
fn bootstrap_arguments(
    t: &'static Thread,
    from: &Edition,
    index: u16,
    bootstrap: u16,
) -> JResult<SmallVec<[Value; 8]>> {
    // Dynamic constants can name each other in a circle.
    exceptions::check_stack(t)?;
    let file = &from.file;
    let missing = || t.throw(INTERNAL_ERROR, format_args!("{} has no bootstrap method {bootstrap}", from.class()));
    let specifier = file.bootstrap_method(bootstrap).ok_or_else(missing)?;
    let (name, descriptor) = file.pool.signature(index);
    let method = resolve_constant(t, from, specifier.method)?;
    let (name, site_type) = (t.intern_str(name)?, type_of(t, from.class(), descriptor)?);

    let indices: Vec<u16> = specifier.arguments.collect();
    let mut statics = Handle::NULL;
    if !indices.is_empty() {
        statics = t.new_array(array_of(t, known::OBJECT.get())?, indices.len() as i32)?;
    }
    for (position, index) in indices.into_iter().enumerate() {
        let kind = match file.pool.get(index) {
            Constant::Integer(_) => Kind::Int,
            Constant::Long(_) => Kind::Long,
            Constant::Float(_) => Kind::Float,
            Constant::Double(_) => Kind::Double,
            Constant::Dynamic { .. } => Kind::of(file.pool.signature(index).1),
            _ => Kind::Reference,
        };
        statics.set_element(position, box_value(t, kind, resolve_constant(t, from, index)?)?);
    }
    let mut arguments: SmallVec<_> =
        smallvec![from.class().mirror().into(), method, name.into(), site_type.into(), statics.into()];
    if release::current().linking_takes_index {
        arguments.insert(1, i32::from(index).into());
    }
    Ok(arguments)
}

/// Links the `invokedynamic` instruction at `bci`. Every call gives the same linkage, or the same error.
pub fn resolve_call_site(
    t: &'static Thread,
    from: &Edition,
    method: &Method,
    index: u16,
    bci: u32,
) -> JResult<Linkage> {
    let class = method.class;
    let Constant::InvokeDynamic { bootstrap, .. } = from.file.pool.get(index) else {
        return Err(t.throw(INTERNAL_ERROR, format_args!("entry {index} of {class} is not a call site")));
    };
    let site = Site::Instruction { method: method.index, bci };
    link_once(t, from, site, "linkCallSite", || bootstrap_arguments(t, from, index, bootstrap))
}

/// Links a call of `MethodHandle.invoke`, `invokeExact` or one of `VarHandle`'s access modes.
pub(super) fn link_adapter(t: &'static Thread, from: &Edition, index: u16, method: &Method) -> JResult<Linkage> {
    link_once(t, from, Site::Entry(index), "linkMethod", || {
        let call_type = method_type(t, from.class(), from.file.pool.member(index).descriptor)?;
        let (caller, owner, name) = (from.class().mirror(), method.class.mirror(), t.intern_str(method.name)?);
        Ok(smallvec![caller.into(), i32::from(REF_INVOKE_VIRTUAL).into(), owner.into(), name.into(), call_type.into()])
    })
}

/// Asks the JDK's `linker` for an adapter, and for an appendix to pass it, unless the site has its answer.
fn link_once(
    t: &'static Thread,
    from: &Edition,
    site: Site,
    linker: &str,
    arguments: impl FnOnce() -> JResult<SmallVec<[Value; 8]>>,
) -> JResult<Linkage> {
    let earlier = from.pool.outcomes.lock().get(&site).copied();
    let link = || {
        let mut arguments = arguments()?;
        let appendix = t.new_array(array_of(t, known::OBJECT.get())?, 1)?;
        arguments.push(appendix.into());
        let member = upcall(t, linker, &arguments)?;
        let target = if member.is_null() { 0 } else { member.get(&known::MEMBER_NAME_VM_TARGET) };
        // SAFETY: a resolved member name holds its method's address, and keeps that method's class loaded.
        let method = unsafe { (target as *const Method).as_ref() };
        let method = method.ok_or_else(|| t.throw(INTERNAL_ERROR, format_args!("{linker} gave no adapter")))?;
        super::initialize(t, method.class)?;
        from.class().unit.depend_on(method.class);
        let appendix = t.element(appendix, 0);
        let appendix = (!appendix.is_null()).then(|| from.add_root(appendix.obj()));
        Ok(Linkage { method, dispatch: false, appendix, receiver_check: None })
    };
    let outcome = match earlier {
        Some(outcome) => outcome,
        None => {
            let linkage = t.scope(|| attempt(t, from, site, link))?;
            *from.pool.outcomes.lock().entry(site).or_insert(Ok(linkage))
        }
    };
    outcome.map_err(|error| throw_again(t, from, error))
}

fn is_handle_class(class: &Class) -> bool {
    known::METHOD_HANDLE.is(class) || known::VAR_HANDLE.is(class)
}

/// Whether this is a signature-polymorphic method as its class declares it.
pub(super) fn needs_adapter(method: &Method) -> bool {
    method.access.contains(Access::NATIVE | Access::VARARGS) && is_handle_class(method.class)
}

/// The signature-polymorphic method that `name` means in `class`, if any.
pub(super) fn polymorphic_method(class: &'static Class, name: &str) -> Option<&'static Method> {
    let handle_classes = [&known::METHOD_HANDLE, &known::VAR_HANDLE];
    let handle_class = handle_classes.into_iter().find(|handle| handle.is_supertype_of(class))?.get();
    handle_class.methods().iter().find(|method| method.name == name && needs_adapter(method))
}

/// The method that the VM itself provides for one signature of `invokeBasic` or `linkTo*`. Other
/// signature-polymorphic methods come back unchanged.
pub(super) fn specialize(declared: &'static Method, descriptor: &str) -> &'static Method {
    let body = match declared.name {
        "invokeBasic" => Body::InvokeBasic,
        "linkToStatic" | "linkToSpecial" => Body::LinkToDirect,
        "linkToVirtual" | "linkToInterface" => Body::LinkToSelected,
        "linkToNative" => Body::Native,
        _ => return declared,
    };
    let access = (declared.access - Access::VARARGS) | Access::SYNTHETIC;
    SPECIALIZED.lock().entry((declared.name, erase(descriptor))).or_insert_with_key(|(name, erased)| {
        declared.class.adopt(Method::new(declared.class, name, erased.clone().leak(), access, 0, body, Hints::HIDDEN))
    })
}

/// Makes every reference an `Object`, and every small integer an `int`.
fn erase(method_descriptor: &str) -> String {
    let erase_one = |field_descriptor| match Kind::of(field_descriptor).on_stack() {
        Kind::Reference => "Ljava/lang/Object;",
        Kind::Int => "I",
        _ => field_descriptor,
    };
    let parameters: String = descriptor::parameters(method_descriptor).map(erase_one).collect();
    format!("({parameters}){}", erase_one(descriptor::result(method_descriptor)))
}
