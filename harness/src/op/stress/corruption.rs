//! Wrong results: where they were computed, from what, and whether that happens again or elsewhere.

use std::collections::BTreeSet;

use super::batch::{Batch, VARIANTS};
use crate::attempt::{Attempt, Detail, Fault, Kind, Logged, Mismatch, Mismatches, flipped_bits};
use crate::results::{Unit, UnitKind};
use crate::tensor::ElementType;
use crate::text::{count, some_of};

/// How many wrong results go into the saved table.
const KEPT: usize = 1000;

/// What a work-item logs when its digest is wrong.
pub struct Record {
    unit: Unit,
    /// Its number in the launch.
    pub item: usize,
    pub variant: usize,
    digest: u32,
    words: Vec<u32>,
}

impl Record {
    pub const HEADER_WORDS: usize = 4;

    pub fn read(words: &[u32]) -> Self {
        Self {
            unit: Unit(words[0]),
            item: words[1] as usize,
            variant: words[2] as usize % VARIANTS,
            digest: words[3],
            words: words[Self::HEADER_WORDS..].into(),
        }
    }

    pub fn is_right(&self, batch: &Batch) -> bool {
        self.words == batch.words(self.variant, self.item % batch.work.shape().team)
    }
}

pub struct Corruption<'a> {
    batch: &'a Batch,
    records: Vec<Record>,
    /// The records that the log had no room for.
    unlisted: u64,
    /// The work-items whose receipts are wrong: number, unit, expected and actual.
    receipts: Vec<(usize, Unit, u32, u32)>,
}

impl<'a> Corruption<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        Self { batch, records: Vec::new(), unlisted: 0, receipts: Vec::new() }
    }

    pub fn add_logged(&mut self, logged: &Logged) {
        self.records.extend(logged.records.iter().map(|words| Record::read(words)));
        self.unlisted += u64::from(logged.count) - logged.records.len() as u64;
        self.records.sort_by_key(|record| (record.item, record.variant));
    }

    /// `expected` is for one team, and the others are for the whole launch.
    pub fn check_receipts(&mut self, expected: &[u32], actual: &[u32], units: &[Unit]) {
        let all = actual.iter().zip(expected.iter().cycle()).zip(units).enumerate();
        let all = all.map(|(item, ((actual, expected), unit))| (item, *unit, *expected, *actual));
        self.receipts = all.filter(|(.., expected, actual)| expected != actual).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.unlisted == 0 && self.receipts.is_empty()
    }

    pub fn units(&self) -> BTreeSet<Unit> {
        self.records.iter().map(|record| record.unit).chain(self.receipts.iter().map(|(_, unit, ..)| *unit)).collect()
    }

    /// The launch had `total` results on `units` units. `repeats` are the logs of more launches like it.
    pub fn report(
        &self,
        attempt: &mut Attempt,
        kind: UnitKind,
        total: usize,
        units: usize,
        repeats: &[Logged],
    ) -> Fault {
        let mut found = Mismatches::among(total, "result").by_rule(format!("bit for bit; data {:#x}", self.batch.seed));
        let mut table = String::from("unit,variant,row,column,expected,actual,a,b\n");
        for record in &self.records {
            self.add_results(record, kind, &mut found, &mut table);
        }
        if self.records.is_empty() {
            for &(item, unit, expected, actual) in &self.receipts {
                found.add(item, 1.0, || {
                    let place = format!("{}, the sum of work-item {item}'s digests", unit.name(kind));
                    Mismatch::new(item, place, ElementType::U32, expected.into(), actual.into()).with_remarks([
                        "the checker logged nothing, so the work was cut short or the checker erred".into(),
                    ])
                });
            }
        }
        let mut fault = Fault::new(Kind::WrongValues, &self.batch.work.to_string(), Detail::Elements(found));
        let faulty = self.units();
        let others = count(units.saturating_sub(faulty.len()), &format!("other {}", kind.noun()));
        let names = some_of(faulty.iter().map(|unit| format!("[{}]", unit.name(kind))), 8);
        fault = fault.counting(self.unlisted).noting(format!("wrong on {names}; {others} got the same inputs right"));
        if !repeats.is_empty() {
            let is_there = |words: &Vec<u32>| faulty.contains(&Record::read(words).unit);
            let there = repeats.iter().filter(|logged| logged.records.iter().any(is_there)).count();
            let elsewhere = repeats.iter().filter(|logged| !logged.records.iter().all(is_there)).count();
            let launches = repeats.len();
            fault = fault
                .noting(format!("of {launches} more launches, {there} went wrong there and {elsewhere} elsewhere"));
        }
        match (!self.records.is_empty()).then(|| attempt.save("corruptions.csv", table.as_bytes())).flatten() {
            Some(path) => fault.noting(format!("their inputs are in {}", path.display())),
            None => fault,
        }
    }

    fn add_results(&self, record: &Record, kind: UnitKind, found: &mut Mismatches, table: &mut String) {
        let work = self.batch.work;
        let [a_type, b_type, sum] = work.types();
        let shape = work.shape();
        let item = record.item % shape.team;
        let variant = record.variant;
        let unit = record.unit.name(kind);
        if record.is_right(self.batch) {
            let expected = self.batch.digests[variant * shape.team + item];
            return found.add(item, 1.0, || {
                Mismatch::new(
                    item,
                    format!("{unit}, a digest"),
                    ElementType::U32,
                    expected.into(),
                    record.digest.into(),
                )
                .with_remarks(["its results are right, so the check itself erred".into()])
            });
        }
        for index in 0..shape.results() {
            let load = |words: &[u32]| sum.load(bytemuck::cast_slice(words), index);
            let [expected, actual] = [self.batch.words(variant, item), &record.words].map(load);
            if expected == actual {
                continue;
            }
            let (row, column) = work.place(item, index);
            let factors = || self.batch.factors_of(variant, item, index);
            if found.count < KEPT as u64 {
                let [a, b] =
                    factors().map(|line| line.iter().map(|bits| format!("{bits:x}")).collect::<Vec<_>>().join(" "));
                *table += &format!("\"{unit}\",{variant},{row},{column},{expected:#x},{actual:#x},{a},{b}\n");
            }
            let at = (variant * shape.rows + row) * shape.columns + column;
            found.add(at, (expected ^ actual).count_ones().into(), || {
                let [a, b] = factors();
                let first = a.first().zip(b.first()).map(|(first_a, first_b)| {
                    format!(
                        "from {} * {} and {} more products",
                        a_type.show(*first_a),
                        b_type.show(*first_b),
                        a.len() - 1
                    )
                });
                Mismatch::new(at, format!("{unit}, [{row}, {column}] of variant {variant}"), sum, expected, actual)
                    .with_remarks([flipped_bits(expected ^ actual)].into_iter().chain(first))
            });
        }
    }
}
