//! The verifier never panics, and what it accepts becomes register code that keeps the promises which the
//! interpreter and the collector rely on without checking.
#![no_main]

use bromo_runtime::classfile::{Access, ClassFile, Kind, Member, ParseOptions, descriptor};
use bromo_runtime::code::{self, Operation, Pc, RegisterCode, Source};
use bromo_runtime::verify::{self, Hierarchy, LoadFailed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ParseOptions { check: true, strict_names: false, max_major: 69, preview: true };
    let Ok(file) = ClassFile::parse(bytes, options) else { return };
    if verify::verify(&file, &mut Lenient).is_ok() {
        file.methods.iter().for_each(|method| translate(&file, method));
    }
});

/// Every class extends every other, so that as much code as possible is accepted.
struct Lenient;

impl Hierarchy for Lenient {
    fn own_name(&self) -> &'static str {
        "Fuzzed"
    }

    fn extends(&self, _: &str) -> bool {
        true
    }

    fn is_interface(&mut self, _: &str) -> Result<bool, LoadFailed> {
        Ok(false)
    }

    fn is_subclass(&mut self, _: &str, _: &str) -> Result<bool, LoadFailed> {
        Ok(true)
    }

    fn common_superclass(&mut self, _: &str, _: &str) -> Result<&'static str, LoadFailed> {
        Ok("java/lang/Object")
    }

    fn is_foreign_protected(&mut self, _: &str, _: &str, _: &str) -> bool {
        false
    }
}

fn translate(file: &ClassFile, method: &Member) {
    let Some(code) = method.code() else { return };
    let (signature, is_static) = (method.descriptor(&file.pool), method.access.contains(Access::STATIC));
    let receiver = (!is_static).then_some(Kind::Reference);
    let parameters: Vec<_> = receiver.into_iter().chain(descriptor::parameters(signature).map(Kind::of)).collect();
    let source = Source {
        is_probed: false,
        class: file.name(),
        name: method.name(&file.pool),
        descriptor: signature,
        pool: &file.pool,
        code,
        parameters: &parameters,
        result: Kind::of(descriptor::result(signature)),
        is_static,
        is_synchronized: method.access.contains(Access::SYNCHRONIZED),
        is_trusted: false,
        is_traced: false,
        may_finalize: true,
    };
    if let Ok(registers) = code::translate(&source) {
        (0..registers.instructions.len() as Pc).for_each(|pc| check_instruction(&registers, pc));
        let middle = registers.note(registers.instructions.len() as Pc / 2).bci;
        verify::null_message(file, method, middle.into());
    }
}

fn check_instruction(code: &RegisterCode, pc: Pc) {
    use Operation::*;
    let operation = code.operation(pc);
    code.for_each_successor(pc, |next| assert!((next as usize) < code.instructions.len(), "{pc} leaves the code"));
    operation.for_each_input(|register| assert!(usize::from(register) < code.register_count, "{pc} leaves the frame"));
    if let Throw(object)
    | MonitorEnter(object)
    | MonitorExit(object)
    | ArrayLength(object)
    | CheckCast(object)
    | InstanceOf(object)
    | Load { array: object, .. }
    | Store { array: object, .. }
    | GetField { object, .. }
    | PutField { object, .. } = operation
    {
        assert!(code.references_before(pc).contains(object), "{pc} follows a register that the collector ignores");
    }
}
