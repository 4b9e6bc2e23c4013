//! The VM as the JDK's class library sees it: booting, launching, and one file of natives for each area.

pub mod array_copy;
mod attach;
mod boot;
pub mod cache;
pub mod commands;
mod continuations;
mod counters;
mod crash;
pub mod embedded;
mod exports;
mod foreign;
mod invoke;
mod lang;
mod lang_class;
mod launch;
mod libraries;
mod loader;
pub mod machine;
mod management;
mod misc;
mod module;
mod properties;
mod references;
mod reflect;
mod scoped_memory;
mod shutdown;
mod signals;
mod stack_trace;
pub mod strips;
mod thread_dump;
mod threads;
mod tool_files;
mod unsafe_access;
mod values;
mod wiring;

pub use boot::raise_file_limit;

use crate::jni::{NativeFn, Natives};
use crate::object::{JResult, Method, Value, known};
use crate::options;
use crate::thread::{self, Thread};
use std::sync::OnceLock;
use values::{field_named, new_object_array};

const AREAS: &[&[Natives]] = &[
    lang::NATIVES,
    unsafe_access::NATIVES,
    threads::NATIVES,
    continuations::NATIVES,
    references::NATIVES,
    lang_class::NATIVES,
    loader::NATIVES,
    module::NATIVES,
    reflect::NATIVES,
    invoke::NATIVES,
    foreign::NATIVES,
    stack_trace::NATIVES,
    misc::NATIVES,
    scoped_memory::NATIVES,
    signals::NATIVES,
    management::NATIVES,
    counters::NATIVES,
    management::agent::NATIVES,
    management::commands::NATIVES,
    management::notifications::NATIVES,
    management::flags::NATIVES,
    management::memory::NATIVES,
    management::threads::NATIVES,
];

/// Boots the VM on a new main thread, runs what the user asked for, and ends the process.
pub fn run(snapshot: Option<cache::Snapshot>) -> ! {
    static BOOTED: OnceLock<()> = OnceLock::new();
    wiring::connect_layers();
    signals::install_own_handlers();
    crash::install_handlers();
    crate::jni::announce_vm(true);
    signals::unblock_own();
    // The process's first thread cannot be given the stack size that the user asked for.
    let started = thread::spawn("main", options::get().stack_size, |t| {
        if let Err(reason) = t.scope(|| boot::boot(t, snapshot)) {
            boot::fail(&reason);
        }
        // Signals and tools are served from here on, also while a debugger holds the program back.
        BOOTED.get_or_init(|| ());
        t.scope(|| crate::jvmti::vm_is_initialized(t));
        shutdown::after_main(t, launch::launch(t))
    });
    if let Err(error) = started {
        boot::fail(&format!("Could not start the main thread: {error}"));
    }
    attend(|| _ = BOOTED.wait())
}

/// The rest of the first thread's life, or under a host that of a thread of its own: it serves signals, and the tools outside the process.
fn attend(wait_for_boot: impl Fn()) -> ! {
    let has_counters = counters::claim_file();
    attach::remove_stale_socket();
    if attach::is_wanted_from_start() {
        wait_for_boot();
        attach::listen();
    }
    let mut signals = signals::Dispatcher::default();
    if has_counters {
        signals.dispatch(&wait_for_boot, Some(counters::FIRST_DELAY));
        wait_for_boot();
        counters::remove_stale_files();
    }
    loop {
        let keeps_counting = has_counters && !thread::is_stopped_for_good();
        if keeps_counting {
            counters::refresh();
        }
        signals.dispatch(&wait_for_boot, keeps_counting.then_some(counters::PERIOD));
    }
}

/// The Rust function for a native method of the boot loader's, if there is one.
fn find_native(method: &Method) -> Option<NativeFn> {
    if known::VAR_HANDLE.is(method.class) && crate::release::current().refuses_access_modes {
        const REFUSAL: &str = "VarHandle access mode methods cannot be invoked reflectively";
        return Some(|t, _| Err(t.throw("java/lang/UnsupportedOperationException", REFUSAL)));
    }
    let mut tables = AREAS.iter().copied().flatten().filter(|table| table.class == method.class.name).peekable();
    // `libjava` would register its own versions of what the table binds.
    if (method.name, method.descriptor) == ("registerNatives", "()V") && tables.peek().is_some() {
        return Some(nothing);
    }
    let mut entries = tables.flat_map(|table| table.methods);
    let found =
        entries.find(|(name, descriptor, _)| *name == method.name && ["", method.descriptor].contains(descriptor));
    found.map(|&(_, _, function)| function)
}

/// For a native that tells the VM something which it has no use for.
fn nothing(_: &'static Thread, _: &[Value]) -> JResult<Value> {
    Ok(Value::Void)
}
