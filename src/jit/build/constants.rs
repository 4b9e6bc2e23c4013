//! What the builder takes from the running program as settled: objects, final fields and the class hierarchy.

use super::{Builder, Guess, Halt, run_data};
use crate::jit::ir::{Emit, Facts, ObjectConstant, Op, Type, Value, is_trusted_final};
use bromo_runtime::class::{self, unnoticed};
use bromo_runtime::classfile::{Constant, opcode};
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::object::{AnySlot, Assumption, Class, Code, Field, Handle, Kind, Method, Obj, known};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::{Ordering, fence};

/// From this version of class files on, only an initialiser may write a final field.
const FIRST_VERSION_WITH_STRICT_FINALS: u16 = 53;
/// Unless a flag or a property says otherwise.
const SHARED_BOXES: usize = 256;

/// What must still be true when the code is installed, and for as long as it runs.
#[derive(Default)]
pub struct Dependencies {
    /// One for each of the graph's constant objects.
    pub objects: Vec<Handle>,
    pub assumptions: Vec<&'static Assumption>,
    /// Each must still be its method's current code.
    pub inlined: Vec<&'static Code>,
    /// The code that the builder has looked into.
    pub reserved: Vec<Reserved>,
    /// The methods whose work the code does without their bytecode.
    pub intrinsics: Vec<&'static Method>,
    /// A call site and its target, as indices of objects.
    pub call_site_targets: Vec<[u32; 2]>,
    /// Whether a number in the graph may be [private](super::run_data).
    pub has_run_data: bool,
    /// The strings and arrays whose contents are public.
    public_objects: FxHashSet<Value>,
    /// The constant arrays whose elements, once set, never change.
    stable_arrays: FxHashSet<Value>,
    late_writers: FxHashMap<&'static Class, bool>,
}

/// The verifier does not enforce interfaces.
fn declared_class(user: &'static Class, descriptor: &str) -> Option<&'static Class> {
    match descriptor.split_at(1) {
        ("[", component) => declared_class(user, component)?.known_array_class(),
        ("L", "java/lang/Object;") => known::OBJECT.try_get(),
        ("L", name) => class::find_loaded(user.loader(), name.strip_suffix(';')?).filter(|it| !it.is_interface()),
        _ => Some(Class::primitive(Kind::of(descriptor))),
    }
}

impl Builder {
    /// What a descriptor in `user` promises.
    pub(super) fn declared_facts(&mut self, user: &'static Class, descriptor: &str) -> Facts {
        let is_reference = Kind::of(descriptor) == Kind::Reference;
        let class = is_reference.then(|| self.leave(Halt::Unloaded, |_| declared_class(user, descriptor)));
        class.flatten().map_or_else(Facts::default, Facts::instance_or_null)
    }

    /// The class at an entry of the pool, if that is resolved.
    pub(super) fn pool_class(&mut self, code: &'static Code, entry: u16) -> Option<&'static Class> {
        self.leave(Halt::Unloaded, |builder| {
            let may_resolve = builder.tape.is_playing() && unnoticed::class(code.edition, entry).is_some();
            let resolved = || may_resolve.then(|| class::resolve_class(builder.t, code.edition, entry).ok())?;
            code.edition.pool.class(entry).or_else(resolved)
        })
    }

    pub(super) fn is_initialized(&mut self, class: &Class) -> bool {
        self.has_leave(Halt::Uninitialized, |_| class.is_initialized())
    }

    pub(super) fn object(&mut self, object: Obj) -> Value {
        self.object_with(object, |_| false)
    }

    /// `is_public` tells that of an array's length.
    fn object_with(&mut self, object: Obj, is_public: impl FnOnce(u64) -> bool) -> Value {
        if object.is_null() {
            return self.null();
        }
        let index = self.dependencies.objects.iter().position(|known| known.obj() == object).unwrap_or_else(|| {
            let class = object.class();
            let length = class.is_array().then(|| object.length() as u32).filter(|&length| {
                self.may_build_in_length(run_data::is_small(Kind::Int, length.into()) || is_public(length.into()))
            });
            let mirrored = known::CLASS.is(class).then(|| Class::of_mirror(object));
            self.dependencies.objects.push(self.t.handle(object));
            self.graph.objects.push(ObjectConstant { class, length, mirrored });
            self.graph.objects.len() - 1
        });
        self.graph.constant(Op::Object(index as u32), Type::Ref)
    }

    /// What the current instruction loads from this entry of its pool.
    pub(super) fn pool_object(&mut self, object: Obj, entry: u16) -> Value {
        let (value, code) = (self.object(object), self.code());
        if matches!(code.edition.file.pool.get(entry), Constant::String(_)) && !code.method.class.is_generated() {
            self.dependencies.public_objects.insert(value);
        }
        value
    }

    /// The array from which `valueOf` takes small numbers. Boxing cannot do without its length.
    pub(super) fn shared_boxes(&mut self, array: Obj) -> Value {
        let value = self.object_with(array, |_| true);
        if let Op::Object(index) = self.graph[value].op {
            self.graph.objects[index as usize].length = Some(array.length() as u32);
        }
        self.dependencies.has_run_data |= array.length() != SHARED_BOXES;
        value
    }

    pub(super) fn mirror(&mut self, class: &'static Class) -> Value {
        self.object(class.mirror_root().get())
    }

    /// The class, if the value is a constant `java.lang.Class`.
    pub(super) fn mirrored(&self, value: Value) -> Option<&'static Class> {
        self.graph.object(value)?.mirrored
    }

    /// The object, if the value is a constant one. Good until the builder next polls.
    pub(super) fn peek(&self, value: Value) -> Option<Obj> {
        let Op::Object(index) = self.graph[value].op else { return None };
        Some(self.dependencies.objects[index as usize].obj())
    }

    /// A class from a profile must not be unloaded while the compiler uses it.
    pub(super) fn keep_loaded(&mut self, class: &'static Class) -> &'static Class {
        if !class.is_boot() {
            self.t.handle(class.mirror_root().get());
        }
        class
    }

    /// Whether it holds, in which case the code now depends on it.
    pub(super) fn assume(&mut self, assumption: &'static Assumption) -> bool {
        let holds = self.terms.allow(Guess::Hierarchy) && self.has_leave(Halt::Overridden, |_| assumption.holds());
        let list = &mut self.dependencies.assumptions;
        if holds && !list.iter().any(|&other| std::ptr::eq(other, assumption)) {
            list.push(assumption);
        }
        holds
    }

    /// `is_public` tells that of a number, or of an array's length.
    fn constant_from(&mut self, slot: AnySlot, is_public: impl FnOnce(Kind, u64) -> bool) -> Option<Value> {
        let kind = slot.kind();
        if kind == Kind::Reference {
            return Some(self.object_with(slot.typed().get(), |length| is_public(Kind::Int, length)));
        }
        let bits = slot.bits();
        self.may_build_in(run_data::is_small(kind, bits) || is_public(kind, bits))
            .then(|| self.bits(Type::of(kind), bits))
    }

    fn is_set(&mut self, slot: AnySlot) -> bool {
        self.has_leave(Halt::Unset, |_| slot.bits() != 0)
    }

    /// A field's value, if it can never change again.
    pub(super) fn settled_field(&mut self, holder: Value, field: &'static Field) -> Option<Value> {
        // On a path that cannot run, a constant may be of any class.
        let object = self.peek(holder).filter(|object| object.has(field))?;
        // `System.setOut` and its like write final fields.
        let is_static_final = field.is_static()
            && field.is_final()
            && self.is_initialized(field.class)
            && !(known::SYSTEM.is(field.class) && matches!(field.name, "in" | "out" | "err"))
            && !*self.dependencies.late_writers.entry(field.class).or_insert_with(|| writes_finals_late(field.class));
        if known::CALL_SITE.is(field.class) && field.offset as usize == known::CALL_SITE_TARGET.offset() {
            return self.call_site_target(holder, object);
        }
        let is_stable = field.stable && self.is_set(object.field(field));
        if !is_stable && !is_static_final && !is_trusted_final(field) {
            return None;
        }
        let is_all_public = run_data::is_structural(field) || self.dependencies.public_objects.contains(&holder);
        let is_public =
            |kind, bits| is_all_public || field.is_static() && run_data::is_public_in(field.class, kind, bits);
        let value = self.constant_from(object.field(field), is_public)?;
        if field.descriptor.starts_with('[') {
            self.dependencies.stable_arrays.extend(is_stable.then_some(value));
            self.dependencies.public_objects.extend(is_all_public.then_some(value));
        }
        Some(value)
    }

    pub(super) fn settled_element(&mut self, array: Value, index: Value) -> Option<Value> {
        let object = self.peek(array).filter(|_| self.dependencies.stable_arrays.contains(&array))?;
        let index = usize::try_from(self.graph.integer(index)?).ok().filter(|&index| index < object.length())?;
        let (slot, is_public) = (object.element(index), self.dependencies.public_objects.contains(&array));
        let value = self.is_set(slot).then(|| self.constant_from(slot, |_, _| is_public))??;
        if object.class().component.is_some_and(Class::is_array) {
            self.dependencies.stable_arrays.insert(value);
        }
        Some(value)
    }

    fn call_site_target(&mut self, site: Value, object: Obj) -> Option<Value> {
        if !self.terms.allow(Guess::CallSites) {
            return None;
        }
        // The other half of this handshake is in `retarget_call_site`.
        object.set(&known::CALL_SITE_VM_RELIED, 1i32);
        fence(Ordering::SeqCst);
        let target = self.object(object.get(&known::CALL_SITE_TARGET));
        let (Op::Object(of), Op::Object(built_in)) = (self.graph[site].op, self.graph[target].op) else { return None };
        self.dependencies.call_site_targets.push([of, built_in]);
        Some(target)
    }
}

/// Old class files may write a static final field outside the initialiser. Whether any method of this
/// one has the bytes of such a write.
fn writes_finals_late(class: &'static Class) -> bool {
    let Some(file) = class.file().filter(|file| file.major < FIRST_VERSION_WITH_STRICT_FINALS) else {
        return false;
    };
    let is_late_write = |bytes: &[u8]| {
        let entry = u16::from_be_bytes([bytes[1], bytes[2]]);
        bytes[0] == opcode::PUTSTATIC
            && matches!(file.pool.get(entry), Constant::Field { .. })
            && class.field_named(file.pool.member(entry).name).is_some_and(Field::is_final)
    };
    let others = class.methods().iter().filter(|method| method.name != "<clinit>");
    others.filter_map(|method| method.bytecode()).any(|code| code.bytecode.windows(3).any(is_late_write))
}
