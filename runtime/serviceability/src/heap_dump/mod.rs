//! Heap dumps: the classes, the threads' stacks, and every object that they reach, streamed to an HPROF file.
//!
//! Invariant: the world is stopped throughout, and nothing is allocated in the heap, which may be full. Objects are found
//! by following references, so the dump does not depend on how the collector has laid them out.

mod hprof;

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rjvm_classfile::BasicType;
use rustc_hash::FxHashMap;

use self::hprof::{Item, Record, Writer};
use rjvm_runtime::RawRef;
use rjvm_runtime::classes;
use rjvm_runtime::execution::continuations;
use rjvm_runtime::execution::frames::{self, Frame, JavaFrame};
use rjvm_runtime::gc::bitmap::Bitmap;
use rjvm_runtime::gc::{self, roots};
use rjvm_runtime::model::handle::GlobalHandle;
use rjvm_runtime::model::layout::ARRAY_BASE_OFFSET;
use rjvm_runtime::model::object::Obj;
use rjvm_runtime::model::thread::{StoppedThread, Thread};
use rjvm_runtime::model::{ClassId, FieldId, safepoint};

/// The number of an empty stack trace, which stands for where each object was allocated. Threads have the later ones.
const NO_TRACE: u32 = 1;
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -3;

/// Writes a dump to a new file that only its owner can read, and returns its size.
pub fn write(t: &mut Thread, path: &Path) -> io::Result<u64> {
    let out = Writer::new(File::options().write(true).create_new(true).mode(0o600).open(path)?)?;
    safepoint::stop_the_world(t, |t, threads| {
        let found = gc::new_heap_bitmap();
        Dump { t, out, found, unwritten: Vec::new() }.write(threads)
    })
}

struct Dump<'t> {
    t: &'t Thread,
    out: Writer,
    found: Bitmap,
    unwritten: Vec<Obj<'t>>,
}

fn list_instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> {
    class.fields.links().filter(|field| !field.is_static())
}

/// In the order of an instance's values: a class's own come before its superclass's.
fn list_all_instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> {
    class.ancestry().flat_map(list_instance_fields)
}

/// The format has no place for the fields of a `Class` object, so its references pass for statics named `<field>`.
fn list_statics(class: ClassId, mirror: Obj<'_>) -> impl Iterator<Item = (Vec<u8>, FieldId)> {
    let declared = class.fields.links().filter(|field| field.is_static()).map(|field| (field.name.to_vec(), field));
    let of_mirror = list_instance_fields(mirror.class()).filter(move |&field| mirror.reference_in(field).is_some());
    declared.chain(of_mirror.map(|field| (format!("<{}>", field.name).into_bytes(), field)))
}

impl<'t> Dump<'t> {
    fn write(mut self, threads: &[&StoppedThread]) -> io::Result<u64> {
        let mut classes = classes::all_classes(self.t);
        // The mirror of a primitive type is dumped as a plain instance.
        classes.retain(|class| !class.is_primitive());
        let serials: FxHashMap<_, _> = classes.iter().copied().zip(1..).collect();
        for &class in &classes {
            self.write_load_class(class, serials[&class])?;
        }
        // The VM's own threads have no `java.lang.Thread`.
        let threads = || threads.iter().filter(|thread| thread.carrier_thread.get() != RawRef::NULL).zip(1..);
        self.out.write_record(Record::Trace, &[NO_TRACE, 0, 0])?;
        let mut frame_ids = 1..;
        for (thread, serial) in threads() {
            let mut trace = vec![NO_TRACE + serial, serial, 0];
            for (frame, id) in frames::walk(thread).java_frames().zip(&mut frame_ids) {
                self.write_frame(frame, id, serials[&frame.method.holder])?;
                trace.push(id);
                trace[2] += 1;
            }
            self.out.write_record(Record::Trace, &trace)?;
        }

        classes.iter().try_for_each(|&class| self.write_class(class))?;
        threads().try_for_each(|(thread, serial)| self.write_thread_roots(thread, serial))?;
        self.write_global_roots()?;
        while let Some(object) = self.unwritten.pop() {
            if object.class().is_array() { self.write_array(object) } else { self.write_instance(object) }?;
        }
        self.out.finish()
    }

    fn get_class_id(&self, class: ClassId) -> u32 {
        class.mirror(self.t).bits()
    }

    /// Whether the object is met for the first time.
    fn mark_object(&mut self, object: Obj<'_>) -> bool {
        let is_new = !self.found.contains(object.into());
        self.found.insert(object.into());
        is_new
    }

    /// Sees to it that an object is dumped, and returns its id. `bits` come from a root or a slot.
    fn mark_reference(&mut self, bits: u32) -> u32 {
        // SAFETY: roots and slots hold null or current references.
        let object = unsafe { Obj::from_bits(self.t, bits) }.filter(|&object| self.mark_object(object));
        self.unwritten.extend(object);
        bits
    }

    fn write_load_class(&mut self, class: ClassId, serial: u32) -> io::Result<()> {
        let mirror = class.mirror(self.t);
        self.mark_object(mirror);
        let names = list_statics(class, mirror)
            .map(|(name, _)| name)
            .chain(list_instance_fields(class).map(|it| it.name.to_vec()));
        for name in names {
            self.out.intern_name(&name)?;
        }
        let name = self.out.intern_name(&class.name)?;
        self.out.write_record(Record::LoadClass, &[serial, mirror.bits(), NO_TRACE, name])
    }

    fn write_frame(&mut self, JavaFrame { method, bci }: JavaFrame, id: u32, class_serial: u32) -> io::Result<()> {
        let (name, descriptor) = (self.out.intern_name(&method.name)?, self.out.intern_name(&method.descriptor)?);
        let file = self.out.intern_name(method.holder.source_file().unwrap_or(b"Unknown Source"))?;
        let line =
            if method.is_native() { NATIVE_LINE } else { method.line_number(bci).map_or(UNKNOWN_LINE, i32::from) };
        self.out.write_record(Record::Frame, &[id, name, descriptor, file, class_serial, line.cast_unsigned()])
    }

    fn write_thread_roots(&mut self, thread: &StoppedThread, serial: u32) -> io::Result<()> {
        let object = self.mark_reference(thread.carrier_thread.get().bits());
        self.out.write_item(Item::ThreadRoot, &[object, serial, NO_TRACE + serial], 0)?;
        // By reference, the depth of the youngest frame that holds it.
        let mut depths = FxHashMap::default();
        let mut depth = 0;
        for frame in frames::walk(thread) {
            frame.for_each_reference(&mut |slot| _ = depths.entry(slot.get()).or_insert(depth));
            frame
                .compiled()
                .inspect(|frame| frame.for_each_constant(&mut |bits| _ = depths.entry(bits).or_insert(depth)));
            depth += match frame {
                Frame::Interpreted(_) => 1,
                Frame::Compiled(frame) => frame.code.records.scopes(frame.record()).count() as u32,
                Frame::Entry(_) => 0,
                Frame::Parked(pointer) => {
                    // SAFETY: the walk has just found the frame, and the world is stopped.
                    unsafe { continuations::peek_parked(pointer) }.frames().java_frames().count() as u32
                }
            };
        }
        let mut held = Vec::new();
        thread.for_each_root(|slot| held.push(self.mark_reference(slot.get().bits())));
        held.extend(depths.keys().map(|&bits| self.mark_reference(bits.bits())));
        held.retain(|&id| id != 0 && id != object);
        held.sort_unstable();
        held.dedup();
        held.into_iter().try_for_each(|id| match depths.get(&RawRef::from_bits(id)) {
            Some(&depth) => self.out.write_item(Item::FrameRoot, &[id, serial, depth], 0),
            None => self.out.write_item(Item::NativeStackRoot, &[id, serial], 0),
        })
    }

    /// What an unloadable class holds is dumped, but is no root: that would hide what keeps its loader alive.
    fn write_global_roots(&mut self) -> io::Result<()> {
        let (mut permanent, mut global) = (Vec::new(), Vec::new());
        roots::for_each_held(|arena, bits| {
            let object = self.mark_reference(bits.bits());
            permanent.extend((!arena.is_unloadable()).then_some(object));
        });
        GlobalHandle::for_each(|slot| global.push(self.mark_reference(slot.get().bits())));
        permanent.sort_unstable();
        permanent.dedup();
        for id in permanent.into_iter().filter(|&id| id != 0) {
            // SAFETY: the reference is a root's.
            let class = unsafe { Obj::from_bits(self.t, id) }.and_then(Obj::mirrored).filter(|it| !it.is_primitive());
            self.out.write_item(if class.is_some() { Item::ClassRoot } else { Item::UnknownRoot }, &[id], 0)?;
        }
        global.into_iter().filter(|&id| id != 0).try_for_each(|id| self.out.write_item(Item::GlobalRoot, &[id, 0], 0))
    }

    /// Writes the field or the element of type `ty` that `object` has at `offset`.
    #[inline]
    fn write_value(&mut self, object: Obj<'_>, offset: usize, ty: BasicType) -> io::Result<()> {
        // SAFETY: the callers take the offset and the type from the object's class.
        unsafe {
            match ty.size() {
                _ if ty.is_reference() => {
                    let id = self.mark_reference(object.read(offset));
                    self.out.write_words(&[id])
                }
                1 => self.out.write_bytes(&[object.read(offset)]),
                2 => self.out.write_bytes(&object.read::<u16>(offset).to_be_bytes()),
                4 => self.out.write_bytes(&object.read::<u32>(offset).to_be_bytes()),
                _ => self.out.write_bytes(&object.read::<u64>(offset).to_be_bytes()),
            }
        }
    }

    fn write_declaration(&mut self, name: &[u8], field: FieldId) -> io::Result<()> {
        let name = self.out.intern_name(name)?;
        self.out.write_words(&[name])?;
        self.out.write_bytes(&[hprof::get_type_code(field.ty)])
    }

    fn write_class(&mut self, class: ClassId) -> io::Result<()> {
        /// The counts of constants, statics and instance fields; and a field's name and type.
        const COUNTS: usize = 6;
        const DECLARATION: usize = 5;
        let mirror = class.mirror(self.t);
        let (statics, fields): (Vec<_>, Vec<_>) =
            (list_statics(class, mirror).take(u16::MAX.into()).collect(), list_instance_fields(class).collect());
        let superclass = class.reflected_superclass().or(class.superclass);
        let loader = self.mark_reference(Obj::nullable_bits(class.loader().object.get(self.t)));
        let values = list_all_instance_fields(class).map(|field| field.ty.size() as u32).sum();
        let head =
            [mirror.bits(), NO_TRACE, superclass.map_or(0, |it| self.get_class_id(it)), loader, 0, 0, 0, 0, values];
        let static_values: usize = statics.iter().map(|(_, field)| field.ty.size()).sum();
        self.out.write_item(
            Item::Class,
            &head,
            COUNTS + DECLARATION * (statics.len() + fields.len()) + static_values,
        )?;
        self.out.write_bytes([0, statics.len() as u16].map(u16::to_be_bytes).as_flattened())?;
        for (name, field) in statics {
            self.write_declaration(&name, field)?;
            self.write_value(mirror, field.offset as usize, field.ty)?;
        }
        self.out.write_bytes(&(fields.len() as u16).to_be_bytes())?;
        fields.into_iter().try_for_each(|field| self.write_declaration(&field.name, field))
    }

    fn write_instance(&mut self, object: Obj<'_>) -> io::Result<()> {
        let class = object.class();
        let size: usize = list_all_instance_fields(class).map(|field| field.ty.size()).sum();
        self.out.write_item(Item::Instance, &[object.bits(), NO_TRACE, self.get_class_id(class), size as u32], size)?;
        list_all_instance_fields(class).try_for_each(|field| self.write_value(object, field.offset as usize, field.ty))
    }

    /// The format has no room for the end of an array of more than 4 GB.
    fn write_array(&mut self, array: Obj<'_>) -> io::Result<()> {
        let (class, ty) = (array.class(), array.class().element_type);
        let length = array.length().min(hprof::MAX_BODY_SIZE / ty.size());
        let (id, size) = (array.bits(), length * ty.size());
        if ty.is_reference() {
            self.out.write_item(Item::ObjectArray, &[id, NO_TRACE, length as u32, self.get_class_id(class)], size)?;
        } else {
            self.out.write_item(Item::PrimitiveArray, &[id, NO_TRACE, length as u32], 1 + size)?;
            self.out.write_bytes(&[hprof::get_type_code(ty)])?;
        }
        if ty.size() == 1 {
            return self.out.write_bytes(array.elements());
        }
        (0..size)
            .step_by(ty.size())
            .try_for_each(|offset| self.write_value(array, ARRAY_BASE_OFFSET as usize + offset, ty))
    }
}
