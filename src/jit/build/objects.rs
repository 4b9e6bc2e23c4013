//! The instructions on fields, arrays, types and monitors.

use super::tape::{Answer, NamedClass};
use super::{Builder, Step};
use crate::jit::ir::{Access, Alias, Comparison, Emit, Expression, Facts, Op, Order, Service, Type, Value, Values};
use crate::jit::routines::locks;
use bromo_runtime::code::{Binary, Condition, Operation, Register, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::known::KnownClass;
use bromo_runtime::object::{Class, Field, Kind, NamesField};

/// An array of several dimensions with more rows than this is left to the runtime.
const MOST_INLINE_ROWS: i64 = 8;

impl Builder {
    pub(super) fn object_instruction(&mut self, operation: Operation) -> Step<Option<Value>> {
        let (code, pc) = (self.code(), self.frame().pc);
        let pool = &code.edition.pool;
        let is_type_check = matches!(operation, Operation::CheckCast(_) | Operation::InstanceOf(_));
        if !self.is_linked() && !is_type_check {
            return self.exit(Reason::Unlinked);
        }
        let field = |entry| pool.field(entry).expect("a linked instruction's entry is resolved");
        Ok(Some(match operation {
            Operation::CountLocks => {
                let count = self.run_routine(&locks::COUNT, &[]);
                self.unary(Unary::L2I, count)
            }
            Operation::OwnClass => self.mirror(code.method.class),
            Operation::Constant { entry } => match code.linked_root(pc) {
                Some(root) => self.pool_object(root.get(), entry),
                None => self.bits(Type::of(code.note(pc).result), code.instruction(pc).data()),
            },
            Operation::ArrayLength(array) => {
                let array = self.non_null(array)?;
                self.length(array)
            }
            Operation::Load { kind, array, index } => self.load_element(kind, self.get(array), self.get(index))?,
            Operation::GetField { object, entry } => {
                let object = self.non_null(object)?;
                self.load_field(object, field(entry))
            }
            Operation::GetStatic { entry } => {
                let holder = self.statics_of(field(entry).class)?;
                self.load_field(holder, field(entry))
            }
            Operation::New => match code.linked_class(pc) {
                Some(class) => self.new_instance(class)?,
                None => return self.exit(Reason::Unlinked),
            },
            Operation::NewArray { length } => match code.linked_class(pc) {
                Some(class) => self.new_array(class, self.get(length)),
                None => return self.exit(Reason::Unlinked),
            },
            Operation::NewMultiArray { entry, lengths } => match self.pool_class(code, entry) {
                Some(class) => self.new_multi_array(class, lengths),
                None => return self.exit(Reason::Unlinked),
            },
            Operation::CheckCast(object) => {
                let object = self.get(object);
                let (fits, class) = self.type_check(object, true)?;
                self.check(fits, Reason::Cast, &[object, class])?;
                self.cast(object, class)
            }
            Operation::InstanceOf(object) => self.type_check(self.get(object), false)?.0,
            _ => return self.write_instruction(operation, field).map(|()| None),
        }))
    }

    fn write_instruction(&mut self, operation: Operation, field: impl Fn(u16) -> &'static Field) -> Step {
        match operation {
            Operation::Store { kind, array, index, value } => {
                self.store_element(kind, self.get(array), self.get(index), self.get(value))?;
            }
            Operation::PutField { object, entry, value } => {
                let object = self.non_null(object)?;
                self.store(Access::field(field(entry)), &[object], self.get(value));
            }
            Operation::PutStatic { entry, value } => {
                let holder = self.statics_of(field(entry).class)?;
                self.store(Access::field(field(entry)), &[holder], self.get(value));
            }
            Operation::MonitorEnter(object) => {
                let (object, state) = (self.non_null(object)?, self.state_during());
                self.effect(Op::Lock, Type::Void, &[object], Some(state));
            }
            Operation::Constructed(object) => self.constructed(self.get(object)),
            Operation::CheckLocks { held } => _ = self.run_routine(&locks::CHECK_COUNT, &[self.get(held)]),
            Operation::ExitOwnMonitor { object, held } => {
                let entered = self.non_null(object)?;
                self.run_routine(&locks::CHECK_OWN, &[entered, self.get(held)]);
                self.write_instruction(Operation::MonitorExit(object), field)?;
            }
            Operation::MonitorExit(object) => {
                let (object, state) = (self.non_null(object)?, self.resume_state());
                self.effect(Op::Unlock, Type::Void, &[object], Some(state));
            }
            _ => return self.exit(Reason::Unlinked),
        }
        Ok(())
    }

    fn non_null(&mut self, register: Register) -> Step<Value> {
        self.null_check(self.get(register)).map(|()| self.get(register))
    }

    /// Other threads must wait for a class that is being initialised, which the interpreter sees to.
    pub(super) fn require_initialized(&mut self, class: &'static Class) -> Step {
        if self.is_initialized(class) {
            return Ok(());
        }
        // Nothing that is pure stands for this test, but a path need not repeat it.
        let key = Expression::new(&self.graph, Op::IsInitialized(class), &[], 0);
        if self.known.find(&key).is_none() {
            let may_use = self.append(Op::IsInitialized(class), Type::Int, &[]);
            self.guard(may_use, Reason::Uninitialized)?;
            self.known.remember(key, may_use);
        }
        Ok(())
    }

    fn statics_of(&mut self, class: &'static Class) -> Step<Value> {
        self.require_initialized(class).map(|()| self.mirror(class))
    }

    pub(super) fn load_field(&mut self, object: Value, field: &'static Field) -> Value {
        self.settled_field(object, field).unwrap_or_else(|| {
            let mut access = Access::field(field);
            // The collector clears a referent at any safepoint.
            if field.class.name == "java/lang/ref/Reference" {
                access.order = Order::Volatile;
            }
            let facts = self.declared_facts(field.class, field.descriptor);
            let value = self.load(access, &[object], facts);
            if field.is_referent() { self.append(Op::Referent, Type::Ref, &[object, value]) } else { value }
        })
    }

    /// The library vouches that the object is one of that class.
    pub(super) fn load_known(&mut self, object: Value, class: &KnownClass, field: impl NamesField) -> Value {
        let object = self.trusting(object, Facts::instance_or_null(class.get()).and(Facts::NON_NULL));
        self.load_field(object, field.typed().untyped())
    }

    /// `place` is the base, and perhaps an index.
    pub(super) fn load(&mut self, access: Access, place: &[Value], facts: Facts) -> Value {
        if place.len() > 1 || !access.is_ordinary() {
            self.allow_escape(&place[..1]);
        }
        let first_new = self.graph.nodes.next_key();
        let value = self.add(Op::Load(access), Type::of(access.kind), place);
        if value >= first_new && access.kind == Kind::Reference {
            self.graph[value].facts = facts;
            if let Some(&stored) = self.stored_in_new.get(&(self.likely_value(place[0]), access.offset)) {
                self.likely_values.insert(value, stored);
            }
        }
        value
    }

    /// A value that this one probably equals, and of which more may be known.
    pub(super) fn likely_value(&self, value: Value) -> Value {
        let value = self.graph.root(value);
        self.likely_values.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn store(&mut self, access: Access, place: &[Value], value: Value) {
        let value = if access.kind == Kind::Boolean { self.binary_with(Binary::IAnd, value, 1) } else { value };
        let base = self.graph.root(place[0]);
        let is_new = matches!(self.graph[self.likely_value(base)].op, Op::New(_));
        if is_new && access.kind == Kind::Reference {
            self.stored_in_new.insert((self.likely_value(base), access.offset), self.likely_value(value));
        }
        let inputs = [place, &[value]].concat();
        // A store to a known field does not make its holder escape.
        let is_field = place.len() == 1 && access.alias != Alias::Any;
        self.allow_escape(if is_field { &inputs[1..] } else { &inputs });
        self.push_node(Op::Store(access), Type::Void, &inputs, None);
        // If the interpreter would allocate the object again, nothing has happened yet.
        let is_unseen = self.here.resume.is_some_and(|resume| base >= resume.first_unseen)
            && matches!(self.graph[base].op, Op::New(_) | Op::NewArray(_));
        if !is_unseen {
            self.here.resume = None;
        }
    }

    fn bounds_check(&mut self, array: Value, index: Value) -> Step {
        self.null_check(array)?;
        let length = self.length(array);
        let is_inside = self.test(Comparison::Below, index, length);
        self.check(is_inside, Reason::Bounds, &[index, length])
    }

    fn load_element(&mut self, kind: Kind, array: Value, index: Value) -> Step<Value> {
        self.bounds_check(array, index)?;
        let component = self.facts(array).class.and_then(|class| class.component).filter(|_| kind == Kind::Reference);
        let facts = component.map_or_else(Facts::default, Facts::instance_or_null);
        Ok(self
            .settled_element(array, index)
            .unwrap_or_else(|| self.load(Access::element(kind), &[array, index], facts)))
    }

    fn store_element(&mut self, kind: Kind, array: Value, index: Value, mut value: Value) -> Step {
        self.bounds_check(array, index)?;
        if kind == Kind::Byte {
            // Only hand-made code stores anything but a truth in an array of booleans.
            let is_byte = matches!(self.graph[value].op, Op::Unary(Unary::I2B));
            if is_byte && !self.has_trouble(Trouble::WRONG_GUESS) {
                let (class, bytes) = (self.class_of(array), self.class(Class::primitive_array(Kind::Byte)));
                let holds_bytes = self.compare(Condition::Eq, class, bytes);
                self.guard(holds_bytes, Reason::Class)?;
            }
            let (class, booleans) = (self.class_of(array), self.class(Class::primitive_array(Kind::Boolean)));
            let (is_boolean, bit) =
                (self.compare(Condition::Eq, class, booleans), self.binary_with(Binary::IAnd, value, 1));
            value = self.select(is_boolean, bit, value);
        }
        let is_own_element = matches!(self.graph.parts(self.graph.root(value)), (Op::Load(_), &[from, _]) if self.graph.root(from) == self.graph.root(array));
        if kind == Kind::Reference && self.graph.bits(value).is_none() && !is_own_element {
            self.guess_class(array)?;
            let component = self.add(Op::Component, Type::Class, &[array]);
            let fits = self.add(Op::InstanceOf { null: true }, Type::Int, &[value, component]);
            self.check(fits, Reason::ArrayStore, &[value])?;
        }
        self.store(Access::element(kind), &[array, index], value);
        Ok(())
    }

    /// Guards that an object that is not null has the only class that this instruction has seen.
    fn guess_class(&mut self, object: Value) -> Step {
        let (code, pc) = (self.code(), self.frame().pc);
        let Answer::Class(only) = self.ask(|builder| {
            let only = code.only_class_seen(pc).filter(|_| !builder.has_trouble(Trouble::WRONG_GUESS));
            only.map_or(Answer::No, |class| Answer::Class(NamedClass::new(class)))
        }) else {
            return Ok(());
        };
        let Some(class) = self.named(only) else { return Ok(()) };
        code.instruction(pc).see_class(class.word());
        let (actual, guessed) = (self.class_of(object), self.class(class));
        let is_right = self.compare(Condition::Eq, actual, guessed);
        if self.graph.bits(is_right).is_some() { Ok(()) } else { self.guard(is_right, Reason::Class) }
    }

    /// An object that has passed a cast. The verifier takes it for one of that class wherever it goes, so it
    /// carries the proof along.
    pub(super) fn cast(&mut self, object: Value, class: Value) -> Value {
        match self.graph.class(class) {
            Some(class) => {
                let view = self.trusting(object, Facts::instance_or_null(class));
                self.graph.class_view(view)
            }
            // Only null passes a cast that is not linked.
            None if self.graph[class].op.is_constant() => self.null(),
            None => object,
        }
    }

    /// Whether the object is an instance of the instruction's class, and that class.
    fn type_check(&mut self, object: Value, null: bool) -> Step<(Value, Value)> {
        let (code, pc) = (self.code(), self.frame().pc);
        let Some(wanted) = code.linked_class(pc).filter(|_| self.is_linked()) else {
            let is_null = self.compare_with(Condition::Eq, object, 0);
            self.guard(is_null, Reason::Unlinked)?;
            return Ok((self.int(null.into()), self.graph.zero(Type::Class)));
        };
        let is_open = self.facts(object).is_instance_of(wanted).is_none() && self.graph.bits(object).is_none();
        if is_open && !self.frame().plan.profile.saw_null(pc) && !self.has_trouble(Trouble::WRONG_GUESS) {
            let is_non_null = self.is_non_null(object);
            self.guard(is_non_null, Reason::Class)?;
            if wanted.is_interface() || wanted.is_array() && !wanted.is_final() {
                self.guess_class(object)?;
            }
        }
        let class = self.class(wanted);
        let is_leaf = !wanted.is_interface() && !wanted.is_array() && !wanted.is_final();
        if is_open && is_leaf && self.facts(object).is_non_null && self.assume(&wanted.no_subclass) {
            let own = self.class_of(object);
            return Ok((self.compare(Condition::Eq, own, class), class));
        }
        Ok((self.add(Op::InstanceOf { null }, Type::Int, &[object, class]), class))
    }

    pub(super) fn new_instance(&mut self, class: &'static Class) -> Step<Value> {
        self.require_initialized(class)?;
        Ok(self.pausing(Op::New(class), Type::Ref, &[]))
    }

    fn constructed(&mut self, object: Value) {
        let method = self.code().method;
        let has_no_finalizer = match self.facts(object).exact_class() {
            Some(class) => !class.has_finalizer,
            // In a constructor, the object is the receiver or a new `Object`.
            None => {
                method.name == "<init>"
                    && !method.class.has_finalizer
                    && self.assume(&method.class.no_finalizable_subclass)
            }
        };
        if !has_no_finalizer {
            self.calling(|catches| Op::Service { service: Service::Constructed, catches }, Type::Void, &[object]);
        }
    }

    pub(super) fn new_array(&mut self, class: &'static Class, length: Value) -> Value {
        let word = self.class(class);
        self.pausing(Op::NewArray(class.element), Type::Ref, &[word, length])
    }

    fn new_multi_array(&mut self, class: &'static Class, registers: &[Register]) -> Value {
        let lengths: Values = registers.iter().map(|&register| self.get(register)).collect();
        let mut outer = lengths[..lengths.len() - 1].iter().map(|&it| self.graph.integer(it).filter(|&it| it > 0));
        let rows = outer.try_fold(1, |rows, length| Some(rows * length?).filter(|&rows| rows <= MOST_INLINE_ROWS));
        if rows.is_some() && !self.has_trouble(Trouble::THREW) {
            return self.new_small_multi_array(class, &lengths);
        }
        let count = self.int(registers.len() as i32);
        let lengths = self.new_array(Class::primitive_array(Kind::Int), count);
        for (index, &register) in (0..).zip(registers) {
            let index = self.int(index);
            self.store(Access::element(Kind::Int), &[lengths, index], self.get(register));
        }
        let word = self.class(class);
        self.allocate_in_runtime(Service::NewMultiArray, class, &[word, lengths])
    }

    /// All but the last of the lengths are small constants.
    fn new_small_multi_array(&mut self, class: &'static Class, lengths: &[Value]) -> Value {
        let (Some(component), Some(count), [_, inner @ ..]) =
            (class.component, self.graph.integer(lengths[0]), lengths)
        else {
            return self.new_array(class, lengths[0]);
        };
        // The rows come first, so that nothing is stored until the last allocation that may have to start again.
        let count = if inner.is_empty() { 0 } else { count };
        let rows: Values = (0..count).map(|_| self.new_small_multi_array(component, inner)).collect();
        let array = self.new_array(class, lengths[0]);
        for (index, row) in (0..).zip(rows) {
            let index = self.int(index);
            self.store(Access::element(Kind::Reference), &[array, index], row);
        }
        array
    }

    fn allocate_in_runtime(&mut self, service: Service, class: &'static Class, inputs: &[Value]) -> Value {
        let object = self.calling(|catches| Op::Service { service, catches }, Type::Ref, inputs);
        let object = object.expect("an allocation has a result");
        self.graph[object].facts = Facts::exactly(class);
        object
    }
}
