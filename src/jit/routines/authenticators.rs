//! GHASH and Poly1305, the polynomials that authenticate GCM's and ChaCha20's messages.

use super::arrays::{Argument, cells, elements, part};
use super::{StandIn, elements_of, routine, strips};
use bromo_runtime::object::Kind::Long;
use ghash::universal_hash::UniversalHash;
use ghash::{Block, GHash};
use std::cell::Cell;

pub static STAND_INS: &[StandIn] = &[
    (
        "com/sun/crypto/provider/GHASH",
        "processBlocks",
        "([BII[J[J)V",
        routine!(ghash(bytes, from, blocks, state, key), writes elements_of(Long)),
    ),
    (
        "com/sun/crypto/provider/Poly1305",
        "processMultipleBlocks",
        "([BII[J[J)V",
        routine!(poly1305(this, bytes, from, length, sum, key), writes elements_of(Long)),
    ),
];

const BLOCK: usize = 16;

fn ghash(bytes: Argument, from: i32, blocks: i32, state: Argument, key: Argument) -> Option<i64> {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let length = blocks.checked_mul(BLOCK as i32)?;
    strips::fold([bytes, state, key], length.try_into().ok()?, 0, move |[bytes, state, key], strip, _| {
        let blocks = part(elements::<u8>(bytes)?, from, length)?[strip].as_chunks::<BLOCK>().0;
        let Some((&first, rest)) = blocks.split_first() else { return Some(0) };
        let state: &[Cell<u64>; 2] = cells(state)?.try_into().ok()?;
        let mut hash = GHash::new(&join(*elements(key)?.first_chunk()?).to_be_bytes().into());
        // The crate starts from zero, and adding the state to the first block comes to the same.
        hash.update(&[(u128::from_be_bytes(first) ^ join(state.each_ref().map(Cell::get))).to_be_bytes().into()]);
        hash.update(Block::cast_slice_from_core(rest));
        let result = u128::from_be_bytes(hash.finalize().0);
        state[0].set((result >> 64) as u64);
        state[1].set(result as u64);
        Some(0)
    })
}

/// The library keeps a number modulo 2^130 - 5 in five limbs of this many bits, which may be negative.
const LIMB_BITS: usize = 26;
const LIMB_MASK: i64 = (1 << LIMB_BITS) - 1;

/// The low 128 bits of a number, and the rest.
type Wide = (u128, u64);

/// No crate takes up a sum that is under way.
fn poly1305(_this: Argument, bytes: Argument, from: i32, length: i32, sum: Argument, key: Argument) -> Option<i64> {
    /// The specification clears the other bits of a key.
    const KEY_BITS: u128 = 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;
    strips::fold([bytes, sum, key], length.try_into().ok()?, 0, move |[bytes, sum, key], strip, _| {
        let blocks = part(elements::<u8>(bytes)?, from, length)?[strip].as_chunks::<BLOCK>().0;
        if blocks.is_empty() {
            return Some(0);
        }
        let (key, 0) = from_limbs(elements(key)?.try_into().ok()?)? else { return None };
        let key = Some(key).filter(|key| key & !KEY_BITS == 0)?;
        let sum: &[Cell<i64>; 5] = cells(sum)?.try_into().ok()?;
        // Four times the modulus makes the number positive.
        let modulus = [LIMB_MASK - 4, LIMB_MASK, LIMB_MASK, LIMB_MASK, LIMB_MASK];
        let start = from_limbs(std::array::from_fn(|place| sum[place].get().wrapping_add(4 * modulus[place])))?;
        let (low, high) = blocks.iter().fold(start, |sum, &block| add_and_multiply(sum, block, key));
        (0..4).for_each(|place| sum[place].set((low >> (place * LIMB_BITS)) as i64 & LIMB_MASK));
        sum[4].set((low >> (4 * LIMB_BITS)) as i64 | (high as i64) << (128 - 4 * LIMB_BITS));
        Some(0)
    })
}

/// `None` if the number is negative, or far from reduced.
fn from_limbs(limbs: [i64; 5]) -> Option<Wide> {
    let (mut low, mut carry) = (0, 0i64);
    for (place, limb) in limbs[..4].iter().enumerate() {
        let total = limb.wrapping_add(carry);
        (low, carry) = (low | ((total & LIMB_MASK) as u128) << (place * LIMB_BITS), total >> LIMB_BITS);
    }
    let top = u64::try_from(limbs[4].wrapping_add(carry)).ok().filter(|top| top >> (LIMB_BITS + 3) == 0)?;
    Some((low | u128::from(top) << (4 * LIMB_BITS), top >> (128 - 4 * LIMB_BITS)))
}

/// `(sum + block + 2^128) * key`, reduced to a little over 130 bits.
#[inline(always)]
fn add_and_multiply((low, high): Wide, block: [u8; BLOCK], key: u128) -> Wide {
    let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
    let (low, carry) = low.overflowing_add(u128::from_le_bytes(block));
    let (first, second, third) = (low as u64, (low >> 64) as u64, high + u64::from(carry) + 1);
    let (key_low, key_high) = (key as u64, (key >> 64) as u64);
    // 2^130 is 5, and `key_high` is a multiple of 4. So this is `key_high * 2^128`.
    let wrapped = key_high / 4 * 5;
    let bottom = times(first, key_low) + times(second, wrapped);
    let middle = times(first, key_high) + times(second, key_low) + times(third, wrapped) + (bottom >> 64);
    let top = u128::from(third) * u128::from(key_low) + (middle >> 64);
    let (low, carry) = (middle << 64 | u128::from(bottom as u64)).overflowing_add((top >> 2) + (top & !3));
    (low, top as u64 % 4 + u64::from(carry))
}
