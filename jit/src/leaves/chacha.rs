//! The key stream of ChaCha20 (RFC 8439). The JDK takes any number of blocks up to sixteen from one call.

use chacha20::cipher::{self, KeyIvInit, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, R20};

use super::{Array, Attempt};

const BLOCK: usize = 64;
/// The bytes of one call. The crate computes four blocks in about the time of one, and a short message would waste more.
const STREAM_BYTES: usize = 4 * BLOCK;
/// The word of a state that counts the blocks.
const COUNTER: usize = 12;

/// Writes the next blocks to `stream`, and returns their size in bytes.
pub(super) extern "C" fn key_stream(state: Array<u32>, stream: Array<u8>) -> Attempt {
    Attempt::of(|| {
        let (state, stream) = state.beside(0, 16, stream, 0, STREAM_BYTES as i32)?;
        write_blocks(state.try_into().ok()?, stream).map(|()| STREAM_BYTES as i32)
    })
}

/// Returns `None` if the counter would overflow, which the crate does not allow.
fn write_blocks(state: [u32; 16], stream: &mut [u8]) -> Option<()> {
    state[COUNTER].checked_add((stream.len() / BLOCK) as u32)?;
    let bytes = state.map(u32::to_le_bytes);
    let (key, nonce) = (bytes[4..COUNTER].as_flattened(), bytes[COUNTER + 1..].as_flattened());
    let mut core = ChaChaCore::<R20, Ietf>::new_from_slices(key, nonce).ok()?;
    core.set_block_pos(state[COUNTER]);
    core.write_keystream_blocks(cipher::Array::slice_as_chunks_mut(stream).0);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_block_matches_rfc_8439() {
        let mut state = [
            0x6170_7865,
            0x3320_646e,
            0x7962_2d32,
            0x6b20_6574,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            1,
            0x0900_0000,
            0x4a00_0000,
            0,
        ];
        (0..).zip(&mut state[4..COUNTER]).for_each(|(index, word)| *word = 0x0302_0100 + 0x0404_0404 * index);
        let mut stream = [0; STREAM_BYTES];
        write_blocks(state, &mut stream).unwrap();
        assert_eq!(stream[..8], [0x10, 0xf1, 0xe7, 0xe4, 0xd1, 0x3b, 0x59, 0x15]);
    }
}
