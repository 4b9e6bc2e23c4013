//! The functions that concern no part of the program: memory, properties, clocks and names.

use super::exchange::{self, give_text};
use super::table::{Function, functions};
use super::{Environment, Error, Out, Outcome, Phase, error, needs};
use crate::jni::Text;
use crate::log::{self, Tags};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};

pub(super) const FUNCTIONS: &[Function] = functions![
    46 => allocate, 47 => deallocate, 124 => no_extensions, 125 => no_extensions, 126 => set_extension_callback,
    128 => error_name, 129 => location_format, 130 => property_names, 131 => get_property, 132 => set_property,
    133 => phase, 138 => timer_info::<ELAPSED>, 139 => time, 144 => processors, 150 => set_verbose,
];

static ADDED_PROPERTIES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The properties that agents set as they were loaded: alternating keys and values.
pub fn added_properties() -> Vec<String> {
    ADDED_PROPERTIES.lock().clone()
}

extern "C" fn allocate(_: &Environment, size: i64, out: Out<*mut u8>) -> Outcome {
    Error::NULL_POINTER.unless(out.is_wanted())?;
    out.set(exchange::allocate(usize::try_from(size).map_err(|_| Error::ILLEGAL_ARGUMENT)?)?)
}

unsafe extern "C" fn deallocate(_: &Environment, memory: *mut c_void) -> Outcome {
    // SAFETY: the agent passes null, or what `exchange::allocate` gave.
    unsafe { libc::free(memory) };
    Ok(())
}

extern "C" fn no_extensions(_: &Environment, count: Out<i32>, out: Out<*mut usize>) -> Outcome {
    out.set_array(&count, Vec::new())
}

extern "C" fn set_extension_callback(_: &Environment) -> Outcome {
    Err(Error::ILLEGAL_ARGUMENT)
}

extern "C" fn error_name(_: &Environment, number: u32, out: Out<*mut c_char>) -> Outcome {
    out.set_text(error::name_of(number).ok_or(Error::ILLEGAL_ARGUMENT)?)
}

extern "C" fn location_format(_: &Environment, out: Out<i32>) -> Outcome {
    const BYTECODE_INDEX: i32 = 1;
    out.set(BYTECODE_INDEX)
}

fn properties() -> Outcome<BTreeMap<String, String>> {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    Ok((needs().properties)().as_chunks::<2>().0.iter().map(|[key, value]| (key.clone(), value.clone())).collect())
}

extern "C" fn property_names(_: &Environment, count: Out<i32>, out: Out<*mut *mut c_char>) -> Outcome {
    out.set_array(&count, properties()?.keys().map(|key| give_text(key)).collect::<Outcome<_>>()?)
}

extern "C" fn get_property(_: &Environment, key: Text, out: Out<*mut c_char>) -> Outcome {
    let key = key.decode().ok_or(Error::NULL_POINTER)?;
    out.set_text(properties()?.get(&*key).ok_or(Error::NOT_AVAILABLE)?)
}

extern "C" fn set_property(_: &Environment, key: Text, value: Text) -> Outcome {
    Phase::require(&[Phase::OnLoad])?;
    let key = key.decode().ok_or(Error::NULL_POINTER)?;
    Error::NOT_AVAILABLE.unless(properties()?.contains_key(&*key) && !key.starts_with("java.vm.specification."))?;
    // Without a value, the agent only asks whether it could.
    ADDED_PROPERTIES.lock().extend(value.decode().into_iter().flat_map(|value| [key.to_string(), value.into_owned()]));
    Ok(())
}

/// Adds to a property that lists paths, before the boot.
pub(super) fn extend_path(key: &str, path: &std::path::Path) -> Outcome {
    let before = properties()?.remove(key).filter(|list| !list.is_empty());
    let list: Vec<_> = before.into_iter().chain([path.to_string_lossy().into_owned()]).collect();
    ADDED_PROPERTIES.lock().extend([key.to_owned(), list.join(":")]);
    Ok(())
}

extern "C" fn phase(env: &Environment, out: Out<i32>) -> Outcome {
    out.set(env.phase().number())
}

const ELAPSED: i32 = 32;

#[repr(C)]
pub(super) struct TimerInfo {
    largest: i64,
    may_skip_forward: bool,
    may_skip_backward: bool,
    kind: i32,
    reserved: [i64; 2],
}

pub(super) extern "C" fn timer_info<const KIND: i32>(_: &Environment, out: Out<TimerInfo>) -> Outcome {
    out.set(TimerInfo { largest: -1, may_skip_forward: false, may_skip_backward: false, kind: KIND, reserved: [0; 2] })
}

extern "C" fn time(_: &Environment, out: Out<i64>) -> Outcome {
    out.set((needs().monotonic_nanos)())
}

extern "C" fn processors(_: &Environment, out: Out<i32>) -> Outcome {
    out.set((needs().processor_count)())
}

extern "C" fn set_verbose(_: &Environment, flag: i32, wanted: u8) -> Outcome {
    match flag {
        1 => log::set_verbose(Tags::GC, wanted != 0),
        2 => log::set_verbose(Tags::CLASS_LOAD, wanted != 0),
        // Bromo has nothing to say about JNI, or about the rest.
        0 | 4 => {}
        _ => return Err(Error::ILLEGAL_ARGUMENT),
    }
    Ok(())
}
