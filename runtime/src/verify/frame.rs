//! The types of the locals and the operand stack at one point in a method.

use super::types::Type;

#[derive(Clone, Default)]
pub struct Frame {
    /// Those beyond the end are `Top`. A store may leave half of a long behind, so a load looks at both halves.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// Whether this is a constructor that may not yet have called another.
    pub this_uninitialized: bool,
    /// The subroutines that have been entered and not left, outermost first.
    pub subroutines: Vec<Subroutine>,
    /// Whether anything but the stack has changed since the exception handlers last saw this frame.
    pub changed: bool,
}

/// A subroutine in progress. On return, the locals that it has not touched get the caller's types back.
#[derive(Clone)]
pub struct Subroutine {
    pub entry: usize,
    /// By local; false beyond the end.
    pub touched: Vec<bool>,
}

impl Frame {
    #[inline]
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    #[inline]
    pub fn set_local(&mut self, index: usize, value: Type) {
        if index >= self.locals.len() {
            self.locals.resize(index + 1, Type::Top);
        }
        self.changed |= std::mem::replace(&mut self.locals[index], value) != value;
        self.touch(index);
    }

    /// Notes that the current subroutines read or write a local.
    #[inline]
    pub fn touch(&mut self, index: usize) {
        for subroutine in &mut self.subroutines {
            self.changed |= subroutine.touch(index);
        }
    }

    /// Gives a new type to every copy of an uninitialised object.
    pub fn replace(&mut self, old: Type, new: Type) {
        self.stack.iter_mut().filter(|slot| **slot == old).for_each(|slot| *slot = new);
        for index in 0..self.locals.len() {
            if self.locals[index] == old {
                self.set_local(index, new);
            }
        }
    }

    /// The entries that a copy would hold.
    pub fn size(&self) -> usize {
        let subroutines: usize = self.subroutines.iter().map(|subroutine| 4 + subroutine.touched.len()).sum();
        self.locals.len() + self.stack.len() + subroutines
    }
}

impl Subroutine {
    /// Returns whether that is news.
    pub fn touch(&mut self, index: usize) -> bool {
        if index >= self.touched.len() {
            self.touched.resize(index + 1, false);
        }
        !std::mem::replace(&mut self.touched[index], true)
    }
}

/// Appends a value in as many slots as it takes.
#[inline]
pub fn append(slots: &mut Vec<Type>, value: Type) {
    slots.push(value);
    if value.is_wide() {
        slots.push(Type::SecondHalf);
    }
}
