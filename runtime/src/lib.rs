//! Bromo's virtual machine without its compiler: classes, heap, threads, interpreter and the JDK's
//! native interface.
//!
//! **This crate is internal.** It serves the `bromo` executable alone, and its interface changes in
//! any release.
//!
//! Each module below imports only those listed before it. One that must call upward declares its `Needs`, which
//! `jdk/wiring.rs` supplies.

/// The standard macro, for values without a destructor only. C may call Java from a thread's own destructors, which
/// run after Rust's. [`thread::Nesting`] is a list that qualifies.
macro_rules! thread_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = const $value:block;)*) => {$(
        const _: () = assert!(!std::mem::needs_drop::<$type>(), "a thread-local must have no destructor");
        std::thread_local!($(#[$doc])* static $name: $type = const $value);
    )*};
}

pub mod saved;

pub mod host;

pub mod options;

pub mod release;

pub mod container;

pub mod log;

pub mod console;

mod recent;

mod text;

pub mod arch;

pub mod classfile;

pub mod verify;

pub mod code;

pub mod object;

pub mod heap;

pub mod thread;

pub mod hooks;

mod strings;

mod lost_pages;

pub mod sampling;

pub mod class;

pub mod interpreter;

pub mod jni;

pub mod jvmti;

pub mod jdk;
