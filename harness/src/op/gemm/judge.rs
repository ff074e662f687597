//! Judges the elements of C.

use std::borrow::Cow;

use super::bound::Bound;
use super::checksums::Checksums;
use super::inputs::{Data, Inputs};
use super::model;
use super::problem::Problem;
use super::reference::{self, Expected};
use super::terms::Terms;
use crate::attempt::picture::{self, Element};
use crate::attempt::{Allowed, Attempt, Fault, Kind, Mismatch, Mismatches, accepted};
use crate::tensor::Tensor;
use crate::text::count;

/// Exact products of more multiply-adds than this are checked by checksums.
const MOST_STEPS_BY_ELEMENT: f64 = (1 << 24) as f64;
/// The multiply-adds that may go into finding the wrong elements in wrong lines.
const MOST_STEPS_TO_LOCATE: usize = 1 << 27;
/// Another order of adding changes the last bits of most elements, and a faulty unit those of a few in a thousand.
const LEAST_PERCENT_FOR_ANOTHER_ORDER: usize = 10;

enum Oracle {
    Model(Vec<Expected>),
    Elements(Vec<Expected>),
    Checksums(Checksums),
}

pub struct Judge<'a> {
    problem: &'a Problem,
    inputs: &'a Inputs,
    oracle: Oracle,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, inputs: &'a Inputs, attempt: &mut Attempt) -> Self {
        if inputs.stride > 1 {
            attempt.note(format!("to keep sums exact, all but one in {} of A's elements are zero", inputs.stride));
        }
        let rule = model::rule(problem, attempt.device).filter(|_| inputs.data == Data::Modelled);
        let oracle = if let Some(rule) = rule {
            Oracle::Model(model::expected(problem, inputs, rule))
        } else if !inputs.data.is_whole() || problem.steps() <= MOST_STEPS_BY_ELEMENT {
            Oracle::Elements(reference::all_lines(problem, inputs))
        } else {
            attempt.note("checked by exact checksums, which miss a wrong result with probability 2^-64");
            Oracle::Checksums(Checksums::new(problem, inputs))
        };
        let judge = Self { problem, inputs, oracle };
        attempt.allow("c", || vec![judge.allowed()]);
        judge
    }

    fn allowed(&self) -> Allowed {
        let element = self.problem.c.element;
        let mut allowed = Allowed::new("c", element);
        for expected in reference::all_lines(self.problem, self.inputs) {
            let nearest = element.round(expected.value);
            allowed.push(nearest, accepted(element, nearest, |bits| self.error(&expected, bits).is_ok()));
        }
        allowed
    }

    /// `bytes` holds the dense lines of C.
    pub fn judge(&mut self, attempt: &mut Attempt, bytes: &[u8]) -> Result<(), Fault> {
        self.abandon_a_model_that_does_not_apply(attempt, bytes)?;
        let c = self.problem.c;
        let element = c.element;
        // The lines that may be wrong, and what as many of them as can be afforded should hold.
        let (lines, expected) = match &self.oracle {
            Oracle::Model(expected) | Oracle::Elements(expected) => {
                let actual = Tensor { element, shape: vec![c.all_lines(), c.width], bytes: bytes.into() };
                attempt.record_digest("c", actual.digest());
                (Vec::from_iter(0..c.all_lines()), Cow::from(expected))
            }
            Oracle::Checksums(checksums) => {
                let wrong = checksums.wrong_lines(self.problem, bytes);
                let affordable = (MOST_STEPS_TO_LOCATE / (c.width * self.problem.terms())).max(1);
                let expected = reference::lines(self.problem, self.inputs, &wrong[..wrong.len().min(affordable)]);
                (wrong, expected.into())
            }
        };
        let is_bounded = expected.first().is_some_and(|expected| expected.bound > 0.0);
        let rule = match self.oracle {
            Oracle::Model(_) => "bit for bit, by the model of the tensor cores",
            _ if is_bounded => "within the forward error bound",
            _ => "exact",
        };
        let mut found = Mismatches::among(c.dense().length(), "element").by_rule(rule);
        let mut largest = 0f64;
        for (at, expected) in expected.iter().enumerate() {
            let index = lines[at / c.width] * c.width + at % c.width;
            let bits = element.load(bytes, index);
            match self.error(expected, bits) {
                Ok(used) => largest = largest.max(used),
                Err(error) => found.add(index, error, || self.describe(index, expected, bits)),
            }
        }
        if is_bounded {
            attempt.record_error(largest);
        }
        let examined = expected.len() / c.width;
        if found.count == 0 && matches!(self.oracle, Oracle::Checksums(_)) && !lines.is_empty() {
            return Err(Fault::Error("the checksums and the reference disagree; please report this".into()));
        }
        let first = found.first.first().map_or(0, |mismatch| mismatch.index as usize);
        found.verdict(Kind::WrongValues, "c").map_err(|fault| {
            self.save_picture(attempt, first, &lines, &expected, bytes);
            if examined == lines.len() {
                return fault;
            }
            let wrong = count(lines.len(), c.line_word());
            let all = c.all_lines();
            let note = format!("{wrong} of {all} differ; elements were counted only in the first {examined}");
            fault.noting(note).counting((lines.len() - examined) as u64)
        })
    }

    /// The library does not promise the order that is modelled. If it has another, only the bound binds it.
    fn abandon_a_model_that_does_not_apply(&mut self, attempt: &mut Attempt, bytes: &[u8]) -> Result<(), Fault> {
        let Oracle::Model(expected) = &self.oracle else { return Ok(()) };
        let departs = |(at, expected): &(usize, &Expected)| {
            self.error(expected, self.problem.c.element.load(bytes, *at)).is_err()
        };
        let departures = expected.iter().enumerate().filter(departs).count();
        if 100 * departures < LEAST_PERCENT_FOR_ANOTHER_ORDER * expected.len() {
            return Ok(());
        }
        let observation = format!("{departures} of {} elements depart from the model", expected.len());
        if Bound::check(self.problem).is_err() {
            return Err(Fault::Error(format!("{observation}, and the error bound is too wide to judge them")));
        }
        attempt.note(format!("{observation}, so the library adds in another order, and the error bound judges"));
        self.oracle = Oracle::Elements(reference::all_lines(self.problem, self.inputs));
        Ok(())
    }

    /// As a fraction of the bound, or the plain difference where there is none. `Err` if it is not allowed.
    fn error(&self, expected: &Expected, bits: u64) -> Result<f64, f64> {
        let element = self.problem.c.element;
        let actual = element.to_f64(bits);
        if expected.bound > 0.0 {
            let error = expected.distance(actual) / expected.bound;
            return if error <= 1.0 { Ok(error) } else { Err(error) };
        }
        let same_value = actual == expected.value && self.problem.zero_has_either_sign();
        if same_value || bits == element.round(expected.value) { Ok(0.0) } else { Err(expected.distance(actual)) }
    }

    /// Of the matrix with the first wrong number. The parts of a complex element lie side by side in its line.
    fn save_picture(&self, attempt: &mut Attempt, first: usize, lines: &[usize], expected: &[Expected], bytes: &[u8]) {
        let c = self.problem.c;
        let first_line = first / c.width / c.lines * c.lines;
        let (rows, columns) = c.orient(c.lines, c.width);
        picture::save(attempt, "c", rows, columns, |row, column| {
            let (line, position) = c.orient(row, column);
            let line = first_line + line;
            let bits = c.element.load(bytes, line * c.width + position);
            let actual = c.element.to_f64(bits);
            match lines.binary_search(&line).map(|number| expected.get(number * c.width + position)) {
                Ok(Some(expected)) => {
                    Element { expected: expected.value, actual, wrong: self.error(expected, bits).is_err() }
                }
                Ok(None) => Element { expected: f64::NAN, actual, wrong: true },
                Err(_) => Element { expected: actual, actual, wrong: false },
            }
        });
    }

    fn describe(&self, index: usize, expected: &Expected, bits: u64) -> Mismatch {
        let c = self.problem.c;
        let element = c.element;
        let mismatch = Mismatch::new(index, c.name(index), element, element.round(expected.value), bits);
        if !self.problem.reads_c() && element.is_nan(bits) {
            return mismatch.with_remarks(["the NaN may be from padding, or from C though beta is 0".into()]);
        }
        let distance = expected.distance(element.to_f64(bits));
        let excess =
            (expected.bound > 0.0).then(|| format!("off by {distance:.2e} where {:.2e} is allowed", expected.bound));
        let line = index / c.width;
        let sum = Terms::new(self.problem, self.inputs, line / c.lines).written_out(line % c.lines, index % c.width);
        mismatch.with_remarks(excess.into_iter().chain([format!("from {sum}")]))
    }
}
