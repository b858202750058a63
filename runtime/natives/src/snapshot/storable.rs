//! Verification: every object that a snapshot would hold must make sense in another process.
//!
//! Invariant: the walk covers all that the stored statics and constants reach, whether the program uses it or not.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::rc::Rc;

use rjvm_classfile::BasicType;
use rjvm_runtime::gc::roots;
use rjvm_runtime::model::layout::PAGE_SIZE;
use rjvm_runtime::model::{ClassKind, ReferenceKind};
use rjvm_runtime::{ClassId, FieldId, Known, Obj, Thread, classes, field};
use rustc_hash::FxHashMap;

use super::jdk_state::{Observations, ResetClasses};
use super::{initialization, process_state};

/// The JDK's types whose instances hold something of the process, and what that is.
const BOUND_TO_PROCESS: &[(&str, &str)] = &[
    ("java/io/FileDescriptor", "it is a file descriptor"),
    ("java/lang/Process", "it is a process"),
    ("java/lang/Thread", "it is a thread"),
    ("java/lang/ThreadGroup", "it is a thread group"),
    ("java/nio/MappedByteBuffer", "it holds native memory"),
    ("java/util/logging/Logger", "it is a logger, which has the build's configuration"),
    ("java/util/random/RandomGenerator", "it is a random generator, whose seed every run would share"),
    ("java/util/zip/Deflater", "it holds native memory"),
    ("java/util/zip/Inflater", "it holds native memory"),
    ("jdk/internal/foreign/abi/NativeEntryPoint", "it holds the address of generated code"),
    ("jdk/internal/ref/CleanerImpl", "it belongs to a cleaner's thread"),
    ("sun/nio/fs/UnixFileSystem", "it is the file system, which has the build's working folder"),
];
const NATIVE_ADDRESS: &str = "it holds a native address of the building process";

/// How an object was first reached. A holder is given by its index in the walk.
#[derive(Clone, Copy)]
enum Link {
    Static(FieldId),
    Constant,
    Field(u32, FieldId),
    Element(u32, u32),
}

/// A breadth-first walk, so that each path is a shortest one.
#[derive(Default)]
pub(super) struct Walk<'t> {
    found: Vec<(Obj<'t>, Link)>,
    /// How many of those have been followed.
    followed: usize,
    /// A bit for each of those. Neighbours share a word, which keeps a large walk in the cache.
    seen: FxHashMap<u32, u64>,
    /// For each class met, the fields that keep objects, or `None` if the walk stops at its instances.
    classes: FxHashMap<ClassId, Option<Rc<[FieldId]>>>,
    /// Whether it goes on through the objects that cannot be stored.
    follows_refused: bool,
    /// Whether it goes on through classes, loaders and modules, which lead to much of the JDK's state.
    follows_metadata: bool,
}

fn strong_fields(class: ClassId) -> Rc<[FieldId]> {
    let is_weak =
        |field| field::REFERENCE_REFERENT.is(field) && class.kind != ClassKind::Reference(ReferenceKind::Soft);
    let fields = class.ancestry().flat_map(|class| class.fields.links());
    fields.filter(|&it| it.ty.is_reference() && !it.is_static() && !is_weak(it)).collect()
}

impl<'t> Walk<'t> {
    fn reach(&mut self, object: Option<Obj<'t>>, link: Link) {
        let Some(object) = object else { return };
        let (word, bit) = (self.seen.entry(object.bits() / u64::BITS).or_default(), 1 << (object.bits() % u64::BITS));
        if *word & bit == 0 {
            *word |= bit;
            self.found.push((object, link));
        }
    }

    /// Follows what has been reached.
    fn drain(&mut self) {
        while let Some(&(object, _)) = self.found.get(self.followed) {
            let (class, holder) = (object.class(), self.followed as u32);
            self.followed += 1;
            let fields = self
                .classes
                .entry(class)
                .or_insert_with(|| (self.follows_refused || refusal(class).is_none()).then(|| strong_fields(class)));
            let Some(fields) = fields.clone() else { continue };
            if !self.follows_metadata
                && [Known::Class, Known::ClassLoader, Known::Module].iter().any(|it| it.includes(class))
            {
                continue;
            }
            if class.kind == ClassKind::ReferenceArray {
                (0..object.length()).for_each(|it| self.reach(object.element(it), Link::Element(holder, it as u32)));
            }
            fields.iter().for_each(|&field| self.reach(object.reference_in(field), Link::Field(holder, field)));
        }
    }

    /// Adds all that the statics of `classes` reach.
    pub fn add_statics(&mut self, t: &'t Thread, classes: impl IntoIterator<Item = ClassId>) {
        for field in classes.into_iter().flat_map(|class| class.fields.links()).filter(|field| field.is_static()) {
            self.reach(field.holder.mirror(t).reference_in(field), Link::Static(field));
        }
        self.drain();
    }

    pub fn of_application(t: &'t Thread) -> Walk<'t> {
        let mut walk = Walk::default();
        walk.add_statics(t, classes::all_classes(t).into_iter().filter(|class| !class.loader().privileged));
        walk
    }

    /// The application's classes come first, so that a path starts where the user can change it.
    fn add_everything_except(&mut self, t: &'t Thread, is_excluded: impl Fn(ClassId) -> bool) {
        self.follows_metadata = true;
        let classes = classes::all_classes(t).into_iter().filter(|&class| !is_excluded(class));
        let (jdk, application): (Vec<_>, Vec<_>) = classes.partition(|it| it.loader().privileged);
        self.add_statics(t, application);
        self.add_statics(t, jdk);
        roots::for_each_kept(t, |object| self.reach(Some(object), Link::Constant));
        self.drain();
    }

    /// What a snapshot would hold without the statics of the excluded classes.
    pub fn of_everything_except(t: &'t Thread, is_excluded: impl Fn(ClassId) -> bool) -> Walk<'t> {
        let mut walk = Walk::default();
        walk.add_everything_except(t, is_excluded);
        walk
    }

    pub fn objects(&self) -> impl Iterator<Item = Obj<'t>> {
        self.found.iter().map(|&(object, _)| object)
    }

    pub fn contains(&self, object: Obj<'_>) -> bool {
        self.seen.get(&(object.bits() / u64::BITS)).is_some_and(|word| word & 1 << (object.bits() % u64::BITS) != 0)
    }

    pub fn has_instance_of(&self, class: ClassId) -> bool {
        self.classes.keys().any(|found| found.is_subtype_of(class))
    }

    fn is_refused(&self, object: Obj<'_>) -> bool {
        self.classes[&object.class()].is_none()
    }

    /// The classes from whose statics the objects that cannot be stored were first reached.
    pub fn find_refused_roots(&self) -> impl Iterator<Item = ClassId> {
        let refused = (0..self.found.len()).filter(|&index| self.is_refused(self.found[index].0));
        refused.filter_map(|index| Some(self.path(index).0?.holder))
    }

    /// The static that the object at `index` was reached from, if any, and the path from there.
    fn path(&self, mut index: usize) -> (Option<FieldId>, String) {
        let mut steps = Vec::new();
        let root = loop {
            let (holder, step) = match self.found[index].1 {
                Link::Static(field) => break Some(field),
                Link::Constant => break None,
                Link::Field(holder, field) => (holder, format!(".{}", field.name)),
                Link::Element(holder, index) => (holder, format!("[{index}]")),
            };
            steps.push(step);
            index = holder as usize;
        };
        let start = root.map_or_else(
            || format!("(a {} in a constant pool)", self.found[index].0.class()),
            |field| field.to_string(),
        );
        (root, std::iter::once(start).chain(steps.into_iter().rev()).collect())
    }
}

/// Every object that a snapshot would hold.
pub(super) fn reachable(t: &Thread) -> impl Iterator<Item = Obj<'_>> {
    let mut walk = Walk { follows_refused: true, ..Walk::default() };
    walk.add_everything_except(t, |_| false);
    walk.found.into_iter().map(|(object, _)| object)
}

/// Why no instance of `class` can be stored.
pub(super) fn refusal(class: ClassId) -> Option<&'static str> {
    let row =
        |supertype: ClassId| BOUND_TO_PROCESS.iter().find(|&&(name, _)| supertype.is_boot() && supertype.name == name);
    if process_state::keeps_file_system() && Known::UnixFileSystem.includes(class) {
        return None;
    }
    // An application's own generator has the seed that its code gave it.
    let interfaces = class.ancestry().find(|it| it.loader().privileged).into_iter().flat_map(|it| it.all_interfaces());
    let is_early = match class.loader().privileged {
        true => process_state::is_per_process(class),
        false => !class.is_array() && !initialization::has_initialized_statics(class),
    };
    let why = class.ancestry().chain(interfaces).find_map(row).map(|&(_, why)| why);
    why.or(is_early.then_some("its class is initialized at run time"))
}

/// Whether `address` lies in memory that this process has mapped.
fn is_mapped(address: u64) -> bool {
    let page = address as usize / PAGE_SIZE * PAGE_SIZE;
    // SAFETY: mincore writes one byte for one page, and fails if that is not mapped.
    unsafe { libc::mincore(page as *mut _, 1, &mut 0) == 0 }
}

/// Whether `value` is an address that C code has handed out. No smaller number can be told from other data.
fn is_native_address(value: u64) -> bool {
    (1 << 46..1 << 47).contains(&value) && is_mapped(value)
}

/// The values of those of `fields` that are of type `long`, in `holder`.
fn get_long_values(holder: Obj<'_>, fields: impl Iterator<Item = FieldId>) -> impl Iterator<Item = (FieldId, u64)> {
    let longs = fields.filter(move |&field| field.ty == BasicType::Long && holder.has_field(field));
    // SAFETY: the holder has the field, which is a `long`.
    longs.map(move |field| (field, unsafe { holder.read::<i64>(field.offset as usize) } as u64))
}

fn holds_native_address(object: Obj<'_>) -> bool {
    let class = object.class();
    if class.is_array() {
        return class.element_type == BasicType::Long
            && object.elements::<i64>().iter().any(|&it| is_native_address(it as u64));
    }
    let fields = class.ancestry().flat_map(|class| class.fields.links()).filter(|field| !field.is_static());
    // A segment may also point into the VM's generated code, which lies at low addresses.
    let is_segment_address = |field: FieldId| field.holder.name == "jdk/internal/foreign/NativeMemorySegmentImpl";
    get_long_values(object, fields)
        .any(|(field, value)| is_native_address(value) || is_segment_address(field) && is_mapped(value))
}

fn advise_run_time(class: ClassId) -> String {
    format!("  To leave its root out of the snapshot: --initialize-at-run-time={class}\n")
}

/// The diagnostics for the stored classes whose own statics are valid only in this process.
fn find_class_violations(t: &Thread, observations: &Observations) -> Vec<String> {
    let mut violations = Vec::new();
    for class in classes::all_classes(t).into_iter().filter(|it| !it.loader().privileged && it.is_initialized()) {
        if observations.entropy_readers.contains(&class) {
            let why = "its initializer uses a result of a SecureRandom, which every run would share";
            violations.push(format!("The statics of {class} cannot be stored: {why}.\n{}", advise_run_time(class)));
        }
        let statics = class.fields.links().filter(|field| field.is_static() && observations.has_native_addresses);
        for (field, _) in get_long_values(class.mirror(t), statics).filter(|&(_, value)| is_native_address(value)) {
            violations.push(format!("{field} cannot be stored: {NATIVE_ADDRESS}.\n{}", advise_run_time(class)));
        }
    }
    violations
}

/// Fails with a diagnostic that lists every object which cannot be stored.
pub(super) fn verify(t: &Thread, observations: &Observations, reset_classes: &ResetClasses) -> Result<(), String> {
    let walk = Walk::of_everything_except(t, |_| false);
    let mut violations = find_class_violations(t, observations);
    violations.extend_from_slice(&reset_classes.violations);
    let find_reason = |object: Obj<'_>| {
        if walk.is_refused(object) {
            refusal(object.class())
        } else if reset_classes.singletons.contains(&object.address()) {
            Some("it is a singleton of a JDK class that reads the state of the process, so each run creates its own")
        } else {
            (observations.has_native_addresses && holds_native_address(object)).then_some(NATIVE_ADDRESS)
        }
    };
    for (index, &(object, link)) in walk.found.iter().enumerate() {
        let Some(why) = find_reason(object) else { continue };
        let (class, (root, path)) = (object.class(), walk.path(index));
        let mut text = format!("An instance of {class} cannot be stored: {why}.\n  path: {path}\n");
        if let Link::Field(holder, _) | Link::Element(holder, _) = link {
            _ = writeln!(text, "  held by: an instance of {}", walk.found[holder as usize].0.class());
        }
        match root.map(|field| field.holder).filter(|root| !root.loader().privileged) {
            Some(root) => text += &advise_run_time(root),
            None => {
                let readers = observations.process_readers.iter().filter(|class| class.is_initialized());
                let names = readers.map(ToString::to_string).collect::<BTreeSet<_>>();
                let names = if names.is_empty() {
                    rjvm_options::get().initialize_at_build_time.clone()
                } else {
                    Vec::from_iter(names)
                };
                if !names.is_empty() {
                    _ = writeln!(
                        text,
                        "  To keep it out of the JDK's state: --initialize-at-run-time={}",
                        names.join(",")
                    );
                }
            }
        }
        if !initialization::has_initialized_statics(class) && !class.loader().privileged {
            _ = writeln!(text, "  To store it: --initialize-at-build-time={class}");
        }
        _ = match initialization::allocation_stack(t, object) {
            Some(stack) => write!(text, "  It was constructed\n{stack}"),
            None => writeln!(text, "  To see where it was constructed: --trace-object-instantiation={class}"),
        };
        violations.push(text);
    }
    violations.sort();
    if violations.is_empty() { Ok(()) } else { Err(violations.concat()) }
}
