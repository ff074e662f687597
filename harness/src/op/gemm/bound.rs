//! The forward error bound of a product, for any order of summation, with or without FMA.

use super::problem::Problem;
use crate::device::Arithmetic;
use crate::keys::Mistake;
use crate::math::gamma;
use crate::tensor::ElementType;

/// Covers the reference's own rounding, which is a far smaller fraction of the bound than this.
const SLACK: f64 = 1.0 + 1.0 / (1 << 20) as f64;
const MAX_STEPS: f64 = (1u64 << 36) as f64;
const MAX_ELEMENTS: usize = 1 << 26;

/// Bits in the significand. Every whole number up to 2 to this power is a value of the type.
pub fn precision(element: ElementType) -> u32 {
    if element.is_float() { element.fraction_bits() + 1 } else { element.largest().ilog2() }
}

fn unit_roundoff(element: ElementType) -> f64 {
    0.5f64.powi(precision(element) as i32)
}

fn least_normal(element: ElementType) -> f64 {
    element.to_f64(1 << element.fraction_bits())
}

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// Of |alpha| |A| |B| + |beta| |C|.
    relative: f64,
    underflow: f64,
    /// Of the result, where it is narrower than the sums.
    narrowing: f64,
}

impl Bound {
    pub fn of(problem: &Problem) -> Self {
        let element = problem.c.element;
        let sums = problem.sums();
        let roundings = problem.k as f64 + 2.0;
        let tf32 = problem.arithmetic == Arithmetic::Tf32;
        // Matrix units may truncate where other hardware rounds.
        let unit = unit_roundoff(sums) * if tf32 || problem.a.element.size() <= 2 { 2.0 } else { 1.0 };
        let gamma = gamma(roundings, unit);
        let operands = if tf32 { (1.0 + 0.5f64.powi(10)).powi(2) - 1.0 } else { 0.0 };
        Self {
            relative: gamma + operands * (1.0 + gamma),
            underflow: roundings * problem.alpha[0].abs().max(1.0) * least_normal(sums) + least_normal(element),
            narrowing: if element == sums { 0.0 } else { unit_roundoff(element) },
        }
    }

    /// For an element with this exact value, whose terms' magnitudes add up to `magnitude`.
    pub fn at(&self, value: f64, magnitude: f64) -> f64 {
        let summing = self.relative * magnitude + self.underflow;
        (summing + self.narrowing * (value.abs() + summing)) * SLACK
    }

    /// Refuses real data for a product that the bound could not judge.
    pub fn check(problem: &Problem) -> Result<(), Mistake> {
        let Problem { k, alpha: [alpha, _], beta: [beta, _], c, .. } = *problem;
        let element = c.element;
        // A result grows with the square root of k, and the sum of magnitudes with k.
        let objection = if Self::of(problem).relative * (k as f64).sqrt() > 1.0 {
            format!("at k = {k} the error bound is as large as the results, so it would pass wrong ones")
        } else if problem.steps() > MAX_STEPS || c.dense().length() > MAX_ELEMENTS {
            "real data is checked element by element, which is too slow beyond 4096 cubed".into()
        } else if !element.is_finite(element.round(2.0 * (alpha.abs() * k as f64 + beta.abs()))) {
            format!("with this alpha and beta the result may overflow {element}")
        } else {
            return Ok(());
        };
        Err(Mistake::new("data", objection).help("write data = \"integers\", which is exact at any size"))
    }
}
