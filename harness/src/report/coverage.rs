//! Which of a device's units a run has reached, and how much each has verified.

use std::collections::{BTreeMap, BTreeSet};

use crate::results::{Test, Unit, UnitKind, Units};
use crate::text::some_of;

/// What the tests of one device have verified together, on units of one kind.
#[derive(Debug, Default)]
pub struct Coverage {
    pub kind: UnitKind,
    pub sms: usize,
    /// By unit. One that was never reached has 0.
    pub results: BTreeMap<Unit, u64>,
    pub faulty: BTreeSet<Unit>,
}

impl Coverage {
    /// No device has nearly so many, so a stored count beyond this is damaged.
    const MOST_UNITS: u32 = 1 << 14;

    /// One for each kind of unit that the tests name.
    pub fn of(tests: &[&Test]) -> Vec<Self> {
        let of_kind = |kind| {
            let mut coverage = Self { kind, ..Self::default() };
            let recorded = tests.iter().filter_map(|test| test.evidence.units.as_deref());
            recorded.filter(|units| units.kind == kind).for_each(|units| coverage.add(units));
            coverage.add_unreached();
            coverage
        };
        [UnitKind::TensorCore, UnitKind::Quarter].map(of_kind).into_iter().filter(|it| it.sms > 0).collect()
    }

    fn add(&mut self, units: &Units) {
        self.sms = self.sms.max(units.sms);
        self.faulty.extend(&units.faulty);
        for &(Unit(first), count, results) in &units.verified {
            for unit in first..first.saturating_add(count).min(Self::MOST_UNITS) {
                let total = self.results.entry(Unit(unit)).or_default();
                *total = total.saturating_add(results);
            }
        }
    }

    /// SMs may be numbered with gaps, so the missing ones are taken to have the lowest numbers that are free.
    fn add_unreached(&mut self) {
        let seen: BTreeSet<_> = self.results.keys().map(|unit| unit.sm()).collect();
        let free = (0..Self::MOST_UNITS / Unit::PER_SM).filter(|sm| !seen.contains(sm));
        for sm in free.take(self.sms.saturating_sub(seen.len())).chain(seen.iter().copied()) {
            (0..Unit::PER_SM)
                .for_each(|quarter| _ = self.results.entry(Unit(sm * Unit::PER_SM + quarter)).or_default());
        }
    }

    fn unreached(&self) -> impl Iterator<Item = Unit> {
        self.results.iter().filter(|(_, results)| **results == 0).map(|(unit, _)| *unit)
    }

    /// In a line or two.
    pub fn summary(&self) -> String {
        let reached = || self.results.iter().filter(|(_, results)| **results > 0);
        let sms: BTreeSet<_> = reached().map(|(unit, _)| unit.sm()).collect();
        let counts = || reached().map(|(_, results)| *results as f64);
        let mut text = format!(
            "{} of {} {}s reached, in {} of {} SMs; each verified {:.1e} to {:.1e} results",
            reached().count(),
            self.results.len(),
            self.kind.noun(),
            sms.len(),
            self.sms,
            counts().reduce(f64::min).unwrap_or(0.0),
            counts().reduce(f64::max).unwrap_or(0.0),
        );
        for (label, units) in
            [("never reached", Vec::from_iter(self.unreached())), ("wrong", Vec::from_iter(self.faulty.clone()))]
        {
            if !units.is_empty() {
                let names = units.iter().map(|unit| format!("[{}]", unit.name(self.kind)));
                text += &format!("\n{label}: {}", some_of(names, 8));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_add_up_and_units_that_none_reached_are_named() {
        let test = |results: &[(u32, u64)], faulty: &[u32]| {
            let results = results.iter().map(|(unit, results)| (Unit(*unit), *results)).collect();
            let mut test = Test::default();
            let faulty = faulty.iter().copied().map(Unit).collect();
            test.evidence.units = Some(Units::new(UnitKind::TensorCore, 3, &results, faulty).into());
            test
        };
        let first = test(&[(0, 10), (1, 10), (2, 10), (3, 10), (8, 10), (9, 20)], &[]);
        let second = test(&[(9, 30), (11, 10)], &[9]);
        assert_eq!(first.evidence.units.as_ref().unwrap().verified.len(), 3);
        let [coverage] = &Coverage::of(&[&first, &second])[..] else { panic!("there is one kind of unit") };
        assert_eq!(
            coverage.summary(),
            "7 of 12 tensor cores reached, in 2 of 3 SMs; each verified 1.0e1 to 5.0e1 results\n\
             never reached: [SM 1, tensor core 0], [SM 1, tensor core 1], [SM 1, tensor core 2], \
             [SM 1, tensor core 3], [SM 2, tensor core 2]\nwrong: [SM 2, tensor core 1]"
        );
    }
}
