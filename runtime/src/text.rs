//! Text that is nearly always short and in ASCII, as the names in a class file are.

const BLOCK: usize = 64;

/// The first `length` bytes, if they are all from 1 to 127. Looking at whole blocks, and ignoring what lies beyond the text,
/// spares the branches that a processor would mispredict for texts of every length.
#[inline]
pub fn ascii_prefix(bytes: &[u8], length: usize) -> Option<&str> {
    let (text, is_plain) = (bytes.get(..length)?, |byte: u8| byte as i8 > 0);
    let is_plain_within_text = |(number, block): (usize, &[u8; BLOCK])| {
        let count = (length - number * BLOCK).min(BLOCK) as i8;
        block.iter().zip(0..).fold(true, |all, (&byte, place)| all & (is_plain(byte) | (place >= count)))
    };
    let is_ascii = match bytes.get(..length.next_multiple_of(BLOCK)) {
        Some(blocks) => blocks.as_chunks().0.iter().enumerate().all(is_plain_within_text),
        None => text.iter().copied().all(is_plain),
    };
    // SAFETY: ASCII is UTF-8.
    is_ascii.then(|| unsafe { str::from_utf8_unchecked(text) })
}

#[test]
fn only_the_texts_own_bytes_count() {
    for length in 0..=150 {
        for (place, odd) in (0..150).flat_map(|place| [(place, 0), (place, 0x80)]) {
            let mut bytes = [b'a'; 150];
            bytes[place] = odd;
            assert_eq!(ascii_prefix(&bytes, length).map(str::len), (place >= length).then_some(length), "{place}");
        }
    }
    assert_eq!(ascii_prefix(b"short", 6), None);
}
