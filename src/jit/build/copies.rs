//! The intrinsics that copy: `System.arraycopy`, `Arrays.copyOf` and `clone`.

use super::{Builder, Step};
use crate::jit::ir::{Access, Emit, Op, Type, Value};
use crate::jit::routines;
use bromo_runtime::arch::ORDERED_STORES;
use bromo_runtime::code::{Binary, Condition, Unary};
use bromo_runtime::jdk::strips::LONGEST_COPY;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Kind, known};

/// In bytes. A larger object is not worth a load and a store for each field.
const LARGEST_CLONE: u32 = 128;

impl Builder {
    /// `source` and `target` are each an array and an index.
    pub(super) fn array_copy(&mut self, source: [Value; 2], target: [Value; 2], length: Value) -> Step {
        let kinds = [source, target].map(|[array, _]| self.element_kind(array));
        let Some(kind) = kinds[0].or(kinds[1]).filter(|&kind| kind != Kind::Reference) else {
            let routine =
                if kinds.contains(&Some(Kind::Reference)) { &routines::COPY_REFERENCES } else { &routines::COPY_ANY };
            self.run_routine(routine, &[source[0], source[1], target[0], target[1], length]);
            return Ok(());
        };
        let wide_length = self.unary(Unary::I2L, length);
        let mut signs = length;
        for [array, start] in [source, target] {
            self.require_non_null(array)?;
            let (class, wanted) = (self.class_of(array), self.class(Class::primitive_array(kind)));
            let is_right_class = self.compare(Condition::Eq, class, wanted);
            self.guard(is_right_class, Reason::Intrinsic)?;
            let (wide_start, available) = (self.unary(Unary::I2L, start), self.length(array));
            let (end, available) =
                (self.binary(Binary::LAdd, wide_start, wide_length), self.unary(Unary::I2L, available));
            let fits = self.compare(Condition::Le, end, available);
            self.guard(fits, Reason::Intrinsic)?;
            signs = self.binary(Binary::IOr, signs, start);
        }
        let are_positive = self.compare_with(Condition::Ge, signs, 0);
        self.guard(are_positive, Reason::Intrinsic)?;
        self.copy_elements(kind, source, target, length)
    }

    pub(super) fn copy_of_range(&mut self, original: Value, from: Value, length: Value, mirror: Value) -> Step<Value> {
        self.require_non_null(original)?;
        self.require_non_null(mirror)?;
        // An array's class is one of objects if it is a subtype of the original's, which the routine checks.
        let (class, own) = (self.class_in(mirror), self.class_of(original));
        let objects = self.class(known::OBJECT.get().known_array_class().expect("the VM makes Object[] at start"));
        if class != own {
            let holds_objects = self.add(Op::IsSubtype, Type::Int, &[class, objects]);
            self.guard(holds_objects, Reason::Intrinsic)?;
        }
        let copy = self.pausing(Op::NewArray(Kind::Reference), Type::Ref, &[class, length]);
        let (zero, available) = (self.int(0), self.length(original));
        let rest = self.binary(Binary::ISub, available, from);
        let count = self.binary(Binary::IMin, rest, length);
        self.run_routine(&routines::COPY_REFERENCES, &[original, from, copy, zero, count]);
        Ok(copy)
    }

    pub(super) fn clone_of(&mut self, original: Value) -> Step<Option<Value>> {
        if let Some(kind) = self.element_kind(original) {
            let (class, length, zero) = (self.class_of(original), self.length(original), self.int(0));
            let copy = self.pausing(Op::NewArray(kind), Type::Ref, &[class, length]);
            match kind {
                Kind::Reference => {
                    _ = self.run_routine(&routines::COPY_REFERENCES, &[original, zero, copy, zero, length])
                }
                _ => self.copy_elements(kind, [original, zero], [copy, zero], length)?,
            }
            return Ok(Some(copy));
        }
        let is_plain = |class: &&Class| {
            !class.has_finalizer && class.reference_strength.is_none() && class.instance_size <= LARGEST_CLONE
        };
        let class = self.facts(original).exact_class().filter(is_plain);
        let Some(class) = class.filter(|class| known::CLONEABLE.is_supertype_of(class)) else { return Ok(None) };
        let copy = self.pausing(Op::New(class), Type::Ref, &[]);
        for field in class.instance_fields() {
            let value = self.load_field(original, field);
            self.store(Access::field(field), &[copy], value);
        }
        if !ORDERED_STORES {
            self.append(Op::Publish, Type::Void, &[copy]);
        }
        Ok(Some(copy))
    }

    /// Both ranges are within their arrays.
    fn copy_elements(&mut self, kind: Kind, source: [Value; 2], target: [Value; 2], length: Value) -> Step {
        let is_short = self.compare_with(Condition::Le, length, (LONGEST_COPY >> kind.shift()) as i64);
        self.guard(is_short, Reason::Intrinsic)?;
        let [from, to, size] = [source[1], target[1], length].map(|count| {
            let wide = self.unary(Unary::I2L, count);
            self.binary_with(Binary::LShl, wide, kind.shift().into())
        });
        self.run_routine(routines::move_bytes(kind), &[source[0], from, target[0], to, size]);
        Ok(())
    }

    fn element_kind(&self, array: Value) -> Option<Kind> {
        self.facts(array).class.filter(|class| class.is_array()).map(|class| class.element)
    }
}
