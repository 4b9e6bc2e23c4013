//! The inner loops of `BigInteger`.
//!
//! The library keeps a number in 32-bit words, the most significant first. Multiplying copies them to 64-bit
//! limbs, the least significant first, which takes a quarter as many multiplications.

use super::arrays::{Argument, cells, part};
use super::strips::STRIP;
use super::{StandIn, elements_of, routine};
use bromo_runtime::object::Kind::Int;
use smallvec::{SmallVec, smallvec};
use std::cell::Cell;

const BIG: &str = "java/math/BigInteger";

pub static STAND_INS: &[StandIn] = &[
    (BIG, "implMultiplyToLen", "([II[II[I)[I", routine!(multiply(x, m, y, n, product), writes elements_of(Int))),
    (BIG, "implSquareToLen", "([II[II)[I", routine!(square(x, length, product, size), writes elements_of(Int))),
    (BIG, "implMontgomeryMultiply", "([I[I[IIJ[I)[I", routine!(montgomery(a, b, c, d, e, f), writes elements_of(Int))),
    (BIG, "implMontgomerySquare", "([I[IIJ[I)[I", routine!(montgomery_square(a, b, c, d, e), writes elements_of(Int))),
    (BIG, "shiftLeftImplWorker", "([I[IIII)V", routine!(shift_left(a, b, c, d, e), writes elements_of(Int))),
    (BIG, "shiftRightImplWorker", "([I[IIII)V", routine!(shift_right(a, b, c, d, e), writes elements_of(Int))),
    (
        "java/math/MutableBigInteger",
        "mulsub",
        "([I[IIII)I",
        routine!(take_multiple(a, b, c, d, e, f), writes elements_of(Int)),
    ),
];

type Word = Cell<u32>;
type Words = [Word];
/// Holds, without allocating, the products that the library does not first split up.
type Limbs = SmallVec<[u64; 128]>;

/// The first `length` words of an array. Numbers that would hold up a pause are left to the library, whose loops poll.
fn words(array: &Argument, length: i32) -> Option<&Words> {
    part(cells(array)?, 0, length).filter(|words| words.len() <= STRIP)
}

#[inline(always)]
fn join([high, low]: &[Word; 2]) -> u64 {
    u64::from(high.get()) << 32 | u64::from(low.get())
}

#[inline(always)]
fn split(limb: u64, [high, low]: &[Word; 2]) {
    high.set((limb >> 32) as u32);
    low.set(limb as u32);
}

#[inline(always)]
fn read(words: &Words, limbs: &mut [u64]) {
    let (odd, pairs) = words.as_rchunks();
    limbs.iter_mut().zip(pairs.iter().rev()).for_each(|(limb, pair)| *limb = join(pair));
    limbs[pairs.len()..].iter_mut().zip(odd).for_each(|(limb, word)| *limb = word.get().into());
}

/// Drops what does not fit.
#[inline(always)]
fn write(limbs: &[u64], words: &Words) {
    let (odd, pairs) = words.as_rchunks();
    limbs.iter().zip(pairs.iter().rev()).for_each(|(&limb, pair)| split(limb, pair));
    limbs[pairs.len()..].iter().zip(odd).for_each(|(&limb, word)| word.set(limb as u32));
}

/// Adds `number * factor` to the start of `sum`, and gives the carry out of that part.
#[inline(always)]
fn add_multiple(sum: &mut [u64], number: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(number).fold(0, |carry, (limb, &digit)| {
        let high;
        (*limb, high) = digit.carrying_mul_add(factor, *limb, carry);
        high
    })
}

/// `product` is zero, and as long as both factors together.
fn multiply_limbs(x: &[u64], y: &[u64], product: &mut [u64]) {
    let (short, long) = if x.len() < y.len() { (x, y) } else { (y, x) };
    for (row, &factor) in short.iter().enumerate() {
        product[row + long.len()] = add_multiple(&mut product[row..], long, factor);
    }
}

/// Takes each product of two different limbs once, doubles their sum, and adds the limbs' own squares.
fn square_limbs(x: &[u64], product: &mut [u64]) {
    for (row, &factor) in x.iter().enumerate() {
        product[row + x.len()] = add_multiple(&mut product[2 * row + 1..], &x[row + 1..], factor);
    }
    let (mut shifted_out, mut carry) = (0, false);
    for ([low, high], &limb) in product.as_chunks_mut().0.iter_mut().zip(x) {
        let (cross, sum) = (u128::from(*high) << 64 | u128::from(*low), u128::from(limb).pow(2));
        let (sum, next_carry) = sum.carrying_add(cross << 1 | shifted_out, carry);
        (*low, *high, shifted_out, carry) = (sum as u64, (sum >> 64) as u64, cross >> 127, next_carry);
    }
}

/// Gives `finish` the product of `x` and `y`, or the square of `x`, and `spare` more limbs.
#[inline(always)]
fn with_product(
    x: &Words,
    y: Option<&Words>,
    spare: usize,
    finish: impl FnOnce(&mut [u64], &mut [u64]),
) -> Option<i64> {
    let [x_length, y_length] = [x, y.unwrap_or(x)].map(|words| words.len().div_ceil(2));
    if x_length * y_length > STRIP {
        return None;
    }
    let mut room: Limbs = smallvec![0; 2 * (x_length + y_length) + spare];
    let (x_limbs, rest) = room.split_at_mut(x_length);
    let (y_limbs, rest) = rest.split_at_mut(y_length);
    let (product, spare) = rest.split_at_mut(x_length + y_length);
    read(x, x_limbs);
    match y {
        Some(y) => {
            read(y, y_limbs);
            multiply_limbs(x_limbs, y_limbs, product);
        }
        None => square_limbs(x_limbs, product),
    }
    finish(product, spare);
    Some(0)
}

fn multiply(x: Argument, x_length: i32, y: Argument, y_length: i32, result: Argument) -> Option<i64> {
    let result = words(&result, x_length.checked_add(y_length)?)?;
    with_product(words(&x, x_length)?, Some(words(&y, y_length)?), 0, |product, _| write(product, result))
}

fn square(x: Argument, length: i32, result: Argument, result_length: i32) -> Option<i64> {
    let (x, result) = (words(&x, length)?, words(&result, result_length)?);
    (result.len() == 2 * x.len()).then(|| with_product(x, None, 0, |product, _| write(product, result)))?
}

fn montgomery_square(x: Argument, modulus: Argument, length: i32, inverse: u64, result: Argument) -> Option<i64> {
    montgomery(x.object().map(Argument::of)?, x, modulus, length, inverse, result)
}

/// `x * y / 2^(32 * length)` modulo an odd number, where `inverse * modulus` is -1 modulo 2^64.
fn montgomery(x: Argument, y: Argument, modulus: Argument, length: i32, inverse: u64, result: Argument) -> Option<i64> {
    let y = if y == x { None } else { Some(words(&y, length)?) };
    let (x, modulus_words, result) = (words(&x, length)?, words(&modulus, length)?, words(&result, length)?);
    let count = Some(x.len() / 2).filter(|count| count * 2 == x.len())?;
    with_product(x, y, count, |product, modulus| {
        read(modulus_words, modulus);
        // Each row adds the multiple of the modulus that clears one more low limb.
        let mut overflow = false;
        for row in 0..count {
            let factor = product[row].wrapping_mul(inverse);
            let carry = add_multiple(&mut product[row..], modulus, factor);
            (product[row + count], overflow) = product[row + count].carrying_add(carry, overflow);
        }
        // With factors below the modulus, what remains is below twice the modulus.
        let remains = &mut product[count..];
        if overflow || remains.iter().rev().ge(modulus.iter().rev()) {
            let mut borrow = false;
            remains.iter_mut().zip(&*modulus).for_each(|(limb, &it)| (*limb, borrow) = limb.borrowing_sub(it, borrow));
        }
        write(remains, result);
    })
}

/// One step of long division: takes `divisor * digit` from the words after `offset`, and gives the borrow.
fn take_multiple(
    _this: Argument,
    rest: Argument,
    divisor: Argument,
    digit: u32,
    length: i32,
    offset: i32,
) -> Option<i64> {
    let (odd_rest, rest) = part(cells::<u32>(&rest)?, offset.checked_add(1)?, length)?.as_rchunks();
    let (odd_divisor, divisor) = words(&divisor, length)?.as_rchunks();
    let mut borrow = rest.iter().rev().zip(divisor.iter().rev()).fold(0, |borrow, (pair, divisor)| {
        let (low, high) = join(divisor).carrying_mul(digit.into(), borrow);
        let (difference, is_short) = join(pair).overflowing_sub(low);
        split(difference, pair);
        high + u64::from(is_short)
    });
    if let ([word], [divisor]) = (odd_rest, odd_divisor) {
        let taken = u64::from(divisor.get()) * u64::from(digit) + borrow;
        let (difference, is_short) = word.get().overflowing_sub(taken as u32);
        word.set(difference);
        borrow = (taken >> 32) + u64::from(is_short);
    }
    Some(borrow as i64)
}

/// Pairs each of `count` words of `new` with the two neighbouring words of `old` that it is made of.
#[inline(always)]
fn shift_rows<'a>(
    new: &'a Argument,
    start: i32,
    old: &'a Argument,
    count: i32,
) -> Option<impl DoubleEndedIterator<Item = (&'a Word, (&'a Word, &'a Word))>> {
    let (new, old) = (part(cells(new)?, start, count)?, words(old, count.checked_add(1)?)?);
    Some(new.iter().zip(old.iter().zip(&old[1..])))
}

// The library shifts in place too, so each shift runs in the direction that reads a word before it is written.
fn shift_left(new: Argument, old: Argument, start: i32, bits: u32, count: i32) -> Option<i64> {
    for (word, (high, low)) in shift_rows(&new, start, &old, count)? {
        word.set(high.get().wrapping_shl(bits) | low.get().wrapping_shr(bits.wrapping_neg()));
    }
    Some(0)
}

fn shift_right(new: Argument, old: Argument, start: i32, bits: u32, count: i32) -> Option<i64> {
    for (word, (high, low)) in shift_rows(&new, start, &old, count).filter(|_| start <= 1)?.rev() {
        word.set(low.get().wrapping_shr(bits) | high.get().wrapping_shl(bits.wrapping_neg()));
    }
    Some(0)
}
