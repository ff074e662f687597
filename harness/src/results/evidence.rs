//! What a test observed, whether it passed or not.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Reading, Sweep, Units};
use crate::tensor::Digests;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Which path ran, in a word or two: `nvdec`, `direct`, `compatibility`, `cublas`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What else a reader should know, such as a guard that was left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// How many bytes of the memory that the test was to fill could not be allocated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unallocated_bytes: Option<u64>,
    /// In a self-test, the corruptions that the test did not notice.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unnoticed: Vec<String>,
    /// The outputs' digests. The gate compares them between runs, so only repeatable outputs have one.
    #[serde(skip_serializing_if = "Digests::is_empty")]
    pub digests: Digests,
    /// The largest error, as a fraction of the tolerance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Box<Timing>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Box<Sweep>>,
    /// What each of the device's units verified, where the device names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<Box<Units>>,
    /// In a soak, the device's state while the test ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<Reading>,
    /// What a failure left behind, relative to the run's folder. Pictures end in `expected.png`,
    /// `actual.png` and `difference.png`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl Evidence {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    /// Seconds for each timed round.
    pub samples: Vec<f64>,
    /// This rate and the next are those of the median sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gflops: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gbps: Option<f64>,
    /// In MHz, after the last sample.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub clocks: BTreeMap<String, u32>,
    /// The host's processor moved the bytes, so the rate follows whatever else uses its memory.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub copied_by_host: bool,
    /// Tests with the same `work` and different `implementation`s stand side by side in tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implementation: Option<String>,
}

impl Timing {
    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
    }
}
