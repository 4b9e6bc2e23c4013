//! The JDK classes and fields that the VM knows. Each is bound when the boot loader defines the class.
//!
//! `NAME = "field"` is a field of the JDK's, which some releases may lack. `NAME = "field" or "J"` is one that
//! the VM adds, with that descriptor, if the class does not declare it. Those called `vm...` hold the VM's own
//! numbers and addresses.

use super::{Class, Hints};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub struct KnownClass {
    pub name: &'static str,
    pub fields: &'static [&'static KnownField],
    class: OnceLock<&'static Class>,
}

pub struct KnownField {
    pub name: &'static str,
    /// The descriptor with which the VM adds the field to a class that lacks it.
    pub injected: Option<&'static str>,
    offset: AtomicU32,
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

    /// Racing definitions of one class have the same layout, so this may come before one of them wins.
    pub(crate) fn bind_fields(&self, class: &'static Class) {
        for known in self.fields {
            if let Some(field) = class.fields().iter().find(|field| field.name == known.name) {
                known.offset.store(field.offset, Relaxed);
            }
        }
    }

    pub(crate) fn bind(&self, class: &'static Class) {
        self.class.get_or_init(|| class);
    }
}

impl KnownField {
    /// From the start of the instance or, for a static field, of the mirror. The class must be loaded.
    #[inline]
    #[track_caller]
    pub fn offset(&self) -> usize {
        let Some(offset) = self.try_offset() else { panic!("the field {} is not bound", self.name) };
        offset
    }

    /// None if the class is not loaded, or has no such field in this release.
    #[inline]
    pub fn try_offset(&self) -> Option<usize> {
        Some(self.offset.load(Relaxed) as usize).filter(|&offset| offset != 0)
    }
}

macro_rules! known {
    ($($class:ident = $name:literal { $($field:ident = $field_name:literal $(or $descriptor:literal)?,)* })*) => {
        $(crate::saved! {
            pub static $class: KnownClass = KnownClass { name: $name, fields: &[$(&$field),*], class: OnceLock::new() };
            $(pub static $field: KnownField =
                KnownField { name: $field_name, injected: known!(@some $($descriptor)?), offset: AtomicU32::new(0) };)*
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
        SYSTEM_SECURITY = "security",
    }
    STRING = "java/lang/String" {
        STRING_VALUE = "value",
        STRING_CODER = "coder",
        STRING_HASH = "hash",
        STRING_COMPACT_STRINGS = "COMPACT_STRINGS",
    }
    CLASS = "java/lang/Class" {
        CLASS_NAME = "name",
        CLASS_MODULE = "module",
        CLASS_LOADER = "classLoader",
        CLASS_DATA = "classData",
        CLASS_COMPONENT_TYPE = "componentType",
        CLASS_PROTECTION_DOMAIN = "protectionDomain" or "Ljava/lang/Object;",
        CLASS_SIGNERS = "signers" or "Ljava/lang/Object;",
        // As `getSuperclass` gives it, for compiled code to load.
        CLASS_SUPERCLASS = "superclass" or "Ljava/lang/Class;",
        CLASS_MODIFIERS = "modifiers" or "C",
        // From release 25.
        CLASS_PRIMITIVE = "primitive",
        CLASS_VM_CLASS = "vmClass" or "J",
        CLASS_VM_SIZE = "vmSize" or "I",
    }
    LOADER = "java/lang/ClassLoader" {
        LOADER_PARENT = "parent",
        LOADER_NAME = "name",
        LOADER_NAME_AND_ID = "nameAndId",
        LOADER_UNNAMED_MODULE = "unnamedModule",
        LOADER_PARALLEL_LOCK_MAP = "parallelLockMap",
        LOADER_VM_UNIT = "vmUnit" or "J",
    }
    PLATFORM_LOADER = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    APPLICATION_LOADER = "jdk/internal/loader/ClassLoaders$AppClassLoader" {}
    // Until release 21, reflection generates classes that extend the first and are loaded by the second.
    MAGIC_ACCESSOR = "jdk/internal/reflect/MagicAccessorImpl" {}
    DELEGATING_LOADER = "jdk/internal/reflect/DelegatingClassLoader" {}
    MODULE = "java/lang/Module" {
        MODULE_NAME = "name",
        MODULE_LOADER = "loader",
        MODULE_VM_MODULE = "vmModule" or "J",
    }
    THROWABLE = "java/lang/Throwable" {
        THROWABLE_BACKTRACE = "backtrace",
        THROWABLE_DEPTH = "depth",
        THROWABLE_MESSAGE = "detailMessage",
        THROWABLE_CAUSE = "cause",
        THROWABLE_STACK_TRACE = "stackTrace",
        THROWABLE_SUPPRESSED = "suppressedExceptions",
        THROWABLE_UNASSIGNED_STACK = "UNASSIGNED_STACK",
        THROWABLE_SUPPRESSED_SENTINEL = "SUPPRESSED_SENTINEL",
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
        THREAD_NAME = "name",
        THREAD_ID = "tid",
        THREAD_EETOP = "eetop",
        THREAD_INTERRUPTED = "interrupted",
        THREAD_CONTEXT_LOADER = "contextClassLoader",
        THREAD_ACCESS_CONTEXT = "inheritedAccessControlContext",
        THREAD_PARK_BLOCKER = "parkBlocker",
        // Release 17 has the next five here; later ones have them in `holder`.
        THREAD_STATUS = "threadStatus",
        THREAD_DAEMON = "daemon",
        THREAD_PRIORITY = "priority",
        THREAD_GROUP = "group",
        THREAD_STACK_SIZE = "stackSize",
        THREAD_HOLDER = "holder",
        THREAD_SCOPED_VALUES = "vmScopedValueCache" or "Ljava/lang/Object;",
    }
    VIRTUAL_THREAD = "java/lang/BaseVirtualThread" {}
    HOLDER = "java/lang/Thread$FieldHolder" {
        HOLDER_STATUS = "threadStatus",
        HOLDER_DAEMON = "daemon",
        HOLDER_PRIORITY = "priority",
        HOLDER_GROUP = "group",
        HOLDER_STACK_SIZE = "stackSize",
    }
    SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        SYNCHRONIZER_OWNER = "exclusiveOwnerThread",
    }
    REFERENCE = "java/lang/ref/Reference" {
        REFERENCE_REFERENT = "referent",
        REFERENCE_DISCOVERED = "discovered",
        REFERENCE_NEXT = "next",
        REFERENCE_QUEUE = "queue",
    }
    SOFT_REFERENCE = "java/lang/ref/SoftReference" {
        SOFT_REFERENCE_CLOCK = "clock",
        SOFT_REFERENCE_TIMESTAMP = "timestamp",
    }
    WEAK_REFERENCE = "java/lang/ref/WeakReference" {}
    FINAL_REFERENCE = "java/lang/ref/FinalReference" {}
    PHANTOM_REFERENCE = "java/lang/ref/PhantomReference" {}
    FINALIZER = "java/lang/ref/Finalizer" {}
    FIELD = "java/lang/reflect/Field" {
        FIELD_CLASS = "clazz",
        FIELD_SLOT = "slot",
        FIELD_MODIFIERS = "modifiers",
        FIELD_SIGNATURE = "signature",
        FIELD_ANNOTATIONS = "annotations",
        FIELD_NAME = "name",
        FIELD_TYPE = "type",
        FIELD_TRUSTED_FINAL = "trustedFinal",
    }
    METHOD = "java/lang/reflect/Method" {
        METHOD_CLASS = "clazz",
        METHOD_SLOT = "slot",
        METHOD_MODIFIERS = "modifiers",
        METHOD_SIGNATURE = "signature",
        METHOD_ANNOTATION_BYTES = "annotations",
        METHOD_PARAMETER_TYPES = "parameterTypes",
        METHOD_EXCEPTION_TYPES = "exceptionTypes",
        METHOD_PARAMETER_ANNOTATIONS = "parameterAnnotations",
        METHOD_NAME = "name",
        METHOD_RETURN_TYPE = "returnType",
        METHOD_ANNOTATION_DEFAULT = "annotationDefault",
    }
    CONSTRUCTOR = "java/lang/reflect/Constructor" {
        CONSTRUCTOR_CLASS = "clazz",
        CONSTRUCTOR_SLOT = "slot",
        CONSTRUCTOR_MODIFIERS = "modifiers",
        CONSTRUCTOR_SIGNATURE = "signature",
        CONSTRUCTOR_ANNOTATIONS = "annotations",
        CONSTRUCTOR_PARAMETER_TYPES = "parameterTypes",
        CONSTRUCTOR_EXCEPTION_TYPES = "exceptionTypes",
        CONSTRUCTOR_PARAMETER_ANNOTATIONS = "parameterAnnotations",
    }
    PARAMETER = "java/lang/reflect/Parameter" {}
    COMPONENT = "java/lang/reflect/RecordComponent" {
        COMPONENT_CLASS = "clazz",
        COMPONENT_NAME = "name",
        COMPONENT_TYPE = "type",
        COMPONENT_ACCESSOR = "accessor",
        COMPONENT_SIGNATURE = "signature",
        COMPONENT_ANNOTATIONS = "annotations",
        COMPONENT_TYPE_ANNOTATIONS = "typeAnnotations",
    }
    METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    POOL = "jdk/internal/reflect/ConstantPool" {
        POOL_OWNER = "constantPoolOop" or "Ljava/lang/Object;",
    }
    ELEMENT = "java/lang/StackTraceElement" {
        ELEMENT_CLASS = "declaringClassObject",
        ELEMENT_LOADER_NAME = "classLoaderName",
        ELEMENT_MODULE_NAME = "moduleName",
        ELEMENT_MODULE_VERSION = "moduleVersion",
        ELEMENT_CLASS_NAME = "declaringClass",
        ELEMENT_METHOD_NAME = "methodName",
        ELEMENT_FILE_NAME = "fileName",
        ELEMENT_LINE = "lineNumber",
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        FRAME_INFO_MEMBER_NAME = "memberName",
        FRAME_INFO_BCI = "bci",
        FRAME_INFO_NAME = "name",
        FRAME_INFO_TYPE = "type",
    }
    // From release 25, these two stand in for a frame's `memberName`.
    CLASS_FRAME = "java/lang/ClassFrameInfo" {
        CLASS_FRAME_MEMBER = "classOrMemberName",
        CLASS_FRAME_FLAGS = "flags",
    }
    RESOLVED_NAME = "java/lang/invoke/ResolvedMethodName" {
        RESOLVED_NAME_CLASS = "vmholder",
        RESOLVED_NAME_VM_TARGET = "vmTarget" or "J",
    }
    ACCESS_CONTROLLER = "java/security/AccessController" {}
    ACCESS_CONTEXT = "java/security/AccessControlContext" {
        ACCESS_CONTEXT_DOMAINS = "context",
        ACCESS_CONTEXT_PRIVILEGED_CONTEXT = "privilegedContext",
        ACCESS_CONTEXT_IS_PRIVILEGED = "isPrivileged",
        ACCESS_CONTEXT_IS_AUTHORIZED = "isAuthorized",
    }
    METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {}
    METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        METHOD_HANDLE_TYPE = "type",
        METHOD_HANDLE_FORM = "form",
    }
    VAR_HANDLE = "java/lang/invoke/VarHandle" {}
    METHOD_TYPE = "java/lang/invoke/MethodType" {
        METHOD_TYPE_RESULT = "rtype",
        METHOD_TYPE_PARAMETERS = "ptypes",
    }
    LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        LAMBDA_FORM_VMENTRY = "vmentry",
    }
    MEMBER_NAME = "java/lang/invoke/MemberName" {
        MEMBER_NAME_CLASS = "clazz",
        MEMBER_NAME_NAME = "name",
        MEMBER_NAME_TYPE = "type",
        MEMBER_NAME_FLAGS = "flags",
        MEMBER_NAME_VM_TARGET = "vmTarget" or "J",
    }
    ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint" {
        // Release 21 has the first, and 25 the second.
        ENTRY_POINT_ADDRESS = "entryPointAddress",
        ENTRY_POINT_STUB = "downcallStubAddress",
    }
    CALL_SITE = "java/lang/invoke/CallSite" {
        CALL_SITE_TARGET = "target",
        CALL_SITE_VM_RELIED = "vmRelied" or "I",
    }
}

/// The annotations that the VM heeds on the JDK's own methods.
pub(crate) const METHOD_ANNOTATIONS: [(&str, Hints); 6] = [
    ("Ljdk/internal/vm/annotation/Hidden;", Hints::HIDDEN),
    ("Ljdk/internal/reflect/CallerSensitive;", Hints::CALLER_SENSITIVE),
    ("Ljdk/internal/vm/annotation/ForceInline;", Hints::FORCE_INLINE),
    ("Ljdk/internal/vm/annotation/DontInline;", Hints::DONT_INLINE),
    ("Ljdk/internal/vm/annotation/ReservedStackAccess;", Hints::RESERVED_STACK),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", Hints::LAMBDA_FORM),
];

pub(crate) const STABLE_ANNOTATION: &str = "Ljdk/internal/vm/annotation/Stable;";

/// Whether the VM runs a function of its own in place of this boot method's bytecode, to see its arguments.
pub(crate) fn is_replaced(class: &str, method: &str) -> bool {
    method == "executePrivileged" && class == ACCESS_CONTROLLER.name
}
