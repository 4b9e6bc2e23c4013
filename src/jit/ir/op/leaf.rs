//! Machine code that a pass has assembled itself, and that is placed after the method's own.

/// It is called like a C function with the address of a *block* in the caller's frame, and two longs. The block has its
/// further arguments, where a vector is listed twice to fill two places, and afterwards its results. It has no frame, calls nothing and is no safepoint.
pub struct Leaf {
    pub code: Vec<u8>,
    pub result_bytes: usize,
}

impl Leaf {
    pub fn offset_of_argument(index: usize) -> i32 {
        (index * size_of::<u64>()) as i32
    }
}
