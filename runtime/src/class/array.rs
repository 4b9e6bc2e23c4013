//! The classes that have no class file: arrays (JVMS 5.3.3) and primitive types.

use super::define::install_without_file;
use super::modules;
use crate::classfile::descriptor::MAX_DIMENSIONS;
use crate::classfile::{Access, descriptor};
use crate::object::{Class, JResult, Kind, PRIMITIVES, State, Unit, known};
use crate::thread::Thread;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Acquire;

/// The class of arrays of `component`. It belongs to the component's unit.
#[inline]
pub fn array_of(t: &'static Thread, component: &'static Class) -> JResult<&'static Class> {
    component.known_array_class().map_or_else(|| t.scope(|| make_array_class(t, component)), Ok)
}

#[cold]
fn make_array_class(t: &'static Thread, component: &'static Class) -> JResult<&'static Class> {
    if component.primitive == Some(Kind::Void) || descriptor::dimensions(component.name) >= MAX_DIMENSIONS {
        return Err(t.throw_bare("java/lang/IllegalArgumentException"));
    }
    let access = component.access & Access::PUBLIC | Access::ABSTRACT | Access::FINAL;
    let object = known::OBJECT.get();
    let mut class = Class::blank(format!("[{}", component.descriptor()), access, component.unit, component.module);
    class.element = component.primitive.unwrap_or(Kind::Reference);
    class.component = Some(component);
    class.superclass = Some(object);
    class.interfaces = [known::CLONEABLE.get(), known::SERIALIZABLE.get()].into();
    class.all_interfaces = class.interfaces.clone();
    class.vtable = AtomicPtr::new(object.vtable.load(Acquire));
    class.set_state(State::Initialized);
    let class = install_without_file(t, class)?;
    Ok(class.give_way_to(component.settle_array_class(class)))
}

pub(super) fn make_primitives(t: &'static Thread) -> JResult<()> {
    for kind in ["Z", "B", "C", "S", "I", "J", "F", "D", "V"].map(Kind::of) {
        let access = Access::PUBLIC | Access::ABSTRACT | Access::FINAL;
        let mut class = Class::blank(kind.java_name().to_owned(), access, Unit::boot(), modules::java_base());
        class.primitive = Some(kind);
        class.set_state(State::Initialized);
        let class = install_without_file(t, class)?;
        PRIMITIVES[kind as usize].get_or_init(|| class);
        if kind != Kind::Void {
            array_of(t, class)?;
        }
    }
    Ok(())
}
