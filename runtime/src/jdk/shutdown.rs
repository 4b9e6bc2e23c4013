//! The end of a run.

use super::{counters, threads, tool_files};
use crate::object::Handle;
use crate::thread::{self, Thread};
use crate::{class, hooks, host, jvmti, log};

pub fn after_main(t: &'static Thread, status: i32) -> ! {
    log!(STARTUP, Info, "main returned");
    wind_down(t);
    halt(status)
}

/// Ends the current thread as any other ends, waits for the remaining non-daemon threads, and runs the hooks.
pub fn wind_down(t: &'static Thread) {
    threads::finish(t);
    // Hooks may join the main thread, so another `Thread` starts them. With no memory for one, this dead one will do.
    if t.scope(|| threads::become_new_thread(t, Some("DestroyJavaVM"), Handle::NULL, false)).is_err() {
        t.take_pending();
    }
    jvmti::thread_starts(t);
    threads::wait_until_only_daemons(t);
    // `Shutdown` catches whatever a hook throws, and nobody is left to be told of anything else.
    _ = class::load_boot(t, "java/lang/Shutdown")
        .and_then(|class| class::call_static(t, class, "shutdown", "()V", &[]));
}

/// Ends the process at once. C's exit handlers run, but the VM tears nothing down: the kernel does that faster.
pub fn halt(status: i32) -> ! {
    end_java(status);
    host::get().and_then(|host| host.exit).inspect(|hook| hook(status));
    std::process::exit(status)
}

/// After this, no Java code runs.
pub fn end_java(status: i32) {
    jvmti::vm_ends();
    tell_tools(status);
    thread::stop_for_good();
}

/// For those that watch the process, from within or from outside: it is about to end.
pub fn tell_tools(status: i32) {
    hooks::COMPILER.get().inspect(|compiler| compiler.exiting());
    hooks::observe(|observer| observer.exiting(status));
    counters::release_readers();
    tool_files::remove_for_good();
}
