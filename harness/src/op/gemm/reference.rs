//! The host reference, by plain loops that share nothing with any implementation.

use rayon::prelude::*;

use super::bound::Bound;
use super::inputs::Inputs;
use super::problem::Problem;
use super::terms::Terms;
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
    pub fn exactly(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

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

pub fn all_lines(problem: &Problem, inputs: &Inputs) -> Vec<Expected> {
    lines(problem, inputs, &Vec::from_iter(0..problem.c.all_lines()))
}

/// These `lines` of C, one after another.
pub fn lines(problem: &Problem, inputs: &Inputs, lines: &[usize]) -> Vec<Expected> {
    let member = |line: &usize| line / problem.c.lines;
    let bands = lines.chunk_by(|one, next| member(one) == member(next)).flat_map(|lines| lines.chunks(TILE));
    let of_band = |lines: &[usize]| {
        let within: Vec<_> = lines.iter().map(|line| line % problem.c.lines).collect();
        band(problem, inputs, &Terms::new(problem, inputs, member(&lines[0])), &within)
    };
    Vec::from_iter(bands).into_par_iter().flat_map_iter(of_band).collect()
}

/// A few lines of one matrix.
fn band(problem: &Problem, inputs: &Inputs, terms: &Terms, lines: &[usize]) -> Vec<Expected> {
    let width = problem.c.width;
    let bound = (!inputs.data.is_whole()).then(|| Bound::of(problem));
    let is_compensated = problem.c.element == ElementType::F64 && bound.is_some();
    let starts = (0..width).into_par_iter().step_by(TILE);
    let tiles: Vec<_> = starts.map(|start| tile(problem, terms, lines, start, is_compensated)).collect();
    let finish = |at: usize| {
        let position = at % width;
        let sum = tiles[position / TILE][at / width][position % TILE];
        let mut total = Sum { low: terms.scale * sum.low, ..Sum::default() };
        total.add_compensated(terms.scale, sum.high);
        total.magnitude = terms.scale.abs() * sum.magnitude;
        terms.of_old(lines[at / width], position).for_each(|[beta, old]| total.add_compensated(beta, old));
        let bound = bound.map_or(0.0, |bound| bound.at(total.high, total.magnitude));
        Expected { value: total.high, residue: total.low, bound }
    };
    (0..lines.len() * width).map(finish).collect()
}

/// A B for some lines, at the positions from `start`.
fn tile(problem: &Problem, terms: &Terms, lines: &[usize], start: usize, is_compensated: bool) -> Vec<Vec<Sum>> {
    let width = TILE.min(problem.c.width - start);
    let mut sums = vec![vec![Sum::default(); width]; lines.len()];
    let mut factors = vec![0.0; width];
    for step in 0..problem.terms() {
        factors.iter_mut().zip(start..).for_each(|(factor, position)| *factor = terms.of_position(position, step));
        for (sums, line) in sums.iter_mut().zip(lines) {
            let a = terms.of_line(*line, step);
            let pairs = sums.iter_mut().zip(&factors);
            match is_compensated {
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
