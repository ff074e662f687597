//! Why a test did not pass.

use crate::device;
use crate::results::Status;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The device gave a wrong answer.
    #[error("{0}")]
    Wrong(String),
    /// A failure after which the worker cannot be trusted, such as a write out of bounds.
    #[error("{0}")]
    Damage(String),
    /// The context died, though the process did not.
    #[error("{0}")]
    Crash(String),
    /// Something that the device never claimed is absent.
    #[error("{0}")]
    Skip(String),
    /// The test could not be carried out. This says nothing of the device.
    #[error("{0}")]
    Error(String),
}

impl Fault {
    pub fn status(&self) -> Status {
        match self {
            Self::Wrong(_) | Self::Damage(_) => Status::Fail,
            Self::Crash(_) => Status::Crash,
            Self::Skip(_) => Status::Skip,
            Self::Error(_) => Status::Error,
        }
    }

    pub fn spoils_worker(&self) -> bool {
        matches!(self, Self::Damage(_) | Self::Crash(_))
    }

    /// The same kind of fault, in other words.
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        let (Self::Wrong(text) | Self::Damage(text) | Self::Crash(text) | Self::Skip(text) | Self::Error(text)) =
            &mut self;
        *text = reword(text);
        self
    }
}

impl From<device::Error> for Fault {
    fn from(error: device::Error) -> Self {
        let text = error.to_string();
        match error {
            device::Error::Unsupported(_) => Self::Skip(text),
            device::Error::Build(_) => Self::Wrong(text),
            device::Error::Refused(_) | device::Error::OutOfMemory(_) => Self::Damage(text),
            device::Error::Poisoned(_) => Self::Crash(text),
            device::Error::Setup(_) => Self::Error(text),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Error(error.to_string())
    }
}
