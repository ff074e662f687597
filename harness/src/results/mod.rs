//! What a run leaves in its folder, and how tests and devices are named. Reports and the gate read nothing else.
//!
//! Its formats are released, so fields may only be added. It uses `device/` and `tensor/`, and opens no device.

mod evidence;
mod file;
pub mod journal;
mod load;
pub mod name;
mod places;
pub mod selector;
mod signature;
mod sweep;
mod test;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use evidence::{Evidence, Timing};
pub use load::{Reading, Unit, UnitKind, Units};
pub use places::Places;
use serde::{Deserialize, Serialize};
pub use signature::{Kind, Signature, Worsening};
pub use sweep::{RangeDigests, Sweep, WorstError};
pub use test::{Rerun, Standing, Status, Test};

use crate::device::{DeviceInfo, Health};

pub const FORMAT: u32 = 1;
pub const JOURNAL: &str = "journal.jsonl";
pub const RESULTS: &str = "results.json";
pub const JUNIT: &str = "junit.xml";

/// `results.json`. [`Run::load`] reads one from a run's folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// The version that made the run.
    #[serde(default)]
    pub proofmark: String,
    /// Every planned test has a result.
    #[serde(default)]
    pub finished: bool,
    /// RFC 3339, in UTC.
    #[serde(default)]
    pub started: String,
    #[serde(default)]
    pub seconds: f64,
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub machine: Machine,
    #[serde(default)]
    pub selection: Selection,
    #[serde(default)]
    pub planned: usize,
    /// A digest of the variants that the selection chose, before sharding. All shards of a run have the same.
    #[serde(default)]
    pub plan: String,
    /// A digest of what those variants hold: keys, files and goldens. It is empty if the run did not record one.
    #[serde(default)]
    pub content: String,
    pub devices: Vec<Device>,
    /// Why an API for which there were tests shows no device. Its skips have the API's name as their device.
    #[serde(default)]
    pub absent: indexmap::IndexMap<String, String>,
    /// What fails the run apart from its tests: a broken driver, an unmet requirement, a health counter
    /// that rose. An entry that concerns one device has the form `ID: TEXT`; see [`Device::problem`].
    #[serde(default)]
    pub problems: Vec<String>,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub hostname: String,
    pub os: Option<String>,
    pub kernel: String,
    pub architecture: String,
    pub cpu: Option<String>,
    /// The variables that steer drivers.
    pub environment: BTreeMap<String, String>,
}

/// Which tests a run was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub filters: Vec<String>,
    /// Filters for tests to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
    /// Filters are whole names, with no wildcards.
    pub exact: bool,
    /// Absolute paths; none for the bundled suite.
    pub suites: Vec<PathBuf>,
    pub resources: Option<PathBuf>,
    pub devices: Vec<String>,
    pub tier: Tier,
    pub shard: Option<Shard>,
}

impl Selection {
    /// Whether the filters let a test's name through.
    pub fn wants(&self, name: &str) -> bool {
        let matches = |filter: &String| self.matches(filter, name);
        (self.filters.is_empty() || self.filters.iter().any(matches)) && !self.skip.iter().any(matches)
    }

    /// Whether one filter matches a test's name.
    pub fn matches(&self, filter: &str, name: &str) -> bool {
        if self.exact { name == filter } else { selector::is_part_of(filter, name) }
    }
}

/// Each tier includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    #[default]
    Smoke,
    Standard,
    Exhaustive,
}

impl std::fmt::Display for Tier {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    #[serde(flatten)]
    pub info: DeviceInfo,
    /// What the runner's configuration set for this device's driver.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// The shared libraries that its workers had loaded.
    #[serde(default)]
    pub libraries: Vec<String>,
    #[serde(default)]
    pub health_before: Option<Health>,
    #[serde(default)]
    pub health_after: Option<Health>,
}

impl Device {
    /// An entry of [`Run::problems`] that concerns this device alone.
    pub fn problem(&self, text: &str) -> String {
        format!("{}: {text}", self.id)
    }

    /// The text that [`Device::problem`] was given, if the entry concerns this device.
    pub fn own_problem<'a>(&self, entry: &'a str) -> Option<&'a str> {
        entry.strip_prefix(&self.problem(""))
    }
}

impl Run {
    /// Whether any test ran on a device of this kind, such as [`DeviceInfo::is_accelerator`].
    pub fn tested(&self, kind: fn(&DeviceInfo) -> bool) -> bool {
        let mut devices = self.devices.iter().filter(|device| kind(&device.info));
        devices.any(|device| self.tests.iter().any(|test| test.device == device.id && test.status.ran()))
    }

    /// Whether the run finished with no problem, and with no failure but known ones.
    pub fn is_good(&self) -> bool {
        self.finished && self.problems.is_empty() && self.tests.iter().all(|test| test.standing() != Standing::Failed)
    }
}
