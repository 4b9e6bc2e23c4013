//! Methods of the class library that the compiler builds itself, and does not call.
//!
//! An intrinsic may cover only the usual arguments. It guards for those before it has any effect, and
//! where such a guard has failed, the library's own code runs.

use super::{Builder, Halt, Outcome, Step};
use crate::jit::events::Decision;
use crate::jit::ir::{Access, Comparison, Emit, Facts, FieldRef, Op, Type, Value};
use crate::jit::routines;
use bromo_runtime::code::{Binary, Condition, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Handle, Hints, Kind, Method, Obj, known};
use bromo_runtime::{class, jni, options};

/// What became of a call.
pub(super) enum Built {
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
        let is_excluded = options::get().jit.has_command(options::CommandKind::Exclude, method.full_name());
        if !method.class.is_boot() || is_excluded || method.is_rewritten() {
            return Ok(false);
        } else if self.vector_intrinsic(method, args, outcomes)? {
            return Ok(true);
        }
        if let ("java/lang/StringLatin1", "equals", &[a, b]) = (method.class.name, method.name, args) {
            self.tell_texts_apart([a, b], outcomes)?;
        }
        let mut built = self.total_intrinsic(method, args)?;
        if matches!(built, Built::Not) && !self.has_trouble(Trouble::INTRINSIC) {
            built = self.guarded_intrinsic(method, args)?;
        } else if matches!(built, Built::Not) {
            return self.attempt_routine(method, args, outcomes).map(|()| false);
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
        Ok(Built::Value(match (method.class.name, method.name, args) {
            ("java/lang/Math" | "java/lang/StrictMath", ..) => return Ok(self.math_intrinsic(method, args).into()),
            ("java/lang/Class", ..) => return Ok(self.class_intrinsic(method.name, args).into()),
            ("jdk/internal/misc/Unsafe", ..) => return self.unsafe_intrinsic(method, args),
            ("java/lang/Object", "getClass", &[object]) => {
                let class = self.class_of(object);
                self.mirror_of(class)
            }
            ("java/lang/Object", "hashCode", &[object]) => self.identity_hash(object),
            ("java/lang/Thread", "currentThread", []) if self.changes_thread() => self.thread_now(false),
            ("java/lang/Thread", "currentThread", []) => self.add(Op::CurrentThread, Type::Ref, &[]),
            ("java/lang/Thread", "currentCarrierThread", []) => self.thread_now(true),
            ("java/lang/Thread", "scopedValueCache", []) => {
                let carrier = self.thread_now(true);
                self.load_known(carrier, &known::THREAD, &known::THREAD_SCOPED_VALUES)
            }
            ("java/lang/Thread", "ensureMaterializedForStackWalk", _) => return Ok(Built::Void),
            ("java/lang/VirtualThread", name, _)
                if name.starts_with("notifyJvmti") && options::get().agents.is_empty() =>
            {
                return Ok(Built::Void);
            }
            ("java/lang/Integer" | "java/lang/Long", "valueOf", &[number]) if self.graph[number].ty != Type::Ref => {
                return Ok(self.boxed(method.class, number).into());
            }
            ("jdk/internal/reflect/Reflection", "getCallerClass", []) if let Some(caller) = self.inlined_caller() => {
                self.mirror(caller.class)
            }
            ("java/lang/reflect/Array", "newArray", &[component, length])
                if let Some(class) = self.leave(Halt::Unloaded, |it| it.mirrored(component)?.known_array_class()) =>
            {
                self.new_array(class, length)
            }
            ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0", &[reference, object]) => {
                let referent = self.load_known(reference, &known::REFERENCE, &known::REFERENCE_REFERENT);
                self.compare(Condition::Eq, referent, object)
            }
            ("java/lang/ref/Reference", "get0", &[reference]) => {
                self.load_known(reference, &known::REFERENCE, &known::REFERENCE_REFERENT)
            }
            ("java/lang/ref/Reference", "reachabilityFence", [_]) => {
                self.append(Op::KeepAlive, Type::Void, args);
                return Ok(Built::Void);
            }
            ("java/lang/invoke/MethodHandleImpl", "isCompileConstant", &[object]) => {
                self.int(self.graph[object].op.is_constant().into())
            }
            ("java/lang/StringUTF16", "getChar", &[bytes, index]) => {
                let bytes = self.trusting(bytes, Facts::NON_NULL);
                self.load(Access::utf16(), &[bytes, index], Facts::default())
            }
            ("java/lang/StringUTF16", "putChar", &[bytes, index, unit]) => {
                let bytes = self.trusting(bytes, Facts::NON_NULL);
                self.store(Access::utf16(), &[bytes, index], unit);
                return Ok(Built::Void);
            }
            _ => return Ok(Built::Not),
        }))
    }

    /// Whether the current thread may become another in the method that is being compiled.
    pub(super) fn changes_thread(&self) -> bool {
        self.frames[0].code.method.hints.contains(Hints::CHANGES_THREAD)
    }

    fn thread_now(&mut self, is_carrier: bool) -> Value {
        self.append(Op::ThreadNow { is_carrier }, Type::Ref, &[])
    }

    fn math_intrinsic(&mut self, method: &'static Method, args: &[Value]) -> Option<Value> {
        let (is_strict, ty) = (method.class.name == "java/lang/StrictMath", Type::of(method.result));
        Some(match (method.name, args) {
            ("fma", [_, _, _]) => self.add(Op::FusedMultiplyAdd, ty, args),
            // Until release 21 these are C functions, which use nothing of JNI.
            _ if is_strict => self.add(Op::NativeMath(jni::c_function(method)?), ty, args),
            ("min", [_, _]) if ty.uses_float_register() => self.add(Op::FloatMin, ty, args),
            ("max", [_, _]) if ty.uses_float_register() => self.add(Op::FloatMax, ty, args),
            ("abs", &[number]) if !ty.uses_float_register() => {
                let (negate, greater) =
                    if ty == Type::Int { (Unary::INeg, Binary::IMax) } else { (Unary::LNeg, Binary::LMax) };
                let negated = self.unary(negate, number);
                self.binary(greater, number, negated)
            }
            _ => return None,
        })
    }

    /// The methods of `java.lang.Class`.
    fn class_intrinsic(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let constant = args.first().and_then(|&mirror| self.mirrored(mirror));
        Some(match (name, args) {
            ("isInstance", &[mirror, object]) => {
                let class = self.class_in(mirror);
                self.add(Op::InstanceOf { null: false }, Type::Int, &[object, class])
            }
            ("getSuperclass", &[mirror]) => self.load_known(mirror, &known::CLASS, &known::CLASS_SUPERCLASS),
            ("getModifiers", &[mirror]) => self.load_known(mirror, &known::CLASS, &known::CLASS_MODIFIERS),
            ("isArray", &[mirror]) => {
                let class = self.class_in(mirror);
                let kind = self.add(Op::ElementKind, Type::Int, &[class]);
                self.compare_with(Condition::Ne, kind, Kind::Void as i64)
            }
            ("isInterface", _) => self.int(constant?.is_interface().into()),
            ("isPrimitive", _) => self.int(constant?.is_primitive().into()),
            ("isAssignableFrom", &[_, other]) => self.int(self.mirrored(other)?.is_subtype_of(constant?).into()),
            ("getComponentType" | "componentType", _) => match constant?.component {
                Some(component) => self.mirror(component),
                None => self.null(),
            },
            _ => return None,
        })
    }

    /// Those that cover only the usual arguments.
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
            ("java/lang/reflect/Array", "newArray", &[component, length]) => {
                Built::Value(self.new_array_of_objects(component, length)?)
            }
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
                let class = self.class_in(mirror);
                let fits = self.add(Op::InstanceOf { null: true }, Type::Int, &[object, class]);
                self.guard(fits, Reason::Intrinsic)?;
                Built::Value(self.cast(object, class))
            }
            ("java/lang/invoke/MethodHandleImpl", "profileBoolean", &[outcome, counts]) => {
                self.profiled_boolean(outcome, counts)?.into()
            }
            _ => match routines::standing_in_for(method) {
                Some(routine) => self.library_routine(routine, method, args),
                None => Built::Not,
            },
        })
    }

    fn new_array_of_objects(&mut self, component: Value, length: Value) -> Step<Value> {
        self.require_non_null(component)?;
        let component = self.class_in(component);
        let class = self.append(Op::ArrayClass, Type::Class, &[component]);
        let exists = self.compare_with(Condition::Ne, class, 0);
        self.guard(exists, Reason::Intrinsic)?;
        let objects = self.class(known::OBJECT.get());
        let holds_objects = self.add(Op::IsSubtype, Type::Int, &[component, objects]);
        self.guard(holds_objects, Reason::Intrinsic)?;
        Ok(self.pausing(Op::NewArray(Kind::Reference), Type::Ref, &[class, length]))
    }

    /// The caller of the method that asks for its caller, if it is being inlined into that.
    fn inlined_caller(&self) -> Option<&'static Method> {
        let (asker, callers) = self.frames.split_last()?;
        let caller = callers.iter().map(|frame| frame.code.method).rfind(|method| !method.is_conduit());
        caller.filter(|_| asker.code.method.hints.contains(Hints::CALLER_SENSITIVE))
    }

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

    pub(super) fn require_non_null(&mut self, object: Value) -> Step {
        let is_non_null = self.is_non_null(object);
        self.guard(is_non_null, Reason::Intrinsic)
    }

    fn boxed(&mut self, class: &'static Class, number: Value) -> Option<Value> {
        let name =
            if class.name.ends_with("Long") { "java/lang/Long$LongCache" } else { "java/lang/Integer$IntegerCache" };
        let find = |_: &mut Builder| class::find_loaded(Handle::NULL, name).filter(|holder| holder.is_initialized());
        let holder = self.leave(Halt::Uninitialized, find)?;
        let shared = holder.mirror_root().get().field(holder.field_named("cache")?).typed::<Obj>().get();
        let shared = self.shared_boxes(shared);
        Some(self.pausing(Op::Box(FieldRef(class.field_named("value")?)), Type::Ref, &[number, shared]))
    }

    /// Each guarded handle counts its own outcomes, where their shared form's profile mixes them all.
    fn profiled_boolean(&mut self, outcome: Value, counts: Value) -> Step<Option<Value>> {
        let Some(counts) = self.peek(counts).and_then(|it| it.try_elements::<i32>()).filter(|it| it.length() == 2)
        else {
            return Ok(None);
        };
        let only = match [0, 1].map(|index| self.advice(|_| counts.get(index) != 0)) {
            [true, true] => return Ok(Some(outcome)),
            _ if !self.prunes() => return Ok(Some(outcome)),
            [false, false] => return self.exit(Reason::Unreached),
            [_, was_true] => i32::from(was_true),
        };
        let is_usual = self.compare_with(Condition::Eq, outcome, only.into());
        self.guard(is_usual, Reason::Unreached)?;
        Ok(Some(self.int(only)))
    }
}
