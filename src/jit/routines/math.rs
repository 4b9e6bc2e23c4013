//! The arithmetic for which a processor has no instruction. It is the interpreter's, so both tiers agree to the bit.

use bromo_runtime::code::{Binary, Unary};

/// The address of a function from `f64` to `f64`.
pub fn unary_math(operation: Unary) -> usize {
    macro_rules! addresses {
        ($($name:ident)*) => {
            match operation {
                $(Unary::$name => {
                    extern "C" fn apply(x: f64) -> f64 {
                        f64::from_bits(Unary::$name.apply(x.to_bits()))
                    }
                    apply as *const () as usize
                })*
                _ => unreachable!("{operation:?} is an instruction"),
            }
        };
    }
    addresses!(Sin Cos Tan Exp Log Log10)
}

pub fn binary_math(operation: Binary) -> usize {
    extern "C" fn float_remainder(a: f32, b: f32) -> f32 {
        f32::from_bits(Binary::FRem.apply(a.to_bits().into(), b.to_bits().into()) as u32)
    }
    extern "C" fn remainder(a: f64, b: f64) -> f64 {
        f64::from_bits(Binary::DRem.apply(a.to_bits(), b.to_bits()))
    }
    extern "C" fn power(a: f64, b: f64) -> f64 {
        f64::from_bits(Binary::Pow.apply(a.to_bits(), b.to_bits()))
    }
    match operation {
        Binary::FRem => float_remainder as *const () as usize,
        Binary::DRem => remainder as *const () as usize,
        _ => power as *const () as usize,
    }
}
