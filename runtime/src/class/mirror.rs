//! The `java.lang.Class` object of a class. It is longer than other instances, to hold the static fields.

use crate::classfile::Access;
use crate::object::layout::ALIGNMENT;
use crate::object::{Class, Handle, JResult, known};
use crate::thread::Thread;
use std::sync::atomic::Ordering::Release;

/// The size of a mirror with no static fields.
pub fn base_size() -> usize {
    known::CLASS.get().instance_size as usize
}

pub fn size_for(class: &'static Class) -> usize {
    let ends = class.fields().iter().filter(|it| it.is_static()).map(|it| it.offset as usize + it.kind.size());
    ends.fold(base_size(), usize::max).next_multiple_of(ALIGNMENT)
}

/// A mirror of no class yet.
pub fn allocate(t: &'static Thread, size: usize) -> JResult<Handle> {
    assert!(size >= base_size() && size.is_multiple_of(ALIGNMENT));
    // SAFETY: the next line records the size.
    let mirror = unsafe { t.allocate(known::CLASS.get(), size, None) }?;
    // SAFETY: that is its size.
    unsafe { mirror.set_vm_word(&known::CLASS_VM_SIZE, size as u32) };
    Ok(t.handle(mirror))
}

pub fn attach(class: &'static Class, mirror: Handle) {
    // SAFETY: a mirror keeps its class loaded.
    unsafe { mirror.obj().set_vm_word(&known::CLASS_VM_CLASS, u64::from(class.word())) };
    mirror.set_ref(&known::CLASS_LOADER, class.loader());
    mirror.set_ref(&known::CLASS_MODULE, class.module.object());
    if let Some(component) = class.component {
        mirror.set_ref(&known::CLASS_COMPONENT_TYPE, component.mirror());
    }
    if let Some(superclass) = class.superclass.filter(|_| !class.is_interface()) {
        mirror.set_ref(&known::CLASS_SUPERCLASS, superclass.mirror());
    }
    mirror.set(&known::CLASS_MODIFIERS, modifiers(class));
    if let Some(offset) = known::CLASS_PRIMITIVE.bound() {
        mirror.set(offset, u8::from(class.is_primitive()));
    }
    class.mirror.store(std::ptr::from_ref(class.unit.add_root(mirror.obj())).cast_mut(), Release);
}

/// What `Class.getModifiers` gives. A nested class's source modifiers are in its `InnerClasses` entry.
fn modifiers(class: &Class) -> u16 {
    if let Some(component) = class.component {
        let visibility = Access::PUBLIC | Access::PROTECTED | Access::PRIVATE;
        return modifiers(component) & visibility.bits() | (Access::ABSTRACT | Access::FINAL).bits();
    }
    let nested = class.first_file().and_then(|file| {
        file.inner_classes().find(|entry| entry.inner != 0 && file.pool.class_name(entry.inner) == file.name())
    });
    (nested.map_or(class.access, |entry| entry.access) - Access::SUPER - Access::MODULE).bits()
}
