//! The loops beneath `String`.

use super::arrays::elements;
use super::{StandIn, routine};

pub static STAND_INS: &[StandIn] =
    &[("java/lang/StringLatin1", "equals", "([B[B)Z", routine!(equals(a, b), writes None))];

fn equals(a: usize, b: usize) -> Option<i64> {
    Some((elements::<u8>(a)? == elements::<u8>(b)?).into())
}
