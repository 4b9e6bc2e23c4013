//! A method of a loaded class.

use super::versions::CurrentCode;
use super::{Class, Edition, Kind, known};
use crate::classfile::{Access, CodeAttribute, descriptor};
use crate::options::MethodName;
use smallvec::SmallVec;
use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

#[repr(C)]
pub struct Method {
    /// What compiled callers jump to: the method's machine code, or the stub into the interpreter.
    pub entry: AtomicUsize,
    pub code: CurrentCode,
    pub getter: super::getter::Getter,
    /// When an agent last changed its body, by [`versions::now`](super::versions::now); zero if none has.
    pub(crate) rewritten_at: AtomicU32,
    pub class: &'static Class,
    pub name: &'static str,
    pub descriptor: &'static str,
    /// One kind for each argument, the receiver first. A long or a double is one argument.
    pub parameters: SmallVec<[Kind; 16]>,
    /// What a native method is bound to, in a form that only `jni` knows; zero until then.
    pub native: AtomicUsize,
    /// The place in the vtable or, for an interface's method, in that interface's table.
    /// [`Method::NOT_DISPATCHED`] if a call never selects another method.
    pub slot: AtomicU32,
    pub access: Access,
    /// The place in the list of the class's first file. Meaningless for a method that the VM makes up.
    pub index: u16,
    pub result: Kind,
    pub body: Body,
    pub hints: Hints,
    /// That every loaded subclass of this method's class selects this method. Not kept for interfaces.
    pub not_overridden: super::Assumption,
    /// Of an obsolete method, the edition that has its body; null once that is freed.
    pub(super) obsolete: Option<Box<AtomicPtr<Edition>>>,
}

/// What calling a method does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Body {
    Bytecode,
    Native,
    /// Abstract, or a dispatch table's stand-in for a selection that fails: a call throws.
    Abstract,
    Conflict,
    Inaccessible,
    /// One erased signature of `MethodHandle.invokeBasic`: calls the receiver's LambdaForm.
    InvokeBasic,
    /// One erased signature of `linkToStatic` or `linkToSpecial`: calls the trailing `MemberName`.
    LinkToDirect,
    /// The same for `linkToVirtual` or `linkToInterface`, selecting by the first argument's class.
    LinkToSelected,
    /// Runs one instruction for compiled code: see [`Errand`](super::Errand).
    Errand,
}

bitflags::bitflags! {
    /// What the JDK's internal annotations say. They count only in the JDK's own classes.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
    pub struct Hints: u8 {
        /// Left out of stack traces: `@Hidden`, and every method of a hidden class.
        const HIDDEN = 1;
        const CALLER_SENSITIVE = 2;
        const FORCE_INLINE = 4;
        const DONT_INLINE = 8;
        /// `@LambdaForm.Compiled`.
        const LAMBDA_FORM = 16;
        /// `@ChangesCurrentThread`: it mounts or unmounts a virtual thread.
        const CHANGES_THREAD = 64;
        /// `@ReservedStackAccess`: an overflow in its calls would leave a lock half taken.
        const RESERVED_STACK = 128;
    }
}

impl Method {
    pub const NOT_DISPATCHED: u32 = u32::MAX;
    /// In a stack trace, stands for a place in a body that the method no longer has.
    pub const LOST_BCI: u32 = u32::MAX;

    pub fn new(
        class: &'static Class,
        name: &'static str,
        signature: &'static str,
        access: Access,
        index: u16,
        body: Body,
        hints: Hints,
    ) -> Method {
        let receiver = (!access.contains(Access::STATIC)).then_some(Kind::Reference);
        Method {
            entry: AtomicUsize::new(crate::arch::interpreter_entry()),
            code: CurrentCode::default(),
            getter: Default::default(),
            rewritten_at: AtomicU32::new(0),
            class,
            name,
            descriptor: signature,
            parameters: receiver.into_iter().chain(descriptor::parameters(signature).map(Kind::of)).collect(),
            native: AtomicUsize::new(0),
            slot: AtomicU32::new(Method::NOT_DISPATCHED),
            access,
            index,
            result: Kind::of(descriptor::result(signature)),
            body,
            hints,
            not_overridden: Default::default(),
            obsolete: None,
        }
    }

    /// The method that a resolved `java.lang.invoke.MemberName` stands for.
    #[inline]
    pub fn of_member_name(member: super::Obj) -> &'static Method {
        let target = member.get(&known::MEMBER_NAME_VM_TARGET);
        assert!(target != 0 && target as usize & super::Field::TARGET_TAG == 0, "a resolved method");
        // SAFETY: resolving stored the method's address, and the member keeps its class loaded.
        unsafe { &*(target as *const Method) }
    }

    /// Whether stack traces leave it out.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.hints.contains(Hints::HIDDEN) && !crate::options::get().shows_hidden_frames
    }

    /// Whether it only passes a call on, and so is nobody's caller.
    pub fn is_conduit(&self) -> bool {
        self.hints.contains(Hints::LAMBDA_FORM)
            || (known::METHOD.is(self.class) && self.name == "invoke")
            || known::METHOD_ACCESSOR.is_supertype_of(self.class)
    }

    /// Whether it only stands for a body that a redefinition has replaced, and that some frame may still run.
    pub fn is_obsolete(&self) -> bool {
        self.obsolete.is_some()
    }

    /// Whether an agent has changed its body, so that nothing may stand in for that any more.
    pub fn is_rewritten(&self) -> bool {
        self.rewritten_at.load(Relaxed) != 0
    }

    /// Whether a redefinition has taken it out of its class.
    pub fn is_dropped(&self) -> bool {
        self.class.is_redefined() && self.class.edition().is_some_and(|edition| edition.member(self).is_none())
    }

    /// Whether a debugger has a breakpoint in it, or watches a field that it may use.
    pub fn is_armed(&self) -> bool {
        self.code.get().is_some_and(|code| code.is_armed())
    }

    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_synchronized(&self) -> bool {
        self.access.contains(Access::SYNCHRONIZED)
    }

    /// Whether a virtual or interface call looks at its receiver's class to select the method.
    #[inline]
    pub fn is_dispatched(&self) -> bool {
        self.slot.load(Relaxed) != Method::NOT_DISPATCHED
    }

    #[inline]
    pub fn is_compiled(&self) -> bool {
        self.entry.load(Acquire) != crate::arch::interpreter_entry()
    }

    /// The class file that has the method's present body. Good until the next safepoint.
    pub fn edition(&self) -> Option<&'static Edition> {
        // SAFETY: freeing an edition clears the pointers to it.
        self.obsolete.as_ref().map_or_else(|| self.class.edition(), |edition| unsafe { edition.load(Acquire).as_ref() })
    }

    /// Good until the next safepoint.
    pub fn bytecode(&self) -> Option<CodeAttribute<'static>> {
        self.edition().filter(|_| self.body == Body::Bytecode)?.member(self)?.code()
    }

    /// The source line of the bytecode at `bci`, if the class file says.
    pub fn line_at(&self, bci: usize) -> Option<u16> {
        self.bytecode().filter(|code| bci < code.bytecode.len())?.line_at(&self.edition()?.file.pool, bci)
    }

    /// Good until the next safepoint.
    pub fn source_file(&self) -> Option<&'static str> {
        self.edition()?.file.source_file()
    }

    pub fn full_name(&self) -> MethodName<'_> {
        MethodName { class: self.class.name, name: self.name, descriptor: self.descriptor }
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Method {}

impl std::hash::Hash for Method {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// `java.lang.String.length`
impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.class, self.name)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}{}", self.descriptor)
    }
}
