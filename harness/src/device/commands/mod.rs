//! Lists of asynchronous commands: what they work on, the steps of a list, and what a driver answers.
//!
//! Queues, memory and graphs go by their places in their lists. An event or an answer goes by the place of the step
//! that made it.

mod query;
mod scene;
mod step;

pub use query::{Form, Query, Subject};
pub use scene::*;
pub use step::*;

use super::{Error, Result};

pub trait Commands: Sync {
    /// Makes the scene's queues, memory and program.
    fn start<'a>(&'a self, scene: &'a Scene) -> Result<Box<dyn Session + 'a>>;

    /// The memory that the driver holds by now, as nearly as can be told. Only its growth means anything.
    fn bytes_in_use(&self) -> Result<u64>;
}

/// Dropping it opens every gate, waits for the queues and releases all that is left.
pub trait Session {
    /// Makes the calls of the step at `place`, and waits only if the step says so.
    fn take(&mut self, place: usize, step: &Step) -> Result<Reply, Refusal>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Done,
    Bytes(Vec<u8>),
    Progress(Progress),
    Number(u64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Pending,
    Complete,
    Failed,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Pending => "pending",
            Self::Complete => "complete",
            Self::Failed => "failed",
        })
    }
}

/// A step that was not carried out. A case may expect that, and name the status.
#[derive(Debug)]
pub struct Refusal {
    /// As the API's header spells it, if a call of the driver's gave one.
    pub status: Option<String>,
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { status: None, error }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}
