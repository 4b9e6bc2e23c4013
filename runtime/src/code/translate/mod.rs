//! Stack bytecode to register code, in one pass over the reachable blocks. The bytecode is trusted:
//! it has been verified, or is the JDK's own.

mod blocks;
mod bytecodes;
mod library;
mod probing;
mod stack;

pub use library::Elided;

use super::{Handler, Instruction, Note, Op, Probes, Protected, Register, RegisterCode, Switch, Traced, probes};
use crate::classfile::{CodeAttribute, ConstantPool, Kind, opcode};
use blocks::Blocks;
use stack::Entry;

/// Inlining subroutines can multiply a method's size; 64 KiB of bytecode alone stays far below this.
const MOST_INSTRUCTIONS: usize = 1 << 20;

pub struct Source<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub descriptor: &'a str,
    pub pool: &'a ConstantPool<'a>,
    pub code: CodeAttribute<'a>,
    pub parameters: &'a [Kind],
    pub result: Kind,
    pub is_static: bool,
    pub is_synchronized: bool,
    /// The JDK's own code, which never returns a value outside its declared type's range.
    pub is_trusted: bool,
    pub is_traced: bool,
    pub is_probed: bool,
    /// Whether the class, or a subclass yet to come, may have a finalizer.
    pub may_finalize: bool,
}

/// The method needs more than 65,535 registers or calls, or more than a million instructions or edges to handlers.
#[derive(Debug)]
pub struct TooLarge;

struct Translator<'a> {
    source: &'a Source<'a>,
    /// The register of each local that the method uses.
    locals: Vec<Register>,
    /// Where a synchronized method keeps the object that it has locked.
    monitor: Register,
    /// Where a method that may not balance its monitors keeps how many its callers hold.
    lock_count: Option<Register>,
    uses_monitors: bool,
    first_stack_register: Register,
    register_count: usize,
    stack: Vec<Entry>,
    blocks: Blocks,
    bci: usize,
    instructions: Vec<Instruction>,
    notes: Vec<Note>,
    arguments: Vec<Register>,
    argument_starts: Vec<u32>,
    switches: Vec<Switch>,
    protected: Vec<Protected>,
    traced: Option<Box<Traced>>,
}

pub fn translate(source: &Source) -> Result<RegisterCode, TooLarge> {
    match translate_once(source, false)? {
        (code, true) if !source.is_trusted && !code.balances_monitors() => Ok(translate_once(source, true)?.0),
        (code, _) => Ok(code),
    }
}

/// Also says whether the bytecode enters or leaves a monitor.
fn translate_once(source: &Source, counts_locks: bool) -> Result<(RegisterCode, bool), TooLarge> {
    let (locals, local_count, starts) = survey(source);
    let first_stack_register = local_count + usize::from(source.is_synchronized) + usize::from(counts_locks);
    let mut translator = Translator {
        source,
        locals,
        monitor: local_count as Register,
        lock_count: counts_locks.then(|| (first_stack_register - 1) as Register),
        uses_monitors: false,
        first_stack_register: Register::try_from(first_stack_register).map_err(|_| TooLarge)?,
        register_count: first_stack_register + 1,
        stack: Vec::with_capacity(8),
        blocks: Blocks::new(starts),
        bci: 0,
        instructions: Vec::with_capacity(source.code.bytecode.len() / 3 + 2),
        notes: Vec::with_capacity(source.code.bytecode.len() / 3 + 2),
        arguments: Vec::new(),
        argument_starts: vec![0],
        switches: Vec::new(),
        protected: Vec::new(),
        traced: source.is_traced.then(Box::default),
    };
    translator.trace_step();
    if !translator.library_method_body() {
        translator.lock_on_entry();
        translator.probe(Probes::ENTRY);
        if (source.class, source.name) == ("java/lang/Object", "<init>") {
            translator.emit(Op::Constructed, [0; 3], 0, Kind::Void);
        }
        translator.all_blocks()?;
    }
    let uses_monitors = translator.uses_monitors;
    Ok((translator.finish()?, uses_monitors))
}

/// Gives each local that is used a register, the arguments first, and marks where blocks start.
fn survey(source: &Source) -> (Vec<Register>, usize, Vec<bool>) {
    let bytecode = source.code.bytecode;
    let mut locals = vec![Register::MAX; usize::from(source.code.max_locals).max(2 * source.parameters.len())];
    let mut count = 0;
    let mut assign = |local: usize| {
        if locals[local] == Register::MAX {
            locals[local] = count as Register;
            count += 1;
        }
    };
    source.parameters.iter().fold(0, |local, kind| {
        assign(local);
        local + 1 + usize::from(kind.is_wide())
    });
    let mut starts = vec![false; bytecode.len() + 1];
    for handler in source.code.handlers() {
        [handler.start, handler.end, handler.handler].into_iter().for_each(|bci| starts[usize::from(bci)] = true);
    }
    let mut bci = 0;
    while let Some(length) = (bci < bytecode.len()).then(|| opcode::length(bytecode, bci)).flatten() {
        if let Some((_, local)) = bytecodes::local_access(bytecode, bci) {
            assign(local);
        }
        bytecodes::for_each_target(bytecode, bci, |target| starts[target] = true);
        bci += length;
    }
    (locals, count, starts)
}

impl Translator<'_> {
    fn emit(&mut self, op: Op, [a, b, c]: [u16; 3], data: u64, result: Kind) {
        self.instructions.push(Instruction::new(op, a, b, c, data));
        self.notes.push(Note { bci: self.bci as u16, result, troubles: Default::default() });
    }

    fn pc(&self) -> u32 {
        self.instructions.len() as u32
    }

    fn lock_on_entry(&mut self) {
        if let Some(count) = self.lock_count {
            self.emit(Op::CountLocks, [count, 0, 0], 0, Kind::Int);
        }
        if self.source.is_synchronized {
            let op = if self.source.is_static { Op::OwnClass } else { Op::Move };
            self.emit(op, [self.monitor, 0, 0], 0, Kind::Reference);
            self.emit(Op::MonitorEnter, [0, self.monitor, 0], 0, Kind::Void);
        }
    }

    fn unlock_on_exit(&mut self) {
        if self.source.is_synchronized {
            self.emit(Op::MonitorExit, [0, self.monitor, 0], 0, Kind::Void);
        }
        if let Some(count) = self.lock_count {
            self.emit(Op::CheckLocks, [0, count, 0], 0, Kind::Void);
        }
    }

    /// Records that the instructions from `start` on are covered by `handlers`.
    fn protect(&mut self, start: u32, handlers: &[Handler]) {
        let end = self.pc();
        match self.protected.last_mut() {
            _ if handlers.is_empty() || start == end => {}
            Some(last) if last.range.end == start && *last.handlers == *handlers => last.range.end = end,
            _ => self.protected.push(Protected { range: start..end, handlers: handlers.into() }),
        }
    }

    fn finish(mut self) -> Result<RegisterCode, TooLarge> {
        if self.register_count.max(self.argument_starts.len()) > usize::from(Register::MAX) {
            return Err(TooLarge);
        }
        self.resolve_targets();
        let probed = self.source.is_probed.then(|| {
            probes::join_runs(&mut self.instructions);
            self.describe_variables()
        });
        let code = RegisterCode {
            instructions: crate::saved::arena::among_the_written(|| self.instructions.into()),
            notes: self.notes.into(),
            register_count: self.register_count,
            first_stack_register: self.first_stack_register,
            switches: self.switches.into(),
            counts_locks: self.lock_count.is_some(),
            traced: self.traced,
            probed,
            arguments: self.arguments.into(),
            argument_starts: self.argument_starts.into(),
            protected: self.protected.into(),
            parameters: self.source.parameters.into(),
            live: Default::default(),
            references: Default::default(),
        };
        code.fuse_all();
        Ok(code)
    }
}
