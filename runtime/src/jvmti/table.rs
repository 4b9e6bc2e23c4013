//! The `jvmtiEnv` function table.

use super::{AREAS, Error, Outcome};
use std::ffi::c_void;
use std::sync::LazyLock;

/// A function's number in the specification, and its address.
pub(super) type Function = (usize, *const c_void);

/// `functions![133 => get_phase, ..]`
macro_rules! functions {
    ($($number:literal => $function:expr),* $(,)?) => { &[$(($number, $function as *const std::ffi::c_void)),*] };
}
pub(super) use functions;

/// As in release 25.
const LENGTH: usize = 156;

pub(super) static TABLE: LazyLock<[usize; LENGTH]> = LazyLock::new(|| {
    let mut table = [missing as *const c_void as usize; LENGTH];
    for &(number, function) in AREAS.iter().copied().flatten() {
        table[number - 1] = function as usize;
    }
    table
});

extern "C" fn missing() -> Outcome {
    Err(Error::NOT_AVAILABLE)
}

#[test]
fn no_number_has_two_functions() {
    let mut numbers: Vec<_> = AREAS.iter().copied().flatten().map(|function| function.0).collect();
    numbers.sort();
    assert!(numbers.windows(2).all(|pair| pair[0] < pair[1]), "{numbers:?}");
}
