//! `Arrays.sort` of numbers. The library splits a long range, and the parts come here.

use super::arrays::{Argument, cells, part};
use super::{StandIn, elements_of, routine};
use bromo_runtime::object::Kind::{Double, Float, Int, Long};
use bromo_runtime::object::Primitive;
use smallvec::SmallVec;

const SORT: &str = "java/util/DualPivotQuicksort";

pub static STAND_INS: &[StandIn] = &[
    (
        SORT,
        "sort",
        "(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V",
        routine!(sort_ints(a, b, c, d, e), writes elements_of(Int)),
    ),
    (
        SORT,
        "sort",
        "(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V",
        routine!(sort_longs(a, b, c, d, e), writes elements_of(Long)),
    ),
    (
        SORT,
        "sort",
        "(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V",
        routine!(sort_floats(a, b, c, d, e), writes elements_of(Float)),
    ),
    (
        SORT,
        "sort",
        "(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V",
        routine!(sort_doubles(a, b, c, d, e), writes elements_of(Double)),
    ),
];

/// So many take under a millisecond.
const LONGEST: i32 = 1 << 16;
/// With one descent in so many elements, merging the runs is the quickest way.
const LONG_RUN: usize = 256;

/// Sorts a copy, since another thread may write the array meanwhile, and an order that changes may make Rust's sort panic.
/// `key` keeps the order, and `value` undoes it.
#[inline(always)]
fn sort<T: Primitive, K: Ord + Copy>(
    array: Argument,
    from: i32,
    to: i32,
    key: impl Fn(T) -> K,
    value: impl Fn(K) -> T,
) -> Option<i64> {
    let elements = part(cells::<T>(&array)?, from, to.checked_sub(from).filter(|&length| length <= LONGEST)?)?;
    let mut keys: SmallVec<[K; 64]> = elements.iter().map(|element| key(element.get())).collect();
    let descents = keys.windows(2).filter(|pair| pair[0] > pair[1]).count();
    if descents <= keys.len() / LONG_RUN {
        keys.sort()
    } else {
        keys.sort_unstable()
    }
    elements.iter().zip(keys).for_each(|(element, key)| element.set(value(key)));
    Some(0)
}

fn sort_ints(_sorter: Argument, array: Argument, _depth: i32, from: i32, to: i32) -> Option<i64> {
    sort(array, from, to, |int: i32| int, |int| int)
}

fn sort_longs(_sorter: Argument, array: Argument, _depth: i32, from: i32, to: i32) -> Option<i64> {
    sort(array, from, to, |long: i64| long, |long| long)
}

// The library has set NaNs and negative zeros aside. A negative number's bits are in order once all but its sign are flipped.
fn sort_floats(_sorter: Argument, array: Argument, _depth: i32, from: i32, to: i32) -> Option<i64> {
    let flip = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
    sort(array, from, to, |float: f32| flip(float.to_bits() as i32), |key| f32::from_bits(flip(key) as u32))
}

fn sort_doubles(_sorter: Argument, array: Argument, _depth: i32, from: i32, to: i32) -> Option<i64> {
    let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
    sort(array, from, to, |double: f64| flip(double.to_bits() as i64), |key| f64::from_bits(flip(key) as u64))
}
