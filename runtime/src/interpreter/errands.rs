//! Linking and running one instruction for compiled code, which has no interpreter frame. [`Errand`] says why.

use super::exceptions::Fault;
use super::machine::class_in;
use super::{calls, entry, link, objects};
use crate::class;
use crate::code::{Op, Operation, Pc};
use crate::hooks::COMPILER;
use crate::object::{CallSite, Code, Errand, Handle, JResult, Kind, Obj, Value, bump};
use crate::thread::Thread;
use smallvec::SmallVec;

/// The compiler hears of an errand after each batch of this many runs.
const BATCH: u32 = 256;

type Inputs = SmallVec<[Value; 8]>;

/// Gives the bits of the instruction's result. A type check's input is not null.
#[inline(never)]
pub(super) fn run(t: &'static Thread, errand: &Errand, kinds: &[Kind], inputs: &[u64]) -> JResult<u64> {
    let (code, pc) = (errand.code, errand.pc);
    // SAFETY: the compiler gives each input's kind, and an instruction's note that of its result.
    let value = |kind, bits| unsafe { t.value(kind, bits) };
    t.scope(|| {
        let inputs: Inputs = kinds.iter().zip(inputs).map(|(&kind, &bits)| value(kind, bits)).collect();
        if !code.instruction(pc).is_linked() {
            t.check_lost_pages()?;
            link::link(t, code, pc)?;
        }
        // Only what succeeds counts, since compiling it again would not speed up the rest. A call that yields does not
        // come back here, so calls count beforehand.
        let is_call = matches!(code.operation(pc), Operation::Invoke(_));
        let count = || bump(&errand.runs).is_multiple_of(BATCH).then(|| report(t));
        is_call.then(count);
        let result = value(code.note(pc).result, execute(t, code, pc, inputs)?);
        (!is_call).then(count);
        Ok(result.bits())
    })
}

#[cold]
fn report(t: &'static Thread) {
    let mut caller = None;
    t.visit_running_code(&mut |code| _ = caller.get_or_insert(code));
    if let Some((compiler, caller)) = COMPILER.get().zip(caller) {
        compiler.ran_errands(t, caller, BATCH);
    }
}

fn execute(t: &'static Thread, code: &'static Code, pc: Pc, inputs: Inputs) -> JResult<u64> {
    let (instruction, from) = (code.instruction(pc), code.edition);
    let field = |entry| from.pool.field(entry).expect("a linked instruction's entry is resolved");
    let made = |object: JResult<Handle>| object.map(|object| Value::Ref(object).bits());
    match code.operation(pc) {
        Operation::GetField { entry, .. } => Ok(objects::get(non_null(t, inputs[0])?, field(entry))),
        Operation::GetStatic { entry } => {
            Ok(objects::get(objects::statics(t, code, pc, field(entry), false)?, field(entry)))
        }
        Operation::PutField { entry, .. } => {
            objects::put(non_null(t, inputs[0])?, field(entry), inputs[1].bits());
            Ok(0)
        }
        Operation::PutStatic { entry, .. } => {
            objects::put(objects::statics(t, code, pc, field(entry), true)?, field(entry), inputs[0].bits());
            Ok(0)
        }
        Operation::Invoke(_) => call(t, code, pc, code.call_site(pc).expect("the call is linked"), inputs),
        Operation::New => made(objects::new_instance(t, instruction)),
        Operation::NewArray { .. } => made(t.new_array(class_in(instruction.high()), inputs[0].int())),
        Operation::NewMultiArray { entry, .. } => {
            let lengths: SmallVec<[i32; 4]> = inputs.iter().map(|length| length.int()).collect();
            made(objects::new_multi_array(t, class::resolve_class(t, from, entry)?, &lengths))
        }
        check @ (Operation::CheckCast(_) | Operation::InstanceOf(_)) => {
            let (from, to) = (inputs[0].handle().class(), class_in(instruction.low()));
            instruction.see_class(from.word());
            match (check, from.is_subtype_of(to)) {
                (Operation::InstanceOf(_), answer) => Ok(answer.into()),
                (_, true) => Ok(inputs[0].bits()),
                (_, false) => Err(Fault::Cast { from, to }.throw(t)),
            }
        }
        // Only a constant is left.
        _ => Ok(code.linked_root(pc).map_or(instruction.data(), |root| root.get().address() as u64)),
    }
}

fn non_null(t: &'static Thread, object: Value) -> JResult<Obj> {
    Some(object.handle().obj()).filter(|object| !object.is_null()).ok_or_else(|| Fault::Null.throw(t))
}

fn call(t: &'static Thread, code: &'static Code, pc: Pc, site: &CallSite, inputs: Inputs) -> JResult<u64> {
    let op = code.instruction(pc).op();
    match op {
        Op::CallDirect | Op::CallSelected | Op::CallWithReceiverAndAppendix => _ = non_null(t, inputs[0])?,
        Op::CallGeneral => calls::initialize_callee(t, code, pc, site)?,
        _ => {}
    }
    let method = match (op == Op::CallSelected).then(|| inputs[0].handle().class()) {
        Some(class) => match site.row_for(class.word()).inspect(|row| row.count()) {
            Some(row) => row.target(),
            None => calls::select_and_cache(t, code, pc, site, class)?,
        },
        None => {
            bump(&site.count);
            site.method
        }
    };
    let appendix = site.appendix.map(|appendix| appendix.get().address() as u64);
    calls::with_words::<12, _>(inputs.len() + usize::from(appendix.is_some()), |arguments| {
        // This also frees the inputs, as the callee may yield.
        let all = inputs.into_iter().map(|input| input.bits()).chain(appendix);
        arguments.iter_mut().zip(all).for_each(|(word, bits)| *word = bits);
        entry::invoke(t, method, arguments)
    })
}
