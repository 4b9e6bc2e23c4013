//! Tests of both algorithms on hand-assembled methods.

use super::{Failure, Hierarchy, LoadFailed, null_message, verify};
use crate::classfile::opcode::*;
use crate::classfile::testing::{Body, CHECKED, ClassBuilder, mutants};
use crate::classfile::{Access, ClassFile};

const OBJECT: &str = "java/lang/Object";

/// `T` and `Sibling` extend `p/Base`, all of whose members are protected. `Absent` cannot be loaded.
struct Family;

impl Family {
    fn ancestry(class: &str) -> Result<Vec<&str>, LoadFailed> {
        match class {
            "Absent" => Err(LoadFailed),
            "T" | "Sibling" => Ok(vec![class, "p/Base", OBJECT]),
            _ => Ok(vec![class, OBJECT]),
        }
    }
}

impl Hierarchy for Family {
    fn own_name(&self) -> &'static str {
        "T"
    }

    fn extends(&self, class: &str) -> bool {
        ["p/Base", OBJECT].contains(&class)
    }

    fn is_interface(&mut self, class: &str) -> Result<bool, LoadFailed> {
        Family::ancestry(class).map(|_| class == "Interface")
    }

    fn common_superclass(&mut self, one: &str, other: &str) -> Result<&'static str, LoadFailed> {
        Ok(if self.is_subclass(one, "p/Base")? && self.is_subclass(other, "p/Base")? { "p/Base" } else { OBJECT })
    }

    fn is_subclass(&mut self, class: &str, ancestor: &str) -> Result<bool, LoadFailed> {
        Ok(Family::ancestry(class)?.contains(&ancestor))
    }

    fn is_foreign_protected(&mut self, class: &str, _: &str, _: &str) -> bool {
        class == "p/Base"
    }
}

/// Where [`class_with`] puts `p/Base`, its field and its constructor in the constant pool.
const BASE: u8 = 4;
const FIELD: u8 = 6;
const CONSTRUCTOR: u8 = 12;

/// A class with one instance method, written as `name(parameters)result`.
fn class_with(major: u16, method: &str, body: Body<'_>) -> Vec<u8> {
    let mut class = ClassBuilder::new(major);
    class.superclass = "p/Base";
    assert_eq!([class.member("p/Base", "f", "I"), class.member("p/Base", "<init>", "()V")], [FIELD, CONSTRUCTOR]);
    let (name, descriptor) = method.split_at(method.find('(').unwrap());
    class.method(Access::PUBLIC, name, descriptor, body);
    class.finish()
}

/// `expected` is part of the failure, or `Ok`.
#[track_caller]
fn check_body(major: u16, method: &str, body: Body<'_>, expected: &str) {
    let bytes = class_with(major, method, body);
    let verdict = format!("{:?}", verify(&ClassFile::parse(&bytes, CHECKED).unwrap(), &mut Family));
    assert!(verdict.contains(expected), "version {major}: {verdict}");
}

#[track_caller]
fn check_old(method: &str, code: &[u8], expected: &str) {
    check_body(49, method, Body { code, ..Body::default() }, expected);
}

/// Both algorithms must agree.
#[track_caller]
fn check(method: &str, code: &[u8], expected: &str) {
    check_old(method, code, expected);
    check_body(61, method, Body { code, ..Body::default() }, expected);
}

#[test]
fn a_message_says_what_and_where() {
    let bytes = class_with(61, "m()I", Body { code: &[FCONST_0, IRETURN], ..Body::default() });
    let message = "Bad type on operand stack: expected int, found float, in T.m()I at bytecode 1 (ireturn)".into();
    let verdict = verify(&ClassFile::parse(&bytes, CHECKED).unwrap(), &mut Family);
    assert_eq!(verdict, Err(Failure::Rejected { class: "java/lang/VerifyError", message }));
}

#[test]
fn wide_values_stay_whole() {
    check("m(J)J", &[LLOAD_1, ICONST_0, DUP_X2, POP, LRETURN], "Ok");
    check("m(J)J", &[LLOAD_1, ICONST_0, DUP_X1], "split");
    check("m(J)J", &[ICONST_0, ISTORE_2, LLOAD_1, LRETURN], "overwritten");
    check("m()V", &[LCONST_0, LSTORE_3, RETURN], "Illegal local");
}

#[test]
fn classes_are_loaded_only_when_names_differ() {
    for method in
        ["m(LAbsent;)LAbsent;", "m(LAbsent;)Ljava/lang/Object;", "m(LAbsent;)LInterface;", "m([[LT;)[[Lp/Base;"]
    {
        check(method, &[ALOAD_1, ARETURN], "Ok");
    }
    check("m(LAbsent;)LT;", &[ALOAD_1, ARETURN], "LoadFailed");
    check("m([I)[Ljava/lang/Object;", &[ALOAD_1, ARETURN], "Bad type");
}

#[test]
fn protected_members_need_a_receiver_of_this_class() {
    let code = [ALOAD_1, GETFIELD, 0, FIELD, IRETURN];
    check("m(LT;)I", &code, "Ok");
    check("m(LSibling;)I", &code, "protected");
    check("m()V", &[NEW, 0, BASE, INVOKESPECIAL, 0, CONSTRUCTOR, RETURN], "protected");
}

#[test]
fn constructors_run_once() {
    let call = [ALOAD_0, INVOKESPECIAL, 0, CONSTRUCTOR];
    check("<init>()V", &[&call[..], &[RETURN]].concat(), "Ok");
    check("<init>()V", &[call, call].concat(), "expected an uninitialized object");
    check("<init>()V", &[RETURN], "must call super");
    let code = &[&call[..], &[RETURN, RETURN]].concat();
    check_body(49, "<init>()V", Body { code, handlers: &[[0, 4, 5, 0]], frames: &[] }, "must call super");
}

#[test]
fn only_old_constructors_may_store_the_unfinished_object() {
    for (major, expected) in [(49, true), (51, false)] {
        let mut class = ClassBuilder::new(major);
        class.field(Access::PUBLIC, "own", "LT;");
        let (field, parent) = (class.member("T", "own", "LT;"), class.member(OBJECT, "<init>", "()V"));
        let code = &[ALOAD_0, ALOAD_0, PUTFIELD, 0, field, ALOAD_0, INVOKESPECIAL, 0, parent, RETURN];
        class.method(Access::PUBLIC, "<init>", "()V", Body { code, ..Body::default() });
        assert_eq!(verify(&ClassFile::parse(&class.finish(), CHECKED).unwrap(), &mut Family).is_ok(), expected);
    }
}

#[test]
fn only_version_50_falls_back_to_inference() {
    let body = Body { code: &[GOTO, 0, 3, RETURN], ..Body::default() };
    check_body(50, "m()V", body, "Ok");
    check_body(51, "m()V", body, "Expecting a stack map frame");
    check_body(51, "m()V", Body { frames: &[&[3]], ..body }, "Ok");
    check_body(50, "m()V", Body { frames: &[&[67, 9]], ..body }, "ClassFormatError");
    check_body(51, "m()V", Body { frames: &[&[249, 0, 3]], ..body }, "ClassFormatError");
    check_body(50, "m()V", Body { frames: &[&[249, 0, 3]], ..body }, "Ok");
}

#[test]
fn a_handler_sees_every_store_in_its_range() {
    let code = &[FCONST_0, FSTORE_1, RETURN, ILOAD_1, POP2, RETURN];

    check_body(49, "m(I)V", Body { code, handlers: &[[0, 2, 3, 0]], frames: &[] }, "Ok");
    check_body(49, "m(I)V", Body { code, handlers: &[[0, 3, 3, 0]], frames: &[] }, "local variable 1");
}

#[test]
fn paths_meet_in_a_common_superclass() {
    let code = [ALOAD_1, IFNULL, 0, 5, ALOAD_2, ASTORE_1, ALOAD_1, ARETURN];
    check_old("m([LT;[LSibling;)[Lp/Base;", &code, "Ok");
    check_old("m([LT;[LSibling;)[LT;", &code, "Bad type");
}

#[test]
fn a_subroutine_keeps_the_types_that_it_does_not_touch() {
    let callers = [JSR, 0, 13, ILOAD_1, I2F, FSTORE_1, JSR, 0, 7, FLOAD_1, FRETURN, NOP, NOP, ASTORE_2];
    check_old("m(I)F", &[&callers[..], &[RET, 2]].concat(), "Ok");
    check_old("m(I)F", &[&callers[..], &[ICONST_0, ISTORE_1, RET, 2]].concat(), "local variable 1");
    check_old("m()V", &[JSR, 0, 5, RET, 2, ASTORE_2, RET, 2], "not running");
    check_old("m()V", &[JSR, 0, 4, RETURN, ASTORE_2, JSR, 255, 255], "Recursive");
}

#[test]
fn damaged_classes_never_panic() {
    let code =
        &[ALOAD_0, GETFIELD, 0, FIELD, IFEQ, 0, 8, LCONST_0, LSTORE_2, JSR, 0, 4, RETURN, ASTORE_1, RET, 1, ATHROW];
    let body = Body { code, handlers: &[[0, 12, 16, 0]], frames: &[&[12], &[255, 0, 0, 0, 1, 7, 0, BASE, 0, 0]] };
    for bytes in mutants(&class_with(50, "m([I)V", body)).take(20_000) {
        let Ok(file) = ClassFile::parse(&bytes, CHECKED) else { continue };
        if verify(&file, &mut Family).is_ok() {
            file.methods.iter().for_each(|method| _ = null_message(&file, method, 1));
        }
    }
}
