//! One machine before and after: its devices, its stack and its runs as wholes.

use super::pairing::Pair;
use super::{Comparison, DevicePair, Effect, Policy, pairing, resources, rows, stack};
use crate::device::Nature;
use crate::results::Run;
use crate::text::some_of;
use crate::verdict::fleet::ALTERNATIVES;
use crate::verdict::version;

/// A machine that is gone or new has a run on one side only. `name` is given among several machines.
pub fn compare(
    name: Option<&str>,
    [before, after]: [Option<Run>; 2],
    policy: &Policy,
    pairs: &[Pair],
) -> anyhow::Result<Comparison> {
    let existed = before.is_some();
    let exists = after.is_some();
    let empty = || Run { finished: true, ..Run::default() };
    let mut before = before.unwrap_or_else(empty);
    let mut after = after.unwrap_or_else(empty);
    let prefix = name.map_or(String::new(), |name| format!("{name}/"));
    let mut comparison =
        Comparison { devices: paired_devices(&before, &after, pairs, &prefix)?, ..Comparison::default() };
    let mut judge = Judge { comparison: &mut comparison, name, policy };
    judge.runs(&before, &after);
    (0..judge.comparison.devices.len()).for_each(|index| judge.device(index, &after, existed && exists));
    let tests = [&mut before, &mut after].map(|run| std::mem::take(&mut run.tests));
    rows::add(judge.comparison, tests, before.finished, &prefix, policy);
    match (existed, exists) {
        (true, false) => judge.machine_notice(Effect::Block, "the machine has no run in AFTER"),
        (false, _) => judge.machine_notice(Effect::Warn, "the machine has no run in BEFORE"),
        _ if judge.comparison.devices.iter().any(DevicePair::was_compared) => {}
        _ => judge.machine_notice(Effect::Block, "no test ran in both BEFORE and AFTER"),
    }
    if existed && exists {
        for difference in stack::differences(&stack::of_machine(&before), &stack::of_machine(&after)) {
            comparison.stack.entry(difference).or_default().push(name.unwrap_or("machine").into());
        }
    }
    Ok(comparison)
}

fn paired_devices(before: &Run, after: &Run, pairs: &[Pair], prefix: &str) -> anyhow::Result<Vec<DevicePair>> {
    let partners = pairing::pair(&before.devices, &after.devices, pairs)?;
    let old = before.devices.iter().zip(&partners).map(|(old, new)| (Some(old), new.map(|new| &after.devices[new])));
    let new = after.devices.iter().enumerate().filter(|(index, _)| !partners.contains(&Some(*index)));
    let pairs = old.chain(new.map(|(_, new)| (None, Some(new)))).map(|(old, new)| {
        let id = new.or(old).map_or("", |device| &device.id);
        let id_is_taken = new.is_none() && after.devices.iter().any(|device| device.id == id);
        let label = format!("{prefix}{id}{}", if id_is_taken { " (gone)" } else { "" });
        DevicePair { label, before: old.cloned(), after: new.cloned(), ..DevicePair::default() }
    });
    Ok(pairs.collect())
}

struct Judge<'a> {
    comparison: &'a mut Comparison,
    name: Option<&'a str>,
    policy: &'a Policy,
}

impl Judge<'_> {
    fn machine_notice(&mut self, effect: Effect, text: &str) {
        self.comparison.devices.iter_mut().for_each(|device| device.effect = device.effect.max(effect));
        self.comparison.notice(effect, self.name.map_or(text.into(), |name| format!("{name}: {text}")));
    }

    fn device_notice(&mut self, index: usize, effect: Effect, text: &str) {
        let device = &mut self.comparison.devices[index];
        device.effect = device.effect.max(effect);
        let text = format!("{}: {text}", device.label);
        self.comparison.notice(effect, text);
    }

    fn runs(&mut self, before: &Run, after: &Run) {
        for (side, run, effect) in [("BEFORE", before, Effect::Warn), ("AFTER", after, Effect::Block)] {
            if !run.finished {
                let done = run.tests.len();
                let planned = run.planned;
                self.machine_notice(effect, &format!("{side} is unfinished: {done} of {planned} tests have a result"));
            }
        }
        // Both are RFC 3339 in UTC, which sorts as text.
        if !after.started.is_empty() && after.started < before.started {
            let text =
                format!("AFTER ({}) is older than BEFORE ({}); are they swapped?", after.started, before.started);
            self.machine_notice(Effect::Warn, &text);
        }
        for problem in &before.problems {
            self.machine_notice(Effect::Warn, &format!("in BEFORE, {problem}"));
        }
        for problem in &after.problems {
            let mut devices = self.comparison.devices.iter().enumerate();
            match devices.find_map(|(index, pair)| Some((index, pair.after.as_ref()?.own_problem(problem)?))) {
                Some((index, problem)) => self.device_notice(index, Effect::Block, &format!("in AFTER, {problem}")),
                None => self.machine_notice(Effect::Block, &format!("in AFTER, {problem}")),
            }
        }
    }

    fn device(&mut self, index: usize, after: &Run, machine_is_in_both: bool) {
        let Comparison { devices, stack: differences, waived, .. } = &mut *self.comparison;
        let pair = &devices[index];
        let mut notices = Vec::new();
        let mut downgrade = None;
        match (&pair.before, &pair.after) {
            // What else it has is not known. One that is broken is among the run's problems already.
            (_, Some(new)) if new.info.unavailable.is_some() => {
                notices.extend(new.info.is_busy().then(|| "in AFTER, it is busy".into()));
            }
            (Some(old), Some(new)) => {
                for difference in stack::differences(&stack::of_device(old), &stack::of_device(new)) {
                    differences.entry(difference).or_default().push(pair.label.clone());
                }
                let mut stands = |lost: &str| {
                    let waiver = self.policy.waiver_for_capability(lost, &pair.sides());
                    waiver.inspect(|waiver| *waived.entry(*waiver).or_default() += 1).is_none()
                };
                let mut lost = &stack::capabilities(old) - &stack::capabilities(new);
                lost.retain(|capability| stands(capability));
                if !lost.is_empty() {
                    notices.push(format!("lost capability: {}", some_of(lost, 12)));
                }
                let losses = resources::lost(&old.info, &new.info, self.policy.resource_margin_percent());
                notices.extend(losses.filter(|loss| stands(loss.name)).map(|loss| loss.to_string()));
                let [was, now] = [old, new].map(|device| &device.info.driver);
                let is_older = version::parts(now) < version::parts(was) && old.info.family == new.info.family;
                downgrade = is_older.then(|| format!("the driver in AFTER ({now}) is older than in BEFORE ({was})"));
                if old.info.nature == Nature::Hardware && new.info.nature != Nature::Hardware {
                    notices.push(format!("it was hardware, and is now a {} device", new.info.nature));
                }
            }
            (Some(old), None) if machine_is_in_both => {
                let new_device =
                    devices.iter().filter(|pair| pair.before.is_none()).find_map(|pair| pair.after.as_ref());
                let hint = new_device.map(|new| format!("if it became {0}, give --pair {1}={0}", new.id, old.id));
                let why = hint.or_else(|| after.absent.get(&old.info.api).cloned()).map(|why| format!("; {why}"));
                notices.push(format!("the device is gone ({}){}", old.info.name, why.unwrap_or_default()));
            }
            _ => {}
        }
        if let Some(new) = &pair.after {
            let facts = stack::of_device(new);
            let required = self.policy.versions.iter().filter(|(selector, _)| new.is_named_by(selector));
            for (name, wanted) in required.flat_map(|(_, versions)| versions) {
                let found = facts.get(name).and_then(|values| values.first()).map_or(stack::UNKNOWN, String::as_str);
                if found == stack::UNKNOWN || !found.split(ALTERNATIVES).all(|version| wanted.admits(version)) {
                    notices.push(format!("{name} is {found}, and the policy requires {}", wanted.pattern.text));
                }
            }
        }
        notices.iter().for_each(|text| self.device_notice(index, Effect::Block, text));
        downgrade.inspect(|text| self.device_notice(index, Effect::Warn, text));
    }
}
