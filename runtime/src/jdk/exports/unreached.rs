//! Entries that must exist for the JDK's libraries to load, since those bind every symbol at once.
//!
//! Either the native that would call one is bound to Rust instead, or its feature is missing.
//! A call throws an error that names the entry.

use crate::jni::{self, Env};
use crate::thread::Thread;

/// Returns zero, which C reads as null, false or failure.
#[cold]
pub fn throw_unsupported(class: &str, name: &str) -> usize {
    let Some(t) = Thread::try_current() else { return 0 };
    jni::enter(Env::of(t), |t| Err(t.throw(class, format_args!("Bromo does not provide {name}"))))
}

macro_rules! unreached {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            throw_unsupported("java/lang/UnsatisfiedLinkError", stringify!($name))
        }
    )*};
}

unreached! {
    JVM_AOTEndRecording JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed
    JVM_AddReadsModule JVM_AreNestMates JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk
    JVM_ConstantPoolGetClassAt JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt
    JVM_ConstantPoolGetDoubleAt JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt
    JVM_ConstantPoolGetIntAt JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CreateThreadSnapshot JVM_CurrentCarrierThread JVM_CurrentThread JVM_DefineArchivedModules
    JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_DumpThreads JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo JVM_FillInStackTrace
    JVM_FindClassFromBootLoader JVM_FindClassFromCaller JVM_FindClassFromClass JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FindScopedValueBindings JVM_FindSignal JVM_FreeMemory JVM_GC JVM_GetAllThreads
    JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCDSConfigStatus
    JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
    JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
    JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassCPEntriesCount JVM_GetClassCPTypes
    JVM_GetClassConstantPool JVM_GetClassContext JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields
    JVM_GetClassDeclaredMethods JVM_GetClassFieldsCount JVM_GetClassFileVersion JVM_GetClassInterfaces
    JVM_GetClassMethodsCount JVM_GetClassModifiers JVM_GetClassNameUTF JVM_GetClassSignature JVM_GetClassSigners
    JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo
    JVM_GetExtendedNPEMessage JVM_GetFieldIxModifiers JVM_GetFieldTypeAnnotations JVM_GetInheritedAccessControlContext
    JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment
    JVM_GetNestHost JVM_GetNestMembers JVM_GetNextThreadIdOffset JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement
    JVM_GetProperties JVM_GetProtectionDomain JVM_GetRandomSeedForDumping JVM_GetRecordComponents
    JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetStackTrace JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_GetVmArguments JVM_Halt JVM_HasReferencePendingList JVM_HoldsLock JVM_IHashCode
    JVM_InitAgentProperties JVM_InitClassName JVM_InitStackTraceElement JVM_InitStackTraceElementArray
    JVM_InitializeFromArchive JVM_InternString JVM_Interrupt JVM_InvokeMethod JVM_IsArrayClass JVM_IsCDSDumpingEnabled
    JVM_IsConstructorIx JVM_IsContinuationsSupported JVM_IsDumpingClassList JVM_IsFinalizationEnabled
    JVM_IsForeignLinkerSupported JVM_IsHiddenClass JVM_IsInterface JVM_IsPreviewEnabled JVM_IsPrimitiveClass
    JVM_IsRecord JVM_IsSameClassPackage JVM_IsSharingEnabled JVM_IsThreadAlive JVM_IsVMGeneratedMethodIx
    JVM_LatestUserDefinedLoader JVM_LogLambdaFormInvoker JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive
    JVM_MaxMemory JVM_MoreStackWalk JVM_NeedsClassInitBarrierForCDS JVM_NewArray JVM_NewInstanceFromConstructor
    JVM_NewMultiArray JVM_PhantomReferenceRefersTo JVM_RaiseSignal JVM_ReferenceClear JVM_ReferenceGet
    JVM_ReferenceRefersTo JVM_RegisterContinuationMethods JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal
    JVM_ReleaseUTF JVM_ReportFinalizationComplete JVM_ResumeThread JVM_ScopedValueCache JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetCurrentThread JVM_SetNativeThreadName
    JVM_SetPrimitiveArrayElement JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_SetThreadPriority JVM_Sleep
    JVM_SleepNanos JVM_StartThread JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread JVM_TakeVirtualThreadListToUnblock
    JVM_TotalMemory JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames
    JVM_VirtualThreadMount JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart JVM_VirtualThreadUnmount
    JVM_WaitForReferencePendingList JVM_Yield
}
