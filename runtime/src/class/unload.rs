//! Frees the metadata of units that the collector has found dead.

use super::{constraints, totals};
use crate::heap::metaspace;
use crate::log;
use crate::object::{Unit, versions};

/// Frees the dead units with their classes, methods, register code and roots.
///
/// # Safety
/// A marking has ended, and no object, frame, compiled code, cache or live unit refers to a dead unit any more.
pub unsafe fn unload_units(is_dead: &dyn Fn(&Unit) -> bool) {
    let dead = Unit::remove(is_dead);
    if dead.is_empty() {
        return;
    }
    crate::sampling::before_unloading(is_dead);
    constraints::forget(is_dead, &dead.iter().map(|unit| unit.address()).collect());
    let classes: Vec<_> = dead.iter().flat_map(|unit| unit.classes()).collect();
    for class in classes.iter().filter(|class| !class.is_array()) {
        totals::UNLOADED.add(class);
        log!(CLASS_UNLOAD, Info, "unloading class {class} {:#018x}", class.word());
    }
    for class in &classes {
        class.unlist_fingerprint();
        let translated = class.existing_methods().filter_map(|method| method.code.get());
        metaspace::release(class.footprint + translated.map(|code| code.footprint()).sum::<usize>());
    }
    // SAFETY: the caller's promise.
    metaspace::release(unsafe { versions::free_dead(&|class| is_dead(class.unit)) });
    for class in classes {
        let slot = class.word() as usize as *mut crate::object::Class;
        // SAFETY: `define::install` put the class in this slot, and the caller promises that nothing refers to it.
        unsafe {
            slot.drop_in_place();
            metaspace::free_class_slot(slot);
        }
    }
    for unit in dead {
        // SAFETY: a unit is a leaked box, and is off the list.
        drop(unsafe { Box::from_raw(unit.address() as *mut Unit) });
    }
}
