//! Values as `-Xtrace` shows them. That runs no Java code and asks for no identity hash, so the program cannot tell.

use crate::classfile::{Kind, descriptor};
use crate::object::{Class, Field, Obj, TypedField, known, string_start};
use crate::sampling::numbers::Numbers;
use crate::thread::Thread;
use parking_lot::Mutex;

/// A longer string is cut short.
const MOST_CHARACTERS: usize = 40;
/// Of records within records, so many levels show their components, and of each only the first so many.
const RECORD_LEVELS: usize = 2;
const MOST_COMPONENTS: usize = 8;
const BOXES: [&str; 8] = ["Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];

static NUMBERS: Mutex<Numbers> = Mutex::new(Numbers::new());

/// `bits` are those of a live register of this kind. No safepoint.
pub(super) fn value(t: &Thread, kind: Kind, bits: u64) -> String {
    nested(t, kind, bits, RECORD_LEVELS)
}

fn nested(t: &Thread, kind: Kind, bits: u64, levels: usize) -> String {
    match kind {
        Kind::Long => format!("{}L", bits as i64),
        Kind::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Kind::Double => format!("{:?}", f64::from_bits(bits)),
        Kind::Boolean => (bits as u8 != 0).to_string(),
        Kind::Char => char::from_u32(bits as u16 as u32)
            .map_or_else(|| format!("'\\u{:04x}'", bits as u16), |it| format!("{it:?}")),
        // SAFETY: a register that holds a reference on every path is kept up to date, as a field is.
        Kind::Reference => object(t, unsafe { Obj::at(bits as usize) }, levels),
        _ => (bits as i32).to_string(),
    }
}

fn object(t: &Thread, object: Obj, levels: usize) -> String {
    if object.is_null() {
        return "null".into();
    } else if let Some(constant) = enum_constant(object) {
        return constant;
    }
    let (class, number) = (object.class(), NUMBERS.lock().of(t, object));
    let fields = || class.fields().iter().filter(|field| !field.is_static());
    let show = |field: &Field| nested(t, field.kind, object.bits(field), levels.saturating_sub(1));
    if class.is_array() {
        format!("{}#{number}", descriptor::java_name(class.name).replacen("[]", &format!("[{}]", object.length()), 1))
    } else if known::STRING.is(class) {
        format!("{}#{number}", string(object))
    } else if let Some(name) = class.name.strip_prefix("java/lang/").filter(|name| BOXES.contains(name)) {
        format!("{name}({})#{number}", fields().map(show).collect::<String>())
    } else if class.is_record() && levels > 0 {
        let components = fields().take(MOST_COMPONENTS).map(|field| format!("{}={}", field.name, show(field)));
        let rest = fields().nth(MOST_COMPONENTS).map(|_| "...".into());
        format!("{}[{}]#{number}", simple_name(class), components.chain(rest).collect::<Vec<_>>().join(", "))
    } else {
        format!("{class}#{number}")
    }
}

/// `Colour.RED`, which needs no number. A constant has no name until its constructor has run.
fn enum_constant(object: Obj) -> Option<String> {
    let is_enum = |class: &Class| class.name == "java/lang/Enum";
    let class = object.class().ancestry().find(|class| class.superclass.is_some_and(is_enum))?;
    let name = object.get::<Obj>(TypedField::new(class.superclass?.field_named("name")?)?);
    (!name.is_null()).then(|| format!("{}.{}", simple_name(class), string_start(name, MOST_CHARACTERS).escape_debug()))
}

fn simple_name(class: &Class) -> &str {
    class.name.rsplit(['/', '$']).next().unwrap_or_default()
}

fn string(string: Obj) -> String {
    // Its constructor has yet to run.
    if string.get(&known::STRING_VALUE).is_null() {
        return string.class().to_string();
    }
    // Enough to tell whether there is more, even if every character takes two units.
    let text = string_start(string, 2 * MOST_CHARACTERS + 1);
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
