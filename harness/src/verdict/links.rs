//! The links between a machine's devices, as the tests of two devices saw them, and the odd ones among them.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::fleet::peers::{PEERS_FOR_SPEED, majority};
use super::speed::Spread;
use crate::results::{Device, Run, Status, Test};

/// Links differ by the switches and sockets between their ends, so only a large difference is odd.
const SLOW_PERCENT: f64 = 50.0;

/// What one link did, in one direction.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub from: String,
    pub to: String,
    /// That of its first failure. It is a pass if any test ran and none failed.
    pub status: Status,
    /// The best among its timed tests of one direction.
    pub gbps: Option<f64>,
    /// How it differs from the machine's other links.
    pub oddity: Option<String>,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to {}", self.from, self.to)?;
        self.oddity.iter().try_for_each(|oddity| write!(f, " {oddity}"))
    }
}

/// One machine's.
#[derive(Default)]
pub struct Links {
    /// Those that have a link, in the run's order.
    pub devices: IndexSet<String>,
    pub all: Vec<Link>,
}

/// A sender and a receiver.
type Ends<'a> = [&'a str; 2];

impl Links {
    pub fn of(run: &Run) -> Self {
        let mut tests = BTreeMap::<Ends, Vec<&Test>>::new();
        for test in &run.tests {
            test.peer.iter().for_each(|peer| tests.entry([&test.device, peer]).or_default().push(test));
        }
        let speeds = odd_speeds_and_paths(&tests, &run.devices);
        let link = |(&[from, to], own): (&Ends, &Vec<&Test>)| {
            let failure = own_failure(own, tests.get(&[to, from]).map_or(&[], Vec::as_slice));
            let any = |status| own.iter().any(|test| test.status == status).then_some(status);
            let sound = any(Status::Pass).or(any(Status::Error)).unwrap_or(Status::Skip);
            let failed = failure.map(|test| format!("fails {} ({})", test.case, test.status));
            Link {
                from: from.into(),
                to: to.into(),
                status: failure.map_or(sound, |test| test.status),
                gbps: own.iter().filter_map(|test| rate(test)).reduce(f64::max),
                oddity: failed.or_else(|| speeds.get(&[from, to]).cloned()),
            }
        };
        let has_link = |id: &String| tests.keys().flatten().any(|end| end == id);
        let devices = run.devices.iter().map(|device| device.id.clone()).filter(has_link).collect();
        Self { devices, all: tests.iter().map(link).collect() }
    }

    pub fn between(&self, from: &str, to: &str) -> Option<&Link> {
        self.all.iter().find(|link| link.from == from && link.to == to)
    }

    pub fn odd(&self) -> impl Iterator<Item = &Link> {
        self.all.iter().filter(|link| link.oddity.is_some())
    }
}

fn is_one_way(test: &Test) -> bool {
    !test.both_ways
}

fn rate(test: &Test) -> Option<f64> {
    test.evidence.timing.as_ref().filter(|_| is_one_way(test) && test.status == Status::Pass)?.gbps
}

/// A test of both directions does not count against a link if the way `back` fails by itself.
fn own_failure<'a>(own: &[&'a Test], back: &[&Test]) -> Option<&'a Test> {
    let fails_alone = |test: &&Test| test.is_new_failure() && is_one_way(test);
    let in_both = || own.iter().copied().find(|test| test.is_new_failure());
    own.iter().copied().find(fails_alone).or_else(|| in_both().filter(|_| !back.iter().any(fails_alone)))
}

fn odd_speeds_and_paths<'a>(
    tests: &BTreeMap<Ends<'a>, Vec<&'a Test>>,
    devices: &[Device],
) -> BTreeMap<Ends<'a>, String> {
    // Devices of another API or model are no measure.
    let model = |id: &str| devices.iter().find(|device| device.id == id).map(|it| (&it.info.api, &it.info.name));
    let mut alike = IndexMap::<_, Vec<(Ends, &Test)>>::new();
    for (ends, own) in tests {
        for test in own.iter().filter(|test| is_one_way(test) && test.status == Status::Pass) {
            alike.entry((&test.content, model(&test.device))).or_default().push((*ends, test));
        }
    }
    let mut odd = BTreeMap::new();
    for passed in alike.values() {
        let path = |test: &'a Test| test.evidence.path.as_deref().unwrap_or_default();
        let Some((usual_path, share)) = majority(passed.iter().map(|(_, test)| path(test))) else { continue };
        let spreads: Vec<_> = passed.iter().filter_map(|(_, test)| Spread::of(test)).collect();
        let usual = (spreads.len() >= PEERS_FOR_SPEED).then(|| Spread::typical(&spreads));
        for (ends, test) in passed {
            if path(test) != usual_path {
                odd.insert(*ends, format!("takes the path {}, against {usual_path} on {share} links", path(test)));
            } else if let Some(percent) =
                Spread::of(test).zip(usual).and_then(|(own, usual)| own.slower_than(&usual, SLOW_PERCENT))
            {
                odd.insert(*ends, format!("takes {percent:.0}% longer than the median of {} links", spreads.len()));
            }
        }
    }
    odd
}
