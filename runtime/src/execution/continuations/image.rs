//! Frames on their way from a chunk to a stack.
//!
//! Invariant: the frames are linked where they lie, and the last link is null.

use super::span::{LINK_WORDS, WORD};
use crate::execution::frames::Frames;
use crate::model::object::Obj;
use crate::model::stubs;
use crate::model::thread::Thread;

pub struct Image {
    words: Vec<u64>,
    /// The index of the link of the frame that the youngest one called.
    first_link: usize,
}

impl Image {
    /// Copies words of a chunk, which end with a link, to `buffer`. The references among them are stale.
    pub(super) fn new(stored: &[u64], first_link: usize, mut buffer: Vec<u64>) -> Image {
        buffer.clear();
        buffer.extend_from_slice(stored);
        let (start, last, mut link) = (buffer.as_mut_ptr() as usize, stored.len() - LINK_WORDS, first_link);
        while link < last {
            let next = link + stored[link] as usize;
            buffer[link] = (start + next * WORD) as u64;
            link = next;
        }
        buffer[last] = 0;
        Image { words: buffer, first_link }
    }

    pub fn frames(&self) -> Frames<'_> {
        // SAFETY: the words are a chain of frames that ends in a null link, and their code is kept for them.
        unsafe { Frames::above(self.words.as_ptr() as usize + self.first_link * WORD) }
    }

    /// Makes the frames replace the entry in progress. If `chunk` has older ones, they return to a frame at `base` that
    /// stands for those.
    pub(super) fn resume(self, t: &Thread, base: usize, chunk: Option<Obj<'_>>, result: Option<u64>) {
        let (Image { mut words, first_link }, stubs) = (self, stubs::get());
        let (here, last) = (words.as_ptr() as u64, words.len() - LINK_WORDS);
        if let Some(chunk) = chunk {
            words[last..].copy_from_slice(&[base as u64, stubs.thaw.into()]);
            words.push(chunk.bits().into());
        } else {
            // The link at `base` stays in place, and becomes that of the oldest frame.
            words.truncate(last);
        }
        let (start, mut link) = (base - words.len() * WORD, first_link);
        while link < last {
            let offset = (words[link] - here) as usize;
            words[link] = (start + offset) as u64;
            link = offset / WORD;
        }
        let address = match result {
            None => stubs.throw_from_entry,
            // Only the stub that compiled code calls has words below its link.
            Some(_) if first_link > 0 => stubs.return_from_entry,
            Some(_) => stubs.return_from_call,
        };
        t.resumption.set(address, start + first_link * WORD, start, result.unwrap_or(0));
        t.resumption.set_image(words);
    }
}
