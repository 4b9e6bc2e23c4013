//! The state of verifying one method, and the preparation that both algorithms need.

use super::frame::{Frame, append};
use super::types::{Name, Type, Types};
use super::{Failure, Verified, invalid, malformed, require};
use crate::classfile::version::JAVA_6;
use crate::classfile::{Access, CodeAttribute, Member, opcode};
use std::ops::Range;

pub struct MethodVerifier<'v, 'a> {
    pub types: &'v mut Types<'a>,
    pub code: CodeAttribute<'a>,
    /// The instruction being looked at, which a failure names.
    pub bci: usize,
    pub frame: Frame,
    /// What the method returns; `Top` for nothing.
    pub result: Type,
    /// One for each byte of code.
    pub marks: Vec<Marks>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Marks: u8 {
        const INSTRUCTION = 1;
        /// An exception handler's range starts here.
        const TRY = 2;
        /// Inference keeps a frame here.
        const JOIN = 4;
    }
}

#[derive(Clone)]
pub struct Catch {
    range: Range<usize>,
    pub handler: usize,
    pub exception: Type,
}

/// The exception handlers, listed by the pages of code that they cover, so that a long method with
/// many does not search them all at every store.
pub struct Catches {
    all: Vec<Catch>,
    pages: Vec<Vec<u16>>,
}

const PAGE: usize = 256;

impl Catches {
    pub fn covering(&self, bci: usize) -> impl Iterator<Item = &Catch> {
        let nearby = self.pages.get(bci / PAGE).into_iter().flatten();
        nearby.map(|&index| &self.all[usize::from(index)]).filter(move |catch| catch.range.contains(&bci))
    }
}

impl<'v, 'a> MethodVerifier<'v, 'a> {
    /// Starts with the frame in which the method is entered.
    pub fn new(types: &'v mut Types<'a>, method: &Member<'a>, code: CodeAttribute<'a>) -> Self {
        let mut frame = Frame {
            locals: Vec::with_capacity(code.max_locals.into()),
            stack: Vec::with_capacity(code.max_stack.into()),
            this_uninitialized: types.file.pool.raw_utf8(method.name_index) == b"<init>" && types.this != Name::OBJECT,
            ..Frame::default()
        };
        if !method.access.contains(Access::STATIC) {
            frame.locals.push(if frame.this_uninitialized {
                Type::UninitializedThis
            } else {
                Type::Object(types.this)
            });
        }
        let signature = types.signature(method.descriptor_index);
        signature.parameters.for_each(|index| append(&mut frame.locals, types.parameter(index)));
        MethodVerifier { types, code, bci: 0, frame, result: signature.result, marks: Vec::new() }
    }

    pub fn find_instructions(&mut self) -> Verified {
        let code = self.code.bytecode;
        self.marks = vec![Marks::empty(); code.len()];
        let mut bci = 0;
        while bci < code.len() {
            self.bci = bci;
            self.marks[bci] = Marks::INSTRUCTION;
            bci += opcode::length(code, bci).ok_or_else(|| invalid("Bad or incomplete instruction"))?;
        }
        self.bci = 0;
        Ok(())
    }

    pub fn is_instruction(&self, bci: usize) -> bool {
        self.marks.get(bci).is_some_and(|marks| marks.contains(Marks::INSTRUCTION))
    }

    /// Whether a range is made of whole instructions.
    pub fn is_range(&self, range: &Range<usize>) -> bool {
        self.is_instruction(range.start) && (range.end == self.marks.len() || self.is_instruction(range.end))
    }

    /// The start of the instruction after the current one, or the end of the code.
    #[inline]
    pub fn next_bci(&self) -> usize {
        (self.bci + 1..self.marks.len()).find(|&bci| self.is_instruction(bci)).unwrap_or(self.marks.len())
    }

    /// The code from the current instruction on.
    #[inline]
    pub fn instruction(&self) -> &'a [u8] {
        &self.code.bytecode[self.bci..]
    }

    /// A malformed table that inference does not read, and that Java 6's fallback therefore forgives.
    pub fn bad_entry(&self, cause: &str) -> Box<Failure> {
        if self.types.file.major == JAVA_6 { invalid(cause) } else { malformed(cause) }
    }

    pub fn read_catches(&mut self) -> Verified<Catches> {
        let mut catches = Catches { all: Vec::with_capacity(self.code.handlers().len()), pages: Vec::new() };
        for (index, row) in (0..=u16::MAX).zip(self.code.handlers()) {
            let (range, handler) = (usize::from(row.start)..usize::from(row.end), usize::from(row.handler));
            self.bci = handler;
            if !self.is_range(&range) || !self.is_instruction(handler) {
                return Err(malformed("An exception table entry points into an instruction"));
            }
            let exception = if row.catch_type == 0 { Name::THROWABLE } else { self.types.class(row.catch_type) };
            let is_throwable = self.types.is_class_assignable(exception, Name::THROWABLE)?;
            require!(is_throwable, "Catch type '{}' is not a subclass of Throwable", self.types.text(exception));
            self.marks[range.start] |= Marks::TRY;
            catches.pages.resize(self.marks.len().div_ceil(PAGE), Vec::new());
            catches.pages[range.start / PAGE..range.end.div_ceil(PAGE)].iter_mut().for_each(|page| page.push(index));
            catches.all.push(Catch { range, handler, exception: Type::Object(exception) });
        }
        self.bci = 0;
        Ok(catches)
    }

    /// Whether the handlers that cover the current instruction have yet to see the current locals.
    #[inline]
    pub fn take_news_for_handlers(&mut self) -> bool {
        std::mem::take(&mut self.frame.changed) || self.marks[self.bci].contains(Marks::TRY)
    }
}
