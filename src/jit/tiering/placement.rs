//! Where in a cache line a method starts.
//!
//! A processor fetches one line of code in each cycle, so a tight loop that straddles two is slower. Cranelift aligns no
//! loops, but the whole method can start a little later.

use bromo_runtime::object::compiled::CODE_ALIGNMENT;
use cranelift_codegen::CompiledCode;
use std::ops::Range;

/// The constants after the code need this alignment.
const STEP: usize = 16;
/// In bytes. A longer loop is not held up by fetching.
const LONGEST_TIGHT_LOOP: usize = 3 * CODE_ALIGNMENT;

/// How many bytes to leave empty ahead of the code.
pub fn padding(code: &CompiledCode) -> usize {
    let end_of = |start: u32| code.bb_starts.get(code.bb_starts.partition_point(|&it| it <= start)).copied();
    let backward = code.bb_edges.iter().filter(|(from, to)| to <= from);
    let loops = backward.filter_map(|&(from, to)| Some(to as usize..end_of(from)? as usize));
    best_padding(&Vec::from_iter(loops.filter(|bytes| bytes.len() <= LONGEST_TIGHT_LOOP)))
}

fn best_padding(loops: &[Range<usize>]) -> usize {
    // A needless line costs a short loop the most.
    let cost = |padding: usize, bytes: &Range<usize>| {
        let lines = (padding + bytes.end).div_ceil(CODE_ALIGNMENT) - (padding + bytes.start) / CODE_ALIGNMENT;
        lines * LONGEST_TIGHT_LOOP / bytes.len().div_ceil(CODE_ALIGNMENT).max(1)
    };
    let paddings = (0..CODE_ALIGNMENT).step_by(STEP);
    paddings.min_by_key(|&padding| loops.iter().map(|bytes| cost(padding, bytes)).sum::<usize>()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::best_padding;

    #[test]
    fn a_short_loop_comes_to_lie_in_one_line() {
        assert_eq!(best_padding(&[]), 0);
        assert_eq!(best_padding(&[4..40, 70..100]), 0);
        assert_eq!(best_padding(&[50..90, 300..420]), 16);
        assert_eq!(best_padding(&[20..70, 150..180]), 48);
    }
}
