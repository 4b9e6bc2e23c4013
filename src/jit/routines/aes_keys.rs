//! The expanded keys of the library's `AESCrypt` objects.
//!
//! The `aes` crate cannot take the library's round keys, and expanding a key costs as much as several blocks. So each
//! thread keeps its last few.

use super::arrays::{Argument, elements};
use super::fields::Field;
use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherEncBackend, BlockCipherEncClosure};
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, BlockSizeUser, KeyInit, ParBlocks};
use aes::{Aes128, Aes192, Aes256, Block};
use bromo_runtime::object::Obj;
use std::cell::RefCell;

pub const AES_CRYPT: &str = "com/sun/crypto/provider/AESCrypt";
const KEYS_KEPT: usize = 4;

pub enum Aes {
    Short(Box<Aes128>),
    Middle(Box<Aes192>),
    Long(Box<Aes256>),
}

thread_local! {
    /// Youngest last.
    static KEPT: RefCell<Vec<(Vec<u8>, Aes)>> = const { RefCell::new(Vec::new()) };
}

/// Evaluates an expression with the cipher of whichever key length.
macro_rules! with_cipher {
    ($aes:expr, |$cipher:ident| $body:expr) => {
        match $aes {
            Aes::Short($cipher) => $body,
            Aes::Middle($cipher) => $body,
            Aes::Long($cipher) => $body,
        }
    };
}

impl Aes {
    fn new(key: &[u8]) -> Option<Aes> {
        Some(match key.len() {
            16 => Aes::Short(Box::new(Aes128::new_from_slice(key).ok()?)),
            24 => Aes::Middle(Box::new(Aes192::new_from_slice(key).ok()?)),
            _ => Aes::Long(Box::new(Aes256::new_from_slice(key).ok()?)),
        })
    }

    /// `None` unless `cipher` is an `AESCrypt` that has a key.
    #[inline(always)]
    pub fn of<R>(cipher: &Argument, body: impl FnOnce(&Aes) -> R) -> Option<R> {
        static KEY: Field<Obj> = Field::new("lastKey");
        cipher.object().filter(|cipher| cipher.class().name == AES_CRYPT)?;
        let key = KEY.follow(cipher)?;
        let key = elements::<u8>(&key)?;
        KEPT.try_with(|kept| Some(body(find_or_add(&mut kept.borrow_mut(), key)?))).ok()?
    }

    /// Gives `body` a function that encrypts blocks in place. Setting that up costs as much as twenty blocks.
    pub fn encrypting(&self, body: &mut dyn FnMut(Apply)) {
        with_cipher!(self, |cipher| cipher.encrypt_with_backend(Session(body)))
    }

    pub fn decrypting(&self, body: &mut dyn FnMut(Apply)) {
        with_cipher!(self, |cipher| cipher.decrypt_with_backend(Session(body)))
    }

    pub fn encrypt_one(&self, block: &mut Block) {
        with_cipher!(self, |cipher| cipher.encrypt_block(block))
    }

    pub fn decrypt_one(&self, block: &mut Block) {
        with_cipher!(self, |cipher| cipher.decrypt_block(block))
    }
}

pub type Apply<'a> = &'a dyn Fn(&mut [Block]);

struct Session<'a>(&'a mut dyn FnMut(Apply));

impl BlockSizeUser for Session<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Session<'_> {
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        self.0(&|blocks| {
            let (groups, rest) = ParBlocks::<B>::slice_as_chunks_mut(blocks);
            groups.iter_mut().for_each(|group| backend.encrypt_par_blocks_inplace(group));
            rest.iter_mut().for_each(|block| backend.encrypt_block_inplace(block));
        })
    }
}

impl BlockCipherDecClosure for Session<'_> {
    fn call<B: BlockCipherDecBackend<BlockSize = U16>>(self, backend: &B) {
        self.0(&|blocks| {
            let (groups, rest) = ParBlocks::<B>::slice_as_chunks_mut(blocks);
            groups.iter_mut().for_each(|group| backend.decrypt_par_blocks_inplace(group));
            rest.iter_mut().for_each(|block| backend.decrypt_block_inplace(block));
        })
    }
}

fn find_or_add<'a>(kept: &'a mut Vec<(Vec<u8>, Aes)>, key: &[u8]) -> Option<&'a Aes> {
    // With no early exit, the time does not tell where two keys differ.
    let is_same = |other: &[u8]| {
        let words = other.as_chunks().0.iter().zip(key.as_chunks().0);
        other.len() == key.len()
            && words.fold(0, |all, (&a, &b)| all | u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b)) == 0
    };
    if let Some(place) = kept.iter().rposition(|(other, _)| is_same(other)) {
        return Some(&kept[place].1);
    }
    if kept.len() == KEYS_KEPT {
        kept.remove(0);
    }
    kept.push((key.to_vec(), Aes::new(key)?));
    kept.last().map(|(_, aes)| aes)
}
