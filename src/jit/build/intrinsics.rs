//! Methods of the class library that the compiler builds itself, and does not call.
//!
//! An intrinsic may cover only the usual arguments. It guards for those before it has any effect, and
//! where such a guard has failed, the library's own code runs.

use super::{Builder, Outcome, Step};
use crate::jit::events::Decision;
use crate::jit::ir::{Access, Comparison, Emit, Facts, FieldRef, Op, Type, Value};
use crate::jit::routines::{self, Routine};
use bromo_runtime::code::{Binary, Condition, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Handle, Hints, Kind, Method, known, layout};
use bromo_runtime::{class, jni, options};

/// What became of a call.
enum Built {
    Value(Value),
    Void,
    /// It is to be inlined or called like any other.
    Not,
}

impl From<Option<Value>> for Built {
    fn from(value: Option<Value>) -> Built {
        value.map_or(Built::Not, Built::Value)
    }
}

impl Builder {
    pub(super) fn try_intrinsic(
        &mut self,
        method: &'static Method,
        args: &[Value],
        outcomes: &mut Vec<Outcome>,
    ) -> Step<bool> {
        let is_excluded = options::get().jit.has_command(options::CommandKind::Exclude, method.class.name, method.name);
        if !method.class.is_boot() || is_excluded {
            return Ok(false);
        }
        let mut built = self.total_intrinsic(method, args)?;
        if matches!(built, Built::Not) && !self.has_trouble(Trouble::INTRINSIC) {
            built = self.guarded_intrinsic(method, args)?;
        }
        let result = match built {
            Built::Value(value) => Some(value),
            Built::Void => None,
            Built::Not => return Ok(false),
        };
        let (site, reason) = (self.site(), "it is an intrinsic");
        self.graph.report(site, || Decision::Inlined { callee: method, receiver: None, reason });
        outcomes.push(Outcome { path: self.here, result });
        Ok(true)
    }

    /// Those that cover all arguments.
    fn total_intrinsic(&mut self, method: &'static Method, args: &[Value]) -> Step<Built> {
        let (name, ty) = (method.name, Type::of(method.result));
        let constant_class = |at: usize| args.get(at).and_then(|&arg| self.graph.object(arg)?.mirrored);
        let (first_class, second_class) = (constant_class(0), constant_class(1));
        Ok(Built::Value(match (method.class.name, name, args) {
            ("java/lang/Object", "getClass", &[object]) => {
                let class = self.class_of(object);
                self.mirror_of(class)
            }
            ("java/lang/Object", "hashCode", &[object]) => self.identity_hash(object),
            ("java/lang/Thread", "currentThread", []) => self.add(Op::CurrentThread, Type::Ref, &[]),
            ("java/lang/Math" | "java/lang/StrictMath", "fma", [_, _, _]) => self.add(Op::FusedMultiplyAdd, ty, args),
            ("java/lang/Math", "min", [_, _]) if ty.uses_float_register() => self.add(Op::FloatMin, ty, args),
            ("java/lang/Math", "max", [_, _]) if ty.uses_float_register() => self.add(Op::FloatMax, ty, args),
            ("java/lang/Math", "abs", &[number]) if !ty.uses_float_register() => {
                let (negate, greater) =
                    if ty == Type::Int { (Unary::INeg, Binary::IMax) } else { (Unary::LNeg, Binary::LMax) };
                let negated = self.unary(negate, number);
                self.binary(greater, number, negated)
            }
            // Until release 21 these are C functions, which use nothing of JNI.
            ("java/lang/StrictMath", ..) if let Some(address) = jni::c_function(method) => {
                self.add(Op::NativeMath(address), ty, args)
            }
            ("java/lang/Integer" | "java/lang/Long", "valueOf", &[number]) if self.graph[number].ty != Type::Ref => {
                return Ok(self.boxed(method.class, number).into());
            }
            ("java/lang/Class", "isInstance", &[mirror, object]) => {
                let class = self.add(Op::Mirrored, Type::Int, &[mirror]);
                self.add(Op::InstanceOf { null: false }, Type::Int, &[object, class])
            }
            ("java/lang/Class", "getSuperclass", &[mirror]) => {
                self.load_known(mirror, &known::CLASS, &known::CLASS_SUPERCLASS)
            }
            ("java/lang/Class", "getModifiers", &[mirror]) => {
                self.load_known(mirror, &known::CLASS, &known::CLASS_MODIFIERS)
            }
            ("jdk/internal/reflect/Reflection", "getCallerClass", [])
                if let [callers @ .., asker] = &self.frames[..]
                    && asker.code.method.hints.contains(Hints::CALLER_SENSITIVE)
                    && let Some(caller) = callers.iter().map(|it| it.code.method).rfind(|it| !it.is_conduit()) =>
            {
                self.mirror(caller.class)
            }
            ("java/lang/Class", _, _) if let Some(class) = first_class => match (name, second_class) {
                ("isArray", _) => self.int(class.is_array().into()),
                ("isInterface", _) => self.int(class.is_interface().into()),
                ("isPrimitive", _) => self.int(class.is_primitive().into()),
                ("isAssignableFrom", Some(other)) => self.int(other.is_subtype_of(class).into()),
                ("getComponentType" | "componentType", _) => match class.component {
                    Some(component) => self.mirror(component),
                    None => self.null(),
                },
                _ => return Ok(Built::Not),
            },
            ("java/lang/reflect/Array", "newArray", &[_, length])
                if let Some(class) = first_class.and_then(Class::known_array_class) =>
            {
                self.new_array(class, length)
            }
            ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0", &[reference, object]) => {
                let referent = self.load_known(reference, &known::REFERENCE, &known::REFERENCE_REFERENT);
                self.compare(Condition::Eq, referent, object)
            }
            ("java/lang/ref/Reference", "reachabilityFence", [_]) => {
                self.append(Op::KeepAlive, Type::Void, args);
                return Ok(Built::Void);
            }
            ("java/lang/invoke/MethodHandleImpl", "isCompileConstant", &[object]) => {
                self.int(self.graph[object].op.is_constant().into())
            }
            ("java/lang/StringUTF16", "getChar", &[bytes, index]) => {
                self.load(utf16_access(), &[bytes, index], Facts::default())
            }
            ("java/lang/StringUTF16", "putChar", &[bytes, index, unit]) => {
                self.store(utf16_access(), &[bytes, index], unit);
                return Ok(Built::Void);
            }
            ("jdk/internal/misc/Unsafe", "loadFence" | "storeFence" | "fullFence" | "storeStoreFence", _) => {
                self.append(Op::Fence { full: name == "fullFence" }, Type::Void, &[]);
                return Ok(Built::Void);
            }
            ("jdk/internal/misc/Unsafe", "allocateInstance", _)
                if let Some(class) =
                    second_class.filter(|it| !it.is_abstract() && !it.is_array() && !known::CLASS.is(it))
                    && !class.has_finalizer =>
            {
                self.new_instance(class)?
            }
            ("jdk/internal/misc/Unsafe", "allocateUninitializedArray", &[_, _, length])
                if let Some(kind) =
                    second_class.and_then(|class| class.primitive).filter(|&kind| kind != Kind::Void) =>
            {
                self.new_array(Class::primitive_array(kind), length)
            }
            ("jdk/internal/misc/Unsafe", ..) => {
                return Ok(self
                    .unsafe_access(method, args)
                    .map_or(Built::Not, |it| it.map_or(Built::Void, Built::Value)));
            }
            _ => return Ok(Built::Not),
        }))
    }

    fn guarded_intrinsic(&mut self, method: &'static Method, args: &[Value]) -> Step<Built> {
        Ok(match (method.class.name, method.name, args) {
            ("java/lang/System", "identityHashCode", &[object]) => {
                self.require_non_null(object)?;
                Built::Value(self.identity_hash(object))
            }
            ("java/lang/System", "arraycopy", &[source, from, target, to, length]) => {
                self.array_copy([source, from], [target, to], length)?;
                Built::Void
            }
            ("java/lang/Object", "clone", &[original]) => self.clone_of(original)?.into(),
            ("java/util/Arrays", "copyOf", &[original, length, mirror]) => {
                let zero = self.int(0);
                Built::Value(self.copy_of_range(original, zero, length, mirror)?)
            }
            ("java/util/Arrays", "copyOfRange", &[original, from, to, mirror]) => {
                let (is_ordered, length) = (self.compare(Condition::Le, from, to), self.binary(Binary::ISub, to, from));
                self.guard(is_ordered, Reason::Intrinsic)?;
                Built::Value(self.copy_of_range(original, from, length, mirror)?)
            }
            ("jdk/internal/util/Preconditions", "checkIndex", &[index, length, _])
            | ("java/lang/String", "checkIndex", &[index, length]) => {
                let is_length = self.compare_with(Condition::Ge, length, 0);
                self.guard(is_length, Reason::Intrinsic)?;
                let is_inside = self.test(Comparison::Below, index, length);
                self.guard(is_inside, Reason::Intrinsic)?;
                if method.result == Kind::Void { Built::Void } else { Built::Value(index) }
            }
            ("java/lang/Class", "cast", &[mirror, object]) => {
                let class = self.add(Op::Mirrored, Type::Int, &[mirror]);
                let fits = self.add(Op::InstanceOf { null: true }, Type::Int, &[object, class]);
                self.guard(fits, Reason::Intrinsic)?;
                Built::Value(object)
            }
            ("java/lang/invoke/MethodHandleImpl", "profileBoolean", &[outcome, counts]) => {
                self.profiled_boolean(outcome, counts)?.into()
            }
            _ => match routines::standing_in_for(method) {
                Some(routine) => self.library_routine(routine, method, args)?,
                None => Built::Not,
            },
        })
    }

    /// The caller of the method that asks, if it is being inlined into that.
    fn mirror_of(&mut self, class: Value) -> Value {
        match self.graph.class(class) {
            Some(class) => self.mirror(class),
            None => self.add(Op::Mirror, Type::Ref, &[class]),
        }
    }

    fn identity_hash(&mut self, object: Value) -> Value {
        self.allow_escape(&[object]);
        self.append(Op::IdentityHash, Type::Int, &[object])
    }

    fn require_non_null(&mut self, object: Value) -> Step {
        let is_non_null = self.is_non_null(object);
        self.guard(is_non_null, Reason::Intrinsic)
    }

    fn boxed(&mut self, class: &'static Class, number: Value) -> Option<Value> {
        let name =
            if class.name.ends_with("Long") { "java/lang/Long$LongCache" } else { "java/lang/Integer$IntegerCache" };
        let holder = class::find_loaded(Handle::NULL, name).filter(|holder| holder.is_initialized())?;
        let statics = self.mirror(holder);
        let shared = self.settled_field(statics, holder.field_named("cache")?)?;
        Some(self.pausing(Op::Box(FieldRef(class.field_named("value")?)), Type::Ref, &[number, shared]))
    }

    /// Each guarded handle counts its own outcomes, where their shared form's profile mixes them all.
    fn profiled_boolean(&mut self, outcome: Value, counts: Value) -> Step<Option<Value>> {
        let Some(counts) = self.peek(counts) else { return Ok(None) };
        let only = match [0, 4].map(|offset| counts.get::<i32>(layout::ELEMENTS + offset) != 0) {
            [true, true] => return Ok(Some(outcome)),
            _ if !self.prunes() => return Ok(Some(outcome)),
            [false, false] => return self.exit(Reason::Unreached),
            [_, was_true] => i32::from(was_true),
        };
        let is_usual = self.compare_with(Condition::Eq, outcome, only.into());
        self.guard(is_usual, Reason::Unreached)?;
        Ok(Some(self.int(only)))
    }

    pub(super) fn run_routine(&mut self, routine: &'static Routine, args: &[Value]) -> Value {
        let state = routine.may_decline.then(|| self.resume_state());
        if routine.writes.is_some() {
            return self.effect(Op::Routine(routine), Type::Long, args, state);
        }
        self.allow_escape(args);
        self.push_node(Op::Routine(routine), Type::Long, args, state)
    }

    fn library_routine(&mut self, routine: &'static Routine, method: &'static Method, args: &[Value]) -> Step<Built> {
        let mut args = args.to_vec();
        // In older releases this method makes the product's array if it is given none, which a routine cannot.
        if let ("implMultiplyToLen", [_, x_length, _, y_length, product]) = (method.name, &mut args[..])
            && !self.facts(*product).is_non_null
        {
            let length = self.binary(Binary::IAdd, *x_length, *y_length);
            *product = self.new_array(Class::primitive_array(Kind::Int), length);
        }
        let answer = self.run_routine(routine, &args);
        Ok(match Type::of(method.result) {
            Type::Void => Built::Void,
            Type::Int => Built::Value(self.unary(Unary::L2I, answer)),
            // Those that give an array give the last that they are passed.
            Type::Ref => args.into_iter().rfind(|&arg| self.graph[arg].ty == Type::Ref).into(),
            _ => Built::Value(answer),
        })
    }

    fn element_kind(&self, array: Value) -> Option<Kind> {
        self.facts(array).class.filter(|class| class.is_array()).map(|class| class.element)
    }

    /// `source` and `target` are each an array and an index.
    fn array_copy(&mut self, source: [Value; 2], target: [Value; 2], length: Value) -> Step {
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
        self.copy_elements(kind, source, target, length);
        Ok(())
    }

    /// Both ranges are within their arrays.
    fn copy_elements(&mut self, kind: Kind, source: [Value; 2], target: [Value; 2], length: Value) {
        let [from, to, size] = [source[1], target[1], length].map(|count| {
            let wide = self.unary(Unary::I2L, count);
            self.binary_with(Binary::LShl, wide, kind.shift().into())
        });
        self.run_routine(routines::move_bytes(kind), &[source[0], from, target[0], to, size]);
    }

    fn copy_of_range(&mut self, original: Value, from: Value, length: Value, mirror: Value) -> Step<Value> {
        self.require_non_null(original)?;
        self.require_non_null(mirror)?;
        // An array's class is one of objects if it is a subtype of the original's, which the routine checks.
        let (class, own) = (self.add(Op::Mirrored, Type::Int, &[mirror]), self.class_of(original));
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

    fn clone_of(&mut self, original: Value) -> Step<Option<Value>> {
        if let Some(kind) = self.element_kind(original) {
            let (class, length, zero) = (self.class_of(original), self.length(original), self.int(0));
            let copy = self.pausing(Op::NewArray(kind), Type::Ref, &[class, length]);
            match kind {
                Kind::Reference => {
                    _ = self.run_routine(&routines::COPY_REFERENCES, &[original, zero, copy, zero, length])
                }
                _ => self.copy_elements(kind, [original, zero], [copy, zero], length),
            }
            return Ok(Some(copy));
        }
        let is_plain =
            |class: &&Class| !class.has_finalizer && class.reference_strength.is_none() && class.instance_size <= 128;
        let class = self.facts(original).exact_class().filter(is_plain);
        let Some(class) = class.filter(|class| known::CLONEABLE.is_supertype_of(class)) else { return Ok(None) };
        let copy = self.pausing(Op::New(class), Type::Ref, &[]);
        for field in class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static()) {
            let value = self.load_field(original, field);
            self.store(Access::field(field), &[copy], value);
        }
        if !bromo_runtime::arch::ORDERED_STORES {
            self.append(Op::Publish, Type::Void, &[copy]);
        }
        Ok(Some(copy))
    }
}

/// The characters of a UTF-16 string lie in a byte array.
fn utf16_access() -> Access {
    Access { kind: Kind::Char, shift: 1, ..Access::element(Kind::Byte) }
}
