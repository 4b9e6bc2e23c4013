//! Tests of format checking.

use crate::classfile::opcode::RETURN;
use crate::classfile::testing::{Body, CHECKED, ClassBuilder, mutants};
use crate::classfile::{Access, ClassFile, ParseOptions};

const EMPTY: Body<'_> = Body { code: &[RETURN], handlers: &[], frames: &[] };

/// `expected` is part of the error's class or message, or `accepted`.
#[track_caller]
fn check(major: u16, build: impl FnOnce(&mut ClassBuilder), expected: &str) {
    let mut class = ClassBuilder::new(major);
    build(&mut class);
    let verdict =
        ClassFile::parse(&class.finish(), CHECKED).map_or_else(|error| format!("{error:?}"), |_| "accepted".into());
    assert!(verdict.contains(expected), "{verdict}");
}

#[test]
fn versions() {
    for (major, expected) in [(44, "UnsupportedClassVersion"), (45, "accepted"), (61, "accepted"), (62, "more recent")]
    {
        check(major, |_| (), expected);
    }
}

#[test]
fn flags() {
    check(61, |class| class.access = Access::INTERFACE, "Illegal class modifiers");
    check(49, |class| class.access = Access::INTERFACE, "accepted");
    check(61, |class| class.access = Access::MODULE, "NoClassDefFoundError");
    check(52, |class| class.access = Access::MODULE, "accepted");
    check(61, |class| class.field(Access::FINAL | Access::VOLATILE, "f", "I"), "illegal modifiers");
    check(61, |class| class.method(Access::NATIVE, "m", "()V", EMPTY), "Code attribute despite");
    check(51, |class| class.method(Access::empty(), "<clinit>", "()V", EMPTY), "not static");
    check(50, |class| class.method(Access::NATIVE, "<clinit>", "()V", EMPTY), "accepted");
}

#[test]
fn names_and_descriptors() {
    check(49, |class| class.field(Access::PUBLIC, "a-b", "I"), "accepted");
    check(48, |class| class.field(Access::PUBLIC, "a-b", "I"), "Illegal field name");
    for descriptor in ["V", "L;", "La//b;", "La", "II", "[", &("[".repeat(256) + "I")] {
        check(61, |class| class.field(Access::PUBLIC, "f", descriptor), "illegal signature");
    }
    check(61, |class| class.method(Access::PUBLIC, "<init>", "()I", EMPTY), "illegal signature");
    check(61, |class| class.method(Access::PUBLIC, "m", "(JJ)V", EMPTY), "can't fit");
    check(61, |class| (0..2).for_each(|_| class.field(Access::PUBLIC, "f", "I")), "Duplicate field");
    check(47, |class| _ = class.constant(1, &[0, 2, 0xc1, 0x81]), "accepted");
    check(48, |class| _ = class.constant(1, &[0, 2, 0xc1, 0x81]), "Illegal UTF8");
}

#[test]
fn an_attribute_means_nothing_before_its_version() {
    check(54, |class| class.attribute("NestHost", &[0, 0]), "accepted");
    check(55, |class| class.attribute("NestHost", &[0, 0]), "nest host");
}

#[test]
fn even_unchecked_files_never_panic() {
    let mut class = ClassBuilder::new(61);
    class.member("T", "f", "[Ljava/lang/String;");
    class.method(Access::PUBLIC, "m", "(I)V", EMPTY);
    class.attribute("BootstrapMethods", &[0, 1, 0, 1, 0, 1, 0, 2]);
    class.attribute("RuntimeVisibleAnnotations", &[0, 1, 0, 1, 0, 1, 0, 1, b'[', 0, 1, b's', 0, 1]);
    for bytes in mutants(&class.finish()).take(3000) {
        let Ok(file) = ClassFile::parse(&bytes, ParseOptions { check: false, ..CHECKED }) else { continue };
        (0..=file.pool.len() as u16).for_each(|index| _ = (file.pool.member(index), file.pool.utf8(index)));
        _ = (file.name(), file.bootstrap_method(0), file.attributes.has_annotation(&file.pool, "LA;"));
        file.methods.iter().filter_map(|method| method.code()).for_each(|code| _ = code.line_at(&file.pool, 0));
    }
}
