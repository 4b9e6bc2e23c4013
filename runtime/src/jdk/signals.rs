//! Operating system signals. A handler only notes the signal; the process's first thread, which has
//! nothing else to do, passes it on to Java.

use super::{attach, commands, threads};
use crate::jni::Natives;
use crate::object::{Handle, JResult, Value, string_text};
use crate::thread::{Thread, futex};
use crate::{class, host, options};
use libc::{SIG_DFL, SIG_IGN, c_int, sighandler_t};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

const SIGNAL: &str = "jdk/internal/misc/Signal";

pub const NATIVES: &[Natives] =
    &[Natives { class: SIGNAL, methods: &[("findSignal0", "", find), ("handle0", "", handle), ("raise0", "", raise)] }];

macro_rules! signal_names {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

const NAMES: &[(&str, c_int)] = signal_names!(
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH
    SIGIO SIGPOLL SIGPWR SIGSYS
);

/// How `Signal.handle0` spells the handler that calls Java, and a refusal.
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;

const SIGNAL_COUNT: usize = 65;

/// By signal number, how many are still to be passed on.
static RECEIVED: [AtomicU32; SIGNAL_COUNT] = [const { AtomicU32::new(0) }; SIGNAL_COUNT];
/// A futex word that changes with every signal: a lock or a channel is not safe in a handler.
static WAKE_UPS: AtomicU32 = AtomicU32::new(0);

extern "C" fn note(signal: c_int) {
    RECEIVED[signal as usize].fetch_add(1, SeqCst);
    WAKE_UPS.fetch_add(1, SeqCst);
    futex::wake_one(&WAKE_UPS);
}

/// Unlike `SIG_IGN`, this is not inherited by child processes.
extern "C" fn disregard(_: c_int) {}

fn address_of(handler: extern "C" fn(c_int)) -> sighandler_t {
    handler as sighandler_t
}

/// What a host did with each signal before the VM first took it.
static INHERITED: [OnceLock<libc::sigaction>; SIGNAL_COUNT] = [const { OnceLock::new() }; SIGNAL_COUNT];
/// Until the boot has ended, the signals that a host handles stay the host's. A program may then ask for them.
static SPARES_HOST: AtomicBool = AtomicBool::new(true);

/// Sets the action, if one is given. Gives the one that was there; none for a signal that cannot have that.
///
/// # Safety
/// The action's handler takes the arguments that its flags promise.
unsafe fn exchange(signal: c_int, action: Option<&libc::sigaction>) -> Option<libc::sigaction> {
    // SAFETY: all zeros is an empty `sigaction`, and the caller's promise.
    unsafe {
        let mut previous = std::mem::zeroed();
        (libc::sigaction(signal, action.map_or(std::ptr::null(), |it| it), &mut previous) == 0).then_some(previous)
    }
}

/// Returns the handler that was there, or `SIG_ERR`.
///
/// # Safety
/// The handler is a default, takes the three arguments of `SA_SIGINFO`, or ignores the further ones.
pub unsafe fn install(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: all zeros is an empty `sigaction`, and the caller's promise.
    let previous = unsafe {
        let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        exchange(signal, Some(&libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..std::mem::zeroed() }))
    };
    let Some(previous) = previous else { return libc::SIG_ERR };
    INHERITED.get(signal as usize).filter(|_| host::get().is_some()).inspect(|first| _ = first.set(previous));
    previous.sa_sigaction
}

fn current_handler(signal: c_int) -> sighandler_t {
    // SAFETY: nothing is set.
    unsafe { exchange(signal, None) }.map_or(SIG_DFL, |action| action.sa_sigaction)
}

/// Whether the program that has embedded the VM handles or ignores this signal, and is to go on doing so.
fn is_hosts(signal: c_int) -> bool {
    host::get().is_some() && SPARES_HOST.load(SeqCst) && current_handler(signal) != SIG_DFL
}

pub fn let_program_take_hosts_signals() {
    SPARES_HOST.store(false, SeqCst);
}

pub fn hears_quit() -> bool {
    options::get().handle_signals && (host::get().is_none() || current_handler(libc::SIGQUIT) == address_of(note))
}

/// Calls the handler that the host had for this signal, and says whether it had one. For a signal's handler.
pub fn pass_to_host(signal: c_int, details: &libc::siginfo_t, context: &libc::ucontext_t) -> bool {
    let inherited = INHERITED[signal as usize].get();
    let Some(action) = inherited.filter(|action| ![SIG_DFL, SIG_IGN].contains(&action.sa_sigaction)) else {
        return false;
    };
    // SAFETY: the host installed it. One that takes only the signal ignores the other two registers.
    unsafe {
        if action.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, SIG_DFL);
        }
        let handler: extern "C" fn(c_int, &libc::siginfo_t, &libc::ucontext_t) =
            std::mem::transmute(action.sa_sigaction);
        handler(signal, details, context);
    }
    true
}

/// The VM has ended and its host lives on, so nobody is left to pass signals to Java.
pub fn hand_back() {
    for (signal, inherited) in (0..).zip(&INHERITED) {
        if inherited.get().is_some() && [address_of(note), address_of(disregard)].contains(&current_handler(signal)) {
            // SAFETY: the process had this action before.
            unsafe { exchange(signal, inherited.get()) };
        }
    }
}

pub fn install_own_handlers() {
    // With these caught, a write to a closed pipe or beyond a size limit fails with an `IOException`.
    let own = [(libc::SIGPIPE, address_of(disregard)), (libc::SIGXFSZ, address_of(disregard))];
    let quit = options::get().handle_signals.then_some((libc::SIGQUIT, address_of(note)));
    for (signal, handler) in own.into_iter().chain(quit).filter(|&(signal, _)| !is_hosts(signal)) {
        // SAFETY: both handlers take only the signal.
        unsafe { install(signal, handler) };
    }
}

pub fn unblock_own() {
    if options::get().handle_signals {
        unblock(&[libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGQUIT]);
    }
}

/// A process inherits its parent's blocked signals. This frees some, for this thread and those that it starts.
pub fn unblock(signals: &[c_int]) {
    // SAFETY: all zeros is an empty set, and the calls touch nothing else.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

pub fn name(signal: c_int) -> &'static str {
    NAMES.iter().find(|&&(_, number)| number == signal).map_or("signal", |&(name, _)| name)
}

fn find(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let wanted = string_text(args[0].handle());
    let mut names = NAMES.iter().chain(&[("SIGCLD", libc::SIGCHLD)]);
    let found = names.find(|(name, _)| name.strip_prefix("SIG") == Some(&wanted));
    Ok(found.map_or(-1, |&(_, number)| number).into())
}

fn handle(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (signal, wanted) = (args[0].int(), args[1].long());
    let ends_the_vm = matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGTERM);
    let is_reserved = matches!(signal, libc::SIGQUIT | libc::SIGSEGV | libc::SIGILL | libc::SIGFPE);
    if is_reserved || (ends_the_vm && !options::get().handle_signals) || is_hosts(signal) {
        return Ok(REFUSED.into());
    }
    // SAFETY: the library passes a default, or a handler that an earlier call gave it.
    let previous =
        unsafe { install(signal, if wanted == JAVA_HANDLER { address_of(note) } else { wanted as sighandler_t }) };
    // Whoever started the process, `nohup` for one, meant it to survive that signal.
    if ends_the_vm && previous == SIG_IGN {
        // SAFETY: that is a default.
        unsafe { install(signal, SIG_IGN) };
    }
    Ok(Value::Long(match previous {
        _ if previous == address_of(note) => JAVA_HANDLER,
        _ if previous == address_of(disregard) => SIG_DFL as i64,
        _ => previous as i64,
    }))
}

fn raise(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(args[0].int()) };
    Ok(Value::Void)
}

/// Its thread joins the VM only when the first signal for Java comes.
#[derive(Default)]
pub struct Dispatcher {
    attached: Option<&'static Thread>,
    seen: u32,
}

impl Dispatcher {
    /// Waits for signals, or for so long, and passes them on.
    pub fn dispatch(&mut self, wait_for_boot: impl Fn(), patience: Option<Duration>) {
        futex::wait(&WAKE_UPS, self.seen, patience);
        self.seen = WAKE_UPS.load(SeqCst);
        for (signal, count) in (0..).zip(&RECEIVED) {
            for _ in 0..count.swap(0, SeqCst) {
                wait_for_boot();
                if signal != libc::SIGQUIT || !attach::answer_signal() {
                    self.pass_on(signal);
                }
            }
        }
    }

    fn pass_on(&mut self, signal: c_int) {
        match self.attached {
            Some(t) => t.leave_native(),
            None => self.attached = threads::attach_current_thread(Some("Signal Dispatcher"), Handle::NULL, true),
        }
        // With no memory left for a `Thread`, the signal does what it would without a handler.
        let Some(t) = self.attached else { super::shutdown::halt(128 + signal) };
        if t.scope(|| deliver(t, signal)).is_err() {
            threads::report_uncaught(t);
        }
        t.enter_native();
    }
}

fn deliver(t: &'static Thread, signal: c_int) -> JResult<()> {
    if signal == libc::SIGQUIT {
        commands::report_on_console(t);
        return Ok(());
    }
    class::call_static(t, class::load_boot(t, SIGNAL)?, "dispatch", "(I)V", &[signal.into()]).map(drop)
}
