//! Matches a machine's tests before and after, and judges each.

use std::collections::HashMap;

use super::change::slowdown;
use super::{Change, Comparison, DevicePair, Effect, Finding, Kind, Policy, Row};
use crate::results::{Status, Test};

/// Adds a row for each test. If BEFORE is unfinished (no `whole_baseline`), a failure that looks new
/// may be a regression, so it blocks.
pub fn add(comparison: &mut Comparison, tests: [Vec<Test>; 2], whole_baseline: bool, prefix: &str, policy: &Policy) {
    let real_devices = comparison.devices.len();
    for (column, before, after) in matched(&mut comparison.devices, tests, prefix) {
        let pair = &mut comparison.devices[column];
        let mut findings = findings(before.as_deref(), after.as_deref(), policy);
        for Finding { kind, detail } in findings.iter_mut() {
            if kind.change == Change::NewFailure && before.is_none() && !whole_baseline {
                kind.effect = Effect::Block;
            }
            let test = after.as_ref().or(before.as_ref()).filter(|_| kind.effect != Effect::Allow);
            if let Some(waiver) = test.and_then(|test| policy.waiver_for_test(test, kind.change, &pair.sides())) {
                *kind = Kind { effect: Effect::Allow, waived: true, ..*kind };
                *detail += &format!("; waived: {}", policy.waivers[waiver].reason);
                *comparison.waived.entry(waiver).or_default() += 1;
            }
        }
        findings.sort_by_key(|finding| finding.kind);
        let row = Row { device: pair.label.clone(), before, after, findings };
        if let Some(after) = row.after.as_deref().filter(|_| row.kind().has_cause()) {
            comparison.causes.add(&row.name(), &row.explained(after));
        }
        comparison.unsigned += usize::from(row.lacks_a_signature());
        pair.effect = pair.effect.max(row.kind().effect);
        *pair.counts.entry(row.kind().change).or_default() += 1;
        *comparison.counts.entry(row.kind()).or_default() += 1;
        comparison.rows.push(row);
    }
    comparison.devices.truncate(real_devices);
}

type Match = (usize, Option<Box<Test>>, Option<Box<Test>>);

/// An absent API's skips name no real device, so `devices` gains a place for them.
fn matched(devices: &mut Vec<DevicePair>, [before, after]: [Vec<Test>; 2], prefix: &str) -> Vec<Match> {
    // A test of two devices has its peer's id in its name, and that may have changed too.
    let new_ids: HashMap<_, _> = devices
        .iter()
        .filter_map(|pair| Some((pair.before.as_ref()?.id.clone(), pair.after.as_ref().map(|new| new.id.clone()))))
        .collect();
    let name_after = |test: &Test| match test.peer.as_ref().filter(|peer| new_ids.get(*peer) != Some(&test.peer)) {
        Some(peer) => Some(test.variant_name_towards(new_ids.get(peer)?.as_ref()?)),
        None => Some(test.variant_name().to_string()),
    };
    let mut column_of = |test: &Test, is_after: bool| {
        let is_its_device = |pair: &DevicePair| match (&pair.before, &pair.after) {
            (None, None) => pair.label[prefix.len()..] == test.device,
            (old, new) => if is_after { new } else { old }.as_ref().is_some_and(|device| device.id == test.device),
        };
        devices.iter().position(is_its_device).unwrap_or_else(|| {
            devices.push(DevicePair { label: format!("{prefix}{}", test.device), ..DevicePair::default() });
            devices.len() - 1
        })
    };
    let mut matches: Vec<Match> =
        before.into_iter().map(|test| (column_of(&test, false), Some(Box::new(test)), None)).collect();
    let mut places: HashMap<_, _> = (matches.iter().enumerate())
        .filter_map(|(place, (column, test, _))| Some(((*column, name_after(test.as_ref()?)?), place)))
        .collect();
    for test in after {
        let column = column_of(&test, true);
        match places.remove(&(column, test.variant_name().to_string())) {
            Some(place) => matches[place].2 = Some(Box::new(test)),
            None => matches.push((column, None, Some(Box::new(test)))),
        }
    }
    matches
}

fn findings(before: Option<&Test>, after: Option<&Test>, policy: &Policy) -> Vec<Finding> {
    let finding = |change, effect, detail| Finding { kind: Kind { change, effect, waived: false }, detail };
    let (change, detail) = Change::between(before, after);
    let mut findings = vec![finding(change, policy.effect(change), detail)];
    if let (Some(old), Some(new)) = (before, after)
        && (old.status, new.status, &old.content) == (Status::Pass, Status::Pass, &new.content)
        && let Some((percent, detail)) = slowdown(old, new, policy.slower_percent())
    {
        findings.retain(|finding| finding.kind.change != Change::Unchanged);
        findings.push(finding(Change::Slower, policy.effect_of_slowdown(percent), detail));
    }
    findings
}
