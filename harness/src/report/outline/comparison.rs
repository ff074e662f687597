//! The outline of a comparison.

use super::{Entry, Kind, Outline, Table, Tone, devices, tally};
use crate::text::some_of;
use crate::verdict::gate;
use crate::verdict::gate::{Change, Comparison, DevicePair, Effect};

impl<'a> Outline<'a> {
    pub fn of_comparison(comparison: &'a Comparison, subject: String) -> Self {
        let kinds: Vec<_> = comparison.counts.keys().collect();
        let entries = comparison.rows.iter().map(|row| Entry {
            kind: kinds.partition_point(|kind| **kind < row.kind()),
            device: &row.device,
            test: row.latest(),
            sides: [row.before.as_deref(), row.after.as_deref()],
            remarks: row
                .findings
                .iter()
                .map(|finding| finding.detail.as_str())
                .filter(|detail| !detail.is_empty())
                .collect(),
        });
        let notice_tone = |effect| if effect == Effect::Block { Tone::Bad } else { Tone::Warning };
        let mut points: Vec<_> =
            comparison.notices.iter().map(|notice| (notice_tone(notice.effect), notice.text.clone())).collect();
        let warns = !points.is_empty() || kinds.iter().any(|kind| kind.effect == Effect::Warn);
        let is_paired = |pair: &DevicePair| pair.sides().len() == 2;
        if comparison.stack.is_empty() && comparison.devices.iter().all(is_paired) {
            points.push((Tone::News, "nothing in the stack changed".into()));
        }
        let (verdict, tone) = match (comparison.passes(), warns) {
            (false, _) => ("Blocked", Tone::Bad),
            (true, true) => ("Passed with warnings", Tone::Warning),
            (true, false) => ("Passed", Tone::Good),
        };
        Self {
            verdict,
            tone,
            subject,
            points,
            tables: tables(comparison),
            entries: entries.collect(),
            kinds: comparison.counts.iter().map(|(it, count)| kind(*it, *count)).collect(),
            paired: true,
            timing: String::new(),
        }
    }
}

fn kind(kind: gate::Kind, count: usize) -> Kind {
    let tone = match (kind.effect, kind.change) {
        (Effect::Block, _) => Tone::Bad,
        (Effect::Warn, _) => Tone::Warning,
        (_, Change::Unchanged) => Tone::Good,
        (_, Change::FailingInBoth | Change::NotRun) => Tone::Quiet,
        _ => Tone::News,
    };
    let is_listed = !matches!(kind.change, Change::New | Change::Unchanged | Change::NotRun);
    Kind { name: kind.label(), tone, count, is_listed }
}

fn tables(comparison: &Comparison) -> Vec<Table> {
    let values = |values: &[String]| {
        if values.is_empty() { "–".into() } else { some_of(values.iter().map(|value| short(value, values.len())), 3) }
    };
    let changes = (comparison.stack.iter()).map(|(change, places)| {
        vec![some_of(places, 2), change.what.clone(), values(&change.before), values(&change.after)]
    });
    let mut pairs: Vec<_> = comparison.devices.iter().collect();
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.effect));
    let verdicts = pairs.iter().map(|pair| {
        let model = pair.sides().last().map(|device| devices::model(device)).unwrap_or_default();
        let tests = tally(pair.counts.iter().map(|(change, count)| (*count, change.label())));
        let old_id =
            pair.before.as_ref().map(|old| &old.id).filter(|id| pair.after.as_ref().is_some_and(|new| new.id != **id));
        let label = old_id.map_or(pair.label.clone(), |id| format!("{}, was {id}", pair.label));
        vec![label, model, pair.verdict().into(), tests]
    });
    let stacks = (pairs.iter().take(devices::DESCRIBED))
        .flat_map(|pair| devices::stack_rows(&pair.label, &[pair.before.as_ref(), pair.after.as_ref()]));
    let sides = pairs.iter().flat_map(|pair| {
        [("BEFORE", &pair.before), ("AFTER", &pair.after)]
            .into_iter()
            .filter_map(|(side, device)| Some((format!("{} in {side}", pair.label), device.as_ref()?)))
    });
    let stack_header = vec!["Where", "What", "Before", "After"];
    vec![
        Table {
            title: "What changed in the stack",
            header: stack_header.clone(),
            rows: changes.collect(),
            is_detail: false,
        },
        Table {
            title: "Devices",
            header: vec!["Device", "Model", "Verdict", "Tests"],
            rows: verdicts.collect(),
            is_detail: false,
        },
        Table { title: "The stack in full", header: stack_header, rows: stacks.collect(), is_detail: true },
        devices::health(sides),
    ]
}

/// One of many libraries goes by its file's name.
fn short(value: &str, among: usize) -> &str {
    if among > 1 { value.rsplit('/').next().unwrap_or(value) } else { value }
}
