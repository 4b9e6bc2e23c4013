//! The `JavaVM` interface, through which threads that C started join the VM and leave it.

use super::env::{Env, Out, Text, in_vm};
use super::needs;
use super::table::{Table, functions};
use crate::object::Handle;
use crate::thread::{Thread, is_stopped_for_good};
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

const OK: i32 = 0;
const ERROR: i32 = -1;
const DETACHED: i32 = -2;
const BAD_VERSION: i32 = -3;

/// Every JNI version. Since JDK 9, the upper half is the release that introduced it.
const VERSIONS: [i32; 11] =
    [0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 9 << 16, 10 << 16, 19 << 16, 20 << 16, 21 << 16, 24 << 16];

static FUNCTIONS: Table<8> =
    Table::join(&[&[std::ptr::null(); 3], functions![destroy, attach::<false>, detach, get_env, attach::<true>]]);

/// A `JavaVM*` points to a word that points to the table.
static JAVA_VM: Table<1> = Table([FUNCTIONS.address()]);

static EXISTS: AtomicBool = AtomicBool::new(false);

fn supported_versions() -> impl Iterator<Item = i32> {
    VERSIONS.into_iter().filter(|version| (version >> 16) as u32 <= crate::options::get().jdk_version)
}

pub fn is_supported_version(version: i32) -> bool {
    supported_versions().any(|supported| supported == version)
}

pub extern "C" fn get_version(_env: Env) -> i32 {
    supported_versions().max().unwrap_or(ERROR)
}

/// The `JavaVM*`.
pub fn java_vm() -> usize {
    JAVA_VM.address() as usize
}

pub extern "C" fn get_java_vm(_env: Env, vm: Out<*const c_void>) -> i32 {
    vm.set(JAVA_VM.address());
    OK
}

/// Says that there is a VM, or that there is none after all.
pub fn announce_vm(exists: bool) {
    EXISTS.store(exists, SeqCst);
}

pub fn has_vm() -> bool {
    EXISTS.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(vms: Out<*const c_void>, room: i32, count: Out<i32>) -> i32 {
    if room > 0 && has_vm() {
        vms.set(JAVA_VM.address());
    }
    count.set(has_vm().into());
    OK
}

/// Whether a `JavaVMInitArgs` may have this version. The first had another structure. No JDK is chosen yet.
pub fn takes_arguments_of(version: i32) -> bool {
    VERSIONS[1..].contains(&version)
}

/// The arguments begin with the version that is asked about.
#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &i32) -> i32 {
    if takes_arguments_of(*version) { OK } else { ERROR }
}

extern "C" fn destroy(_vm: usize) -> i32 {
    let is_called_by_java = |t| in_vm(Env::of(t), |t| super::classes::calling_method(t).is_some());
    if is_stopped_for_good() || attached_thread().is_some_and(is_called_by_java) || !(needs().destroy_vm)() {
        return ERROR;
    }
    announce_vm(false);
    OK
}

/// To exit handlers, and to the threads that they may wait for, the VM has ended.
fn attached_thread() -> Option<&'static Thread> {
    Thread::try_current().filter(|_| !is_stopped_for_good())
}

extern "C" fn get_env(_vm: usize, env: Out<usize>, version: i32) -> i32 {
    if let Some(tool_interface) = attached_thread().and_then(|_| (needs().tool_interface)(version)) {
        env.set(tool_interface);
        return OK;
    }
    let (address, status) = match attached_thread() {
        None => (0, DETACHED),
        Some(_) if !is_supported_version(version) => (0, BAD_VERSION),
        Some(t) => (Env::of(t).address(), OK),
    };
    env.set(address);
    status
}

#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text,
    group: Handle,
}

extern "C" fn attach<const DAEMON: bool>(_vm: usize, env: Out<usize>, arguments: Option<&AttachArguments>) -> i32 {
    if is_stopped_for_good() {
        return ERROR;
    }
    let arguments = arguments.filter(|arguments| is_supported_version(arguments.version));
    let thread = Thread::try_current().or_else(|| {
        let name = arguments.and_then(|arguments| arguments.name.decode());
        let group = arguments.map_or(Handle::NULL, |arguments| arguments.group);
        (needs().attach_current_thread)(name.as_deref(), group, DAEMON).inspect(|t| t.enter_native())
    });
    env.set(thread.map_or(0, |t| Env::of(t).address()));
    if thread.is_some() { OK } else { ERROR }
}

extern "C" fn detach(_vm: usize) -> i32 {
    let Some(t) = attached_thread() else { return OK };
    t.leave_native();
    if super::classes::calling_method(t).is_some() {
        t.enter_native();
        return ERROR;
    }
    (needs().detach_current_thread)(t);
    OK
}
