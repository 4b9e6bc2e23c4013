//! Takes apart field and method descriptors (JVMS 4.3) that are already known to be well formed.

use super::Kind;

/// Of an array (JVMS 4.3.2).
pub const MAX_DIMENSIONS: usize = 255;

/// The field descriptor of each parameter of a method descriptor.
#[inline]
pub fn parameters(descriptor: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = descriptor.get(1..).unwrap_or("");
    std::iter::from_fn(move || {
        let (parameter, tail) = rest.split_at_checked(parameter_length(rest.as_bytes())?)?;
        rest = tail;
        Some(parameter)
    })
}

/// The field descriptor of a method's result, or `V`.
#[inline]
pub fn result(descriptor: &str) -> &str {
    // A class name may hold a parenthesis, so searching for one would not do.
    let parameters: usize = parameters(descriptor).map(str::len).sum();
    descriptor.get(parameters + 2..).unwrap_or("V")
}

/// The slots that a method's parameters take, without any receiver.
pub fn parameter_slots(descriptor: &str) -> usize {
    parameters(descriptor).map(|parameter| Kind::of(parameter).slots()).sum()
}

/// The number of leading `[`.
pub fn dimensions(descriptor: &str) -> usize {
    descriptor.bytes().take_while(|&byte| byte == b'[').count()
}

/// The class that a reference's descriptor names, as the constant pool would spell it.
pub fn class_name(descriptor: &str) -> &str {
    descriptor.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')).unwrap_or(descriptor)
}

/// A field descriptor as Java source spells it: `int[]`, `java.lang.String`.
pub fn java_name(descriptor: &str) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    let name = match Kind::of(element) {
        Kind::Reference => class_name(element).replace('/', "."),
        primitive => primitive.java_name().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

#[inline]
fn parameter_length(text: &[u8]) -> Option<usize> {
    let dimensions = text.iter().position(|&byte| byte != b'[')?;
    match text[dimensions] {
        b')' => None,
        b'L' => Some(text.iter().position(|&byte| byte == b';')? + 1),
        _ => Some(dimensions + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_in_a_class_name_does_not_end_the_parameters() {
        let descriptor = "(J[[ILa)b;)Lc)d;";
        assert_eq!(parameters(descriptor).collect::<Vec<_>>(), ["J", "[[I", "La)b;"]);
        assert_eq!(result(descriptor), "Lc)d;");
        assert_eq!(parameter_slots(descriptor), 4);
    }

    #[test]
    fn java_names() {
        assert_eq!(["[[I", "Ljava/lang/String;", "V"].map(java_name), ["int[][]", "java.lang.String", "void"]);
    }
}
