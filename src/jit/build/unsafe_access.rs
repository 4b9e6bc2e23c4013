//! The intrinsics of `jdk.internal.misc.Unsafe`. Its accessors become plain loads, stores and atomics.

use super::intrinsics::Built;
use super::{Builder, Step};
use crate::jit::ir::{Access, Alias, Emit, Facts, Op, Order, Type, Value, Values};
use bromo_runtime::code::Condition;
use bromo_runtime::object::{Class, Field, Kind, Method, known};

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Get,
    Put,
    CompareAndSet,
    CompareAndExchange,
    GetAndAdd,
    GetAndSet,
}

const VERBS: [(&str, Verb); 7] = [
    ("getAndAdd", Verb::GetAndAdd),
    ("getAndSet", Verb::GetAndSet),
    ("get", Verb::Get),
    ("put", Verb::Put),
    ("compareAndSet", Verb::CompareAndSet),
    ("weakCompareAndSet", Verb::CompareAndSet),
    ("compareAndExchange", Verb::CompareAndExchange),
];

const KINDS: [(&str, Kind); 9] = [
    ("Reference", Kind::Reference),
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Boolean", Kind::Boolean),
    ("Byte", Kind::Byte),
    ("Char", Kind::Char),
    ("Short", Kind::Short),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
];

/// Reads a name such as `getAndAddIntRelease`.
fn parse(method: &Method) -> Option<(Verb, Kind, Order)> {
    fn prefix<'a, T: Copy>(table: &[(&str, T)], text: &'a str) -> Option<(T, &'a str)> {
        table.iter().find_map(|&(word, meaning)| Some((meaning, text.strip_prefix(word)?)))
    }
    let (verb, rest) = prefix(&VERBS, method.name).filter(|_| method.descriptor.starts_with("(Ljava/lang/Object;J"))?;
    let (kind, suffix) = prefix(&KINDS, rest)?;
    let order = match (verb, suffix) {
        (Verb::Get | Verb::Put, "") => Order::Plain,
        // The forms that take a byte order call these.
        (Verb::Get | Verb::Put, "Unaligned") if !method.descriptor.contains("Z)") => Order::Plain,
        (Verb::Get | Verb::Put, "Acquire" | "Release" | "Opaque") => Order::Ordered,
        (Verb::Get | Verb::Put, "Volatile") => Order::Volatile,
        (Verb::Get | Verb::Put, _) => return None,
        _ if matches!(kind, Kind::Int | Kind::Long | Kind::Reference) => Order::Volatile,
        _ => return None,
    };
    Some((verb, kind, order))
}

impl Builder {
    pub(super) fn unsafe_intrinsic(&mut self, method: &Method, args: &[Value]) -> Step<Built> {
        let is_plain = |class: &Class| {
            !class.is_abstract() && !class.is_array() && !class.has_finalizer && !known::CLASS.is(class)
        };
        Ok(match (method.name, args) {
            ("loadFence" | "storeFence" | "fullFence" | "storeStoreFence", _) => {
                self.append(Op::Fence { full: method.name == "fullFence" }, Type::Void, &[]);
                Built::Void
            }
            ("allocateInstance", &[_, mirror]) if let Some(class) = self.mirrored(mirror).filter(|it| is_plain(it)) => {
                Built::Value(self.new_instance(class)?)
            }
            ("allocateUninitializedArray", &[_, mirror, length]) => {
                let kind = self.mirrored(mirror).and_then(|class| class.primitive).filter(|&kind| kind != Kind::Void);
                kind.map(|kind| self.new_array(Class::primitive_array(kind), length)).into()
            }
            _ => self.accessor(method, args),
        })
    }

    fn accessor(&mut self, method: &Method, args: &[Value]) -> Built {
        let (Some((verb, kind, order)), &[_, base, offset, ref operands @ ..]) = (parse(method), args) else {
            return Built::Not;
        };
        let field = self.field_at(base, offset, kind);
        let (access, place): (_, Values) = match field {
            Some(field) if verb == Verb::Get && order == Order::Plain && !field.is_volatile() => {
                return Built::Value(self.load_field(base, field));
            }
            Some(field) => (Access { order, ..Access::field(field) }, [base].into_iter().collect()),
            None => {
                let alias = if kind == Kind::Reference { Alias::Any } else { self.memory_at(base) };
                (Access { kind, offset: 0, shift: 0, alias, order }, [base, offset].into_iter().collect())
            }
        };
        // No verifier has seen that a reference fits the field, and a later load may give this very value.
        let mut operands = Values::from_slice(operands);
        if let (Some(field), Some(stored), Kind::Reference) = (field, operands.last_mut(), kind) {
            let facts = self.declared_facts(field.class, field.descriptor);
            *stored = self.trusting(*stored, facts);
        }
        let op = match verb {
            Verb::Get => {
                let value = self.load(access, &place, Facts::default());
                return Built::Value(if kind == Kind::Boolean {
                    self.compare_with(Condition::Ne, value, 0)
                } else {
                    value
                });
            }
            Verb::Put => {
                self.store(access, &place, operands[0]);
                return Built::Void;
            }
            Verb::CompareAndSet | Verb::CompareAndExchange => Op::CompareAndSwap(access),
            Verb::GetAndAdd => Op::GetAndAdd(access),
            Verb::GetAndSet => Op::GetAndSet(access),
        };
        let before = self.effect(op, Type::of(kind), &[&place[..], &operands].concat(), None);
        Built::Value(if verb == Verb::CompareAndSet {
            self.compare(Condition::Eq, before, operands[0])
        } else {
            before
        })
    }

    /// What an access at some offset from `base` may reach.
    pub(super) fn memory_at(&self, base: Value) -> Alias {
        let facts = self.facts(base);
        match facts.class.map(|class| class.element) {
            _ if self.graph.bits(base).is_some() => Alias::Raw(Kind::Byte),
            Some(Kind::Byte | Kind::Boolean) => Alias::Raw(Kind::Byte),
            Some(kind) if facts.is_non_null && !matches!(kind, Kind::Void | Kind::Reference) => Alias::Raw(kind),
            _ => Alias::Any,
        }
    }

    /// The field at a constant offset, if the object's class is known to have one of this kind there.
    fn field_at(&self, base: Value, offset: Value, kind: Kind) -> Option<&'static Field> {
        let (offset, facts) = (self.graph.integer(offset)?, self.facts(base));
        let statics = self.mirrored(base).into_iter().flat_map(Class::fields);
        let own = facts.class.filter(|_| facts.is_non_null)?.instance_fields();
        let mut fields = own.chain(statics.filter(|field| field.is_static()));
        fields.find(|field| i64::from(field.offset) == offset && field.kind == kind)
    }
}
