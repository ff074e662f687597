//! One launch's inputs, and the host's reference for its results.

use rayon::prelude::*;

use super::work::{Shape, Work};
use crate::math::mma::{Factor, Operand, Rule};
use crate::tensor::{ElementType, Random, Tensor, mix};

/// The ways in which a kernel combines one set of inputs. It goes through them in turn, and that is a pass.
pub const VARIANTS: usize = 4;

pub struct Batch {
    pub work: Work,
    pub seed: u64,
    /// A by slice, row and step, and B by slice, column and step.
    operands: [Tensor; 2],
    /// By variant, work-item of the team, and word.
    words: Vec<u32>,
    /// By variant and work-item of the team.
    pub digests: Vec<u32>,
}

impl Batch {
    /// `rule` is that of [`Work::rule`].
    pub fn new(work: Work, rule: Option<Rule>, seed: u64) -> Self {
        let Shape { team, rows, columns, slices, depth, .. } = work.shape();
        let [a, b, sum] = work.types();
        let operand = |number, element: ElementType, shape: [usize; 3]| {
            let values = match work {
                _ if !element.is_float() => Random::Bits,
                // No sum of these needs more bits than half precision has.
                Work::Tensor(_) if rule.is_none() => Random::Integers(-2, 2),
                _ => Random::Reals(-2.0, 2.0),
            };
            let seed = mix(seed, number);
            Tensor::from_fn(element, &shape, |at| values.element(element, mix(seed, at as u64)))
        };
        let operands = match work {
            Work::Exchange => [operand(0, a, [1, rows, columns]), operand(1, b, [0; 3])],
            _ => [operand(0, a, [slices, rows, depth]), operand(1, b, [slices, columns, depth])],
        };
        let mut batch = Self { work, seed, operands, words: Vec::new(), digests: Vec::new() };

        let rule = rule.unwrap_or(Rule::Fused);
        let decode = |tensor: &Tensor| -> Vec<_> {
            let count = if matches!(work, Work::Tensor(_)) { tensor.len() } else { 0 };
            (0..count).map(|at| rule.factor(Operand(tensor.element), tensor.bits(at))).collect()
        };
        let factors = batch.operands.each_ref().map(decode);
        let results = work.shape().results();
        let result = |at: usize| batch.result(rule, &factors, at / results / team, at / results % team, at % results);
        let all: Vec<_> = (0..VARIANTS * team * results).into_par_iter().map(result).collect();
        batch.words = bytemuck::pod_collect_to_vec(&Tensor::from_fn(sum, &[all.len()], |at| all[at]).bytes);
        batch.digests = batch.words.chunks(work.words()).map(digest).collect();
        batch
    }

    fn result(&self, rule: Rule, factors: &[Vec<Factor>; 2], variant: usize, item: usize, index: usize) -> u64 {
        let Shape { team, columns, slices, depth, .. } = self.work.shape();
        let [a, b] = &self.operands;
        let starts = self.starts(variant, item, index);
        match self.work {
            Work::Exchange => {
                let first_holder = (item + slices * (index / 4 * 2 + 33)) % team;
                let word = a.bits((index + variant / 2) % columns * team + first_holder);
                if variant.is_multiple_of(2) { word } else { word ^ a.element.mask() }
            }
            Work::Product(element) => {
                starts.fold(0, |sum, (of_a, of_b)| multiply_add(element, a.bits(of_a), b.bits(of_b), sum))
            }
            Work::Tensor(form) => starts.fold(0, |sum, (of_a, of_b)| {
                rule.dot(form.sum, &factors[0][of_a..][..depth], &factors[1][of_b..][..depth], sum)
            }),
        }
    }

    /// For each step in the chain of a result, where its factors start in A and in B.
    fn starts(&self, variant: usize, item: usize, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let Shape { rows, columns, slices, depth, .. } = self.work.shape();
        let (row, column) = self.work.place(item, index);
        (0..slices)
            .map(move |slice| (((slice + variant) % slices * rows + row) * depth, (slice * columns + column) * depth))
    }

    /// The row of A and the column of B behind a result, as bits. Empty for work that multiplies nothing.
    pub fn factors_of(&self, variant: usize, item: usize, index: usize) -> [Vec<u64>; 2] {
        let depth = if self.work == Work::Exchange { 0 } else { self.work.shape().depth };
        let [a, b] = &self.operands;
        let steps = self.starts(variant, item, index).flat_map(|(a, b)| (a..a + depth).zip(b..));
        let factors: (Vec<_>, Vec<_>) = steps.map(|(of_a, of_b)| (a.bits(of_a), b.bits(of_b))).unzip();
        factors.into()
    }

    pub fn inputs(&self) -> Vec<u8> {
        [&self.operands[0].bytes[..], &self.operands[1].bytes].concat()
    }

    pub fn words(&self, variant: usize, item: usize) -> &[u32] {
        &self.words[(variant * self.work.shape().team + item) * self.work.words()..][..self.work.words()]
    }

    /// For each work-item of a team, the sum of its digests.
    pub fn receipts(&self, passes: u32) -> Vec<u32> {
        let team = self.work.shape().team;
        let sum = |item| self.digests.iter().skip(item).step_by(team).copied().fold(0, u32::wrapping_add);
        (0..team).map(|item| sum(item).wrapping_mul(passes)).collect()
    }
}

fn multiply_add(element: ElementType, a: u64, b: u64, c: u64) -> u64 {
    let [x, y, z] = [a, b, c].map(|bits| element.to_f64(bits));
    match element {
        ElementType::F32 => (x as f32).mul_add(y as f32, z as f32).to_bits().into(),
        ElementType::F64 => x.mul_add(y, z).to_bits(),
        _ => a.wrapping_mul(b).wrapping_add(c) & element.mask(),
    }
}

/// As kernels/soak/stress.cl computes it.
fn digest(words: &[u32]) -> u32 {
    words.iter().fold(0, |digest: u32, word| digest.wrapping_mul(0x9e37_79b1).wrapping_add(*word).rotate_left(13))
}
