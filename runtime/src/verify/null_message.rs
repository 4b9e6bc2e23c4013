//! The message of a `NullPointerException` that the VM raised (JEP 358): what failed, and what was null.
//!
//! A data-flow analysis finds the instruction that pushed each stack slot. Following those back
//! from the null operand rebuilds the expression, such as `a.b[i]`.

use super::effects::{Action, effect, kind_in_family, local_use, pool_index, shuffle, shuffled_slots};
use crate::classfile::opcode::{self, *};
use crate::classfile::{Access, ClassFile, CodeAttribute, ConstantPool, Kind, Member, descriptor};

/// How many steps of `a.b.c` or `a[0][0]` a message spells out.
const MAX_DETAIL: usize = 5;
/// How deeply the indices in `a[b[c[0]]]` are followed, which bounds the recursion.
const MAX_NESTING: usize = 64;
/// The analysis gives up when it holds this many slots, and the message then has no cause.
const MAX_SLOTS: usize = 1_000_000;

/// `None` if the instruction at `bci` dereferences nothing, as when the program made the exception itself.
pub fn null_message(file: &ClassFile<'_>, method: &Member<'_>, bci: usize) -> Option<String> {
    let code = method.code()?;
    opcode::length(code.bytecode, bci)?;
    let (pool, instruction) = (&file.pool, &code.bytecode[bci..]);
    let action = failed_action(pool, instruction)?;
    let analysis = Analysis { pool, method, code, states: analyse(pool, code, bci) };
    // The null is always the deepest operand.
    let depth = slots(pool, instruction).0 - 1;
    Some(match analysis.expression(bci, depth, MAX_DETAIL, 0) {
        Some(call) if analysis.source(bci, depth).is_some_and(|source| is_call(code.bytecode[source])) => {
            format!("{action} because the return value of \"{call}\" is null")
        }
        Some(expression) => format!("{action} because \"{expression}\" is null"),
        None => action,
    })
}

/// The element, field or method that the instruction at `bci` uses, as Java source. The compiler's account has these.
pub fn used_at(file: &ClassFile<'_>, method: &Member<'_>, bci: usize) -> Option<String> {
    let code = method.code()?;
    opcode::length(code.bytecode, bci)?;
    let (pool, instruction) = (&file.pool, &code.bytecode[bci..]);
    let analysis = Analysis { pool, method, code, states: analyse(pool, code, bci) };
    let operand = |index: usize| {
        let depth = slots(pool, instruction).0 - 1 - index;
        analysis.expression(bci, depth, MAX_DETAIL, 0).unwrap_or("...".into())
    };
    let member = || pool.member(pool_index(instruction));
    Some(match instruction[0] {
        IALOAD..=SALOAD | IASTORE..=SASTORE => format!("{}[{}]", operand(0), operand(1)),
        ARRAYLENGTH => format!("{}.length", operand(0)),
        GETFIELD | PUTFIELD => format!("{}.{}", operand(0), member().name),
        GETSTATIC | PUTSTATIC => format!("{}.{}", class_name(member().class), member().name),
        opcode if is_call(opcode) => method_name(pool, instruction),
        _ => return None,
    })
}

fn failed_action(pool: &ConstantPool<'_>, code: &[u8]) -> Option<String> {
    let element = |first| match kind_in_family(code[0], first) {
        Kind::Byte => "byte/boolean",
        kind => kind.java_name(),
    };
    let name = || pool.member(pool_index(code)).name;
    Some(match code[0] {
        IALOAD..=SALOAD => format!("Cannot load from {} array", element(IALOAD)),
        IASTORE..=SASTORE => format!("Cannot store to {} array", element(IASTORE)),
        ARRAYLENGTH => "Cannot read the array length".into(),
        ATHROW => "Cannot throw exception".into(),
        MONITORENTER => "Cannot enter synchronized block".into(),
        MONITOREXIT => "Cannot exit synchronized block".into(),
        GETFIELD => format!("Cannot read field \"{}\"", name()),
        PUTFIELD => format!("Cannot assign field \"{}\"", name()),
        INVOKEVIRTUAL | INVOKESPECIAL | INVOKEINTERFACE if name() != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, code))
        }
        _ => return None,
    })
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct State {
    /// For each slot, the instruction that pushed it, unless that depends on the path.
    sources: Vec<Option<u16>>,
    /// A bit for each of the first 64 locals that has been stored to, and so may no longer hold its argument.
    written: u64,
}

/// Sweeps over the code until it comes to `goal`.
fn analyse(pool: &ConstantPool<'_>, code: CodeAttribute<'_>, goal: usize) -> Vec<Option<State>> {
    let mut states = vec![None; code.bytecode.len()];
    states[0] = Some(State::default());
    for row in code.handlers() {
        if let Some(state) = states.get_mut(usize::from(row.handler)) {
            state.get_or_insert(State { sources: vec![None], written: 0 });
        }
    }
    let (mut stored_slots, mut reached_more) = (0, true);
    while std::mem::take(&mut reached_more) {
        let mut bci = 0;
        while let Some(length) = opcode::length(code.bytecode, bci) {
            if bci == goal && states[goal].is_some() || stored_slots > MAX_SLOTS {
                return states;
            }
            if let Some(after) = states[bci].clone().and_then(|state| step(pool, code.bytecode, bci, state)) {
                let next = opcode::falls_through(code.bytecode, bci).then_some(bci + length);
                for successor in next.into_iter().chain(opcode::targets(code.bytecode, bci)) {
                    match states.get_mut(successor) {
                        Some(Some(state)) => state.merge(&after),
                        Some(unreached) => {
                            stored_slots += after.sources.len();
                            reached_more = true;
                            *unreached = Some(after.clone());
                        }
                        None => {}
                    }
                }
            }
            bci += length;
        }
    }
    states
}

impl State {
    fn merge(&mut self, other: &State) {
        self.sources
            .iter_mut()
            .zip(&other.sources)
            .filter(|(one, other)| one != other)
            .for_each(|(one, _)| *one = None);
        self.written |= other.written;
    }
}

fn step(pool: &ConstantPool<'_>, code: &[u8], bci: usize, mut state: State) -> Option<State> {
    let code = &code[bci..];
    if let Some(local) = local_use(code).filter(|local| local.action == Action::Store) {
        (local.index..local.index + local.kind.slots())
            .filter(|&index| index < 64)
            .for_each(|index| state.written |= 1 << index);
    }
    if let POP..=SWAP = code[0] {
        let (moved, passed) = shuffled_slots(code[0]);
        state.sources.len().checked_sub(moved + passed)?;
        shuffle(code[0], &mut state.sources);
    } else {
        let (popped, pushed) = slots(pool, code);
        state.sources.truncate(state.sources.len().checked_sub(popped)?);
        state.sources.extend(std::iter::repeat_n(Some(bci as u16), pushed));
    }
    Some(state)
}

/// How many slots an instruction pops and pushes. A cast does neither, so the expression shows through it.
fn slots(pool: &ConstantPool<'_>, code: &[u8]) -> (usize, usize) {
    let signature = || pool.signature(pool_index(code)).1;
    match (code[0], local_use(code)) {
        (_, Some(local)) if local.action == Action::Load => (0, local.kind.slots()),
        (_, Some(local)) if local.action == Action::Store => (local.kind.slots(), 0),
        (LDC | LDC_W, _) => (0, 1),
        (LDC2_W, _) => (0, 2),
        (GETSTATIC | GETFIELD, _) => (usize::from(code[0] == GETFIELD), Kind::of(signature()).slots()),
        (PUTSTATIC | PUTFIELD, _) => (usize::from(code[0] == PUTFIELD) + Kind::of(signature()).slots(), 0),
        (INVOKEVIRTUAL..=INVOKEDYNAMIC, _) => {
            let receiver = usize::from(!matches!(code[0], INVOKESTATIC | INVOKEDYNAMIC));
            (receiver + descriptor::parameter_slots(signature()), Kind::of(descriptor::result(signature())).slots())
        }
        (MULTIANEWARRAY, _) => (code[3].into(), 1),
        (opcode, _) => (effect(opcode).operands.iter().map(|kind| kind.slots()).sum(), effect(opcode).result.slots()),
    }
}

struct Analysis<'a> {
    pool: &'a ConstantPool<'a>,
    method: &'a Member<'a>,
    code: CodeAttribute<'a>,
    states: Vec<Option<State>>,
}

impl Analysis<'_> {
    /// The instruction that pushed the slot `depth` below the top of the stack at `bci`.
    fn source(&self, bci: usize, depth: usize) -> Option<usize> {
        self.states[bci].as_ref()?.sources.iter().rev().nth(depth)?.map(usize::from)
    }

    /// That slot's value as Java source.
    fn expression(&self, bci: usize, depth: usize, detail: usize, nesting: usize) -> Option<String> {
        let source = self.source(bci, depth).filter(|_| detail > 0 && nesting < MAX_NESTING)?;
        let code = &self.code.bytecode[source..];
        if let Some(local) = local_use(code) {
            let written = local.index >= 64 || self.states[bci].as_ref()?.written & 1 << local.index != 0;
            return Some(self.local(local.index, source, written));
        }
        let member = || self.pool.member(pool_index(code));
        Some(match code[0] {
            ACONST_NULL => "null".into(),
            opcode @ ICONST_M1..=ICONST_5 => (i32::from(opcode) - i32::from(ICONST_0)).to_string(),
            BIPUSH => (code[1] as i8).to_string(),
            SIPUSH => i16::from_be_bytes([code[1], code[2]]).to_string(),
            IALOAD | AALOAD => {
                let array = self.expression(source, 1, detail - 1, nesting);
                let index = self.expression(source, 0, detail, nesting + 1);
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            GETSTATIC => format!("{}.{}", class_name(member().class), member().name),
            GETFIELD => {
                self.expression(source, 0, detail - 1, nesting).map_or(String::new(), |object| object + ".")
                    + member().name
            }
            opcode if is_call(opcode) => method_name(self.pool, code),
            _ => return None,
        })
    }

    fn local(&self, index: usize, bci: usize, written: bool) -> String {
        if let Some(name) = self.code.local_name(self.pool, index, bci) {
            return name.into();
        }
        let mut end = usize::from(!self.method.access.contains(Access::STATIC));
        if index < end && !written {
            return "this".into();
        }
        let parameter = descriptor::parameters(self.method.descriptor(self.pool)).position(|parameter| {
            end += Kind::of(parameter).slots();
            index < end
        });
        match parameter {
            Some(position) if !written => format!("<parameter{}>", position + 1),
            _ => format!("<local{index}>"),
        }
    }
}

fn is_call(opcode: u8) -> bool {
    matches!(opcode, INVOKEVIRTUAL..=INVOKEINTERFACE)
}

/// `java.util.Map.get(Object)`
fn method_name(pool: &ConstantPool<'_>, call: &[u8]) -> String {
    let method = pool.member(pool_index(call));
    // HotSpot shortens a parameter by its prefix, and so `StringBuilder` too.
    let parameters = descriptor::parameters(method.descriptor).map(descriptor::java_name).map(|name| {
        match name.strip_prefix("java.lang.") {
            Some(short) if short.starts_with("Object") || short.starts_with("String") => short.to_owned(),
            _ => name,
        }
    });
    format!("{}.{}({})", class_name(method.class), method.name, parameters.collect::<Vec<_>>().join(", "))
}

fn class_name(internal: &str) -> String {
    match internal {
        "java/lang/Object" => "Object".into(),
        "java/lang/String" => "String".into(),
        _ => internal.replace('/', "."),
    }
}
