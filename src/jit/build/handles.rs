//! Calls through method handles. Where the handle is a constant, so is the method that it runs.

use super::{Builder, Halt, Outcome, Step};
use crate::jit::ir::Value;
use bromo_runtime::object::{Body, Method, known};

impl Builder {
    /// `invokeBasic` runs the method of its handle's form; the `linkTo` methods run their last argument.
    pub(super) fn call_handle(&mut self, linker: &'static Method, args: &[Value], outcomes: &mut Vec<Outcome>) -> Step {
        let (member, passed) = match (linker.body, args) {
            (Body::LinkToDirect | Body::LinkToSelected, [passed @ .., member]) => (*member, passed),
            _ => {
                let form = self.load_known(args[0], &known::METHOD_HANDLE, &known::METHOD_HANDLE_FORM);
                let entry = |builder: &mut Builder| Some(builder.peek(form)?.get(&known::LAMBDA_FORM_VMENTRY));
                match self.leave(Halt::Unset, |builder| entry(builder).filter(|entry| !entry.is_null())) {
                    Some(entry) => (self.object(entry), args),
                    None => (self.load_known(form, &known::LAMBDA_FORM, &known::LAMBDA_FORM_VMENTRY), args),
                }
            }
        };
        if linker.body != Body::InvokeBasic && linker.name != "linkToStatic" {
            self.null_check(passed[0])?;
        }
        let Some(target) = self.peek(member).map(Method::of_member_name) else {
            if linker.body == Body::LinkToSelected {
                let linker_itself = self.method(linker);
                return self.call_through(linker_itself, linker, args, outcomes);
            }
            let target = self.load_known(member, &known::MEMBER_NAME, &known::MEMBER_NAME_VM_TARGET);
            return self.call_through(target, linker, passed, outcomes);
        };
        match linker.body == Body::LinkToSelected && target.is_dispatched() {
            true => self.call_selected(target, passed, None, outcomes),
            false => self.call(target, passed, None, outcomes),
        }
    }
}
