//! What happens around an `OutOfMemoryError`: heap dumps, the user's commands, and naming the culprit.

use super::{Thread, needs};
use crate::console::{run_commands, say, with_process_id};
use crate::heap;
use crate::object::{Handle, Thrown, known, string_text};
use crate::options::{self, Adjustable};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const HEAP_SPACE: &str = "Java heap space";

impl Thread {
    /// Throws because there is no room for `size` bytes.
    #[cold]
    pub(super) fn heap_exhausted(&self, size: usize) -> Thrown {
        if !options::get().heap.quiet_out_of_memory {
            // Now, while the frames that hold the objects are still there.
            let account = match size > heap::max_memory() / 2 {
                true => format!(
                    "The allocation that failed was of {} MB, in a heap of {} MB.\n",
                    size >> 20,
                    heap::max_memory() >> 20
                ),
                false => String::new(),
            };
            let worth_counting = size <= heap::max_memory();
            self.culprit.replace(Some(if worth_counting { account + &self.account_for_heap() } else { account }));
        }
        self.out_of_memory(HEAP_SPACE)
    }

    /// Throws an `OutOfMemoryError`, after doing what the flags ask for at the first one.
    #[cold]
    pub fn out_of_memory(&self, message: &'static str) -> Thrown {
        static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);
        let options = &options::get().heap;
        if !HAS_HAPPENED.swap(true, Relaxed) {
            let adjustable = options::adjustable();
            if adjustable.dumps_on_out_of_memory {
                say(format_args!("java.lang.OutOfMemoryError: {message}"));
                self.dump_heap_aloud(&dump_path(&adjustable), adjustable.dump_compression, say);
            }
            if let Some(commands) = &options.on_out_of_memory {
                say(format_args!("#\n# java.lang.OutOfMemoryError: {message}"));
                self.blocking(|| run_commands("OnOutOfMemoryError", commands));
            }
            if options.crash_on_out_of_memory {
                say(format_args!("Aborting due to java.lang.OutOfMemoryError: {message}"));
                self.print_culprit(message);
                std::process::abort();
            }
            if options.exit_on_out_of_memory {
                say(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
                self.print_culprit(message);
                (needs().exiting)(3);
                // SAFETY: ends the process at once, as the flag asks.
                unsafe { libc::_exit(3) };
            }
        }
        (needs().throw_out_of_memory)(self.as_static(), message)
    }

    /// An error with another message has nothing to do with the account, which is of one that was caught.
    fn print_culprit(&self, message: &str) {
        if let Some(account) = self.culprit.take().filter(|_| message == HEAP_SPACE) {
            let _ = self.blocking(|| io::stderr().write_all(account.as_bytes()));
        }
    }

    /// Runs `dispatch`, which hands the exception that ends this thread to its handler. If that is an
    /// `OutOfMemoryError`, lends the handler some heap, and then says what filled it.
    pub fn report_uncaught<R>(&self, exception: Handle, dispatch: impl FnOnce() -> R) -> R {
        if !known::OUT_OF_MEMORY_ERROR.is(exception.class()) {
            return dispatch();
        }
        let result = heap::with_spare_room(dispatch);
        let message = self.field(exception, &known::THROWABLE_MESSAGE);
        if !message.is_null() {
            self.print_culprit(&string_text(message));
        }
        result
    }
}

/// `-XX:HeapDumpPath` names the file, or the folder for it.
fn dump_path(options: &Adjustable) -> PathBuf {
    let default_name =
        with_process_id(if options.dump_compression == 0 { "java_pid%p.hprof" } else { "java_pid%p.hprof.gz" });
    match options.dump_path.as_deref().filter(|path| !path.as_os_str().is_empty()) {
        Some(folder) if folder.is_dir() => folder.join(default_name),
        Some(file) => file.to_str().map_or_else(|| file.to_owned(), |file| with_process_id(file).into()),
        None => default_name.into(),
    }
}
