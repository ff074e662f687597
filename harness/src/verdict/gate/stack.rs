//! The facts of a stack by name, and how two stacks differ.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use crate::results::{Device, Run};

/// Most facts have one value; libraries and capabilities have many.
pub type Facts = IndexMap<String, Vec<String>>;

pub const UNKNOWN: &str = "unknown";

/// `before` and `after` hold only the values that the other lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub what: String,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

fn single<'a>(facts: impl IntoIterator<Item = (&'a str, Option<&'a String>)>) -> Facts {
    facts.into_iter().map(|(name, value)| (name.into(), vec![value.map_or(UNKNOWN.into(), String::clone)])).collect()
}

pub fn amount(resource: Option<u64>) -> String {
    resource.map_or(UNKNOWN.into(), |amount| amount.to_string())
}

pub fn of_machine(run: &Run) -> Facts {
    let machine = &run.machine;
    let mut facts = single([
        ("hostname", Some(&machine.hostname)),
        ("os", machine.os.as_ref()),
        ("kernel", Some(&machine.kernel)),
        ("architecture", Some(&machine.architecture)),
        ("cpu", machine.cpu.as_ref()),
        ("proofmark", Some(&run.proofmark)),
    ]);
    facts.extend(single(machine.environment.iter().map(|(name, value)| (name.as_str(), Some(value)))));
    facts
}

pub fn of_device(device: &Device) -> Facts {
    let info = &device.info;
    let nature = device.info.nature.to_string();
    let mut facts = single([("name", Some(&info.name)), ("driver", Some(&info.driver)), ("nature", Some(&nature))]);
    facts.extend(single(info.stack.iter().map(|(name, version)| (name.as_str(), version.as_ref()))));
    let settings = info.identity.iter().chain(&device.environment);
    facts.extend(single(settings.map(|(name, value)| (name.as_str(), Some(value)))));
    if let Ok(serde_json::Value::Object(limits)) = serde_json::to_value(&info.limits) {
        let steady = limits.into_iter().filter(|(name, _)| !super::resources::wanders(info, name));
        facts.extend(steady.map(|(name, limit)| (name, vec![limit.to_string()])));
    }
    facts.extend(info.resources.iter().map(|(name, resource)| (name.clone(), vec![amount(*resource)])));
    facts.extend(info.exclusive_process.then(|| ("compute_mode".into(), vec!["exclusive process".into()])));
    facts.insert("capabilities".into(), capabilities(device).into_iter().collect());
    facts.insert("libraries".into(), device.libraries.clone());
    facts
}

/// What the device claims, with a name for each video format that it decodes.
pub fn capabilities(device: &Device) -> BTreeSet<String> {
    let info = &device.info;
    let formats = info.decoding.iter().map(|it| format!("decode_{:?}_{:?}_{}", it.codec, it.chroma, it.bit_depth));
    info.capabilities.iter().cloned().chain(formats.map(|name| name.to_lowercase())).collect()
}

pub fn differences(before: &Facts, after: &Facts) -> Vec<Difference> {
    let only = |ours: &Facts, theirs: &Facts, name: &String| -> Vec<String> {
        let values = ours.get(name).into_iter().flatten();
        values.filter(|value| theirs.get(name).is_none_or(|others| !others.contains(value))).cloned().collect()
    };
    let compare = |name: &String| Difference {
        what: name.clone(),
        before: only(before, after, name),
        after: only(after, before, name),
    };
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    names.map(compare).filter(|difference| difference.before != difference.after).collect()
}
