//! Starting and ending threads.

use super::safepoint::{THREADS, lock_threads};
use super::stack::JavaStack;
use super::{CURRENT, Status, Thread, needs, os, room};
use crate::arch;
use crate::object::{Handle, Obj, Root, known};
use parking_lot::RwLock;
use std::cell::{Cell, RefCell};
use std::io;
use std::mem::MaybeUninit;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

/// The end of each native stack is kept for VM and C code, which check no limit.
const STACK_RESERVE: usize = 128 << 10;
/// A thread that C started may have less than twice that, and then gives up half of its stack, or at least this.
const LEAST_STACK_RESERVE: usize = 64 << 10;

/// Held for reading while a thread is used through its Java object; freeing one waits for those readers.
static LOOKUPS: RwLock<()> = RwLock::new(());

fn create(stack_size: usize) -> io::Result<&'static Thread> {
    static CREATED: AtomicU32 = AtomicU32::new(1);
    Ok(Box::leak(Box::new(Thread {
        limit: AtomicUsize::new(0),
        watermark: AtomicUsize::new(usize::MAX),
        tlab: Default::default(),
        object: Root::default(),
        current: Root::default(),
        locks: Default::default(),
        stack_limit: Cell::new(0),
        stack: JavaStack::new(stack_size).ok_or(io::ErrorKind::OutOfMemory)?,
        jni_env: Cell::new(std::ptr::null()),
        blocked_on: Root::default(),
        activity: Default::default(),
        debugged: Default::default(),
        pending: Root::default(),
        handles: Default::default(),
        running: AtomicBool::new(false),
        stamp: AtomicU32::new(0),
        pins: Default::default(),
        permit: AtomicU32::new(0),
        event: AtomicU32::new(0),
        hash_seed: Cell::new(CREATED.fetch_add(1, Relaxed).wrapping_mul(0x9E37_79B9) | 1),
        culprit: RefCell::new(None),
    })))
}

fn destroy(thread: &'static Thread) {
    drop(LOOKUPS.write());
    // SAFETY: `create` leaked the box; the thread is in no list, and no look-up can still have it.
    drop(unsafe { Box::from_raw(std::ptr::from_ref(thread).cast_mut()) });
}

/// Frames that cross between the tiers are larger than HotSpot's, so Java gets twice what it asks for.
fn native_stack_size(stack_size: usize) -> usize {
    stack_size.saturating_mul(2).saturating_add(STACK_RESERVE)
}

fn lowest_stack_address() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let (mut address, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they are initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut address, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    address as usize
}

/// Binds a listed thread to this OS thread, and lets it run.
fn begin(thread: &'static Thread, stack_size: usize) {
    let here = (&raw const thread) as usize;
    let end = lowest_stack_address().max(here.saturating_sub(native_stack_size(stack_size)));
    let reserve = (here.saturating_sub(end) / 2).clamp(LEAST_STACK_RESERVE, STACK_RESERVE);
    CURRENT.set(Some(thread));
    (needs().started)(thread);
    // SAFETY: `gettid` has no preconditions.
    thread.activity.os_id.store(unsafe { libc::gettid() }, Relaxed);
    thread.set_stack_limit(end + reserve);
    thread.leave_native();
}

/// Makes this OS thread a VM thread, with no `java.lang.Thread` yet.
pub fn attach(stack_size: usize) -> io::Result<&'static Thread> {
    let thread = create(stack_size)?;
    THREADS.lock().push(thread);
    begin(thread, stack_size);
    Ok(thread)
}

/// Ends the current thread's life in the VM, releasing any monitors that it still holds.
pub fn detach(t: &'static Thread) {
    t.unlock_since(0);
    t.unbind(Status::Terminated);
    unlist(t, t);
    (needs().ending)(t);
    CURRENT.set(None);
    destroy(t);
}

fn unlist(t: &Thread, ended: &Thread) {
    let mut threads = lock_threads(t);
    threads.retain(|other| other.address() != ended.address());
    // Under the lock, so that a sum over all threads counts this one exactly once.
    super::activity::ALLOCATED_BY_ENDED.fetch_add(ended.tlab.allocated(), Relaxed);
}

fn start(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    static FIRST: Once = Once::new();
    FIRST.call_once(room::limit_arenas);
    let newcomer = room::Newcomer::admit();
    os::start(name, native_stack_size(stack_size), || {
        newcomer.settle();
        body();
    })
}

/// Starts a thread of the VM's own, which is detached when `body` returns. Not a safepoint.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce(&'static Thread) + Send + 'static) -> io::Result<()> {
    let thread = create(stack_size)?;
    let run = move || {
        THREADS.lock().push(thread);
        begin(thread, stack_size);
        body(thread);
        detach(thread);
    };
    start(name, stack_size, run).inspect_err(|_| destroy(thread))
}

/// Starts the thread of the `java.lang.Thread` `object`, which is alive and runnable from here on.
/// It is detached when `body` returns. A safepoint.
pub fn spawn_java(
    t: &Thread,
    object: Handle,
    name: &str,
    stack_size: usize,
    body: impl FnOnce(&'static Thread) + Send + 'static,
) -> io::Result<()> {
    let thread = create(stack_size)?;
    let mut threads = lock_threads(t);
    let has_room = room::allows_thread(threads.len(), native_stack_size(stack_size));
    threads.extend(has_room.then_some(thread));
    drop(threads);
    if !has_room {
        destroy(thread);
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    thread.bind(object);
    let run = move || {
        begin(thread, stack_size);
        body(thread);
        detach(thread);
    };
    start(name, stack_size, run).inspect_err(|_| {
        thread.unbind(Status::New);
        unlist(t, thread);
        destroy(thread);
    })
}

/// Runs `body` on the thread of a `java.lang.Thread`, if that is alive. `body` must not reach a safepoint.
pub fn with_thread<R>(object: Obj, body: impl FnOnce(&Thread) -> R) -> Option<R> {
    let _guard = LOOKUPS.read();
    let address: i64 = arch::volatile_load(|| object.get(&known::THREAD_EETOP));
    // SAFETY: the field is cleared before `destroy`, which waits for the guard.
    unsafe { (address as *const Thread).as_ref() }.map(body)
}

impl Thread {
    /// Makes `object` this thread's `java.lang.Thread`, alive and runnable.
    pub fn bind(&self, object: Handle) {
        self.object.set(object.obj());
        self.current.set(object.obj());
        arch::volatile_store(|| {
            // SAFETY: `unbind` clears it before the thread is destroyed.
            unsafe { object.obj().set_vm_word(&known::THREAD_EETOP, self.address() as i64) };
            self.set_status(Status::Runnable);
        });
    }

    /// Makes this thread's `java.lang.Thread` no longer alive. Whoever notices also sees all that the thread has
    /// done (JLS 17.4.4).
    pub fn unbind(&self, status: Status) {
        let object = self.object.get();
        if !object.is_null() {
            arch::volatile_store(|| {
                self.set_status(status);
                // SAFETY: zero names no thread.
                unsafe { object.set_vm_word(&known::THREAD_EETOP, 0i64) };
            });
        }
    }
}
