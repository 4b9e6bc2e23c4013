//! Compilations that earlier runs of the program have saved.
//!
//! Each is the [`Tape`] of what the builder was told and, unless it holds a run's data, the machine code. To use one, a run
//! plays the tape to the builder, which takes a small part of a compilation's time. That checks all that the code relies
//! on, and finds this run's classes and objects. If the graph then has the saved digest, the code is right for it. If it
//! has not, the graph is compiled, which still saves the wait for a profile.
//!
//! | File | Job |
//! |---|---|
//! | `image` | Machine code, with a number for each class and method |
//! | `format` | The bytes of a program's file |
//! | `store` | Finding, reading and growing that file |
//! | `bounds` | Keeping it, and the folder, small |
#![forbid(unsafe_code)]

mod bounds;
pub mod format;
mod image;
mod store;

pub use format::Version;
pub use image::{Image, SavedImage};
pub use store::Store;

use super::build::{Tape, Terms};

/// The end of a saved compilation, which is worth reading only once its tape has been found to fit.
#[derive(Clone, Copy)]
pub struct UnreadImage<'a>(&'a [u8]);

pub fn encode(terms: &Terms, tape: &Tape, image: Option<&SavedImage>) -> Option<Vec<u8>> {
    postcard::to_allocvec(&(terms, tape, image)).ok()
}

pub fn decode(bytes: &[u8]) -> Option<(Terms, Tape, UnreadImage<'_>)> {
    let ((terms, tape), rest) = postcard::take_from_bytes(bytes).ok()?;
    Some((terms, tape, UnreadImage(rest)))
}

impl UnreadImage<'_> {
    pub fn read(self) -> Option<SavedImage> {
        postcard::from_bytes(self.0).ok()?
    }
}
