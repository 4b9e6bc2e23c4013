//! The elementary functions of `java.lang.Math`.
//!
//! `pxfm` rounds them correctly. So each is within half an ulp, is monotonic wherever the true function is, and gives
//! the same bits on every machine.

mod power;

pub use pxfm::{f_cos as cos, f_exp as exp, f_log as log, f_log10 as log10, f_sin as sin, f_tan as tan};

#[inline]
pub fn pow(base: f64, exponent: f64) -> f64 {
    // The crate multiplies or takes the root.
    let is_simple = exponent == 2.0 || exponent == 0.5;
    let attempt = || {
        crate::arch::with_fused_multiply_add(
            #[inline(always)]
            || power::attempt(base, exponent),
        )?
    };
    if !is_simple && let Some(power) = attempt() {
        power
    } else if exponent == 0.0 {
        // C makes an exception for a signalling NaN.
        1.0
    } else if !exponent.is_finite() && base.abs() == 1.0 {
        // C says 1.
        f64::NAN
    } else {
        pxfm::f_pow(base, exponent)
    }
}
