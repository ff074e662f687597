//! The keys that every case has, whatever its operation.

use std::time::Duration;

use serde::Deserialize;

use crate::attempt::{Leeway, RecordedKeys, TimingKeys};
use crate::device::{Capability, Nature};
use crate::keys::Seconds;
use crate::language::LanguageKey;
use crate::results::Tier;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub const KEYS: [&str; 11] = [
    "about",
    "rule",
    "op",
    "requires",
    "tier",
    "timeout",
    "simulator_timeout",
    "timing",
    "expected_xids",
    "recorded",
    "overflow_within_bound",
];

/// Each operation takes at most one of these.
pub const LEEWAY_KEYS: [&str; 2] = ["recorded", "overflow_within_bound"];

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Header {
    /// What the case shows, in a sentence.
    pub about: Option<String>,
    /// The specification and section that the expected result comes from.
    pub rule: Option<String>,
    /// The operation to run.
    pub op: String,
    /// Capabilities, as `proofmark devices` lists them. A device that lacks one skips the test.
    #[serde(default, deserialize_with = "capabilities")]
    pub requires: Vec<String>,
    #[serde(default)]
    pub tier: Tier,
    /// The time limit in seconds; 30 by default.
    pub timeout: Option<Seconds>,
    /// The time limit on a simulator, in place of `timeout`.
    pub simulator_timeout: Option<Seconds>,
    /// Makes this a timed test, which has its device to itself.
    pub timing: Option<TimingKeys>,
    /// NVIDIA Xid events that this case provokes on purpose, and that do not fail the run.
    #[serde(default)]
    pub expected_xids: Vec<u64>,
    /// For `kernel` and `network`: no rule demands the expected results, so a near miss is noted and does not fail.
    pub recorded: Option<RecordedKeys>,
    /// For `builtin` and `sweep`: the languages in which infinity counts as the value after the largest.
    #[serde(default)]
    pub overflow_within_bound: Vec<LanguageKey>,
}

impl Header {
    pub fn time_limit(&self, device: Nature) -> Duration {
        let own = self.simulator_timeout.filter(|_| device == Nature::Simulator).or(self.timeout);
        own.map_or(DEFAULT_TIMEOUT, |limit| limit.0)
    }

    pub fn leeway(&self) -> Leeway {
        Leeway { recorded: self.recorded.clone(), overflow_within_bound: self.overflow_within_bound.clone() }
    }
}

fn capabilities<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<Capability>::deserialize(deserializer)?.into_iter().map(|capability| capability.0).collect())
}
