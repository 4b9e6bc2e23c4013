//! Cutting work on long arrays into strips, so that no pause waits for more than one of them.

use crate::object::JResult;
use crate::thread::Thread;
use std::ops::Range;

/// Copying this many bytes takes well under a millisecond, even to pages that were never touched.
pub const LONGEST_COPY: usize = 1 << 20;

/// Gives `body` all of `0..count`, at most `longest` at a time. There is a safepoint between each two strips.
#[inline(always)]
pub fn for_each(
    t: &Thread,
    count: usize,
    longest: usize,
    is_backward: bool,
    mut body: impl FnMut(Range<usize>) -> JResult<()>,
) -> JResult<()> {
    let mut done = 0;
    loop {
        let end = count.min(done + longest);
        body(if is_backward { count - end..count - done } else { done..end })?;
        if end == count {
            return Ok(());
        }
        done = end;
        t.poll();
        t.check_lost_pages()?;
    }
}
