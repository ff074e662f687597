//! Each number of C as a sum of real products, by its line and its position there.
//!
//! A complex product becomes a real one with twice the terms, so no check needs complex arithmetic of its own.

use super::inputs::Inputs;
use super::problem::Problem;
use super::storage::Place;

/// One product of a batch: `scale` times the sum over steps of `of_line` times `of_position`, plus `of_old`.
pub struct Terms<'a> {
    problem: &'a Problem,
    /// The real parts and the imaginary ones.
    parts: [Inputs; 2],
    /// Alpha, unless it is complex. Then it is in `of_position`, which is exact for whole numbers.
    pub scale: f64,
}

/// What part number `from` of a complex number is multiplied by, on its way into part `to` of its product with this.
#[inline]
fn coefficient([real, imaginary]: [f64; 2], from: usize, to: usize) -> f64 {
    [[real, imaginary], [-imaginary, real]][from][to]
}

impl<'a> Terms<'a> {
    pub fn new(problem: &'a Problem, inputs: &Inputs, member: usize) -> Self {
        Self { problem, parts: inputs.parts(member), scale: if problem.is_complex() { 1.0 } else { problem.alpha[0] } }
    }

    /// An element of A, or else of B.
    #[inline]
    fn factor(&self, is_a: bool, part: usize, at: usize, step: usize) -> f64 {
        if is_a { self.parts[part].a(at, step) } else { self.parts[part].b(step, at) }
    }

    #[inline]
    pub fn of_line(&self, line: usize, step: usize) -> f64 {
        let (step, part) = self.problem.c.split(step);
        self.factor(!self.problem.column_major(), part, line, step)
    }

    #[inline]
    pub fn of_position(&self, position: usize, step: usize) -> f64 {
        let Problem { alpha, c, .. } = self.problem;
        if !c.is_complex {
            return self.factor(c.by_columns, 0, position, step);
        }
        let (position, to) = c.split(position);
        let (step, from) = c.split(step);
        let [real, imaginary] = [0, 1].map(|part| self.factor(c.by_columns, part, position, step));
        let scaled = [0, 1].map(|part| real * coefficient(*alpha, 0, part) + imaginary * coefficient(*alpha, 1, part));
        coefficient(scaled, from, to)
    }

    /// The pairs of factors that make up beta C.
    pub fn of_old(&self, line: usize, position: usize) -> impl Iterator<Item = [f64; 2]> {
        let Place { row, column, part } = self.problem.c.place(line, position);
        let pair = move |from: usize| [coefficient(self.problem.beta, from, part), self.parts[from].c(row, column)];
        (0..=usize::from(self.problem.is_complex())).map(pair)
    }

    /// For a message: `2 * (3 * -1 + ... + 5 * 4) + 1 * 7`.
    pub fn written_out(&self, line: usize, position: usize) -> String {
        let Problem { k, alpha, beta, c, .. } = *self.problem;
        let Place { row, column, .. } = c.place(line, position);
        let number = |value: f64| if value.fract() == 0.0 { value.to_string() } else { format!("{value:.4}") };
        let show = |parts: [f64; 2]| {
            if c.is_complex { format!("({}{:+}i)", parts[0], parts[1]) } else { number(parts[0]) }
        };
        let term = |step| {
            format!(
                "{} * {}",
                show(self.parts.map(|it| it.a(row, step))),
                show(self.parts.map(|it| it.b(step, column)))
            )
        };
        let terms = if k <= 3 { (0..k).map(term).collect() } else { vec![term(0), "...".into(), term(k - 1)] };
        let mut sum = format!("{} * ({})", show(alpha), terms.join(" + "));
        if self.problem.reads_c() {
            sum += &format!(" + {} * {}", show(beta), show(self.parts.map(|it| it.c(row, column))));
        }
        sum
    }
}
