//! Holds the devices that are present against those with which a run began.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::bail;

use crate::device::{DeviceInfo, is_firmware};
use crate::results::Device;
use crate::run::ProbedDevice;

/// The ends of the names of the variables by which a scheduler gives a job its cards.
const ASSIGNMENTS: [&str; 3] = ["_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];
/// The key of a device's identity that names the card on which its run began.
const EARLIER: &str = "resumed_from";

type Variables = BTreeMap<String, String>;

pub fn check_environment(old: &Variables, now: &Variables, is_shard: bool) -> anyhow::Result<()> {
    let may_change = |name: &str| is_shard && ASSIGNMENTS.iter().any(|end| name.ends_with(end));
    let mut names = old.keys().chain(now.keys()).filter(|name| !may_change(name));
    let Some(name) = names.find(|name| old.get(*name) != now.get(*name)) else { return Ok(()) };
    let [old, now] =
        [old, now].map(|variables| variables.get(name).map_or("unset".into(), |value| format!("`{value}`")));
    bail!("the drivers' environment has changed: {name} was {old}, and is now {now}; restore it, or start a new run")
}

/// The stored device among those that are `present`. One that is gone stays in the plan, so that its remaining
/// tests end as errors. A shard checks a driver and not a card, so it may go on with another card of the same model.
pub fn find_again(
    stored: &mut Device,
    present: &[Arc<ProbedDevice>],
    is_shard: bool,
) -> anyhow::Result<Arc<ProbedDevice>> {
    let Some(now) = present.iter().find(|now| now.id == stored.id) else {
        let Device { id, info, environment, .. } = stored.clone();
        return Ok(Arc::new(ProbedDevice { plain_id: id.clone(), id, info, environment, ..ProbedDevice::default() }));
    };
    check_environment(&stored.environment, &now.environment, is_shard)?;
    if now.info.unavailable.is_some() {
        return Ok(now.clone());
    }
    let has_run_nothing = stored.info.unavailable.is_some();
    let is_another_card =
        stored.info.identity.iter().any(|(key, value)| key != EARLIER && now.info.identity.get(key) != Some(value));
    let may_move = is_another_card && is_shard;
    if let Some(change) = change(&stored.info, &now.info, may_move).filter(|_| !has_run_nothing) {
        bail!("{} has changed ({change}), and one run cannot mix the results of both; start a new run", stored.id);
    }
    if has_run_nothing || may_move {
        let earlier = stored.info.identity.get("uuid").filter(|_| !has_run_nothing).cloned();
        stored.info = now.info.clone();
        stored.info.identity.extend(earlier.map(|uuid| (EARLIER.into(), uuid)));
    }
    if is_another_card {
        stored.health_before = None;
    }
    Ok(now.clone())
}

/// The first thing that differs. A version that could not be read at first does not count.
fn change(old: &DeviceInfo, now: &DeviceInfo, may_move: bool) -> Option<String> {
    let is_of_the_card = |part: &str| is_firmware(part) || part == "board";
    let basics = [("name", &old.name, &now.name), ("driver", &old.driver, &now.driver)];
    let basics = basics.map(|(what, old, now)| (what, old.as_str(), Some(now.as_str())));
    let identity = old.identity.iter().filter(|(key, _)| !may_move && *key != EARLIER);
    let identity =
        identity.map(|(key, value)| (key.as_str(), value.as_str(), now.identity.get(key).map(String::as_str)));
    let stack = old.stack.keys().filter(|part| !(may_move && is_of_the_card(part)));
    let stack = stack.filter_map(|part| Some((part.as_str(), old.version(part)?, now.version(part))));
    let (what, old, now) = basics.into_iter().chain(identity).chain(stack).find(|(_, old, now)| Some(*old) != *now)?;
    Some(format!("{what} {old}, now {}", now.unwrap_or("unknown")))
}
