//! What a file or a buffer must hold, as a recipe: gigabytes take a few words.

use std::ops::Range;

use crate::tensor::mix;

#[derive(Clone, Copy, Debug)]
enum Fill {
    Byte(u8),
    /// The bytes of `random_bytes(seed)` from `start` on.
    Random {
        seed: u64,
        start: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Content {
    /// Lengths and fills, end to end.
    runs: Vec<(usize, Fill)>,
}

impl Content {
    pub fn random(seed: u64, length: usize) -> Self {
        Self { runs: vec![(length, Fill::Random { seed, start: 0 })] }
    }

    pub fn repeated(byte: u8, length: usize) -> Self {
        Self { runs: vec![(length, Fill::Byte(byte))] }
    }

    pub fn size(&self) -> usize {
        self.runs.iter().map(|(length, _)| length).sum()
    }

    /// As much of `range` as exists.
    pub fn part(&self, range: Range<usize>) -> Self {
        let mut runs = Vec::new();
        let mut at = 0;
        for &(length, mut fill) in &self.runs {
            let from = range.start.max(at);
            let to = range.end.min(at + length);
            if from < to {
                if let Fill::Random { start, .. } = &mut fill {
                    *start += from - at;
                }
                runs.push((to - from, fill));
            }
            at += length;
        }
        Self { runs }
    }

    /// As a file does, it grows if need be, with zeros in any gap.
    pub fn overwrite(&mut self, offset: usize, with: &Self) {
        if with.size() > 0 {
            let gap = Self::repeated(0, offset.saturating_sub(self.size()));
            let parts = [self.part(0..offset), gap, with.clone(), self.part(offset + with.size()..usize::MAX)];
            self.runs = parts.into_iter().flat_map(|part| part.runs).collect();
        }
    }

    /// Fills `bytes` with what lies at `offset`, as far as that exists.
    pub fn generate(&self, offset: usize, mut bytes: &mut [u8]) {
        for (length, fill) in self.part(offset..offset + bytes.len()).runs {
            let (run, rest) = bytes.split_at_mut(length);
            match fill {
                Fill::Byte(byte) => run.fill(byte),
                Fill::Random { seed, start } => random_from(seed, start, run),
            }
            bytes = rest;
        }
    }
}

fn random_from(seed: u64, start: usize, bytes: &mut [u8]) {
    let word = |index: usize| mix(seed, index as u64).to_le_bytes();
    let (head, body) = bytes.split_at_mut((start.next_multiple_of(8) - start).min(bytes.len()));
    head.copy_from_slice(&word(start / 8)[start % 8..][..head.len()]);
    let first = start.div_ceil(8);
    let (words, tail) = body.as_chunks_mut::<8>();
    for (index, slot) in words.iter_mut().enumerate() {
        *slot = word(first + index);
    }
    tail.copy_from_slice(&word(first + words.len())[..tail.len()]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::seeded())]

            #[test]
            fn the_recipe_follows_plain_bytes(writes in prop::collection::vec((0..99usize, 0..40usize, 1..40usize), 1..8)) {
    let mut content = Content::default();
    let mut plain = Vec::new();
                for (seed, (offset, start, length)) in (0..).zip(writes) {
                    let mut source = [0; 80];
                    crate::tensor::random_bytes(seed, &mut source);
                    content.overwrite(offset, &Content::random(seed, 80).part(start..start + length));
                    plain.resize(plain.len().max(offset + length), 0);
                    plain[offset..][..length].copy_from_slice(&source[start..][..length]);
                }
                let mut bytes = vec![0xff; content.size() - 1];
                content.generate(1, &mut bytes);
                prop_assert_eq!(&bytes[..], &plain[1..]);
            }
        }
}
