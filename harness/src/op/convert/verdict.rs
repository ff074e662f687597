//! Holds each round's planes against the reference, and explains those that differ.

use std::fmt::Write as _;

use super::plane::Plane;
use super::reference;
use crate::attempt::compare::SHOWN;
use crate::attempt::picture::Element;
use crate::attempt::{Attempt, Fault, picture};
use crate::device::convert::Conversion;

/// What one round left.
struct Output {
    poison: u8,
    planes: Vec<Vec<u8>>,
    wrong: bool,
}

pub struct Verdict<'a> {
    conversion: &'a Conversion,
    pixels: &'a [u8],
    tolerance: u8,
    expected: Vec<Vec<u8>>,
    /// A round for each poison; a wrong one if there was any. It takes both to tell what was never written.
    kept: Vec<Output>,
    worst: u8,
}

impl<'a> Verdict<'a> {
    pub fn new(conversion: &'a Conversion, pixels: &'a [u8], tolerance: u8) -> Self {
        let expected = reference::convert(conversion, pixels);
        Self { conversion, pixels, tolerance, expected, kept: Vec::new(), worst: 0 }
    }

    pub fn observe(&mut self, poison: u8, planes: Vec<Vec<u8>>) {
        let differing = self.expected.iter().zip(&planes).filter(|(expected, actual)| expected != actual);
        let errors = differing.flat_map(|(expected, actual)| expected.iter().zip(actual).map(|(a, b)| a.abs_diff(*b)));
        let worst = errors.max().unwrap_or(0);
        self.worst = self.worst.max(worst);
        self.kept.retain(|output| output.poison != poison || output.wrong);
        if self.kept.iter().all(|output| output.poison != poison) {
            self.kept.push(Output { poison, planes, wrong: worst > self.tolerance });
        }
    }

    /// The last round's planes, if every round was right.
    pub fn conclude(mut self, attempt: &mut Attempt) -> Result<Vec<Vec<u8>>, Fault> {
        let Some(output) = self.kept.iter().find(|output| output.wrong) else {
            if self.tolerance > 0 {
                attempt.record_error(f64::from(self.worst) / f64::from(self.tolerance));
            }
            return Ok(self.kept.pop().expect("there are always rounds").planes);
        };
        let planes = Plane::outputs(self.conversion).into_iter().enumerate();
        let accounts: Vec<_> = planes.map(|(index, plane)| self.explain(attempt, index, plane, output)).collect();
        Err(Fault::Wrong(accounts.join("\n")))
    }

    fn explain(&self, attempt: &mut Attempt, index: usize, plane: Plane, output: &Output) -> String {
        let expected = &self.expected[index];
        let actual = &output.planes[index];
        let unwritten = |at: usize| self.kept.iter().all(|output| output.planes[index][at] == output.poison);
        let wrong = |at: usize| expected[at].abs_diff(actual[at]) > self.tolerance || unwritten(at);
        let mut different = 0;
        let mut missing = 0;
        let mut examples = String::new();
        for (number, at) in (0..plane.size()).filter(|at| wrong(*at)).enumerate() {
            *(if unwritten(at) { &mut missing } else { &mut different }) += 1;
            if number < SHOWN {
                let row = at / plane.row_bytes;
                let column = at % plane.row_bytes;
                let byte = |b| format!("{b} ({b:#04x})");
                let got = if unwritten(at) { "unwritten".into() } else { format!("got {}", byte(actual[at])) };
                let wanted = byte(expected[at]);
                let source = self.source_of(plane, row, column);
                let _ = write!(examples, "\n  row {row}, column {column}: expected {wanted}, {got}; {source}");
            }
        }
        if different + missing > 0 {
            attempt.save(&format!("{}.actual.raw", plane.name), actual);
            picture::save(attempt, plane.name, plane.rows, plane.row_bytes, |row, column| {
                let at = row * plane.row_bytes + column;
                Element { expected: expected[at].into(), actual: actual[at].into(), wrong: wrong(at) }
            });
        }
        let within = if self.tolerance > 0 { format!(" to within {}", self.tolerance) } else { String::new() };
        format!(
            "plane {}: of {} bytes, {} the same{within}, {different} different, {missing} unwritten{examples}",
            plane.name,
            plane.size(),
            plane.size() - different - missing
        )
    }

    /// The pixels that a byte is made from.
    fn source_of(&self, plane: Plane, row: usize, column: usize) -> String {
        let &Conversion { width, height, .. } = self.conversion;
        let colour = |y: usize, x: usize| {
            let [b, g, r, _] = self.pixels.as_chunks().0[y.min(height - 1) * width + x.min(width - 1)];
            format!("{r},{g},{b}")
        };
        if plane.name != "uv" {
            return format!("from RGB {}", colour(row, column));
        }
        let block = [0, 1, 2, 3].map(|corner| colour(2 * row + corner / 2, column / 2 * 2 + corner % 2));
        format!("{} from RGB {}", ["U", "V"][column % 2], block.join(" "))
    }
}
