//! How hard a soak has worked a device: the units that it reached, and each test's rate and power.

use indexmap::IndexMap;

use super::coverage::Coverage;
use super::timing::{aligned, figure};
use crate::results::{Reading, Status, Test, name};

const HEADINGS: [&str; 6] = ["work", "verified", "watts", "peak °C", "lowest MHz", "throttled by"];

/// `None` was not measured.
type Row = [Option<String>; HEADINGS.len()];

/// Lines of text for the tests of one device.
pub fn text(tests: &[&Test]) -> String {
    let mut by_work: IndexMap<_, Vec<&Test>> = IndexMap::new();
    let is_measured = |test: &&&Test| test.evidence.timing.is_some() || !test.evidence.readings.is_empty();
    for test in tests.iter().filter(|test| test.status == Status::Pass).filter(is_measured) {
        by_work.entry(name::of_variant(&test.case, &test.variant)).or_default().push(test);
    }
    let rows = Vec::from_iter(by_work.iter().map(|(work, tests)| row(work, tests)));
    let columns = Vec::from_iter((0..HEADINGS.len()).filter(|column| rows.iter().any(|row| row[*column].is_some())));
    let cells = |row: &Row| columns.iter().map(|column| row[*column].clone().unwrap_or("-".into())).collect();
    let headings = HEADINGS.map(|heading| Some(heading.into()));
    let table = (!rows.is_empty()).then(|| aligned(&Vec::from_iter([headings].iter().chain(&rows).map(cells))));
    Coverage::of(tests).iter().map(|coverage| coverage.summary() + "\n").chain(table).collect()
}

fn row(work: &str, tests: &[&Test]) -> Row {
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
    [
        Some(work.into()),
        rate,
        watts.map(|watts| format!("{watts:.0}")),
        celsius.map(|celsius| celsius.to_string()),
        megahertz.map(|megahertz| megahertz.to_string()),
        reasons.map(|reasons| if reasons.is_empty() { "nothing".into() } else { reasons.join(", ") }),
    ]
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let count = values.clone().count();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Timing;

    #[test]
    fn only_passes_and_their_later_halves_count_and_unread_columns_are_left_out() {
        let test = |status, gflops, watts: [u32; 4]| {
            let mut test = Test { case: "soak".into(), variant: "f16".into(), status, ..Test::default() };
            let throttle = |watts| Some(Vec::from_iter((watts == 700).then(|| "sw_power_cap".into())));
            let reading = |watts| Reading { watts: Some(watts), throttle: throttle(watts), ..Reading::default() };
            test.evidence.readings = watts.map(reading).into();
            test.evidence.timing = Some(Timing { gflops: Some(gflops), ..Timing::default() }.into());
            test
        };
        let first = test(Status::Pass, 10.0, [90, 300, 680, 700]);
        let second = test(Status::Pass, 20.0, [90, 300, 700, 700]);
        assert_eq!(
            text(&[&first, &second, &test(Status::Fail, 99.0, [0; 4])]),
            "work           verified  watts  throttled by\nsoak::f16  15.0 GFLOP/s    695  sw_power_cap\n"
        );
    }
}
