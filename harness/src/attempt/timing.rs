//! How a case asks to be timed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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
