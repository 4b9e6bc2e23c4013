//! The events that only pass on what another layer has said: of classes, of collections and of JNI's fields.

use super::{Environment, breakpoints, events, threads};
use crate::interpreter::inspect::Stack;
use crate::jni::Env as Jni;
use crate::object::{Class, Field, Handle, Value};
use crate::thread::Thread;

fn post_class(
    t: &'static Thread,
    event: events::Event<extern "C" fn(&Environment, Jni, Handle, Handle)>,
    class: &Class,
) {
    if event.is_enabled() {
        t.scope(|| {
            let (thread, mirror) = (threads::current(t), t.handle(class.mirror().obj()));
            event.post(t, |env, callback| callback(env, Jni::of(t), thread, mirror));
        });
    }
}

pub fn class_loaded(t: &'static Thread, class: &'static Class) {
    post_class(t, events::CLASS_LOAD, class);
}

pub fn class_prepared(t: &'static Thread, class: &'static Class) {
    post_class(t, events::CLASS_PREPARE, class);
}

/// The world is stopped, so the callbacks run as part of the VM. They may use little more than raw monitors.
fn post_in_pause(event: events::Event<extern "C" fn(&Environment)>) {
    for env in if event.is_enabled() { Environment::all() } else { Vec::new() } {
        event.callback(env, None).inspect(|callback| callback(env));
    }
}

pub fn collection_starts() {
    post_in_pause(events::GARBAGE_COLLECTION_START);
}

pub fn collection_ends() {
    post_in_pause(events::GARBAGE_COLLECTION_FINISH);
}

/// C is about to read a field, or to write `value` to it.
pub fn field_touched(t: &'static Thread, object: Handle, field: &'static Field, value: Option<Value>) {
    if events::FIELD_ACCESS.is_enabled() || events::FIELD_MODIFICATION.is_enabled() {
        // An agent's own look at a field, from a callback or from its thread, is none of the program's.
        if let Some(native) = Stack::Running(t).activations(1).pop().filter(|it| it.place.is_none()) {
            let object = if field.is_static() { Handle::NULL } else { object };
            t.scope(|| breakpoints::post_access(t, (native.method, 0), field, object, value));
        }
    }
}
