//! Under `-XX:+RecheckAccesses`, tests again what each access relies on, at the place where the passes have left it.
//!
//! A load that has moved above its check usually reads something, and the code then ignores it. This makes it show.

use crate::jit::ir::*;
use crate::jit::routines::recheck;
use bromo_runtime::code::{Binary, Condition, Unary};
use bromo_runtime::object::{Class, Kind, known, layout};
use bromo_runtime::options;

pub fn recheck_accesses(graph: &mut Graph) {
    if !options::get().jit.rechecks_accesses {
        return;
    }
    for block in graph.order() {
        for node in graph.take_nodes(block) {
            Rechecker(Appender { site: graph[node].site, graph, block }).node(node);
            graph[block].nodes.push(node);
        }
    }
}

/// Its tests of objects are appended without folding, which would take the facts under test for granted.
struct Rechecker<'a>(Appender<'a>);

impl Rechecker<'_> {
    fn node(&mut self, node: Value) {
        let Node { op, ty, inputs, .. } = self.0.graph[node].clone();
        match (op, op.access().map(|access| (access, access.alias))) {
            (Op::Binary(binary), _) if binary.is_division() => {
                let is_not_zero = self.0.compare_with(Condition::Ne, inputs[1], 0);
                self.require(&recheck::DIVISOR, is_not_zero);
            }
            (Op::ClassOf | Op::IdentityHash | Op::Lock | Op::Unlock, _) => self.non_null(inputs[0]),
            (Op::Length, _) => self.array_of(inputs[0], &ELEMENT_KINDS),
            (Op::Component, _) => self.array_of(inputs[0], &[Kind::Reference]),
            (Op::Mirrored, _) => self.instance_of(inputs[0], &[known::CLASS.get()]),
            (Op::Dispatch(method), _) if method.class.is_interface() => self.non_null(inputs[0]),
            (Op::Dispatch(method), _) => self.instance_of(inputs[0], &[method.class]),
            (_, Some((_, Alias::Field(FieldRef(field)) | Alias::Final(FieldRef(field))))) => {
                self.instance_of(inputs[0], &[if field.is_static() { known::CLASS.get() } else { field.class }]);
            }
            (_, Some((access, Alias::Element(kind)))) => {
                let moved = if ty == Type::Void { self.0.graph[inputs[inputs.len() - 1]].ty } else { ty };
                let size = if let Type::Vector(_) = moved { VECTOR_BYTES } else { access.kind.size() as i64 };
                self.element(access, kind, op.place(&inputs), size);
            }
            _ => {}
        }
    }

    /// So many bytes at the place lie among the elements of an array of this kind.
    fn element(&mut self, access: Access, kind: Kind, place: &[Value], size: i64) {
        let (array, mut start) = match self.0.graph.parts(place[0]) {
            (Op::Address, &[array, bytes]) => (array, bytes),
            _ => (place[0], self.0.long(0)),
        };
        self.array_of(array, &if kind == Kind::Byte { [kind, Kind::Boolean] } else { [kind; 2] });
        if let Some(&index) = place.get(1) {
            let bytes = self.scaled(index, access.shift.into());
            start = self.0.binary(Binary::LAdd, start, bytes);
        }
        let start = self.0.binary_with(Binary::LAdd, start, i64::from(access.offset) - layout::ELEMENTS as i64);
        let (last, length) = (self.0.binary_with(Binary::LAdd, start, size - 1), self.raw(Op::Length, &[array]));
        let available = self.scaled(length, kind.shift().into());
        for byte in [start, last] {
            let is_inside = self.0.test(Comparison::Below, byte, available);
            self.require(&recheck::BOUNDS, is_inside);
        }
    }

    fn scaled(&mut self, count: Value, shift: i64) -> Value {
        let wide = if self.0.graph[count].ty == Type::Int { self.0.unary(Unary::I2L, count) } else { count };
        self.0.binary_with(Binary::LShl, wide, shift)
    }

    fn array_of(&mut self, array: Value, kinds: &[Kind]) {
        let class_of = |&kind: &Kind| match kind {
            Kind::Reference => known::OBJECT.get().known_array_class(),
            _ => Some(Class::primitive_array(kind)),
        };
        self.instance_of(array, &Vec::from_iter(kinds.iter().filter_map(class_of)));
    }

    /// It is an instance of one of these.
    fn instance_of(&mut self, object: Value, classes: &[&'static Class]) {
        self.non_null(object);
        let mut is_any = self.0.int(0);
        for &class in classes {
            let class = self.0.class(class);
            let is_this = self.raw(Op::InstanceOf { null: false }, &[object, class]);
            is_any = self.0.binary(Binary::IOr, is_any, is_this);
        }
        self.require(&recheck::CLASS, is_any);
    }

    fn non_null(&mut self, object: Value) {
        let null = self.0.null();
        let is_null = self.raw(Op::Compare(Comparison::Eq), &[object, null]);
        let is_non_null = self.0.not(is_null);
        self.require(&recheck::NULL, is_non_null);
    }

    fn raw(&mut self, op: Op, inputs: &[Value]) -> Value {
        self.0.append(op, Type::Int, inputs)
    }

    fn require(&mut self, routine: &'static Routine, condition: Value) {
        self.0.append(Op::Routine(routine), Type::Long, &[condition]);
    }
}

const ELEMENT_KINDS: [Kind; 9] = {
    use Kind::*;
    [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference]
};
