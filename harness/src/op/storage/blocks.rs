//! Walks large ranges block by block, on all cores and in little memory.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use sha2::{Digest as _, Sha256};

pub const BLOCK_BYTES: usize = 4 << 20;
/// Each lane holds two blocks.
const MAX_LANES: usize = 32;

pub type BlockDigest = [u8; 32];

/// Calls `visit` with each block's offset and two slices of its length to work in. The answers keep their order.
pub fn walk<T: Send, E: Send>(
    range: Range<usize>,
    visit: impl Fn(usize, &mut [u8], &mut [u8]) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let count = range.len().div_ceil(BLOCK_BYTES);
    let next = AtomicUsize::new(0);
    let lane = |_| {
        let [mut first, mut second] = [(); 2].map(|()| vec![0; range.len().min(BLOCK_BYTES)]);
        let mut answers = Vec::new();
        loop {
            let number = next.fetch_add(1, Relaxed);
            if number >= count {
                return Ok(answers);
            }
            let offset = range.start + number * BLOCK_BYTES;
            let length = BLOCK_BYTES.min(range.end - offset);
            let answer = visit(offset, &mut first[..length], &mut second[..length]);
            answers.push((number, answer.inspect_err(|_| next.store(count, Relaxed))?));
        }
    };
    let lanes = (0..count.min(rayon::current_num_threads()).min(MAX_LANES)).into_par_iter().map(lane);
    let mut answers: Vec<_> = lanes.collect::<Result<Vec<_>, E>>()?.into_iter().flatten().collect();
    answers.sort_by_key(|(number, _)| *number);
    Ok(answers.into_iter().map(|(_, answer)| answer).collect())
}

pub fn digest(block: &[u8]) -> BlockDigest {
    Sha256::digest(block).into()
}

/// The plain SHA-256 of a single block, or else the SHA-256 of the blocks' digests.
pub fn combined(digests: &[BlockDigest]) -> String {
    match digests {
        [only] => hex::encode(only),
        digests => crate::tensor::sha256(digests.as_flattened()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_cover_the_range_in_order() {
        let blocks = walk(3..2 * BLOCK_BYTES + 8, |offset, block, _| Ok::<_, ()>((offset, block.len())));
        assert_eq!(blocks.unwrap(), [(3, BLOCK_BYTES), (BLOCK_BYTES + 3, BLOCK_BYTES), (2 * BLOCK_BYTES + 3, 5)]);
        assert_eq!(combined(&[digest(b"abc")]), crate::tensor::sha256(b"abc"));
    }
}
