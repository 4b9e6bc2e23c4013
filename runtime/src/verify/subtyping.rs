//! Which types may stand in for which, and the type that two paths have in common.
//!
//! Any object passes for an interface: `invokeinterface` checks its receiver when it runs.

use super::Verified;
use super::types::{Algorithm, Name, Type, Types};

impl Types<'_> {
    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verified<bool> {
        match (from, to) {
            _ if from == to => Ok(true),
            (_, Type::Top) | (Type::Null, Type::Object(_)) | (Type::Object(_), Type::Object(Name::OBJECT)) => Ok(true),
            (Type::Object(from), Type::Object(to)) => self.is_class_assignable(from, to),
            _ => Ok(false),
        }
    }

    pub fn is_class_assignable(&mut self, from: Name, to: Name) -> Verified<bool> {
        if from == to || to == Name::OBJECT || self.assignable.contains(&(from, to)) {
            return Ok(true);
        }
        let assignable = if self.is_array(to) {
            match (self.component(from), self.component(to)) {
                (Some(from), Some(to)) => self.is_class_assignable(from, to)?,
                _ => false,
            }
        } else if !self.is_array(from) {
            let (hierarchy, [from, to]) = self.ask([from, to]);
            hierarchy.is_interface(to)? || hierarchy.is_subclass(from, to)?
        } else if self.algorithm == Algorithm::Checking {
            self.is_interface(to)? && is_array_interface(to)
        } else {
            // HotSpot's older verifier lets a flat array of primitives pass for any interface.
            is_array_interface(to) || self.component(from).is_none() && self.is_interface(to)?
        };
        if assignable {
            self.assignable.insert((from, to));
        }
        Ok(assignable)
    }

    /// The narrowest type that holds both what a frame `had` and what `arrives` by another path.
    pub fn merge(&mut self, had: Type, arrives: Type) -> Verified<Type> {
        Ok(match (had, arrives) {
            _ if self.is_assignable(arrives, had)? => had,
            (Type::Null, Type::Object(_)) => arrives,
            (Type::Object(had), Type::Object(arrives)) => Type::Object(self.common_class(had, arrives)?),
            _ => Type::Top,
        })
    }

    fn common_class(&mut self, one: Name, other: Name) -> Verified<Name> {
        if one == other {
            return Ok(one);
        }
        if let (Some(one), Some(other)) = (self.component(one), self.component(other)) {
            let component = self.common_class(one, other)?;
            return Ok(self.array_of(component));
        }
        if self.is_array(one) || self.is_array(other) {
            return Ok([one, other].into_iter().find(|&name| is_array_interface(name)).unwrap_or(Name::OBJECT));
        }
        if one == Name::OBJECT || other == Name::OBJECT || self.is_interface(one)? || self.is_interface(other)? {
            return Ok(Name::OBJECT);
        }
        let (hierarchy, [one, other]) = self.ask([one, other]);
        let superclass = hierarchy.common_superclass(one, other)?;
        Ok(self.name(superclass))
    }

    fn is_interface(&mut self, name: Name) -> Verified<bool> {
        let (hierarchy, [text]) = self.ask([name]);
        Ok(hierarchy.is_interface(text)?)
    }
}

fn is_array_interface(name: Name) -> bool {
    name == Name::CLONEABLE || name == Name::SERIALIZABLE
}
