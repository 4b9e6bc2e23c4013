//! `libjvm.so`, which `--make-home` copies into a home. It is the `bromo` library, linked as a shared object.
//!
//! Cargo installs only executables, so this is declared as one, and `link/build.rs` changes how it is linked. It must hold
//! no code of its own, since the compiler would make that for an executable.

#![no_main]

use bromo as _;
