//! What is known of a reference.

use super::{Graph, Op, Type, Value};
use bromo_runtime::object::{Class, known};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Facts {
    /// Unless it is null, it is an instance of this.
    pub class: Option<&'static Class>,
    /// And of no subclass.
    pub is_exact: bool,
    pub is_non_null: bool,
}

impl Facts {
    pub const NON_NULL: Facts = Facts { class: None, is_exact: false, is_non_null: true };

    pub fn exactly(class: &'static Class) -> Facts {
        Facts { class: Some(class), is_exact: true, is_non_null: true }
    }

    pub fn instance_or_null(class: &'static Class) -> Facts {
        Facts { class: Some(class), is_exact: class.is_final(), is_non_null: false }
    }

    pub(super) fn of_node(graph: &Graph, op: Op, inputs: &[Value]) -> Facts {
        match op {
            Op::Object(index) => Facts::exactly(graph.objects[index as usize].class),
            Op::New(class) => Facts::exactly(class),
            Op::Box(field) => Facts::exactly(field.0.class),
            Op::NewArray(_) => graph.class(inputs[0]).map_or(Facts::NON_NULL, Facts::exactly),
            Op::Mirror => Facts::exactly(known::CLASS.get()),
            Op::CurrentThread | Op::ThreadNow { .. } | Op::Catch | Op::Service { .. } => Facts::NON_NULL,
            Op::Refine(claim) => graph[inputs[0]].facts.and(claim),
            Op::Select if graph[inputs[1]].ty == Type::Ref => Facts::of_param(graph, &inputs[1..]),
            _ => Facts::default(),
        }
    }

    /// Of a parameter that is given these values.
    pub fn of_param(graph: &Graph, args: &[Value]) -> Facts {
        let objects = || args.iter().filter(|&&arg| graph.bits(arg).is_none());
        let facts = objects().map(|&object| graph[object].facts).reduce(Facts::or).unwrap_or_default();
        Facts { is_non_null: facts.is_non_null && objects().count() == args.len(), ..facts }
    }

    pub fn exact_class(self) -> Option<&'static Class> {
        self.class.filter(|_| self.is_exact)
    }

    /// Whether what `claim` says of the class follows.
    pub fn implies_class_of(self, claim: Facts) -> bool {
        claim.class.is_none_or(|wanted| match claim.is_exact {
            true => self.exact_class() == Some(wanted),
            false => self.is_instance_of(wanted) == Some(true),
        })
    }

    /// Both hold. Of two unrelated bounds, keeps the class rather than the interface.
    pub fn and(self, other: Facts) -> Facts {
        let other_is_better = match (self.class, other.class) {
            (_, None) => false,
            (None, _) => true,
            (Some(own), Some(new)) => {
                !self.is_exact && (other.is_exact || new.is_subtype_of(own) || own.is_interface())
            }
        };
        Facts { is_non_null: self.is_non_null || other.is_non_null, ..if other_is_better { other } else { self } }
    }

    /// One of them holds.
    fn or(self, other: Facts) -> Facts {
        let class = self.class.zip(other.class).and_then(|(own, new)| {
            if own.is_subtype_of(new) { Some(new) } else { own.ancestry().find(|&shared| new.is_subtype_of(shared)) }
        });
        let is_exact = self.is_exact && other.is_exact && self.class == other.class;
        Facts { class, is_exact, is_non_null: self.is_non_null && other.is_non_null }
    }

    /// Whether an object of which this holds is an instance of `wanted`, if that follows.
    pub fn is_instance_of(self, wanted: &Class) -> Option<bool> {
        if known::OBJECT.is(wanted) {
            return Some(true);
        }
        let class = self.class?;
        if self.is_exact || class.is_subtype_of(wanted) {
            return Some(class.is_subtype_of(wanted));
        }
        let is_plain = |class: &Class| !class.innermost().is_interface();
        (is_plain(class) && is_plain(wanted) && !wanted.is_subtype_of(class)).then_some(false)
    }
}
