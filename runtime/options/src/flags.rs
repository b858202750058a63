//! The flag table. The [`Options`] struct, the `-XX` parser, the help text and the flag reference all derive from it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::assertions::Assertions;
use crate::report::Origin;
use crate::values::{Action, Actions, AotMode, FlagValue, Names, Patterns, Size};

/// The heading under which a flag is documented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Folding finals, and auditing writes to them.
    ConstantFields,
    /// When and what the optimizing compiler compiles.
    Compilation,
    /// Starting from stored classes and objects.
    Snapshots,
    /// Sizes and resource limits.
    Memory,
    /// Output that shows what the VM did.
    Diagnostics,
    /// Checks of the VM itself.
    Checks,
    /// Limits of the graph builder, for diagnosis and experiments.
    Budgets,
}

/// One row of the flag table.
pub struct Flag {
    /// The name after `-XX:`.
    pub name: &'static str,
    /// Where it is documented.
    pub group: Group,
    /// What stands for its value in help text, or `None` if it is switched with `+` and `-`.
    pub placeholder: Option<&'static str>,
    /// The name of its C++ type in HotSpot.
    pub(crate) type_name: &'static str,
    /// Its description, as Markdown with a leading space.
    pub help: &'static str,
    /// Its value in the given options.
    pub show: fn(&Options) -> String,
    /// The same, with a size in bytes.
    pub plain: fn(&Options) -> String,
    assign: fn(&mut Options, &OsStr) -> Result<(), String>,
}

macro_rules! flags {
    ($($group:ident {
        $($(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr, $name:ident $(as $type_name:ident)?;)*
     })*
     ; { $($(#[$doc:meta])+ $other:ident: $other_type:ty,)* }) => {
        /// Everything that the command line and the environment decide.
        #[derive(Clone, Debug)]
        pub struct Options {
            $($($(#[doc = $help])+ pub $field: $type,)*)*
            $($(#[$doc])+ pub $other: $other_type,)*
            /// The flags that the user set, in the order of the arguments.
            pub(crate) named: Vec<(&'static str, Origin)>,
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($($field: $default,)*)* $($other: Default::default(),)* named: Vec::new() }
            }
        }

        /// Every `-XX` flag that rjvm implements.
        pub static FLAGS: &[Flag] = &[$($(Flag {
            name: stringify!($name),
            group: Group::$group,
            placeholder: <$type>::PLACEHOLDER,
            type_name: [$(stringify!($type_name),)? <$type>::TYPE_NAME][0],
            help: concat!($($help),+),
            show: |options| options.$field.show(),
            plain: |options| options.$field.plain(),
            assign: |options, argument| options.$field.assign_argument(argument),
        },)*)*];
    };
}

flags! {
    ConstantFields {
        /// Fold every final field of a constant object, not only those that HotSpot trusts. Turns on
        /// `VerifyConstantFields`, unless that is turned off by name.
        fold_constant_fields: bool = false, FoldConstantFields;
        /// Report writes to final fields: the field, the route, the writer and the remedy.
        verify_constant_fields: bool = false, VerifyConstantFields;
        /// What such a write does: `allow`, `warn` (once per field and call site), `debug` (each write, with its stack)
        /// or `deny` (throw, and store nothing). The routes are `reflection`, `handle`, `jni`, `unsafe` and `bytecode`.
        /// Turns on `VerifyConstantFields`.
        constant_field_actions: Actions = Actions::all(Action::Warn), ConstantFieldAction;
        /// Check every `Unsafe` store, not only those that hit a folded object. `unsafe:deny` turns it on.
        verify_unsafe_updates: bool = false, VerifyUnsafeUpdates;
        /// Never fold these fields, such as `app.Config.limit` or `app.model.*`.
        deny_constant_fields: Patterns = Patterns::default(), DenyConstantFields;
        /// At exit, write what was folded, written and discarded to this file: a page if its name ends in `.html`, and
        /// otherwise JSON. `%p` stands for the process id.
        constant_field_report: Option<PathBuf> = None, ConstantFieldReport;
        /// Compile early, fold eagerly, never deny a field, and invalidate at random. Turns on `FoldConstantFields`.
        stress_constant_fields: bool = false, StressConstantFields;
    }
    Compilation {
        /// Compile on a thread of its own. With this off (`-Xbatch`), a thread waits for the compilation that it asked for.
        background_compilation: bool = true, BackgroundCompilation;
        /// How many calls make a method hot.
        compile_threshold: u32 = 2000, CompileThreshold as intx;
        /// With folding, the milliseconds of work after which a busy compiler puts off partial evaluation.
        draft_compile_threshold: u32 = 20, DraftCompileThreshold;
        /// Compile only these methods, such as `app.Parser.next` or `app.Parser::*`.
        compile_only: Patterns = Patterns::default(), CompileOnly;
        /// Enter compiled code in the middle of a running loop.
        use_on_stack_replacement: bool = true, UseOnStackReplacement;
        /// The highest AVX level of compiled code. `1` turns off vector loops and the intrinsics that use AVX2. `0` acts
        /// like `1`, with a warning. `3` acts like `2`.
        use_avx: i32 = 2, UseAVX;
        /// Use the processor's AES instructions.
        use_aes: bool = true, UseAES;
        /// The same as `UseAES`, because only intrinsics use those instructions.
        use_aes_intrinsics: bool = true, UseAESIntrinsics;
        /// Compile these methods without their intrinsics, such as `java.lang.Math.sin`, `java.util.zip.*` or HotSpot's `_dsin`.
        disable_intrinsic: Names = Names::default(), DisableIntrinsic;
    }
    Snapshots {
        /// Run the program to train, and then write a snapshot of it to this file.
        aot_cache_output: Option<PathBuf> = None, AOTCacheOutput;
        /// Start from this snapshot.
        aot_cache: Option<PathBuf> = None, AOTCache;
        /// If the snapshot does not fit, `auto` says why and runs without it, and `on` exits with 1. `off` uses no
        /// snapshot. `record` only trains, and `create` only assembles.
        aot_mode: AotMode = AotMode::Auto, AOTMode;
        /// The record of a training run, which `record` writes and `create` reads.
        aot_configuration: Option<PathBuf> = None, AOTConfiguration;
        /// Beside a snapshot, write `FILE.classes.csv`: when each class is initialized, and why.
        print_class_initialization: bool = false, PrintClassInitialization;
        /// Without another snapshot, start from that of the booted JDK, which rjvm keeps in the user's cache folder.
        use_base_snapshot: bool = true, UseBaseSnapshot;
    }
    Memory {
        /// The heap's limit (`-Xmx`). 0 means `MaxRAMPercentage` of the memory available.
        max_heap_size: Size = 0, MaxHeapSize;
        /// The size that the heap may reach before it is first compacted (`-Xms`). 0 means `InitialRAMPercentage`.
        initial_heap_size: Size = 0, InitialHeapSize;
        /// The lower bound of the default initial size and of the default limit (`-Xms`).
        min_heap_size: Size = 0, MinHeapSize;
        /// The upper bound of the default limit. 0 means none.
        ergonomic_heap_size_limit: Size = 0, ErgoHeapSizeLimit;
        /// The size of the young generation (`-Xmn`). 0 lets the collector choose.
        new_size: Size = 0, NewSize;
        /// The memory from which default sizes are derived. 0 means the machine's or the container's.
        max_ram: Size = 0, MaxRAM as uint64_t;
        /// The default limit of the heap, as a share of that memory.
        max_ram_percentage: f64 = 25.0, MaxRAMPercentage;
        /// Replaces `MaxRAMPercentage` where this share of the memory is below 125m.
        min_ram_percentage: f64 = 50.0, MinRAMPercentage;
        /// The default initial size of the heap, as a share of that memory.
        initial_ram_percentage: f64 = 1.5625, InitialRAMPercentage;
        /// The limit of compiled code, up to 256m. When it is reached, the older half of the code is discarded.
        reserved_code_cache_size: Size = 256 << 20, ReservedCodeCacheSize as uintx;
        /// The limit of class metadata, up to 1g. Profiles, and the classes of the boot loader and of a snapshot, do not count.
        max_metaspace_size: Size = 1 << 30, MaxMetaspaceSize;
        /// The stack size of a thread that requests none, in kilobytes (`-Xss`). 0 means the default.
        thread_stack_kilobytes: u32 = 1024, ThreadStackSize as intx;
        /// The limit of direct byte buffers. 0 means the heap's limit.
        max_direct_memory_size: Size = 0, MaxDirectMemorySize as uint64_t;
        /// Raise the soft limit on open files to the hard limit at startup.
        max_fd_limit: bool = true, MaxFDLimit;
        /// Take the limits of memory and processors from the process's control group.
        use_container_support: bool = true, UseContainerSupport;
        /// The number of processors that programs see. Below 1, those that the process may use, with a quota rounded up.
        active_processor_count: i32 = -1, ActiveProcessorCount;
        /// The most threads that compile at once. 0 means one for every two processors, up to 8.
        compiler_count: u32 = 0, CICompilerCount;
        /// How many threads share a long collection. 0 means one for each processor, up to 16.
        parallel_gc_threads: u32 = 0, ParallelGCThreads;
        /// How many milliseconds an unused soft reference survives, per free megabyte of heap.
        soft_reference_millis_per_megabyte: u64 = 1000, SoftRefLRUPolicyMSPerMB as intx;
        /// Make `System.gc()` do nothing.
        disable_explicit_gc: bool = false, DisableExplicitGC;
        /// Exit with status 3 when the heap is exhausted.
        exit_on_out_of_memory_error: bool = false, ExitOnOutOfMemoryError;
        /// Write a heap dump, in HPROF format, when the heap is first exhausted.
        heap_dump_on_out_of_memory_error: bool = false, HeapDumpOnOutOfMemoryError;
        /// The file or the folder of that dump. By default it is `java_pidPID.hprof` in the working folder.
        heap_dump_path: Option<PathBuf> = None, HeapDumpPath;
    }
    Diagnostics {
        /// Print a line for each compilation.
        print_compilation: bool = false, PrintCompilation;
        /// Print the calls of each compiled method as a tree, with what became of each and why.
        print_inlining: bool = false, PrintInlining;
        /// Print the optimizer's IR for each compiled method.
        print_ir: bool = false, PrintIR;
        /// Print the machine code of each compiled method.
        print_assembly: bool = false, PrintAssembly;
        /// Write `/tmp/perf-PID.map`, so that `perf` can name generated code.
        perf_map: bool = false, PerfMap;
        /// Say in a `NullPointerException` what was null.
        show_code_details_in_exception_messages: bool = true, ShowCodeDetailsInExceptionMessages;
        /// Let no tool attach to the process.
        disable_attach_mechanism: bool = false, DisableAttachMechanism;
        /// Let a tool that attaches load a Java agent. Unless this is set by name, doing so prints a warning.
        enable_dynamic_agent_loading: bool = true, EnableDynamicAgentLoading;
        /// Print the value of every flag before the program starts.
        print_flags_final: bool = false, PrintFlagsFinal;
        /// Print the default value of every flag, and exit.
        print_flags_initial: bool = false, PrintFlagsInitial;
        /// Print the flags that the user or the VM has set before the program starts.
        print_command_line_flags: bool = false, PrintCommandLineFlags;
    }
    Checks {
        /// Collect garbage far more often than needed.
        stress_gc: bool = false, StressGC;
        /// Deoptimize compiled code at random.
        stress_deopt: bool = false, StressDeopt;
        /// The seed of the `Stress` flags' random choices.
        stress_seed: u64 = 1, StressSeed;
        /// Check the heap before and after each collection.
        verify_heap: bool = false, VerifyHeap;
        /// Check the optimizer's IR after each pass, and abort at any bug in the compiler.
        verify_ir: bool = false, VerifyIR;
        /// Make the compilation with this number panic, as a bug in the optimizer would. 0 means none.
        compiler_crash_at: u32 = 0, CICrashAt;
        /// Verify the bytecode of classes that the boot loader did not define.
        verify_remote: bool = true, BytecodeVerificationRemote;
        /// Verify the bytecode of the boot loader's classes too (`-Xverify:all`).
        verify_local: bool = false, BytecodeVerificationLocal;
    }
    Budgets {
        /// A method whose graph has more instructions is not compiled.
        max_graph_size: u32 = 60_000, MaxGraphSize;
        /// Speculative inlining and unrolling stop after a compilation has created this many nodes.
        speculative_node_limit: u32 = 60_000, SpeculativeNodeLimit;
        /// They also stop after it has parsed this many bytecodes.
        speculative_bytecode_limit: u32 = 200_000, SpeculativeBytecodeLimit;
        /// Other inlining continues for this many further nodes or bytecodes.
        inlining_work_reserve: u32 = 30_000, InliningWorkReserve;
        /// The graph size up to which hot callees are inlined. Traversals of constant objects do not count.
        hot_inlining_budget: u32 = 1800, HotInliningBudget;
        /// The same for small callees, and for callees that receive a new object.
        small_inlining_budget: u32 = 3000, SmallInliningBudget;
        /// The graph size up to which callees with constant object arguments are inlined.
        constant_inlining_budget: u32 = 5000, ConstantInliningBudget;
        /// The graph size above which only trivial and forced callees, and those that fold away, are inlined.
        ordinary_inlining_budget: u32 = 8000, OrdinaryInliningBudget;
        /// The graph size above which nothing is inlined.
        total_inlining_budget: u32 = 12_000, TotalInliningBudget;
        /// A speculative inlining is kept if it adds at most this many instructions.
        speculative_inlining_size: u32 = 30, SpeculativeInliningSize;
        /// The bytecode length up to which a callee is always inlined.
        trivial_callee_length: u32 = 12, TrivialCalleeLength;
        /// The bytecode length up to which a callee is inlined at a warm call site.
        small_callee_length: u32 = 35, SmallCalleeLength;
        /// The same at a hot call site.
        hot_callee_length: u32 = 325, HotCalleeLength;
        /// The same for a callee with constant object arguments.
        constant_callee_length: u32 = 800, ConstantCalleeLength;
        /// A longer instance method of the JDK is not inlined for a constant key or value.
        library_callee_length: u32 = 160, LibraryCalleeLength;
        /// A callee with more bytes of compiled code is inlined only for constant or new arguments.
        max_compiled_callee_size: u32 = 1500, MaxCompiledCalleeSize;
        /// The same for a call in a loop.
        max_compiled_callee_size_in_loop: u32 = 2500, MaxCompiledCalleeSizeInLoop;
        /// The maximum nesting of callees that are inlined for their frequency.
        max_inlining_depth: u32 = 15, MaxInliningDepth;
        /// The maximum recursion depth of a callee that is inlined for its frequency.
        max_recursion: u32 = 1, MaxRecursion;
        /// The same for a call that passes a new object.
        max_recursion_with_new_object: u32 = 3, MaxRecursionWithNewObject;
        /// The maximum recursion depth of a `@ForceInline` method without new constants.
        max_forced_recursion: u32 = 12, MaxForcedRecursion;
        /// The longest string or array on which a call is evaluated at compile time.
        max_evaluated_array_length: u32 = 64, MaxEvaluatedArrayLength;
        /// The minimum frequency of a warm call site, per 100 entries of the compiled method.
        warm_call_frequency: f64 = 0.4, WarmCallFrequency;
        /// The same for a hot call site.
        hot_call_frequency: f64 = 20.0, HotCallFrequency;
        /// The same for inlining for constant arguments, outside a traversal of constant objects.
        constant_call_frequency: f64 = 10.0, ConstantCallFrequency;
        /// The graph size at which call frequencies count half.
        frequency_halving_size: u32 = 400, FrequencyHalvingSize;
        /// A call site that ran less often is cold.
        min_call_profile_count: u32 = 100, MinCallProfileCount;
        /// How often a branch or switch must have run before its unreached targets are pruned.
        min_branch_profile_count: u32 = 100, MinBranchProfileCount;
        /// How often a call or type test must have run for a guard on its profiled classes.
        min_type_profile_count: u32 = 300, MinTypeProfileCount;
        /// The same for a call of `iterator`.
        min_iterator_profile_count: u32 = 16, MinIteratorProfileCount;
        /// How often a call must have run for a guard on its only receiver.
        min_receiver_profile_count: u32 = 64, MinReceiverProfileCount;
        /// The share of a megamorphic call that a class needs for a test of its own.
        min_receiver_class_share: f64 = 40.0, MinReceiverClassShare;
        /// The minimum frequency of a loop that the builder unrolls.
        min_unroll_frequency: f64 = 0.5, MinUnrollFrequency;
        /// The instructions within which an iteration must reach an exit test on constants.
        unroll_probe_size: u32 = 40, UnrollProbeSize;
        /// The maximum iterations of an unrolled loop that loads no constants.
        plain_unroll_trips: u32 = 8, PlainUnrollTrips;
        /// The maximum instructions of such a loop.
        plain_unroll_size: u32 = 320, PlainUnrollSize;
        /// The maximum iterations of an unrolled loop over constant elements.
        element_unroll_trips: u32 = 48, ElementUnrollTrips;
        /// The maximum instructions of such a loop.
        element_unroll_size: u32 = 1500, ElementUnrollSize;
        /// The maximum iterations of an unrolled loop that dispatches on constant objects, or folds away.
        traversal_unroll_trips: u32 = 256, TraversalUnrollTrips;
        /// The graph size at which unrolling and loop explosion are rolled back.
        traversal_unroll_budget: u32 = 10_000, TraversalUnrollBudget;
        /// An iteration of at most this many instructions counts as folded away.
        folded_iteration_size: u32 = 3, FoldedIterationSize;
        /// How often loop explosion parses a loop to find its headers.
        explosion_attempts: u32 = 6, ExplosionAttempts;
        /// The nodes that one such attempt may create.
        explosion_node_limit: u32 = 8000, ExplosionNodeLimit;
        /// A loop with fewer states is not exploded.
        min_exploded_states: u32 = 3, MinExplodedStates;
        /// The maximum copies of the body of an exploded loop.
        max_exploded_steps: u32 = 512, MaxExplodedSteps;
        /// The same for each state, on average.
        max_exploded_steps_per_state: u32 = 5, MaxExplodedStepsPerState;
        /// The maximum instructions of an exploded loop that has no program counter.
        max_state_machine_size: u32 = 2000, MaxStateMachineSize;
        /// The maximum constants for which one call is duplicated behind tests.
        max_call_candidates: u32 = 16, MaxCallCandidates;
        /// The minimum distinct elements of a table for a switch on its index instead.
        min_switch_candidates: u32 = 5, MinSwitchCandidates;
        /// The maximum for the same.
        max_switch_candidates: u32 = 64, MaxSwitchCandidates;
        /// The maximum loads and merges between such a constant and the call.
        candidate_search_depth: u32 = 5, CandidateSearchDepth;
        /// The maximum total bytecode length of the methods of more than two candidates.
        max_candidate_code_length: u32 = 1600, MaxCandidateCodeLength;
        /// The minimum frequency of a call that is duplicated for candidates.
        min_candidate_frequency: f64 = 1.0, MinCandidateFrequency;
        /// The maximum paths for which the rest of a block is parsed separately.
        max_split_paths: u32 = 8, MaxSplitPaths;
        /// The maximum bytecodes that are parsed for each path to reach a test or a return.
        max_threaded_bytecodes: u32 = 5, MaxThreadedBytecodes;
        /// The same where that saves an allocation.
        max_duplicated_bytecodes: u32 = 16, MaxDuplicatedBytecodes;
        /// The maximum rows of a two-dimensional array that compiled code allocates itself.
        max_inline_matrix_rows: u32 = 4, MaxInlineMatrixRows;
        /// The longest constant array that is cloned element by element.
        short_constant_array_length: u32 = 16, ShortConstantArrayLength;
        /// The longest constant array on whose elements the builder speculates.
        max_speculated_array_length: u32 = 256, MaxSpeculatedArrayLength;
        /// The maximum nested arrays and collections that a search for candidates visits.
        max_searched_containers: u32 = 96, MaxSearchedContainers;
        /// The maximum candidates that it collects.
        max_searched_objects: u32 = 64, MaxSearchedObjects;
        /// The maximum fields of application types in an object for which code is specialized.
        max_object_fan_out: u32 = 12, MaxObjectFanOut;
    }
    // What is not a `-XX` flag.
    ; {
        /// `-Xint`: never compile.
        interpret_only: bool,
        /// `ThreadStackSize` in bytes, rounded up to pages.
        thread_stack_size: Size,
        /// `-ea`, `-da`, `-esa` and `-dsa`.
        assertions: Assertions,
        /// `--enable-preview`.
        enable_preview: bool,
        /// `--illegal-final-field-mutation`. [`Options::action`] takes it into account.
        illegal_final_field_mutation: Option<Action>,
        /// `--enable-final-field-mutation`: the modules, or `ALL-UNNAMED`, whose reflective writes are not reported.
        final_field_mutation_modules: Vec<String>,
        /// `--initialize-at-build-time`: classes and packages.
        initialize_at_build_time: Vec<String>,
        /// `--initialize-at-run-time`: classes and packages.
        initialize_at_run_time: Vec<String>,
        /// `--trace-object-instantiation`: classes.
        traced_instantiations: Vec<String>,
        /// `--features`: classes that implement `rjvm.aot.Feature`.
        features: Vec<String>,
        /// `--enable-aot-initialization`: the modules, or `ALL-UNNAMED`, whose annotations count.
        aot_initialization_modules: Vec<String>,
        /// `-Xbootclasspath/a:`: where the boot loader looks after the module image.
        boot_class_path_append: Vec<PathBuf>,
        /// Each `-javaagent`: a jar, and after any `=` the agent's options.
        java_agents: Vec<OsString>,
        /// The system properties that the command line defines, module options included. Each name occurs once.
        properties: Vec<(OsString, OsString)>,
        /// The VM's arguments as `RuntimeMXBean.getInputArguments` reports them.
        vm_arguments: Vec<OsString>,
        /// The JDK whose class library and native libraries are used.
        jdk_home: PathBuf,
        /// The `java.runtime.version` of that JDK.
        jdk_version: String,
        /// The value of `java.home`: a folder shaped like that JDK, whose `bin/java` is rjvm.
        java_home: PathBuf,
    }
}

/// Why a `-XX` argument was not accepted.
#[derive(Debug, PartialEq, Eq)]
pub enum FlagError {
    /// The table has no flag of this name.
    Unknown,
    /// The flag exists, and the text says what is wrong with its use.
    Malformed(String),
}

impl Options {
    /// How many processors programs see.
    pub fn processor_count(&self) -> usize {
        match self.active_processor_count {
            ..=0 => crate::resources::count_processors(self.use_container_support),
            count => count as usize,
        }
    }

    /// The most threads that compile at once.
    pub fn get_compiler_count(&self) -> usize {
        if self.compiler_count == 0 { (self.processor_count() / 2).clamp(1, 8) } else { self.compiler_count as usize }
    }

    /// Sets a flag to `value`, which is `+` or `-` for one that is switched.
    pub fn set_flag(&mut self, name: &str, value: &str) -> Result<(), FlagError> {
        self.set_flag_from(Origin::CommandLine, name, value.as_ref())
    }

    /// Like [`Options::set_flag`], for a `value` from any `origin`.
    pub fn set_flag_from(&mut self, origin: Origin, name: &str, value: &OsStr) -> Result<(), FlagError> {
        let flag = FLAGS.iter().find(|flag| flag.name == name).ok_or(FlagError::Unknown)?;
        match (flag.placeholder, value == "+" || value == "-") {
            (None, false) => Err(format!("write -XX:+{name} or -XX:-{name}")),
            (Some(placeholder), true) => Err(format!("write -XX:{name}={placeholder}")),
            _ => (flag.assign)(self, value),
        }
        .map_err(FlagError::Malformed)?;
        self.named.push((flag.name, origin));
        Ok(())
    }

    /// Returns the value of the numeric flag called `name`.
    ///
    /// # Panics
    /// If there is no such flag.
    pub fn get_numeric_flag(&self, name: &str) -> f64 {
        let value = FLAGS.iter().find(|flag| flag.name == name).and_then(|flag| (flag.plain)(self).parse().ok());
        value.unwrap_or_else(|| panic!("no numeric flag is called {name}"))
    }

    /// Whether the user set this flag, rather than leaving it to its default or to another flag.
    pub fn is_named(&self, flag: &str) -> bool {
        debug_assert!(FLAGS.iter().any(|row| row.name == flag), "no flag is called {flag}");
        self.named.iter().any(|&(name, _)| name == flag)
    }

    /// The value of a system property that the command line defines, in the encoding of the locale.
    pub fn property(&self, name: &str) -> Option<&OsStr> {
        self.properties.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }

    /// Defines a system property, replacing an earlier value.
    pub fn set_property(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        let name = name.into();
        self.properties.retain(|(key, _)| *key != name);
        self.properties.push((name, value.into()));
    }

    /// The options of the process that makes the base snapshot: the defaults, and those of these that shape the boot.
    pub fn for_base_snapshot(&self, shapes_boot: impl Fn(&str) -> bool) -> Options {
        let Options { assertions, jdk_home, java_home, enable_preview, verify_local, .. } = self.clone();
        let properties =
            self.properties.iter().filter(|(name, _)| shapes_boot(&name.to_string_lossy())).cloned().collect();
        let mut options =
            Options { assertions, jdk_home, java_home, enable_preview, verify_local, properties, ..Options::default() };
        options.jdk_version.clone_from(&self.jdk_version);
        options.resolve().expect("the defaults are consistent");
        options
    }
}
