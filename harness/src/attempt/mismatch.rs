//! Wrong elements: how many, by how much, and the first few in full.

use std::ops::Range;

use super::{Detail, Fault, Kind};
use crate::results::Places;
use crate::tensor::ElementType;

/// How many wrong elements a failure lists.
pub const SHOWN: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Mismatches {
    pub count: u64,
    /// How many were checked.
    pub total: u64,
    /// What is counted, in the singular: `element`, `byte`.
    pub unit: &'static str,
    /// What they had to meet, such as `exact` or `within 4 ulp`.
    pub rule: String,
    /// The largest finite error, as a multiple of the bound. With no bound, in steps of the type.
    pub worst: f64,
    /// How many of them have no finite error.
    pub not_finite: u64,
    pub places: Places,
    /// How many of them hold the poison, where only one round tells.
    pub poisoned: u64,
    pub first: Vec<Mismatch>,
}

#[derive(Clone, Debug, Default)]
pub struct Mismatch {
    /// Among the dense elements.
    pub index: u64,
    /// As the operation's user would say it: `[2, 17]`, `row 3, column 9`.
    pub place: String,
    pub expected: String,
    pub actual: String,
    /// What else is known of this element, such as its inputs.
    pub remarks: Vec<String>,
}

impl Mismatch {
    /// `expected` and `actual` are bits.
    pub fn new(index: usize, place: String, element: ElementType, expected: u64, actual: u64) -> Self {
        let index = index as u64;
        Self { index, place, expected: element.show(expected), actual: element.show(actual), remarks: Vec::new() }
    }

    pub fn with_remarks(mut self, remarks: impl IntoIterator<Item = String>) -> Self {
        self.remarks.extend(remarks);
        self
    }
}

impl Mismatches {
    pub fn among(total: usize, unit: &'static str) -> Self {
        Self { total: total as u64, unit, ..Self::default() }
    }

    pub fn by_rule(self, rule: impl ToString) -> Self {
        Self { rule: rule.to_string(), ..self }
    }

    /// Counts elements that all have this error, and lists none of them.
    pub fn count(&mut self, indices: Range<u64>, error: f64) {
        let count = indices.end - indices.start;
        self.count += count;
        self.places.add(indices);
        if error.is_finite() {
            self.worst = self.worst.max(error);
        } else {
            self.not_finite += count;
        }
    }

    /// `describe` is called only for the first few.
    pub fn add(&mut self, index: usize, error: f64, describe: impl FnOnce() -> Mismatch) {
        self.count(index as u64..index as u64 + 1, error);
        if self.first.len() < SHOWN {
            self.first.push(describe());
        }
    }

    pub fn add_byte(&mut self, index: usize, expected: u8, actual: u8, place: impl FnOnce() -> String) {
        let describe = || Mismatch::new(index, place(), ElementType::U8, expected.into(), actual.into());
        // A wrong byte is as wrong as any other, whatever it holds.
        self.add(index, 1.0, describe);
    }

    /// Adds those of a later part of the same output.
    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.not_finite += later.not_finite;
        self.places.join(later.places);
        self.poisoned += later.poisoned;
        self.worst = self.worst.max(later.worst);
        self.first.extend(later.first);
        self.first.truncate(SHOWN);
    }

    /// A failure of this kind, unless there is no mismatch.
    pub fn verdict(self, kind: Kind, subject: &str) -> Result<(), Fault> {
        if self.count == 0 { Ok(()) } else { Err(Fault::new(kind, subject, Detail::Elements(self))) }
    }
}

/// `bit 19 flipped`
pub fn flipped_bits(flipped: u64) -> String {
    let bits: Vec<_> = (0..64).filter(|bit| flipped >> bit & 1 == 1).map(|bit| bit.to_string()).collect();
    format!("{} {} flipped", if bits.len() == 1 { "bit" } else { "bits" }, bits.join(" "))
}

/// The places where two runs of bytes differ. Equal stretches are passed over quickly.
pub fn differing<'a>(expected: &'a [u8], actual: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    const STRETCH: usize = 4096;
    assert_eq!(expected.len(), actual.len());
    let stretches = (0..expected.len()).step_by(STRETCH).map(|start| start..expected.len().min(start + STRETCH));
    let unequal = stretches.filter(|stretch| expected[stretch.clone()] != actual[stretch.clone()]);
    unequal.flatten().filter(|at| expected[*at] != actual[*at])
}
