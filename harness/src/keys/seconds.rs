//! A key that holds a time limit.

use std::time::Duration;

use serde::Deserialize;

/// A time limit.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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
