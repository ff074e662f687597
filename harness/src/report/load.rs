//! How hard a soak has worked a device: the units that it reached, and each test's rate and power.

use indexmap::IndexMap;

use super::coverage::Coverage;
use super::timing::{aligned, figure};
use crate::results::{Reading, Status, Test, name};

const HEADINGS: [&str; 6] = ["work", "verified", "watts", "peak °C", "lowest MHz", "throttled by"];

/// Lines of text for the tests of one device.
pub fn text(tests: &[&Test]) -> String {
    let mut by_work: IndexMap<_, Vec<&Test>> = IndexMap::new();
    let is_measured = |test: &&&Test| test.evidence.timing.is_some() || !test.evidence.readings.is_empty();
    for test in tests.iter().filter(|test| test.status == Status::Pass).filter(is_measured) {
        by_work.entry(name::of_variant(&test.case, &test.variant)).or_default().push(test);
    }
    let rows = Vec::from_iter(by_work.iter().map(|(work, tests)| row(work, tests)));
    let table = (!rows.is_empty()).then(|| aligned(&[vec![HEADINGS.map(String::from).into()], rows].concat()));
    Coverage::of(tests).iter().map(|coverage| coverage.summary() + "\n").chain(table).collect()
}

fn row(work: &str, tests: &[&Test]) -> Vec<String> {
    let rates = Vec::from_iter(tests.iter().filter_map(|test| test.evidence.timing.as_deref()).map(figure));
    let rate = mean(rates.iter().map(|(rate, _)| *rate)).map(|rate| format!("{rate:.1} {}", rates[0].1));
    // A card starts fast and cool, so only the later half of a test shows what it sustains.
    let later_half = |test: &&Test| test.evidence.readings[test.evidence.readings.len() / 2..].to_vec();
    let readings: Vec<Reading> = tests.iter().flat_map(later_half).collect();
    let watts = mean(readings.iter().filter_map(|reading| reading.watts).map(f64::from));
    let celsius = readings.iter().filter_map(|reading| reading.celsius).max();
    let megahertz = readings.iter().filter_map(|reading| reading.clocks.get("sm")).min();
    let reasons = readings.iter().filter_map(|reading| reading.throttle.clone()).reduce(|mut all, more| {
        all.extend(more);
        all.sort();
        all.dedup();
        all
    });
    let cells = [
        Some(work.into()),
        rate,
        watts.map(|watts| format!("{watts:.0}")),
        celsius.map(|celsius| celsius.to_string()),
        megahertz.map(|megahertz| megahertz.to_string()),
        reasons.map(|reasons| if reasons.is_empty() { "nothing".into() } else { reasons.join(", ") }),
    ];
    cells.map(|cell| cell.unwrap_or("-".into())).into()
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let count = values.clone().count();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}
