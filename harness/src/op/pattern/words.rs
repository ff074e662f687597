//! What each word should hold. `kernels/soak/pattern.cl` computes the same on the device.

use multiversion::multiversion;
use serde::Deserialize;

/// The words in a row, and the rows in a block.
pub const SIDE: usize = 1024;
pub const BLOCK_BYTES: usize = SIDE * SIDE * size_of::<u32>();

const STEPS: u32 = 16;
const DEPTH: usize = 16;

/// The kernel knows these by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// A different word at each address.
    Random = 0,
    /// One set bit, which moves on from word to word.
    Walking = 1,
    /// One word, repeated for 4 MiB.
    Solid = 2,
    /// The end of a chain of integer shifts and multiplications.
    Integer = 3,
    /// The end of a chain of floating-point products and sums.
    Float = 4,
    /// An element of a product of matrices.
    Product = 5,
    /// Each word's own number, so that a fault in an address line names the word that was reached.
    Address = 6,
    /// Alternating bits, which swap at a distance that changes from block to block.
    Checkerboard = 7,
    /// Every twentieth word differs in all its bits from the words around it.
    Modulo = 8,
}

pub struct Words {
    pub pattern: Pattern,
    pub seed: u64,
    /// The bits to invert in every word.
    pub inversion: u32,
}

impl Words {
    /// Neighbouring seeds must have nothing in common.
    pub fn seed_halves(&self) -> [u32; 2] {
        let mixed = crate::tensor::mix(self.seed, 0);
        [mixed as u32, (mixed >> 32) as u32]
    }

    /// Calls `differs` with the index and the expected value of each wrong word of a block.
    pub fn compare(&self, block: u32, actual: &[u32], mut differs: impl FnMut(usize, u32)) {
        let [low, high] = self.seed_halves();
        let key = scramble(scramble(block ^ low).wrapping_add(high));
        let count = if self.pattern == Pattern::Product { 2 * DEPTH * SIDE } else { 0 };
        let factors: Vec<_> =
            (0..count as u32).map(|at| (scramble(key.wrapping_add(at)) as i32 >> 24) as f32).collect();
        let mut expected = [0; SIDE];
        for (row, actual) in actual.chunks(SIDE).enumerate() {
            fill_row(self, block, key, row, &factors, &mut expected);
            if actual != expected {
                let wrong = (0..SIDE).filter(|&at| actual[at] != expected[at]);
                wrong.for_each(|at| differs(row * SIDE + at, expected[at]));
            }
        }
    }
}

#[inline(always)]
pub fn scramble(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

#[inline(always)]
fn from_one_to_two(bits: u32) -> f32 {
    f32::from_bits(bits & 0x7f_ffff | 0x3f80_0000)
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn fill_row(words: &Words, block: u32, key: u32, row: usize, factors: &[f32], out: &mut [u32; SIDE]) {
    macro_rules! each {
        ($at:pat, $word:pat => $value:expr) => {
            for (at, word) in out.iter_mut().enumerate() {
                let $at = at;
                let $word = *word;
                *word = $value;
            }
        };
    }
    let first = key.wrapping_add((row * SIDE) as u32);
    let index = |at: usize| (row * SIDE + at) as u32;
    match words.pattern {
        Pattern::Address => each!(at, _ => (block << 20 | index(at)) ^ (block >> 12).wrapping_mul(0x9e37_79b9)),
        Pattern::Checkerboard => each!(at, _ => 0x5555_5555 << (index(at) >> (key % 20) & 1)),
        Pattern::Modulo => each!(at, _ => if index(at) % 20 == key % 20 { key } else { !key }),
        Pattern::Walking => each!(at, _ => 1 << (first.wrapping_add(at as u32) & 31)),
        Pattern::Solid => out.fill(key),
        Pattern::Product => out.fill(0),
        _ => each!(at, _ => scramble(first.wrapping_add(at as u32))),
    }
    match words.pattern {
        Pattern::Integer => {
            for step in 0..STEPS {
                each!(_, word => (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(step));
            }
        }
        Pattern::Float => {
            for _ in 0..STEPS {
                each!(_, word => {
                    let x = from_one_to_two(word);
                    let y = from_one_to_two(word >> 9);
                    word.wrapping_mul(129) ^ (from_one_to_two((x * y).to_bits()) + x).to_bits()
                });
            }
        }
        Pattern::Product => {
            for k in 0..DEPTH {
                let a = factors[k * SIDE + row];
                let b = &factors[(DEPTH + k) * SIDE..][..SIDE];
                each!(at, sum => (f32::from_bits(sum) + a * b[at]).to_bits());
            }
        }
        _ => {}
    }
    each!(_, word => word ^ words.inversion);
}
