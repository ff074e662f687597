//! A soak's readings and units as the page's script reads them.

use indexmap::IndexMap;
use serde::Serialize;

use crate::report::coverage::Coverage;
use crate::report::outline::Outline;
use crate::results::{Reading, Test, Unit};
use crate::text::printable;

/// A longer soak is thinned out. Each reading that is kept has the most power of those that it stands for.
const MOST_READINGS: usize = 1500;

/// Of one device.
#[derive(Serialize)]
pub struct Load<'a> {
    device: &'a str,
    /// In the order of time, each after the name of the test that ran.
    readings: Vec<(&'a str, &'a Reading)>,
    maps: Vec<UnitMap>,
}

#[derive(Serialize)]
struct UnitMap {
    summary: String,
    /// Number, name, verified results, and whether it gave a wrong one.
    units: Vec<(Unit, String, u64, bool)>,
}

impl<'a> Load<'a> {
    /// There is none unless the outline has every test of a run: with fewer, units would seem never to be reached.
    pub fn all(outline: &'a Outline) -> Vec<Self> {
        let is_whole = !outline.paired && outline.entries.len() == outline.total();
        let mut devices: IndexMap<_, Vec<_>> = IndexMap::new();
        for entry in outline.entries.iter().filter(|_| is_whole) {
            devices.entry(entry.device).or_default().push(entry.test);
        }
        let loads = devices.into_iter().map(|(device, tests)| Self::of(device, &tests));
        loads.filter(|load| !load.readings.is_empty() || !load.maps.is_empty()).collect()
    }

    fn of(device: &'a str, tests: &[&'a Test]) -> Self {
        let named = |test: &&'a Test| test.evidence.readings.iter().map(|reading| (test.variant_name(), reading));
        let mut readings: Vec<_> = tests.iter().flat_map(named).collect();
        readings.sort_by_key(|(_, reading)| reading.milliseconds);
        let stretches = readings.chunks(readings.len().div_ceil(MOST_READINGS).max(1));
        let peaks = stretches.filter_map(|stretch| stretch.iter().copied().max_by_key(|(_, reading)| reading.watts));
        Self { device, readings: peaks.collect(), maps: Coverage::of(tests).iter().map(UnitMap::of).collect() }
    }
}

impl UnitMap {
    fn of(coverage: &Coverage) -> Self {
        let describe = |(unit, results): (&Unit, &u64)| {
            (*unit, unit.name(coverage.kind), *results, coverage.faulty.contains(unit))
        };
        Self { summary: printable(&coverage.summary()).into(), units: coverage.results.iter().map(describe).collect() }
    }
}
