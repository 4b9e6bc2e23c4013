//! Bromo's virtual machine without its compiler: classes, heap, threads, interpreter and the JDK's
//! native interface.
//!
//! **This crate is internal.** It serves the `bromo` executable alone, and its interface changes in
//! any release.
//!
//! Each module below imports only those listed before it. The few calls upward go through [`hooks`].

pub mod saved;

pub mod options;

pub mod release;

pub mod log;

pub mod console;

mod recent;

pub mod arch;

pub mod classfile;

pub mod verify;

pub mod code;

pub mod object;

pub mod heap;

pub mod thread;

pub mod class;

pub mod interpreter;

pub mod jni;

pub mod jdk;

pub mod hooks;
