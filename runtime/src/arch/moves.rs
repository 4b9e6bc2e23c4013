//! Copying and filling memory such that a racing thread sees each element either old or new. `memmove` and `memset`
//! promise no such thing, and do use instructions that move single bytes.
//!
//! No function is told the elements' size. Each access is as wide as the range allows, and lies a multiple of its
//! width from the range's start, from its end, or from an aligned address. So if the range consists of aligned
//! elements, each access covers whole ones, and a vector instruction tears only between those.

use super::Vector;

/// Volatile accesses to it are single instructions, which the optimiser cannot turn back into `memmove`.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Where the new contents come from.
trait Source: Copy {
    /// Every offset that is read is a multiple of this.
    const GRAIN: usize = 1;

    /// # Safety
    /// The source has these bytes, and any bits are a valid `T`.
    unsafe fn read<T: Copy>(self, offset: usize) -> T;
}

#[derive(Clone, Copy)]
struct Memory(usize);

/// Memory in which each element of `SIZE` bytes is the wrong way round.
#[derive(Clone, Copy)]
struct Swapped<const SIZE: usize>(usize);

#[derive(Clone, Copy)]
struct Repeated(u8);

impl Source for Memory {
    #[inline(always)]
    unsafe fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { ((self.0 + offset) as *const Unaligned<T>).read_volatile() }.0
    }
}

impl<const SIZE: usize> Source for Swapped<SIZE> {
    const GRAIN: usize = SIZE;

    #[inline(always)]
    unsafe fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe {
            let mut value: T = Memory(self.0).read(offset);
            let bytes = std::slice::from_raw_parts_mut((&raw mut value).cast::<u8>(), size_of::<T>());
            bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
            value
        }
    }
}

impl Source for Repeated {
    #[inline(always)]
    unsafe fn read<T: Copy>(self, _: usize) -> T {
        let mut value = std::mem::MaybeUninit::<T>::uninit();
        // SAFETY: the caller's promise that any bits will do.
        unsafe {
            value.as_mut_ptr().write_bytes(self.0, 1);
            value.assume_init()
        }
    }
}

/// # Safety
/// Both ranges are valid. They may overlap.
#[inline(always)]
pub unsafe fn move_elements(from: usize, to: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe { transfer(Memory(from), to, size, must_run_backward(from, to, size)) }
}

/// As [`move_elements`], reversing the bytes of each element.
///
/// # Safety
/// The same, and `size` is a multiple of `element_size`, which is 2, 4 or 8.
pub unsafe fn move_swapped(from: usize, to: usize, size: usize, element_size: usize) {
    let is_backward = must_run_backward(from, to, size);
    // SAFETY: the caller's promise.
    unsafe {
        match element_size {
            2 => transfer(Swapped::<2>(from), to, size, is_backward),
            4 => transfer(Swapped::<4>(from), to, size, is_backward),
            _ => transfer(Swapped::<8>(from), to, size, is_backward),
        }
    }
}

/// # Safety
/// The range is valid.
#[inline(always)]
pub unsafe fn fill_elements(to: usize, size: usize, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { transfer(Repeated(byte), to, size, false) }
}

/// Whether copying from the start would overwrite what it has yet to read.
#[inline(always)]
pub fn must_run_backward(from: usize, to: usize, size: usize) -> bool {
    to.wrapping_sub(from) < size
}

/// Reads a `T` at each offset, and only then writes them all.
macro_rules! pieces {
    ($type:ty, $source:expr, $to:expr, $($name:ident = $offset:expr),+ $(; $meanwhile:block)?) => {{
        $(let $name = ($offset, $source.read::<$type>($offset));)+
        $($meanwhile)?
        $((($to + $name.0) as *mut Unaligned<$type>).write_volatile(Unaligned($name.1));)+
    }};
}

/// # Safety
/// The source and the target have `size` bytes. The same goes for the functions below.
#[inline(always)]
unsafe fn transfer(source: impl Source, to: usize, size: usize, is_backward: bool) {
    // SAFETY: each access lies within `size`.
    unsafe {
        match size {
            16..=32 => pieces!(Vector, source, to, first = 0, last = size - 16),
            33..=64 => pieces!(Vector, source, to, a = 0, b = 16, c = size - 32, d = size - 16),
            65.. => transfer_long(source, to, size, is_backward),
            8.. => pieces!(u64, source, to, first = 0, last = size - 8),
            4.. => pieces!(u32, source, to, first = 0, last = size - 4),
            2.. => pieces!(u16, source, to, first = 0, last = size - 2),
            1 => pieces!(u8, source, to, only = 0),
            0 => {}
        }
    }
}

#[inline(always)]
unsafe fn transfer_long(source: impl Source, to: usize, size: usize, is_backward: bool) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        unsafe fn wide(source: impl Source, to: usize, size: usize, is_backward: bool) {
            // SAFETY: the caller's promise.
            unsafe { transfer_vectors::<std::arch::x86_64::__m256i, _>(source, to, size, is_backward) }
        }
        // SAFETY: the caller's promise, and the processor has these instructions.
        return unsafe { wide(source, to, size, is_backward) };
    }
    #[inline(never)]
    unsafe fn narrow(source: impl Source, to: usize, size: usize, is_backward: bool) {
        // SAFETY: the caller's promise.
        unsafe { transfer_vectors::<Vector, _>(source, to, size, is_backward) }
    }
    // SAFETY: the caller's promise.
    unsafe { narrow(source, to, size, is_backward) }
}

/// For at least one `V`. The loops write to aligned addresses, and the ends that they miss are read beforehand.
#[inline(always)]
unsafe fn transfer_vectors<V: Copy, S: Source>(source: S, to: usize, size: usize, is_backward: bool) {
    let (one, four) = (size_of::<V>(), 4 * size_of::<V>());
    let excess = |address: usize| address % one / S::GRAIN * S::GRAIN;
    // SAFETY: each access lies within `size`.
    unsafe {
        if size <= 2 * one {
            pieces!(V, source, to, first = 0, last = size - one);
        } else if size <= four {
            pieces!(V, source, to, a = 0, b = one, c = size - 2 * one, d = size - one);
        } else if is_backward {
            pieces!(V, source, to, a = 0, b = one, c = 2 * one, d = 3 * one, last = size - one; {
                let mut at = size - excess(to + size);
                while at > four {
                    at -= four;
                    pieces!(V, source, to, d = at + 3 * one, c = at + 2 * one, b = at + one, a = at);
                }
            });
        } else {
            let end = size - four;
            pieces!(V, source, to, first = 0, a = end, b = end + one, c = end + 2 * one, d = end + 3 * one; {
                let mut at = one - excess(to);
                while at < end {
                    pieces!(V, source, to, a = at, b = at + one, c = at + 2 * one, d = at + 3 * one);
                    at += four;
                }
            });
        }
    }
}

#[test]
fn every_size_and_overlap_gives_what_a_plain_copy_does() {
    let original: Vec<u8> = (0..700u32).map(|index| (index * 37 + index / 256) as u8).collect();
    let places = (0..70).chain([131, 350]).flat_map(|place| [(33, place), (place, 33)]);
    for (size, (from, to)) in (0..330).flat_map(|size| places.clone().map(move |place| (size, place))) {
        let check = |mut expected: Vec<u8>, adjust: &dyn Fn(&mut [u8]), run: &dyn Fn(usize)| {
            let mut actual = original.clone();
            run(actual.as_mut_ptr() as usize);
            adjust(&mut expected[to..to + size]);
            assert!(actual == expected, "{size} bytes from {from} to {to}");
        };
        let mut copied = original.clone();
        copied.copy_within(from..from + size, to);
        // SAFETY: the ranges lie within the vector.
        unsafe {
            check(copied.clone(), &|_| {}, &|base| move_elements(base + from, base + to, size));
            check(copied.clone(), &|_| {}, &|base| match size {
                ..16 => move_elements(base + from, base + to, size),
                _ => transfer_vectors::<Vector, _>(Memory(base + from), base + to, size, to > from),
            });
            check(copied.clone(), &|target| target.fill(9), &|base| fill_elements(base + to, size, 9));
            for element in [2, 4, 8].into_iter().filter(|element| size % element == 0) {
                let swap = |target: &mut [u8]| target.chunks_mut(element).for_each(<[u8]>::reverse);
                check(copied.clone(), &swap, &|base| move_swapped(base + from, base + to, size, element));
            }
        }
    }
}
