//! The VM as a guest in another program's process: `JNI_CreateJavaVM` and `DestroyJavaVM`, once the options are read.
//!
//! It boots on the host's own thread, and without the start-up cache, which needs a fork.

use super::{boot, crash, management, shutdown, signals, threads, wiring};
use crate::object::Handle;
use crate::thread::{self, Thread};
use crate::{hooks, host, jni, jvmti, options};

/// Makes the calling thread the main thread, and gives its `JNIEnv*`. The error is for the user to read.
pub fn create() -> Result<jni::Env, String> {
    wiring::connect_layers();
    let t =
        thread::attach(options::get().stack_size).map_err(|error| format!("Could not attach the thread: {error}"))?;
    signals::install_own_handlers();
    crash::install_handlers();
    jni::announce_vm(true);
    let outcome = t.scope(|| start(t));
    if outcome.is_err() {
        jni::announce_vm(false);
        shutdown::tell_tools(1);
        signals::hand_back();
        thread::detach(t);
    }
    outcome.map(|()| {
        t.enter_native();
        jni::Env::of(t)
    })
}

fn start(t: &'static Thread) -> Result<(), String> {
    boot::boot(t, None)?;
    signals::let_program_take_hosts_signals();
    let attendant = std::thread::Builder::new().name("Signal Dispatch".into()).spawn(|| {
        signals::unblock_own();
        super::attend(|| ())
    });
    attendant.map_err(|error| format!("Could not start a thread: {error}"))?;
    jvmti::vm_is_initialized(t);
    management::agent::start_if_asked(t).map_err(|_| boot::describe_pending(t))?;
    hooks::observe(|observer| observer.started(None));
    Ok(())
}

/// Waits for the other non-daemon threads, runs the shutdown hooks, and stops Java for good. The process lives on.
/// The calling thread has no Java frames. False if the VM is the launcher's, which alone ends it.
pub fn destroy() -> bool {
    if host::get().is_none() {
        return false;
    }
    let attached = Thread::try_current().inspect(|t| t.leave_native());
    let Some(t) = attached.or_else(|| threads::attach_current_thread(None, Handle::NULL, false)) else { return false };
    shutdown::wind_down(t);
    shutdown::end_java(0);
    signals::hand_back();
    true
}
