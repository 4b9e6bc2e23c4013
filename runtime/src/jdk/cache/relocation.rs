//! Making a snapshot good for an executable that lies elsewhere than the maker's did.
//!
//! To adjust the arena's pointers would copy most of its pages, in every run. Nor can a search find them: the padding
//! of a value holds whatever lay on the stack, so half an old pointer may share a word with a field. So the arena is
//! left as it is, and what it points to comes back at the maker's addresses. [`crate::saved`] lists those things.

use crate::arch;
use crate::saved::{executable, pages};
use std::fs::File;
use std::io;
use std::ops::Range;

/// The executable's constants, from the start of their first page.
pub fn constants() -> io::Result<&'static [u8]> {
    let constants = executable::constants().ok_or(io::Error::other("the executable's constants are among its code"))?;
    let before = constants.as_ptr().addr() % pages::page_size();
    // SAFETY: a segment is mapped in whole pages.
    Ok(unsafe {
        std::slice::from_raw_parts((constants.as_ptr().addr() - before) as *const u8, before + constants.len())
    })
}

/// How far the executable has moved since a snapshot was made.
#[derive(Clone, Copy)]
pub struct Shift(usize);

impl Shift {
    pub fn since(makers_base: usize) -> Shift {
        Shift(executable::base().wrapping_sub(makers_base))
    }

    fn makers(self, address: usize) -> usize {
        address.wrapping_sub(self.0)
    }

    /// Maps the copy of the constants that is in `part` of the file, and a jump to the interpreter. No method exists yet.
    pub fn stand_in_for_maker(self, file: &File, part: Range<usize>) -> io::Result<()> {
        // As under a debugger, which turns the randomisation off.
        if self.0 == 0 {
            return Ok(());
        }
        let start = self.makers(constants()?.as_ptr().addr());
        pages::map_at(start..start + part.len(), libc::PROT_READ, Some((file, part.start)))?;
        arch::move_interpreter_entry(self.makers(arch::interpreter_entry()))
    }

    /// Gives statics their saved values, but for the pointers that they were declared with, which the loader has set.
    pub fn restore_statics(self, statics: &mut [u8], saved: &[u8]) {
        for (word, saved) in statics.chunks_mut(size_of::<usize>()).zip(saved.chunks(size_of::<usize>())) {
            let declared = word.first_chunk().map(|&word| self.makers(usize::from_ne_bytes(word)).to_ne_bytes());
            if declared.is_none_or(|declared| declared != saved) {
                word.copy_from_slice(saved);
            }
        }
    }
}

#[test]
fn statics_keep_their_declared_pointers_and_take_all_else() {
    let bytes = |words: [usize; 4], last: u8| [words.map(usize::to_ne_bytes).as_flattened(), &[last]].concat();
    let mut statics = bytes([0x9_1230, 0x9_4560, 0, 7], 0);
    Shift(0x4_0000).restore_statics(&mut statics, &bytes([0x5_1230, 0x5000_0010, 0x5_0000, 7], 1));
    assert_eq!(statics, bytes([0x9_1230, 0x5000_0010, 0x5_0000, 7], 1));
}
