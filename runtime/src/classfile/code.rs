//! The `Code` attribute of a method (JVMS 4.7.3), with its debugging tables.

use super::reader::{Row, rows, rows_of};
use super::{Attributes, ConstantPool, Reader, Truncated};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct CodeAttribute<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    pub attributes: Attributes<'a>,
    handlers: &'a [Row<4>],
}

/// Catches what the bytecodes in `start..end` throw. A `catch_type` of 0 catches everything.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub handler: u16,
    pub catch_type: u16,
}

impl<'a> CodeAttribute<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<CodeAttribute<'a>, Truncated> {
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let (bytecode, handlers) = (reader.take(length as usize)?, reader.table()?);
        Ok(CodeAttribute {
            max_stack,
            max_locals,
            bytecode,
            handlers,
            attributes: Attributes::read(reader, |_, _| ())?,
        })
    }

    /// The exception handlers, in the order in which they are tried.
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        rows(self.handlers).map(|[start, end, handler, catch_type]| Handler { start, end, handler, catch_type })
    }

    /// The rows of all of its tables with this name.
    pub fn rows<const COLUMNS: usize>(&self, pool: &ConstantPool, name: &str) -> impl Iterator<Item = [u16; COLUMNS]> {
        self.attributes.find_all(pool, name).flat_map(rows_of)
    }

    /// The source line of the bytecode at `bci`.
    pub fn line_at(&self, pool: &ConstantPool<'_>, bci: usize) -> Option<u16> {
        // The rows come in any order. Of several with one start, HotSpot takes the first if it is
        // exactly `bci`, and otherwise the last.
        let mut best: Option<[u16; 2]> = None;
        for [start, line] in self.rows(pool, "LineNumberTable") {
            if usize::from(start) == bci {
                return Some(line);
            }
            if usize::from(start) < bci && best.is_none_or(|[best_start, _]| start >= best_start) {
                best = Some([start, line]);
            }
        }
        best.map(|[_, line]| line)
    }

    /// The bytecodes at which each variable is in scope, its slot and its descriptor, if the class was compiled with `-g`.
    pub fn variables<'p>(&self, pool: &'p ConstantPool<'_>) -> impl Iterator<Item = (Range<usize>, usize, &'p str)> {
        self.rows(pool, "LocalVariableTable").map(|[start, length, _, descriptor, slot]| {
            (start.into()..usize::from(start) + usize::from(length), slot.into(), pool.utf8(descriptor))
        })
    }

    /// The name of the variable in `slot` at `bci`, or just before it, if the class was compiled with `-g`.
    pub fn local_name<'p>(&self, pool: &'p ConstantPool<'_>, slot: usize, bci: usize) -> Option<&'p str> {
        let mut variables = self.rows(pool, "LocalVariableTable");
        let [_, _, name, _, _] = variables.find(|&[start, length, _, _, index]| {
            usize::from(index) == slot && (usize::from(start)..=usize::from(start) + usize::from(length)).contains(&bci)
        })?;
        Some(pool.utf8(name))
    }
}
