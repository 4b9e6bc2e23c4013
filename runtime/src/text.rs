//! Text that is nearly always short and in ASCII, as the names in a class file are.

/// The standard library's test is made for long texts, and looks at a short one byte by byte.
#[inline]
pub fn from_utf8(bytes: &[u8]) -> Option<&str> {
    match bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        true => Some(unsafe { std::str::from_utf8_unchecked(bytes) }),
        false => std::str::from_utf8(bytes).ok(),
    }
}
