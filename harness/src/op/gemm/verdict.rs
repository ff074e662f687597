//! Judges each round's C, and explains the first that is wrong.

use std::fmt::Write as _;

use super::checksums::Checksums;
use super::inputs::{Data, Inputs};
use super::problem::Problem;
use super::reference;
use super::reference::Expected;
use crate::attempt::compare::SHOWN;
use crate::attempt::picture::Element;
use crate::attempt::{Attempt, Fault, picture};
use crate::tensor::Tensor;
use crate::text::count;

/// Exact products of more multiply-adds than this are checked by checksums.
const MOST_STEPS_BY_ELEMENT: f64 = (1 << 24) as f64;
/// The multiply-adds that may go into finding the wrong elements in wrong lines.
const MOST_STEPS_TO_LOCATE: usize = 1 << 27;

enum Oracle {
    Elements(Vec<Expected>),
    Checksums(Checksums),
}

pub struct Verdict<'a> {
    problem: &'a Problem,
    inputs: &'a Inputs,
    oracle: Oracle,
    /// Of each round, where the product is small.
    digests: Vec<String>,
    rounds: usize,
    wrong_rounds: usize,
    failure: Option<String>,
}

impl<'a> Verdict<'a> {
    pub fn new(problem: &'a Problem, inputs: &'a Inputs, attempt: &mut Attempt) -> Self {
        if inputs.stride > 1 {
            attempt.note(format!("to keep sums exact, all but one in {} of A's elements are zero", inputs.stride));
        }
        let oracle = if inputs.data == Data::Real || problem.steps() <= MOST_STEPS_BY_ELEMENT {
            Oracle::Elements(reference::lines(problem, inputs, &Vec::from_iter(0..problem.c.lines)))
        } else {
            attempt.note("checked by exact checksums, which miss a wrong result with probability 2^-64");
            Oracle::Checksums(Checksums::new(problem, inputs))
        };
        Self { problem, inputs, oracle, digests: Vec::new(), rounds: 0, wrong_rounds: 0, failure: None }
    }

    /// Whether this round is right. `before` and `after` are C's buffer.
    pub fn observe(&mut self, attempt: &mut Attempt, before: &[u8], after: &[u8]) -> bool {
        let c = &self.problem.c;
        let wrong = match &self.oracle {
            Oracle::Checksums(checksums) => checksums.wrong_lines(self.problem, after),
            Oracle::Elements(expected) => {
                let bytes = (0..c.lines).map(|line| c.line(after, line)).collect::<Vec<_>>().concat();
                let dense = Tensor { element: c.element, shape: vec![c.lines, c.width], bytes };
                let mut wrong = Vec::new();
                let mut worst = 0f64;
                for (at, expected) in expected.iter().enumerate() {
                    match self.judge(expected, dense.bits(at)) {
                        Some(used) => worst = worst.max(used),
                        None => wrong.push(at / c.width),
                    }
                }
                if self.inputs.data == Data::Real {
                    attempt.record_error(worst);
                }
                self.digests.push(dense.digest());
                wrong.dedup();
                wrong
            }
        };
        self.rounds += 1;
        self.wrong_rounds += usize::from(!wrong.is_empty());
        if !wrong.is_empty() && self.failure.is_none() {
            self.failure = Some(self.explain(attempt, &wrong, before, after));
        }
        wrong.is_empty()
    }

    pub fn conclude(mut self, attempt: &mut Attempt) -> Result<(), Fault> {
        self.digests.dedup();
        if let ([digest], 0) = (&self.digests[..], attempt.seed) {
            attempt.record_digest("c", digest.clone());
        }
        match self.failure {
            None => Ok(()),
            Some(failure) if self.rounds == 1 => Err(Fault::Wrong(failure)),
            Some(failure) => {
                Err(Fault::Wrong(format!("{failure}\nwrong in {} of {} rounds", self.wrong_rounds, self.rounds)))
            }
        }
    }

    /// The error as a fraction of the bound, or `None` if it is not allowed.
    fn judge(&self, expected: &Expected, bits: u64) -> Option<f64> {
        let element = self.problem.element;
        let actual = self.problem.element.to_f64(bits);
        if self.inputs.data == Data::Real {
            return Some(expected.distance(actual) / expected.bound).filter(|used| *used <= 1.0);
        }
        let same_value = actual == expected.value && self.problem.zero_has_either_sign();
        (same_value || bits == element.round(expected.value)).then_some(0.0)
    }

    fn explain(&self, attempt: &mut Attempt, wrong_lines: &[usize], before: &[u8], after: &[u8]) -> String {
        let Problem { element, k, c, .. } = self.problem;
        let affordable = if attempt.brief { 1 } else { (MOST_STEPS_TO_LOCATE / (c.width * k)).max(1) };
        let expected: Vec<_> = match &self.oracle {
            Oracle::Elements(all) => {
                wrong_lines.iter().flat_map(|line| &all[line * c.width..][..c.width]).copied().collect()
            }
            Oracle::Checksums(_) => {
                reference::lines(self.problem, self.inputs, &wrong_lines[..wrong_lines.len().min(affordable)])
            }
        };
        let bits = |bytes: &[u8], at: usize| element.load(c.line(bytes, wrong_lines[at / c.width]), at % c.width);
        let is_wrong = |at: &usize| self.judge(&expected[*at], bits(after, *at)).is_none();
        let wrong: Vec<_> = (0..expected.len()).filter(is_wrong).collect();

        let rule = if self.inputs.data == Data::Real { "within the forward error bound" } else { "exact" };
        let examined = expected.len() / c.width;
        let lines = count(wrong_lines.len(), c.line_word());
        let mut text = match examined == wrong_lines.len() {
            true => format!("c: {} of {} elements differ, in {lines} ({rule})", wrong.len(), c.lines * c.width),
            false => format!(
                "c: {lines} of {} differ, with {} in the first {examined} ({rule})",
                c.lines,
                count(wrong.len(), "wrong element")
            ),
        };
        for &at in wrong.iter().take(SHOWN) {
            let place = c.orient(wrong_lines[at / c.width], at % c.width);
            let _ = write!(text, "\n  {}", self.describe(place, &expected[at], bits(before, at), bits(after, at)));
        }
        if wrong.len() > SHOWN {
            let _ = write!(text, "\n  and {} more", wrong.len() - SHOWN);
        }

        attempt.save("c.actual.raw", after);
        picture::save(attempt, "c", self.problem.m, self.problem.n, |row, column| {
            let (line, position) = c.orient(row, column);
            let actual = element.to_f64(element.load(c.line(after, line), position));
            match wrong_lines.binary_search(&line).map(|index| index * c.width + position) {
                Ok(at) if at < expected.len() => Element { expected: expected[at].value, actual, wrong: is_wrong(&at) },
                Ok(_) => Element { expected: f64::NAN, actual, wrong: true },
                Err(_) => Element { expected: actual, actual, wrong: false },
            }
        });
        text
    }

    fn describe(&self, (row, column): (usize, usize), expected: &Expected, before: u64, after: u64) -> String {
        let &Problem { element, k, alpha, beta, .. } = self.problem;
        let wanted = element.show(element.round(expected.value));
        let got = element.show(after);
        let mut text = format!("[{row}, {column}] expected {wanted}, got {got}");
        if beta == 0.0 && element.is_nan(before) && element.is_nan(after) {
            return text + "; never written, or NaN came in from padding or from C, though beta is 0";
        }
        if before == after {
            return text + "; never written";
        }
        if expected.bound > 0.0 {
            let _ = write!(
                text,
                ", off by {:.2e} where {:.2e} is allowed",
                expected.distance(element.to_f64(after)),
                expected.bound
            );
        }
        let number = |value: f64| if value.fract() == 0.0 { value.to_string() } else { format!("{value:.4}") };
        let term = |step| format!("{} * {}", number(self.inputs.a(row, step)), number(self.inputs.b(step, column)));
        let terms = if k <= 3 { (0..k).map(term).collect() } else { vec![term(0), "...".into(), term(k - 1)] };
        let _ = write!(text, "; from {} * ({})", number(alpha), terms.join(" + "));
        if beta != 0.0 {
            let _ = write!(text, " + {} * {}", number(beta), number(self.inputs.c(row, column)));
        }
        text
    }
}
