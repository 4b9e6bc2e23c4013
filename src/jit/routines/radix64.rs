//! The whole groups of Base64, of three bytes and four letters. The library sees to padding, lines and errors.

use super::arrays::{Argument, cells, elements, part};
use super::recode::count_while;
use super::strips::{self, STRIP};
use super::{StandIn, elements_of, routine};
use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;
use bromo_runtime::object::Kind::Byte;
use std::sync::LazyLock;

pub static STAND_INS: &[StandIn] = &[
    (
        "java/util/Base64$Encoder",
        "encodeBlock",
        "([BII[BIZ)V",
        routine!(encode(a, b, c, d, e, f, g), writes elements_of(Byte)),
    ),
    (
        "java/util/Base64$Decoder",
        "decodeBlock",
        "([BII[BIZZ)I",
        routine!(decode(a, b, c, d, e, f, g, h), writes elements_of(Byte)),
    ),
];

fn engine(is_url: u8) -> &'static Simd {
    static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);
    &ENGINES[usize::from(is_url != 0)]
}

type Ends<'a> = (&'a [u8], &'a mut [u8]);

/// The source between two indices, and all of another array from an index on.
fn ends<'a>(source: &'a Argument, from: i32, end: i32, target: &'a Argument, to: i32) -> Option<Ends<'a>> {
    let input = part(elements(source)?, from, end.checked_sub(from)?).filter(|_| source != target)?;
    let output = cells::<u8>(target)?.get(usize::try_from(to).ok()?..)?;
    // SAFETY: cells may be written, and the routine has no other view of this array.
    Some((input, unsafe { std::slice::from_raw_parts_mut(output.as_ptr().cast_mut().cast(), output.len()) }))
}

fn encode(
    _this: Argument,
    source: Argument,
    from: i32,
    end: i32,
    target: Argument,
    to: i32,
    is_url: u8,
) -> Option<i64> {
    let length = usize::try_from(end.checked_sub(from)?).ok().filter(|length| length % 3 == 0)?;
    strips::fold([source, target], length / 3, 0, move |[source, target], groups, _| {
        let (input, output) = ends(source, from, end, target, to)?;
        let output = output.get_mut(4 * groups.start..4 * groups.end)?;
        engine(is_url).encode_slice(&input[3 * groups.start..3 * groups.end], output).ok().map(|_| 0)
    })
}

/// Stops at the first group with any other byte than a letter, and gives how many bytes it has written. It may stop
/// sooner, since the library calls it again.
#[expect(clippy::too_many_arguments, reason = "they are the library's")]
fn decode(
    _this: Argument,
    source: Argument,
    from: i32,
    end: i32,
    target: Argument,
    to: i32,
    is_url: u8,
    is_mime: u8,
) -> Option<i64> {
    let (input, output) = ends(&source, from, end, &target, to)?;
    let input = &input[..input.len().min(STRIP) / 4 * 4];
    let mut attempt = |letters: usize| {
        let output = output.get_mut(..letters / 4 * 3)?;
        engine(is_url).decode_slice(&input[..letters / 4 * 4], output).ok().map(|count| count as i64)
    };
    // The crate may spoil some output when it fails. Outside MIME, the library then throws.
    let unpadded = input.len() - usize::from(input.ends_with(b"="));
    (is_mime == 0).then(|| attempt(unpadded)).flatten().or_else(|| {
        let [plus, slash] = if is_url != 0 { *b"-_" } else { *b"+/" };
        let is_letter =
            |it: u8| ((it | 32).wrapping_sub(b'a') < 26) | (it.wrapping_sub(b'0') < 10) | (it == plus) | (it == slash);
        attempt(count_while(input, is_letter))
    })
}
