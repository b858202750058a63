//! Observes the calls of native methods and the accesses to static fields, in all threads of a build.
//!
//! Invariant: an observed instruction stays unlinked and an observed native method unbound, so each execution passes
//! through the runtime. All others run at full speed after their first execution.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classfile::bytecode::Op;
use rjvm_runtime::classes::profile::Profile;
use rjvm_runtime::execution::frames::{self, JavaFrame, JavaFrames};
use rjvm_runtime::execution::stepping::{self, Access, StaticAccess};
use rjvm_runtime::model::events::Subscription;
use rjvm_runtime::model::locks::{Mutex, Rank};
use rjvm_runtime::model::{MethodTraits, primitives};
use rjvm_runtime::{ClassId, FieldId, GlobalHandle, MethodId, Thread, classes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::collections::{Accessor, CollectionTracker};
use super::{is_jdk_class, is_linker, natives};
use crate::snapshot::assembly::optional;
use crate::snapshot::process_state;

/// The classes through which a program obtains native addresses.
const ADDRESS_SOURCES: [&str; 2] = ["jdk/internal/foreign/", "sun/misc/Unsafe"];
const LOGGED_FRAME_COUNT: usize = 5;

/// The writes to a static field of the JDK from outside its class's initializer.
pub(super) struct Write {
    /// The value before the first: its bits if it is a primitive.
    pub old_bits: u64,
    pub old_object: Option<GlobalHandle>,
    /// Whether a tainted method wrote the field.
    pub is_tainted: bool,
    /// Whether application code caused a write, other than by initializing a class of the JDK.
    pub is_by_application: bool,
    /// The JDK's classes whose initializers caused one.
    pub initializers: Vec<ClassId>,
}

#[derive(Default)]
pub(in crate::snapshot) struct Observations {
    /// The classes that the boot initialized. [`process_state`] covers these.
    pub(super) boot_classes: FxHashSet<ClassId>,
    /// The JDK's classes whose initializers are tainted.
    pub(super) tainted_classes: FxHashSet<ClassId>,
    tainted_methods: FxHashSet<MethodId>,
    /// The JDK's classes whose caches and registries application code may have filled with process state.
    pub(super) modified_classes: FxHashSet<ClassId>,
    /// The tainted classes whose static fields class loading has read.
    loading_inputs: FxHashSet<ClassId>,
    pub(super) writes: FxHashMap<FieldId, Write>,
    pub(super) collections: CollectionTracker,
    /// The application's classes whose initializers are tainted.
    pub process_readers: FxHashSet<ClassId>,
    /// The application's classes whose initializers obtained a result of a `SecureRandom`.
    pub entropy_readers: FxHashSet<ClassId>,
    /// Whether application code can have obtained a native address.
    pub has_native_addresses: bool,
    is_in_application: bool,
    /// The instructions that would be linked without the monitor.
    unlinked: FxHashSet<(MethodId, u16)>,
}

static IS_ACTIVE: AtomicBool = AtomicBool::new(false);
static SUBSCRIPTION: Mutex<Option<Subscription>> = Mutex::new(Rank::Leaf, None);
static OBSERVATIONS: LazyLock<Mutex<Observations>> =
    LazyLock::new(|| Mutex::new(Rank::SnapshotBuild, Default::default()));

/// Starts observing, in a JDK that has booted.
pub(in crate::snapshot) fn start(t: &Thread) {
    let classes = classes::all_classes(t);
    classes.iter().flat_map(|class| class.methods.links()).for_each(|it| it.native_binding.store(0, Ordering::Relaxed));
    unlink_static_accesses(t);
    OBSERVATIONS.lock().boot_classes =
        classes.into_iter().filter(|it| it.is_initialized() && !it.is_hidden()).collect();
    IS_ACTIVE.store(true, Ordering::Relaxed);
    *SUBSCRIPTION.lock() = Some(stepping::STATIC_ACCESS.subscribe(observe_static_access));
}

/// Makes each access to a static field in the JDK's code pass through the monitor again.
pub(in crate::snapshot) fn unlink_static_accesses(t: &Thread) {
    let mut observations = OBSERVATIONS.lock();
    let classes = classes::all_classes(t).into_iter().filter(|class| class.loader().privileged);
    for method in classes.flat_map(|class| class.methods.links()) {
        let Some(profile) = method.profile.get() else { continue };
        profile.unlink_if(|instruction| {
            let is_static_access = matches!(instruction.op, Op::GetStatic(_) | Op::PutStatic(_));
            if is_static_access {
                observations.note_unlinked(method, instruction.bci as u16);
            }
            is_static_access
        });
    }
}

/// Stops observing, and links the instructions that were observed.
pub(in crate::snapshot) fn stop(t: &mut Thread) -> Observations {
    IS_ACTIVE.store(false, Ordering::Relaxed);
    let subscription = SUBSCRIPTION.lock().take();
    if let Some(subscription) = subscription {
        stepping::STATIC_ACCESS.unsubscribe(subscription);
    }
    let observations = std::mem::take(&mut *OBSERVATIONS.lock());
    for &(method, bci) in &observations.unlinked {
        optional(t, |t| Profile::of(method).link_early(t, bci));
    }
    observations
}

/// Runs `action`, which runs the initializers and features that the user asked for.
pub(in crate::snapshot) fn with_application_code<R>(action: impl FnOnce() -> R) -> R {
    OBSERVATIONS.lock().is_in_application = true;
    let result = action();
    OBSERVATIONS.lock().is_in_application = false;
    result
}

/// Whether `class` will be stored uninitialized because its initializer, or that of a superclass, is tainted.
pub(in crate::snapshot) fn is_tainted(class: ClassId) -> bool {
    let observations = OBSERVATIONS.lock();
    class.loader().privileged && class.ancestry().any(|it| observations.tainted_classes.contains(&it))
}

/// Whether the properties that `class` has read still matter to a process that starts from the snapshot.
pub(in crate::snapshot) fn shapes_stored_classes(class: ClassId) -> bool {
    !is_tainted(class) || is_linker(class) || OBSERVATIONS.lock().loading_inputs.contains(&class)
}

/// Is called before `method` is bound. Returns whether it must stay unbound, so that its next call is observed too.
pub(crate) fn observe_native(t: &Thread, method: MethodId) -> bool {
    let is_observed = IS_ACTIVE.load(Ordering::Relaxed) && !natives::is_pure(method);
    if is_observed {
        OBSERVATIONS.lock().taint_callers(t, None);
    }
    is_observed
}

fn observe_static_access(t: &Thread, StaticAccess { method, bci, access }: StaticAccess) -> bool {
    let observations = &mut *OBSERVATIONS.lock();
    let is_observed = match access {
        Access::Read(field) | Access::Write(field) if !is_jdk_class(field.holder) => {
            let is_entropy = observations.entropy_readers.contains(&field.holder);
            if is_entropy {
                observations.entropy_readers.extend(find_scope(&mut frames::java_frames(t)).1.get_application_class());
            }
            is_entropy
        }
        Access::Write(field) => {
            observations.record_write(t, field, method);
            true
        }
        Access::Read(field) => {
            let is_process_state = observations.holds_process_state(field);
            if is_process_state {
                observations.taint_users(t, field.holder);
            }
            observations.track_collections(t, field) || is_process_state || !field.is_final()
        }
        // The caller may rely on an effect of the callee's initializer, such as a loaded library.
        Access::Call(class) => {
            let is_tainted = observations.tainted_classes.contains(&class);
            if is_tainted {
                observations.taint_users(t, class);
            }
            is_tainted
        }
    };
    if is_observed {
        observations.note_unlinked(method, bci);
    }
    is_observed
}

/// The innermost activity in progress whose result is stored.
#[derive(Clone, Copy)]
enum Scope {
    Initializer(ClassId),
    /// Loading a class or linking a call site. The JVMS leaves the time of both open.
    Linking,
    None,
}

impl Scope {
    fn get_application_class(self) -> Option<ClassId> {
        let Scope::Initializer(class) = self else { return None };
        (rjvm_runtime::classes::preloaded::is_application_loader(class.loader()) && !class.is_hidden()).then_some(class)
    }
}

/// Consumes `frames` up to the end of their innermost scope. Returns their methods, and that scope.
fn find_scope(frames: &mut JavaFrames) -> (Vec<MethodId>, Scope) {
    let mut methods = Vec::new();
    for JavaFrame { method, .. } in frames {
        let holder = method.holder;
        methods.push(method);
        if method.name == "<clinit>" {
            return (methods, Scope::Initializer(holder));
        }
        if holder.name == "java/lang/invoke/MethodHandleNatives"
            || holder.name == "jdk/internal/loader/BuiltinClassLoader" && method.name == "loadClassOrNull"
        {
            return (methods, Scope::Linking);
        }
    }
    (methods, Scope::None)
}

impl Observations {
    fn note_unlinked(&mut self, method: MethodId, bci: u16) {
        if !method.holder.arena.is_unloadable() {
            self.unlinked.insert((method, bci));
        }
    }

    fn holds_process_state(&self, field: FieldId) -> bool {
        let is_derived = |write: &Write| write.is_tainted;
        self.tainted_classes.contains(&field.holder)
            || self.writes.get(&field).is_some_and(is_derived)
            || process_state::identifies_process(field)
    }

    /// Passes a read of the JDK's static `field` to the tracker. Returns whether its next read must be observed too.
    fn track_collections(&mut self, t: &Thread, field: FieldId) -> bool {
        let is_in_application = self.is_in_application;
        let find_accessor = || match find_scope(&mut frames::java_frames(t)).1 {
            Scope::Initializer(class) if class.loader().privileged => Accessor::Jdk(Some(class)),
            scope @ (Scope::Initializer(_) | Scope::None) if is_in_application => {
                Accessor::Application(scope.get_application_class())
            }
            _ => Accessor::Jdk(None),
        };
        (is_in_application || self.collections.contains(field)) && self.collections.record_read(t, field, find_accessor)
    }

    /// Records a use of process state that `class` holds.
    fn taint_users(&mut self, t: &Thread, class: ClassId) {
        if !(is_linker(class) && class.is_initialized()) {
            self.taint_callers(t, Some(class));
        }
    }

    /// Records that the current thread reads process state, from a static field of `source` or through a native method.
    fn taint_callers(&mut self, t: &Thread, source: Option<ClassId>) {
        let mut frames = frames::java_frames(t);
        let (mut methods, mut scope) = find_scope(&mut frames);
        // Dumping the classes that a linker generates is a diagnostic, which no stored class takes part in.
        if methods.iter().any(|method| method.holder.name == "jdk/internal/util/ClassFileDumper") {
            return;
        }
        if let Some(reader) = find_configuration_reader(&methods) {
            let linker_frame_count = methods[reader..].iter().take_while(|method| is_linker(method.holder)).count();
            // Unless the linker's initializer reads the property, only the method that stores it lazily is tainted.
            if reader + linker_frame_count < methods.len() {
                methods.truncate(reader + linker_frame_count);
                scope = Scope::Linking;
            }
        }
        // Each start calls this method again for the field that its caller, an initializer, assigns.
        if let Some(index) = methods.iter().position(|&method| process_state::computes_renewed_value(method)) {
            methods.truncate(index + 1);
            scope = Scope::Linking;
        }
        methods.retain(|method| is_jdk_class(method.holder));
        if methods.iter().take(LOGGED_FRAME_COUNT).any(|method| !self.tainted_methods.contains(method)) {
            let calls = methods.iter().take(LOGGED_FRAME_COUNT).map(ToString::to_string);
            tracing::debug!(target: "aot", "Process state is read by {}", calls.collect::<Vec<_>>().join(" from "));
        }
        self.tainted_methods.extend(&methods);
        if matches!(scope, Scope::Linking) {
            return self.loading_inputs.extend(source);
        }
        // An initializer may trigger another for its effects alone.
        for scope in std::iter::successors(Some(scope), |_| Some(find_scope(&mut frames).1)) {
            match scope {
                Scope::Initializer(class) if is_jdk_class(class) && self.tainted_classes.insert(class) => {}
                _ => break,
            }
        }
        if !self.is_in_application {
            return;
        }
        self.modified_classes.extend(methods.iter().map(|method| method.holder));
        let is_in = |method: &MethodId, prefix: &str| method.holder.name.starts_with(prefix.as_bytes());
        self.has_native_addresses |= methods.iter().any(|it| ADDRESS_SOURCES.iter().any(|prefix| is_in(it, prefix)));
        let draws_entropy = |method: &MethodId| {
            method.holder.name == "java/security/SecureRandom"
                && (method.name == "nextBytes" || method.name == "generateSeed")
        };
        self.process_readers.extend(scope.get_application_class());
        self.entropy_readers.extend(scope.get_application_class().filter(|_| methods.iter().any(draws_entropy)));
    }

    fn record_write(&mut self, t: &Thread, field: FieldId, method: MethodId) {
        let (_, scope) = find_scope(&mut frames::java_frames(t));
        if matches!(scope, Scope::Initializer(class) if class == field.holder) {
            return;
        }
        let write = self.writes.entry(field).or_insert_with(|| {
            let mirror = field.holder.mirror(t);
            // SAFETY: a static field lies in the mirror of its class.
            let old_bits = unsafe { primitives::load(mirror.address() + field.offset as usize, field.ty) };
            let old_object = mirror.reference_in(field).map(GlobalHandle::new);
            Write { old_bits, old_object, is_tainted: false, is_by_application: false, initializers: Vec::new() }
        });
        write.is_tainted |= self.tainted_methods.contains(&method);
        match scope {
            Scope::Initializer(class) if is_jdk_class(class) => write.initializers.push(class),
            Scope::Initializer(_) | Scope::None if self.is_in_application && !is_linker(field.holder) => {
                write.is_by_application = true;
                self.modified_classes.insert(field.holder);
            }
            _ => {}
        }
    }
}

/// The index in `methods` of the caller of `System.getProperty`, if that is a linker which loads its own configuration.
/// A reflective call of that method comes from a hidden frame.
fn find_configuration_reader(methods: &[MethodId]) -> Option<usize> {
    let is_accessor = |class: ClassId| ["java/lang/System", "java/lang/Boolean"].iter().any(|&name| class.name == name);
    let index = methods.iter().position(|method| !is_accessor(method.holder))?;
    let is_hidden = methods[index].traits.contains(MethodTraits::HIDDEN);
    (is_linker(methods[index].holder) && !is_hidden).then_some(index)
}
