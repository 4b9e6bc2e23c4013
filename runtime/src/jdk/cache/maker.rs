//! The process that makes a snapshot. It is forked before the VM starts, lets go of everything that ties it to the
//! user's program, and boots a VM of its own with one thread and no compiler.

use super::folder::Folder;
use super::key::{self, Key};
use super::properties::PLACEHOLDERS;
use super::{audit, rehearsal, resume, snapshot};
use crate::jdk::{boot, signals};
use crate::object::{Class, JResult, Unit, known};
use crate::options::{self, Options};
use crate::thread::{self, Thread};
use crate::{class, heap, log, saved};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// `Warmup.java`, compiled. It is checked in so that building Bromo needs no JDK.
const WARMUP: &[u8] = include_bytes!("Warmup.class");

/// However starved or stuck, the process ends after this many seconds, and a later run tries again.
const TIME_LIMIT: u32 = 120;
/// The default heap is a quarter of the memory. With less, this process might get the program killed for lack of it.
const SMALLEST_DEFAULT_HEAP: usize = 128 << 20;
/// The program and its compiler keep so many processors busy as they warm up. Even at the lowest priority, this process
/// would cost them several percent. So it first waits for the program's end, but no longer than this.
const BUSY_PROCESSORS: usize = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Runs `body` in a copy of this process, which must have only one thread, and waits for its end.
pub fn in_child_process(body: impl FnOnce()) -> io::Result<()> {
    fork(body).map(|child| {
        // SAFETY: the status may be null. If SIGCHLD is ignored, this still waits before it fails.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    })
}

fn fork(body: impl FnOnce()) -> io::Result<libc::pid_t> {
    // SAFETY: with no other thread, no lock is held in the copy. It never returns into its parent's code.
    unsafe {
        match libc::fork() {
            ..0 => Err(io::Error::last_os_error()),
            0 => {
                libc::alarm(TIME_LIMIT);
                _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
                libc::_exit(0)
            }
            child => Ok(child),
        }
    }
}

pub fn start(folder: &Folder, key: &Key, options: &Options) -> io::Result<()> {
    folder.check_limits()?;
    let (lock, program) = (folder.lock()?, std::process::id());
    // As a grandchild, it is not among the children that the program can see or wait for.
    in_child_process(|| {
        _ = fork(|| {
            wipe_stack();
            let outcome =
                detach(&lock).inspect(|()| give_way_to(program)).and_then(|()| make(folder, key, options, || ()));
            _ = fs::remove_dir_all(folder.work());
            _ = folder.note(key, &outcome);
        })
    })
}

/// Makes the snapshot in this process, which must have one thread and can run no program afterwards. For the test
/// that watches what the boot changes: `before_boot` runs once the process has what every run makes for itself.
pub fn make_here(options: &Options, before_boot: impl FnOnce()) -> Result<(), String> {
    make(&Folder::open()?, &Key::new(options)?, options, before_boot).map_err(|error| error.to_string())
}

fn give_way_to(program: u32) {
    let (started, is_crowded) =
        (Instant::now(), std::thread::available_parallelism().is_ok_and(|count| count.get() <= BUSY_PROCESSORS));
    // SAFETY: signal 0 only asks whether the process exists.
    while is_crowded && started.elapsed() < LONGEST_WAIT && unsafe { libc::kill(program as libc::pid_t, 0) } == 0 {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The launcher has had the command line on the stack, and what lies there reaches the arena as values' padding.
#[inline(never)]
fn wipe_stack() {
    std::hint::black_box(&mut [0u8; 64 << 10]);
}

/// Leaves the program's process group and files, so that nothing waits for this process, and yields to other work.
fn detach(lock: &File) -> io::Result<()> {
    log::silence();
    signals::unblock(&[libc::SIGALRM]);
    // If memory runs out, the kernel should end this process and not the program.
    _ = fs::write("/proc/self/oom_score_adj", "1000");
    // The JDK chooses a stream's encoding by whether it is a terminal.
    for (stream, is_terminal) in (0..).zip(key::terminals()) {
        let stand_in = if is_terminal { "/dev/ptmx" } else { "/dev/null" };
        redirect(stream, File::options().read(true).write(true).open(stand_in)?);
    }
    let files = fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let files: Vec<i32> = files.filter(|&file| file > 2 && file != lock.as_raw_fd()).collect();
    // SAFETY: the code that opened those files never runs again in this process, and the name is terminated.
    unsafe {
        files.into_iter().for_each(|file| _ = libc::close(file));
        libc::setpgid(0, 0);
        libc::nice(19);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::umask(0o077);
        libc::prctl(libc::PR_SET_NAME, c"bromo-cache".as_ptr());
    }
    Ok(())
}

fn redirect(stream: i32, file: File) {
    // SAFETY: the standard streams stay open, so whatever uses them still can.
    unsafe { libc::dup2(file.as_raw_fd(), stream) };
}

#[inline(never)]
fn make(folder: &Folder, key: &Key, user: &Options, before_boot: impl FnOnce()) -> io::Result<()> {
    // Another process may have finished between this run's look and its lock.
    if snapshot::Snapshot::open(folder, key).is_ok() {
        return Ok(());
    }
    let (work, output) = (folder.work(), folder.work().join("output"));
    let (classes, placeholder) = (work.join("classes"), work.join("placeholder"));
    _ = fs::remove_dir_all(&work);
    [&work, &classes, &placeholder].into_iter().try_for_each(fs::create_dir)?;
    fs::write(classes.join("Warmup.class"), WARMUP)?;
    std::env::set_current_dir(&placeholder)?;
    folder.make_room()?;

    // These names are ASCII whatever the folder's is, so the audit can search for the second.
    let (classes, placeholder) = ("/proc/self/cwd/../classes", "/proc/self/cwd/../placeholder");
    let placeholders = PLACEHOLDERS.map(|name| (name.to_owned(), placeholder.to_owned()));
    // A value given for this one is appended to the VM's own, which the key's value has already.
    let is_appended = |(name, _): &&(String, String)| name == crate::jdk::properties::BOOT_LIBRARY_PATH;
    let given = key.properties.iter().filter(|it| !is_appended(it)).chain(user.properties.iter().filter(is_appended));
    options::set(Options {
        java_home: user.java_home.clone(),
        jdk_version: user.jdk_version,
        properties: given.cloned().chain(placeholders).collect(),
        assertions: user.assertions.clone(),
        system_assertions: user.system_assertions,
        preview: user.preview,
        handle_signals: user.handle_signals,
        finalization: user.finalization,
        mode: user.mode,
        // The snapshot must hold no trace of other threads.
        heap: options::HeapOptions { aim: options::Aim::Serial, ..Default::default() },
        ..Options::default()
    });
    crate::jdk::wiring::connect_layers();
    saved::arena::start_recording()?;
    let t = thread::attach(options::get().stack_size)?;
    boot::reserve_and_open().map_err(io::Error::other)?;
    if heap::max_memory() < SMALLEST_DEFAULT_HEAP {
        return Err(io::Error::other("there is too little memory to boot a second VM"));
    }
    before_boot();
    t.scope(|| boot::start_library(t)).map_err(io::Error::other)?;
    if class::image_bytes().as_ptr().addr() != saved::LIBRARY_ADDRESS {
        return Err(io::Error::other("the JDK's classes are not at their usual address"));
    }
    // Whatever the rest of the boot prints, such as a warning about a flag, every run must print.
    for stream in [1, 2] {
        redirect(stream, File::options().create(true).append(true).open(&output)?);
    }
    let describe = |_| io::Error::other(t.scope(|| boot::describe_pending(t)));
    t.scope(|| boot::start_modules(t).and_then(|()| run_warmup(t, classes))).map_err(describe)?;
    let report = rehearsal::hold(t, classes, &work)?;
    t.scope(|| rehearsal::prepare(t, &report).and_then(|()| settle(t))).map_err(describe)?;
    audit::check(output.metadata()?.len() == 0, placeholder).map_err(io::Error::other)?;
    snapshot::write(folder, key)
}

/// Leaves the VM as a run should find it.
fn settle(t: &'static Thread) -> JResult<()> {
    t.scope(|| resume::suspend(t))?;
    // Classes in the arena were never counted in a later run's metaspace, so that run must not unload them.
    collect(t)?;
    for class in Unit::all().into_iter().filter(|unit| !unit.is_permanent).flat_map(Unit::classes) {
        Unit::boot().add_root(class.mirror().obj());
    }
    // The receivers that these calls have met say nothing about the program's, and would mislead the compiler.
    let methods = Unit::all().into_iter().flat_map(Unit::classes).flat_map(Class::existing_methods);
    methods.filter_map(|method| method.code.get()).for_each(|code| code.empty_inline_caches());
    Ok(())
}

crate::saved! {
    static WARMUP_UNIT: OnceLock<&'static Unit> = OnceLock::new();
}

/// Whether a unit's classes are left over from making the snapshot, and none of the program's or the JDK's.
pub fn is_leftover(unit: &'static Unit) -> bool {
    WARMUP_UNIT.get() == Some(&unit.loader_unit())
}

/// Loads `Warmup` as a program's class would be, but with a loader that no program can reach.
fn run_warmup(t: &'static Thread, classes: &str) -> JResult<()> {
    let [parent, _] = resume::built_in_loaders(t)?;
    let arguments = [parent.into(), resume::class_path(t, t.new_string(classes)?)?.into()];
    let descriptor = "(Ljdk/internal/loader/BuiltinClassLoader;Ljdk/internal/loader/URLClassPath;)V";
    let loader = class::construct(t, known::APPLICATION_LOADER.get(), descriptor, &arguments)?;
    WARMUP_UNIT.get_or_init(|| class::unit_of(loader));
    class::call_static(t, class::load(t, loader, "Warmup")?, "warmUp", "()V", &[]).map(drop)
}

/// Collects, and does the work of the reference handler, which is not running, until none is left.
fn collect(t: &'static Thread) -> JResult<()> {
    loop {
        t.collect_fully("Snapshot");
        if !thread::has_pending_references() {
            return Ok(());
        }
        class::call_static(t, known::REFERENCE.get(), "processPendingReferences", "()V", &[])?;
    }
}
