//! The keys that every case has, whatever its operation.

use serde::Deserialize;

use crate::attempt::TimingKeys;
use crate::device::Capability;
use crate::keys::Seconds;
use crate::results::Tier;

pub const KEYS: [&str; 9] =
    ["about", "rule", "op", "requires", "tier", "timeout", "simulator_timeout", "timing", "expected_xids"];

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
}

fn capabilities<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<Capability>::deserialize(deserializer)?.into_iter().map(|capability| capability.0).collect())
}
