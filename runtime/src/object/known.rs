//! The JDK classes and fields that the VM knows. Each is bound when the boot loader defines the class.
//!
//! `NAME: T = "field"` is a field of the JDK's, which some releases may lack, and which the VM reads as a `T`.
//! `NAME: T = "field" or "J"` is one that the VM adds, with that descriptor, if the class does not declare it. Those
//! called `vm...` hold the VM's own numbers and addresses.

use super::{Class, Field, Hints, Kind, NamesField, Obj, Stored, TypedField};
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub struct KnownClass {
    pub name: &'static str,
    pub(crate) fields: &'static [&'static FieldBinding],
    class: OnceLock<&'static Class>,
}

pub struct KnownField<T>(FieldBinding, PhantomData<T>);

pub(crate) struct FieldBinding {
    pub name: &'static str,
    /// The descriptor with which the VM adds the field to a class that lacks it.
    pub injected: Option<&'static str>,
    /// A field of another kind is not bound.
    fits: fn(Kind) -> bool,
    field: AtomicPtr<Field>,
}

impl KnownClass {
    /// The class, which the caller knows to be loaded. `class::load_known` loads it.
    #[inline]
    #[track_caller]
    pub fn get(&self) -> &'static Class {
        let Some(class) = self.try_get() else { panic!("{} is not loaded", self.name) };
        class
    }

    #[inline]
    pub fn try_get(&self) -> Option<&'static Class> {
        self.class.get().copied()
    }

    #[inline]
    pub fn is(&self, class: &Class) -> bool {
        self.try_get() == Some(class)
    }

    #[inline]
    pub fn is_supertype_of(&self, class: &Class) -> bool {
        self.try_get().is_some_and(|known| class.is_subtype_of(known))
    }

    pub(crate) fn named(name: &str) -> Option<&'static KnownClass> {
        ALL.iter().copied().find(|known| known.name == name)
    }

    pub(crate) fn bind(&self, class: &'static Class) {
        self.class.get_or_init(|| {
            for known in self.fields {
                let is_it = |field: &&Field| field.name == known.name && (known.fits)(field.kind);
                if let Some(field) = class.fields().iter().find(is_it) {
                    known.field.store(std::ptr::from_ref(field).cast_mut(), Release);
                }
            }
            class
        });
    }
}

impl<T: Stored> KnownField<T> {
    const fn new(name: &'static str, injected: Option<&'static str>) -> KnownField<T> {
        KnownField(
            FieldBinding { name, injected, fits: T::fits, field: AtomicPtr::new(std::ptr::null_mut()) },
            PhantomData,
        )
    }

    /// None if the class is not loaded, or has no such field in this release.
    #[inline(always)]
    pub fn bound(&self) -> Option<TypedField<T>> {
        // SAFETY: `bind` stores only a field that fits, of a class that is never unloaded.
        unsafe { self.0.field.load(Acquire).as_ref().map(|field| TypedField::new_unchecked(field)) }
    }

    /// For machine code: from the start of the instance or, for a static field, of the mirror.
    #[track_caller]
    pub fn offset(&self) -> usize {
        self.typed().untyped().offset as usize
    }
}

impl<T: Stored> NamesField for &KnownField<T> {
    type Holds = T;

    /// The class must be loaded.
    #[inline(always)]
    #[track_caller]
    fn typed(self) -> TypedField<T> {
        let Some(field) = self.bound() else { panic!("the field {} is not bound", self.0.name) };
        field
    }
}

macro_rules! known {
    ($($class:ident = $name:literal {
        $($field:ident: $type:ty = $field_name:literal $(or $descriptor:literal)?,)*
    })*) => {
        $(crate::saved! {
            pub static $class: KnownClass = KnownClass { name: $name, fields: &[$(&$field.0),*], class: OnceLock::new() };
            $(pub static $field: KnownField<$type> = KnownField::new($field_name, known!(@some $($descriptor)?));)*
        })*
        static ALL: &[&KnownClass] = &[$(&$class),*];
    };
    (@some) => { None };
    (@some $descriptor:literal) => { Some($descriptor) };
}

known! {
    OBJECT = "java/lang/Object" {}
    CLONEABLE = "java/lang/Cloneable" {}
    SERIALIZABLE = "java/io/Serializable" {}
    SYSTEM = "java/lang/System" {
        SYSTEM_SECURITY: Obj = "security",
    }
    STRING = "java/lang/String" {
        STRING_VALUE: Obj = "value",
        STRING_CODER: u8 = "coder",
        STRING_HASH: i32 = "hash",
        STRING_COMPACT_STRINGS: u8 = "COMPACT_STRINGS",
    }
    CLASS = "java/lang/Class" {
        CLASS_NAME: Obj = "name",
        CLASS_MODULE: Obj = "module",
        CLASS_LOADER: Obj = "classLoader",
        CLASS_DATA: Obj = "classData",
        CLASS_COMPONENT_TYPE: Obj = "componentType",
        CLASS_PROTECTION_DOMAIN: Obj = "protectionDomain" or "Ljava/lang/Object;",
        CLASS_SIGNERS: Obj = "signers" or "Ljava/lang/Object;",
        // As `getSuperclass` gives it, for compiled code to load.
        CLASS_SUPERCLASS: Obj = "superclass" or "Ljava/lang/Class;",
        CLASS_MODIFIERS: u16 = "modifiers" or "C",
        // From release 25.
        CLASS_PRIMITIVE: u8 = "primitive",
        CLASS_VM_CLASS: u64 = "vmClass" or "J",
        CLASS_VM_SIZE: u32 = "vmSize" or "I",
    }
    LOADER = "java/lang/ClassLoader" {
        LOADER_PARENT: Obj = "parent",
        LOADER_NAME: Obj = "name",
        LOADER_NAME_AND_ID: Obj = "nameAndId",
        LOADER_UNNAMED_MODULE: Obj = "unnamedModule",
        LOADER_PARALLEL_LOCK_MAP: Obj = "parallelLockMap",
        LOADER_VM_UNIT: u64 = "vmUnit" or "J",
    }
    PLATFORM_LOADER = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    APPLICATION_LOADER = "jdk/internal/loader/ClassLoaders$AppClassLoader" {}
    // Until release 21, reflection generates classes that extend the first and are loaded by the second.
    MAGIC_ACCESSOR = "jdk/internal/reflect/MagicAccessorImpl" {}
    DELEGATING_LOADER = "jdk/internal/reflect/DelegatingClassLoader" {}
    MODULE = "java/lang/Module" {
        MODULE_NAME: Obj = "name",
        MODULE_LOADER: Obj = "loader",
        MODULE_VM_MODULE: u64 = "vmModule" or "J",
    }
    THROWABLE = "java/lang/Throwable" {
        THROWABLE_BACKTRACE: Obj = "backtrace",
        THROWABLE_DEPTH: u32 = "depth",
        THROWABLE_MESSAGE: Obj = "detailMessage",
        THROWABLE_CAUSE: Obj = "cause",
        THROWABLE_STACK_TRACE: Obj = "stackTrace",
        THROWABLE_SUPPRESSED: Obj = "suppressedExceptions",
        THROWABLE_UNASSIGNED_STACK: Obj = "UNASSIGNED_STACK",
        THROWABLE_SUPPRESSED_SENTINEL: Obj = "SUPPRESSED_SENTINEL",
    }
    ERROR = "java/lang/Error" {}
    LINKAGE_ERROR = "java/lang/LinkageError" {}
    CLASS_NOT_FOUND = "java/lang/ClassNotFoundException" {}
    VIRTUAL_MACHINE_ERROR = "java/lang/VirtualMachineError" {}
    OUT_OF_MEMORY_ERROR = "java/lang/OutOfMemoryError" {}
    STACK_OVERFLOW_ERROR = "java/lang/StackOverflowError" {}
    NULL_POINTER = "java/lang/NullPointerException" {}
    INDEX_OUT_OF_BOUNDS = "java/lang/ArrayIndexOutOfBoundsException" {}
    ARITHMETIC = "java/lang/ArithmeticException" {}
    CLASS_CAST = "java/lang/ClassCastException" {}
    ARRAY_STORE = "java/lang/ArrayStoreException" {}
    THREAD = "java/lang/Thread" {
        THREAD_NAME: Obj = "name",
        THREAD_ID: i64 = "tid",
        THREAD_EETOP: i64 = "eetop",
        THREAD_INTERRUPTED: u8 = "interrupted",
        THREAD_CONTEXT_LOADER: Obj = "contextClassLoader",
        THREAD_ACCESS_CONTEXT: Obj = "inheritedAccessControlContext",
        THREAD_PARK_BLOCKER: Obj = "parkBlocker",
        // Release 17 has the next five here; later ones have them in `holder`.
        THREAD_STATUS: i32 = "threadStatus",
        THREAD_DAEMON: u8 = "daemon",
        THREAD_PRIORITY: i32 = "priority",
        THREAD_GROUP: Obj = "group",
        THREAD_STACK_SIZE: i64 = "stackSize",
        THREAD_HOLDER: Obj = "holder",
        THREAD_SCOPED_VALUES: Obj = "vmScopedValueCache" or "[Ljava/lang/Object;",
    }
    VIRTUAL_THREAD = "java/lang/VirtualThread" {
        VIRTUAL_STATE: i32 = "state",
        VIRTUAL_CONTINUATION: Obj = "cont",
        VIRTUAL_CARRIER: Obj = "carrierThread",
        // The rest serve release 25, whose threads leave their carriers to wait for monitors.
        VIRTUAL_NOTIFIED: u8 = "notified",
        VIRTUAL_TIMEOUT: i64 = "timeout",
        VIRTUAL_IS_LISTED: u8 = "onWaitingList",
        VIRTUAL_NEXT: Obj = "next",
        VIRTUAL_QUEUE: u8 = "vmQueue" or "B",
    }
    CONTINUATION = "jdk/internal/vm/Continuation" {
        CONTINUATION_SCOPE: Obj = "scope",
        CONTINUATION_PARENT: Obj = "parent",
        CONTINUATION_TAIL: Obj = "tail",
    }
    CHUNK = "jdk/internal/vm/StackChunk" {
        // The JDK takes a chunk for empty when the first is zero, and has no use for the second.
        CHUNK_USED_WORDS: u32 = "sp",
        CHUNK_USED_REFERENCES: u32 = "size",
        CHUNK_WORDS: Obj = "frameWords" or "[J",
        CHUNK_REFERENCES: Obj = "frameReferences" or "[Ljava/lang/Object;",
    }
    HOLDER = "java/lang/Thread$FieldHolder" {
        HOLDER_STATUS: i32 = "threadStatus",
        HOLDER_DAEMON: u8 = "daemon",
        HOLDER_PRIORITY: i32 = "priority",
        HOLDER_GROUP: Obj = "group",
        HOLDER_STACK_SIZE: i64 = "stackSize",
    }
    SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        SYNCHRONIZER_OWNER: Obj = "exclusiveOwnerThread",
    }
    REFERENCE = "java/lang/ref/Reference" {
        REFERENCE_REFERENT: Obj = "referent",
        REFERENCE_DISCOVERED: Obj = "discovered",
        REFERENCE_NEXT: Obj = "next",
        REFERENCE_QUEUE: Obj = "queue",
    }
    SOFT_REFERENCE = "java/lang/ref/SoftReference" {
        SOFT_REFERENCE_CLOCK: i64 = "clock",
        SOFT_REFERENCE_TIMESTAMP: i64 = "timestamp",
    }
    WEAK_REFERENCE = "java/lang/ref/WeakReference" {}
    FINAL_REFERENCE = "java/lang/ref/FinalReference" {}
    PHANTOM_REFERENCE = "java/lang/ref/PhantomReference" {}
    FINALIZER = "java/lang/ref/Finalizer" {}
    FIELD = "java/lang/reflect/Field" {
        FIELD_CLASS: Obj = "clazz",
        FIELD_SLOT: i32 = "slot",
        FIELD_MODIFIERS: i32 = "modifiers",
        FIELD_SIGNATURE: Obj = "signature",
        FIELD_ANNOTATIONS: Obj = "annotations",
        FIELD_NAME: Obj = "name",
        FIELD_TYPE: Obj = "type",
        FIELD_TRUSTED_FINAL: u8 = "trustedFinal",
    }
    METHOD = "java/lang/reflect/Method" {
        METHOD_CLASS: Obj = "clazz",
        METHOD_SLOT: i32 = "slot",
        METHOD_MODIFIERS: i32 = "modifiers",
        METHOD_SIGNATURE: Obj = "signature",
        METHOD_ANNOTATION_BYTES: Obj = "annotations",
        METHOD_PARAMETER_TYPES: Obj = "parameterTypes",
        METHOD_EXCEPTION_TYPES: Obj = "exceptionTypes",
        METHOD_PARAMETER_ANNOTATIONS: Obj = "parameterAnnotations",
        METHOD_NAME: Obj = "name",
        METHOD_RETURN_TYPE: Obj = "returnType",
        METHOD_ANNOTATION_DEFAULT: Obj = "annotationDefault",
    }
    CONSTRUCTOR = "java/lang/reflect/Constructor" {
        CONSTRUCTOR_CLASS: Obj = "clazz",
        CONSTRUCTOR_SLOT: i32 = "slot",
        CONSTRUCTOR_MODIFIERS: i32 = "modifiers",
        CONSTRUCTOR_SIGNATURE: Obj = "signature",
        CONSTRUCTOR_ANNOTATIONS: Obj = "annotations",
        CONSTRUCTOR_PARAMETER_TYPES: Obj = "parameterTypes",
        CONSTRUCTOR_EXCEPTION_TYPES: Obj = "exceptionTypes",
        CONSTRUCTOR_PARAMETER_ANNOTATIONS: Obj = "parameterAnnotations",
    }
    PARAMETER = "java/lang/reflect/Parameter" {}
    COMPONENT = "java/lang/reflect/RecordComponent" {
        COMPONENT_CLASS: Obj = "clazz",
        COMPONENT_NAME: Obj = "name",
        COMPONENT_TYPE: Obj = "type",
        COMPONENT_ACCESSOR: Obj = "accessor",
        COMPONENT_SIGNATURE: Obj = "signature",
        COMPONENT_ANNOTATIONS: Obj = "annotations",
        COMPONENT_TYPE_ANNOTATIONS: Obj = "typeAnnotations",
    }
    METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    POOL = "jdk/internal/reflect/ConstantPool" {
        POOL_OWNER: Obj = "constantPoolOop" or "Ljava/lang/Object;",
    }
    ELEMENT = "java/lang/StackTraceElement" {
        ELEMENT_CLASS: Obj = "declaringClassObject",
        ELEMENT_LOADER_NAME: Obj = "classLoaderName",
        ELEMENT_MODULE_NAME: Obj = "moduleName",
        ELEMENT_MODULE_VERSION: Obj = "moduleVersion",
        ELEMENT_CLASS_NAME: Obj = "declaringClass",
        ELEMENT_METHOD_NAME: Obj = "methodName",
        ELEMENT_FILE_NAME: Obj = "fileName",
        ELEMENT_LINE: i32 = "lineNumber",
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        FRAME_INFO_MEMBER_NAME: Obj = "memberName",
        FRAME_INFO_BCI: u32 = "bci",
        FRAME_INFO_NAME: Obj = "name",
        FRAME_INFO_TYPE: Obj = "type",
    }
    // From release 25, these two stand in for a frame's `memberName`.
    CLASS_FRAME = "java/lang/ClassFrameInfo" {
        CLASS_FRAME_MEMBER: Obj = "classOrMemberName",
        CLASS_FRAME_FLAGS: i32 = "flags",
    }
    RESOLVED_NAME = "java/lang/invoke/ResolvedMethodName" {
        RESOLVED_NAME_CLASS: Obj = "vmholder",
        RESOLVED_NAME_VM_TARGET: u64 = "vmTarget" or "J",
    }
    ACCESS_CONTROLLER = "java/security/AccessController" {}
    ACCESS_CONTEXT = "java/security/AccessControlContext" {
        ACCESS_CONTEXT_DOMAINS: Obj = "context",
        ACCESS_CONTEXT_PRIVILEGED_CONTEXT: Obj = "privilegedContext",
        ACCESS_CONTEXT_IS_PRIVILEGED: u8 = "isPrivileged",
        ACCESS_CONTEXT_IS_AUTHORIZED: u8 = "isAuthorized",
    }
    METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {}
    METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        METHOD_HANDLE_TYPE: Obj = "type",
        METHOD_HANDLE_FORM: Obj = "form",
    }
    VAR_HANDLE = "java/lang/invoke/VarHandle" {}
    METHOD_TYPE = "java/lang/invoke/MethodType" {
        METHOD_TYPE_RESULT: Obj = "rtype",
        METHOD_TYPE_PARAMETERS: Obj = "ptypes",
    }
    LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        LAMBDA_FORM_VMENTRY: Obj = "vmentry",
    }
    MEMBER_NAME = "java/lang/invoke/MemberName" {
        MEMBER_NAME_CLASS: Obj = "clazz",
        MEMBER_NAME_NAME: Obj = "name",
        MEMBER_NAME_TYPE: Obj = "type",
        MEMBER_NAME_FLAGS: i32 = "flags",
        MEMBER_NAME_VM_TARGET: u64 = "vmTarget" or "J",
    }
    ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint" {
        // Release 21 has the first, and 25 the second.
        ENTRY_POINT_ADDRESS: u64 = "entryPointAddress",
        ENTRY_POINT_STUB: u64 = "downcallStubAddress",
    }
    CALL_SITE = "java/lang/invoke/CallSite" {
        CALL_SITE_TARGET: Obj = "target",
        CALL_SITE_VM_RELIED: i32 = "vmRelied" or "I",
    }
}

/// The annotations that the VM heeds on the JDK's own methods.
pub(crate) const METHOD_ANNOTATIONS: [(&str, Hints); 7] = [
    ("Ljdk/internal/vm/annotation/Hidden;", Hints::HIDDEN),
    ("Ljdk/internal/reflect/CallerSensitive;", Hints::CALLER_SENSITIVE),
    ("Ljdk/internal/vm/annotation/ForceInline;", Hints::FORCE_INLINE),
    ("Ljdk/internal/vm/annotation/DontInline;", Hints::DONT_INLINE),
    ("Ljdk/internal/vm/annotation/ReservedStackAccess;", Hints::RESERVED_STACK),
    ("Ljdk/internal/vm/annotation/ChangesCurrentThread;", Hints::CHANGES_THREAD),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", Hints::LAMBDA_FORM),
];

/// The known classes' fields that hold an address or a size which the VM trusts.
pub(crate) const VM_WORDS: [&str; 6] = ["vmClass", "vmSize", "vmUnit", "vmModule", "vmTarget", "eetop"];

pub(crate) const STABLE_ANNOTATION: &str = "Ljdk/internal/vm/annotation/Stable;";

/// Whether the VM runs a function of its own in place of this boot method's bytecode, to see its arguments.
pub(crate) fn is_replaced(class: &str, method: &str) -> bool {
    method == "executePrivileged" && class == ACCESS_CONTROLLER.name
}
