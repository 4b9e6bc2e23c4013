//! The Vector API: the methods of `jdk.internal.vm.vector.VectorSupport`, through which all its work goes.
//!
//! Each takes the classes of its vectors and, last, Java code that does the same. Where those classes and the operation
//! are constants, it becomes vector nodes. The result is put in a new object, which escape analysis then removes.

mod access;
mod arithmetic;
mod boxes;
mod masks;
mod rearrange;

use crate::jit::build::{Builder, Dead, Outcome, Step};
use crate::jit::events::Decision;
use crate::jit::ir::{Emit, Value, Values};
use boxes::{Lanes, Shape};
use bromo_runtime::code::Trouble;
use bromo_runtime::object::{Kind, Method};

const SUPPORT: &str = "jdk/internal/vm/vector/VectorSupport";

/// The methods that have taken a mask since release 18: how many arguments they have with it, and which it added.
const MASKED_LATER: [(&str, usize, &[usize]); 7] = [
    ("reductionCoerced", 8, &[2, 6]),
    ("unaryOp", 8, &[2, 6]),
    ("binaryOp", 9, &[2, 7]),
    ("ternaryOp", 10, &[2, 8]),
    ("broadcastInt", 9, &[2, 7]),
    ("compare", 9, &[7]),
    ("rearrangeOp", 9, &[2, 7]),
];

/// Why a call is left to Java code.
enum Miss {
    Uncovered(&'static str),
    /// The path has ended.
    Dead,
}

type Made<T = Lanes> = Result<T, Miss>;

const NO_FORM: Miss = Miss::Uncovered("its operation has no vector form");
const NOT_CONSTANT: Miss = Miss::Uncovered("its species or its operation is not a constant");

impl From<Dead> for Miss {
    fn from(_: Dead) -> Miss {
        Miss::Dead
    }
}

impl Builder {
    /// Builds the call, if it is to one of those methods.
    pub(super) fn vector_intrinsic(
        &mut self,
        method: &'static Method,
        args: &[Value],
        outcomes: &mut Vec<Outcome>,
    ) -> Step<bool> {
        if method.class.name != SUPPORT || !method.is_static() || args.len() < 2 && method.name != "maybeRebox" {
            return Ok(false);
        }
        let (mut full, site) = (Values::from_slice(args), self.site());
        if let Some((.., added)) = MASKED_LATER.iter().find(|it| it.0 == method.name && it.1 == args.len() + it.2.len())
        {
            added.iter().for_each(|&at| full.insert(at, self.null()));
        }
        match self.vector_operation(method, &full, outcomes) {
            Ok(result) => {
                self.graph.report(site, || Decision::Inlined {
                    callee: method,
                    receiver: None,
                    reason: "it runs in vectors",
                });
                outcomes.push(Outcome { path: self.here, result });
            }
            Err(Miss::Dead) => return Err(Dead),
            Err(Miss::Uncovered(reason)) => {
                let Some(shape) = self.result_shape(method, &full) else { return Ok(false) };
                self.graph.report(site, || Decision::NotInlined { callee: method, receivers: Vec::new(), reason });
                self.leave_to_library(method, args, shape, outcomes)?;
            }
        }
        Ok(true)
    }

    fn vector_operation(
        &mut self,
        method: &Method,
        args: &[Value],
        outcomes: &mut Vec<Outcome>,
    ) -> Made<Option<Value>> {
        let name = |builder: &Builder, code: Value| builder.constant_named(method, "VECTOR_OP_", code);
        let lanes = match (method.name, args) {
            ("maybeRebox", &[vector]) => return Ok(Some(vector)),
            ("fromBitsCoerced", &[class, _, _, bits, mode, _, _]) if self.graph.bits(mode) != Some(0) => {
                self.constant_named(method, "MODE_", mode)?;
                self.mask_of_bits(self.shape(class)?, bits)
            }
            ("fromBitsCoerced" | "broadcastCoerced", &[class, _, _, bits, ..]) => {
                self.broadcast(self.shape(class)?, bits)
            }
            ("load", &[class, _, _, base, offset, .., container, index, _, _]) => {
                self.load_vector(self.shape(class)?, [base, offset, container, index])
            }
            ("loadMasked", &[class, mask_class, _, _, base, offset, .., mask, is_inside, container, index, _, _]) => {
                let mask = self.open(mask_class, mask)?;
                self.load_masked(self.shape(class)?, [base, offset, container, index], &mask, is_inside)?
            }
            ("store", &[class, _, _, base, offset, .., vector, container, index, _]) => {
                let vector = self.open(class, vector)?;
                self.store_vector(&vector, [base, offset, container, index]);
                return Ok(None);
            }
            ("storeMasked", &[class, mask_class, _, _, base, offset, .., vector, mask, container, index, _]) => {
                let (vector, mask) = (self.open(class, vector)?, self.open(mask_class, mask)?);
                return Err(self.store_masked(&vector, [base, offset, container, index], &mask, outcomes));
            }
            ("unaryOp" | "binaryOp" | "ternaryOp", &[code, class, mask_class, _, _, ref operands @ .., mask, _]) => {
                let operands: Vec<Lanes> = operands.iter().map(|&it| self.open(class, it)).collect::<Made<_>>()?;
                let result = self.compute_lanes(name(self, code)?, &operands)?;
                self.where_set(mask_class, mask, result, &operands[0])?
            }
            ("broadcastInt", &[code, class, mask_class, _, _, vector, count, mask, _]) => {
                let vector = self.open(class, vector)?;
                let result = self.shift_lanes(name(self, code)?, &vector, count)?;
                self.where_set(mask_class, mask, result, &vector)?
            }
            ("reductionCoerced", &[code, class, mask_class, _, _, vector, mask, _]) => {
                let vector = self.open(class, vector)?;
                return self.reduce_lanes(name(self, code)?, vector, [mask_class, mask]).map(Some);
            }
            ("indexVector", &[class, _, _, vector, scale, _, _]) => {
                let vector = self.open(class, vector)?;
                self.add_indices(vector, scale)?
            }
            ("compare", &[code, class, mask_class, _, _, left, right, mask, _]) => {
                let (shape, operands) = (self.shape(mask_class)?, [self.open(class, left)?, self.open(class, right)?]);
                let holds = self.compare_lanes(self.constant_named(method, "BT_", code)?, shape, &operands)?;
                self.zero_where_clear(mask_class, mask, holds)?
            }
            ("blend", &[class, mask_class, _, _, clear, set, mask, _]) => {
                let (clear, set) = (self.open(class, clear)?, self.open(class, set)?);
                self.where_set(mask_class, mask, set, &clear)?
            }
            ("test", &[code, class, _, _, mask, _, _]) => {
                let mask = self.open(class, mask)?;
                return self.ask_mask(self.constant_named(method, "BT_", code)?, &mask).map(Some);
            }
            ("maskReductionCoerced", &[code, class, _, _, mask, _]) => {
                let mask = self.open(class, mask)?;
                let answer = self.ask_mask(name(self, code)?, &mask)?;
                return Ok(Some(if method.result == Kind::Long { self.coerced(answer) } else { answer }));
            }
            ("indexPartiallyInUpperRange", &[class, _, _, offset, limit, _]) => {
                self.mask_up_to(self.shape(class)?, offset, limit)
            }
            ("extract", &[class, _, _, vector, index, _]) => {
                let vector = self.open(class, vector)?;
                return self.extract_lane(&vector, index).map(Some);
            }
            ("insert", &[class, _, _, vector, index, bits, _]) => {
                let vector = self.open(class, vector)?;
                self.insert_lane(&vector, index, bits)
            }
            ("convert", &[code, from, _, _, to, _, _, vector, _, _]) => {
                let vector = self.open(from, vector)?;
                self.convert_lanes(name(self, code)?, &vector, self.shape(to)?)?
            }
            ("shuffleToVector", &[to, _, from, shuffle, _, _]) => {
                let shuffle = self.open(from, shuffle)?;
                self.convert_lanes("CAST", &shuffle, self.shape(to)?)?
            }
            ("rearrangeOp", &[class, numbers_class, mask_class, _, _, vector, numbers, mask, _])
            | ("selectFromOp", &[class @ numbers_class, mask_class, _, _, numbers, vector, mask, _]) => {
                let (vector, numbers) = (self.open(class, vector)?, self.open(numbers_class, numbers)?);
                let moved = self.rearrange_lanes(&vector, &numbers)?;
                self.zero_where_clear(mask_class, mask, moved)?
            }
            _ => return Err(NO_FORM),
        };
        Ok(Some(self.wrap(&lanes)?))
    }

    /// The name, less its prefix, of the class's constant that has this value. The values differ between releases.
    fn constant_named(&self, method: &Method, prefix: &str, code: Value) -> Made<&'static str> {
        let (code, statics) = (self.graph.bits(code).ok_or(NOT_CONSTANT)?, method.class.mirror_root().get());
        let constants = method.class.fields().iter().filter(|field| field.is_static() && field.kind == Kind::Int);
        let mut equal = constants.filter(|field| statics.field(field).bits() == code);
        equal.find_map(|field| field.name.strip_prefix(prefix)).ok_or(NO_FORM)
    }

    /// `None` unless the species is known. Inside that, `None` if the result is no vector.
    fn result_shape(&self, method: &Method, args: &[Value]) -> Option<Option<Shape>> {
        let mut shapes = args.iter().filter_map(|&arg| self.shape(arg).ok());
        let (first, second) = (shapes.next()?, shapes.next());
        Some(match method.name {
            _ if method.result != Kind::Reference => None,
            "compare" | "convert" => second,
            "compressExpandOp" if self.constant_named(method, "VECTOR_OP_MASK_", args[0]).is_ok() => second,
            _ => Some(first),
        })
    }

    /// The library's code gets copies of the vectors, and its result is copied too. So the objects that it needs are
    /// allocated here alone, and not on all the paths that meet this one.
    fn leave_to_library(
        &mut self,
        method: &'static Method,
        args: &[Value],
        result: Option<Shape>,
        outcomes: &mut Vec<Outcome>,
    ) -> Step {
        let copies: Values = args.iter().map(|&arg| self.copy_of_vector(arg)).collect::<Step<_>>()?;
        let (target, mut returned) = (self.method(method), Vec::new());
        self.call_through(target, method, &copies, &mut returned)?;
        let mut value = returned.pop().and_then(|outcome| outcome.result);
        // The interpreter may do such a call again, since it changes nothing.
        if let Some((shape, object)) = result.zip(value).filter(|_| !self.has_trouble(Trouble::INTRINSIC)) {
            let lanes = self.unwrap(shape, object)?;
            value = Some(self.wrap(&lanes)?);
        }
        outcomes.push(Outcome { path: self.here, result: value });
        Ok(())
    }
}
