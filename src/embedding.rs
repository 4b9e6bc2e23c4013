//! `JNI_CreateJavaVM`, through which a program in another language starts Bromo in its own process.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bromo_runtime::host::{self, Host};
use bromo_runtime::{jdk, jni, log, options};
use parking_lot::Mutex;

use crate::cli;
use crate::jit::passes::PASSES;

const OK: i32 = 0;
const ERROR: i32 = -1;
const BAD_VERSION: i32 = -3;
const ALREADY_CREATED: i32 = -5;
const BAD_ARGUMENT: i32 = -6;

/// `JavaVMInitArgs`
#[repr(C)]
struct Arguments {
    version: i32,
    count: i32,
    options: *const VmOption,
    ignores_unrecognized: u8,
}

/// `JavaVMOption`
#[repr(C)]
struct VmOption {
    text: *const c_char,
    hook: *const c_void,
}

/// A host that has given a bad option may try again. Past that point, a process has one VM in its life, as on HotSpot.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(
    vm: Option<&mut usize>,
    env: Option<&mut usize>,
    arguments: Option<&Arguments>,
) -> i32 {
    static CREATING: Mutex<()> = Mutex::new(());
    let Some(_alone) = CREATING.try_lock().filter(|_| !jni::has_vm()) else { return ALREADY_CREATED };
    let (Some(vm), Some(env), Some(arguments)) = (vm, env, arguments) else { return BAD_ARGUMENT };
    (*vm, *env) = (0, 0);
    if options::are_set() {
        return ERROR;
    } else if !jni::takes_arguments_of(arguments.version) {
        return BAD_VERSION;
    }
    // The first call starts the clock.
    log::uptime();
    // SAFETY: JNI has the caller pass so many options, with terminated texts and with hooks of the right types.
    let words = unsafe { take_options(arguments) };
    let fail = |status, message: String| {
        _ = host::print(true, &format!("Error: {message}\n"));
        status
    };
    let (wanted, tools) = match cli::prepare_for_host(words, arguments.ignores_unrecognized != 0, own_path()) {
        Ok(both) => both,
        Err(message) => return fail(BAD_ARGUMENT, message),
    };
    if wanted.raises_file_limit {
        jdk::raise_file_limit();
    }
    // There is no driver, so this only checks the reports' files.
    let started = tools.drive().and_then(|_| crate::configure(wanted, tools, PASSES));
    match started.and_then(|()| jdk::embedded::create()) {
        Ok(own) => (*vm, *env) = (jni::java_vm(), own.address()),
        Err(message) => return fail(ERROR, message),
    }
    OK
}

/// Notes the hooks, and gives the other options.
///
/// # Safety
/// The arguments are as JNI describes them.
unsafe fn take_options(arguments: &Arguments) -> Vec<std::ffi::OsString> {
    let (mut hooks, mut words) = (Host::default(), Vec::new());
    // SAFETY: the caller's promise. A null pointer becomes no hook.
    #[expect(clippy::missing_transmute_annotations)]
    unsafe {
        let all = (0..arguments.count).map(|index| &*arguments.options.offset(index as isize));
        for option in all.filter(|option| !option.text.is_null()) {
            match CStr::from_ptr(option.text).to_bytes() {
                b"vfprintf" => hooks.print = transmute(option.hook),
                b"exit" => hooks.exit = transmute(option.hook),
                b"abort" => hooks.abort = transmute(option.hook),
                word => words.push(OsStr::from_bytes(word).into()),
            }
        }
        host::set(hooks);
    }
    words
}

/// The file that this library was loaded from.
fn own_path() -> Option<PathBuf> {
    // SAFETY: all zeros is an empty answer, and `dladdr` leaves the name null or terminated.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(own_path as *const c_void, &mut found);
        let name = (!found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?;
        PathBuf::from(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
    }
}
