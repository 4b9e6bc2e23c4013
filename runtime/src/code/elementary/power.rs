//! A first try at `pow`, which takes 0.6 of the time of `pxfm`'s and gives the same bits.
//!
//! It computes `exp(y * log(x))` with a known bound on the error. If both ends of that interval round to one number,
//! that is the correctly rounded power. For about one argument in a hundred they do not, and it gives up.
//!
//! The bound, relative to the result, is `2^-60 + |y| * 2^-68`. The logarithm is within `2^-69`, nearly all of it the
//! series' first missing term, and `y` multiplies that. In the exponential, two sums below `2^-8` are rounded, and the
//! product of one and a table's low part is left out, which makes `3.5 * 2^-62`.

const TABLE_BITS: u32 = 7;
const TABLE_SIZE: usize = 1 << TABLE_BITS;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// A base is split into a power of two and a number from here, just under the root of a half, up to twice this.
const LEAST_REDUCED: u64 = (181.0f64 / 256.0).to_bits();

/// The tables are worked out in integers, with this many bits after the point.
const POINT: u32 = 96;
const ONE: i128 = 1 << POINT;
const LOG_OF_TWO: i128 = fixed_log(2, 1);

/// A number in two parts, which together have more digits than either.
#[derive(Clone, Copy)]
struct Split {
    high: f64,
    low: f64,
}

/// For each range of reduced bases: about the reciprocal of its middle, and the logarithm of that one's reciprocal.
/// The reciprocal has eight bits, so its product with the base, less one, is exact, and is below `2^-7.4`.
static LOGS: [(f64, Split); TABLE_SIZE] = {
    let (mut table, mut index) = ([(0.0, Split { high: 0.0, low: 0.0 }); TABLE_SIZE], 0);
    while index < TABLE_SIZE {
        let middle = f64::from_bits(LEAST_REDUCED + ((2 * index as u64 + 1) << (FRACTION_BITS - TABLE_BITS - 1)));
        let denominator = if middle < 1.0 { 128 } else { 256 };
        let numerator = (denominator as f64 / middle + 0.5) as i128;
        table[index] = (numerator as f64 / denominator as f64, split_coarsely(fixed_log(denominator, numerator)));
        index += 1;
    }
    table
};

/// `2^(index / TABLE_SIZE)`, with the low part as a fraction of the high one.
static POWERS: [Split; TABLE_SIZE] = {
    let (mut table, mut index) = ([Split { high: 0.0, low: 0.0 }; TABLE_SIZE], 0);
    while index < TABLE_SIZE {
        let Split { high, low } = split(fixed_exp(LOG_OF_TWO * index as i128 / TABLE_SIZE as i128));
        table[index] = Split { high, low: low / high };
        index += 1;
    }
    table
};

/// Quick only where `mul_add` is an instruction.
#[inline(always)]
pub fn attempt(x: f64, y: f64) -> Option<f64> {
    const STEP: Split = split(LOG_OF_TWO / TABLE_SIZE as i128);
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f64 = (3u64 << (FRACTION_BITS - 1)) as f64;
    let is_usual = (f64::MIN_POSITIVE..=f64::MAX).contains(&x) && y.abs() <= 1024.0;
    let log = log(x);
    let high = y * log.high;
    if !is_usual || high.abs() > 700.0 {
        return None;
    }
    let low = y.mul_add(log.low, y.mul_add(log.high, -high));

    let rounded = high.mul_add(1.0 / STEP.high, ROUNDER);
    let (steps, bits) = (rounded - ROUNDER, rounded.to_bits());
    let r = steps.mul_add(-STEP.high, high) + steps.mul_add(-STEP.low, low);
    let power = POWERS[bits as usize % TABLE_SIZE];
    let scale = f64::from_bits(power.high.to_bits().wrapping_add(bits >> TABLE_BITS << FRACTION_BITS));
    let square = r * r;
    let last_terms = square.mul_add(1.0 / 720.0, r.mul_add(1.0 / 120.0, 1.0 / 24.0));
    let rest = (square * square).mul_add(last_terms, square.mul_add(r.mul_add(1.0 / 6.0, 0.5), power.low));
    let error = y.abs().mul_add(1.0 / (1u128 << 68) as f64, 1.0 / (1u128 << 60) as f64);
    let (least, most) = (scale.mul_add(r + (rest - error), scale), scale.mul_add(r + (rest + error), scale));
    (least == most).then_some(most)
}

/// Of a positive, normal number. The low part is below `2^-23`.
#[inline(always)]
fn log(x: f64) -> Split {
    const TWO: Split = split_coarsely(LOG_OF_TWO);
    let shifted = x.to_bits().wrapping_sub(LEAST_REDUCED);
    let twos = shifted as i64 >> FRACTION_BITS;
    let reduced = f64::from_bits(x.to_bits().wrapping_sub((twos as u64) << FRACTION_BITS));
    let (reciprocal, entry) = LOGS[(shifted >> (FRACTION_BITS - TABLE_BITS)) as usize % TABLE_SIZE];
    let (twos, r) = (twos as f64, reduced.mul_add(reciprocal, -1.0));
    // The series' first two terms go into the high part, and what that rounds away into the low one.
    let (whole, half) = (twos.mul_add(TWO.high, entry.high), -0.5 * r);
    let (linear, second) = (whole + r, half * r);
    let high = linear + second;
    let lost = (whole - linear + r) + (linear - high + second) + half.mul_add(r, -second);
    let square = r * r;
    let last_terms = square.mul_add(r.mul_add(-1.0 / 8.0, 1.0 / 7.0), r.mul_add(-1.0 / 6.0, 1.0 / 5.0));
    let series = square.mul_add(last_terms, r.mul_add(-1.0 / 4.0, 1.0 / 3.0));
    Split { high, low: (square * r).mul_add(series, lost + twos.mul_add(TWO.low, entry.low)) }
}

const fn split(fixed: i128) -> Split {
    let high = fixed as f64;
    Split { high: high / ONE as f64, low: (fixed - high as i128) as f64 / ONE as f64 }
}

/// The high part has 42 bits after the point, so that a base's exponent times one, plus another, is exact.
const fn split_coarsely(fixed: i128) -> Split {
    let high = fixed >> (POINT - 42) << (POINT - 42);
    Split { high: high as f64 / ONE as f64, low: (fixed - high) as f64 / ONE as f64 }
}

/// Of a fraction, by the series for the inverse hyperbolic tangent.
const fn fixed_log(numerator: i128, denominator: i128) -> i128 {
    let (difference, sum) = (numerator - denominator, numerator + denominator);
    let (mut power, mut total, mut odd) = (2 * ONE * difference / sum, 0, 1);
    while power != 0 {
        (total, power, odd) = (total + power / odd, power * difference * difference / (sum * sum), odd + 2);
    }
    total
}

/// Of a number from zero to one.
const fn fixed_exp(x: i128) -> i128 {
    const HALF: u32 = POINT / 2;
    let (mut term, mut total, mut count) = (ONE, 0, 1);
    while term != 0 {
        let (term_high, term_low, x_high, x_low) = (term >> HALF, term % (1 << HALF), x >> HALF, x % (1 << HALF));
        let product = term_high * x_high + ((term_high * x_low + term_low * x_high) >> HALF);
        (total, term, count) = (total + term, product / count, count + 1);
    }
    total
}

#[test]
fn it_mostly_answers_and_then_rounds_correctly() {
    let mut seed = 1u64;
    let mut fraction = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    };
    const TRIALS: usize = 200_000;
    for (twos, exponent) in [(1.0, 3.0), (0.01, 1000.0), (0.6, 1000.0), (30.0, 30.0), (1020.0, 1.0), (1.0, 1e-12)] {
        let mut answers = 0;
        for _ in 0..TRIALS {
            let (x, y) = (pxfm::f_exp2(twos * fraction()), exponent * fraction());
            answers +=
                attempt(x, y).inspect(|&power| assert_eq!(power, pxfm::f_pow(x, y), "{x:e} to {y:e}")).iter().len();
        }
        assert!(answers > TRIALS * 9 / 10, "{answers} answers for 2^{twos} to {exponent}");
    }
}
