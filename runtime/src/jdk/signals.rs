//! Operating system signals. A handler only notes the signal; the process's first thread, which has
//! nothing else to do, passes it on to Java.

use super::{attach, commands, threads};
use crate::jni::Natives;
use crate::object::{Handle, JResult, Value, string_text};
use crate::thread::{Thread, futex};
use crate::{class, options};
use libc::{SIG_DFL, SIG_IGN, c_int, sighandler_t};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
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

/// By signal number, how many are still to be passed on.
static RECEIVED: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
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

/// Returns the handler that was there, or `SIG_ERR`.
fn install(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: all zeros is an empty `sigaction`. The handler is a default, one of those above, which ignore the
    // further arguments, or one that was installed before, which like the crash report's may need them.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART);
        if libc::sigaction(signal, &action, &mut previous) == 0 { previous.sa_sigaction } else { libc::SIG_ERR }
    }
}

pub fn install_own_handlers() {
    // With these caught, a write to a closed pipe or beyond a size limit fails with an `IOException`.
    install(libc::SIGPIPE, address_of(disregard));
    install(libc::SIGXFSZ, address_of(disregard));
    if options::get().handle_signals {
        install(libc::SIGQUIT, address_of(note));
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
    if is_reserved || (ends_the_vm && !options::get().handle_signals) {
        return Ok(REFUSED.into());
    }
    let previous = install(signal, if wanted == JAVA_HANDLER { address_of(note) } else { wanted as sighandler_t });
    // Whoever started the process, `nohup` for one, meant it to survive that signal.
    if ends_the_vm && previous == SIG_IGN {
        install(signal, SIG_IGN);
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
