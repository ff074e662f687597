//! The host reference, by plain loops that share nothing with any implementation.

use rayon::prelude::*;

use super::bound::Bound;
use super::inputs::{Data, Inputs};
use super::problem::Problem;
use crate::tensor::ElementType;

/// The side of the tiles that C is worked out in.
const TILE: usize = 64;

/// An element of C, as the unrounded sum `value + residue`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expected {
    pub value: f64,
    residue: f64,
    /// 0 where the result is exact.
    pub bound: f64,
}

impl Expected {
    pub fn distance(&self, actual: f64) -> f64 {
        ((actual - self.value) - self.residue).abs()
    }
}

/// A sum in twice the precision of f64, and the sum of its terms' magnitudes.
#[derive(Clone, Copy, Default)]
struct Sum {
    high: f64,
    low: f64,
    magnitude: f64,
}

impl Sum {
    /// Enough for whole numbers, and for types narrower than f64.
    #[inline]
    fn add_plain(&mut self, a: f64, b: f64) {
        self.high += a * b;
        self.magnitude += (a * b).abs();
    }

    #[inline]
    fn add_compensated(&mut self, a: f64, b: f64) {
        let term = a * b;
        let before = self.high;
        self.add_plain(a, b);
        let taken = self.high - before;
        self.low += (before - (self.high - taken)) + (term - taken) + a.mul_add(b, -term);
    }
}

/// These `lines` of C, one after another.
pub fn lines(problem: &Problem, inputs: &Inputs, lines: &[usize]) -> Vec<Expected> {
    let width = problem.c.width;
    let bound = (inputs.data == Data::Real).then(|| Bound::of(problem));
    let finish = |sum: Sum, line: usize, position: usize| {
        let (row, column) = problem.c.orient(line, position);
        let old = inputs.c(row, column);
        let mut total = Sum { low: problem.alpha * sum.low, ..Sum::default() };
        total.add_compensated(problem.alpha, sum.high);
        total.add_compensated(problem.beta, old);
        let magnitude = problem.alpha.abs() * sum.magnitude + (problem.beta * old).abs();
        let bound = bound.map_or(0.0, |bound| bound.at(total.high, magnitude));
        Expected { value: total.high, residue: total.low, bound }
    };
    let mut expected = vec![Expected::default(); lines.len() * width];
    expected.par_chunks_mut(TILE * width).zip(lines.par_chunks(TILE)).for_each(|(expected, lines)| {
        let starts: Vec<_> = (0..width).step_by(TILE).collect();
        let tiles: Vec<_> = starts.par_iter().map(|start| tile(problem, inputs, lines, *start)).collect();
        for (at, slot) in expected.iter_mut().enumerate() {
            let index = at / width;
            let position = at % width;
            *slot = finish(tiles[position / TILE][index][position % TILE], lines[index], position);
        }
    });
    expected
}

/// A B for some lines, at the positions from `start`.
fn tile(problem: &Problem, inputs: &Inputs, lines: &[usize], start: usize) -> Vec<Vec<Sum>> {
    let (of_line, of_position) = inputs.factors(problem);
    let width = TILE.min(problem.c.width - start);
    let compensated = problem.element == ElementType::F64 && inputs.data == Data::Real;
    let mut sums = vec![vec![Sum::default(); width]; lines.len()];
    let mut factors = vec![0.0; width];
    for step in 0..problem.k {
        factors.iter_mut().zip(start..).for_each(|(factor, position)| *factor = of_position(position, step));
        for (sums, line) in sums.iter_mut().zip(lines) {
            let a = of_line(*line, step);
            let pairs = sums.iter_mut().zip(&factors);
            match compensated {
                true => pairs.for_each(|(sum, b)| sum.add_compensated(a, *b)),
                false => pairs.for_each(|(sum, b)| sum.add_plain(a, *b)),
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compensated_sum_keeps_what_f64_loses() {
        let mut sum = Sum::default();
        let near_one = 1.0 + 0.5f64.powi(30);
        for (a, b) in [(near_one, near_one), (1.0, 0.5f64.powi(70)), (-1.0, 1.0 + 0.5f64.powi(29))] {
            sum.add_compensated(a, b);
        }
        assert_eq!(sum.high + sum.low, 0.5f64.powi(60) + 0.5f64.powi(70));
    }
}
