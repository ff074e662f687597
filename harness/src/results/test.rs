//! One test's result.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Evidence, Signature};

/// What happened, whether or not it was expected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Crash,
    Timeout,
    /// The test could not be carried out.
    #[default]
    Error,
    Skip,
}

impl Status {
    /// The test ran on the device.
    pub fn ran(self) -> bool {
        !matches!(self, Self::Skip | Self::Error)
    }

    /// The test ran on the device, and did not pass.
    pub fn is_failure(self) -> bool {
        self.ran() && self != Self::Pass
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How a status counts once the known failures are taken into account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    Passed,
    /// Passed, though listed as a known failure.
    NowPasses,
    KnownFailure,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Test {
    /// `case::variant::device`
    pub name: String,
    pub case: String,
    #[serde(default)]
    pub variant: String,
    pub device: String,
    /// In a test of two devices, the one that `device` sends to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// The peer sends too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub both_ways: bool,
    #[serde(default)]
    pub op: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How it failed. Early versions of proofmark stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// The command that repeats a failure. `message` ends with it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    /// The reason that the list of known failures gives for this test, even if it has now passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failure: Option<String>,
    /// The variant's fingerprint. Results with different ones are not comparable.
    #[serde(default)]
    pub content: String,
    #[serde(default)]
    pub seconds: f64,
    /// A second try in a fresh worker. It never changes `status`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Rerun>,
    #[serde(default, skip_serializing_if = "Evidence::is_empty")]
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rerun {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

const REPEAT_LABEL: &str = "\nrepeat: ";

impl Test {
    /// The message, or nothing if there is none.
    pub fn text(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    /// Records the command that repeats the test, and makes it the message's last line.
    pub fn set_repeat(&mut self, command: String) {
        self.message = Some([self.text(), REPEAT_LABEL, &command].concat());
        self.repeat = Some(command);
    }

    /// The message as it was before [`Test::set_repeat`]. Results that lack `repeat` give the whole message.
    pub fn text_without_repeat(&self) -> &str {
        let line = self.repeat.as_ref().map_or(0, |command| REPEAT_LABEL.len() + command.len());
        self.text().get(..self.text().len().saturating_sub(line)).unwrap_or(self.text())
    }
    /// The device failed, and no known failure excuses that.
    pub fn is_new_failure(&self) -> bool {
        self.status.is_failure() && self.known_failure.is_none()
    }

    pub fn standing(&self) -> Standing {
        match (self.status, self.known_failure.is_some()) {
            (Status::Skip, _) => Standing::Skipped,
            (Status::Pass, false) => Standing::Passed,
            (Status::Pass, true) => Standing::NowPasses,
            (_, true) => Standing::KnownFailure,
            (_, false) => Standing::Failed,
        }
    }
}
