//! The keys that every case has, whatever its operation.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const KEYS: [&str; 9] =
    ["about", "rule", "op", "requires", "tier", "timeout", "simulator_timeout", "timing", "expected_xids"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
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

/// A name that some device could claim.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Capability(pub String);

impl TryFrom<String> for Capability {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match crate::backend::misspelt_capability(&name) {
            Some(help) => Err(format!("unknown capability `{name}`; {help}")),
            None => Ok(Self(name)),
        }
    }
}

/// Each tier includes the one before.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    #[default]
    Smoke,
    Standard,
    Exhaustive,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimingKeys {
    /// Untimed rounds before the samples; 1 by default.
    pub warmup: Option<u16>,
    /// Timed rounds; 4 by default. 0 turns timing off.
    pub repeat: Option<u16>,
    /// The test fails if the median rate is lower.
    pub min_gflops: Option<f64>,
    /// The test fails if the median rate, in 10^9 bytes a second, is lower.
    pub min_gbps: Option<f64>,
}

impl TimingKeys {
    pub fn warmups(&self) -> usize {
        self.warmup.unwrap_or(1).into()
    }

    pub fn repeats(&self) -> usize {
        self.repeat.unwrap_or(4).into()
    }
}

/// A time limit.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        const MONTH: f64 = 30.0 * 86_400.0;
        if seconds > 0.0 && seconds <= MONTH {
            return Ok(Self(Duration::from_secs_f64(seconds)));
        }
        Err(format!("a time limit is above 0 and at most {MONTH} seconds, not {seconds}"))
    }
}

impl std::fmt::Display for Tier {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
