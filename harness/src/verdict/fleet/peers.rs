//! Devices of one model and stack should agree. This finds those that do not.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexMap;
use serde::Serialize;

use crate::results::{Device, Run, Status, Test};
use crate::verdict::speed::{NOTABLE_PERCENT, Spread};

/// With fewer, no device's speed is the usual one.
pub const PEERS_FOR_SPEED: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Model {
    pub api: String,
    pub name: String,
    pub driver: String,
    pub stack: BTreeMap<String, Option<String>>,
}

#[derive(Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub model: Model,
    pub devices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Output,
    Status,
    Speed,
}

/// How one device differs from its peers.
#[derive(Debug, Serialize)]
pub struct Outlier {
    pub device: String,
    pub aspect: Aspect,
    pub tests: usize,
    /// The first of the tests, and how it differs.
    pub example: String,
}

/// What is kept of a test: a few bytes, since a fleet has millions.
struct Observation {
    device: u32,
    status: Status,
    output: u64,
    speed: Option<Spread>,
}

#[derive(Default)]
struct Members {
    devices: Vec<String>,
    /// By the variant's name and content.
    tests: IndexMap<(String, String), Vec<Observation>>,
}

#[derive(Default)]
pub struct Peers(IndexMap<Model, Members>);

impl Peers {
    pub fn observe(&mut self, run: &Run) {
        // Stand-ins are compared too. A test of two devices says more of their link, which is judged apart.
        let compared = run.devices.iter().filter(|device| !device.info.is_host() && device.info.unavailable.is_none());
        let places: HashMap<_, _> = compared.map(|device| (&device.id, self.add_device(device))).collect();
        for test in run.tests.iter().filter(|test| test.peer.is_none()) {
            if let Some(&(group, device)) = places.get(&test.device) {
                let seen = Observation { device, status: test.status, output: output(test), speed: Spread::of(test) };
                self.0[group].tests.entry((test.variant_name().into(), test.content.clone())).or_default().push(seen);
            }
        }
    }

    fn add_device(&mut self, device: &Device) -> (usize, u32) {
        let info = device.info.clone();
        let entry = self.0.entry(Model { api: info.api, name: info.name, driver: info.driver, stack: info.stack });
        let group = entry.index();
        let devices = &mut entry.or_default().devices;
        devices.push(device.id.clone());
        (group, devices.len() as u32 - 1)
    }

    /// The groups, largest first, and the outliers, most serious first.
    pub fn finish(self) -> (Vec<Group>, Vec<Outlier>) {
        let mut groups = Vec::new();
        let mut outliers = BTreeMap::new();
        for (model, Members { devices, tests }) in self.0 {
            for ((test, _), seen) in &tests {
                let passed: Vec<_> = seen.iter().filter(|seen| seen.status == Status::Pass).collect();
                for (device, aspect, how) in [odd_statuses(seen), odd_outputs(&passed), odd_speeds(&passed)].concat() {
                    let device = &devices[device as usize];
                    let first =
                        || Outlier { device: device.clone(), aspect, tests: 0, example: format!("{test}: {how}") };
                    outliers.entry((aspect, device.clone())).or_insert_with(first).tests += 1;
                }
            }
            groups.push(Group { model, devices });
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.devices.len()));
        (groups, outliers.into_values().collect())
    }
}

fn output(test: &Test) -> u64 {
    let hashes = test.evidence.digests.iter().map(|named_digest| {
        let mut hasher = DefaultHasher::new();
        named_digest.hash(&mut hasher);
        hasher.finish()
    });
    hashes.fold(0, u64::wrapping_add)
}

type Odd = (u32, Aspect, String);

/// The value that more than half share, and how many do.
pub fn majority<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_unstable();
    let middle = *sorted.get(sorted.len() / 2)?;
    let share = sorted.iter().filter(|value| **value == middle).count();
    (share * 2 > sorted.len()).then_some((middle, share))
}

fn odd_statuses(seen: &[Observation]) -> Vec<Odd> {
    let Some((usual, share)) = majority(seen.iter().map(|seen| seen.status)) else { return Vec::new() };
    let odd = seen.iter().filter(|seen| seen.status != usual);
    odd.map(|odd| (odd.device, Aspect::Status, format!("{}, against {usual} on {share} peers", odd.status))).collect()
}

fn odd_outputs(passed: &[&Observation]) -> Vec<Odd> {
    let usual = majority(passed.iter().map(|seen| seen.output));
    let how = || match usual {
        Some((_, share)) => format!("other bytes than {share} peers agree on"),
        None => format!("{} peers disagree, with no majority", passed.len()),
    };
    let odd = passed.iter().filter(|seen| usual.is_none_or(|(output, _)| output != seen.output));
    odd.map(|odd| (odd.device, Aspect::Output, how())).collect()
}

fn odd_speeds(passed: &[&Observation]) -> Vec<Odd> {
    let timed: Vec<_> = passed.iter().filter_map(|seen| Some((seen.device, seen.speed?))).collect();
    if timed.len() < PEERS_FOR_SPEED {
        return Vec::new();
    }
    let usual = Spread::typical(&timed.iter().map(|(_, speed)| *speed).collect::<Vec<_>>());
    let odd = timed.iter().filter_map(|(device, speed)| {
        let slower = speed.slower_than(&usual, NOTABLE_PERCENT).map(|percent| (percent, "slower"));
        let (percent, way) = slower.or(usual.slower_than(speed, NOTABLE_PERCENT).map(|percent| (percent, "faster")))?;
        Some((*device, Aspect::Speed, format!("{percent:.0}% {way} than the median of {} peers", timed.len())))
    });
    odd.collect()
}
