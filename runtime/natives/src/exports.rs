//! The `JVM_*` and `jio_*` functions that the JDK's libraries import. One that is absent gets a stub from
//! [`crate::missing_imports`].
//!
//! Most serve only C stubs of methods that are built in here, so they are never called, and end the VM if they are.
//! Those that load libraries are in [`crate::library`].

use std::ffi::{c_char, c_int};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use rjvm_runtime::Thread;

use crate::abi::{VaList, variadic_body};
use crate::jni::{self, Environment, Reference};

macro_rules! refuse {
    ($($name:ident)*) => {
        /// The exports that end the VM.
        pub const REFUSED_EXPORTS: &[&str] = &[$(stringify!($name)),*];

        $(
            #[unsafe(no_mangle)]
            extern "C" fn $name() -> ! {
                refuse(stringify!($name))
            }
        )*
    };
}

pub fn refuse(name: &str) -> ! {
    let jdk = rjvm_runtime::model::known::describe_jdk();
    rjvm_runtime::fatal(format_args!("native code called {name}, which rjvm does not provide for {jdk}"))
}

refuse! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule JVM_AreNestMates
    JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk JVM_ConstantPoolGetClassAt
    JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt
    JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CreateThreadSnapshot JVM_CurrentCarrierThread JVM_CurrentThread JVM_CurrentTimeMillis JVM_DefineArchivedModules
    JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_DumpThreads JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo JVM_FillInStackTrace
    JVM_FindClassFromBootLoader JVM_FindClassFromCaller JVM_FindClassFromClass JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FindScopedValueBindings JVM_FindSignal JVM_FreeMemory JVM_GC JVM_GetAllThreads
    JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCDSConfigStatus
    JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
    JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
    JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassCPEntriesCount JVM_GetClassCPTypes
    JVM_GetClassConstantPool JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields JVM_GetClassDeclaredMethods
    JVM_GetClassFieldsCount JVM_GetClassFileVersion JVM_GetClassInterfaces JVM_GetClassMethodsCount JVM_GetClassNameUTF
    JVM_GetClassSignature JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass
    JVM_GetEnclosingMethodInfo JVM_GetExtendedNPEMessage JVM_GetFieldIxModifiers JVM_GetFieldTypeAnnotations
    JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment
    JVM_GetNestHost JVM_GetNestMembers JVM_GetNextThreadIdOffset JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement
    JVM_GetProperties JVM_GetRandomSeedForDumping JVM_GetRecordComponents JVM_GetSimpleBinaryName JVM_GetStackTrace
    JVM_GetSystemPackage JVM_GetSystemPackages JVM_GetTemporaryDirectory JVM_GetVmArguments JVM_Halt
    JVM_HasReferencePendingList JVM_HoldsLock JVM_IHashCode JVM_InitAgentProperties JVM_InitClassName
    JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_InitializeFromArchive JVM_InternString JVM_Interrupt
    JVM_InvokeMethod JVM_IsConstructorIx JVM_IsContainerized JVM_IsContinuationsSupported JVM_IsFinalizationEnabled
    JVM_IsForeignLinkerSupported JVM_IsHiddenClass JVM_IsInterface JVM_IsPreviewEnabled JVM_IsRecord
    JVM_IsSameClassPackage JVM_IsUseContainerSupport JVM_IsVMGeneratedMethodIx JVM_LatestUserDefinedLoader
    JVM_LogLambdaFormInvoker JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive JVM_MaxMemory
    JVM_MaxObjectInspectionAge JVM_MoreStackWalk JVM_NeedsClassInitBarrierForCDS JVM_NewArray
    JVM_NewInstanceFromConstructor JVM_NewMultiArray JVM_PhantomReferenceRefersTo JVM_RaiseSignal JVM_ReferenceClear
    JVM_ReferenceRefersTo JVM_RegisterContinuationMethods JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal
    JVM_ReleaseUTF JVM_ReportFinalizationComplete JVM_ScopedValueCache JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetCurrentThread JVM_SetNativeThreadName JVM_SetPrimitiveArrayElement
    JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_SetThreadPriority JVM_SleepNanos JVM_StartThread
    JVM_TakeVirtualThreadListToUnblock JVM_TotalMemory JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd
    JVM_VirtualThreadMount JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart JVM_VirtualThreadUnmount
    JVM_WaitForReferencePendingList JVM_Yield
}

#[unsafe(export_name = "JVM_IsStaticallyLinked")]
extern "C" fn is_statically_linked() -> bool {
    false
}

#[unsafe(export_name = "JVM_PrintWarningAtDynamicAgentLoad")]
extern "C" fn warns_of_dynamic_agents() -> bool {
    true
}

#[unsafe(export_name = "JVM_IsSupportedJNIVersion")]
extern "C" fn is_supported_jni_version(version: c_int) -> bool {
    jni::supports(version)
}

#[unsafe(export_name = "JVM_ActiveProcessorCount")]
extern "C" fn active_processor_count() -> c_int {
    crate::lang::system::processor_count()
}

#[unsafe(export_name = "JVM_NanoTime")]
extern "C" fn nano_time() -> i64 {
    rjvm_runtime::model::clock::nano_time()
}

/// `Reference.get0`, since JDK 25.0.5. Only reflection and JNI call it: `Reference.get` reads the field directly.
#[unsafe(export_name = "JVM_ReferenceGet")]
unsafe extern "C" fn get_referent(environment: Environment, reference: Reference) -> Reference {
    let load = |t: &mut Thread| Reference::local(t, reference.get(t).and_then(|it| it.get_referent(t)));
    // SAFETY: libjava passes the environment of the current thread.
    unsafe { jni::enter(environment, load) }
}

/// `HotSpotAOTCacheMXBean.endRecording`, since JDK 25.0.4.
#[unsafe(export_name = "JVM_AOTEndRecording")]
unsafe extern "C" fn end_recording(environment: Environment) -> bool {
    // SAFETY: libmanagement passes the environment of the current thread.
    unsafe { jni::enter(environment, crate::snapshot::end_recording) }
}

/// A path needs no translation on Linux.
#[unsafe(export_name = "JVM_NativePath")]
extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(export_name = "JVM_RawMonitorCreate")]
extern "C" fn create_raw_monitor() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(export_name = "JVM_RawMonitorDestroy")]
extern "C" fn destroy_raw_monitor(_: Box<RawMutex>) {}

#[unsafe(export_name = "JVM_RawMonitorEnter")]
extern "C" fn enter_raw_monitor(monitor: &RawMutex) -> c_int {
    monitor.lock();
    0
}

#[unsafe(export_name = "JVM_RawMonitorExit")]
unsafe extern "C" fn exit_raw_monitor(monitor: &RawMutex) {
    // SAFETY: the caller has entered the monitor.
    unsafe { monitor.unlock(Default::default()) }
}

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: &mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: &mut VaList) -> c_int;
}

/// Like `vsnprintf`, except that text which does not fit gives -1.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    list: &mut VaList,
) -> c_int {
    if size as isize <= 0 {
        return -1;
    }
    // SAFETY: the caller keeps the rules of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size, format, list) };
    if (length as usize) < size { length } else { -1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, list: &mut VaList) -> c_int {
    // SAFETY: the caller keeps the rules of `vfprintf`.
    unsafe { vfprintf(file, format, list) }
}

unsafe extern "C" fn print_to_buffer(list: &mut VaList) -> c_int {
    // SAFETY: the list holds the arguments of `snprintf`.
    unsafe { jio_vsnprintf(list.next(false) as _, list.next(false) as _, list.next(false) as _, list) }
}

unsafe extern "C" fn print_to_file(list: &mut VaList) -> c_int {
    // SAFETY: the list holds the arguments of `fprintf`.
    unsafe { vfprintf(list.next(false) as _, list.next(false) as _, list) }
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_snprintf() {
    variadic_body!(print_to_buffer)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_fprintf() {
    variadic_body!(print_to_file)
}
