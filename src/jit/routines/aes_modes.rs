//! AES: single blocks, and the modes ECB, CBC and CTR. GCM is made of the last and GHASH.

use super::aes_keys::{AES_CRYPT, Aes, Apply};
use super::arrays::{Argument, cells};
use super::fields::Field;
use super::transfer::{Bytes, Transfer, read, write, xor_into};
use super::{StandIn, elements_of, routine, strips};
use crate::jit::ir::Alias;
use aes::Block;
use bromo_runtime::object::Kind::Byte;
use bromo_runtime::object::Obj;
use std::cell::Cell;

const ECB: &str = "com/sun/crypto/provider/ElectronicCodeBook";
const CBC: &str = "com/sun/crypto/provider/CipherBlockChaining";
const CTR: &str = "com/sun/crypto/provider/CounterMode";
const ONE: &str = "([BI[BI)V";
const MANY: &str = "([BII[BI)I";

pub static STAND_INS: &[StandIn] = &[
    (AES_CRYPT, "implEncryptBlock", ONE, routine!(encrypt_block(a, b, c, d, e), writes elements_of(Byte))),
    (AES_CRYPT, "implDecryptBlock", ONE, routine!(decrypt_block(a, b, c, d, e), writes elements_of(Byte))),
    (ECB, "implECBEncrypt", MANY, routine!(encrypt_ecb(a, b, c, d, e, f), writes elements_of(Byte))),
    (ECB, "implECBDecrypt", MANY, routine!(decrypt_ecb(a, b, c, d, e, f), writes elements_of(Byte))),
    (CBC, "implEncrypt", MANY, routine!(encrypt_cbc(a, b, c, d, e, f), writes elements_of(Byte))),
    (CBC, "implDecrypt", MANY, routine!(decrypt_cbc(a, b, c, d, e, f), writes elements_of(Byte))),
    (CTR, "implCrypt", MANY, routine!(crypt_ctr(a, b, c, d, e, f), writes Some(Alias::Any))),
];

const BLOCK: usize = 16;
/// The crate's instructions run side by side on 8, 30 or 64 blocks. This many leave few over with any.
const BATCH: usize = 64;

static CIPHER: Field<Obj> = Field::new("embeddedCipher");

fn block_in(array: &Argument) -> Option<&[Cell<u8>; BLOCK]> {
    cells(array)?.try_into().ok()
}

fn load(bytes: &Bytes) -> Block {
    let mut block = Block::default();
    read(&bytes[..BLOCK], &mut block);
    block
}

#[inline(always)]
fn single(
    cipher: Argument,
    input: (&Argument, i32),
    output: (&Argument, i32),
    apply: fn(&Aes, &mut Block),
) -> Option<i64> {
    let transfer = Transfer::new(input, output, BLOCK as i32)?;
    let mut block = load(transfer.input);
    Aes::of(&cipher, |aes| apply(aes, &mut block))?;
    write(&block, transfer.output);
    Some(0)
}

fn encrypt_block(cipher: Argument, input: Argument, from: i32, output: Argument, to: i32) -> Option<i64> {
    single(cipher, (&input, from), (&output, to), Aes::encrypt_one)
}

fn decrypt_block(cipher: Argument, input: Argument, from: i32, output: Argument, to: i32) -> Option<i64> {
    single(cipher, (&input, from), (&output, to), Aes::decrypt_one)
}

/// A call to one of the modes: the mode's object, then as the library's methods have them.
type Call = (Argument, Argument, i32, i32, Argument, i32);

/// Gives `body` the mode's object and each strip. The length must be a multiple of `unit`, and is the result.
#[inline(always)]
fn in_strips(call: Call, unit: usize, body: impl Fn(&Aes, &Argument, Transfer) -> Option<()>) -> Option<i64> {
    let (mode, input, from, length, output, to) = call;
    let count = usize::try_from(length).ok().filter(|count| count % unit == 0)?;
    strips::fold([mode, input, output], count, length.into(), move |[mode, input, output], strip, result| {
        let transfer = Transfer::new((input, from), (output, to), length)?.part(strip);
        Aes::of(&CIPHER.follow(mode)?, |aes| body(aes, mode, transfer))?.map(|()| result)
    })
}

/// [`Aes::encrypting`] or [`Aes::decrypting`].
type Direction = fn(&Aes, &mut dyn FnMut(Apply));

/// Gives `body` each batch, room for as many blocks as cover it, and the cipher.
#[inline(always)]
fn in_batches(
    aes: &Aes,
    direction: Direction,
    transfer: Transfer,
    mut body: impl FnMut(Transfer, &mut [Block], Apply),
) {
    direction(aes, &mut |apply| {
        let mut room = [Block::default(); BATCH];
        for batch in transfer.chunks(BATCH * BLOCK) {
            body(batch, &mut room[..batch.len().div_ceil(BLOCK)], apply);
        }
    })
}

fn bytes_of(blocks: &mut [Block]) -> &mut [u8] {
    Block::slice_as_flattened_mut(blocks)
}

#[inline(always)]
fn ecb(call: Call, direction: Direction) -> Option<i64> {
    in_strips(call, BLOCK, |aes, _, transfer| {
        in_batches(aes, direction, transfer, |batch, blocks, apply| {
            read(batch.input, bytes_of(blocks));
            apply(blocks);
            write(bytes_of(blocks), batch.output);
        });
        Some(())
    })
}

fn encrypt_ecb(mode: Argument, input: Argument, from: i32, length: i32, output: Argument, to: i32) -> Option<i64> {
    ecb((mode, input, from, length, output, to), Aes::encrypting)
}

fn decrypt_ecb(mode: Argument, input: Argument, from: i32, length: i32, output: Argument, to: i32) -> Option<i64> {
    ecb((mode, input, from, length, output, to), Aes::decrypting)
}

/// The last block of cipher text.
static CHAIN: Field<Obj> = Field::new("r");

fn encrypt_cbc(mode: Argument, input: Argument, from: i32, length: i32, output: Argument, to: i32) -> Option<i64> {
    in_strips((mode, input, from, length, output, to), BLOCK, |aes, mode, transfer| {
        let chain = CHAIN.follow(mode)?;
        let chain = block_in(&chain)?;
        let mut block = load(chain);
        aes.encrypting(&mut |encrypt| {
            let (inputs, outputs) = (transfer.input.as_chunks::<BLOCK>().0, transfer.output.as_chunks::<BLOCK>().0);
            for (input, output) in inputs.iter().zip(outputs) {
                block.0 = std::array::from_fn(|place| block[place] ^ input[place].get());
                encrypt(std::slice::from_mut(&mut block));
                write(&block, output);
            }
        });
        write(&block, chain);
        Some(())
    })
}

fn decrypt_cbc(mode: Argument, input: Argument, from: i32, length: i32, output: Argument, to: i32) -> Option<i64> {
    in_strips((mode, input, from, length, output, to), BLOCK, |aes, mode, transfer| {
        let chain = CHAIN.follow(mode)?;
        let chain = block_in(&chain)?;
        in_batches(aes, Aes::decrypting, transfer, |batch, blocks, decrypt| {
            read(batch.input, bytes_of(blocks));
            let last = blocks[blocks.len() - 1];
            decrypt(blocks);
            xor_into(&mut blocks[0], chain);
            xor_into(bytes_of(&mut blocks[1..]), batch.input);
            write(bytes_of(blocks), batch.output);
            write(&last, chain);
        });
        Some(())
    })
}

/// Between calls, the mode keeps its last block of key stream, and how many of those bytes it has used.
fn crypt_ctr(mode: Argument, input: Argument, from: i32, length: i32, output: Argument, to: i32) -> Option<i64> {
    static COUNTER: Field<Obj> = Field::new("counter");
    static STREAM: Field<Obj> = Field::new("encryptedCounter");
    static USED: Field<i32> = Field::new("used");
    in_strips((mode, input, from, length, output, to), 1, |aes, mode, transfer| {
        let (counter, stream) = (COUNTER.follow(mode)?, STREAM.follow(mode)?);
        let (counter, stream) = (block_in(&counter)?, block_in(&stream)?);
        let used = usize::try_from(USED.get(mode)?).ok().filter(|&used| used <= BLOCK)?;
        let head = transfer.len().min(BLOCK - used);
        transfer.part(0..head).xor(&mut load(stream)[used..]);
        let rest = transfer.part(head..transfer.len());
        if rest.len() == 0 {
            return USED.set(mode, (used + head) as i32);
        }
        let mut next = u128::from_be_bytes(load(counter).0);
        in_batches(aes, Aes::encrypting, rest, |batch, blocks, encrypt| {
            for block in &mut *blocks {
                (block.0, next) = (next.to_be_bytes(), next.wrapping_add(1));
            }
            encrypt(blocks);
            write(&blocks[blocks.len() - 1], stream);
            batch.xor(bytes_of(blocks));
        });
        write(&next.to_be_bytes(), counter);
        USED.set(mode, ((rest.len() - 1) % BLOCK + 1) as i32)
    })
}
