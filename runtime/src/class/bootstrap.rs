//! The first classes: those without which no object or mirror can exist.

use super::{array, link, load_known, mirror};
use crate::object::{JResult, Unit, known};
use crate::thread::Thread;

/// Loads and links the classes whose instances the VM makes itself. Runs no Java code.
pub fn bootstrap(t: &'static Thread) -> Result<(), String> {
    t.scope(|| load_first_classes(t)).map_err(|_| "the JDK's first classes cannot be loaded".to_owned())
}

fn load_first_classes(t: &'static Thread) -> JResult<()> {
    // A mirror is an instance of `Class`, so that class and its supertypes get theirs afterwards.
    load_known(t, &known::CLASS)?;
    for class in Unit::boot().classes() {
        mirror::attach(class, mirror::allocate(t, mirror::size_for(class))?);
    }
    for known in [&known::OBJECT, &known::CLASS, &known::STRING, &known::CLONEABLE, &known::SERIALIZABLE] {
        link(t, load_known(t, known)?)?;
    }
    array::make_primitives(t)?;
    for known in [&known::LOADER, &known::MODULE, &known::THROWABLE, &known::THREAD, &known::SOFT_REFERENCE] {
        load_known(t, known)?;
    }
    Ok(())
}
