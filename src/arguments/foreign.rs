//! The options of HotSpot and of Native Image that rjvm knows by name but does not implement.

/// What rjvm does about such an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// A program cannot tell the difference, so the option is accepted silently.
    NoEffect,
    /// The program can run without it, but the user expects something that will not happen.
    Warn,
    /// Running without it would mislead.
    Refuse,
}

/// Options that are treated alike for one reason.
pub struct Foreign {
    /// What the options are about.
    pub subject: &'static str,
    /// What rjvm does about them.
    pub treatment: Treatment,
    /// Separated by spaces: `-XX` flags by their bare names, and other options up to their `:` or `=`. A final `*`
    /// matches any ending. `=VALUE` states what rjvm does, and by default that is off, 0 or the empty string. An option
    /// with that value is accepted silently.
    pub names: &'static str,
}

/// The first row that has an option decides.
pub static FOREIGN: &[Foreign] = &[
    Foreign {
        subject: "the choice of VM",
        treatment: Treatment::NoEffect,
        names: "-server -client UnlockExperimentalVMOptions UnlockDiagnosticVMOptions AutoCreateSharedArchive \
                SharedArchiveFile AOTClassLinking VerifySharedSpaces AlwaysActAsServerClassMachine \
                NeverActAsServerClassMachine -native -debug -Xdebug --show-resolved-modules",
    },
    Foreign {
        subject: "the padding of fields",
        treatment: Treatment::NoEffect,
        names: "RestrictContended EnableContended ContendedPaddingWidth",
    },
    Foreign {
        subject: "the tuning of threads and locks",
        treatment: Treatment::NoEffect,
        names: "UseThreadPriorities ThreadPriorityPolicy JavaPriority* CompilerThread* VMThread* LockingMode \
                StackShadowPages UseDynamicNumberOf* UseSystemMemoryBarrier GuaranteedSafepointInterval \
                SafepointTimeout*",
    },
    Foreign {
        subject: "the choice and tuning of a collector",
        treatment: Treatment::NoEffect,
        names: "UseSerialGC UseParallelGC UseG1GC UseZGC UseShenandoahGC G1* ZGenerational ZUncommit* Shenandoah* \
                MaxGCPauseMillis GCTimeRatio ConcGCThreads ParallelRefProcEnabled NewRatio MaxNewSize SurvivorRatio \
                TargetSurvivorRatio MaxTenuringThreshold InitiatingHeapOccupancyPercent MinHeapFreeRatio \
                MaxHeapFreeRatio SoftMaxHeapSize UseAdaptiveSizePolicy AdaptiveSizePolicyWeight UseGCOverheadLimit \
                ExplicitGCInvokesConcurrent UseStringDeduplication AlwaysPreTouch UseLargePages \
                UseTransparentHugePages UseNUMA* UseTLAB TLAB* MinTLABSize ResizeTLAB ResizePLAB \
                ZCollectionInterval* ZAllocationSpikeTolerance ZProactive ZFragmentationLimit GCTimeLimit \
                GCHeapFreeLimit GCPauseIntervalMillis InitialTenuringThreshold InitialSurvivorRatio \
                PretenureSizeThreshold AlwaysTenure NeverTenure MarkStackSize* ShrinkHeapInSteps \
                LargePageSizeInBytes UseCondCardMark StringDeduplicationAgeThreshold -Xmaxf* -Xminf*",
    },
    Foreign {
        subject: "the sizes of HotSpot's own memory",
        treatment: Treatment::NoEffect,
        names: "MetaspaceSize CompressedClassSpaceSize InitialCodeCacheSize UseCodeCacheFlushing SegmentedCodeCache \
                StringTableSize MinMetaspace* MaxMetaspaceFreeRatio ProfiledCodeHeapSize NonProfiledCodeHeapSize \
                NonNMethodCodeHeapSize TrimNativeHeapInterval",
    },
    Foreign {
        subject: "the tuning of HotSpot's compilers",
        treatment: Treatment::NoEffect,
        names: "Tier* CompileCommand CompileCommandFile MaxInlineLevel MaxInlineSize FreqInlineSize \
                InlineSmallCode DoEscapeAnalysis OptimizeStringConcat UseSuperWord OmitStackTraceInFastThrow \
                TrustFinalNonStaticFields CompileThresholdScaling CompilationMode DontCompileHugeMethods Inline \
                MaxRecursiveInlineLevel MaxTrivialSize MaxNodeLimit NodeLimitFudgeFactor TypeProfile* PerMethod* \
                PerBytecode* Eliminate* Loop* UseCountedLoopSafepoints OptimizeFill AllocatePrefetch* \
                NmethodSweepActivity UseSSE MaxVectorSize UseAESCTRIntrinsics UseSHA* UseFMA UseVectorCmov \
                UseCMoveUnconditionally ControlIntrinsic -Xcomp",
    },
    Foreign {
        subject: "HotSpot's monitoring",
        treatment: Treatment::NoEffect,
        names: "UsePerfData PerfDisableSharedMem DebugNonSafepoints PreserveFramePointer ExtensiveErrorReports \
                StartAttachListener",
    },
    Foreign {
        subject: "actions on errors",
        treatment: Treatment::Warn,
        names: "OnError OnOutOfMemoryError CrashOnOutOfMemoryError ErrorFile ErrorFileToStdout \
                CreateCoredumpOnCrash=true CreateMinidumpOnCrash=true SuppressFatalErrorMessage \
                ShowMessageBoxOnError AbortVMOnAOTCodeFailure AbortVMOnCompilationFailure AbortVMOnException* \
                AbortVMOnSafepointTimeout AbortVMOnVMOperationTimeout HandshakeTimeout SelfDestructTimer MallocLimit \
                UnguardOnExecutionViolation",
    },
    Foreign {
        subject: "other handling of signals",
        treatment: Treatment::Warn,
        names: "-Xrs ReduceSignalUsage AllowUserSignalHandlers UseSignalChaining=true",
    },
    Foreign {
        subject: "other contents of stack traces",
        treatment: Treatment::Warn,
        names: "MaxJavaStackTraceDepth=1024 StackTraceInThrowable=true ShowHiddenFrames ShowCarrierFrames \
                JavaMonitorsInStackTrace=true",
    },
    Foreign {
        subject: "options that Java has dropped",
        treatment: Treatment::Warn,
        names: "--illegal-access -Xprof DumpSharedSpaces DynamicDumpSharedSpaces RequireSharedSpaces UseSharedSpaces \
                UseLinuxPosixThreadCPUClocks PerfDataSamplingInterval MetaspaceReclaimPolicy ZMarkStackSpaceLimit",
    },
    Foreign {
        subject: "these diagnostics",
        treatment: Treatment::Warn,
        names: "PrintVMOptions PrintGC* PrintClassHistogram PrintCodeCache* PrintConcurrentLocks \
                PrintStringTableStatistics HeapDumpBeforeFullGC HeapDumpAfterFullGC HeapDumpGzipLevel \
                DumpLoadedClassList -Xcheck CheckJNICalls NativeMemoryTracking=off DisplayVMOutput=true \
                DisplayVMOutputTo* PrintHeapAtSIGBREAK=true PrintWarnings=true CITime CIPrint* \
                CompilerDirectivesPrint DiagnoseSyncOnValueBasedClasses DumpPerfMapAtExit LogClassLoadingCauseFor \
                LogCompilation LogFile LogVMOutput PauseAt* PerfDataSave* TraceCompilerThreads TraceDeoptimization \
                TraceJVMTI TraceSpilling TraceTypeProfile VerifyAfterGC VerifyBeforeExit VerifyBeforeGC \
                VerifyDuringGC VerifyDuringStartup JVMCIPrintProperties AOTPrintTrainingInfo PrintAdapterHandlers \
                PrintAssemblyOptions PrintCodeHeapAnalytics PrintCompilation2 PrintCompilerMemoryStatisticsAtExit \
                PrintExtendedThreadInfo PrintFlagsRanges PrintInterpreter PrintIntrinsics PrintMemoryMapAtExit \
                PrintMetaspaceStatisticsAtExit PrintMethodData PrintMethodHandleStubs PrintNMTStatistics \
                PrintNMethods PrintNativeNMethods PrintOptoAssembly PrintSignatureHandlers PrintStubCode \
                PrintTieredEvents PrintVMInfoAtExit",
    },
    Foreign {
        subject: "another layout of objects",
        treatment: Treatment::Warn,
        names: "UseCompressedOops=true UseCompressedClassPointers=true UseCompactObjectHeaders=true \
                ObjectAlignmentInBytes=8 CompactStrings=true",
    },
    Foreign {
        subject: "these policies of the heap",
        treatment: Treatment::Warn,
        names: "-Xnoclassgc -noclassgc ClassUnloading=true UseEpsilonGC AggressiveHeap AllocateHeapAt",
    },
    Foreign {
        subject: "these changes to the runtime's behaviour",
        treatment: Treatment::Warn,
        names: "AllowParallelDefineClass AllowRedefinitionToAddDeleteMethods RelaxAccessControlCheck \
                IgnoreEmptyClassPaths UseBootstrapCallInfo=1 VMContinuations=true hashCode=5 \
                MaxJNILocalCapacity=65536 AdjustStackSizeForTLS RestrictReservedStack=true",
    },
    Foreign {
        subject: "HotSpot's tool interfaces",
        treatment: Treatment::Warn,
        names: "ManagementServer WhiteBoxAPI DTrace* ReplayCompiles EnableJVMCI EnableJVMCIProduct UseJVMCICompiler \
                UseGraalJIT",
    },
    Foreign { subject: "splash screens", treatment: Treatment::Warn, names: "-splash" },
    Foreign {
        subject: "this kind of snapshot",
        treatment: Treatment::Refuse,
        names: "ArchiveClassesAtExit PrintSharedArchiveAndExit",
    },
    Foreign {
        subject: "JVMTI agents and debuggers",
        treatment: Treatment::Refuse,
        names: "-agentlib -agentpath -Xrun*",
    },
    Foreign {
        subject: "Flight Recorder",
        treatment: Treatment::Refuse,
        names: "StartFlightRecording FlightRecorder FlightRecorderOptions",
    },
    Foreign { subject: "turning finalization off", treatment: Treatment::Refuse, names: "--finalization=enabled" },
    Foreign { subject: "other VM libraries", treatment: Treatment::Refuse, names: "-XXaltjvm" },
];

/// The other flags of HotSpot 25, one on each line. They tune its compilers, collectors and archives.
const TUNING_FLAGS: &str = include_str!("tuning_flags.txt");

impl Foreign {
    /// Returns each name of the row, with the value after its `=`.
    pub fn list_entries(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
        self.names
            .split(' ')
            .map(|entry| entry.split_once('=').map_or((entry, None), |(name, value)| (name, Some(value))))
    }
}

/// Returns the treatment and the subject of the option `name` with `value`, which is `true` or `false` for a switch.
pub(super) fn find_treatment(name: &str, value: &str) -> Option<(Treatment, &'static str)> {
    let matches = |known: &str| known.strip_suffix('*').map_or(known == name, |prefix| name.starts_with(prefix));
    let found = FOREIGN.iter().find_map(|row| Some((row, row.list_entries().find(|entry| matches(entry.0))?.1)));
    let Some((row, effective_value)) = found else {
        return TUNING_FLAGS.lines().any(|known| known == name).then_some((Treatment::NoEffect, "tuning"));
    };
    let is_in_effect = match effective_value {
        Some(effective_value) => value == effective_value,
        None => !name.starts_with('-') && matches!(value, "false" | "0" | ""),
    };
    Some((if is_in_effect { Treatment::NoEffect } else { row.treatment }, row.subject))
}

/// Returns every name that has no wildcard.
pub(super) fn list_names() -> impl Iterator<Item = &'static str> {
    let names = FOREIGN.iter().flat_map(Foreign::list_entries).map(|(name, _)| name);
    names.filter(|name| !name.ends_with('*')).chain(TUNING_FLAGS.lines())
}
