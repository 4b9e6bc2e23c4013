//! ChaCha20's key stream. Release 17 asks for one block at a time, which its own code makes as quickly.

use super::arrays::{Argument, cells, elements, part};
use super::transfer::{Transfer, read, write};
use super::{StandIn, elements_of, routine};
use bromo_runtime::object::Kind::Byte;
use chacha20::cipher::{KeyIvInit, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, R20};

const CHACHA: &str = "com/sun/crypto/provider/ChaCha20Cipher";

pub static STAND_INS: &[StandIn] = &[
    (CHACHA, "implChaCha20Block", "([I[B)I", routine!(key_stream(state, stream), writes elements_of(Byte))),
    (CHACHA, "xor", "([BI[BI[BII)V", routine!(apply_stream(a, b, c, d, e, f, g), writes elements_of(Byte))),
];

const BLOCK: usize = 64;
/// As many as the crate makes side by side. More would be wasted on short messages.
const BLOCKS: usize = 4;

/// Gives how many bytes it has made.
fn key_stream(state: Argument, stream: Argument) -> Option<i64> {
    let state: [u32; 16] = elements(&state)?.try_into().ok()?;
    let (counter, bytes) = (state[12], state.map(u32::to_le_bytes));
    let mut core =
        ChaChaCore::<R20, Ietf>::new_from_slices(bytes[4..12].as_flattened(), bytes[13..].as_flattened()).ok()?;
    core.set_block_pos(counter);
    // The library's counter wraps around.
    let count = if counter.checked_add(BLOCKS as u32).is_some() { BLOCKS } else { 1 };
    let mut blocks = [[0; BLOCK].into(); BLOCKS];
    core.write_keystream_blocks(&mut blocks[..count]);
    let stream = cells(&stream)?.get(..count * BLOCK)?;
    blocks.iter().zip(stream.as_chunks::<BLOCK>().0).for_each(|(block, target)| write(block, target));
    Some(stream.len() as i64)
}

fn apply_stream(
    stream: Argument,
    at: i32,
    input: Argument,
    from: i32,
    output: Argument,
    to: i32,
    length: i32,
) -> Option<i64> {
    let stream = part(cells(&stream)?, at, length).filter(|_| stream != output)?;
    let transfer = Transfer::new((&input, from), (&output, to), length)?;
    let mut room = [0; BLOCKS * BLOCK];
    let room = room.get_mut(..stream.len())?;
    read(stream, room);
    transfer.xor(room);
    Some(0)
}
