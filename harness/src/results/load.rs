//! What a soak records: the units of a device that did the work, and the device's state over time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::device::DeviceInfo;

/// The device's state at one moment. `None` could not be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Since 1970, in UTC.
    pub milliseconds: u64,
    pub watts: Option<u32>,
    pub celsius: Option<u32>,
    /// In MHz.
    pub clocks: BTreeMap<String, u32>,
    /// Why the clocks were held down.
    pub throttle: Option<Vec<String>>,
}

/// Four times the number of an SM, plus that of one of its quarters. Each quarter has a tensor core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit(pub u32);

/// What a [`Unit`] stands for in a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnitKind {
    TensorCore,
    Quarter,
    /// The device does not tell where a kernel runs, so a group's number takes the place of the SM's.
    #[default]
    Group,
}

impl Unit {
    pub const PER_SM: u32 = 4;

    pub fn sm(self) -> u32 {
        self.0 / Self::PER_SM
    }

    /// `SM 77, tensor core 2`
    pub fn name(self, kind: UnitKind) -> String {
        match kind {
            UnitKind::Group => format!("{} {}", kind.noun(), self.sm()),
            UnitKind::TensorCore | UnitKind::Quarter => {
                format!("SM {}, {} {}", self.sm(), kind.noun(), self.0 % Self::PER_SM)
            }
        }
    }
}

impl UnitKind {
    /// For work that uses no tensor core. Only a device with SMs tells where a kernel runs.
    pub fn ordinary(device: &DeviceInfo) -> Self {
        if crate::language::mma::architecture(device).is_some() { Self::Quarter } else { Self::Group }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::TensorCore => "tensor core",
            Self::Quarter => "quarter",
            Self::Group => "group",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Units {
    pub kind: UnitKind,
    /// How many SMs the device has.
    pub sms: usize,
    /// Runs of units that verified equally many results: the first unit, how many units, and how many results each.
    pub verified: Vec<(Unit, u32, u64)>,
    /// Those that gave a wrong result.
    pub faulty: BTreeSet<Unit>,
}

impl Units {
    pub fn new(kind: UnitKind, sms: usize, results: &BTreeMap<Unit, u64>, faulty: BTreeSet<Unit>) -> Self {
        let results = Vec::from_iter(results);
        let runs = results.chunk_by(|first, next| first.0.0 + 1 == next.0.0 && first.1 == next.1);
        Self { kind, sms, verified: runs.map(|run| (*run[0].0, run.len() as u32, *run[0].1)).collect(), faulty }
    }
}
