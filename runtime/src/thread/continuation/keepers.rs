//! Keeping the machine code that parked frames will return to, without looking at them.
//!
//! Each such frame refers to its code's *keeper*, an array of the objects and classes that the code needs. The code
//! refers to its keeper weakly, and is not freed while it has one. So the collector's usual work says which code is in
//! use, and a thread that never resumes holds none for longer than it lives.

use super::chunk::object_array;
use crate::object::compiled::CompiledCode;
use crate::object::{Handle, JResult, Root};
use crate::thread::Thread;
use parking_lot::Mutex;

/// The code that has a keeper.
static KEPT: Mutex<Vec<&'static CompiledCode>> = Mutex::new(Vec::new());

/// The keeper of code that has a frame on this thread's stack. A safepoint.
pub(super) fn keeper_of(t: &Thread, code: &'static CompiledCode) -> JResult<Handle> {
    if code.keeper.get().is_null() {
        let classes = code.classes.iter().filter(|class| !class.unit.is_permanent);
        let keeper = t.new_array(object_array(), (code.constants.len() + classes.clone().count()) as i32)?.obj();
        let needed = code.constants.iter().map(Root::get).chain(classes.map(|class| class.mirror().obj()));
        keeper.elements().slots().zip(needed).for_each(|(slot, object)| slot.set(object));
        let mut kept = KEPT.lock();
        if code.keeper.get().is_null() {
            code.keeper.set(keeper);
            kept.push(code);
        }
    }
    Ok(t.handle(code.keeper.get()))
}

/// Shows the collector these weak roots.
pub(in crate::thread) fn visit(visit: &mut dyn FnMut(&Root)) {
    KEPT.lock().retain(|code| {
        visit(&code.keeper);
        !code.keeper.get().is_null()
    });
}
