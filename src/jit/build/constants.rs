//! What the builder takes from the running program as settled: objects, final fields and the class hierarchy.

use super::{Builder, Guess};
use crate::jit::ir::{Emit, Facts, ObjectConstant, Op, Type, Value, is_trusted_final};
use bromo_runtime::class;
use bromo_runtime::classfile::{Constant, opcode};
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::object::{AnySlot, Assumption, Class, Code, Field, Handle, Kind, Method, Obj, known};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::{Ordering, fence};

/// From this version of class files on, only an initialiser may write a final field.
const FIRST_VERSION_WITH_STRICT_FINALS: u16 = 53;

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
    /// The constant arrays whose elements, once set, never change.
    stable_arrays: FxHashSet<Value>,
    late_writers: FxHashMap<&'static Class, bool>,
}

/// What a descriptor in `user` promises. The verifier does not enforce interfaces.
pub(super) fn declared_facts(user: &'static Class, descriptor: &str) -> Facts {
    fn find(user: &'static Class, descriptor: &str) -> Option<&'static Class> {
        match descriptor.split_at(1) {
            ("[", component) => find(user, component)?.known_array_class(),
            ("L", "java/lang/Object;") => known::OBJECT.try_get(),
            ("L", name) => class::find_loaded(user.loader(), name.strip_suffix(';')?).filter(|it| !it.is_interface()),
            _ => Some(Class::primitive(Kind::of(descriptor))),
        }
    }
    let class = Some(descriptor).filter(|it| Kind::of(it) == Kind::Reference).and_then(|it| find(user, it));
    class.map_or_else(Facts::default, Facts::instance_or_null)
}

impl Builder {
    pub(super) fn object(&mut self, object: Obj) -> Value {
        if object.is_null() {
            return self.null();
        }
        let handles = &mut self.dependencies.objects;
        let index = handles.iter().position(|known| known.obj() == object).unwrap_or_else(|| {
            let class = object.class();
            handles.push(self.t.handle(object));
            self.graph.objects.push(ObjectConstant {
                class,
                length: class.is_array().then(|| object.length() as u32),
                mirrored: known::CLASS.is(class).then(|| Class::of_mirror(object)),
            });
            handles.len() - 1
        });
        self.graph.constant(Op::Object(index as u32), Type::Ref)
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
        let (holds, list) =
            (assumption.holds() && self.terms.allow(Guess::Hierarchy), &mut self.dependencies.assumptions);
        if holds && !list.iter().any(|&other| std::ptr::eq(other, assumption)) {
            list.push(assumption);
        }
        holds
    }

    fn constant_from(&mut self, slot: AnySlot) -> Value {
        match slot.kind() {
            Kind::Reference => self.object(slot.typed().get()),
            kind => self.bits(Type::of(kind), slot.bits()),
        }
    }

    fn stable_from(&mut self, slot: AnySlot, is_array: bool) -> Option<Value> {
        let value = Some(self.constant_from(slot)).filter(|&it| self.graph.bits(it) != Some(0))?;
        if is_array {
            self.dependencies.stable_arrays.insert(value);
        }
        Some(value)
    }

    /// A field's value, if it can never change again.
    pub(super) fn settled_field(&mut self, holder: Value, field: &'static Field) -> Option<Value> {
        // On a path that cannot run, a constant may be of any class.
        let object = self.peek(holder).filter(|object| object.has(field))?;
        // `System.setOut` and its like write final fields.
        let is_static_final = field.is_static()
            && field.is_final()
            && field.class.is_initialized()
            && !(known::SYSTEM.is(field.class) && matches!(field.name, "in" | "out" | "err"))
            && !*self.dependencies.late_writers.entry(field.class).or_insert_with(|| writes_finals_late(field.class));
        if known::CALL_SITE.is(field.class) && field.offset as usize == known::CALL_SITE_TARGET.offset() {
            return self.call_site_target(holder, object);
        }
        let stable = field.stable.then(|| self.stable_from(object.field(field), field.descriptor.starts_with('[')));
        let is_final = is_static_final || is_trusted_final(field);
        stable.flatten().or_else(|| is_final.then(|| self.constant_from(object.field(field))))
    }

    pub(super) fn settled_element(&mut self, array: Value, index: Value) -> Option<Value> {
        let object = self.peek(array).filter(|_| self.dependencies.stable_arrays.contains(&array))?;
        let index = usize::try_from(self.graph.integer(index)?).ok().filter(|&index| index < object.length())?;
        self.stable_from(object.element(index), object.class().component.is_some_and(Class::is_array))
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
