//! A continuation's frames in the heap: their words in a `long[]`, and their references in an `Object[]`.
//!
//! Both arrays are stacks. A yield pushes the frames that have run, and only the youngest few are popped to run again.
//!
//! Invariant: the collector sees only the two arrays, so the references among the words go stale. The words lie at the end
//! of their array, and each link holds the distance in words to the next, or zero in the oldest frame.

use std::ops::Range;

use rjvm_classfile::BasicType;

use super::image::Image;
use super::span::{LINK_WORDS, Span, WORD, link_at};
use crate::classes;
use crate::execution::frames::Frame;
use crate::execution::monitors;
use crate::gc::barrier;
use crate::model::handle::Handle;
use crate::model::known::{Known, field};
use crate::model::layout::ARRAY_BASE_OFFSET;
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};
use crate::{RawRef, RefSlot};

/// How many frames go back on the stack at once, unless the younger ones already have this many words.
const THAWED_FRAMES: usize = 4;
const THAWED_WORDS: usize = 512;

/// A `StackChunk`. Its `bottom` is the number of words, its `sp` the index of the first link among them, and its `size`
/// the number of references. The JDK takes it to be empty if the first two are equal.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'t>(pub Obj<'t>);

impl<'t> Chunk<'t> {
    /// The frames of a continuation that are not on a stack, if there are any.
    pub fn of(continuation: Obj<'t>) -> Option<Self> {
        continuation.get_ref(field::CONTINUATION_TAIL).map(Chunk).filter(|chunk| chunk.size() > 0)
    }

    /// In bytes.
    pub fn size(self) -> usize {
        self.word_count() * WORD
    }

    fn word_count(self) -> usize {
        self.0.get(field::STACK_CHUNK_BOTTOM) as usize
    }

    fn reference_count(self) -> usize {
        self.0.get(field::STACK_CHUNK_SIZE) as usize
    }

    fn set_counts(self, words: usize, first_link: usize, references: usize) {
        self.0.set(field::STACK_CHUNK_BOTTOM, words as i32);
        self.0.set(field::STACK_CHUNK_SP, first_link as i32);
        self.0.set(field::STACK_CHUNK_SIZE, references as i32);
    }

    fn words(self) -> &'t [u64] {
        let all = self.0.get_ref(field::STACK_CHUNK_WORDS).map_or(&[][..], Obj::elements);
        &all[all.len() - self.word_count()..]
    }

    /// All elements of the array, and not only those in use.
    fn reference_slots(self) -> &'t [RefSlot] {
        let Some(array) = self.0.get_ref(field::STACK_CHUNK_REFERENCES) else { return &[] };
        // SAFETY: these are the elements of an `Object[]`.
        unsafe {
            std::slice::from_raw_parts((array.address() + ARRAY_BASE_OFFSET as usize) as *const _, array.length())
        }
    }

    /// Lets `store` overwrite the references at `indices`, inside the write barrier.
    #[inline]
    fn store_references(self, indices: Range<usize>, store: impl FnOnce(&[RefSlot])) {
        let slots = &self.reference_slots()[indices];
        let Range { start, end } = slots.as_ptr_range();
        if !slots.is_empty() {
            // SAFETY: these are elements of an `Object[]`, and `store` gets no way to reach a safepoint.
            unsafe { barrier::store_references(start as usize..end as usize, || store(slots)) }
        }
    }

    /// Gives `continuation` a chunk with room for `span`, for the thread's locks, and for one more lock.
    pub fn reserve(t: &mut Thread, continuation: &Handle, span: &Span) -> JResult<Handle> {
        let chunk = match t.keep(continuation.get(t).get_ref(field::CONTINUATION_TAIL)) {
            Some(chunk) => chunk,
            None => Known::StackChunk.load(t).and_then(|class| t.new_instance(class))?,
        };
        let with_margin = |length: usize| (length + length / 4) as i32;
        let words = Chunk(chunk.get(t)).word_count().max(LINK_WORDS) + span.words().len();
        if chunk.get(t).get_ref(field::STACK_CHUNK_WORDS).is_none_or(|array| array.length() < words) {
            let array = t.new_array(classes::primitive_array_class(BasicType::Long), with_margin(words))?;
            let (array, old) = (array.get(t), Chunk(chunk.get(t)).words());
            array.set_elements(array.length() - old.len(), old);
            chunk.get(t).set_ref(field::STACK_CHUNK_WORDS, array);
        }
        let kept = Chunk(chunk.get(t)).reference_count();
        let references = kept + span.holdings.len() + monitors::depth(t) + 1;
        if Chunk(chunk.get(t)).reference_slots().len() < references {
            let array = Known::Object.load(t).and_then(|class| t.new_object_array(class, with_margin(references)))?;
            if let Some(old) = chunk.get(t).get_ref(field::STACK_CHUNK_REFERENCES) {
                (0..kept).for_each(|index| array.get(t).set_element(index, old.element(index)));
            }
            chunk.get(t).set_ref(field::STACK_CHUNK_REFERENCES, array.get(t));
        }
        // The JDK takes a continuation that has a chunk to have started.
        continuation.get(t).set_ref(field::CONTINUATION_TAIL, chunk.get(t));
        Ok(chunk)
    }

    /// Moves the span's frames and locks here, and makes the entry in progress return from `enterSpecial`.
    pub fn freeze(self, t: &Thread, span: &Span) {
        // SAFETY: the span is on the thread's stack.
        let [caller, address] = unsafe { link_at(span.base) };
        let word_count = self.push_words(span, address);

        let first = self.reference_count();
        let count = first + span.holdings.len() + monitors::depth(t) - span.outer_locks;
        self.store_references(first..count, |slots| {
            let mut slots = slots.iter();
            let mut push = |reference: RawRef| slots.next().expect("the references were counted").set(reference);
            // SAFETY: the frames are still on the stack, where the collector has kept them current.
            span.holdings.iter().rev().for_each(|holding| push(unsafe { holding.get() }));
            monitors::take_above(t, span.outer_locks, push);
        });
        self.0.set(field::STACK_CHUNK_LOCKS, (count - first - span.holdings.len()) as i32);
        self.set_counts(word_count, span.exit_index(), count);

        span.codes.iter().for_each(|code| code.count_frozen_frames(t, 1));
        t.resumption.set(address as u32, caller as usize, span.base + LINK_WORDS * WORD, 0);
    }

    /// Gives the new number of words. The oldest frame returns to `address`, unless its caller is here already.
    fn push_words(self, span: &Span, address: u64) -> usize {
        let array = self.0.get_ref(field::STACK_CHUNK_WORDS).expect("room was reserved");
        if self.word_count() == 0 {
            array.set_elements(array.length() - LINK_WORDS, &[0, address]);
        }
        let (words, count) = (span.words(), self.word_count().max(LINK_WORDS) + span.words().len());
        // SAFETY: only this thread touches the array.
        let copy = unsafe { &mut (&mut *array.elements_ptr::<u64>())[array.length() - count..][..words.len()] };
        copy.copy_from_slice(words);
        let mut link = span.exit_index();
        while link < words.len() {
            let next = (words[link] as usize - words.as_ptr() as usize) / WORD;
            copy[link] = (next - link) as u64;
            link = next;
        }
        count
    }

    /// Pops references down to the first `count`, and gives each to `take` in the order in which they were pushed.
    fn pop_references(self, count: usize, mut take: impl FnMut(RawRef)) {
        self.store_references(count..self.reference_count(), |slots| {
            for slot in slots {
                take(slot.get());
                slot.set(RawRef::NULL);
            }
        });
        self.0.set(field::STACK_CHUNK_SIZE, count as i32);
    }

    /// Gives the thread the locks that the continuation holds.
    pub fn restore_locks(self, t: &Thread) {
        let locks = self.0.get(field::STACK_CHUNK_LOCKS) as usize;
        if locks > 0 {
            let restore = |bits: RawRef| {
                // SAFETY: the collector has kept the array current.
                unsafe { Obj::from_bits(t, bits.bits()) }.into_iter().for_each(|it| monitors::restore(t, it))
            };
            self.pop_references(self.reference_count() - locks, restore);
            self.0.set(field::STACK_CHUNK_LOCKS, 0);
        }
    }

    fn first_link(self) -> usize {
        self.0.get(field::STACK_CHUNK_SP) as usize
    }

    /// The index of the link of the oldest frame that [`Chunk::thaw`] takes next.
    #[inline]
    fn last_thawed_link(self) -> usize {
        let (words, first) = (self.words(), self.first_link());
        (0..THAWED_FRAMES).fold(first, |link, _| if link < THAWED_WORDS { link + words[link] as usize } else { link })
    }

    /// The bytes of stack that [`Chunk::thaw`] takes next.
    pub fn next_size(self) -> usize {
        (self.last_thawed_link() + LINK_WORDS) * WORD
    }

    /// Brings the references of an image up to date, and gives the number of those that belong to older frames.
    #[inline]
    fn refresh(self, image: &Image, mut visit: impl FnMut(Frame<'_>)) -> usize {
        let slots = self.reference_slots();
        let mut count = self.reference_count() - self.0.get(field::STACK_CHUNK_LOCKS) as usize;
        for frame in image.frames() {
            visit(frame);
            // SAFETY: the frame is in the image, and a reference there is null if it was when `freeze` left it out.
            frame.for_each_holding(|holding| unsafe {
                if !holding.get().is_null() {
                    count -= 1;
                    holding.set(slots[count].get());
                }
            });
        }
        count
    }

    /// A copy of all frames, which is good until the next safepoint.
    pub fn peek(self) -> Image {
        let image = Image::new(self.words(), self.first_link(), Vec::new());
        self.refresh(&image, |_| ());
        image
    }

    /// Puts the youngest frames on the stack, below the frame at `base`, whose link leads to `enterSpecial`. The call that
    /// they wait for gives `result`, or throws the pending exception if that is `None`.
    pub fn thaw(self, t: &Thread, base: usize, result: Option<u64>) {
        let words = &self.words()[..self.last_thawed_link() + LINK_WORDS];
        let (image, mut has_invalid_code) = (Image::new(words, self.first_link(), t.resumption.take_image()), false);
        let references = self.refresh(&image, |frame| {
            if let Some(frame) = frame.compiled() {
                frame.code.count_frozen_frames(t, -1);
                has_invalid_code |= frame.code.is_invalid();
            }
        });
        if has_invalid_code && crate::execution::constant_fields::ProtocolStep::Continuations.is_enabled() {
            image.frames().mark_invalid();
        }
        self.pop_references(references, drop);
        // The link of the oldest frame that goes also stays, as the start of the others.
        let left = Some(self.word_count() - words.len() + LINK_WORDS).filter(|&left| left > LINK_WORDS);
        self.set_counts(left.unwrap_or(0), 0, references);
        image.resume(t, base, left.map(|_| self.0), result);
    }
}

/// Applies [`crate::execution::frames::Frames::for_each_constant`] to the frames in `chunk`.
///
/// # Safety
/// `chunk` refers to a `StackChunk` that stays where it is, unchanged, during the call.
pub(crate) unsafe fn for_each_frozen_constant(chunk: RawRef, visit: impl FnMut(RawRef)) {
    // SAFETY: the caller's promise.
    if let Some(chunk) = unsafe { Obj::from_bits_unbounded(chunk.bits()) }.map(Chunk).filter(|chunk| chunk.size() > 0) {
        Image::new(chunk.words(), chunk.first_link(), Vec::new()).frames().for_each_constant(visit);
    }
}
