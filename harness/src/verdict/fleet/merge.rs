//! Joins a machine's runs or a pool's shards into one run.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path};

use anyhow::bail;

use super::part::Part;
use crate::results::{Device, Run, Status};

/// Stands between the versions of a pool whose machines differ.
pub const ALTERNATIVES: &str = " | ";

/// The files of the merged run's tests can be opened from the working folder.
pub fn load(parts: &[Part]) -> anyhow::Result<Run> {
    let pooled = parts.iter().any(|part| part.machine.hostname != parts[0].machine.hostname);
    let runs = parts.iter().map(|part| load_part(part, pooled)).collect::<anyhow::Result<Vec<_>>>()?;
    let mut seen = HashMap::with_capacity(runs.iter().map(|run| run.tests.len()).sum());
    for (part, test) in parts.iter().zip(&runs).flat_map(|(part, run)| run.tests.iter().map(move |test| (part, test))) {
        if let Some(earlier) = seen.insert(&test.name, &part.path) {
            let places = format!("in {} and {}", earlier.display(), part.path.display());
            let help = "`proofmark compare` is for two runs of the same tests";
            bail!("{} is repeated for one machine, {places}; {help}", test.name);
        }
    }
    Ok(runs.into_iter().reduce(join).unwrap_or_default())
}

fn load_part(part: &Part, pooled: bool) -> anyhow::Result<Run> {
    let mut run = Run::load(&part.path)?;
    let folder = part.folder();
    run.finished &= run.tests.len() >= run.planned;
    let host = &run.machine.hostname;
    for test in &mut run.tests {
        let files = &mut test.evidence.files;
        files.retain(|file| Path::new(file).components().all(|step| matches!(step, Component::Normal(_))));
        files.iter_mut().for_each(|file| *file = folder.join(&file).to_string_lossy().into());
        if pooled && test.status != Status::Pass {
            test.evidence.notes.push(format!("ran on {host}"));
        }
    }
    if pooled {
        run.problems.iter_mut().for_each(|problem| *problem += &format!(" (on {host})"));
    }
    Ok(run)
}

fn join(mut whole: Run, more: Run) -> Run {
    whole.finished &= more.finished;
    whole.planned += more.planned;
    whole.seconds += more.seconds;
    whole.started = whole.started.min(more.started);
    whole.selection.shard = None;
    whole.proofmark = either(&whole.proofmark, &more.proofmark);
    whole.machine.hostname = either(&whole.machine.hostname, &more.machine.hostname);
    whole.machine.kernel = either(&whole.machine.kernel, &more.machine.kernel);
    whole.absent.extend(more.absent);
    whole.problems.extend(more.problems);
    whole.tests.extend(more.tests);
    for device in more.devices {
        match whole.devices.iter_mut().find(|known| known.id == device.id) {
            Some(known) => join_device(known, device),
            None => whole.devices.push(device),
        }
    }
    whole
}

/// Merges two descriptions of one device id, and keeps only what is true of both.
fn join_device(known: &mut Device, more: Device) {
    if known.info.identity == more.info.identity {
        known.health_after = more.health_after;
    } else {
        known.info.identity.clear();
        known.health_before = None;
        known.health_after = None;
    }
    for (name, version) in &mut known.info.stack {
        let other = more.info.stack.get(name).and_then(Option::as_deref);
        *version = version.as_deref().zip(other).map(|(ours, theirs)| either(ours, theirs));
    }
    for (name, amount) in &mut known.info.resources {
        *amount = more.info.resource(name).min(*amount);
    }
    known.info.capabilities.retain(|capability| more.info.has(capability));
    known.libraries = known.libraries.drain(..).chain(more.libraries).collect::<BTreeSet<_>>().into_iter().collect();
}

fn either(known: &str, more: &str) -> String {
    Vec::from_iter(known.split(ALTERNATIVES).chain([more]).collect::<BTreeSet<_>>()).join(ALTERNATIVES)
}
