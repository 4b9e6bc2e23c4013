//! Brings up the JDK's class library, in the order that its own code expects.

use super::cache::{self, Snapshot};
use super::{field_named, shutdown, threads};
use crate::object::{Class, Handle, JResult, known, string_text};
use crate::thread::Thread;
use crate::{class, heap, jni, jvmti, log, options};
use std::io::{Write, stderr};

/// Lets the process open as many files as its hard limit allows. Servers count on that, as HotSpot does it.
pub fn raise_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the first call only fills in `limit`, and the second only reads it. If either fails, the limit stays.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < limit.rlim_max {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        }
    }
}

/// The error is for the user to read.
pub fn boot(t: &'static Thread, snapshot: Option<Snapshot>) -> Result<(), String> {
    reserve_and_open()?;
    jvmti::load_at_start(t)?;
    let booted =
        if snapshot.filter(|_| jvmti::allows_snapshot() && heap::saved::can_restore()).is_some_and(cache::restore) {
            jvmti::adapt_snapshot(t);
            cache::resume(t).map(|()| jvmti::vm_starts(t, false))
        } else {
            start_library(t)?;
            start_modules(t)
        };
    if options::get().heap.concurrent_a_lot {
        crate::thread::background::start();
    }
    booted.map_err(|_| describe_pending(t))
}

/// What every process needs, with or without a snapshot.
pub fn reserve_and_open() -> Result<(), String> {
    heap::initialize()?;
    log!(STARTUP, Info, "heap reserved");
    jni::library::open_libjava(&options::get().java_home)?;
    class::open_image()?;
    log!(STARTUP, Info, "libjava and the JDK's classes opened");
    Ok(())
}

/// Up to the point where the JDK has its properties and standard streams.
pub fn start_library(t: &'static Thread) -> Result<(), String> {
    class::bootstrap(t)?;
    log!(STARTUP, Info, "first classes loaded");
    jvmti::vm_starts(t, true);
    run_first_phase(t).map_err(|_| describe_pending(t))
}

pub fn fail(reason: &str) -> ! {
    _ = writeln!(stderr(), "Error occurred during initialization of VM\n{reason}");
    shutdown::halt(1)
}

fn initialize(t: &'static Thread, name: &str) -> JResult<&'static Class> {
    let class = class::load_boot(t, name)?;
    class::initialize(t, class).map(|()| class)
}

fn run_first_phase(t: &'static Thread) -> JResult<()> {
    initialize(t, known::STRING.name)?;
    let system = initialize(t, known::SYSTEM.name)?;
    initialize(t, known::CLASS.name)?;
    describe_machine(t)?;
    create_main_thread(t)?;
    // Their initialisers register what the first phase uses, or start the threads that serve the collector.
    for name in [known::MODULE.name, "java/lang/reflect/Method", known::FINALIZER.name] {
        initialize(t, name)?;
    }
    log!(STARTUP, Info, "main thread made");

    class::call_static(t, system, "initPhase1", "()V", &[])?;
    class::exceptions::preallocate(t)?;
    // Newer releases refuse reflection on fields until this has happened.
    initialize(t, known::METHOD_HANDLE_NATIVES.name)?;
    log!(STARTUP, Info, "properties and standard streams set up");
    Ok(())
}

/// The rest of the boot: the module system and the system class loader.
pub fn start_modules(t: &'static Thread) -> JResult<()> {
    let system = known::SYSTEM.get();
    // The JDK prints the reason itself.
    if class::call_static(t, system, "initPhase2", "(ZZ)I", &[false.into(), false.into()])?.int() != 0 {
        if crate::host::get().is_some() {
            return Err(t.throw("java/lang/InternalError", "the module system has not started"));
        }
        shutdown::halt(1);
    }
    log!(STARTUP, Info, "module system started");
    jvmti::vm_starts(t, false);

    class::call_static(t, system, "initPhase3", "()V", &[])?;
    log!(STARTUP, Info, "system class loader made");
    Ok(())
}

/// `UnsafeConstants` sets its fields to zero, for the VM to overwrite before anything reads them.
fn describe_machine(t: &'static Thread) -> JResult<()> {
    let class = initialize(t, "jdk/internal/misc/UnsafeConstants")?;
    class.mirror().set(field_named(t, class, "ADDRESS_SIZE0")?, size_of::<usize>() as i32);
    class.mirror().set(field_named(t, class, "PAGE_SIZE")?, heap::page_size() as i32);
    class.mirror().set(field_named(t, class, "BIG_ENDIAN")?, u8::from(cfg!(target_endian = "big")));
    class.mirror().set(field_named(t, class, "UNALIGNED_ACCESS")?, 1u8);
    Ok(())
}

fn create_main_thread(t: &'static Thread) -> JResult<()> {
    let groups = initialize(t, "java/lang/ThreadGroup")?;
    let system = class::construct(t, groups, "()V", &[])?;
    let args = [system.into(), t.new_string("main")?.into()];
    let main = class::construct(t, groups, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &args)?;
    threads::create_main(t, main)
}

/// The pending exception and its causes, read without running Java code, which may not work yet.
pub fn describe_pending(t: &'static Thread) -> String {
    let mut text = String::new();
    let mut exception = t.handle(t.take_pending());
    while !exception.is_null() {
        text += &exception.class().to_string();
        let message = t.field(exception, &known::THROWABLE_MESSAGE);
        if !message.is_null() {
            text += &format!(": {}", string_text(message));
        }
        for (method, bci) in class::exceptions::backtrace(exception) {
            text += &format!("\n\tat {}", super::thread_dump::frame_text(method, bci));
        }
        let cause = t.field(exception, &known::THROWABLE_CAUSE);
        exception = if cause.same(exception) { Handle::NULL } else { cause };
        if !exception.is_null() {
            text += "\nCaused by: ";
        }
    }
    text
}
