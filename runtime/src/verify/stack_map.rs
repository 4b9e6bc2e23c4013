//! Decodes a method's `StackMapTable` (JVMS 4.7.4).

use super::frame::append;
use super::method::MethodVerifier;
use super::types::Type;
use super::{Failure, MAX_STORED_TYPES, Verified, malformed, require};
use crate::classfile::{Constant, Reader, Truncated, opcode};
use std::ops::Range;

/// The frames that a method declares, in order. Most repeat the locals of the one before, and share them.
#[derive(Default)]
pub struct StackMap {
    pub frames: Vec<DeclaredFrame>,
    locals: Vec<Type>,
    stacks: Vec<Type>,
}

#[derive(Clone)]
pub struct DeclaredFrame {
    pub bci: usize,
    pub this_uninitialized: bool,
    locals: Range<usize>,
    stack: Range<usize>,
}

impl StackMap {
    pub fn at(&self, bci: usize) -> Option<&DeclaredFrame> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok().map(|index| &self.frames[index])
    }

    pub fn locals(&self, frame: &DeclaredFrame) -> &[Type] {
        &self.locals[frame.locals.clone()]
    }

    pub fn stack(&self, frame: &DeclaredFrame) -> &[Type] {
        &self.stacks[frame.stack.clone()]
    }
}

impl From<Truncated> for Box<Failure> {
    fn from(_: Truncated) -> Box<Failure> {
        bad_table("it ends too soon")
    }
}

fn bad_table(cause: &str) -> Box<Failure> {
    malformed(format_args!("Malformed StackMapTable: {cause}"))
}

impl MethodVerifier<'_, '_> {
    /// The current frame must still be the first, from which the table's differences start.
    pub fn read_stack_map(&mut self) -> Verified<StackMap> {
        let table = self.code.attributes.find(&self.types.file.pool, "StackMapTable").unwrap_or_default();
        if table.is_empty() {
            return Ok(StackMap::default());
        }
        let mut reader = Reader::new(table);
        let count = reader.u16()?;
        let mut map = StackMap {
            frames: Vec::with_capacity(count.into()),
            locals: self.frame.locals.clone(),
            stacks: Vec::new(),
        };
        let this_uninitialized = self.frame.this_uninitialized;
        let mut frame = DeclaredFrame { bci: 0, this_uninitialized, locals: 0..map.locals.len(), stack: 0..0 };
        for _ in 0..count {
            frame.bci += self.read_frame(&mut reader, &mut map, &mut frame)?;
            if frame.locals.len() > self.code.max_locals.into() || frame.stack.len() > self.code.max_stack.into() {
                return Err(self.bad_entry("A frame in the StackMapTable is larger than the method's"));
            }
            require!(
                self.is_instruction(frame.bci),
                "A stack map frame is at {}, where no instruction starts",
                frame.bci
            );
            require!(map.locals.len() <= MAX_STORED_TYPES, "The stack map is too large to verify");
            map.frames.push(frame.clone());
            frame.bci += 1;
        }
        if reader.rest().is_empty() { Ok(map) } else { Err(bad_table("it is too long")) }
    }

    /// Turns `frame` into the next one, and returns how much further on that is.
    fn read_frame(
        &mut self,
        reader: &mut Reader<'_>,
        map: &mut StackMap,
        frame: &mut DeclaredFrame,
    ) -> Verified<usize> {
        const SAME: u8 = 251;
        let tag = reader.u8()?;
        let distance = match tag {
            ..128 => u16::from(tag % 64),
            128..247 => return Err(bad_table("reserved frame type")),
            247.. => reader.u16()?,
        };
        let mut stack_count = 0;
        match tag {
            64..128 | 247 => stack_count = 1,
            SAME => {}
            248..=250 => {
                for _ in tag..SAME {
                    let last = map
                        .locals(frame)
                        .last()
                        .ok_or_else(|| self.bad_entry("The StackMapTable removes more locals than there are"))?;
                    frame.locals.end -= 1 + usize::from(*last == Type::SecondHalf);
                }
                frame.this_uninitialized = map.locals(frame).contains(&Type::UninitializedThis);
            }
            252..=254 => {
                let mut start = frame.locals.start;
                if frame.locals.end != map.locals.len() {
                    start = map.locals.len();
                    map.locals.extend_from_within(frame.locals.clone());
                }
                frame.locals = start..self.read_types(reader, (tag - SAME).into(), &mut map.locals, frame)?.end;
            }
            255 => {
                frame.this_uninitialized = false;
                let count = reader.u16()?;
                frame.locals = self.read_types(reader, count, &mut map.locals, frame)?;
                stack_count = reader.u16()?;
            }
            _ => {}
        }
        frame.stack = self.read_types(reader, stack_count, &mut map.stacks, frame)?;
        Ok(distance.into())
    }

    /// Appends `count` types to `slots`, and returns where they are.
    fn read_types(
        &mut self,
        reader: &mut Reader<'_>,
        count: u16,
        slots: &mut Vec<Type>,
        frame: &mut DeclaredFrame,
    ) -> Verified<Range<usize>> {
        let start = slots.len();
        for _ in 0..count {
            let value = self.read_type(reader)?;
            frame.this_uninitialized |= value == Type::UninitializedThis;
            append(slots, value);
        }
        Ok(start..slots.len())
    }

    fn read_type(&mut self, reader: &mut Reader<'_>) -> Verified<Type> {
        const PLAIN: [Type; 7] =
            [Type::Top, Type::Int, Type::Float, Type::Double, Type::Long, Type::Null, Type::UninitializedThis];
        match reader.u8()? {
            tag @ ..7 => Ok(PLAIN[usize::from(tag)]),
            7 => match reader.u16()? {
                index if matches!(self.types.file.pool.get(index), Constant::Class(_)) => {
                    Ok(Type::Object(self.types.class(index)))
                }
                _ => Err(bad_table("bad class index")),
            },
            8 => match usize::from(reader.u16()?) {
                bci if self.is_instruction(bci) && self.code.bytecode[bci] == opcode::NEW => {
                    Ok(Type::Uninitialized(bci as u32))
                }
                _ => {
                    Err(self
                        .bad_entry("An uninitialized object in the StackMapTable does not come from a new instruction"))
                }
            },
            _ => Err(bad_table("unknown verification type")),
        }
    }
}
