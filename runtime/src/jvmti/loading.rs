//! Finding an agent's library, and calling its entry points.

use super::{Capabilities, Phase, added_properties, events};
use crate::interpreter::debugger;
use crate::jni::{self, library::Library};
use crate::object::{Class, Unit};
use crate::options::{self, Agent};
use crate::thread::{self, Thread};
use parking_lot::Mutex;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;

static LOADED: Mutex<Vec<Library>> = Mutex::new(Vec::new());

/// Loads the agents that the command line names. It comes before the boot, and the error is for the user to read.
pub fn load_at_start(t: &'static Thread) -> Result<(), String> {
    for agent in &options::get().agents {
        if start(t, agent, c"Agent_OnLoad")? != 0 {
            return Err(format!("agent library failed to init: {}", agent.library));
        }
    }
    if options::get().has_java_agent() || Capabilities::ever_taken().contains(Capabilities::RETRANSFORM_CLASSES) {
        crate::code::Elided::Arithmetic.forbid();
    }
    Phase::Primordial.begin();
    Ok(())
}

/// Loads an agent into the running VM, and gives what its `Agent_OnAttach` returns. `t` is a Java thread.
pub fn load_later(t: &'static Thread, agent: &Agent) -> Result<i32, String> {
    Phase::require(&[Phase::Live]).map_err(|_| "Dynamic agent loading is only permitted in the live phase")?;
    start(t, agent, c"Agent_OnAttach")
}

/// Whether the agents can do without seeing the boot, so that the start-up cache may stand in for it.
pub fn allows_snapshot() -> bool {
    let watches_boot = events::CLASS_FILE_LOAD_HOOK.is_enabled()
        || events::CLASS_LOAD.is_enabled()
        || events::CLASS_PREPARE.is_enabled()
        || Capabilities::ever_taken().contains(Capabilities::GENERATE_EARLY_VMSTART);
    !watches_boot && added_properties().is_empty()
}

/// A snapshot has just been restored, and none of its code has run. That has no probes.
pub fn adapt_snapshot(t: &Thread) {
    if debugger::is_present() {
        thread::stop_the_world(t, |threads| {
            let methods = Unit::all().into_iter().flat_map(Unit::classes).flat_map(Class::existing_methods);
            thread::replace_code(threads, &methods.filter(|method| method.code.get().is_some()).collect::<Vec<_>>());
        });
    }
}

fn open(agent: &Agent) -> Result<Library, String> {
    let name = &agent.library;
    if agent.is_path {
        return Library::open_path(Path::new(name))
            .map_err(|error| format!("Could not find agent library {name} in absolute path, with error: {error}"));
    }
    let file = format!("lib{name}.so");
    Library::open_path(&options::get().java_home.join("lib").join(&file))
        .or_else(|_| Library::open_path(Path::new(&file)))
        .map_err(|error| format!("Could not find agent library {name} on the library path, with error: {error}"))
}

fn start(t: &'static Thread, agent: &Agent, entry: &CStr) -> Result<i32, String> {
    let library = t.blocking(|| open(agent))?;
    let missing =
        || format!("Could not find {} function in the agent library: {}", entry.to_string_lossy(), agent.library);
    let address = library.find(entry).ok_or_else(missing)?;
    let text = agent.options.as_deref().map(CString::new).transpose().map_err(|error| error.to_string())?;
    // The agent may write to its options, and some keep them.
    let text = text.map_or(std::ptr::null_mut(), CString::into_raw);
    // SAFETY: the specification gives both entry points this signature.
    let entry = unsafe { std::mem::transmute::<usize, extern "C" fn(usize, *mut c_char, usize) -> i32>(address) };
    let status = t.scope(|| jni::run_c(t, || entry(jni::java_vm(), text, 0)));
    if t.has_pending() {
        t.take_pending();
    }
    LOADED.lock().extend((status == 0).then_some(library));
    Ok(status)
}

/// An agent's library may have the native methods of any class.
pub fn find_in_agents(symbol: &str) -> Option<usize> {
    let symbol = CString::new(symbol).ok()?;
    LOADED.lock().iter().find_map(|library| library.find(&symbol))
}

pub(super) fn unload_all(t: &'static Thread) {
    let libraries = std::mem::take(&mut *LOADED.lock());
    for address in libraries.into_iter().filter_map(|library| library.find(c"Agent_OnUnload")) {
        // SAFETY: the specification gives it this signature.
        let entry = unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(address) };
        t.scope(|| jni::run_c(t, || entry(jni::java_vm())));
    }
}
