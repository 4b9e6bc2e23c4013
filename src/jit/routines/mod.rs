//! Rust functions that compiled code calls in place of loops over arrays.
//!
//! A routine is no safepoint, so no array moves while it runs. It takes each argument as a 64-bit
//! word. If the arguments are not the usual ones it changes nothing and declines, and the library's
//! own code then runs and throws what it should. `strips` says what becomes of long inputs.

mod aes_keys;
mod aes_modes;
mod arrays;
mod authenticators;
mod big_integers;
mod chacha;
mod checksums;
mod classes;
mod copy;
mod digests;
mod fields;
pub mod locks;
mod math;
mod natives;
mod radix64;
pub mod recheck;
mod recode;
mod sorting;
mod strings;
mod strips;
mod transfer;

pub use copy::{COPY_ANY, COPY_REFERENCES, move_bytes};
pub use math::{binary_math, unary_math};
pub use strips::twin_of;

use super::ir::Alias;
pub use super::ir::Routine;
use bromo_runtime::object::{Kind, Method};

pub const DECLINED: i64 = i64::MIN;
/// Every result lies above both of these.
pub const TOO_LONG: i64 = DECLINED + 1;

/// Makes a [`Routine`] of a function from numbers and [`arrays::Argument`]s to `Option<i64>`.
macro_rules! routine {
    ($function:ident($($argument:ident),*), writes $writes:expr) => {{
        unsafe extern "C" fn entry($($argument: u64),*) -> i64 {
            // SAFETY: compiled code passes a reference wherever the function takes one.
            $(let $argument = unsafe { $crate::jit::routines::arrays::FromWord::from_word($argument) };)*
            $function($($argument),*).unwrap_or_else($crate::jit::routines::strips::refusal)
        }
        let address = || entry as *const () as usize;
        $crate::jit::routines::Routine { name: stringify!($function), address, writes: $writes, may_decline: true }
    }};
}
use routine;

const fn elements_of(kind: Kind) -> Option<Alias> {
    Some(Alias::Element(kind))
}

/// A class, a method's name and its descriptor, and what stands in for that method.
type StandIn = (&'static str, &'static str, &'static str, Routine);

pub fn standing_in_for(method: &Method) -> Option<&'static Routine> {
    let wanted = (method.class.name, method.name, method.descriptor);
    let all = [
        strings::STAND_INS,
        recode::STAND_INS,
        big_integers::STAND_INS,
        digests::STAND_INS,
        checksums::STAND_INS,
        aes_modes::STAND_INS,
        chacha::STAND_INS,
        authenticators::STAND_INS,
        radix64::STAND_INS,
        sorting::STAND_INS,
        classes::STAND_INS,
        natives::STAND_INS,
    ];
    all.into_iter().flatten().find(|it| (it.0, it.1, it.2) == wanted).map(|found| &found.3)
}
