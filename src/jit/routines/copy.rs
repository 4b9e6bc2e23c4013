//! `System.arraycopy`.

use super::arrays::Argument;
use super::{Routine, routine};
use crate::jit::ir::Alias;
use bromo_runtime::jdk::array_copy::{move_primitives, try_copy};
use bromo_runtime::object::{Kind, layout};

pub static COPY_ANY: Routine = routine!(copy(source, from, target, to, length), writes Some(Alias::Any));
/// For when one of the arrays is known to hold references.
pub static COPY_REFERENCES: Routine =
    routine!(copy(source, from, target, to, length), writes Some(Alias::Element(Kind::Reference)));

/// Takes two arrays of this kind, each with an offset among its elements, and a size. All are checked, and in bytes.
/// The size is at most `LONGEST_COPY`.
pub fn move_bytes(kind: Kind) -> &'static Routine {
    const fn of(kind: Kind) -> Routine {
        let address: fn() -> usize = match kind {
            Byte => || move_checked::<true> as *const () as usize,
            _ => || move_checked::<false> as *const () as usize,
        };
        Routine { name: "move_bytes", address, writes: Some(Alias::Element(kind)), may_decline: false }
    }
    use Kind::*;
    static BY_KIND: [Routine; 8] = [of(Byte), of(Byte), of(Char), of(Short), of(Int), of(Long), of(Float), of(Double)];
    &BY_KIND[kind as usize]
}

extern "C" fn move_checked<const BYTES: bool>(
    source: usize,
    from: usize,
    target: usize,
    to: usize,
    size: usize,
) -> i64 {
    let (from, to) = (source + layout::ELEMENTS + from, target + layout::ELEMENTS + to);
    // SAFETY: the caller has checked that both ranges lie within their arrays.
    unsafe { move_primitives(if BYTES { Kind::Byte } else { Kind::Long }, from, to, size) };
    0
}

/// Declines even if it has copied some elements: then the arrays do not overlap, so the library may copy them again.
fn copy(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    try_copy(source.object()?, from, target.object()?, to, length).ok().map(|()| 0)
}
