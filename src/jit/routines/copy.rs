//! `System.arraycopy`.

use super::arrays::object;
use super::{Routine, routine};
use crate::jit::ir::Alias;
use bromo_runtime::heap;
use bromo_runtime::object::{Kind, layout};

pub static COPY_ANY: Routine = routine!(copy(source, from, target, to, length), writes Some(Alias::Any));
/// For when one of the arrays is known to hold references.
pub static COPY_REFERENCES: Routine =
    routine!(copy(source, from, target, to, length), writes Some(Alias::Element(Kind::Reference)));

/// Takes two arrays of this kind, each with an offset among its elements, and a size. All are checked, and in bytes.
pub fn move_bytes(kind: Kind) -> &'static Routine {
    const fn of(kind: Kind) -> Routine {
        let address = || move_checked_bytes as *const () as usize;
        Routine { name: "move_bytes", address, writes: Some(Alias::Element(kind)), may_decline: false }
    }
    use Kind::*;
    static BY_KIND: [Routine; 8] = [of(Byte), of(Byte), of(Char), of(Short), of(Int), of(Long), of(Float), of(Double)];
    &BY_KIND[kind as usize]
}

extern "C" fn move_checked_bytes(source: usize, from: usize, target: usize, to: usize, size: usize) -> i64 {
    let (from, to) = ((source + layout::ELEMENTS + from) as *const u8, (target + layout::ELEMENTS + to) as *mut u8);
    // SAFETY: the caller has checked that both ranges lie within their arrays.
    unsafe { std::ptr::copy(from, to, size) };
    0
}

fn copy(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    let (source, target) = (object(source)?, object(target)?);
    let [from, to, length] = [usize::try_from(from).ok()?, usize::try_from(to).ok()?, usize::try_from(length).ok()?];
    let (given, wanted) = (source.class(), target.class());
    let (kind, shift) = (given.element, given.element.shift());
    if kind == Kind::Void || kind != wanted.element || from + length > source.length() || to + length > target.length()
    {
        return None;
    }
    let Some(component) = wanted.component.filter(|_| kind == Kind::Reference) else {
        return Some(move_checked_bytes(
            source.address(),
            from << shift,
            target.address(),
            to << shift,
            length << shift,
        ));
    };
    let offset = |index: usize| layout::ELEMENTS + (index << shift);
    if given == wanted || given.is_subtype_of(wanted) {
        heap::copy_references(source, offset(from), target, offset(to), length);
        return Some(0);
    }
    // Arrays of different classes cannot overlap, so the library may do again what is copied before a misfit.
    for index in 0..length {
        let element = source.get_ref(offset(from + index));
        if !element.is_null() && !element.class().is_subtype_of(component) {
            return None;
        }
        target.set_ref(offset(to + index), element);
    }
    Some(0)
}
