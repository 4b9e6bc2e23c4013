//! Between the Vector API's objects and their lanes in 128-bit *parts*.

use super::{Made, Miss, NOT_CONSTANT};
use crate::jit::build::{Builder, Step};
use crate::jit::ir::*;
use bromo_runtime::code::{Condition, Register, Trouble};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Field, Kind, Obj};

pub(super) const PART: usize = VECTOR_BYTES as usize;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    class: &'static Class,
    payload: &'static Field,
    /// A mask has integers of its vectors' size in registers, and booleans in memory.
    pub lane: Kind,
    pub length: usize,
    pub is_mask: bool,
}

/// If they are fewer than fill a part, the rest of that means nothing.
#[derive(Clone)]
pub(super) struct Lanes {
    pub shape: Shape,
    pub parts: Values,
}

impl Shape {
    fn of(class: &'static Class) -> Option<Shape> {
        let statics = (is_vector_class(class) && class.is_initialized()).then(|| class.mirror_root().get())?;
        let length = statics.field(class.field_named("VLENGTH")?).bits() as usize;
        let element = Class::of_mirror(statics.field(class.field_named("ETYPE")?).typed().get()).primitive?;
        let is_mask = class.name.ends_with("Mask");
        // Until release 24, every shuffle keeps its indices as bytes.
        let has_bytes = class.ancestry().any(|above| above.methods().iter().any(|method| method.name == "reorder"));
        let lane = match (is_mask, has_bytes) {
            (true, _) => integer_lane(element.size()),
            (_, true) => Kind::Byte,
            _ => element,
        };
        let payload = class.instance_fields().next().filter(|_| class.instance_fields().count() == 1)?;
        length.is_power_of_two().then_some(Shape { class, payload, lane, length, is_mask })
    }

    pub fn bytes(self) -> usize {
        self.length * self.lane.size()
    }

    pub fn part_count(self) -> usize {
        self.bytes().div_ceil(PART)
    }

    pub fn lanes_in_part(self) -> usize {
        self.length / self.part_count()
    }

    pub fn with_lane(self, lane: Kind) -> Shape {
        Shape { lane, ..self }
    }

    /// As it lies in memory.
    fn stored(self) -> Shape {
        if self.is_mask { self.with_lane(Kind::Byte) } else { self }
    }

    fn array_class(self) -> &'static Class {
        Class::primitive_array(if self.is_mask { Kind::Boolean } else { self.lane })
    }

    pub fn build(self, part: impl FnMut(usize) -> Value) -> Lanes {
        Lanes { shape: self, parts: (0..self.part_count()).map(part).collect() }
    }
}

impl Builder {
    /// Of the class that a constant `java.lang.Class` stands for.
    pub(super) fn shape(&self, mirror: Value) -> Made<Shape> {
        self.mirrored(mirror).and_then(Shape::of).ok_or(NOT_CONSTANT)
    }

    pub(super) fn open(&mut self, mirror: Value, object: Value) -> Made {
        let (shape, facts) = (self.shape(mirror)?, self.facts(object));
        if self.has_trouble(Trouble::INTRINSIC) && !(facts.is_non_null && facts.exact_class() == Some(shape.class)) {
            return Err(Miss::Uncovered("it has met a vector of another species"));
        }
        Ok(self.unwrap(shape, object)?)
    }

    /// The key under which an object's part is known.
    fn part_of(&self, object: Value, number: usize) -> Expression {
        Expression::new(&self.graph, Op::Lane(number as u8), &[self.graph.root(object)], 0)
    }

    fn require_class(&mut self, object: Value, class: &'static Class) -> Step {
        self.require_non_null(object)?;
        let (actual, wanted) = (self.class_of(object), self.class(class));
        let is_right = self.compare(Condition::Eq, actual, wanted);
        self.guard(is_right, Reason::Intrinsic)
    }

    /// Guesses that a register which enters a loop with a vector has one of that species in every iteration.
    pub(in crate::jit::build) fn keep_species(&mut self, register: Register, first: Facts) -> Step {
        let class =
            first.exact_class().filter(|&class| is_vector_class(class) && !self.has_trouble(Trouble::INTRINSIC));
        let Some(class) = class else { return Ok(()) };
        self.require_class(self.get(register), class)?;
        self.set(register, self.view(self.get(register)));
        Ok(())
    }

    pub(super) fn unwrap(&mut self, shape: Shape, object: Value) -> Step<Lanes> {
        self.require_class(object, shape.class)?;
        if let Some(parts) = (0..shape.part_count()).map(|at| self.known.find(&self.part_of(object, at))).collect() {
            return Ok(Lanes { shape, parts });
        }
        let lanes = match self.peek(object) {
            Some(constant) => self.constant_lanes(shape, constant.field(shape.payload).typed().get()),
            None => {
                let payload = self.load(Access::field(shape.payload), &[object], Facts::exactly(shape.array_class()));
                self.load_parts(shape, payload_access(shape), &[payload])
            }
        };
        self.remember_parts(object, &lanes);
        Ok(lanes)
    }

    fn constant_lanes(&mut self, shape: Shape, payload: Obj) -> Lanes {
        self.dependencies.has_run_data = true;
        let bits = |index: usize| match payload.element(index % shape.length).bits() {
            set if shape.is_mask => set.wrapping_neg(),
            bits => bits,
        };
        self.lanes_from(shape, bits)
    }

    /// Constant lanes, from the bits for each index.
    pub(super) fn lanes_from(&mut self, shape: Shape, bits: impl Fn(usize) -> u64) -> Lanes {
        shape.build(|part| {
            let bytes = lane_bytes(shape.lane, |at| bits(part * shape.lanes_in_part() + at));
            self.lanewise(Lanewise::Constant(bytes), shape.lane, &[])
        })
    }

    fn remember_parts(&mut self, object: Value, lanes: &Lanes) {
        for (number, &part) in lanes.parts.iter().enumerate() {
            self.known.remember(self.part_of(object, number), part);
        }
    }

    /// A new object with these lanes.
    pub(super) fn wrap(&mut self, lanes: &Lanes) -> Step<Value> {
        let (shape, length) = (lanes.shape, self.int(lanes.shape.length as i32));
        let payload = self.new_array(shape.array_class(), length);
        self.store_parts(lanes, payload_access(shape), &[payload]);
        let object = self.new_instance(shape.class)?;
        self.store(Access::field(shape.payload), &[object], payload);
        self.append(Op::Publish, Type::Void, &[object]);
        self.remember_parts(object, lanes);
        Ok(object)
    }

    /// A new object like this one if it is known to be a vector, and otherwise the value itself.
    pub(in crate::jit::build) fn copy_of_vector(&mut self, value: Value) -> Step<Value> {
        let facts = self.facts(value);
        let Some(shape) = facts.exact_class().filter(|_| facts.is_non_null).and_then(Shape::of) else {
            return Ok(value);
        };
        let lanes = self.unwrap(shape, value)?;
        self.wrap(&lanes)
    }

    pub(super) fn load_parts(&mut self, shape: Shape, access: Access, place: &[Value]) -> Lanes {
        self.allow_escape(&place[..1]);
        let stored = shape.stored();
        let loaded =
            stored.build(|part| self.load_lanes(of_part(access, part), place, stored.lane, stored.bytes().min(PART)));
        if !shape.is_mask {
            return loaded;
        }
        let signs = stored.build(|part| self.lanewise(Lanewise::Neg, Kind::Byte, &[loaded.parts[part]]));
        self.resize_lanes(Lanewise::Convert, &signs, shape)
    }

    pub(super) fn store_parts(&mut self, lanes: &Lanes, access: Access, place: &[Value]) {
        let stored = self.resize_lanes(Lanewise::Convert, lanes, lanes.shape.stored());
        for (number, &part) in stored.parts.iter().enumerate() {
            let part = if lanes.shape.is_mask { self.lanewise(Lanewise::Neg, Kind::Byte, &[part]) } else { part };
            let (access, value) = self.stored_lanes(of_part(access, number), part, stored.shape.bytes().min(PART));
            self.store(access, place, value);
        }
    }
}

fn payload_access(shape: Shape) -> Access {
    Access { shift: 0, ..Access::element(shape.stored().lane) }
}

fn of_part(access: Access, number: usize) -> Access {
    Access { offset: access.offset + (number * PART) as i32, ..access }
}
