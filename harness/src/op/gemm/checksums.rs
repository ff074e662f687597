//! Freivalds' check of a product of whole numbers, in quadratic time and exact arithmetic.
//!
//! Each line of C, times a vector of random 64-bit weights, must equal what A, B and the weights give,
//! modulo 2^128. An error is below 2^64, so of all the values of a wrong element's weight at most one
//! hides it: a wrong line is missed with probability 2^-64. The weights are new in every test.

use std::hash::{BuildHasher, RandomState};
use std::num::Wrapping;

use rayon::prelude::*;

use super::inputs::Inputs;
use super::problem::Problem;
use super::terms::Terms;

type Sum = Wrapping<i128>;

#[inline]
fn whole(value: f64) -> Sum {
    Wrapping((value as i64).into())
}

pub struct Checksums {
    weights: Vec<Sum>,
    /// For each line.
    expected: Vec<Sum>,
}

impl Checksums {
    pub fn new(problem: &Problem, inputs: &Inputs) -> Self {
        let random = RandomState::new();
        let weights: Vec<Sum> = (0..problem.c.width).map(|at| Wrapping(random.hash_one(at).into())).collect();
        let of_member = |member: usize| {
            let terms = Terms::new(problem, inputs, member);
            let steps = (0..problem.terms()).into_par_iter();
            let folded: Vec<_> =
                steps.map(|step| dot(&weights, |position| terms.of_position(position, step))).collect();
            let checksum = |line: usize| {
                let old = |position| terms.of_old(line, position).map(|[beta, c]| beta * c).sum();
                let kept = if problem.reads_c() { dot(&weights, old) } else { Wrapping(0) };
                whole(terms.scale) * dot(&folded, |step| terms.of_line(line, step)) + kept
            };
            (0..problem.c.lines).into_par_iter().map(checksum).collect::<Vec<_>>()
        };
        Self { expected: (0..problem.c.count).into_par_iter().flat_map_iter(of_member).collect(), weights }
    }

    /// The lines of a dense C that are certain to be wrong.
    pub fn wrong_lines(&self, problem: &Problem, bytes: &[u8]) -> Vec<usize> {
        let element = problem.c.element;
        let either_zero = problem.zero_has_either_sign();
        let is_wrong = |line: &usize| {
            let bytes = &bytes[line * problem.c.width * element.size()..];
            let mut sum = Wrapping(0);
            for (position, weight) in self.weights.iter().enumerate() {
                let value = element.to_f64(element.load(bytes, position));
                // Fractions, NaN, infinity and minus zero do not survive the trip through an integer.
                if (value as i64 as f64).to_bits() != value.to_bits() && !(either_zero && value == 0.0) {
                    return true;
                }
                sum += whole(value) * weight;
            }
            sum != self.expected[*line]
        };
        (0..problem.c.all_lines()).into_par_iter().filter(is_wrong).collect()
    }
}

#[inline]
fn dot(weights: &[Sum], value: impl Fn(usize) -> f64) -> Sum {
    weights.iter().enumerate().map(|(at, weight)| whole(value(at)) * weight).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::op::gemm::keys::example;
    use crate::op::gemm::reference;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_flipped_bit_is_traced_to_its_line(
            m in 1usize..9, n in 1usize..70, k in 5usize..9, beta in -1..2, place: prop::sample::Index, bit in 0usize..64,
            layout in prop::sample::select(&["row", "column"]), batch in 1..4, complex: bool,
        ) {
            let (problem, inputs) = example(&format!(
                "type='f64'\ndata='wide'\nshape=[{m},{n},{k}]\nalpha=3\nbeta={beta}\nlayout='{layout}'\nbatch={batch}\ncomplex={complex}"
            ));
            let expected = reference::all_lines(&problem, &inputs);
            let mut bytes: Vec<_> = expected.iter().flat_map(|element| element.value.to_le_bytes()).collect();
            let checksums = Checksums::new(&problem, &inputs);
            let wrong = place.index(expected.len());
            prop_assume!(!(complex && bit == 63 && expected[wrong].value == 0.0), "such a zero may have either sign");
            prop_assert!(checksums.wrong_lines(&problem, &bytes).is_empty());
            bytes[wrong * 8 + bit / 8] ^= 1 << (bit % 8);
            prop_assert_eq!(checksums.wrong_lines(&problem, &bytes), [wrong / problem.c.width]);
        }
    }
}
