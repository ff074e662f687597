//! Generated data. Golden digests depend on these bytes, so they never change.

use rayon::prelude::*;

use super::ElementType;

/// Output number `index` of SplitMix64 started at `seed`.
#[inline]
pub fn mix(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Fills `bytes` with the little-endian outputs of [`mix`].
pub fn random_bytes(seed: u64, bytes: &mut [u8]) {
    const BLOCK: usize = 1 << 20;
    let fill = |(number, block): (usize, &mut [u8])| {
        let word = |index: usize| mix(seed, (number * BLOCK / 8 + index) as u64).to_le_bytes();
        let (words, tail) = block.as_chunks_mut::<8>();
        for (index, slot) in words.iter_mut().enumerate() {
            *slot = word(index);
        }
        tail.copy_from_slice(&word(words.len())[..tail.len()]);
    };
    if bytes.len() <= BLOCK {
        fill((0, bytes));
    } else {
        bytes.par_chunks_mut(BLOCK).enumerate().for_each(fill);
    }
}

/// The outputs of [`mix`], one after another. A seed gives the same ones on every machine.
pub struct RandomStream {
    seed: u64,
    drawn: u64,
}

impl RandomStream {
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn word(&mut self) -> u64 {
        self.drawn += 1;
        mix(self.seed, self.drawn)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.word() % limit as u64) as usize
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.below((high - low + 1) as usize) as i32
    }

    /// True this many times in a hundred.
    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// How a random word becomes an element.
#[derive(Clone, Copy, Debug)]
pub enum Random {
    /// Any bit pattern.
    Bits,
    /// Whole numbers from the first to the second, both included.
    Integers(i128, i128),
    /// Uniform from the first up to the second, then rounded to the type.
    Reals(f64, f64),
}

impl Random {
    #[inline]
    pub fn element(self, element: ElementType, word: u64) -> u64 {
        match self {
            Self::Bits => word & element.mask(),
            Self::Integers(low, high) => {
                let value = low + ((u128::from(word) * (high - low + 1) as u128) >> 64) as i128;
                if element.is_float() { element.round(value as f64) } else { element.wrap(value) }
            }
            Self::Reals(low, high) => {
                let unit = (word >> 11) as f64 / (1u64 << 53) as f64;
                element.round(low * (1.0 - unit) + high * unit)
            }
        }
    }
}

/// The values at which arithmetic on a type tends to go wrong.
pub fn special_values(element: ElementType) -> Vec<u64> {
    let all = element.mask();
    let sign = element.sign_bit();
    let Some(format) = element.format() else {
        let half = 1 << (4 * element.size());
        return vec![0, 1, 2, all, all - 1, sign, sign + 1, sign - 1, sign - 2, half, half - 1, all / 3, all / 3 * 2];
    };
    let one = element.round(1.0);
    let least_normal = 1 << element.fraction_bits();
    let tiny = [0, 1, least_normal - 1, least_normal];
    let ordinary = [element.round(0.5), one - 1, one, one + 1, element.round(2.0), element.largest()];
    let magnitudes = tiny.into_iter().chain(ordinary).chain(format.infinity()).chain([format.quiet_nan()]);
    magnitudes.flat_map(|bits| [bits, bits | sign]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_splitmix64() {
        assert_eq!(mix(1_234_567, 0), 6_457_827_717_110_365_317);
        assert_eq!(mix(1_234_567, 4), 16_408_922_859_458_223_821);
    }

    #[test]
    fn bytes_follow_the_stream_across_blocks() {
        let mut bytes = vec![0; (1 << 20) + 11];
        random_bytes(9, &mut bytes);
        let stream = (0..).flat_map(|index| mix(9, index).to_le_bytes());
        assert!(bytes.iter().copied().eq(stream.take(bytes.len())));
    }

    #[test]
    fn ranges_reach_both_ends() {
        let range = Random::Integers(-3, 3);
        assert_eq!(range.element(ElementType::I8, 0), 0xfd);
        assert_eq!(range.element(ElementType::I8, u64::MAX), 3);
        assert_eq!(Random::Reals(-1.0, 1.0).element(ElementType::F32, 3 << 62), 0x3f00_0000);
    }
}
