//! Allocation as Java code sees it: with the errors and exceptions that it throws.

use std::sync::OnceLock;

use crate::RawRef;
use crate::model::events::{Event, EventKind};
use crate::model::layout::HEADER_SIZE;
use crate::model::object::Primitive;
use crate::{ClassId, GlobalHandle, Handle, JResult, Known, Thread, Thrown, field};

const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

/// An `OutOfMemoryError` with this message is about to be made.
pub static OUT_OF_MEMORY: Event<fn(&mut Thread, &str)> = Event::new(EventKind::OutOfMemory);

impl Thread {
    /// A zeroed instance of a class that can have instances. It neither initializes the class nor runs a constructor.
    pub fn new_instance(&mut self, class: ClassId) -> JResult<Handle> {
        assert!(class.instance_size >= HEADER_SIZE, "{class} has no instances");
        self.allocate_instance(class, class.instance_size).ok_or_else(|| self.throw_heap_exhausted())
    }

    /// A `java.lang.Class` of `size` bytes, which is old from the start. Before the next safepoint, the caller links it
    /// to a class with that `mirror_size`.
    pub fn new_mirror(&mut self, class_class: ClassId, size: u32) -> JResult<Handle> {
        self.allocate_instance(class_class, size).ok_or_else(|| self.throw_heap_exhausted())
    }

    pub fn new_array(&mut self, array_class: ClassId, length: i32) -> JResult<Handle> {
        if length < 0 {
            return Err(self.throw(Known::NegativeArraySizeException, length));
        }
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_out_of_memory("Requested array size exceeds VM limit"));
        }
        self.allocate_array(array_class, length as u32).ok_or_else(|| self.throw_heap_exhausted())
    }

    pub fn new_object_array(&mut self, element_class: ClassId, length: i32) -> JResult<Handle> {
        let class = super::array_class(self, element_class)?;
        self.new_array(class, length)
    }

    /// An array with a copy of `values`.
    pub fn new_primitive_array<T: Primitive>(&mut self, values: &[T]) -> JResult<Handle> {
        let class = super::primitive_array_class(T::TYPE);
        let array = self.new_array(class, values.len().try_into().unwrap_or(i32::MAX))?;
        array.get(self).set_elements(0, values);
        Ok(array)
    }

    /// `multianewarray`. The class has at least as many dimensions as there are lengths, and there is at least one.
    pub fn new_multi_array(&mut self, array_class: ClassId, lengths: &[i32]) -> JResult<Handle> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            return Err(self.throw(Known::NegativeArraySizeException, negative));
        }
        let array = self.new_array(array_class, lengths[0])?;
        if let (Some(component), inner @ [_, ..]) = (array_class.component, &lengths[1..]) {
            for index in 0..lengths[0] as usize {
                let element = self.new_multi_array(component, inner)?;
                array.get(self).set_element(index, element.get(self));
            }
        }
        Ok(array)
    }

    /// A shallow copy, whose mark word is that of a new object.
    pub fn clone_object(&mut self, original: &Handle) -> JResult<Handle> {
        self.allocate_copy(original).ok_or_else(|| self.throw_heap_exhausted())
    }

    #[cold]
    fn throw_heap_exhausted(&mut self) -> Thrown {
        self.throw_out_of_memory("Java heap space")
    }

    #[cold]
    pub(crate) fn throw_out_of_memory(&mut self, message: &str) -> Thrown {
        /// The first error, which is thrown again when there is no room even for another.
        static PREALLOCATED_ERROR: OnceLock<GlobalHandle> = OnceLock::new();
        OUT_OF_MEMORY.get_subscribers().for_each(|subscriber| subscriber(self, message));
        self.clear_scoped_values();
        if self.mutator.out_of_memory.replace(true) {
            let error = PREALLOCATED_ERROR
                .get()
                .unwrap_or_else(|| crate::fatal("the heap is too small to report that it is full"));
            return self.throw_object(&self.handle(error.get(self)));
        }
        let thrown = self.with_stack_reserve(|t| t.throw(Known::OutOfMemoryError, message));
        self.mutator.out_of_memory.set(false);
        if let Some(error) = self.root(|t| &t.pending_exception).filter(|_| self.is_pending(Known::OutOfMemoryError)) {
            PREALLOCATED_ERROR.get_or_init(|| GlobalHandle::new(error));
        }
        thrown
    }

    /// An error of the VM can cut short the code that undoes a binding. The JDK finds the bindings again in the frames.
    pub(crate) fn clear_scoped_values(&self) {
        self.scoped_value_cache.set(RawRef::NULL);
        if let Some(thread) = self.root(|t| &t.current_thread) {
            thread.set_ref(field::THREAD_SCOPED_VALUE_BINDINGS, None);
        }
    }
}
