//! The compression functions of message digests.

use super::arrays::{Argument, cells, elements, part};
use super::fields::Field;
use super::{StandIn, elements_of, routine, strips};
use crate::jit::ir::Alias;
use bromo_runtime::object::Kind::{Int, Long};
use bromo_runtime::object::{Obj, Primitive};
use std::cell::Cell;

const MD5: &str = "sun/security/provider/MD5";
const SHA1: &str = "sun/security/provider/SHA";
const SHA2: &str = "sun/security/provider/SHA2";
const SHA5: &str = "sun/security/provider/SHA5";
const SHA3: &str = "sun/security/provider/SHA3";
const COMPRESS: &str = "implCompress0";

pub static STAND_INS: &[StandIn] = &[
    (MD5, COMPRESS, "([BI)V", routine!(md5_block(digest, bytes, from), writes elements_of(Int))),
    (SHA1, COMPRESS, "([BI)V", routine!(sha1_block(digest, bytes, from), writes elements_of(Int))),
    (SHA2, COMPRESS, "([BI)V", routine!(sha256_block(digest, bytes, from), writes elements_of(Int))),
    (SHA5, COMPRESS, "([BI)V", routine!(sha512_block(digest, bytes, from), writes elements_of(Long))),
    (SHA3, COMPRESS, "([BI)V", routine!(sha3_block(digest, bytes, from), writes elements_of(Long))),
    (SHA3, "keccak", "([J)V", routine!(permute(state), writes elements_of(Long))),
    (
        "sun/security/provider/DigestBase",
        "implCompressMultiBlock0",
        "([BII)I",
        routine!(many_blocks(digest, bytes, from, last), writes Some(Alias::Any)),
    ),
];

/// A block counts as this many elements of a strip.
const BLOCK_COST: usize = 256;

static BLOCK_SIZE: Field<i32> = Field::new("blockSize");

/// Mixes whole blocks into a digest's state.
type Mix = fn(&Argument, &[u8]) -> Option<()>;

#[inline(always)]
fn update<T: Primitive, const WORDS: usize>(state: Argument, change: impl FnOnce(&mut [T; WORDS])) -> Option<()> {
    let state: &[Cell<T>; WORDS] = cells(&state)?.try_into().ok()?;
    let mut words = state.each_ref().map(Cell::get);
    change(&mut words);
    state.iter().zip(words).for_each(|(cell, word)| cell.set(word));
    Some(())
}

/// Defines the [`Mix`] of each class, and its routine for one block.
macro_rules! mixes {
    ($($mix:ident, $block:ident, $compress:path;)*) => {$(
        fn $mix(digest: &Argument, blocks: &[u8]) -> Option<()> {
            static STATE: Field<Obj> = Field::new("state");
            update(STATE.follow(digest)?, |words| $compress(words, blocks.as_chunks().0))
        }

        fn $block(digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
            one_block($mix, digest, bytes, from)
        }
    )*};
}

mixes! {
    md5, md5_block, md5::block_api::compress;
    sha1, sha1_block, sha1::block_api::compress;
    sha256, sha256_block, sha2::block_api::compress256;
    sha512, sha512_block, sha2::block_api::compress512;
}

fn sha3(digest: &Argument, blocks: &[u8]) -> Option<()> {
    static STATE: Field<Obj> = Field::new("state");
    let size = BLOCK_SIZE.get(digest).filter(|&size| size > 0)?;
    update(STATE.follow(digest)?, |lanes: &mut [u64; 25]| {
        keccak::Keccak::new().with_f1600(|permute| {
            for block in blocks.chunks_exact(size as usize) {
                lanes.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &bytes)| *lane ^= u64::from_le_bytes(bytes));
                permute(lanes);
            }
        })
    })
}

fn sha3_block(digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
    one_block(sha3, digest, bytes, from)
}

fn permute(state: Argument) -> Option<i64> {
    update(state, |lanes| keccak::Keccak::new().with_f1600(|permute| permute(lanes))).map(|()| 0)
}

#[inline(always)]
fn one_block(mix: Mix, digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
    mix(&digest, part(elements(&bytes)?, from, BLOCK_SIZE.get(&digest)?)?).map(|()| 0)
}

/// Mixes in the blocks that start from `from` up to `last`, and gives where the next would.
fn many_blocks(digest: Argument, bytes: Argument, from: i32, last: i32) -> Option<i64> {
    let mix = digest.object()?.class().ancestry().find_map(|class| {
        let mixes: [(_, Mix); 5] = [(MD5, md5), (SHA1, sha1), (SHA2, sha256), (SHA5, sha512), (SHA3, sha3)];
        mixes.into_iter().find(|&(name, _)| name == class.name).map(|(_, mix)| mix)
    })?;
    let size = BLOCK_SIZE.get(&digest).filter(|&size| size > 0)?;
    let count = if last < from { 0 } else { (last.checked_sub(from)? / size).checked_add(1)? };
    let length = count.checked_mul(size)?;
    strips::fold([digest, bytes], count as usize * BLOCK_COST, (), move |[digest, bytes], strip, ()| {
        let [start, end] = [strip.start, strip.end].map(|cost| cost / BLOCK_COST * size as usize);
        mix(digest, &part(elements(bytes)?, from, length)?[start..end])
    })?;
    Some(i64::from(from) + i64::from(length))
}
