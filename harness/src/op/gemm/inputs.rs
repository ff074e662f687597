//! The elements of A, B and C, each a function of its place, so that no check needs a copy of them.

use serde::Deserialize;

use super::bound::precision;
use super::problem::Problem;
use crate::device::Arithmetic;
use crate::keys::Mistake;
use crate::tensor::{ElementType, mix, power_of_two};

const LARGEST_INTEGER: u64 = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", schemars(rename = "GemmData"))]
pub enum Data {
    /// Small whole numbers, whose product is exact in any order.
    #[default]
    Integers,
    /// The same, with large terms that cancel only in the full precision.
    Wide,
    /// Every element is 1.
    Ones,
    /// Magnitudes from 1/8 to 1, judged by the forward error bound.
    Real,
    /// Values of many sizes, judged bit for bit by the model of the tensor cores. Only for cuBLASLt.
    Modelled,
}

impl Data {
    pub fn is_whole(self) -> bool {
        !matches!(self, Self::Real | Self::Modelled)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub data: Data,
    seed: u64,
    /// Of A, B and C.
    elements: [ElementType; 3],
    k: usize,
    /// Of a small integer.
    largest: u64,
    /// Where sums would grow too large, A is zero but at its ends and at every `stride`th step.
    pub stride: usize,
    /// Bits in a wide operand, and the power of two that it is multiplied by.
    wide: (u32, f64),
}

/// The terms at each end of a sum that are never zero. `Wide` data has its large ones there.
const ENDS: usize = 2;

impl Inputs {
    /// Whole numbers are as large as they can be with every partial sum exact, in any order.
    pub fn new(problem: &Problem, data: Data, seed: u64) -> Result<Self, Mistake> {
        let &Problem { arithmetic, k, alpha, beta, a, b, c, .. } = problem;
        let elements = [a.element, b.element, c.element];
        let mut inputs = Self { data, seed, elements, k, largest: 1, stride: 1, wide: (0, 1.0) };
        if !data.is_whole() {
            return Ok(inputs);
        }
        let scalars =
            [("alpha", alpha[0]), ("beta", beta[0]), ("alpha_imaginary", alpha[1]), ("beta_imaginary", beta[1])];
        if let Some((key, _)) = scalars.iter().find(|(_, value)| value.fract() != 0.0) {
            return Err(Mistake::new(*key, format!("with whole numbers as data, {key} must be one too"))
                .help("or write data = \"real\""));
        }
        let [alpha, beta] = [alpha, beta].map(|[real, imaginary]| real.abs() + imaginary.abs());
        // Gauss's way to multiply complex numbers passes through (a + b) (c + d) - a c - b d.
        let scale = alpha.max(1.0) * if problem.is_complex() { 6.0 } else { 1.0 };
        let sum_bits = precision(problem.sums());
        let operand_bits = precision(a.element).min(precision(b.element));
        let room = 2f64.powi(precision(c.element).min(sum_bits - u32::from(data == Data::Wide)) as i32);
        let fits = |terms: usize, largest: f64| (scale * terms as f64 * largest + beta) * largest <= room;
        let inexact = || {
            let message =
                format!("with k = {k}, this alpha and this beta, {} cannot hold the result exactly", c.element);
            Mistake::new("data", message).help("make them smaller, or choose other data")
        };
        let largest = if a.element.is_float() { LARGEST_INTEGER.min(1 << operand_bits) } else { a.element.largest() };
        match (1..=largest).rfind(|largest| fits(k, *largest as f64)) {
            Some(largest) => inputs.largest = largest,
            None if data == Data::Ones || !fits(2 * ENDS + 1, 1.0) => return Err(inexact()),
            None => inputs.stride = k.div_ceil(((room - beta) / scale) as usize - 2 * ENDS),
        }
        if data == Data::Wide {
            if k <= 2 * ENDS {
                return Err(Mistake::new("data", format!("wide data needs a k above {}", 2 * ENDS)));
            }
            // The four large terms together take the half of the accumulator's range that is left.
            let term_bits = (sum_bits - 3).checked_sub(scale.log2().ceil() as u32).filter(|bits| *bits > 1);
            let term_bits = term_bits.ok_or_else(inexact)?;
            let bits = term_bits.min(if arithmetic == Arithmetic::Tf32 { 11 } else { operand_bits });
            inputs.wide = (bits, 2f64.powi((term_bits - bits) as i32));
        }
        Ok(inputs)
    }

    pub fn reseeded(&self, more: u64) -> Self {
        Self { seed: self.seed.wrapping_add(more), ..*self }
    }

    /// The real and the imaginary parts of one product in a batch.
    pub fn parts(&self, member: usize) -> [Self; 2] {
        // The tests of a soak have neighbouring seeds, so these keep far from those.
        [0, 1].map(|part| self.reseeded((2 * member as u64 + part).wrapping_mul(0x2545_f491_4f6c_dd1d)))
    }

    #[inline]
    pub fn a(&self, row: usize, step: usize) -> f64 {
        let inner = step >= ENDS && step + ENDS < self.k;
        if self.stride > 1 && inner && !(row + step).is_multiple_of(self.stride) {
            return 0.0;
        }
        self.operand(0, row, step)
    }

    #[inline]
    pub fn b(&self, step: usize, column: usize) -> f64 {
        self.operand(1, column, step)
    }

    #[inline]
    pub fn c(&self, row: usize, column: usize) -> f64 {
        self.ordinary(2, row, column)
    }

    #[inline]
    fn word(&self, matrix: u64, first: usize, second: usize) -> u64 {
        mix(self.seed, matrix << 62 | (first as u64) << 31 | second as u64)
    }

    #[inline]
    fn operand(&self, matrix: u64, line: usize, step: usize) -> f64 {
        let depth = step.min(self.k - 1 - step);
        if self.data != Data::Wide || depth >= ENDS {
            return self.ordinary(matrix, line, step);
        }
        // The outermost pair of terms is wide in A, and the next in B. A pair sums to 1, -1 or 0.
        let word = self.word(matrix, line, depth);
        let (bits, scale) = self.wide;
        let wide = (word >> (64 - bits) | 1 << (bits - 1) | 1) as f64;
        match (depth as u64 == matrix, step == depth) {
            (true, true) => wide,
            (true, false) => f64::from(u8::from(scale == 1.0)) - wide,
            (false, _) => signed(word, scale),
        }
    }

    /// Never zero, so that every term counts.
    #[inline]
    fn ordinary(&self, matrix: u64, first: usize, second: usize) -> f64 {
        let word = self.word(matrix, first, second);
        match self.data {
            Data::Ones => 1.0,
            Data::Integers | Data::Wide => signed(word, (1 + (((word >> 32) * self.largest) >> 32)) as i64 as f64),
            Data::Real | Data::Modelled => {
                let element = self.elements[matrix as usize];
                let magnitude = 0.125 + 0.875 * (word >> 11) as f64 / (1u64 << 53) as f64;
                // Narrow values of one size add up exactly, and then every order of adding would look like the model's.
                let binades = if element.is_fp8() { 4 } else { 11 };
                let shift = if self.data == Data::Modelled { (word >> 1) % binades } else { 0 };
                element.to_f64(element.round(signed(word, magnitude * power_of_two(-(shift as i32)))))
            }
        }
    }
}

#[inline]
fn signed(word: u64, magnitude: f64) -> f64 {
    f64::from_bits(magnitude.to_bits() | word << 63)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::op::gemm::keys::example;
    use crate::op::gemm::terms::Terms;

    const KINDS: [&str; 11] = [
        "'f16'",
        "'f16'\narithmetic='f16'",
        "'f16'\ntype_c='f32'",
        "'bf16'",
        "'f32'",
        "'f32'\narithmetic='tf32'",
        "'f32'\ncomplex=true\nalpha_imaginary=-3\nbeta_imaginary=2",
        "'f64'",
        "'e4m3'",
        "'e4m3'\ntype_b='e5m2'\ntype_c='bf16'",
        "'i8'",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whole_numbers_are_exact_in_any_order(
            kind in prop::sample::select(&KINDS),
            data in prop::sample::select(&["integers", "wide"]),
            k in 5usize..3000, alpha in -9..9, beta in -9..9, row in 0usize..50, column in 0usize..50,
        ) {
            prop_assume!(kind != "'i8'" || data != "wide");
            let (problem, inputs) = example(&format!("type={kind}\ndata='{data}'\nshape=[50,50,{k}]\nalpha={alpha}\nbeta={beta}"));
            let holds = |element: ElementType, value: f64| element.to_f64(element.round(value)) == value;
            prop_assert!((0..k).all(|step| holds(problem.a.element, inputs.a(row, step))));
            prop_assert!((0..k).all(|step| holds(problem.b.element, inputs.b(step, column))));
            let terms = Terms::new(&problem, &inputs, 0);
            let product = |step| terms.scale * terms.of_line(row, step) * terms.of_position(column, step);
            let all = || (0..problem.terms()).map(product).chain(terms.of_old(row, column).map(|[beta, c]| beta * c));
            prop_assert!(all().map(f64::abs).sum::<f64>() <= 2f64.powi(precision(problem.sums()) as i32));
            prop_assert!(holds(problem.c.element, all().sum()));
        }
    }
}
