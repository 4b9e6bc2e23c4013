//! Java's arithmetic, defined once for the interpreter and for constant folding.

use super::elementary;
use crate::classfile::Kind;

/// A Java value as a register holds it: 32-bit values in the low half, the high half zero.
trait Scalar: Copy {
    const KIND: Kind;
    fn unpack(bits: u64) -> Self;
    fn pack(self) -> u64;
}

macro_rules! scalars {
    ($($type:ty, $kind:ident, $bits:ty;)*) => {$(
        impl Scalar for $type {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn unpack(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }
            #[inline(always)]
            fn pack(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}

scalars! { i32, Int, u32; i64, Long, u64; f32, Float, u32; f64, Double, u64; }

/// Hands the table of arithmetic to a macro. Each row of `binary` and `division` names the
/// instruction with two registers, then the one with a register and a constant.
macro_rules! with_arithmetic {
    ($callback:ident) => {
        $callback! {
            unary {
                INeg |a: i32| -> i32 { a.wrapping_neg() }
                LNeg |a: i64| -> i64 { a.wrapping_neg() }
                FNeg |a: f32| -> f32 { -a }
                DNeg |a: f64| -> f64 { -a }
                I2L |a: i32| -> i64 { a.into() }
                I2F |a: i32| -> f32 { a as f32 }
                I2D |a: i32| -> f64 { a.into() }
                L2I |a: i64| -> i32 { a as i32 }
                L2F |a: i64| -> f32 { a as f32 }
                L2D |a: i64| -> f64 { a as f64 }
                F2I |a: f32| -> i32 { a as i32 }
                F2L |a: f32| -> i64 { a as i64 }
                F2D |a: f32| -> f64 { a.into() }
                D2I |a: f64| -> i32 { a as i32 }
                D2L |a: f64| -> i64 { a as i64 }
                D2F |a: f64| -> f32 { a as f32 }
                I2B |a: i32| -> i32 { (a as i8).into() }
                I2C |a: i32| -> i32 { (a as u16).into() }
                I2S |a: i32| -> i32 { (a as i16).into() }
                // The rest stand for methods of the class library.
                FloatToBits |a: f32| -> i32 { a.to_bits() as i32 }
                BitsToFloat |a: i32| -> f32 { f32::from_bits(a as u32) }
                DoubleToBits |a: f64| -> i64 { a.to_bits() as i64 }
                BitsToDouble |a: i64| -> f64 { f64::from_bits(a as u64) }
                FAbs |a: f32| -> f32 { a.abs() }
                DAbs |a: f64| -> f64 { a.abs() }
                Sqrt |a: f64| -> f64 { a.sqrt() }
                Floor |a: f64| -> f64 { a.floor() }
                Ceil |a: f64| -> f64 { a.ceil() }
                Rint |a: f64| -> f64 { a.round_ties_even() }
                Sin |a: f64| -> f64 { elementary::sin(a) }
                Cos |a: f64| -> f64 { elementary::cos(a) }
                Tan |a: f64| -> f64 { elementary::tan(a) }
                Exp |a: f64| -> f64 { elementary::exp(a) }
                Log |a: f64| -> f64 { elementary::log(a) }
                Log10 |a: f64| -> f64 { elementary::log10(a) }
                IBitCount |a: i32| -> i32 { a.count_ones() as i32 }
                LBitCount |a: i64| -> i32 { a.count_ones() as i32 }
                ILeadingZeros |a: i32| -> i32 { a.leading_zeros() as i32 }
                LLeadingZeros |a: i64| -> i32 { a.leading_zeros() as i32 }
                ITrailingZeros |a: i32| -> i32 { a.trailing_zeros() as i32 }
                LTrailingZeros |a: i64| -> i32 { a.trailing_zeros() as i32 }
                IReverseBytes |a: i32| -> i32 { a.swap_bytes() }
                LReverseBytes |a: i64| -> i64 { a.swap_bytes() }
            }
            binary {
                IAdd IAddImm |a: i32, b: i32| -> i32 { a.wrapping_add(b) }
                ISub ISubImm |a: i32, b: i32| -> i32 { a.wrapping_sub(b) }
                IMul IMulImm |a: i32, b: i32| -> i32 { a.wrapping_mul(b) }
                IAnd IAndImm |a: i32, b: i32| -> i32 { a & b }
                IOr IOrImm |a: i32, b: i32| -> i32 { a | b }
                IXor IXorImm |a: i32, b: i32| -> i32 { a ^ b }
                IShl IShlImm |a: i32, b: i32| -> i32 { a.wrapping_shl(b as u32) }
                IShr IShrImm |a: i32, b: i32| -> i32 { a.wrapping_shr(b as u32) }
                IUshr IUshrImm |a: i32, b: i32| -> i32 { (a as u32).wrapping_shr(b as u32) as i32 }
                LAdd LAddImm |a: i64, b: i64| -> i64 { a.wrapping_add(b) }
                LSub LSubImm |a: i64, b: i64| -> i64 { a.wrapping_sub(b) }
                LMul LMulImm |a: i64, b: i64| -> i64 { a.wrapping_mul(b) }
                LAnd LAndImm |a: i64, b: i64| -> i64 { a & b }
                LOr LOrImm |a: i64, b: i64| -> i64 { a | b }
                LXor LXorImm |a: i64, b: i64| -> i64 { a ^ b }
                LShl LShlImm |a: i64, b: i32| -> i64 { a.wrapping_shl(b as u32) }
                LShr LShrImm |a: i64, b: i32| -> i64 { a.wrapping_shr(b as u32) }
                LUshr LUshrImm |a: i64, b: i32| -> i64 { (a as u64).wrapping_shr(b as u32) as i64 }
                FAdd FAddImm |a: f32, b: f32| -> f32 { a + b }
                FSub FSubImm |a: f32, b: f32| -> f32 { a - b }
                FMul FMulImm |a: f32, b: f32| -> f32 { a * b }
                FDiv FDivImm |a: f32, b: f32| -> f32 { a / b }
                FRem FRemImm |a: f32, b: f32| -> f32 { a % b }
                DAdd DAddImm |a: f64, b: f64| -> f64 { a + b }
                DSub DSubImm |a: f64, b: f64| -> f64 { a - b }
                DMul DMulImm |a: f64, b: f64| -> f64 { a * b }
                DDiv DDivImm |a: f64, b: f64| -> f64 { a / b }
                DRem DRemImm |a: f64, b: f64| -> f64 { elementary::remainder(a, b) }
                LCmp LCmpImm |a: i64, b: i64| -> i32 { a.cmp(&b) as i32 }
                FCmpL FCmpLImm |a: f32, b: f32| -> i32 { a.partial_cmp(&b).map_or(-1, |order| order as i32) }
                FCmpG FCmpGImm |a: f32, b: f32| -> i32 { a.partial_cmp(&b).map_or(1, |order| order as i32) }
                DCmpL DCmpLImm |a: f64, b: f64| -> i32 { a.partial_cmp(&b).map_or(-1, |order| order as i32) }
                DCmpG DCmpGImm |a: f64, b: f64| -> i32 { a.partial_cmp(&b).map_or(1, |order| order as i32) }
                IMin IMinImm |a: i32, b: i32| -> i32 { a.min(b) }
                IMax IMaxImm |a: i32, b: i32| -> i32 { a.max(b) }
                LMin LMinImm |a: i64, b: i64| -> i64 { a.min(b) }
                LMax LMaxImm |a: i64, b: i64| -> i64 { a.max(b) }
                MulHigh MulHighImm |a: i64, b: i64| -> i64 { ((i128::from(a) * i128::from(b)) >> 64) as i64 }
                Pow PowImm |a: f64, b: f64| -> f64 { elementary::pow(a, b) }
            }
            division {
                IDiv IDivImm |a: i32, b: i32| -> i32 { a.wrapping_div(b) }
                IRem IRemImm |a: i32, b: i32| -> i32 { a.wrapping_rem(b) }
                LDiv LDivImm |a: i64, b: i64| -> i64 { a.wrapping_div(b) }
                LRem LRemImm |a: i64, b: i64| -> i64 { a.wrapping_rem(b) }
            }
            // A branch on two ints, on an int and a constant, and on two longs.
            conditions {
                Eq IfEq IfEqImm IfLongEq
                Ne IfNe IfNeImm IfLongNe
                Lt IfLt IfLtImm IfLongLt
                Ge IfGe IfGeImm IfLongGe
                Gt IfGt IfGtImm IfLongGt
                Le IfLe IfLeImm IfLongLe
            }
        }
    };
}
pub(crate) use with_arithmetic;

macro_rules! define {
    (
        unary { $($unary:ident |$u:ident: $input:ty| -> $output:ty $unary_body:block)* }
        binary { $($binary:tt)* } division { $($division:tt)* } conditions { $($conditions:tt)* }
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Unary { $($unary),* }

        impl Unary {
            #[inline(always)]
            pub fn apply(self, operand: u64) -> u64 {
                match self {
                    $(Unary::$unary => { let $u = <$input>::unpack(operand); <$output>::pack($unary_body) })*
                }
            }

            pub fn operand(self) -> Kind {
                match self { $(Unary::$unary => <$input>::KIND),* }
            }

            pub fn result(self) -> Kind {
                match self { $(Unary::$unary => <$output>::KIND),* }
            }
        }

        define! { $($binary)* $($division)* }
    };
    ($($name:ident $immediate:ident |$a:ident: $left:ty, $b:ident: $right:ty| -> $output:ty $body:block)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Binary { $($name),* }

        impl Binary {
            /// A division's `right` must not be zero.
            #[inline(always)]
            pub fn apply(self, left: u64, right: u64) -> u64 {
                match self {
                    $(Binary::$name => {
                        let ($a, $b) = (<$left>::unpack(left), <$right>::unpack(right));
                        <$output>::pack($body)
                    })*
                }
            }

            pub fn result(self) -> Kind {
                match self { $(Binary::$name => <$output>::KIND),* }
            }

            pub fn operands(self) -> [Kind; 2] {
                match self { $(Binary::$name => [<$left>::KIND, <$right>::KIND]),* }
            }

            pub fn right_operand(self) -> Kind {
                self.operands()[1]
            }
        }
    };
}

with_arithmetic!(define);

impl Binary {
    /// Whether a zero on the right throws.
    pub fn is_division(self) -> bool {
        matches!(self, Binary::IDiv | Binary::IRem | Binary::LDiv | Binary::LRem)
    }

    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, IAdd | IMul | IAnd | IOr | IXor | IMin | IMax | LAdd | LMul | LAnd | LOr | LXor | LMin | LMax)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    /// In the order of the `if` bytecodes.
    pub const ALL: [Condition; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Ge, Self::Gt, Self::Le];

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Lt => left < right,
            Self::Ge => left >= right,
            Self::Gt => left > right,
            Self::Le => left <= right,
        }
    }

    pub fn negated(self) -> Condition {
        Self::ALL[self as usize ^ 1]
    }

    /// The condition that holds of the operands in the other order.
    pub fn swapped(self) -> Condition {
        [Self::Eq, Self::Ne, Self::Gt, Self::Le, Self::Lt, Self::Ge][self as usize]
    }
}
