//! The elementary functions of `java.lang.Math`, and the remainder of doubles.
//!
//! `pxfm` rounds the functions correctly. So each is within half an ulp, is monotonic wherever the true function is, and gives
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

/// Scripting languages keep their integers in doubles, and one division is much quicker than the general way.
#[inline]
pub fn remainder(dividend: f64, divisor: f64) -> f64 {
    // A cast saturates, and the largest long converts back to the double above it.
    let whole = |number: f64| Some(number as i64).filter(|&it| it as f64 == number && it != i64::MAX);
    match (whole(dividend), whole(divisor)) {
        (Some(a), Some(b @ 1..)) => ((a % b) as f64).copysign(dividend),
        _ => dividend % divisor,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_remainder_of_whole_numbers_is_that_of_any_doubles() {
        let powers = [31, 52, 53, 62, 63, 64].map(|exponent| 2f64.powi(exponent));
        let edges = powers.into_iter().flat_map(|it| [it.next_down(), it, it.next_up()]);
        let numbers = edges.chain([0.0, 0.5, 1.0, 3.0, 6.0, 1e9 + 7.0, f64::INFINITY, f64::NAN]);
        let numbers = Vec::from_iter(numbers.flat_map(|it| [it, -it]));
        for (a, b) in numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| (a, b))) {
            let (found, wanted) = (super::remainder(a, b), a % b);
            assert!(found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan(), "{a} % {b} gave {found}");
        }
    }
}
